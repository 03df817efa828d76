-- A view that may differ from its query, or that another role controls, answers no query but its own.
\i test/lib/rewrite.sql

CREATE ROLE regress_keeper;
CREATE ROLE regress_guest;
GRANT USAGE, CREATE ON SCHEMA rewriting TO regress_keeper, regress_guest;
SET ROLE regress_keeper;
CREATE TABLE visits (at timestamptz NOT NULL, door int, secs int) PARTITION BY RANGE (at);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM (MINVALUE) TO ('2024-01-02');
CREATE TABLE visits_2 PARTITION OF visits DEFAULT;
CREATE INDEX ON visits (at);
INSERT INTO visits SELECT timestamptz '2024-01-01' + i * interval '1 min', i % 3, i % 50 FROM generate_series(1, 4000) i;
ANALYZE visits;
\set doors 'SELECT door, count(*), sum(secs) FROM visits GROUP BY 1'
\set hours 'SELECT door, date_trunc(''hour'', at) AS hour, count(*), sum(secs) FROM visits GROUP BY 1, 2'

-- None of these is its query.
SELECT num_nonnulls(create_view('kept', :'doors', on_change => 'keep_history'),
					create_view('ignoring', :'doors', on_change => 'ignore', populate => false),
					create_view('expiring', :'hours', ttl => $$hour + interval '1 day'$$),
					create_view('expired', :'hours', ttl => $$hour + interval '1 day'$$),
					create_view('downstream', 'SELECT door, sum(count) AS n, sum(sum) FROM expired GROUP BY 1'),
					create_view('filtered', :'doors', row_filter => 'door = 1'),
					create_view('detached', :'doors'),
					create_view('withheld', :'doors', rewrite => false),
					create_view('filling', :'doors', wait => false),
					create_view('refreshed', :'doors', refresh => 'EVERY 1 YEAR'));
SELECT FROM alter_view('expired', ttl => '') AS a, alter_view('detached', query => '') AS b;
SELECT served(:'doors');
SELECT topic, detail FROM explain_view(:'doors') WHERE topic ~ '^view ' ORDER BY 1;
DROP VIEW kept, ignoring, expiring, downstream, expired, filtered, detached, refreshed;

-- The option and the setting, which prepared statements heed too.
PREPARE doors AS :doors;
SELECT served('EXECUTE doors');
SELECT show_create('withheld') ~ $$rewrite => 'off'$$;
SELECT alter_view('withheld', rewrite => true);
SELECT served('EXECUTE doors');
SET matview_ch.rewrite = off;
SELECT reads('EXECUTE doors');
SET matview_ch.rewrite = on;
SELECT alter_view('withheld', rewrite => 'off');
SELECT served('EXECUTE doors');
SELECT FROM optimize('filling');
SELECT served(:'doors');
DROP VIEW filling, withheld;
SELECT served('EXECUTE doors');
SELECT create_view('refused', :'doors', refresh => 'EVERY 1 YEAR', rewrite => false);

-- Anyone with TRIGGER can make a view, and write its totals.
GRANT SELECT, TRIGGER ON visits, visits_1, visits_2 TO regress_guest;
SET ROLE regress_guest;
SELECT create_view('foreign_made', :'doors');
SELECT served(:'doors');
RESET ROLE;
SELECT served(:'doors');
ALTER VIEW foreign_made OWNER TO regress_keeper;
SELECT served('EXECUTE doors');
DROP VIEW foreign_made;
REVOKE ALL ON visits, visits_1, visits_2 FROM regress_guest;

