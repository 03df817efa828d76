-- Creating, changing and checking views.

DROP FUNCTION matview_ch.create_view;
CREATE FUNCTION matview_ch.create_view(
	name text, query text, refresh text DEFAULT NULL, target regclass DEFAULT NULL,
	populate boolean DEFAULT NULL, on_change text DEFAULT NULL, scope text DEFAULT NULL,
	ttl text DEFAULT NULL, row_filter text DEFAULT NULL, wait boolean DEFAULT NULL,
	or_replace boolean DEFAULT false, settings jsonb DEFAULT NULL, notify text DEFAULT NULL,
	rewrite boolean DEFAULT NULL) RETURNS regclass
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_create_view';
COMMENT ON FUNCTION matview_ch.create_view
	IS 'creates a view: refreshable with refresh, else incremental with target, else live';

DROP FUNCTION matview_ch.alter_view;
CREATE FUNCTION matview_ch.alter_view(
	view regclass, refresh text DEFAULT NULL, query text DEFAULT NULL,
	on_change text DEFAULT NULL, scope text DEFAULT NULL, ttl text DEFAULT NULL,
	row_filter text DEFAULT NULL, wait boolean DEFAULT NULL, settings jsonb DEFAULT NULL,
	notify text DEFAULT NULL, rewrite boolean DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_alter_view';
COMMENT ON FUNCTION matview_ch.alter_view
	IS 'changes parts of a view; NULL leaves a part alone and an empty string clears it';

DROP FUNCTION matview_ch.rebuild_view;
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
