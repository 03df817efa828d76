-- What would make history false is noticed, such as a copy of a partition that it has counted.
\i test/lib/live.sql
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE VIEW harness.health AS SELECT string_agg(view || ' ' || status, ', ' ORDER BY view) FROM views;
CREATE TABLE hits (at timestamp) PARTITION BY RANGE (at);
CREATE TABLE first PARTITION OF hits FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
INSERT INTO hits VALUES ('2020-01-01 10:00');
SELECT create_view('days', $$SELECT date_trunc('day', at), count(*) FROM hits GROUP BY 1$$, on_change => 'keep_history'),
	create_view('months', $$SELECT date_trunc('month', at), count(*) FROM hits GROUP BY 1$$, on_change => 'keep_history'),
	create_view('total', 'SELECT count(*) FROM hits', on_change => 'keep_history');
ALTER TABLE hits DETACH PARTITION first;
CREATE TABLE copy AS TABLE first;

-- Another day is new, though its month has history.
CREATE TABLE second AS SELECT timestamp '2020-01-02 10:00' AS at;
ALTER TABLE hits ATTACH PARTITION second FOR VALUES FROM ('2020-01-02') TO ('2020-01-03');
TABLE health;

-- Each view remembers where the original was, whatever its keys.
DROP TABLE first;
BEGIN;
ALTER TABLE hits RENAME at TO seen;
ALTER TABLE copy RENAME at TO seen;
ALTER TABLE hits ATTACH PARTITION copy FOR VALUES FROM ('2019-12-01') TO ('2020-01-01 12:00');
TABLE health;
ROLLBACK;
DROP VIEW months, total;
ALTER TABLE hits ATTACH PARTITION copy FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
\set VERBOSITY default
TABLE days;
SELECT FROM rebuild_view('days', $$date_trunc = '2020-01-01'$$, discard_history => true);
SELECT sum(count) FROM days;

-- That goes for lists, several levels, a default partition, and views further down.
CREATE TABLE sales (shop text, week int) PARTITION BY LIST (shop);
CREATE TABLE north PARTITION OF sales FOR VALUES IN ('north') PARTITION BY RANGE (week);
CREATE TABLE south PARTITION OF sales FOR VALUES IN ('south') PARTITION BY RANGE (week);
CREATE TABLE north_1 PARTITION OF north FOR VALUES FROM (1) TO (2);
CREATE TABLE north_2 PARTITION OF north FOR VALUES FROM (2) TO (3);
CREATE TABLE north_3 PARTITION OF north FOR VALUES FROM (3) TO (4);
CREATE TABLE north_5 PARTITION OF north FOR VALUES FROM (5) TO (6);
CREATE TABLE south_rest PARTITION OF south DEFAULT;
CREATE TABLE south_1 PARTITION OF south FOR VALUES FROM (1) TO (2);
INSERT INTO sales SELECT 'north', unnest(ARRAY[1, 2, 3, 5]) UNION ALL VALUES ('south', 9);
SELECT FROM create_view('shops', 'SELECT shop, count(*) AS n FROM sales GROUP BY 1');
SELECT FROM create_view('ever', 'SELECT sum(n) FROM shops', on_change => 'keep_history');
SELECT FROM create_view('batches', 'TABLE sales', refresh => 'MANUAL APPEND INCREMENTAL');
DROP TABLE north_1, north_3, north_5, north_2, south_rest;
CREATE FUNCTION stopped_by(shop text, week int, bounds text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('CREATE TABLE arrival AS SELECT %L::text AS shop, %s AS week', shop, week);
	EXECUTE format('ALTER TABLE %I ATTACH PARTITION arrival %s', shop, bounds);
	RAISE '%', (SELECT coalesce(string_agg(view, ' ' ORDER BY view), 'none') FROM views WHERE status = 'Broken');
EXCEPTION WHEN raise_exception THEN
	RETURN SQLERRM;
END $$;
SELECT shop, week, stopped_by(shop, week, format('FOR VALUES FROM (%s) TO (%s + 1)', week, week))
FROM unnest(ARRAY['north', 'south']) AS shop, generate_series(2, 6) AS week ORDER BY 1, 2;
SELECT stopped_by('north', 9, 'DEFAULT'), stopped_by('south', 9, 'DEFAULT');

-- Adjacent ranges are remembered as one.
SELECT regexp_count(pg_get_functiondef('_mv_ever_definition'::regproc), 'north');

-- A partition's mark is not believed once the view has counted anew, or was not there to see it.
CREATE TABLE pay (day int, n int) PARTITION BY LIST (day);
CREATE TABLE pay_0 PARTITION OF pay FOR VALUES IN (0);
CREATE TABLE pay_1 PARTITION OF pay FOR VALUES IN (1);
INSERT INTO pay VALUES (0, 1), (0, 2), (1, 10), (1, 1000);
SELECT FROM create_view('paid', 'SELECT sum(n) FROM pay WHERE n < 100', on_change => 'keep_history');
SELECT FROM create_view('daily', 'SELECT day, sum(n) FROM pay WHERE n < 100 GROUP BY 1', on_change => 'keep_history');
ALTER TABLE pay DETACH PARTITION pay_1;
\set VERBOSITY terse
BEGIN;
DROP TABLE pay_0;
SELECT FROM alter_view('paid', query => 'SELECT sum(n) FROM pay');
SELECT FROM alter_view('daily', query => 'SELECT day, sum(n) FROM pay GROUP BY 1');
ALTER TABLE pay ATTACH PARTITION pay_1 FOR VALUES IN (1);
TABLE daily ORDER BY day;
TABLE paid;
ROLLBACK;
BEGIN;
SELECT FROM rebuild_view('paid', 'true');
DROP TABLE pay_0;
ALTER TABLE pay ATTACH PARTITION pay_1 FOR VALUES IN (1);
TABLE paid;
ROLLBACK;
BEGIN;
SELECT FROM alter_view('paid', query => '');
ALTER TABLE pay ATTACH PARTITION pay_1 FOR VALUES IN (1);
SELECT FROM alter_view('paid', query => 'SELECT sum(n) FROM pay WHERE n < 100');
TABLE paid;
ROLLBACK;

-- A copy can also come in a new source, or as the default partition.
CREATE TABLE pay_rest AS TABLE pay_1;
BEGIN;
CREATE TABLE all_pay AS TABLE pay UNION ALL TABLE pay_rest;
SELECT FROM alter_view('daily', query => 'SELECT day, sum(n) FROM all_pay WHERE n < 100 GROUP BY 1');
TABLE daily;
ROLLBACK;
ALTER TABLE pay ATTACH PARTITION pay_rest DEFAULT;
TABLE paid;
\set VERBOSITY default

-- States of another aggregate are not taken for history.
SELECT create_view('visitors', 'SELECT at, uniqState(at) AS seen FROM hits GROUP BY 1', on_change => 'keep_history');
SELECT add_history('visitors', $$SELECT '2019-01-01' AS at, countState(*) AS seen$$);
SELECT add_history('visitors', $$SELECT '2019-01-01' AS at, uniqState(localtimestamp) AS seen$$);
SELECT count(*) FROM visitors;

-- Nor are totals of a group that has expired, while the source has rows of it.
SELECT alter_view('visitors', ttl => $$at + interval '1 day'$$), optimize('visitors');
SELECT add_history('visitors', $$SELECT '2020-01-02 10:00' AS at$$);
CALL clean_up();
