-- Whatever plan reads a live view, it gives what a finished table would.
\i test/lib/live.sql
\i test/lib/like_a_table.sql
CREATE TABLE events (a int, b varchar(4), v int);
INSERT INTO events SELECT i % 300, 'b' || i % 7, i FROM generate_series(1, 4200) AS i;
CALL keep('sums', 'SELECT a, b, sum(v) AS n, max(v) AS top FROM events GROUP BY 1, 2');
SELECT create_index('sums', 'n');
VACUUM ANALYZE _mv_sums_rows;
CREATE VIEW query AS SELECT a, b, sum(v) AS n, max(v) AS top FROM events GROUP BY 1, 2;
CREATE MATERIALIZED VIEW finished AS TABLE query;
CREATE INDEX ON finished (a, b);
SELECT compare('sums', 'finished');

-- New groups, changed ones, lost extremes, groups that are gone, and NULL keys.
INSERT INTO events SELECT nullif(i % 320, 0), nullif('b' || i % 5, 'b0'), i % 9 FROM generate_series(1, 1500) AS i;
DELETE FROM events WHERE v > 4100 OR a = 21;
UPDATE events SET v = 3 WHERE a = 14;
INSERT INTO events VALUES (1, 'b1', 3999);
REFRESH MATERIALIZED VIEW finished;
SELECT compare('sums', 'finished');

-- An index may lack a merged row that the group's total would put in it.
CREATE INDEX few ON _mv_sums_rows (key_1) WHERE max_3 > 3000;
SET enable_seqscan = off;
SELECT (SELECT sum(n) FROM sums WHERE a < 50 AND top > 3001) = (SELECT sum(n) FROM finished WHERE a < 50 AND top > 3001);
RESET enable_seqscan;
DROP INDEX few;

-- The notes on the inbox's pages follow writes, and its rows' places being used again.
SELECT optimize('sums');
VACUUM _mv_sums_inbox;
SELECT n FROM sums WHERE a = 1000;
INSERT INTO events VALUES (1000, 'b1', 1), (1001, 'b1', 2);
SELECT n FROM sums WHERE a = 1000;
BEGIN;
INSERT INTO events VALUES (1000, 'b1', 10);
SELECT n FROM sums WHERE a = 1000;
ROLLBACK;
SELECT n FROM sums WHERE a = 1000;

SELECT scans('SELECT min(a) FROM sums');
SELECT scans('SELECT * FROM sums WHERE a = 7 OR a IS NULL');
SELECT scans('SELECT * FROM sums ORDER BY n DESC LIMIT 10');

-- Only the groups that are asked for are merged, and only for a column that is read is the source.
DELETE FROM events WHERE v = 4000;
SELECT counts('SELECT n FROM sums WHERE a = 1000 OR a = 2');
SELECT counts('SELECT n FROM sums');
SELECT counts('SELECT top FROM sums');

-- The leader of a parallel scan shares what it has found.
REFRESH MATERIALIZED VIEW finished;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;
SET parallel_leader_participation = off;
SET enable_seqscan = off;
SET enable_sort = off;
SELECT scans('SELECT a, b, top FROM sums WHERE top % 500 < 2 ORDER BY a, b');
SELECT a, b, top FROM sums WHERE top % 500 < 2 ORDER BY a, b;
SELECT a, b, top FROM finished WHERE top % 500 < 2 ORDER BY a, b;
RESET ALL;
\i test/lib/live_session.sql

-- A reader who may stop goes through keys that came in order a few pages at a time.
CREATE TABLE ticks (a int, b text, v int);
INSERT INTO ticks SELECT nullif(i, 0), 'b1', 1 FROM generate_series(0, 1500) AS i;
CALL keep('rising', 'SELECT a, b, sum(v) AS n, max(v) AS top FROM ticks GROUP BY 1, 2');
VACUUM ANALYZE _mv_rising_rows;
INSERT INTO ticks SELECT 200 + i / 3, 'b' || i % 3, i FROM generate_series(0, 149) AS i;
DO $$ BEGIN FOR i IN 300..2500 LOOP INSERT INTO ticks VALUES (i, 'b1', 2); END LOOP; END $$;
CREATE TABLE risen AS SELECT a, b, sum(v) AS n, max(v) AS top FROM ticks GROUP BY 1, 2;
TRUNCATE questions;
INSERT INTO questions SELECT format('SELECT * FROM %%1$s %s ORDER BY %s LIMIT %s', condition, direction, count)
FROM unnest('{"", "WHERE a < 1400 AND 6 / (n - (a > 300)::int) > 0 AND a > 300"}'::text[]) AS condition,
	 unnest('{"a, b", "a DESC, b DESC"}'::text[]) AS direction, unnest('{5, 700, 9999}'::int[]) AS count;
