\i test/lib/live.sql
CREATE TABLE usage (month int, plan int, n int, extra int) PARTITION BY LIST (month);
CREATE TABLE usage_1 PARTITION OF usage FOR VALUES IN (1);
CREATE TABLE usage_2 PARTITION OF usage FOR VALUES IN (2);
CREATE TABLE plans AS SELECT 1 AS plan, 'basic' AS name;
INSERT INTO usage VALUES (1, 1, 7, 1), (2, 1, 20, 1);
SELECT create_view('billed', 'SELECT month, sum(n) AS total FROM usage GROUP BY 1', on_change => 'keep_history'),
	   create_view('extras', 'SELECT month, sum(extra) FROM usage GROUP BY 1', on_change => 'ignore'),
	   create_view('by_plan', 'SELECT name, sum(n) FROM usage JOIN plans USING (plan) GROUP BY 1', on_change => 'ignore'),
	   create_view('log', 'SELECT count(*) FROM usage', 'MANUAL APPEND'),
	   create_view('present', 'SELECT sum(n) FROM usage');
DROP TABLE usage_1;

-- An edited aggregate would lose what the old one has.  It can stand beside it.
SELECT alter_view('billed', query => 'SELECT month, sum(abs(n)) AS total FROM usage GROUP BY 1');
SELECT create_view('billed', 'SELECT month, sum(abs(n)) AS total FROM usage GROUP BY 1', on_change => 'keep_history',
				   or_replace => true);
SELECT alter_view('billed', query => 'SELECT month, sum(abs(n)) AS renamed FROM usage GROUP BY 1');
SELECT alter_view('billed', query => 'SELECT month, sum(n) AS total, sum(abs(n)) FROM usage GROUP BY 1');
TABLE billed ORDER BY 1;

-- A rebuild keeps within what the source still has.
SELECT rebuild_view('billed', 'month >= 1');
SELECT rebuild_view('billed', 'true', discard_history => false);
SELECT rebuild_view('billed', 'month >= 2');
TABLE billed ORDER BY 1;
BEGIN;
SELECT rebuild_view('billed', 'month >= 1', discard_history => true);
TABLE billed;
ROLLBACK;
CREATE TABLE sums (month int, plan int, n bigint);
SELECT set_engine('sums', 'summing', order_by => 'month, plan');
SELECT create_view('summing', 'SELECT month, plan, sum(n) AS n FROM usage GROUP BY 1, 2', target => 'sums', populate => true);
INSERT INTO sums VALUES (1, 1, 7);
SELECT rebuild_view('summing', 'plan = 1');
DROP VIEW summing;

-- A cascade detaches what holds history, and names what it drops.
SET client_min_messages = notice;
ALTER TABLE usage DROP extra CASCADE;
TABLE extras ORDER BY 1;
BEGIN;
ALTER TABLE usage ADD extra int;
SELECT alter_view('extras', query => 'SELECT month, sum(extra) FROM usage GROUP BY 1');
TABLE extras;
ROLLBACK;
DROP TABLE plans CASCADE;
TABLE by_plan;
CREATE TABLE usage_next (LIKE usage);
ALTER TABLE usage RENAME TO usage_before;
ALTER TABLE usage_next RENAME TO usage;
DROP TABLE usage_before CASCADE;
SET client_min_messages = warning;
SELECT view, status FROM views ORDER BY 1;
TABLE billed ORDER BY 1;
TABLE log;

-- It goes on with the new table.
SELECT alter_view('billed', query => 'SELECT month, sum(n) AS total, sum(abs(n)) FROM usage GROUP BY 1');
INSERT INTO usage VALUES (2, 1, 1), (3, 1, 300);
TABLE billed ORDER BY 1;

-- The same for a schema that has only the source, and for a function.
CREATE SCHEMA staging;
CREATE TABLE staging.raw AS SELECT 5 AS n;
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN 2 * $1;
SELECT create_view('staged', 'SELECT sum(n) FROM staging.raw', on_change => 'keep_history'),
	   create_view('doubled', 'SELECT sum(twice(n)) FROM usage', on_change => 'keep_history');
DROP SCHEMA staging CASCADE;
DROP FUNCTION twice CASCADE;
SELECT * FROM staged, doubled;
CALL clean_up();
SELECT count(*) FROM pg_class WHERE relname LIKE '\_mv\_%';
