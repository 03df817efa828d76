-- An error names what the user wrote, and never one of a view's parts.
CREATE SCHEMA named;
SET search_path = named, matview_ch;
\set SHOW_CONTEXT never
CREATE TABLE notes (k int, at int, tags text[], doc jsonb);
INSERT INTO notes VALUES (1, 1, '{a}', '[{"name": "x", "n": 3}]');

SELECT create_view('latest', 'SELECT k, argMax(tags, at) FROM notes GROUP BY 1', on_change => 'ignore');
SELECT create_view('tagged', 'SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM notes) AS s GROUP BY 1',
	on_change => 'ignore');
SELECT create_view('gaps', 'SELECT sum(gap) FROM (SELECT at - lag(at) OVER (ORDER BY at) AS gap FROM notes) AS s',
	on_change => 'ignore');
SELECT create_view('parts', 'SELECT name, sum(n) FROM notes, jsonb_to_recordset(doc) AS (name text, n int) GROUP BY 1',
	on_change => 'ignore');
TABLE parts;
SELECT execute('CREATE MATERIALIZED VIEW keys ENGINE = Memory AS SELECT k FROM notes');
SELECT execute('ALTER TABLE keys MODIFY QUERY SELECT k, at FROM notes');

CREATE FUNCTION half(int) RETURNS int IMMUTABLE RETURN $1 / 2;
SELECT create_view('halves', 'SELECT half(k), sum(at) FROM notes GROUP BY 1', ttl => $$'2100-01-01'::date + half$$);
DROP FUNCTION half;
ALTER TABLE notes DROP at;
DROP TABLE notes;
SELECT alter_view('halves', query => 'SELECT k, count(*) FROM notes GROUP BY 1');
SELECT create_index('halves', 'missing');

SET client_min_messages = warning;
DROP SCHEMA named CASCADE;
