\i test/lib/live.sql
CREATE FUNCTION harness.leftovers() RETURNS SETOF text LANGUAGE sql BEGIN ATOMIC
	SELECT relname FROM pg_class WHERE relname LIKE '\_mv\_%' AND relkind <> 'i'
	UNION ALL SELECT proname FROM pg_proc WHERE proname LIKE '\_mv\_%'
	UNION ALL SELECT tgname FROM pg_trigger WHERE tgname LIKE 'matview\_ch\_%'
	ORDER BY 1;
END;

-- Names with capitals and spaces, names like ours, and names as long as can be.
CREATE TABLE "Odd Table" ("rows" int, key_1 text, "sign" int, "Touched; --" timestamptz, unknown int);
INSERT INTO "Odd Table" VALUES (1, 'a', 2, '2025-01-01', 3), (4, 'b', 5, '2025-01-02', 6);
CALL keep('"Odd ""View"""', $$
	SELECT "sign" AS key_1, key_1 AS "rows", sum("rows") AS count_1, max("Touched; --")::date AS touched, min(unknown) AS unknown
	FROM "Odd Table" AS totals GROUP BY 1, 2 ORDER BY totals.key_1 $$);
CALL keep(repeat('x', 62) || 'a', $$ SELECT count(*) FROM "Odd Table" $$);
CALL keep(repeat('x', 62) || 'b', $$ SELECT sum("sign") FROM "Odd Table" $$);
INSERT INTO "Odd Table" VALUES (7, 'a', 2, '2025-01-03', 0);
DELETE FROM "Odd Table" WHERE "rows" = 1;
SELECT alter_view('"Odd ""View"""', ttl => 'touched + 100000');
SELECT rebuild_view('"Odd ""View"""', $$"rows" = 'a'$$), create_index('"Odd ""View"""', 'count_1, lower("rows")');
SELECT verify();
SELECT leftovers() LIMIT 10;
DROP TABLE "Odd Table" CASCADE;
SELECT leftovers();

-- Renames, and two tables swapping names.
CREATE TABLE a (k int, v int);
CREATE TABLE b (k int, v int);
CREATE FUNCTION twice(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 2 * $1; END';
SELECT create_view('totals', 'SELECT twice(k), twice(max(v)) AS top FROM a GROUP BY 1');
INSERT INTO a VALUES (1, 1);
ALTER TABLE a RENAME TO c;
ALTER TABLE b RENAME TO a;
ALTER TABLE c RENAME v TO w;
ALTER FUNCTION twice RENAME TO doubled;
ALTER VIEW totals RENAME TO sums;
ALTER VIEW sums RENAME twice TO key;
CREATE SCHEMA live_elsewhere;
ALTER VIEW sums SET SCHEMA live_elsewhere;
ALTER SCHEMA live_elsewhere RENAME TO live_moved;
INSERT INTO a VALUES (9, 9);
INSERT INTO c VALUES (1, 5), (2, 2);
DELETE FROM c WHERE w = 5;
TABLE live_moved.sums ORDER BY key;
SELECT show_create('live_moved.sums');
SELECT count(*) FROM check_view('live_moved.sums', 'key > 0');
SELECT leftovers();

-- What a view needs cannot go or change, except by CASCADE; its parts go only with it.
\set VERBOSITY terse
ALTER TABLE c DROP COLUMN w;
ALTER TABLE c ALTER k TYPE bigint;
DROP FUNCTION doubled;
DROP TABLE live_moved._mv_sums_rows;
ALTER TABLE live_moved._mv_sums_inbox RENAME TO other;
\set VERBOSITY default
ALTER TABLE c DROP COLUMN w CASCADE;
SELECT leftovers();
INSERT INTO c VALUES (1);

SELECT create_view('live_moved.one', 'SELECT k, count(*) FROM a GROUP BY 1');
SELECT create_view('two', 'SELECT sum(count) FROM live_moved.one');
DROP SCHEMA live_moved CASCADE;
SELECT leftovers();

-- One statement may drop a view together with what it reads.
SELECT create_view('one', 'SELECT k, count(*) FROM a GROUP BY 1');
SELECT create_view('two', 'SELECT sum(count) FROM one');
DROP VIEW two, one;
SELECT leftovers();

-- Triggers move with the query, and a failed change leaves the old view running.
SELECT create_view('one', 'SELECT k, count(*) FROM a GROUP BY 1');
GRANT SELECT ON one TO PUBLIC;
COMMENT ON VIEW one IS 'kept';
SELECT alter_view('one', query => 'SELECT 1 / (k - 1) AS k, count(*) FROM c GROUP BY 1');
INSERT INTO a VALUES (9, 1);
TABLE one;
SELECT alter_view('one', query => 'SELECT count(*), max(k) FROM c');
SELECT DISTINCT tgrelid::regclass FROM pg_trigger WHERE tgname = 'matview_ch_insert';
INSERT INTO c VALUES (7);
SELECT *, obj_description('one'::regclass), has_table_privilege('public', 'one', 'SELECT') FROM one;

-- or_replace is repeatable, and does nothing if nothing changed.
BEGIN;
SELECT '_mv_one_rows'::regclass::oid AS before \gset
SELECT create_view('one', 'select COUNT(*), max(c.k) from live.c', or_replace => true);
SELECT '_mv_one_rows'::regclass::oid = :before;
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode IN ('AccessExclusiveLock', 'ShareRowExclusiveLock');
SELECT create_view('one', 'SELECT k, count(*) FROM c GROUP BY 1', on_change => 'keep_history', or_replace => true);
SELECT create_view('one', 'SELECT k, count(*) FROM c GROUP BY 1', on_change => 'keep_history', or_replace => true);
COMMIT;
TABLE one ORDER BY 1;
SELECT create_view('one', 'SELECT count(*) FROM c');

-- A job cannot run in the middle of a statement that writes its source.
INSERT INTO c SELECT 1 FROM generate_series(1, 2) AS i, LATERAL (SELECT rebuild_view('one', 'k <= ' || i)) AS job;

-- Altered internals give an error, not a wrong total.
CREATE INDEX ON _mv_one_inbox (key_1);
BEGIN;
ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
CREATE INDEX ON _mv_one_inbox (key_1);
INSERT INTO c VALUES (1);
ROLLBACK;
ALTER TABLE _mv_one_inbox SET UNLOGGED;
ALTER TABLE _mv_one_rows ADD COLUMN extra int;
BEGIN;
ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
ALTER TABLE _mv_one_rows ADD COLUMN extra int;
TABLE one;
ROLLBACK;

BEGIN;
DROP EXTENSION matview_ch CASCADE;
SELECT leftovers();
INSERT INTO c VALUES (1);
ROLLBACK;
DROP VIEW one;
SELECT leftovers();
CALL clean_up();
