CREATE SCHEMA buckets;
SET search_path = buckets, matview_ch;
SET TimeZone = 'America/New_York';
SET client_min_messages = error;

-- A row every 15 minutes for 100 days.  The clocks go forward on the last day but one.
CREATE TABLE hits AS
	SELECT timestamptz '2030-03-11 23:59' - i * interval '15 minutes' AS ts, i % 2 AS kind
	FROM generate_series(0, 9599) i;
CREATE INDEX ON hits (ts);
ANALYZE hits;
SET enable_seqscan = off;
SET jit = off;
CREATE VIEW dated AS SELECT ts::date AS day, kind FROM hits;

-- Refreshes an empty view within a scope: is that the query's part, and was little read for it?
CREATE FUNCTION try(query text, scope text, OUT rows bigint, OUT same bool, OUT narrow bool)
LANGUAGE plpgsql AS $$
BEGIN
	PERFORM create_view('v', query, refresh => 'MANUAL', populate => false);
	PERFORM refresh_view('v', scope => scope);
	EXECUTE format('WITH q AS (SELECT * FROM (%s) v WHERE %s)
		SELECT count(*), NOT EXISTS ((TABLE v EXCEPT ALL TABLE q) UNION (TABLE q EXCEPT ALL TABLE v))
		FROM v', query, scope) INTO rows, same;
	SELECT read_rows < 1500 INTO narrow FROM view_refreshes WHERE database = 'buckets';
	DROP VIEW v;
END $$;

SELECT name, (t).* FROM (VALUES
	('cast', 'SELECT ts::date AS day, count(*) FROM hits GROUP BY 1', $$day >= '2030-03-10'$$),
	('whole buckets', $$SELECT date_trunc('day', ts) AS day, count(*) FROM hits GROUP BY 1$$,
		$$day BETWEEN '2030-03-08 12:00' AND '2030-03-10 12:00'$$),
	('subquery bound', 'SELECT ts::date AS day, count(*) FROM hits GROUP BY 1',
		'day > (SELECT max(ts)::date FROM hits) - 1'),
	('view', 'SELECT day, kind, count(*) FROM dated GROUP BY 1, 2',
		$$day = '2030-03-10' AND kind = 1$$),
	('with', 'WITH a AS (TABLE dated), b AS (SELECT day, count(*) FROM a GROUP BY 1) TABLE b',
		$$day = '2030-03-10'$$),
	('union', 'SELECT DISTINCT day FROM dated UNION ALL SELECT ts::date FROM hits GROUP BY ts',
		$$day = '2030-03-10'$$),
	('join', 'SELECT day, count(*) FROM dated JOIN (VALUES (1)) k (kind) USING (kind) GROUP BY 1',
		$$day = '2030-03-10'$$),
	('window', 'SELECT day, count(*) OVER (PARTITION BY day) FROM dated', $$day = '2030-03-10'$$),

	-- Here rows outside the scope bear on those inside.
	('running total', 'SELECT day, count(*) OVER (ORDER BY day) FROM dated', $$day = '2030-03-10'$$),
	('distinct on', 'SELECT DISTINCT ON (kind) day, kind FROM dated ORDER BY kind, day',
		$$day >= '2030-03-10'$$),
	('limit', 'SELECT day FROM dated ORDER BY 1 LIMIT 9500', $$day >= '2030-03-10'$$),
	('shared with', 'WITH a AS (TABLE dated) SELECT DISTINCT day, (SELECT count(*) FROM a) FROM a',
		$$day = '2030-03-10'$$),
	('rollup', 'SELECT day, count(*) FROM dated GROUP BY ROLLUP (day)',
		$$day = '2030-03-10' OR day IS NULL$$),
	('outer join', $$SELECT DISTINCT day, one FROM (VALUES (1)) k (kind)
		LEFT JOIN (SELECT ts::date AS day, kind, 1 AS one FROM hits) d USING (kind)$$,
		$$day > '2040-01-01' OR one IS NULL$$)
) AS cases (name, query, scope), try(query, scope) t;

DROP SCHEMA buckets CASCADE;
