-- PostgreSQL's own statements on materialized views work on ours.
-- The second expected file is for a server that does not preload the library.
SELECT current_setting('shared_preload_libraries') !~ 'matview_ch' AS lacks_statements \gset
\if :lacks_statements
\quit
\endif
CREATE SCHEMA statements;
CREATE SCHEMA statements_moved;
SET search_path = statements, matview_ch;
\set SHOW_CONTEXT never
CREATE ROLE regress_statements_owner;
CREATE ROLE regress_statements_reader;

CREATE TABLE sales (shop text, day int, amount int, tags text[]);
CREATE TABLE by_shop (shop text, total bigint);
INSERT INTO sales VALUES ('a', 1, 10, '{x}'), ('a', 2, 20, '{y}'), ('b', 1, 5, '{x,y}');
CREATE VIEW ours AS
	SELECT view, kind, target, refresh, status FROM views WHERE database ~ '^statements' ORDER BY 1;
CREATE VIEW indexes AS
	SELECT indexname, regexp_replace(indexdef, '.* USING ', '') AS made_of,
		   obj_description(format('%I.%I', schemaname, indexname)::regclass) AS comment
	FROM pg_indexes WHERE schemaname = 'statements' AND indexname !~ '^_mv' ORDER BY 1;

-- Each kind, with column lists, IF NOT EXISTS and WITH [NO] DATA
CREATE MATERIALIZED VIEW daily (store, on_day) WITH (matview_ch.live) AS
	SELECT shop, day, sum(amount) AS total, max(amount) AS best, count(*) AS n FROM sales GROUP BY 1, 2;
CREATE MATERIALIZED VIEW IF NOT EXISTS daily WITH (matview_ch.live) AS SELECT 1 FROM sales;
CREATE MATERIALIZED VIEW daily WITH (matview_ch.live) AS SELECT 1 FROM sales;
CREATE MATERIALIZED VIEW later WITH (matview_ch.live) AS SELECT count(*) FROM sales WITH NO DATA;
CREATE MATERIALIZED VIEW fresh WITH (matview_ch.live, matview_ch.on_change = ignore) AS
	SELECT count(*) FROM sales WITH NO DATA;
CREATE MATERIALIZED VIEW copy (s, t) WITH (matview_ch.refresh = 'EVERY 1 HOUR') AS
	SELECT shop, tags FROM sales UNION ALL SELECT 'none', NULL WITH NO DATA;
CREATE MATERIALIZED VIEW feed WITH (matview_ch.target = 'by_shop') AS
	SELECT shop, sum(amount) AS total FROM sales GROUP BY 1 WITH DATA;
TABLE ours;
INSERT INTO sales VALUES ('b', 1, 1, NULL);
SELECT * FROM daily ORDER BY 1, 2;
SELECT (TABLE later) AS later, (TABLE fresh) AS fresh, (SELECT count(*) FROM copy) AS copy,
	   (SELECT sum(total) FROM feed) AS feed;
REFRESH MATERIALIZED VIEW later;
REFRESH MATERIALIZED VIEW CONCURRENTLY copy;
REFRESH MATERIALIZED VIEW feed;
SELECT status FROM ours WHERE view = 'later';
SELECT * FROM copy ORDER BY 1, 2;

-- What is refused
CREATE MATERIALIZED VIEW bad WITH (matview_ch.lively) AS TABLE sales;
CREATE MATERIALIZED VIEW bad WITH (matview_ch.live = maybe) AS TABLE sales;
CREATE MATERIALIZED VIEW bad WITH (matview_ch.live, matview_ch.refresh = 'MANUAL') AS TABLE sales;
CREATE MATERIALIZED VIEW bad WITH (matview_ch.live, fillfactor = 50) AS TABLE sales;
CREATE MATERIALIZED VIEW bad (a, b) WITH (matview_ch.live) AS SELECT shop FROM sales;
REFRESH MATERIALIZED VIEW copy WITH NO DATA;
ALTER MATERIALIZED VIEW daily RESET (matview_ch.live);
INSERT INTO daily (store) VALUES ('c');
UPDATE copy SET s = 'c';
DELETE FROM feed;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER tell INSTEAD OF INSERT ON daily FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER tell AFTER INSERT ON _mv_daily_rows FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER tell AFTER INSERT ON copy EXECUTE FUNCTION tell();

-- What \d+ shows under the definition
SELECT bool_or(pg_get_triggerdef(oid) ~ 'show_create') AS points_to_query FROM pg_trigger WHERE tgrelid = 'daily'::regclass;

