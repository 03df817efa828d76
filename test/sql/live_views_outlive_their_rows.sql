\i test/lib/live.sql
CREATE TABLE hits (ts timestamptz, page text, ms int) PARTITION BY RANGE (ts);
CREATE INDEX ON hits (ts);
CREATE TABLE old PARTITION OF hits FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE new PARTITION OF hits FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
INSERT INTO hits VALUES ('2024-12-30', 'a', 1), ('2024-12-30', 'b', 50), ('2024-12-31', 'a', 3),
						('2025-01-01', 'c', 40), ('2025-01-01', 'a', 5), ('2025-01-08', 'a', 6), ('2025-01-08', 'b', 70);
\set weekly 'SELECT date_trunc(''week'', ts)::date AS week, count(*), sum(ms), max(ms), uniq(page) FROM hits GROUP BY 1'
SELECT create_view('kept', :'weekly', on_change => 'keep_history');
SELECT create_view('ignoring', :'weekly', on_change => 'ignore');
SELECT create_view('from_now', :'weekly', on_change => 'ignore', populate => false);
SELECT create_view('bad', :'weekly', populate => false);
SELECT create_view('bad', :'weekly', on_change => 'forget');

-- The totals stay when last year goes, and a correction to this week still counts.
DROP TABLE old;
DELETE FROM hits WHERE ms = 70;
INSERT INTO hits VALUES ('2025-01-09', 'd', 2);
TABLE kept ORDER BY 1;
TABLE ignoring ORDER BY 1;
TABLE from_now;

-- In a group that has lost rows, what a delete may have changed and cannot take back is NULL.
DELETE FROM hits WHERE page = 'c';
TABLE kept ORDER BY 1;
SELECT optimize('kept');
TABLE kept ORDER BY 1;

-- An attached partition's rows count as inserted, except under 'ignore'.
CREATE TABLE next (LIKE hits);
INSERT INTO next VALUES ('2026-01-05', 'e', 9);
ALTER TABLE hits ATTACH PARTITION next FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
SELECT (SELECT max(week) FROM kept), (SELECT max(week) FROM ignoring);

-- Drift shows in check_view, and only a call that says so replaces history.
SELECT * FROM check_view('ignoring', 'week >= ''2025-01-06''') ORDER BY 1, 2;
SELECT rebuild_view('ignoring');
SELECT rebuild_view('ignoring', 'count > 1');
SELECT rebuild_view('ignoring', 'week >= ''2025-01-06''');
SELECT rebuild_view('ignoring', 'week >= ''2025-01-06''', discard_history => true);
SELECT * FROM check_view('ignoring') ORDER BY 1, 2;
SELECT alter_view('ignoring', on_change => 'maintain');
SELECT rebuild_view('ignoring', 'true');
SELECT alter_view('ignoring', on_change => 'maintain');
DELETE FROM hits WHERE page = 'e';
SELECT count(*) FROM check_view('ignoring');
DROP VIEW ignoring, from_now;

-- A new query keeps history.  A new column is NULL for the groups that have lost rows.
SELECT create_index('kept', 'sum DESC'), create_index('kept', 'count DESC');
SELECT alter_view('kept', query => $$
	SELECT date_trunc('week', ts)::date AS week, min(ms), uniq(page), avg(ms), count(*) FROM hits GROUP BY 1 $$);
INSERT INTO hits VALUES ('2025-01-09', 'a', 4), ('2025-02-03', 'a', 8);
TABLE kept ORDER BY 1;
SELECT optimize('kept');
SELECT rebuild_view('kept', 'week = ''2025-01-06''');
TABLE kept ORDER BY 1;
SELECT create_view('lowest', 'SELECT min(min), sum(count) FROM kept');
TABLE lowest;
DROP VIEW lowest;
SELECT regexp_replace(indexdef, '.* USING ', '') FROM pg_indexes WHERE tablename = '_mv_kept_rows' ORDER BY 1;
SELECT alter_view('kept', query => 'SELECT ts::date AS day, count(*) FROM hits GROUP BY 1');
SELECT alter_view('kept', query => 'SELECT count(*) FROM hits');

-- A column's type can change while it is detached.
SELECT alter_view('kept', query => '');
SELECT status FROM views WHERE view = 'kept';
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'hits'::regclass;
ALTER TABLE hits ALTER ms TYPE bigint;
TABLE kept ORDER BY 1;
SELECT rebuild_view('kept', 'true');
SELECT alter_view('kept', query => $$
	SELECT date_trunc('week', ts)::date AS week, min(ms), uniq(page), avg(ms), count(*) FROM hits GROUP BY 1 $$);
INSERT INTO hits VALUES ('2025-02-03', 'z', 10000000000);
TRUNCATE hits;
TABLE kept ORDER BY 1;

-- A ttl, added and removed later.  It does not travel downstream.
CREATE TABLE ticks (ts timestamptz, sensor int, v int);
SELECT create_view('by_minute', $$
	SELECT sensor, date_trunc('minute', ts) AS minute, count(*) AS n, max(v) AS top FROM ticks GROUP BY 1, 2 $$);
SELECT create_view('by_sensor', 'SELECT sensor, sum(n), max(top) FROM by_minute GROUP BY 1');
INSERT INTO ticks SELECT now() - i * interval '1 day', 1, i FROM generate_series(0, 9) AS i;
SELECT alter_view('by_minute', ttl => $$minute + interval '60 hours'$$);
SET matview_ch.merge_batch_rows = 3;
SELECT optimize('by_minute'), optimize('by_sensor');
RESET matview_ch.merge_batch_rows;
SELECT count(*), (SELECT count(*) FROM check_view('by_minute')) FROM by_minute;
TABLE by_sensor;
DELETE FROM ticks WHERE v = 2;
SELECT rebuild_view('by_minute');
SELECT optimize('by_minute');
TABLE by_sensor;
SELECT rebuild_view('by_sensor');
TABLE by_sensor;
SELECT create_view('latecomer', 'SELECT sum(n) FROM by_minute');
TABLE latecomer;
SELECT alter_view('by_minute', ttl => '');
INSERT INTO ticks VALUES ('2001-01-01', 2, 1);
SELECT optimize('by_minute');
SELECT count(*) FROM by_minute WHERE sensor = 2;
SELECT alter_view('by_minute', ttl => 'sensor');
SELECT alter_view('by_minute', ttl => 'clock_timestamp()');

-- A source's own ttl is followed under 'maintain' alone.
CREATE TABLE brief (day date, n int);
SELECT set_engine('brief', 'plain', ttl => 'day + 1');
SELECT create_view('following', 'SELECT sum(n) FROM brief'),
	   create_view('remembering', 'SELECT sum(n) FROM brief', on_change => 'keep_history');
INSERT INTO brief VALUES ('2001-01-01', 1), (current_date + 5, 2);
SELECT optimize('brief');
SELECT * FROM following, remembering;

-- A table that stores nothing can only be counted as it goes by.
CREATE TABLE passing (n int);
SELECT set_engine('passing', 'null');
SELECT create_view('passed', 'SELECT sum(n) FROM passing');
SELECT create_view('passed', 'SELECT sum(n) FROM passing', on_change => 'ignore');
INSERT INTO passing VALUES (1), (2);
TABLE passed;
CALL clean_up();
