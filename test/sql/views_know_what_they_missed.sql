\i test/lib/live.sql
\set VERBOSITY terse
CREATE VIEW harness.health AS SELECT string_agg(view || ' ' || status, ', ' ORDER BY view) FROM views;
CREATE TABLE sales (shop int, n int) PARTITION BY LIST (shop);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2);
CALL keep('totals', 'SELECT shop, count(*), sum(n), max(n) FROM sales GROUP BY 1');
CALL keep('overall', 'SELECT sum(count) AS count, max(max) FROM totals');
SELECT create_view('kept', 'SELECT shop, sum(n) FROM sales GROUP BY 1', on_change => 'keep_history');

-- Fixtures and bulk loads turn off all triggers, which leaves ours on.
ALTER TABLE sales DISABLE TRIGGER ALL;
ALTER TABLE sales_2 DISABLE TRIGGER USER;
INSERT INTO sales VALUES (1, 1);
INSERT INTO sales_2 VALUES (2, 2);
ALTER TABLE sales ENABLE TRIGGER ALL;
TABLE health;
SELECT verify();
TABLE kept ORDER BY 1;

-- One that is turned off by name, on any partition, is remembered after it is back.
ALTER TABLE sales_2 DISABLE TRIGGER matview_ch_insert;
INSERT INTO sales_2 VALUES (2, 4);
SELECT differences();
ALTER TABLE sales_2 ENABLE TRIGGER matview_ch_insert;
TABLE health;
SELECT verify();
TABLE health;
TABLE kept;
SELECT rebuild_view('kept');
TABLE kept ORDER BY 1;

ALTER TABLE sales ENABLE REPLICA TRIGGER matview_ch_insert;
INSERT INTO sales VALUES (1, 8);
SELECT differences();
SELECT accept_view('kept');
TABLE kept ORDER BY 1;

-- rebuild_view and or_replace put back a trigger that is gone.
DROP TRIGGER matview_ch_delete ON sales_1;
DELETE FROM sales_1 WHERE n = 1;
SELECT differences();
SELECT rebuild_view('totals'), rebuild_view('kept', discard_history => true);
DELETE FROM sales_1;
SELECT verify();
TABLE kept;
DROP VIEW kept;
DROP TRIGGER matview_ch_insert ON sales;
SELECT create_view('totals', 'SELECT shop, count(*), sum(n), max(n) FROM sales GROUP BY 1', or_replace => true);
INSERT INTO sales VALUES (1, 16);
SELECT verify();
TABLE health;

-- A cleaner empties every table, in any order and by either command.
CREATE PROCEDURE harness.clean(command text, direction int) LANGUAGE plpgsql AS $$
DECLARE
	t regclass;
BEGIN
	FOR t IN SELECT oid FROM pg_class WHERE relnamespace = 'live'::regnamespace AND relkind = 'r'
		ORDER BY direction * oid::bigint
	LOOP
		EXECUTE format('%s %s', command, t);
	END LOOP;
END $$;
CALL clean('DELETE FROM', -1);
INSERT INTO sales VALUES (1, 1), (2, 2);
SELECT verify();
CALL clean('DELETE FROM', 1);
INSERT INTO sales VALUES (1, 3);
SELECT verify();
CALL clean('TRUNCATE', -1);
INSERT INTO sales VALUES (2, 5);
SELECT verify();
TRUNCATE _mv_totals_rows;
SELECT verify();
INSERT INTO _mv_overall_rows (rows, count_1) VALUES (7, 7);
SELECT verify();

-- While a view waits for a fill, its storage cannot say which groups a partition takes along.
INSERT INTO sales VALUES (1, 6);
TRUNCATE _mv_totals_inbox;
TRUNCATE sales_1;
SELECT verify();

-- What a read needs cannot be taken away, nor can the source be left without rows.
DROP INDEX _mv_totals_rows_key_1_idx;
CREATE TABLE heir () INHERITS (_mv_totals_rows);
ALTER TABLE _mv_totals_rows DISABLE TRIGGER matview_ch_guard;
UPDATE _mv_totals_rows SET rows = 99;
SELECT verify();
ALTER TABLE sales_1 SET ACCESS METHOD matview_ch_null;
DROP TABLE sales CASCADE;

