-- ClickHouse's dialect.

CREATE OR REPLACE VIEW matview_ch.system_tables AS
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

CREATE OR REPLACE VIEW matview_ch.system_settings AS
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
