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

-- The original tells all views where it was.
BEGIN;
ALTER TABLE hits ATTACH PARTITION copy FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
TABLE health;
ROLLBACK;

-- Once that is gone, the keys do.
DROP VIEW months, total;
DROP TABLE first;
ALTER TABLE hits ATTACH PARTITION copy FOR VALUES FROM ('2020-01-01') TO ('2020-01-02');
\set VERBOSITY default
TABLE days;
SELECT FROM rebuild_view('days', $$date_trunc = '2020-01-01'$$, discard_history => true);
SELECT sum(count) FROM days;

-- States of another aggregate are not taken for history.
SELECT create_view('visitors', 'SELECT at, uniqState(at) AS seen FROM hits GROUP BY 1', on_change => 'keep_history');
SELECT add_history('visitors', $$SELECT '2019-01-01' AS at, countState(*) AS seen$$);
SELECT add_history('visitors', $$SELECT '2019-01-01' AS at, uniqState(localtimestamp) AS seen$$);
SELECT count(*) FROM visitors;

-- Nor are totals of a group that has expired, while the source has rows of it.
SELECT alter_view('visitors', ttl => $$at + interval '1 day'$$), optimize('visitors');
SELECT add_history('visitors', $$SELECT '2020-01-02 10:00' AS at$$);
CALL clean_up();