-- Options
ALTER MATERIALIZED VIEW daily SET (matview_ch.row_filter = $$store = 'a'$$, matview_ch.work_mem = '8192kB',
								   matview_ch.notify = 'changes');
SELECT count(*) FROM daily;
SELECT settings - 'TimeZone' AS settings, show_create(relation) ~ 'notify => ''changes''' AS notifies
FROM views WHERE relation = 'daily'::regclass;
ALTER MATERIALIZED VIEW daily RESET (matview_ch.row_filter, matview_ch.settings, matview_ch.notify);
SELECT count(*), show_create('daily') ~ 'notify|settings|filter' AS has_options FROM daily;
ALTER MATERIALIZED VIEW IF EXISTS missing SET (matview_ch.live);
ALTER MATERIALIZED VIEW copy SET (matview_ch.refresh = 'EVERY 2 HOUR');

-- Indexes
CREATE INDEX daily_best ON daily (best DESC) INCLUDE (total) WHERE on_day > 0;
CREATE INDEX IF NOT EXISTS daily_best ON daily (n);
CREATE INDEX CONCURRENTLY ON daily USING hash (lower(store));
CREATE UNIQUE INDEX daily_key ON daily (on_day, store);
ALTER MATERIALIZED VIEW copy RENAME COLUMN t TO labels;
CREATE INDEX copy_labels ON copy USING gin (labels) WHERE labels <> '{}';
CREATE INDEX ON feed (total);
SELECT create_index('copy', '(s) INCLUDE (labels)'), create_index('copy', '(s || s), labels');
COMMENT ON INDEX daily_best IS 'for the board';
TABLE indexes;
DROP INDEX daily_key, daily_lower_idx, copy_s_idx, copy_expr_labels_idx;
DROP INDEX CONCURRENTLY feed_total_idx;
INSERT INTO sales VALUES ('c', 3, 99, NULL);
REFRESH MATERIALIZED VIEW daily;
SELECT * FROM check_view('daily');

-- A change of query keeps what is attached to the view, and the views on top.
COMMENT ON MATERIALIZED VIEW daily IS 'sales by day';
COMMENT ON COLUMN daily.total IS 'revenue';
GRANT SELECT (total) ON daily TO regress_statements_reader;
CREATE VIEW board AS SELECT store, total FROM daily;
CREATE OR REPLACE VIEW daily (store, on_day) AS
	SELECT shop, day, max(amount) AS best, sum(amount * 1.5) AS total FROM sales GROUP BY 1, 2;
SELECT * FROM board ORDER BY 1, 2;
SELECT obj_description('daily'::regclass), col_description('daily'::regclass, 4),
	   has_column_privilege('regress_statements_reader', 'daily', 'total', 'SELECT') AS total,
	   has_column_privilege('regress_statements_reader', 'daily', 'best', 'SELECT') AS best;
CREATE OR REPLACE VIEW daily AS SELECT shop AS store, count(*) FROM sales GROUP BY 1;
CREATE OR REPLACE VIEW twice WITH (matview_ch.live) AS SELECT uniq(shop) FROM sales;
BEGIN;
CREATE OR REPLACE VIEW twice WITH (matview_ch.live) AS SELECT uniq(shop) FROM sales;
CREATE OR REPLACE VIEW twice AS SELECT uniq(shop) FROM sales;
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;

-- Renaming, moving and giving away
GRANT ALL ON SCHEMA statements, statements_moved TO regress_statements_owner;
GRANT SELECT ON sales TO regress_statements_owner;
ALTER MATERIALIZED VIEW later RENAME TO sooner;
ALTER MATERIALIZED VIEW sooner SET SCHEMA statements_moved;
ALTER MATERIALIZED VIEW statements_moved.sooner OWNER TO regress_statements_owner;
SELECT database, owner, (TABLE statements_moved.sooner) FROM views WHERE view = 'sooner';
SET ROLE regress_statements_owner;
ALTER MATERIALIZED VIEW daily SET (matview_ch.refresh = 'MANUAL');
REFRESH MATERIALIZED VIEW copy;
CREATE INDEX ON daily (best);
RESET ROLE;

-- One of PostgreSQL's own becomes live, and goes through the other kinds.
CREATE MATERIALIZED VIEW old WITH (fillfactor = 50) AS
	SELECT shop, sum(amount) AS total, avg(amount) AS mean FROM sales GROUP BY 1;
