\i test/lib/live.sql
CREATE ROLE regress_source_analyst;
GRANT ALL ON SCHEMA live TO regress_source_analyst;
CREATE TABLE orders (id int, note text);
GRANT SELECT, TRIGGER ON orders TO regress_source_analyst;

-- What could store no row is refused.
SELECT refusal(format('SELECT %s FROM orders', string_agg(format('avg(id + %s.5) AS a%1$s', i), ', ')))
FROM generate_series(1, 450) AS i;
CREATE TABLE strict (n bigint, missing int NOT NULL);
SELECT create_view('doomed', 'SELECT count(*) AS n FROM orders', target => 'strict');
CREATE DOMAIN given AS int NOT NULL;
ALTER TABLE strict ALTER missing DROP NOT NULL, ALTER missing TYPE given;
SELECT create_view('doomed', 'SELECT count(*) AS n FROM orders', target => 'strict');
SELECT refusal('SELECT max(ARRAY[note::json]) FROM orders');

-- When its owner loses a privilege, a view stops and the writers go on.
SET ROLE regress_source_analyst;
CREATE TABLE copies (id int);
SELECT create_view('total', 'SELECT count(*) FROM orders'),
	   create_view('kept', 'SELECT count(*) FROM orders', on_change => 'keep_history'),
	   create_view('copying', 'SELECT id FROM orders', target => 'copies'),
	   create_view('batches', 'SELECT id FROM orders', 'MANUAL APPEND INCREMENTAL');
RESET ROLE;
REVOKE ALL ON orders FROM regress_source_analyst;
INSERT INTO orders VALUES (1), (2), (3);
UPDATE orders SET id = -id;
DELETE FROM orders WHERE id = -3;
SELECT view, status FROM views ORDER BY 1;
\set VERBOSITY terse
TABLE total;
TABLE kept;
TABLE copying;
TABLE copies;

GRANT SELECT, TRIGGER ON orders TO regress_source_analyst;
TABLE total;
SELECT rebuild_view('kept'), rebuild_view('copying', 'true');
SELECT * FROM kept, copying ORDER BY id;
SELECT refresh_view('batches');
\set VERBOSITY default
DROP VIEW total, kept, copying, batches;

-- The same for a function that its function calls, a target that is closed, and its own schema.
CREATE TABLE parts (k int) PARTITION BY LIST (k);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE others (k int);
CREATE FUNCTION inner_step(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1; END';
CREATE FUNCTION outer_step(int) RETURNS int IMMUTABLE RETURN inner_step($1);
CREATE SCHEMA lent;
GRANT ALL ON SCHEMA lent TO regress_source_analyst;
GRANT ALL ON parts, parts_1, others TO regress_source_analyst;
SET ROLE regress_source_analyst;
SELECT create_view('stepped', 'SELECT sum(outer_step(k)) FROM parts', on_change => 'ignore'),
	   create_view('copying', 'TABLE parts', target => 'others'),
	   create_view('lent.by_k', 'SELECT k, count(*) FROM parts GROUP BY 1');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION inner_step FROM PUBLIC;
REVOKE ALL ON SCHEMA lent FROM regress_source_analyst;
ALTER TABLE others ENABLE ROW LEVEL SECURITY;
INSERT INTO parts VALUES (1);
DROP TABLE parts_1;
SELECT view, status FROM views ORDER BY 1;
TABLE lent.by_k;

-- Nor does it keep a privilege from being revoked.
GRANT USAGE ON SCHEMA lent TO pg_monitor;
GRANT SELECT ON parts, lent.by_k TO pg_monitor;
SELECT has_table_privilege('pg_monitor', 'lent._mv_by_k_inbox', 'SELECT');
REVOKE SELECT ON parts FROM pg_monitor;
SELECT has_table_privilege('pg_monitor', 'lent._mv_by_k_inbox', 'SELECT');
DROP VIEW stepped, copying;
DROP SCHEMA lent CASCADE;

-- One value that is too long for an index keeps no other from being merged.
CALL keep('notes', 'SELECT id, max(note) FROM orders GROUP BY 1');
CALL keep('by_note', 'SELECT note, count(*) FROM orders GROUP BY 1');
SELECT create_index('notes', 'max');
INSERT INTO orders SELECT 10, string_agg(md5(i::text), '') FROM generate_series(1, 400) AS i;
INSERT INTO orders SELECT i, 'short ' || i FROM generate_series(11, 20) AS i;
SELECT verify();
SELECT view, unmerged_rows FROM merges ORDER BY 1;
DELETE FROM orders WHERE id = 10;
SELECT verify();
SELECT view, unmerged_rows FROM merges ORDER BY 1;
CALL clean_up();
DROP ROLE regress_source_analyst;