-- A function, an enum or a composite type changes under the query, however far down.
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TYPE pair AS (a int, b int);
CREATE FUNCTION width() RETURNS int IMMUTABLE RETURN 10;
CREATE FUNCTION band(int) RETURNS int IMMUTABLE RETURN $1 / width();
CREATE FUNCTION loose_band(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN live.band($1); END';
CREATE TABLE notes (m mood, p pair, n int);
INSERT INTO notes VALUES ('glad', (1, 1), 50), ('sad', (1, 2), 250);
CALL keep('moods', 'SELECT m::text, count(*) FROM notes GROUP BY 1');
CALL keep('variety', 'SELECT count(DISTINCT m), uniq(m) FROM notes');
CALL keep('pairs', 'SELECT p::text, count(*) FROM notes GROUP BY 1');
CALL keep('bands', 'SELECT band(n), count(*) FROM notes GROUP BY 1');
CALL keep('loose_bands', 'SELECT loose_band(n), count(*) FROM notes GROUP BY 1');
ALTER TYPE mood RENAME VALUE 'glad' TO 'happy';
INSERT INTO notes VALUES ('happy', (2, 2), 70);
SELECT verify();
ALTER TYPE pair DROP ATTRIBUTE b;
SELECT verify();
CREATE OR REPLACE FUNCTION width() RETURNS int IMMUTABLE RETURN 100;
DELETE FROM notes WHERE n = 50;
SELECT verify();

-- A body that is a string finds a closer overload, or another schema under the old name.
CREATE SCHEMA rules;
CREATE SCHEMA rules_next;
CREATE FUNCTION rules.grade(numeric) RETURNS int IMMUTABLE RETURN 1;
CREATE FUNCTION rules_next.grade(numeric) RETURNS int IMMUTABLE RETURN 3;
CREATE FUNCTION graded(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT rules.grade($1)';
CALL keep('grades', 'SELECT graded(n), count(*) FROM notes GROUP BY 1');
CREATE FUNCTION rules.grade(int) RETURNS int IMMUTABLE RETURN 2;
SELECT verify();
ALTER SCHEMA rules RENAME TO rules_before;
ALTER SCHEMA rules_next RENAME TO rules;
SELECT verify();

-- A namesake that it cannot find is no concern of the view's.
CREATE FUNCTION rules_before.grade(text) RETURNS int IMMUTABLE RETURN 4;
SELECT status FROM views WHERE view = 'grades';
DROP VIEW grades;
DROP SCHEMA rules, rules_before CASCADE;
ALTER FUNCTION band STABLE;

-- A migration that gives a function the same body again changes nothing.  History refuses a new one.
SELECT create_view('kept', 'SELECT band(n), count(*) FROM notes GROUP BY 1', on_change => 'keep_history');
CREATE OR REPLACE FUNCTION width() RETURNS int IMMUTABLE RETURN 100;
TABLE health;
CREATE OR REPLACE FUNCTION width() RETURNS int IMMUTABLE RETURN 1000;
TABLE kept ORDER BY 1;

-- It does not refuse what merely shares a word with a body.
CREATE FUNCTION tidy(x text) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT nullif(replace(x, '-', ''), '') || '.'$$;
SELECT create_view('tidied', 'SELECT tidy(n::text), count(*) FROM notes GROUP BY 1', on_change => 'keep_history');
CREATE FUNCTION x(int) RETURNS int RETURN 1;
CREATE FUNCTION replace(jsonb, text) RETURNS int RETURN 1;
TABLE health;

-- An extension's function is followed like any other.
CREATE FUNCTION lent_step(int) RETURNS int IMMUTABLE RETURN $1;
ALTER EXTENSION plpgsql ADD FUNCTION lent_step;
CREATE FUNCTION stepped(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT lent_step($1)';
CALL keep('steps', 'SELECT stepped(n), count(*) FROM notes GROUP BY 1');
CREATE OR REPLACE FUNCTION lent_step(int) RETURNS int IMMUTABLE RETURN -$1;
SELECT verify();
ALTER EXTENSION plpgsql DROP FUNCTION lent_step;

-- A source can be dropped under a view that has a gap, which keeps it and the rows it had.
CREATE TABLE ticks (n int) PARTITION BY LIST (n);
CREATE TABLE ticks_1 PARTITION OF ticks DEFAULT;
SELECT create_view('batches', 'SELECT sum(n) FROM ticks', refresh => 'EVERY 1 HOUR APPEND INCREMENTAL');
INSERT INTO ticks VALUES (1);
ALTER TABLE ticks DETACH PARTITION ticks_1;
UPDATE ticks_1 SET n = 2;
ALTER TABLE ticks ATTACH PARTITION ticks_1 DEFAULT;
DROP TABLE ticks CASCADE;
SELECT status FROM views WHERE view = 'batches';
TABLE _mv_batches_rows;
DROP VIEW batches;
CALL clean_up();
