-- More of the dialect's entry points and system tables, and what its statements call.

CREATE FUNCTION matview_ch.write_as(cause text, tbl regclass, command text) RETURNS void
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_write_as';
COMMENT ON FUNCTION matview_ch.write_as
	IS 'runs the owner''s command on a table as expiry, or as a replacement of its rows';

CREATE FUNCTION matview_ch.replace_query(view regclass, query text) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	EXECUTE format('CREATE OR REPLACE VIEW %s %s AS SELECT %s FROM (%s) AS q', view,
		(SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = view),
		(SELECT string_agg(format('%s::%s %s AS %I',
					CASE WHEN query IS NULL THEN 'NULL' ELSE 'q.' || quote_ident(attname) END,
					format_type(atttypid, atttypmod), 'COLLATE ' || nullif(attcollation, 0)::regcollation,
					attname), ', ' ORDER BY attnum)
		 FROM pg_attribute WHERE attrelid = view AND attnum > 0),
		coalesce(query, format('SELECT WHERE matview_ch.throw_if(true, %L) = 0',
							   format('view %s reads a table or a column that is not there', view))));
END $$;
COMMENT ON FUNCTION matview_ch.replace_query
	IS 'internal: gives a plain view another query for its columns; with NULL, one that fails';

CREATE FUNCTION matview_ch.execute(script text, params jsonb) RETURNS SETOF text
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_execute';
COMMENT ON FUNCTION matview_ch.execute(text, jsonb)
	IS 'runs ClickHouse statements, with the values of their {name:Type} parameters';

CREATE FUNCTION matview_ch.translate(script text, params jsonb) RETURNS text
	LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'matview_ch_translate';
COMMENT ON FUNCTION matview_ch.translate(text, jsonb)
	IS 'the PostgreSQL that execute() would run with these parameters';

CREATE FUNCTION matview_ch.query(query text, params jsonb DEFAULT NULL) RETURNS SETOF record
	LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'matview_ch_query';
COMMENT ON FUNCTION matview_ch.query
	IS 'the rows of a ClickHouse query, in the types that follow AS';

-- In the select list, the series is made a row at a time, so LIMIT ends it.
CREATE VIEW matview_ch.system_numbers AS SELECT generate_series(0, 9223372036854775807) AS number;
COMMENT ON VIEW matview_ch.system_numbers IS 'system.numbers in ClickHouse''s dialect';
COMMENT ON COLUMN matview_ch.system_numbers.number IS 'matview_ch: UInt64';

CREATE VIEW matview_ch.system_one AS SELECT 0::smallint AS dummy;
COMMENT ON VIEW matview_ch.system_one IS 'system.one in ClickHouse''s dialect';
COMMENT ON COLUMN matview_ch.system_one.dummy IS 'matview_ch: UInt8';

CREATE VIEW matview_ch.system_databases AS
SELECT nspname::text AS name, 'Atomic'::text AS engine FROM pg_namespace
WHERE NOT starts_with(nspname, 'pg_')
  AND nspname NOT IN ('information_schema', 'matview_ch', 'matview_ch_run');
COMMENT ON VIEW matview_ch.system_databases IS 'system.databases in ClickHouse''s dialect';

CREATE FUNCTION matview_ch.table_columns(relation regclass)
	RETURNS TABLE (name text, type text, default_kind text, default_expression text)
	LANGUAGE c STABLE STRICT ROWS 20 AS 'MODULE_PATHNAME', 'matview_ch_table_columns';
COMMENT ON FUNCTION matview_ch.table_columns IS 'internal: a table''s rows of system.columns';

CREATE VIEW matview_ch.system_columns AS
SELECT t.database, t.name AS "table", c.name, c.type, c.ordinality AS position, c.default_kind,
	   c.default_expression
FROM matview_ch.system_tables AS t
	 JOIN pg_namespace AS n ON n.nspname = t.database
	 JOIN pg_class AS r ON r.relnamespace = n.oid AND r.relname = t.name,
	 matview_ch.table_columns(r.oid) WITH ORDINALITY AS c;
COMMENT ON VIEW matview_ch.system_columns IS 'system.columns in ClickHouse''s dialect';

CREATE FUNCTION matview_ch.dialect_functions() RETURNS TABLE (name text, kind text)
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_dialect_functions';
COMMENT ON FUNCTION matview_ch.dialect_functions
	IS 'internal: the rows of the dialect''s tables of functions';

CREATE VIEW matview_ch.system_functions AS
SELECT DISTINCT name, (kind = 'Aggregates')::integer::smallint AS is_aggregate, kind AS categories
FROM matview_ch.dialect_functions();
COMMENT ON VIEW matview_ch.system_functions IS 'system.functions in ClickHouse''s dialect';

GRANT SELECT ON matview_ch.system_numbers, matview_ch.system_one, matview_ch.system_databases,
	matview_ch.system_columns, matview_ch.system_functions TO PUBLIC;
