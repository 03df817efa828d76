-- What refreshes and restores call.

CREATE FUNCTION matview_ch.catch_up(sequence regclass, number bigint) RETURNS text
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_catch_up';
COMMENT ON FUNCTION matview_ch.catch_up IS 'internal: moves a sequence past a number, and returns NULL';

CREATE FUNCTION matview_ch.was_updated(oid, tid) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10 AS 'MODULE_PATHNAME', 'matview_ch_was_updated';
COMMENT ON FUNCTION matview_ch.was_updated IS 'internal: whether an UPDATE wrote this version of a row';
