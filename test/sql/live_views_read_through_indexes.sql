\i test/lib/live.sql
CREATE TABLE events (ts timestamptz, metric varchar(8), v int, who int);
CREATE INDEX ON events (ts);
INSERT INTO events SELECT '2025-01-01'::timestamptz + i * interval '6 seconds', i % 10, i, i % 7
	FROM generate_series(0, 19999) AS i;
CALL keep('minutes', $$
	SELECT date_trunc('minute', ts) AS minute, metric, sum(v), max(v), uniq(who) FROM events GROUP BY 1, 2 $$);
SELECT create_index('minutes', 'sum');
ALTER TABLE events SET (autovacuum_enabled = off);
ALTER TABLE _mv_minutes_rows SET (autovacuum_enabled = off);
ALTER TABLE _mv_minutes_inbox SET (autovacuum_enabled = off);
ANALYZE events, _mv_minutes_rows;
INSERT INTO events VALUES ('2025-01-02 09:19', 3, 1, 1), ('2025-02-01', 3, 2, 2), (NULL, NULL, 3, 3);

CREATE FUNCTION harness.scans(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (COSTS OFF, VERBOSE) ' || query LOOP
		IF line ~ 'Scan|Sort$|Gather|finalize' THEN
			RETURN NEXT substring(line FROM '(?:->  |^ *)((?:Parallel )?(?:Index|Seq|Custom|Values|Function|Sort|Gather|Output)).*');
		END IF;
	END LOOP;
END $$;

-- Filters on keys, ORDER BY with LIMIT, and joins use the indexes; an unread aggregate is not finished.
SET enable_bitmapscan = off;
SELECT scans($$ SELECT sum FROM minutes WHERE minute = '2025-01-02 09:19' AND metric = '3' $$);
SELECT sum FROM minutes WHERE minute = '2025-01-02 09:19' AND metric = '3';
SELECT scans($$ SELECT sum FROM minutes ORDER BY minute DESC, metric DESC LIMIT 3 $$);
SELECT * FROM minutes ORDER BY minute DESC, metric DESC LIMIT 3;
SELECT scans($$ SELECT sum FROM minutes ORDER BY sum LIMIT 3 $$);
SELECT * FROM minutes ORDER BY sum, minute LIMIT 3;
\set joined 'SELECT day, sum FROM (VALUES (''2025-02-01''::timestamptz), (''2025-01-02 09:19'')) AS d (day) JOIN minutes ON minute = day AND metric IN (''3'', ''4'')'
SELECT scans(:'joined');
:joined ORDER BY 1, 2;

-- Also while the inbox has no pages, as when the view is idle.
SELECT create_view('idle', 'SELECT v, count(*) FROM events GROUP BY 1');
ANALYZE _mv_idle_rows;
SELECT scans('SELECT count FROM (VALUES (5), (7)) AS wanted (v) JOIN idle USING (v)');
DROP VIEW idle;
PREPARE by_day (date) AS SELECT count(*) FROM minutes WHERE $1 <= minute;
SET plan_cache_mode = force_generic_plan;
EXECUTE by_day('2025-01-03');
EXECUTE by_day(NULL);
DEALLOCATE by_day;

-- Estimates come from the merged rows' statistics.
CREATE FUNCTION harness.estimate(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
	plan json;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;
SELECT estimate('TABLE minutes') BETWEEN 20000 AND 20100, estimate('SELECT DISTINCT metric FROM minutes'),
	   estimate('SELECT DISTINCT minute FROM minutes');

-- That there are none says nothing of the view's rows.
SELECT create_view('unfilled', 'SELECT v, count(*) FROM events GROUP BY 1', wait => false);
ANALYZE _mv_unfilled_rows;
SELECT estimate('TABLE unfilled');
DROP VIEW unfilled;

-- A reader's condition never meets a total that is out of date.
DELETE FROM events WHERE v = 0;
SELECT count(*) FROM minutes WHERE 1 / sum = 1;

-- Recomputing a group reads that group's range of the source.
SELECT pg_stat_force_next_flush();
BEGIN;
DELETE FROM events WHERE ts IN ('2025-01-01 05:00', '2025-01-02 09:19');
SELECT optimize('minutes');
SELECT seq_scan, idx_tup_fetch < 50 FROM pg_stat_xact_user_tables WHERE relname = 'events';
COMMIT;

-- Large scans go parallel, and a worker can recompute.
UPDATE events SET v = 0 WHERE v % 3 = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT scans('SELECT sum(sum), max(max) FROM minutes');
SELECT sum(sum), max(max) FROM minutes UNION ALL SELECT sum(v), max(v) FROM events;
SELECT verify();

-- Not if recomputing would run what is unsafe there.
CREATE FUNCTION careful(v int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS
	'BEGIN RETURN 100 / v; EXCEPTION WHEN division_by_zero THEN RETURN 0; END';
CALL keep('serial', 'SELECT who, max(careful(v)) FROM events WHERE v < 100 GROUP BY 1');
DELETE FROM events WHERE v = 1;
SELECT scans('SELECT count(*) FROM serial');
SELECT differences();

-- Where no index can serve, creation says which to add.
SET client_min_messages = notice;
SELECT create_view('by_user', 'SELECT who % 2 AS odd, max(v) FROM events GROUP BY 1');
DROP INDEX events_ts_idx;
SELECT create_view('by_day', 'SELECT who, ts::date, max(v) FROM events GROUP BY 1, 2');
SET client_min_messages = warning;
CALL clean_up();
