-- Views gain columns, keys and older totals, and are not refilled without need.
-- The second expected file is for a server that does not preload the library.
SELECT current_setting('shared_preload_libraries') !~ 'matview_ch' AS lacks_statements \gset
\if :lacks_statements
\quit
\endif
CREATE SCHEMA growing;
SET search_path = growing, matview_ch;
SET TimeZone = 'UTC';
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE TABLE hits (day int, site text, browser text, ms int) PARTITION BY LIST (day);
CREATE TABLE hits_1 PARTITION OF hits FOR VALUES IN (1);
CREATE TABLE hits_2 PARTITION OF hits DEFAULT;
INSERT INTO hits VALUES (1, 'a', 'x', 10), (1, 'a', 'y', 20), (2, 'a', 'x', 40), (2, 'a', 'y', 80);

-- A refreshable view gains a column, under the names that it has now.
CREATE MATERIALIZED VIEW copy WITH (matview_ch.refresh = 'MANUAL', matview_ch.scope = 'day > 0') AS
	SELECT day, sum(ms) AS ms FROM hits GROUP BY 1;
ALTER VIEW copy RENAME day TO d;
ALTER VIEW copy RENAME ms TO total;
SELECT create_index('copy', 'total');
SELECT show_create('copy') AS again \gset
SELECT alter_view('copy', query => 'SELECT day AS d, sum(ms) AS total, count(*) AS n FROM hits GROUP BY 1');
SELECT * FROM copy ORDER BY 1;
DROP VIEW copy;
:again
SELECT * FROM copy ORDER BY 1;
ALTER MATERIALIZED VIEW copy RESET (matview_ch.scope);
CREATE OR REPLACE VIEW copy AS SELECT min(site) AS site, day AS d, avg(ms) AS mean FROM hits GROUP BY 2;
ALTER TABLE hits ALTER site TYPE varchar;
SELECT * FROM copy ORDER BY 2;
DROP VIEW copy;

-- With a target, the call has the target's names.
CREATE TABLE totals (day int, ms bigint);
CREATE MATERIALIZED VIEW copy WITH (matview_ch.refresh = 'MANUAL', matview_ch.scope = 'day > 0', matview_ch.target = totals) AS
	SELECT day, sum(ms) AS ms FROM hits GROUP BY 1;
ALTER VIEW copy RENAME day TO d;
ALTER TABLE totals RENAME ms TO total;
SELECT show_create('copy') AS again \gset
DROP VIEW copy;
:again
SELECT * FROM copy ORDER BY 1;
DROP VIEW copy;

-- A view with history gains a key.
\set query 'SELECT day, count(*) AS n, sum(ms) AS ms, max(ms) AS worst FROM hits GROUP BY 1'
\set finer 'SELECT day, count(*) AS n, sum(ms) AS ms, max(ms) AS worst, browser FROM hits GROUP BY 5, 1'
SELECT create_view('kept', :'query', on_change => 'keep_history'),
	   create_view('ignoring', :'query', on_change => 'ignore'),
	   create_view('overall', 'SELECT sum(n) AS n, sum(ms) AS ms FROM kept');
DROP TABLE hits_1;
SELECT alter_view('kept', query => :'finer'), alter_view('ignoring', query => :'finer');
INSERT INTO hits VALUES (2, 'a', 'x', 1);
DELETE FROM hits WHERE ms = 80;
SELECT * FROM kept ORDER BY day, browser;
SELECT * FROM ignoring ORDER BY day, browser;
TABLE overall;
SELECT alter_view('kept', query => :'query');

-- Without wait too, a new aggregate is there at once, and leaves readers nothing to compute.
DROP VIEW overall;
SELECT alter_view('kept', query => replace(:'finer', 'browser', 'browser, min(ms) AS best'), wait => false);
SELECT unmerged_rows FROM views WHERE relation = 'kept'::regclass;
SELECT * FROM kept ORDER BY day, browser;
REFRESH MATERIALIZED VIEW kept;
SELECT * FROM kept ORDER BY day, browser;
DROP VIEW kept, ignoring;

-- It takes older totals, which roll up and go on counting.
CREATE MATERIALIZED VIEW daily WITH (matview_ch.live, matview_ch.on_change = keep_history) AS
	SELECT day, count(*) AS n, sum(ms) AS total, avg(ms)::int AS rounded, avg(ms) AS mean, min(ms) AS best,
		   uniq(browser) AS browsers
	FROM hits GROUP BY 1;
