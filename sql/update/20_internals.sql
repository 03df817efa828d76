-- What definitions and sources refer to.

CREATE FUNCTION matview_ch.guard_storage() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_guard_storage';
COMMENT ON FUNCTION matview_ch.guard_storage()
	IS 'internal: notices when a view''s own tables are written from outside';

CREATE FUNCTION matview_ch.counted() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_counted';
COMMENT ON FUNCTION matview_ch.counted()
	IS 'internal: says which views have the rows of a detached partition';

CREATE FUNCTION matview_ch.timeless(text) RETURNS text
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timeless';
COMMENT ON FUNCTION matview_ch.timeless IS 'internal: refuses text that names the clock';

CREATE FUNCTION matview_ch.check_known(is_unknown boolean) RETURNS boolean
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_check_known';
COMMENT ON FUNCTION matview_ch.check_known
	IS 'internal: refuses to choose or rank groups by a measure that history cannot supply';

CREATE FUNCTION matview_ch.unbroken(gaps regclass) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_unbroken';
COMMENT ON FUNCTION matview_ch.unbroken IS 'internal: refuses to read a view that has missed changes';
