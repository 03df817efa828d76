-- Why a view cannot serve a query, and the view that can.
\i test/lib/rewrite.sql

CREATE TABLE calls (at timestamptz, line int, number text, secs int, fee numeric, db float8);
CREATE INDEX ON calls (at);
CREATE TABLE lines AS SELECT i AS line, i % 2 AS floor FROM generate_series(0, 3) i;
INSERT INTO calls SELECT timestamptz '2024-01-01' + i * interval '20 s', i % 4, '0' || i % 5, i % 60, i % 3, i
FROM generate_series(1, 9000) i;
ANALYZE calls, lines;
SELECT create_view('days', 'SELECT at::date, line, fee, count(*), sum(secs), sum(db) AS db FROM calls GROUP BY 1, 2, 3'),
	   create_view('longs', 'SELECT line, count(*) FROM calls WHERE secs > 30 GROUP BY 1');

CREATE FUNCTION why(query text) RETURNS SETOF text LANGUAGE sql
AS $$ SELECT topic || ': ' || detail FROM explain_view(query) WHERE topic ~ '^(view |no proposal)' ORDER BY 1 $$;
SELECT why('SELECT count(*) FROM calls WHERE secs > 30');
SELECT why('SELECT line, sum(secs) FROM calls WHERE line = 2 GROUP BY 1');
SELECT why($$SELECT date_trunc('hour', at), count(*) FROM calls GROUP BY 1$$);
SELECT why('SELECT max(secs) FROM calls');
SELECT why('SELECT sum(db) FROM calls');
SELECT why('SELECT fee::text, count(*) FROM calls GROUP BY 1');
SELECT why('SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY secs) FROM calls');
SELECT why('SELECT count(*) FROM ONLY calls');
SELECT why('SELECT count(*) FROM lines LEFT JOIN calls USING (line)');
SELECT why('SELECT count(*) FROM calls WHERE random() < 0.5');
SELECT why('SELECT * FROM calls');
SELECT why('DELETE FROM calls');
DROP VIEW days, longs;

-- Each proposal is accepted, and then serves its query.
CREATE FUNCTION follow(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	statement text;
	result text;
BEGIN
	FOR statement IN SELECT detail FROM explain_view(query) WHERE topic = 'proposal' LOOP
		EXECUTE statement;
	END LOOP;
	result := served(query) || (SELECT ': ' || string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
								WHERE attrelid = 'calls_totals'::regclass);
	DROP VIEW calls_totals;
	RETURN result;
END $$;
SELECT follow('SELECT count(*) FROM calls');
SELECT follow('SELECT DISTINCT number FROM calls');
SELECT follow($$SELECT line, avg(secs), max(secs), max(db) FROM calls WHERE number IN ('01', '02') AND secs > 5 GROUP BY 1$$);
SELECT follow($$SELECT count(DISTINCT number) FROM calls WHERE at > '2024-01-01 02:10' AND at < now()$$);
SELECT follow($$SELECT at::date, sum(secs) FILTER (WHERE at < current_date) FROM calls WHERE at >= '2024-01-01' GROUP BY ROLLUP (1)$$);
SELECT follow('SELECT floor, sum(secs) FROM calls LEFT JOIN lines USING (line) GROUP BY 1');
SELECT follow('SELECT floor, sum(secs) FROM calls JOIN lines USING (line) GROUP BY 1');
SELECT follow('SELECT line, (SELECT sum(secs) FROM calls WHERE calls.line = lines.line) FROM lines');

-- Without pg_stat_statements there is nothing to propose for.
SELECT count(*) FROM proposed_views;

SELECT bucket_bound(now(), 4, 0, 0, 0, 'UTC');
SELECT bucket_bound(now(), 4, 1, 0, 0, 'Nowhere');

CALL clean_up();
