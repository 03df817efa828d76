-- The monitoring views.  What costs something is a function call for each row,
-- so a query pays only for the rows and columns that it asks for.

CREATE FUNCTION matview_ch.defined_names()
	RETURNS TABLE (relation regclass, database text, view text, owner regrole)
	LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'matview_ch_defined_names';
COMMENT ON FUNCTION matview_ch.defined_names IS 'internal: the relations that seem to have a definition';

CREATE FUNCTION matview_ch.definition_of(
	relation regclass, OUT kind text, OUT target regclass, OUT refresh text, OUT engine text,
	OUT query_part regclass, OUT rows_part regclass, OUT inbox_part regclass)
	LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'matview_ch_definition_of';
COMMENT ON FUNCTION matview_ch.definition_of IS 'internal: what a relation''s definition says';

-- The planner inlines it, so a condition on the name spares reading the other definitions.
CREATE FUNCTION matview_ch.definitions()
	RETURNS TABLE (relation regclass, database text, view text, kind text, owner regrole,
				   target regclass, refresh text, engine text,
				   query_part regclass, rows_part regclass, inbox_part regclass)
	LANGUAGE sql STABLE
BEGIN ATOMIC
	SELECT n.relation, n.database, n.view, d.kind, n.owner, d.target, d.refresh, d.engine,
		   d.query_part, d.rows_part, d.inbox_part
	FROM matview_ch.defined_names() AS n, matview_ch.definition_of(n.relation) AS d
	WHERE d.kind IS NOT NULL;
END;
COMMENT ON FUNCTION matview_ch.definitions IS 'internal: every view and state table';

CREATE FUNCTION matview_ch.status_of(
	relation regclass, OUT status text, OUT detail text, OUT progress float8, OUT read_rows bigint)
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_status_of';
COMMENT ON FUNCTION matview_ch.status_of IS 'internal: what a view is doing, or waiting for';

CREATE FUNCTION matview_ch.refresh_state(
	relation regclass, OUT status text, OUT detail text, OUT success_start timestamptz,
	OUT success_end timestamptz, OUT due timestamptz, OUT overdue interval, OUT retry bigint,
	OUT last_time timestamptz, OUT progress float8, OUT read_rows bigint, OUT total_rows bigint,
	OUT written_rows bigint, OUT exception text)
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_refresh_state';
COMMENT ON FUNCTION matview_ch.refresh_state IS 'internal: the run state of a refreshable view';

CREATE FUNCTION matview_ch.unmerged_rows(relation regclass) RETURNS bigint
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_unmerged_rows';
COMMENT ON FUNCTION matview_ch.unmerged_rows IS 'internal: the rows in an inbox';

CREATE FUNCTION matview_ch.stored_bytes(relation regclass) RETURNS bigint
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_stored_bytes';
COMMENT ON FUNCTION matview_ch.stored_bytes IS 'internal: the size of what a view stores';

CREATE FUNCTION matview_ch.schedule_time() RETURNS timestamptz
	LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_schedule_time';
COMMENT ON FUNCTION matview_ch.schedule_time IS 'internal: the time by which schedules run';

CREATE FUNCTION matview_ch.may_inspect(owner regrole) RETURNS boolean
	LANGUAGE sql STABLE STRICT PARALLEL SAFE
	RETURN pg_has_role(owner::oid, 'USAGE') OR pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON FUNCTION matview_ch.may_inspect
	IS 'internal: whether the current user may see the errors and queries of a role''s views';

CREATE VIEW matview_ch.views AS
SELECT d.database, d.view, d.kind, matview_ch.sources_of(d.relation) AS sources,
	   d.target, d.refresh, matview_ch.query_of(d.relation) AS definition,
	   (matview_ch.status_of(d.relation)).status,
	   matview_ch.unmerged_rows(CASE d.kind WHEN 'incremental' THEN d.target ELSE d.relation END)
		   AS unmerged_rows,
	   matview_ch.stored_bytes(d.relation) AS total_bytes,
	   (matview_ch.refresh_state(d.relation)).overdue,
	   (matview_ch.status_of(d.relation)).detail AS status_detail,
	   (matview_ch.status_of(d.relation)).progress, (matview_ch.status_of(d.relation)).read_rows,
	   d.owner, d.relation, matview_ch.settings_of(d.relation) AS settings,
	   (matview_ch.toll_of(d.relation)).blocks AS written_blocks,
	   (matview_ch.toll_of(d.relation)).milliseconds AS write_time_ms,
	   matview_ch.plan_of(d.relation) AS plan,
	   matview_ch.groups_to_recompute(d.relation) AS groups_to_recompute
