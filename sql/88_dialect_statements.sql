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
							   format('view %s reads a table that has been dropped', view))));
END $$;
COMMENT ON FUNCTION matview_ch.replace_query
	IS 'internal: gives a plain view another query for its columns; with NULL, one that fails';

CREATE FUNCTION matview_ch.execute(script text, params jsonb) RETURNS SETOF text
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_execute';
COMMENT ON FUNCTION matview_ch.execute(text, jsonb)
	IS 'runs ClickHouse statements, with the values of their {name:Type} parameters';

CREATE FUNCTION matview_ch.dialect_functions() RETURNS TABLE (name text, kind text)
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_dialect_functions';
COMMENT ON FUNCTION matview_ch.dialect_functions
	IS 'internal: the rows of the dialect''s tables of functions';

CREATE VIEW matview_ch.system_functions AS
SELECT DISTINCT name, (kind = 'Aggregates')::integer::smallint AS is_aggregate, kind AS categories
FROM matview_ch.dialect_functions();
COMMENT ON VIEW matview_ch.system_functions IS 'system.functions in ClickHouse''s dialect';
GRANT SELECT ON matview_ch.system_functions TO PUBLIC;
