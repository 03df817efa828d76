-- Creating, changing and checking views.

CREATE FUNCTION matview_ch.create_view(
	name text, query text, refresh text DEFAULT NULL, target regclass DEFAULT NULL,
	populate boolean DEFAULT NULL, on_change text DEFAULT NULL, scope text DEFAULT NULL,
	ttl text DEFAULT NULL, row_filter text DEFAULT NULL, wait boolean DEFAULT NULL,
	or_replace boolean DEFAULT false, settings jsonb DEFAULT NULL, notify text DEFAULT NULL,
	rewrite boolean DEFAULT NULL) RETURNS regclass
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_create_view';
COMMENT ON FUNCTION matview_ch.create_view
	IS 'creates a view: refreshable with refresh, else incremental with target, else live';

CREATE FUNCTION matview_ch.alter_view(
	view regclass, refresh text DEFAULT NULL, query text DEFAULT NULL,
	on_change text DEFAULT NULL, scope text DEFAULT NULL, ttl text DEFAULT NULL,
	row_filter text DEFAULT NULL, wait boolean DEFAULT NULL, settings jsonb DEFAULT NULL,
	notify text DEFAULT NULL, rewrite boolean DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_alter_view';
COMMENT ON FUNCTION matview_ch.alter_view
	IS 'changes parts of a view; NULL leaves a part alone and an empty string clears it';

CREATE FUNCTION matview_ch.rebuild_view(
	view regclass, scope text DEFAULT NULL, discard_history boolean DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_rebuild_view';
COMMENT ON FUNCTION matview_ch.rebuild_view
	IS 'recomputes a live or incremental view from its sources while writers carry on';

CREATE FUNCTION matview_ch.accept_view(view regclass) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_accept_view';
COMMENT ON FUNCTION matview_ch.accept_view
	IS 'lets a view that may have missed changes be read again, with its history as it is';

CREATE FUNCTION matview_ch.migrate() RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_migrate';
COMMENT ON FUNCTION matview_ch.migrate
	IS 'brings those of the caller''s views that an update or restore could not to the current format';

CREATE FUNCTION matview_ch.check_view(view regclass, scope text DEFAULT NULL)
	RETURNS TABLE (problem text, "row" jsonb)
	LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'matview_ch_check_view';
COMMENT ON FUNCTION matview_ch.check_view
	IS 'the rows that a view lacks (missing) or should not have (extra), compared with its query';

CREATE FUNCTION matview_ch.create_index(view regclass, columns text) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_create_index';
COMMENT ON FUNCTION matview_ch.create_index IS 'creates an index on what a view stores';

CREATE FUNCTION matview_ch.show_create(view regclass) RETURNS text
	LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'matview_ch_show_create';
COMMENT ON FUNCTION matview_ch.show_create IS 'the call that would create a view again';

CREATE FUNCTION matview_ch.all_close(a float8[], b float8[], tolerance float8[]) RETURNS boolean
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN a IS NOT DISTINCT FROM b OR NOT EXISTS (
		SELECT FROM unnest(a, b, tolerance) AS pair (x, y, t)
		WHERE x IS DISTINCT FROM y
		  AND NOT coalesce(abs(x - y) < 'Infinity'
						   AND abs(x - y) <= t * greatest(abs(x), abs(y)) + 1e-9, false));
COMMENT ON FUNCTION matview_ch.all_close
	IS 'internal: whether numbers agree pairwise, each within a relative tolerance';

