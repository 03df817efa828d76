-- The tables of ClickHouse's database "system": the dialect reads system.NAME from
-- system_NAME.  Their columns are not Nullable, unless a comment says so.

CREATE FUNCTION matview_ch.table_property(relation regclass, property text) RETURNS text
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_table_property';
COMMENT ON FUNCTION matview_ch.table_property IS 'internal: a text column of system.tables';

CREATE FUNCTION matview_ch.count_rows(relation regclass) RETURNS bigint
	LANGUAGE plpgsql STABLE STRICT COST 100000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	total bigint;
BEGIN
	EXECUTE format('SELECT count(*) FROM %s', relation) INTO total;
	RETURN total;
EXCEPTION WHEN insufficient_privilege THEN
	RETURN NULL;
END $$;
COMMENT ON FUNCTION matview_ch.count_rows IS 'internal: the rows of a table, if the caller may read it';

CREATE FUNCTION matview_ch.is_detached(relation regclass) RETURNS boolean
	LANGUAGE sql STABLE STRICT PARALLEL SAFE
	RETURN coalesce(starts_with(obj_description(relation, 'pg_class'), 'matview_ch: DETACHED'), false);
COMMENT ON FUNCTION matview_ch.is_detached IS 'internal: whether DETACH has hidden a table';

CREATE VIEW matview_ch.system_tables AS
WITH fed AS MATERIALIZED (
	SELECT database, view, sources FROM matview_ch.views WHERE kind <> 'refreshable'),
