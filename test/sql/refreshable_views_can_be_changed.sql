CREATE SCHEMA changes;
SET search_path = changes, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE src (k int, amount int);
INSERT INTO src VALUES (1, 10), (1, 20), (2, 5);
CREATE VIEW objects AS
	SELECT relname, relkind FROM pg_class
	WHERE relnamespace = 'changes'::regnamespace AND relname ~ 'own|core' ORDER BY 1;

-- Without a target the view has a table of its own.
\set query 'SELECT k, sum(amount) AS total, count(*) AS n FROM src GROUP BY k'
SELECT create_view('own', :'query', refresh => 'MANUAL');
SELECT create_index('own', 'total DESC, k');
TABLE objects;
SELECT * FROM own ORDER BY k;

-- A new query applies from the next refresh.  The table's columns stay, and it gains new ones.
SELECT alter_view('own', query => 'SELECT max(amount) AS total, k FROM src GROUP BY k');
SELECT * FROM own ORDER BY k;
SELECT refresh_view('own');
SELECT * FROM own ORDER BY k;
SELECT alter_view('own', query => 'SELECT 1 AS extra, k FROM src GROUP BY k');
ALTER VIEW own RENAME k TO key;
ALTER VIEW own RENAME TO "my own";
SELECT refresh_view('"my own"');
SELECT * FROM "my own" ORDER BY key;
UPDATE "_mv_my own_rows" SET extra = 2 WHERE k = 2;
SELECT * FROM check_view('"my own"', scope => 'key > 0') ORDER BY 1;
DROP VIEW "my own";
TABLE objects;

-- With a target the view has the query's columns, and keeps its grants.
CREATE TABLE totals (n bigint, total bigint, k int);
SELECT create_view('v', :'query', refresh => 'EVERY 1 YEAR', target => 'totals');
GRANT SELECT ON v TO PUBLIC;
SELECT alter_view('v', query => 'SELECT count(*) AS n, k FROM src GROUP BY k');
SELECT refresh_view('v');
SELECT * FROM v ORDER BY k;
SELECT has_table_privilege('public', 'v', 'SELECT');

-- A detached view keeps its rows, and lets go of its source.
SELECT alter_view('v', query => '');
ALTER TABLE src ALTER k TYPE smallint;
SELECT refresh_view('v');
SELECT * FROM v ORDER BY k;
SELECT alter_view('v', query => :'query');
SELECT refresh_view('v');
SELECT * FROM v ORDER BY k;

-- or_replace changes nothing if nothing changed, and otherwise acts as alter_view.
SELECT alter_view('v', scope => 'k > 1');
BEGIN;
SELECT create_view('v', :'query', refresh => 'every 12 months', target => 'totals', scope => 'k>1',
	or_replace => true);
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;
SELECT create_view('v', :'query', refresh => 'MANUAL', target => 'totals', or_replace => true);
SELECT show_create('v') ~ 'MANUAL' AS manual, show_create('v') ~ 'scope' AS scoped;

-- A row_filter hides rows from readers, and none from a refresh.
SELECT alter_view('v', row_filter => 'k = 2', scope => 'k > 0');
INSERT INTO src VALUES (1, 1), (2, 1);
SELECT refresh_view('v');
TABLE v;
SELECT * FROM totals ORDER BY k;

-- What is refused.
SELECT alter_view('v', refresh => '');
SELECT alter_view('v', refresh => 'MANUAL APPEND');
SELECT rebuild_view('v');
DROP VIEW v;
SELECT create_view('v', 'SELECT 1 AS k', refresh => 'MANUAL', target => 'totals');
SELECT alter_view('v', query => 'SELECT 2 AS k');
SELECT refresh_view('v');
TABLE totals;

-- One of core's materialized views takes a schedule, and stays what it is.
CREATE MATERIALIZED VIEW core AS :query WITH NO DATA;
SELECT alter_view('core', refresh => 'MANUAL');
CREATE UNIQUE INDEX core_key ON core (k);
SELECT refresh_view('core');
SELECT pg_relation_filenode('core') AS file \gset
INSERT INTO src VALUES (3, 3);
SELECT refresh_view('core');
SELECT pg_relation_filenode('core') = :file AS concurrently;
DROP INDEX core_key;
SELECT refresh_view('core');
SELECT pg_relation_filenode('core') = :file AS concurrently;
SELECT * FROM core ORDER BY k;
SELECT alter_view('core', query => 'SELECT 1');
SELECT alter_view('core', scope => 'k > 1');
SELECT refresh_view('core', scope => 'k > 1');
SELECT alter_view('core', refresh => 'MANUAL APPEND');
SELECT alter_view('core', refresh => '');
TABLE objects;

SET client_min_messages = warning;
DROP SCHEMA changes CASCADE;

-- A name that is taken: or_replace is suggested only where it would work.
BEGIN;
CREATE VIEW taken_by_view AS SELECT 1;
CREATE MATERIALIZED VIEW taken_by_core AS SELECT 1;
SELECT matview_ch.create_view('taken_by_us', 'SELECT 1', 'MANUAL');
\set ON_ERROR_ROLLBACK on
\set VERBOSITY default
SELECT matview_ch.create_view('taken_by_us', 'SELECT 2', 'MANUAL');
SELECT matview_ch.create_view('taken_by_view', 'SELECT 2', 'MANUAL', or_replace => true);
SELECT matview_ch.create_view('taken_by_core', 'SELECT 2', 'MANUAL', or_replace => true);
ROLLBACK;
