-- Altering, rebuilding and dropping an incremental view, and what is refused.
CREATE SCHEMA change;
SET search_path = change, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE calls (day int, line text, seconds int);
CREATE TABLE usage (day int, line text, n bigint);
SELECT set_engine('usage', 'summing', order_by => 'day, line');
SELECT create_view('usage_mv', target => 'usage', query => $$
	SELECT day, line, count(*) AS n FROM calls GROUP BY 1, 2 $$);
CREATE TABLE blocks (n bigint);
SELECT create_view('blocks_mv', target => 'blocks', query => 'SELECT sum(n) AS n FROM usage', populate => true);
INSERT INTO calls VALUES (1, 'help', 60), (2, 'help', 2), (2, 'sales', 30);

-- A new query applies to later inserts.  One that fails leaves the old one running.
SELECT alter_view('usage_mv', query => 'SELECT day, line, sum(seconds) AS talked FROM calls GROUP BY 1, 2');
INSERT INTO calls VALUES (2, 'help', 3);
ALTER TABLE usage ADD COLUMN talked bigint;
SELECT alter_view('usage_mv', query => $$
	SELECT line, day, count(*) AS n, sum(seconds) AS talked FROM calls GROUP BY 1, 2 $$);
INSERT INTO calls VALUES (2, 'sales', 45);
SELECT * FROM usage_mv ORDER BY day, line;

-- A detached view keeps its rows and misses inserts.
SELECT show_create('usage_mv') AS call \gset
SELECT alter_view('usage_mv', query => '');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'calls'::regclass;
INSERT INTO calls VALUES (2, 'help', 1000);
ALTER TABLE calls ALTER seconds TYPE bigint;
SELECT count(*) FROM usage_mv;
SELECT rebuild_view('usage_mv', 'true');
SELECT replace(:'call', ');', ', or_replace => true);') \gexec

-- Deletes are not seen either.  check_view shows the drift, and a rebuild repairs it within its scope.
DELETE FROM calls WHERE day = 1;
SELECT * FROM check_view('usage_mv', 'line = ''help''') ORDER BY 1, 2;
SELECT rebuild_view('usage_mv');
SELECT rebuild_view('usage_mv', 'n > 1');
SELECT rebuild_view('usage_mv', 'day > random()');
SELECT rebuild_view('usage_mv', 'day >= 2');
SELECT * FROM usage_mv ORDER BY day, line;
SELECT rebuild_view('usage_mv', 'true');
SELECT * FROM check_view('usage_mv');

-- Downstream, each block came once, and a rebuild is no insert.
SELECT * FROM blocks ORDER BY 1;

-- A scope that saves no reading is pointed out.
BEGIN;
SELECT alter_view('usage_mv', query => 'SELECT day, line FROM calls LIMIT 1');
SELECT rebuild_view('usage_mv', 'day = 2', discard_history => true);
ROLLBACK;

-- A scope on a bucket reads the source through its index on the time.
CREATE TABLE stamps (at timestamptz PRIMARY KEY) WITH (autovacuum_enabled = off);
INSERT INTO stamps SELECT generate_series(timestamptz '2025-01-01', '2025-12-31', '1 hour');
ANALYZE stamps;
CREATE TABLE days (n int, day date);
SELECT create_view('days_mv', target => 'days', query => 'SELECT at::date AS day, count(*) AS n FROM stamps GROUP BY 1');
BEGIN;
SELECT seq_tup_read AS before FROM pg_stat_xact_user_tables WHERE relid = 'stamps'::regclass \gset
SELECT rebuild_view('days_mv', $$day = '2025-06-01'$$);
SELECT seq_tup_read - :before < 100 AS by_index, (SELECT array_agg(n) FROM days)
	FROM pg_stat_xact_user_tables WHERE relid = 'stamps'::regclass;
COMMIT;
DROP VIEW days_mv;
DROP TABLE stamps, days;

-- The source can change, and a target can have several views.
CREATE TABLE archive (LIKE calls);
SELECT create_view('archive_mv', target => 'usage', query => $$
	SELECT day, line, count(*) AS n FROM blocks, archive GROUP BY 1, 2 $$);
SELECT create_view('archive_mv', target => 'usage', query => $$
	SELECT day, line, count(*) AS n FROM calls GROUP BY 1, 2 $$);
SELECT alter_view('archive_mv', query => 'SELECT day, line, count(*) AS n FROM archive GROUP BY 1, 2');
INSERT INTO archive VALUES (2, 'help', 1);
INSERT INTO calls VALUES (2, 'help', 1);
SELECT * FROM archive_mv ORDER BY day, line;
SELECT * FROM check_view('archive_mv');
SELECT rebuild_view('archive_mv', 'true');

-- The target outlives its view.
DROP VIEW archive_mv;
INSERT INTO archive VALUES (2, 'help', 1);
SELECT sum(n) FROM usage;

-- A target that the view owns goes with it.
CREATE TABLE _mv_owner_rows (line text, n bigint);
SELECT set_engine('_mv_owner_rows', 'summing', order_by => 'line');
SELECT create_view('owner', target => '_mv_owner_rows', populate => true, query => $$
	SELECT line, count(*) AS n FROM archive GROUP BY 1 $$);
ALTER VIEW owner RENAME TO renamed;
INSERT INTO archive VALUES (2, 'help', 1);
SELECT optimize('renamed');
TABLE _mv_renamed_rows;
DROP VIEW renamed;

-- Groups that the engine would blend.
SELECT create_view('bad', target => 'usage', query => 'SELECT day, line, seconds AS n FROM calls GROUP BY 1, 2, 3');
SELECT create_view('bad', target => 'usage', query => 'SELECT day, count(*) AS n FROM calls GROUP BY day, line');
SELECT set_engine('usage', 'summing', order_by => 'day');

-- Other refusals.
CREATE VIEW plain AS TABLE calls;
\set VERBOSITY terse
SELECT create_view('bad', target => 'calls', query => 'TABLE calls');
SELECT create_view('bad', target => 'usage', query => 'SELECT day, count(*) FROM calls GROUP BY 1');
SELECT create_view('bad', target => 'usage', query => 'SELECT line AS day FROM calls');
SELECT create_view('bad', target => 'usage', query => 'SELECT 1 AS day');
SELECT create_view('bad', target => 'usage', query => 'SELECT FROM calls');
SELECT create_view('bad', target => 'usage', query => 'SELECT day FROM plain');
SELECT create_view('bad', target => 'blocks', query => 'SELECT n FROM usage_mv');
SELECT create_view('bad', target => 'plain', query => 'SELECT day FROM archive');
SELECT create_view('bad', target => 'usage', query => 'SELECT tableoid::int AS day FROM calls');
SELECT create_view('bad', target => 'usage', query => 'SELECT day FROM calls TABLESAMPLE system (1)');
SELECT create_view('bad', target => 'usage', query => 'SELECT day FROM ONLY calls');
SELECT create_view('bad', target => 'usage', query => 'SELECT day FROM calls FOR UPDATE');
BEGIN;
SELECT create_view('odd', target => 'usage', query => 'SELECT day FROM calls UNION ALL SELECT day FROM archive');
ROLLBACK;

DROP VIEW plain, blocks_mv, usage_mv;
DROP TABLE calls, archive, usage, blocks;
DROP SCHEMA change;