defined AS MATERIALIZED (SELECT relation, rows_part FROM matview_ch.definitions())
SELECT n.nspname::text AS database, c.relname::text AS name, c.relname::text AS "table",
	   matview_ch.table_property(c.oid, 'engine') AS engine,
	   matview_ch.table_property(c.oid, 'engine_full') AS engine_full,
	   matview_ch.table_property(c.oid, 'create_table_query') AS create_table_query,
	   matview_ch.table_property(c.oid, 'as_select') AS as_select,
	   matview_ch.table_property(c.oid, 'partition_key') AS partition_key,
	   matview_ch.table_property(c.oid, 'sorting_key') AS sorting_key,
	   matview_ch.table_property(c.oid, 'primary_key') AS primary_key,
	   matview_ch.count_rows(stored.oid) AS total_rows,
	   pg_total_relation_size(stored.oid) AS total_bytes,
	   ARRAY(SELECT v.database FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_database,
	   ARRAY(SELECT v.view FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_table,
	   0::smallint AS is_temporary
FROM pg_class AS c
	 JOIN pg_namespace AS n ON n.oid = c.relnamespace
	 LEFT JOIN pg_class AS stored
		 ON stored.relkind IN ('r', 'p', 'm') AND stored.oid = CASE c.relkind
			 WHEN 'v' THEN (SELECT rows_part::oid FROM defined WHERE relation = c.oid)
			 ELSE c.oid END
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND NOT starts_with(c.relname, '_mv_') AND NOT matview_ch.is_detached(c.oid)
  AND NOT starts_with(n.nspname, 'pg_')
  AND n.nspname NOT IN ('information_schema', 'matview_ch', 'matview_ch_run');
COMMENT ON VIEW matview_ch.system_tables IS 'system.tables in ClickHouse''s dialect';
COMMENT ON COLUMN matview_ch.system_tables.total_rows IS 'matview_ch: Nullable(UInt64)';
COMMENT ON COLUMN matview_ch.system_tables.total_bytes IS 'matview_ch: Nullable(UInt64)';

CREATE VIEW matview_ch.system_materialized_views AS
SELECT database, view AS "table", view AS name, kind, status,
	   (matview_ch.is_detached(relation) OR status IS NOT DISTINCT FROM 'Disabled')::integer AS is_shutdown
FROM matview_ch.views;
COMMENT ON VIEW matview_ch.system_materialized_views
	IS 'system.materialized_views, which guides to ClickHouse cite';

CREATE VIEW matview_ch.system_view_refreshes AS
SELECT database, view, status, date_trunc('second', last_success_time) AS last_success_time,
	   last_success_duration_ms, date_trunc('second', last_refresh_time) AS last_refresh_time,
	   ''::text AS last_refresh_replica, date_trunc('second', next_refresh_time) AS next_refresh_time,
	   coalesce(exception, '') AS exception, coalesce(retry, 0) AS retry,
	   coalesce(progress, 0) AS progress, coalesce(read_rows, 0) AS read_rows,
	   coalesce(total_rows, 0) AS total_rows, coalesce(written_rows, 0) AS written_rows
FROM matview_ch.view_refreshes
WHERE (database, view) NOT IN (SELECT database, view FROM matview_ch.definitions()
							   WHERE matview_ch.is_detached(relation));
COMMENT ON VIEW matview_ch.system_view_refreshes IS 'system.view_refreshes in ClickHouse''s dialect';
COMMENT ON COLUMN matview_ch.system_view_refreshes.last_success_time IS 'matview_ch: Nullable(DateTime)';
COMMENT ON COLUMN matview_ch.system_view_refreshes.last_success_duration_ms
	IS 'matview_ch: Nullable(UInt64)';
COMMENT ON COLUMN matview_ch.system_view_refreshes.last_refresh_time IS 'matview_ch: Nullable(DateTime)';
COMMENT ON COLUMN matview_ch.system_view_refreshes.next_refresh_time IS 'matview_ch: Nullable(DateTime)';

-- As in ClickHouse, a table has a row only while there is something to merge.
CREATE VIEW matview_ch.system_merges AS
SELECT m.database, coalesce(owner.view, m.view) AS "table", m.engine, m.unmerged_rows,
	   coalesce(m.last_merge_duration_ms / 1000::float8, 0) AS elapsed, 0::float8 AS progress,
	   0::smallint AS is_mutation, coalesce(m.exception, '') AS exception
FROM matview_ch.merges AS m
	 LEFT JOIN matview_ch.definitions() AS owner
		 ON owner.target = owner.rows_part AND owner.database = m.database
		AND m.view = (SELECT relname FROM pg_class WHERE oid = owner.target)
WHERE m.unmerged_rows > 0;
COMMENT ON VIEW matview_ch.system_merges IS 'system.merges in ClickHouse''s dialect';

CREATE VIEW matview_ch.system_mutations AS
SELECT ''::text AS database, ''::text AS "table", ''::text AS mutation_id, ''::text AS command,
	   now()::timestamptz(0) AS create_time, 0::bigint AS parts_to_do, 0::smallint AS is_done,
	   ''::text AS latest_fail_reason
WHERE false;
COMMENT ON VIEW matview_ch.system_mutations
	IS 'system.mutations in ClickHouse''s dialect: empty, since a change is done when it returns';

CREATE VIEW matview_ch.system_settings AS
SELECT CASE WHEN name = 'TimeZone' THEN 'session_timezone'
			WHEN strpos(short_desc, 'ClickHouse''s dialect') > 0 THEN split_part(name, '.', 2)
			ELSE name END AS name,
	   CASE vartype WHEN 'bool' THEN setting::boolean::integer::text ELSE setting END AS value,
	   (setting <> reset_val)::integer AS changed, short_desc AS description,
	   0::smallint AS is_obsolete
FROM pg_settings
WHERE name = 'TimeZone' OR starts_with(name, 'matview_ch.')
UNION ALL
VALUES ('allow_experimental_refreshable_materialized_view', '1', 0,
		'Refreshable views are always allowed.', 1::smallint);
COMMENT ON VIEW matview_ch.system_settings IS 'system.settings in ClickHouse''s dialect';

GRANT SELECT ON matview_ch.system_tables, matview_ch.system_materialized_views,
	matview_ch.system_view_refreshes, matview_ch.system_merges, matview_ch.system_mutations,
	matview_ch.system_settings TO PUBLIC;
