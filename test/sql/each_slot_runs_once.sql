-- Slots, retries and commands, driven by run_pending() under a clock that the test sets.
\i test/lib/clock.sql
CREATE TABLE divisor AS SELECT 1 AS n;
CALL set_clock('2040-01-01 10:20');

-- The first refresh runs now, is left to the schedule, or is skipped.
SELECT create_view('hourly', 'SELECT 1 AS n', 'EVERY 1 HOUR APPEND'),
	   create_view('later', 'SELECT 1 AS n', 'EVERY 100 YEAR', wait => false),
	   create_view('empty', 'SELECT 1 AS n', $$CRON '30 * * * *'$$, populate => false),
	   create_view('after', 'SELECT 1 AS n', 'AFTER 45 MINUTE'),
	   create_view('manual', 'SELECT 1 AS n', 'MANUAL');
TABLE schedule;
CALL run_at('2040-01-01 10:25');
CALL run_at('2040-01-01 11:00');
CALL run_at('2040-01-01 11:01');

-- Missed slots show as overdue, and cost one refresh.
CALL set_clock('2040-01-01 15:10');
TABLE schedule;
CALL run_pending();
CALL run_pending();
TABLE schedule;

-- A refresh by hand meets the slot that is due, and no later one.
CALL set_clock('2040-01-01 16:05');
SELECT refresh_view('hourly');
CALL run_at('2040-01-01 16:06');

-- No slot comes twice if the clock is set back.
CALL run_at('2040-01-01 14:50');
CALL run_at('2040-01-01 16:07');
TABLE runs;
SELECT count(*) AS batches FROM hourly;

-- A new clause keeps the position.
SELECT alter_view('hourly', 'every 90 minutes offset 20 n settings refresh_retries=5 append');
SELECT refresh FROM views WHERE view = 'hourly';
SELECT * FROM schedule WHERE view = 'hourly';
SELECT alter_view('hourly', 'EVERY 1 HOUR');
SELECT alter_view('after', 'AFTER 1 HOUR APPEND');
CALL drop_views();

-- Retries back off, the old rows stay, and then the view waits for its next slot.
CALL set_clock('2040-01-02 00:10');
SELECT create_view('shaky', 'SELECT 6 / n AS n FROM divisor', 'EVERY 1 HOUR SETTINGS refresh_retries = 3,
	refresh_retry_initial_backoff_ms = 120000, refresh_retry_max_backoff_ms = 300000');
UPDATE divisor SET n = 0;
CALL run_at('2040-01-02 01:00');
TABLE schedule;
CALL run_at('2040-01-02 01:01');
CALL run_at('2040-01-02 01:03');
TABLE schedule;
CALL run_at('2040-01-02 01:08');
TABLE schedule;
CALL run_at('2040-01-02 01:14');
TABLE schedule;
TABLE shaky;
SELECT wait_view('shaky');
\echo :SQLSTATE

-- A queued refresh is not retried, and a failed call records nothing.
SELECT refresh_view('shaky', wait => false);
CALL run_at('2040-01-02 01:20');
\set VERBOSITY terse
SELECT refresh_view('shaky');
TABLE schedule;
UPDATE divisor SET n = 2;
CALL run_at('2040-01-02 02:00');
TABLE schedule;
SELECT status, return_message, cause, retry FROM refresh_history ORDER BY start_time;

-- History is pruned as it grows, and hidden once it is too old.
SET matview_ch.history_retention = '90 min';
CALL run_at('2040-01-02 03:00');
SELECT count(*) AS stored FROM matview_ch_run.run_log;
CALL set_clock('2040-01-02 04:00');
TABLE runs;
RESET matview_ch.history_retention;
CALL drop_views();

-- A stopped view holds what is queued, once, but can be refreshed by hand.
CALL set_clock('2040-01-03 00:10');
SELECT create_view('log', 'SELECT 1 AS n', 'EVERY 1 DAY APPEND'),
	   create_view('other', 'SELECT 1 AS n', 'EVERY 1 DAY');
SELECT stop_view();
SELECT refresh_view('log', wait => false), refresh_view('log', wait => false), wait_view('log');
CALL run_at('2040-01-03 00:20');
SELECT refresh_view('log');
TABLE schedule;
SELECT start_view('log');
CALL run_at('2040-01-03 00:30');
CALL run_at('2040-01-04 00:00');
SELECT start_view();
CALL run_at('2040-01-04 00:05');

-- Commands are transactional, and with no workers wait_view() does the work.
BEGIN;
SELECT stop_view('log'), refresh_view('other', wait => false), refresh_view('log');
ROLLBACK;
CALL run_at('2040-01-04 00:10');
CALL set_clock('2040-01-05 00:00');
SELECT wait_view('log'), wait_view('log'), cancel_view('log');
TABLE runs;
SELECT count(*) AS batches FROM log;

SELECT refresh_view('divisor');
SELECT stop_view(NULL);
SELECT refresh_view('log', wait => false, scope => 'n = 1');
CALL drop_views();

-- RANDOMIZE FOR moves the start within half of its span, and a slot still runs once.
CALL set_clock('2040-01-06 00:30');
SELECT count(create_view('spread' || i, 'SELECT 1 AS n', 'EVERY 1 HOUR RANDOMIZE FOR 40 MINUTE APPEND',
						 populate => false)) FROM generate_series(1, 30) AS i;
SELECT min(next_refresh_time) BETWEEN '2040-01-06 00:40' AND '2040-01-06 01:00' AS early,
	   max(next_refresh_time) BETWEEN '2040-01-06 01:00' AND '2040-01-06 01:20' AS late
FROM view_refreshes;
CALL run_at('2040-01-06 00:59');
CALL run_at('2040-01-06 01:21');
SELECT count(*) AS runs, count(DISTINCT view) AS views FROM refresh_history;

SET client_min_messages = warning;
DROP SCHEMA test CASCADE;
