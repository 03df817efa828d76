-- Positions, stops, history and DEPENDS ON follow renames, and go with a drop.
\i test/lib/clock.sql
CREATE VIEW stored AS
SELECT (SELECT count(*) FROM matview_ch_run.run_positions) AS positions, (SELECT count(*) FROM matview_ch_run.run_commands) AS commands,
	   (SELECT count(*) FROM matview_ch_run.run_outcomes) AS outcomes, (SELECT count(*) FROM matview_ch_run.run_log) AS log;
CREATE VIEW named AS
SELECT database, view, refresh, status,
	   (SELECT count(*) FROM refresh_history AS h WHERE (h.database, h.view) = (v.database, v.view)) AS runs
FROM views AS v ORDER BY relation;
CREATE SCHEMA "Two Words";
CALL set_clock('2040-01-01 00:10');

SELECT create_view('up', 'SELECT 1 AS n', 'EVERY 1 HOUR'),
	   create_view('down', 'SELECT 1 AS n', 'DEPENDS ON up');
SELECT stop_view('up');
ALTER VIEW up RENAME TO "Up, ""high""";
TABLE named;
ALTER VIEW "Up, ""high""" SET SCHEMA "Two Words";
TABLE named;
ALTER SCHEMA "Two Words" RENAME TO elsewhere;
ALTER VIEW elsewhere."Up, ""high""" RENAME TO up;
TABLE named;
TABLE stored;

-- alter_view() finds names by the caller's search_path.
SET search_path = elsewhere, matview_ch;
SELECT alter_view('test.down', 'AFTER 0 SECOND DEPENDS ON up');
SET search_path = test, matview_ch;
SELECT start_view();
CALL run_at('2040-01-01 01:00');
TABLE named;

-- A view that has lost its run state refreshes if that is harmless, and never loses history.
CREATE TABLE days AS SELECT generate_series(1, 3) AS day;
SELECT create_view('batches', 'SELECT 1 AS n', 'EVERY 1 HOUR APPEND'),
	   create_view('recent', 'SELECT day FROM days', 'EVERY 1 HOUR', scope => 'day >= 3');
DELETE FROM matview_ch_run.run_positions;
DELETE FROM days WHERE day = 1;
CALL run_at('2040-01-01 01:30');
CALL run_at('2040-01-01 02:00');
TABLE runs;
SELECT * FROM recent ORDER BY day;

SELECT stop_view(), refresh_view('elsewhere.up', wait => false);
TABLE stored;
DROP VIEW down, batches;
SET client_min_messages = warning;
DROP VIEW recent;
TABLE stored;
DROP SCHEMA elsewhere CASCADE;
TABLE stored;

SET client_min_messages = warning;
DROP SCHEMA test CASCADE;
