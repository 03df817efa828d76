-- Whatever plan reads a state table through final(), it gives what the merged table would.
\i test/lib/live.sql
\i test/lib/like_a_table.sql
CREATE TABLE sums (a int, b varchar(4), n bigint, top int);
SELECT set_engine('sums', 'summing', order_by => 'a, b', merge_with => 'sum(n), max(top)');
CREATE INDEX ON sums (n);
CREATE VIEW merged_sums AS SELECT * FROM final(NULL::sums);

CREATE TABLE latest (a int, b varchar(4), n bigint, top int);
SELECT set_engine('latest', 'replacing', order_by => 'a, b', version => 'top');
CREATE VIEW merged_latest AS SELECT a, b, n, top FROM final(NULL::latest);

-- One partition has its columns in another order, and one is empty.
CREATE TABLE parts (a int, b varchar(4), n bigint, top int) PARTITION BY RANGE (a);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (0) TO (100);
CREATE TABLE parts_2 (gone int, top int, n bigint, b varchar(4), a int);
ALTER TABLE parts_2 DROP gone;
ALTER TABLE parts ATTACH PARTITION parts_2 DEFAULT;
CREATE TABLE parts_3 PARTITION OF parts FOR VALUES FROM (-9) TO (0);
SELECT set_engine('parts', 'summing', order_by => 'a, b', merge_with => 'sum(n), max(top)');
CREATE VIEW merged_parts AS SELECT * FROM final(NULL::parts);

CREATE TABLE events (a int, b varchar(4), n bigint, top int);
CREATE MATERIALIZED VIEW finished AS SELECT a, b, sum(n)::bigint AS n, max(top) AS top FROM events GROUP BY 1, 2;
CREATE MATERIALIZED VIEW winners AS SELECT DISTINCT ON (a, b) * FROM events ORDER BY a, b, top DESC;
CREATE INDEX ON finished (a, b);
CREATE INDEX ON winners (a, b);
CREATE PROCEDURE harness.write(first int, last int, keys int) LANGUAGE plpgsql AS $$
BEGIN
	WITH new AS (SELECT nullif(i % keys, 9), 'b' || i % 4, i % 23, i FROM generate_series(first, last) AS i),
		a AS (INSERT INTO sums TABLE new), b AS (INSERT INTO latest TABLE new), c AS (INSERT INTO parts TABLE new)
	INSERT INTO events TABLE new;
	REFRESH MATERIALIZED VIEW finished;
	REFRESH MATERIALIZED VIEW winners;
END $$;
CALL write(1, 2400, 301);
SELECT optimize('sums'), optimize('latest'), optimize('parts');
VACUUM ANALYZE sums, latest, parts;
CALL write(2401, 3000, 321);
SELECT compare('merged_sums', 'finished'), compare('merged_latest', 'winners'), compare('merged_parts', 'finished');

SELECT scans('SELECT * FROM merged_sums ORDER BY a DESC, b DESC LIMIT 20');
SELECT scans('SELECT * FROM merged_sums ORDER BY n DESC LIMIT 10');
SELECT scans('SELECT max(a) FROM merged_latest');
SET enable_bitmapscan = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT scans('SELECT * FROM probes JOIN merged_parts USING (a, b) WHERE id < 3');
RESET enable_hashjoin;
RESET enable_mergejoin;
SELECT counts($$SELECT * FROM merged_sums WHERE a IN (200, 201)$$);

-- A merge changes a lone row just as reading does.
CREATE TABLE tags (k int, tags int[]);
INSERT INTO tags VALUES (1, '{2,2}');
SELECT set_engine('tags', 'aggregating', order_by => 'k', merge_with => 'groupUniqArrayArray(tags)');
INSERT INTO tags VALUES (2, '{3,3}');
SELECT * FROM final(NULL::tags) ORDER BY k;
SELECT optimize('tags');
SELECT * FROM final(NULL::tags) ORDER BY k;

-- Rows of which the inbox was not told are merged all the same.
CREATE TABLE pair (k int, n int);
SELECT set_engine('pair', 'summing', order_by => 'k');
ALTER TABLE pair DISABLE TRIGGER matview_ch_insert;
INSERT INTO pair VALUES (1, 1), (1, 2);
SELECT * FROM final(NULL::pair);
SELECT optimize('pair');
ALTER TABLE pair ENABLE TRIGGER matview_ch_insert;
SELECT * FROM final(NULL::pair);
SELECT optimize('pair');
TABLE pair;
SELECT counts('SELECT * FROM final(NULL::pair)');
INSERT INTO pair VALUES (1, 4);
DELETE FROM _mv_pair_inbox;
SELECT * FROM final(NULL::pair);
SELECT optimize('pair');
TABLE pair;

-- So are those of a statement that has not ended, and those of a table without its index.
CREATE FUNCTION peek() RETURNS text LANGUAGE sql VOLATILE AS 'SELECT array_agg(n)::text FROM final(NULL::pair)';
INSERT INTO pair VALUES (1, 10), (1, 20) RETURNING peek();
DROP INDEX pair_k_idx;
SELECT * FROM final(NULL::pair);