FROM matview_ch.definitions() AS d
WHERE d.kind <> 'state table';
COMMENT ON VIEW matview_ch.views IS 'every view, with its sources, status and size';

CREATE VIEW matview_ch.view_refreshes AS
SELECT d.database, d.view, s.status, s.success_start AS last_success_time,
	   (extract(epoch FROM s.success_end - s.success_start) * 1000)::bigint
		   AS last_success_duration_ms,
	   s.last_time AS last_refresh_time, s.due AS next_refresh_time,
	   s.exception, s.retry,
	   s.progress, s.read_rows, s.total_rows, s.written_rows, s.detail AS status_detail
FROM matview_ch.definitions() AS d, matview_ch.refresh_state(d.relation) AS s
WHERE d.kind = 'refreshable' AND s.status IS NOT NULL;
COMMENT ON VIEW matview_ch.view_refreshes IS 'the schedule and last attempt of each refreshable view';

CREATE VIEW matview_ch.refresh_history AS
SELECT d.database, d.view,
	   CASE WHEN log.exception IS NULL THEN 'succeeded' ELSE 'failed' END AS status,
	   CASE WHEN log.exception IS NULL
			THEN log.written_rows || CASE log.written_rows WHEN 1 THEN ' row' ELSE ' rows' END
			WHEN matview_ch.may_inspect(d.owner) THEN log.exception END AS return_message,
	   log.start_time, log.end_time, log.method, log.cause, log.retry, log.read_rows,
	   log.written_rows, log.pid AS job_pid
FROM matview_ch.definitions() AS d
	 JOIN matview_ch_run.run_outcomes AS last
		 ON last.schema_name = d.database::name AND last.view_name = d.view::name AND last.job = 'r'
	 JOIN matview_ch_run.run_log AS log USING (log_id)
-- A view that no longer runs no longer prunes.
WHERE log.end_time >= (SELECT matview_ch.schedule_time() - make_interval(secs => setting::integer)
					   FROM pg_settings WHERE name = 'matview_ch.history_retention');
COMMENT ON VIEW matview_ch.refresh_history IS 'each recent attempt at a refresh';

CREATE VIEW matview_ch.merges AS
SELECT d.database, d.view, coalesce(d.engine, d.kind) AS engine,
	   matview_ch.unmerged_rows(d.relation) AS unmerged_rows,
	   last.end_time AS last_merge_time,
	   (extract(epoch FROM last.end_time - last.start_time) * 1000)::bigint AS last_merge_duration_ms,
	   CASE WHEN matview_ch.may_inspect(d.owner)
			THEN coalesce(last.exception, expiry.exception, '') END AS exception,
	   last.read_rows AS last_merge_rows,
	   (matview_ch.status_of(d.relation)).status,
	   (matview_ch.status_of(d.relation)).detail AS status_detail
FROM matview_ch.definitions() AS d
	 LEFT JOIN matview_ch_run.run_outcomes AS last
		 ON last.schema_name = d.database::name AND last.view_name = d.view::name AND last.job = 'm'
	 LEFT JOIN matview_ch_run.run_outcomes AS expiry
		 ON expiry.schema_name = d.database::name AND expiry.view_name = d.view::name
		AND expiry.job = 'e'
WHERE d.kind IN ('live', 'state table');
COMMENT ON VIEW matview_ch.merges IS 'the backlog and last merge of each live view and state table';

GRANT SELECT ON matview_ch.views, matview_ch.view_refreshes, matview_ch.refresh_history,
	matview_ch.merges TO PUBLIC;