-- The reader needs its privileges on the table, and none on the view.
SET ROLE regress_keeper;
CREATE FUNCTION long(secs int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN secs > 20; END';
SELECT create_view('hours', :'hours'), create_view('longs', 'SELECT door, min(secs), max(door) FROM visits WHERE long(secs) GROUP BY 1');
GRANT SELECT ON longs TO regress_guest;
CREATE VIEW lent AS SELECT door FROM visits;
PREPARE longs AS SELECT max(door) FROM visits WHERE long(secs);
SELECT served('EXECUTE longs');
SET ROLE regress_guest;
SELECT served(:'doors'), served('EXECUTE longs'), served('SELECT count(*) FROM lent');
RESET ROLE;
GRANT SELECT (door) ON visits TO regress_guest;
GRANT SELECT ON lent TO regress_guest;
SET ROLE regress_guest;
SELECT served('SELECT door, count(*) FROM visits GROUP BY 1'), served('EXECUTE longs'), served('SELECT count(*) FROM lent');
RESET ROLE;
GRANT SELECT ON visits TO regress_guest;
SET ROLE regress_guest;
SELECT served('EXECUTE longs');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION long FROM PUBLIC;
SET ROLE regress_guest;
SELECT served('EXECUTE longs');
RESET ROLE;
REVOKE SELECT ON lent FROM regress_guest;
SET ROLE regress_guest;
SELECT served('SELECT count(*) FROM lent');
SET ROLE regress_keeper;
DROP VIEW longs;

-- Parameters, in plans for their values and for any.
PREPARE since (timestamptz, int) AS SELECT at::date, count(*) FROM visits WHERE at >= $1 AND door = $2 GROUP BY 1;
SELECT served($$EXECUTE since ('2024-01-01 03:00', 1)$$), served($$EXECUTE since ('2024-01-01 03:10', 2)$$);
SET plan_cache_mode = force_generic_plan;
SELECT served($$EXECUTE since ('2024-01-01 03:00', 1)$$), served($$EXECUTE since ('2024-01-01 03:10', 2)$$),
	   served($$EXECUTE since (NULL, 2)$$);

-- A cached plan's time zone, and a bound that was whole when it was made.
SET TimeZone = 'Asia/Kolkata';
SELECT served($$EXECUTE since ('2024-01-01 03:10', 2)$$);
SET TimeZone = 'Europe/Athens';
SELECT served($$EXECUTE since ('2024-01-01 03:10', 2)$$);
SET TimeZone = 'UTC';
SET app.since = '2024-01-01 03:00';
PREPARE lately AS SELECT count(*) FROM visits WHERE at >= current_setting('app.since')::timestamptz;
SELECT served('EXECUTE lately');
SET app.since = '2024-01-01 03:30';
SELECT served('EXECUTE lately');
RESET plan_cache_mode;

-- The session's own writes, and the middle of them.
CREATE TABLE seen (n bigint);
CREATE FUNCTION visits_now() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM visits); END';
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen VALUES (visits_now()); RETURN NEW; END';
CREATE TRIGGER a BEFORE INSERT ON visits FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER b AFTER INSERT ON visits FOR EACH STATEMENT EXECUTE FUNCTION note();
BEGIN;
SELECT visits_now();
INSERT INTO visits VALUES ('2024-01-03', 1, 1), ('2024-01-03', 2, 1);
SELECT array_agg(n) FROM seen;
DECLARE early SCROLL CURSOR FOR SELECT count(*) FROM visits;
WITH gone AS (DELETE FROM visits WHERE door = 0 RETURNING 1) SELECT count(*), (SELECT count(*) FROM visits) FROM gone;
SELECT served(:'doors'), visits_now();
FETCH early;
ROLLBACK;
DROP FUNCTION note CASCADE;

-- Fixtures turn off all triggers but ours.  One of ours that was off leaves a mark until a merge.
RESET ROLE;
ALTER TABLE visits DISABLE TRIGGER ALL;
DELETE FROM visits WHERE secs = 1;
SELECT served('EXECUTE doors');
ALTER TABLE visits ENABLE TRIGGER ALL;
ALTER TABLE visits_2 DISABLE TRIGGER matview_ch_delete;
DELETE FROM visits_2 WHERE secs = 2;
SELECT served('EXECUTE doors');
ALTER TABLE visits_2 ENABLE ALWAYS TRIGGER matview_ch_delete;
SELECT served('EXECUTE doors');
SELECT FROM optimize('hours');
DROP TABLE visits_1;
SELECT FROM optimize('hours');
SELECT served('EXECUTE doors');

-- Our own queries read the table, and so find out a function that is not as IMMUTABLE as it says.
CREATE FUNCTION shifted(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RETURN n + (SELECT count(*) FROM rewriting.seen); END $$;
SELECT create_view('shifts', 'SELECT shifted(door), count(*) FROM visits WHERE secs = 3 GROUP BY 1');
INSERT INTO seen VALUES (1);
SELECT count(*) > 0 FROM check_view('shifts');
SELECT rebuild_view('shifts');
SELECT min(shifted) FROM shifts;
DROP VIEW shifts;

-- A function that changes is not remembered as it was, by the plan of one that calls it.
CREATE FUNCTION step() RETURNS int IMMUTABLE RETURN 10;
CREATE FUNCTION stepped(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n / rewriting.step(); END';
SELECT create_view('steps', 'SELECT stepped(secs), count(*) FROM visits GROUP BY 1');
CREATE OR REPLACE FUNCTION step() RETURNS int IMMUTABLE RETURN 25;
SELECT FROM optimize('steps');
SELECT served('SELECT max(stepped(secs)) FROM visits'), max(stepped(secs)) FROM visits;
DROP VIEW steps;

-- Under SERIALIZABLE it would conflict with writers of other rows.
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT served(:'doors'), served('SELECT count(*) FROM visits WHERE door = 1');
COMMIT;

-- In parallel, with the guard left to the leader.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
:doors ORDER BY 1;
SELECT reads(:'doors');
RESET parallel_setup_cost;

-- Policies.
CREATE TABLE notes AS SELECT i % 3 AS author FROM generate_series(1, 3000) i;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (author = 1);
SELECT create_view('authors', 'SELECT author, count(*) FROM notes GROUP BY 1', row_filter => 'true');
GRANT SELECT ON notes, authors TO regress_guest;
SET ROLE regress_guest;
SELECT served('SELECT count(*) FROM notes'), count(*) FROM notes;
RESET ROLE;

CALL clean_up();
DROP ROLE regress_keeper, regress_guest;