-- Joined to its own rows, it is still merged.
CREATE TABLE numbered (id serial PRIMARY KEY, k int, n int);
SELECT set_engine('numbered', 'summing', order_by => 'k');
INSERT INTO numbered (k, n) VALUES (1, 1), (1, 2);
SELECT stored.n, merged.n FROM numbered AS stored JOIN final(NULL::numbered) AS merged USING (id);

-- Merged rows need not be unique where stored ones are.
CREATE TABLE clashing (id int PRIMARY KEY, k int);
SELECT set_engine('clashing', 'summing', order_by => 'k');
INSERT INTO clashing VALUES (1, 1), (2, 1), (3, 2);
SELECT count(k) FROM (VALUES (3), (4)) AS wanted (id) LEFT JOIN final(NULL::clashing) USING (id);

-- Nor need they pass a CHECK, whenever and wherever it was added.
CREATE TABLE capped (k int, n int) PARTITION BY LIST (k);
CREATE TABLE capped_1 PARTITION OF capped FOR VALUES IN (1);
SELECT set_engine('capped', 'summing', order_by => 'k');
INSERT INTO capped VALUES (1, 6), (1, 6);
ALTER TABLE capped_1 ADD CHECK (n < 10);
SELECT * FROM final(NULL::capped) WHERE n > 10;
ALTER TABLE capped_1 DROP CONSTRAINT capped_1_n_check;
SELECT set_engine('capped', 'summing', order_by => 'k');
CREATE TABLE capped_2 PARTITION OF capped (CHECK (n < 10)) FOR VALUES IN (2);
INSERT INTO capped VALUES (2, 7), (2, 7);
SELECT * FROM final(NULL::capped) WHERE n > 13;
DROP TABLE capped;

-- An index of the rows that are not deleted lacks the column that says so.
CREATE TABLE members (id int, gone boolean);
SELECT set_engine('members', 'replacing', order_by => 'id', is_deleted => 'gone');
CREATE INDEX ON members (id) WHERE gone IS NOT TRUE;
INSERT INTO members SELECT i, i > 2 FROM generate_series(1, 2000) AS i;
SELECT optimize('members');
VACUUM ANALYZE members;
SELECT id FROM final(NULL::members) ORDER BY 1;

-- With no index, SQL merges the rows; for one key, PostgreSQL 16 and 17 plan that as a Limit.
CREATE TABLE plans (id int, name text, v int);
SELECT set_engine('plans', 'replacing', order_by => 'id', version => 'v');
DROP INDEX plans_id_idx;
INSERT INTO plans VALUES (1, 'old', 1), (1, 'new', 2), (2, 'other', 1);
SELECT id, name FROM final(NULL::plans) WHERE id = 1;
DROP TABLE plans;

-- A policy sees merged rows, and a reader's function none that it hides.
CREATE ROLE regress_state_reader;
GRANT SELECT ON sums TO regress_state_reader;
ALTER TABLE sums ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON sums USING (a = 200 AND b = 'b2');
CREATE FUNCTION pry(int) RETURNS bool LANGUAGE plpgsql COST 0.0001 AS 'BEGIN RAISE WARNING ''saw %'', $1; RETURN true; END';
SET ROLE regress_state_reader;
SELECT * FROM final(NULL::sums) WHERE pry(a);
RESET ROLE;
SELECT * FROM finished WHERE a = 200 AND b = 'b2';

-- The owner's key function runs as the owner, and a check of the reader's type as the reader.
CREATE FUNCTION tenth(int) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN ASSERT current_user = session_user; RETURN $1 / 10; END';
CREATE TABLE tenths (k int, n int);
SELECT set_engine('tenths', 'summing', order_by => 'tenth(k)');
INSERT INTO tenths VALUES (1, 1), (2, 1);
CREATE TYPE boxed AS (a int);
CREATE TABLE boxes (k boxed, n int);
SELECT set_engine('boxes', 'summing', order_by => 'k');
INSERT INTO boxes SELECT ROW(i)::boxed, 1 FROM generate_series(1, 3000) AS i;
CREATE DOMAIN readers_int AS int CHECK (current_user <> session_user);
CREATE TYPE readers_box AS (a readers_int);
GRANT SELECT ON tenths, boxes TO regress_state_reader;
SET ROLE regress_state_reader;
SELECT n FROM final(NULL::tenths);
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT count(*) FROM final(NULL::boxes) WHERE k >= '(0)'::boxed OR k = '(1)'::readers_box;
SELECT count(*) FROM final(NULL::boxes) WHERE k >= ROW(2);
SELECT count(*) FROM final(NULL::boxes) WHERE k >= '(3)'::boxed;
RESET work_mem;
RESET hash_mem_multiplier;
RESET ROLE;
CALL clean_up();
DROP ROLE regress_state_reader;
