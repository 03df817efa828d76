-- ClickHouse's dialect.

CREATE FUNCTION matview_ch.execute(script text) RETURNS SETOF text
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_execute';
COMMENT ON FUNCTION matview_ch.execute
	IS 'runs ClickHouse statements; result rows come back tab-separated';

CREATE FUNCTION matview_ch.translate(script text) RETURNS text
	LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'matview_ch_translate';
COMMENT ON FUNCTION matview_ch.translate IS 'the PostgreSQL that execute() would run';

CREATE FUNCTION matview_ch.fill_column() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_fill_column';
COMMENT ON FUNCTION matview_ch.fill_column
	IS 'a trigger WHEN (new.column IS NULL AND (value) IS NOT NULL) that sets the column to the value';
