CREATE SCHEMA "Old Place";
CREATE ROLE regress_refresh_first;
CREATE ROLE regress_refresh_second;
GRANT ALL ON SCHEMA "Old Place" TO regress_refresh_first, regress_refresh_second;
SET search_path = "Old Place", matview_ch;
SET ROLE regress_refresh_first;
\set VERBOSITY terse

-- Names that need quoting, and those that our own statements use.
CREATE TABLE old_rows ("The Key" int, rel int, tid int, copy int, copied int, c1 int, n int, t int);
INSERT INTO old_rows VALUES (1, 1, 1, 1, 1, 1, 1, 1), (2, 2, 2, 2, 2, 2, 2, 2);
CREATE TABLE new_rows (LIKE old_rows, PRIMARY KEY ("The Key"));
CREATE TABLE n (k int REFERENCES new_rows);
SELECT create_view('"My View"', 'TABLE old_rows', refresh => 'MANUAL', target => 'new_rows',
	scope => '"The Key" > 1');
SELECT create_view('"My Log"', 'TABLE old_rows', refresh => 'MANUAL APPEND INCREMENTAL');
UPDATE old_rows SET copy = 0;
INSERT INTO old_rows VALUES (3, 3, 3, 3, 3, 3, 3, 3);
SELECT refresh_view('"My View"'), refresh_view('"My Log"');
SELECT * FROM "My View" ORDER BY 1;
SELECT * FROM "My Log" ORDER BY 1;

-- The source and the target swap names, a column in the scope and the schema are renamed,
-- and everything goes to another role.
ALTER TABLE old_rows RENAME TO aside;
ALTER TABLE new_rows RENAME TO old_rows;
ALTER TABLE aside RENAME TO new_rows;
ALTER TABLE old_rows RENAME "The Key" TO key;
ALTER VIEW "My View" RENAME "The Key" TO id;
RESET ROLE;
ALTER SCHEMA "Old Place" RENAME TO moved;
SET search_path = moved, matview_ch;
REASSIGN OWNED BY regress_refresh_first TO regress_refresh_second;
DROP OWNED BY regress_refresh_first;
DROP ROLE regress_refresh_first;
UPDATE new_rows SET t = 9;
INSERT INTO new_rows VALUES (4);
SELECT refresh_view('"My View"'), refresh_view('"My Log"');
SELECT id, t FROM "My View" ORDER BY 1;
SELECT count(*) FROM "My Log";

-- What a view needs cannot go without it.  One that has appended its rows is left detached.
ALTER TABLE new_rows DROP rel;
DROP TABLE old_rows;
SET client_min_messages = warning;
ALTER TABLE new_rows DROP rel CASCADE;
SELECT view, status FROM views WHERE database = 'moved';
DROP VIEW "My Log";
SELECT relname FROM pg_class WHERE relnamespace = 'moved'::regnamespace AND relkind <> 'i' ORDER BY 1;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'new_rows'::regclass;

-- Sources that fire no trigger will do: a view, a materialized view, a function, the view itself.
CREATE VIEW plain AS SELECT 1 AS x;
CREATE MATERIALIZED VIEW core AS SELECT 2 AS x;
SELECT create_view('v', 'TABLE plain UNION TABLE core UNION SELECT generate_series(3, 3)',
	refresh => 'MANUAL');
SELECT alter_view('v', query => 'SELECT 10 * x AS x FROM v');
SELECT refresh_view('v');
SELECT * FROM v ORDER BY 1;
DROP VIEW v;

DROP SCHEMA moved CASCADE;
DROP ROLE regress_refresh_second;