CREATE MATERIALIZED VIEW overall WITH (matview_ch.live) AS SELECT sum(n) AS n, sum(total) AS total FROM daily;
SELECT add_history('daily', 'SELECT -1 AS day, 4 AS n, 30 AS total, 10 AS mean, 10 AS rounded, 5 AS best');
SELECT add_history('daily', 'SELECT -2 AS day, 2 AS n, 1 AS best');
INSERT INTO hits VALUES (-1, 'a', 'z', 2);
SELECT day, n, total, rounded, round(mean, 1) AS mean, best, browsers FROM daily ORDER BY 1;
TABLE overall;
SELECT add_history('daily', 'SELECT 2 AS day, 1 AS n');
SELECT add_history('daily', 'SELECT 1 AS n');
SELECT add_history('daily', 'SELECT -3 AS day, 1 AS best');
SELECT add_history('daily', 'SELECT -3 AS day, 1 AS n, 1 AS browsers');
SELECT add_history('daily', 'SELECT -3 AS day, 1 AS mean');
SELECT add_history('daily', 'SELECT -3 AS night');
SELECT add_history('overall', 'SELECT 1 AS n');
DROP VIEW overall, daily;

-- The fill of a large table is left to a worker unless the caller says otherwise.
CREATE TABLE wide (k int, v int, filler text) WITH (fillfactor = 10);
INSERT INTO wide SELECT i % 3, i, repeat('x', 500) FROM generate_series(1, 600) AS i;
CREATE VIEW states AS SELECT view, status FROM views WHERE database = 'growing' ORDER BY 1;
\set query 'SELECT k, sum(v) AS v, count(*) AS n, max(v) AS top FROM wide GROUP BY 1'
SELECT create_view('deferred', :'query'), create_view('at_once', :'query', wait => true),
	   create_view('ignoring', :'query', on_change => 'ignore'),
	   create_view('kept', :'query', on_change => 'keep_history'),
	   create_view('rolled', 'SELECT sum(v) AS v FROM at_once', wait => true);
TABLE states;
SELECT * FROM check_view('deferred');

-- A change to the final step refills nothing, here or downstream.
SELECT pg_relation_filenode('_mv_at_once_rows') AS file \gset
SELECT alter_view('at_once', wait => false,
	query => 'SELECT k + 1 AS k, 2 * max(v) AS top, sum(v) AS v, count(*) AS n FROM wide AS w GROUP BY w.k');
SELECT status FROM states WHERE view = 'at_once';
SELECT wait_view('rolled'), pg_relation_filenode('_mv_at_once_rows') AS file \gset
CREATE OR REPLACE VIEW at_once AS SELECT k, max(v)::numeric / count(*) AS ratio, sum(v) AS v, avg(v) FROM wide GROUP BY 1;
SELECT pg_relation_filenode('_mv_at_once_rows') = :file AS same_table;
SELECT view, status FROM states WHERE view IN ('at_once', 'rolled');
SELECT * FROM check_view('at_once') UNION ALL SELECT * FROM check_view('rolled');
CREATE OR REPLACE VIEW at_once AS SELECT k, max(v)::numeric / count(*) AS ratio, max(v)::text AS v FROM wide GROUP BY 1;

-- Any other is refilled, by a worker unless the caller waits.
SELECT create_view('at_once', 'SELECT k, sum(v) AS v FROM wide WHERE v > 9 GROUP BY 1', or_replace => true, wait => false);
SELECT alter_view('deferred', query => 'SELECT k, min(v) FROM wide GROUP BY 1', wait => true);
TABLE states;
SELECT * FROM check_view('at_once') UNION ALL SELECT * FROM check_view('rolled');

-- History is filled before its rows go.
TRUNCATE wide;
SELECT sum(n) FROM kept;

-- Settings
CREATE TABLE times (at timestamptz);
INSERT INTO times VALUES ('2025-01-01 23:00+00');
CREATE MATERIALIZED VIEW days WITH (matview_ch.live) AS SELECT extract(day FROM at) AS day, count(*) FROM times GROUP BY 1;
ALTER MATERIALIZED VIEW days SET (matview_ch.timezone = 'Asia/Tokyo');
SELECT day, settings FROM days, views WHERE relation = 'days'::regclass;
ALTER MATERIALIZED VIEW kept SET (matview_ch.timezone = 'Asia/Tokyo');
ALTER MATERIALIZED VIEW days RESET (matview_ch.timezone);
ALTER MATERIALIZED VIEW days SET (matview_ch.work_mem = 'plenty');
SELECT create_view('tuned', $$SELECT current_setting('work_mem') AS work_mem, pg_sleep(count(*) * 60)::text FROM wide$$,
	refresh => 'MANUAL', settings => '{"work_mem": "7MB"}');
SELECT work_mem, show_create('tuned') ~ '"work_mem": "7MB"' AS shown FROM tuned;
SELECT alter_view('tuned', settings => '{"work_mem": null, "statement_timeout": "20ms"}');
INSERT INTO wide VALUES (1, 1);
REFRESH MATERIALIZED VIEW tuned;
SELECT refresh_view('tuned', wait => false);
CALL run_pending();
SELECT exception, settings - 'TimeZone' AS settings FROM view_refreshes JOIN views USING (database, view) WHERE view = 'tuned';

-- What views cost their writers
INSERT INTO times VALUES (now()), (now());
INSERT INTO times VALUES (now());
SELECT written_blocks, write_time_ms > 0 AS took_time FROM views WHERE relation = 'days'::regclass;

DROP SCHEMA growing CASCADE;
