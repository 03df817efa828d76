-- Everyone can watch, but errors, queries and commands are for owners.
\i test/lib/clock.sql
CREATE ROLE regress_owner;
CREATE ROLE regress_stranger;
CREATE ROLE regress_monitor IN ROLE pg_read_all_stats;
GRANT ALL ON SCHEMA test TO PUBLIC;
CALL set_clock('2040-01-01 00:10');

SET ROLE regress_owner;
CREATE TABLE secrets AS SELECT 'swordfish' AS word;
CREATE TABLE hits (page text, n smallint);
SELECT create_view('leaky', 'SELECT word::int AS n FROM secrets',
				   'EVERY 1 HOUR SETTINGS refresh_retries = 0', wait => false),
	   set_engine('hits', 'summing', order_by => 'page'),
	   create_view('feed', 'SELECT word AS page FROM secrets', target => 'hits');
INSERT INTO hits VALUES ('home', 30000), ('home', 30000);
GRANT SELECT ON leaky TO regress_stranger;

CREATE VIEW seen WITH (security_invoker) AS
SELECT (SELECT exception FROM view_refreshes),
	   (SELECT string_agg(status || ': ' || coalesce(return_message, '-'), ', ') FROM refresh_history) AS history,
	   (SELECT count(definition) FROM views) AS definitions,
	   (SELECT exception LIKE '%out of range%' FROM merges) AS merge_error;
GRANT SELECT ON seen TO PUBLIC;

-- run_pending() leaves others' views alone.
SET ROLE regress_stranger;
CALL run_pending();
SELECT stop_view();
TABLE seen;
SELECT view, kind, sources, target, refresh, status, unmerged_rows, total_bytes > 0 AS stores
FROM views ORDER BY view;

SET ROLE regress_owner;
CALL run_pending();
TABLE seen;
SELECT wait_view('leaky');
SET ROLE regress_monitor;
TABLE seen;
SET ROLE regress_stranger;
TABLE seen;
SELECT view, engine, status, last_merge_time IS NOT NULL AS merged FROM merges;
SELECT exception FROM refresh_state('leaky');
SELECT wait_view('leaky');
SELECT wait_view('feed');
SELECT refresh_view('leaky');
SELECT refresh_view('leaky', wait => false);
SELECT stop_view('leaky');
SELECT start_view('leaky');
SELECT cancel_view('leaky');
TABLE matview_ch_run.run_log;
TABLE matview_ch_run.run_outcomes;
DELETE FROM matview_ch_run.run_commands;

-- The merge's error goes with its cause.
SET ROLE regress_owner;
UPDATE hits SET n = 1;
SELECT wait_view('feed');
SELECT view, status, unmerged_rows, exception FROM merges;
TABLE hits;

-- A fill that nobody has begun shows to everyone.
SELECT create_view('words', 'SELECT word, count(*) FROM secrets GROUP BY word', wait => false);
SET ROLE regress_stranger;
SELECT status, progress, unmerged_rows FROM views WHERE view = 'words';
RESET ROLE;
CALL run_pending();
SELECT status, progress, unmerged_rows FROM views WHERE view = 'words';

SET client_min_messages = warning;
DROP SCHEMA test CASCADE;
DROP ROLE regress_owner, regress_stranger, regress_monitor;