CREATE UNIQUE INDEX old_key ON old (shop);
CREATE INDEX old_mean ON old (mean) WHERE shop <> 'z';
CREATE STATISTICS old_statistics ON shop, total FROM old;
ANALYZE old;
COMMENT ON MATERIALIZED VIEW old IS 'from before';
COMMENT ON INDEX old_key IS 'by shop';
GRANT SELECT ON old TO regress_statements_reader;
CREATE VIEW on_old AS SELECT sum(total) FROM old;
CREATE MATERIALIZED VIEW stored_on_old AS SELECT sum(total) FROM old;
CREATE MATERIALIZED VIEW rolled WITH (matview_ch.live) AS SELECT sum(total) FROM old;
SELECT 'old'::regclass::oid AS old_oid \gset

ALTER MATERIALIZED VIEW old SET (matview_ch.live);
INSERT INTO sales VALUES ('a', 4, 1000, NULL);
REFRESH MATERIALIZED VIEW stored_on_old;
SELECT (TABLE on_old) AS on_old, (TABLE stored_on_old) AS stored, (TABLE rolled) AS rolled;
TABLE indexes;

ALTER MATERIALIZED VIEW old SET (matview_ch.refresh = 'MANUAL');
INSERT INTO sales VALUES ('a', 4, 2000, NULL);
SELECT (TABLE on_old) AS on_old, (TABLE rolled) AS rolled;
REFRESH MATERIALIZED VIEW old;
SELECT (TABLE on_old) AS on_old, (TABLE rolled) AS rolled;
TABLE indexes;

ALTER MATERIALIZED VIEW old SET (matview_ch.live);
INSERT INTO sales VALUES ('a', 4, 4000, NULL);
SELECT (TABLE on_old) AS on_old, (TABLE rolled) AS rolled, 'old'::regclass = :old_oid AS same_relation,
	   obj_description(:old_oid), has_table_privilege('regress_statements_reader', 'old', 'SELECT') AS granted;
ALTER MATERIALIZED VIEW feed SET (matview_ch.live);
ALTER MATERIALIZED VIEW fresh SET (matview_ch.refresh = 'MANUAL');
ALTER MATERIALIZED VIEW stored_on_old SET (matview_ch.refresh = 'MANUAL', fillfactor = 80);
TABLE ours;

-- So does one whose query takes slices.
CREATE MATERIALIZED VIEW lists AS SELECT shop, string_agg(day::text, '' ORDER BY day) AS days FROM sales GROUP BY 1;
CREATE INDEX ON lists (days) INCLUDE (shop) WHERE shop <> 'z';
SET client_min_messages = warning;
ALTER MATERIALIZED VIEW lists SET (matview_ch.live);
RESET client_min_messages;
INSERT INTO sales VALUES ('c', 9, 1, NULL);
ALTER MATERIALIZED VIEW lists SET (matview_ch.refresh = 'MANUAL');
SELECT * FROM lists ORDER BY 1;
SELECT * FROM indexes WHERE indexname ~ 'lists';

-- What was built on a view's target follows the view, and an ordinary role can do all this.
GRANT TRIGGER, INSERT ON sales TO regress_statements_owner;
SET ROLE regress_statements_owner;
CREATE TABLE counts (shop text, n bigint);
DO $$BEGIN
	CREATE MATERIALIZED VIEW counted WITH (matview_ch.refresh = 'MANUAL', matview_ch.target = counts) AS
		SELECT shop, count(*) AS n FROM sales GROUP BY 1;
END$$;
CREATE MATERIALIZED VIEW all_counted AS SELECT sum(n) FROM counted;
ALTER MATERIALIZED VIEW all_counted SET (matview_ch.live);
ALTER TABLE counts ALTER n TYPE numeric;
ALTER MATERIALIZED VIEW counted SET (matview_ch.live);
INSERT INTO sales VALUES ('d', 1, 1, NULL);
SELECT (TABLE all_counted) AS counted, (SELECT sum(n) FROM counts) AS in_target, count(*) FROM sales;
RESET ROLE;

-- DROP takes both sorts at once, in any order.
DROP VIEW on_old;
DROP MATERIALIZED VIEW old;
DROP MATERIALIZED VIEW IF EXISTS old, missing, stored_on_old, rolled;
DROP MATERIALIZED VIEW daily CASCADE;
SELECT relname FROM pg_class WHERE relnamespace = 'statements'::regnamespace AND relname ~ 'old|daily|rolled';

SET client_min_messages = warning;
DROP SCHEMA statements, statements_moved CASCADE;
DROP ROLE regress_statements_owner, regress_statements_reader;
