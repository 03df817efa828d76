CREATE SCHEMA diffs;
SET search_path = diffs, matview_ch;
\set VERBOSITY terse
\set SHOW_CONTEXT never

-- The rows by which a relation and a query differ, compared as text.
CREATE FUNCTION differences(rel regclass, query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	n bigint;
BEGIN
	EXECUTE format('WITH a AS (SELECT r::text FROM %s r), b AS (SELECT r::text FROM (%s) r)
		SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d',
		rel, query) INTO n;
	RETURN n;
END $$;

-- No key, duplicates, NULLs, and types that have no equality.
CREATE TABLE src (k int, doc json, place point, amount numeric);
INSERT INTO src VALUES (1, '{"a": 1}', '(1,1)', 1.0), (1, '{"a": 1}', '(1,1)', 1.0),
	(1, '{"a": 1}', '(1,1)', 1.0), (2, '[]', NULL, 2.0), (NULL, NULL, NULL, NULL);
CREATE TABLE copy (LIKE src);
SELECT create_view('v', 'SELECT * FROM src', refresh => 'MANUAL', target => 'copy');
SELECT * FROM v;

CREATE VIEW rewritten AS
	SELECT count(*) FILTER (WHERE xmin = pg_current_xact_id()::xid) AS written, count(*) AS rows
	FROM copy;

-- Nothing changed, so nothing is written.
BEGIN;
SELECT refresh_view('v');
TABLE rewritten;
COMMIT;

-- One of three duplicates goes, a second row of NULLs comes, and 2.0 becomes 2.00.
DELETE FROM src WHERE ctid = '(0,1)';
INSERT INTO src DEFAULT VALUES;
UPDATE src SET amount = 2.00 WHERE k = 2;
BEGIN;
SELECT refresh_view('v');
TABLE rewritten;
COMMIT;
SELECT * FROM v ORDER BY k;

-- All earlier rows go, whoever wrote them, even if the result is empty.
INSERT INTO copy (k) VALUES (99);
DELETE FROM src;
SELECT refresh_view('v');
SELECT count(*) FROM copy;

-- Compressed and out-of-line values are compared by content.
INSERT INTO src (k, doc) VALUES (1, to_json(repeat('x', 100000)));
INSERT INTO src (k, doc) SELECT 2, json_agg(md5(i::text)) FROM generate_series(1, 3000) i;
ALTER TABLE copy ALTER doc SET STORAGE EXTERNAL;
SELECT refresh_view('v');
BEGIN;
SELECT refresh_view('v');
TABLE rewritten;
COMMIT;
SELECT differences('v', 'TABLE src');

-- Far past work_mem, with many copies of one row.
TRUNCATE src;
INSERT INTO src (k, doc) SELECT i, to_json(repeat('ab', 600) || i) FROM generate_series(1, 6000) i;
INSERT INTO src (k) SELECT 0 FROM generate_series(1, 5000);
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT refresh_view('v');
UPDATE src SET amount = 1 WHERE k % 100 = 1;
DELETE FROM src WHERE ctid IN (SELECT ctid FROM src WHERE k = 0 LIMIT 1234);
BEGIN;
SELECT refresh_view('v');
TABLE rewritten;
COMMIT;
SELECT differences('v', 'TABLE src');
SELECT count(*) FROM pg_ls_tmpdir();
RESET work_mem;
RESET hash_mem_multiplier;

-- Columns go by name and are cast; the others take their defaults, or are generated.
CREATE TABLE wide (gone int, id int GENERATED ALWAYS AS IDENTITY, note text DEFAULT 'none',
	total numeric(6, 1), twice numeric GENERATED ALWAYS AS (total * 2) STORED, "Odd Name" bigint);
ALTER TABLE wide DROP gone;
SELECT create_view('w', 'SELECT 7 AS "Odd Name", 1.26 AS total', refresh => 'MANUAL',
	target => 'wide');
TABLE wide;
SELECT *, pg_typeof("Odd Name") FROM w;
UPDATE wide SET note = 'edited';
ALTER TABLE wide ADD later int DEFAULT 5;
ALTER TABLE wide RENAME total TO sum;
ALTER TABLE wide RENAME TO wider;
SELECT refresh_view('w');
TABLE wider;
SELECT count(*) FROM check_view('w');

-- The query may read its own target, and sees it as it was.
CREATE TABLE counter (n int);
SELECT create_view('next', 'SELECT n + 1 AS n FROM counter UNION ALL SELECT 0',
	refresh => 'MANUAL', target => 'counter');
SELECT refresh_view('next'), refresh_view('next');
SELECT * FROM counter ORDER BY n;

-- A partitioned target, with partitions of another column order and rows at equal addresses.
CREATE TABLE days (day int, kind text, n bigint) PARTITION BY RANGE (day);
CREATE TABLE days_1 PARTITION OF days FOR VALUES FROM (0) TO (10);
CREATE TABLE days_2 (n bigint, kind text, day int) PARTITION BY HASH (kind);
CREATE TABLE days_2a PARTITION OF days_2 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE days_2b PARTITION OF days_2 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
ALTER TABLE days ATTACH PARTITION days_2 FOR VALUES FROM (10) TO (20);
CREATE TABLE days_rest PARTITION OF days DEFAULT;
CREATE TABLE hits AS SELECT i % 30 AS day, chr(97 + i % 4) AS kind FROM generate_series(1, 600) i;
\set query 'SELECT day, kind, count(*) AS n FROM hits GROUP BY 1, 2'
SELECT create_view('by_day', :'query', refresh => 'MANUAL', target => 'days');
DELETE FROM hits WHERE day IN (3, 12);
INSERT INTO hits VALUES (15, 'b'), (25, 'z'), (NULL, NULL);
BEGIN;
SELECT refresh_view('by_day');
SELECT count(*) FROM days WHERE xmin = pg_current_xact_id()::xid;
COMMIT;
SELECT differences('by_day', :'query');

-- The rows of an inheritance child are the target's too.
CREATE TABLE counter_child (extra text) INHERITS (counter);
INSERT INTO counter_child VALUES (10, 'x');
SELECT refresh_view('next');
SELECT tableoid::regclass, * FROM counter ORDER BY n;

-- The query runs in parallel where core's would.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION in_worker(int) RETURNS bool LANGUAGE sql PARALLEL SAFE
	RETURN (SELECT backend_type = 'parallel worker' FROM pg_stat_get_activity(pg_backend_pid()));
SET parallel_leader_participation = off;
SELECT create_view('parallel', 'SELECT bool_and(in_worker(day)) FROM hits', refresh => 'MANUAL');
TABLE parallel;

SET client_min_messages = warning;
DROP SCHEMA diffs CASCADE;