SELECT compare('rising', 'risen');
SELECT substring(line FROM '\d+')::int < 400
FROM counts('SELECT * FROM rising ORDER BY a DESC LIMIT 5') AS line WHERE line ~ 'Unmerged';

-- A backlog that is as large as the source is not worth merging.
CALL keep('each_row', 'SELECT v AS id, count(*) FROM events WHERE a = -1 GROUP BY 1');
INSERT INTO events SELECT -1, 'b', i FROM generate_series(1, 3000) AS i;
SELECT counts('SELECT sum(count) FROM each_row');
SELECT differences();

CREATE TABLE hits (k int, v int);
INSERT INTO hits SELECT i, 1 FROM generate_series(1, 2000) AS i;
SELECT create_view('per_key', 'SELECT k, sum(v) AS n FROM hits GROUP BY 1');
ANALYZE _mv_per_key_rows;
INSERT INTO hits SELECT i, 100 FROM generate_series(1, 10) AS i;

-- A setting in a condition may change between passes.
SET regress.k = 1;
SELECT set_config('regress.k', i::text, false), (SELECT n FROM per_key WHERE k = current_setting('regress.k')::int AND i > 0)
FROM generate_series(1, 4) AS i;

-- Within a pass, a condition keeps the meaning that it had at the start.
CREATE TABLE visits (day date, v int);
INSERT INTO visits SELECT date '2030-01-01' + i, 1 FROM generate_series(0, 999) AS i;
SELECT create_view('per_day', 'SELECT day, sum(v) AS n FROM visits GROUP BY 1');
ANALYZE _mv_per_day_rows;
DO $$ BEGIN FOR i IN 2..999 LOOP INSERT INTO visits VALUES (date '2030-01-01' + i, 1 - i % 2); END LOOP; END $$;
CREATE FUNCTION despite(change text, query text) RETURNS bool LANGUAGE plpgsql
SET regress.k = 1 SET TimeZone = 'UTC' AS $$
DECLARE
	expected text[];
	got text[];
	cur refcursor;
	line text;
BEGIN
	EXECUTE format('SELECT array_agg(q::text) FROM (%s) AS q', query) INTO expected;
	OPEN cur FOR EXECUTE format('SELECT q::text FROM (%s) AS q', query);
	LOOP
		FETCH cur INTO line;
		EXIT WHEN NOT FOUND;
		got := got || line;
		EXECUTE change;
	END LOOP;
	RETURN got @> expected AND cardinality(got) = cardinality(expected);
END $$;
CREATE VIEW cursors AS
SELECT despite('SET regress.k = 300', $$SELECT * FROM per_day WHERE day < date '2030-01-05' + current_setting('regress.k')::int$$),
	despite('SET regress.k = 0', $$SELECT * FROM per_day WHERE day < date '2030-01-05' + 900 * current_setting('regress.k')::int
								   ORDER BY day LIMIT 950$$) AS in_order,
	despite($$SET TimeZone = 'Asia/Tokyo'$$, $$SELECT * FROM per_day WHERE day < timestamptz '2030-01-05 00:00+00'$$) AS zone;
BEGIN;
SET LOCAL enable_seqscan = off;
TABLE cursors;
-- Here the setting changes after the scan was told to start again, and before its first row.
SET LOCAL enable_bitmapscan = off;
SELECT set_config('regress.k', (2 * i)::text, true), day - '2030-01-01', n
FROM generate_series(1, 3) AS i, LATERAL (
	SELECT NULL::date AS day, NULL::bigint AS n WHERE i > 0
	UNION ALL SELECT * FROM per_day WHERE day = date '2030-01-01' + current_setting('regress.k')::int OFFSET 0) AS both_parts;
RESET enable_seqscan;
SET LOCAL enable_indexscan = off;
TABLE cursors;
COMMIT;

-- A parallel scan starts again after stopping among the fresh rows.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL max_parallel_workers = 0;
SET LOCAL enable_material = off;
EXPLAIN (COSTS OFF) SELECT count(k) FROM generate_series(1, 3) LEFT JOIN (SELECT * FROM per_key WHERE n > 50 LIMIT 1) AS one ON true;
SELECT count(k) FROM generate_series(1, 3) LEFT JOIN (SELECT * FROM per_key WHERE n > 50 LIMIT 1) AS one ON true;
COMMIT;

SELECT * FROM sums FOR UPDATE;
SELECT overlaid('totals', a) FROM events;
SELECT * FROM events WHERE overlaid('totals', a);
SELECT * FROM events WHERE overlaid('other', a);
CALL clean_up();
