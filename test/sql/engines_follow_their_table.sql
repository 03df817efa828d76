-- A state table stays an ordinary table: it can be altered, renamed and dropped.
CREATE SCHEMA follow;
SET search_path = follow, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE calls (line text, seconds int);
CREATE TABLE usage (line text, n smallint, longest int);
SELECT create_view('usage_mv', target => 'usage', query => $$
	SELECT line, count(*) AS n, max(seconds) AS longest FROM calls GROUP BY line $$);
INSERT INTO calls VALUES ('help', 5);
INSERT INTO calls VALUES ('help', 7);

-- A view shows the engine that its target gets later.
SELECT count(*) FROM usage_mv;
SELECT set_engine('usage', 'summing', order_by => 'line', merge_with => 'max(longest)');
TABLE usage_mv;

-- A sum that outgrows its column loses nothing, and holds up no other key.
INSERT INTO usage SELECT 'line ' || i % 5, 1, 0 FROM generate_series(1, 10) i;
INSERT INTO usage VALUES ('line 2', 32767, 0);
SELECT optimize('usage');
SELECT line, count(*), sum(n) FROM usage GROUP BY 1 ORDER BY 1;
SELECT * FROM usage_mv WHERE line = 'line 1';
SELECT * FROM usage_mv WHERE line = 'line 2';
INSERT INTO usage VALUES ('line 2', 1, 0);
SELECT optimize('usage');
SELECT unmerged_rows, exception FROM merges WHERE view = 'usage';

-- The way out is a wider column, under the view and the rule alike.
GRANT SELECT ON usage_mv TO PUBLIC;
ALTER TABLE usage ALTER n TYPE bigint, ALTER longest TYPE bigint;
SELECT optimize('usage');
SELECT *, pg_typeof(n) FROM usage_mv WHERE line = 'line 2';
SELECT unmerged_rows, exception FROM merges WHERE view = 'usage';
SELECT count(*), has_table_privilege('public', 'usage_mv', 'SELECT') FROM usage;
ALTER TABLE usage ALTER n TYPE date USING NULL;

-- A new column gets the usual rule, and one that nothing names can go.
ALTER TABLE usage ADD COLUMN spare int, ADD COLUMN talked int;
ALTER TABLE usage DROP COLUMN spare;
INSERT INTO usage VALUES ('help', 1, 1, 10), ('help', 1, 1, 20);
SELECT * FROM final(NULL::usage) WHERE line = 'help';
ALTER TABLE usage DROP COLUMN line;
ALTER TABLE usage DROP COLUMN n;

-- Names can change.
CREATE SCHEMA follow_too;
ALTER TABLE usage RENAME n TO calls;
ALTER TABLE usage RENAME line TO "Line";
ALTER TABLE usage RENAME longest TO peak;
ALTER TABLE usage RENAME TO "Usage";
ALTER TABLE "Usage" SET SCHEMA follow_too;
INSERT INTO calls VALUES ('help', 9);
SELECT optimize('usage_mv');
SELECT * FROM follow_too."Usage" WHERE "Line" = 'help';
SELECT * FROM final(NULL::follow_too."Usage") WHERE "Line" = 'help';
SELECT * FROM usage_mv WHERE line = 'help';
SELECT show_create('usage_mv') LIKE '%count(*) AS calls%' AS follows;

-- Nothing is left behind.
DROP TABLE follow_too."Usage";
DROP TABLE follow_too."Usage" CASCADE;
DROP SCHEMA follow_too;

-- Without its only non-zero column, a row is a row of zeros.
CREATE TABLE pair (k int, a int, b int);
SELECT set_engine('pair', 'summing', order_by => 'k');
INSERT INTO pair VALUES (1, 0, 1), (2, 1, 0);
SELECT optimize('pair');
ALTER TABLE pair DROP COLUMN b;
SELECT optimize('pair');
TABLE pair;

-- Another engine, under a prepared read.
PREPARE read AS SELECT k, a FROM final(NULL::pair);
INSERT INTO pair VALUES (2, 5);
EXECUTE read;
SELECT set_engine('pair', 'replacing', order_by => 'k');
EXECUTE read;
SELECT set_engine('pair', 'summing', order_by => 'k');
TABLE pair;

-- A trigger that would keep half of a merge from happening fails that key.
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE DELETE ON pair FOR EACH ROW EXECUTE FUNCTION skip();
SELECT optimize('pair');
EXECUTE read;
DROP TRIGGER skip ON pair;
DEALLOCATE read;

-- The error goes once the key has nothing left to merge.
DELETE FROM pair WHERE a = 5;
INSERT INTO pair VALUES (3, 3);
CALL run_pending();
SELECT unmerged_rows, exception FROM merges WHERE view = 'pair';

-- Merging needs its index, and a replica identity if the table is published.  set_engine
-- with no arguments makes the first, and finds rows that were loaded with triggers off.
ALTER TABLE pair DISABLE TRIGGER USER;
INSERT INTO pair VALUES (2, 5);
ALTER TABLE pair ENABLE TRIGGER matview_ch_insert;
DROP INDEX pair_k_idx;
SELECT optimize('pair');
SELECT set_engine('pair');
SET client_min_messages = error;
CREATE PUBLICATION follow_all FOR ALL TABLES;
RESET client_min_messages;
SELECT optimize('pair');
SELECT * FROM pair ORDER BY k;
DROP PUBLICATION follow_all;

-- Bad arguments are refused, and leave nothing behind.
CREATE TABLE t (k int, at timestamptz, doc json, n int);
INSERT INTO t VALUES (1);
\set VERBOSITY terse
SELECT set_engine('t', 'collapsing');
SELECT set_engine('t', 'summing');
SELECT set_engine('t', 'summing', order_by => 'nope');
SELECT set_engine('t', 'summing', order_by => 'k) FROM t; SELECT (1');
SELECT set_engine('t', 'summing', order_by => 'at::date');
SELECT set_engine('t', 'summing', order_by => 'doc');
SELECT set_engine('t', 'summing', order_by => 'ctid');
SELECT set_engine('t', 'summing', order_by => '1');
SELECT set_engine('t', 'summing', order_by => 'k', merge_with => 'k');
SELECT set_engine('t', 'summing', order_by => 'k', merge_with => 'avg(n)');
SELECT set_engine('t', 'summing', order_by => 'k', merge_with => 'max(n + 1)');
SELECT set_engine('t', 'summing', order_by => 'k', merge_with => 'max(n), min(n)');
SELECT set_engine('t', 'summing', order_by => 'k', version => 'n');
SELECT set_engine('t', 'replacing', order_by => 'k', version => 'doc');
SELECT set_engine('t', 'replacing', order_by => 'k', is_deleted => 'at');
SELECT set_engine('t', 'plain', ttl => 'n');
SELECT set_engine('t', 'plain', ttl => 'clock_timestamp()');
SELECT set_engine('t', 'null');
SELECT set_engine('_mv_pair_inbox', 'plain');
SELECT * FROM final(NULL::t);
SELECT * FROM final(1);
SELECT optimize('t');
TRUNCATE t;
SELECT set_engine('t', 'null');
CREATE INDEX ON t (k);

DROP TABLE calls, pair, t;
DROP FUNCTION skip;
DROP SCHEMA follow;
