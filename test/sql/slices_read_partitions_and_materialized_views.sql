-- Relations that have no triggers of their own for a view: a partition, a child, and a materialized view.
\i test/lib/live.sql
CREATE TABLE hits (day int, site int, ms int) PARTITION BY RANGE (day);
CREATE TABLE early (ms int, site int, day int) PARTITION BY LIST (site);
CREATE TABLE early_one PARTITION OF early FOR VALUES IN (1);
CREATE TABLE early_rest PARTITION OF early DEFAULT;
CREATE TABLE early_two PARTITION OF early FOR VALUES IN (2);
ALTER TABLE hits ATTACH PARTITION early FOR VALUES FROM (0) TO (100);
CREATE TABLE late PARTITION OF hits FOR VALUES FROM (100) TO (200);
CREATE INDEX ON hits (day);
INSERT INTO hits SELECT i % 200, i % 7, i FROM generate_series(1, 4000) i;
CREATE TABLE things (id int);
CREATE TABLE boxes (size int) INHERITS (things);
INSERT INTO boxes SELECT i, i % 3 FROM generate_series(1, 9) i;
CREATE MATERIALIZED VIEW sites AS SELECT site, site % 2 AS odd, count(*) AS n FROM hits GROUP BY 1;
CREATE UNIQUE INDEX ON sites (site);
ANALYZE hits, boxes, sites;

CALL keep('of_late', 'SELECT day, count(*), max(ms) FROM late GROUP BY 1');
CALL keep('of_one', 'SELECT day, sum(ms) FROM early_one GROUP BY 1');
CALL keep('of_rest', 'SELECT site, sum(ms) FROM early_rest GROUP BY 1');
CALL keep('of_both', 'SELECT site, (SELECT count(*) FROM late l WHERE l.site = h.site) AS n FROM hits h GROUP BY 1');
CALL keep('of_boxes', 'SELECT size, sum(id) FROM boxes GROUP BY 1');
CALL keep('of_sites', 'SELECT odd, sum(n) FROM sites GROUP BY 1');
CALL keep('of_views', 'SELECT odd, s.sum + o.sum AS sum FROM of_sites s JOIN of_one o ON day = odd + 1');
SELECT verify();

-- Another partition's rows cost nothing.
INSERT INTO hits VALUES (5, 3, 1);
SELECT view, unmerged_rows > 0 FROM views WHERE view IN ('of_late', 'of_one', 'of_rest') ORDER BY 1;

-- Through the root, through the table itself, and from one partition to another.
INSERT INTO hits VALUES (1, 1, 7), (150, 1, 9000);
INSERT INTO early_one VALUES (8, 1, 2);
UPDATE hits SET day = day + 100 WHERE day = 8;
UPDATE early SET site = 1 WHERE day = 9;
DELETE FROM late WHERE day = 199;
UPDATE things SET id = id + 1;
UPDATE boxes SET size = 5 WHERE id = 3;
INSERT INTO things VALUES (100);
SELECT verify();
REFRESH MATERIALIZED VIEW sites;
SELECT verify();
TRUNCATE late;
REFRESH MATERIALIZED VIEW CONCURRENTLY sites;
SELECT verify();

-- A default partition gains the values of one that goes.
DROP TABLE early_two;
INSERT INTO hits VALUES (1, 2, 3), (101, 2, 3);
SELECT alter_view('sites', refresh => 'EVERY 1 HOUR'), refresh_view('sites');
SELECT verify();

-- What is detached is still followed, and no longer holds on to its former parent.
ALTER TABLE hits ALTER ms TYPE bigint;
ALTER TABLE hits DETACH PARTITION early;
ALTER TABLE hits DETACH PARTITION late CONCURRENTLY;
ALTER TABLE boxes NO INHERIT things;
DROP TABLE things;
INSERT INTO early VALUES (5, 1, 500);
INSERT INTO late VALUES (107, 2, 1);
DELETE FROM boxes WHERE size = 5;
SELECT verify();
SELECT view, plan FROM views WHERE view IN ('of_late', 'of_boxes') ORDER BY 1;
CREATE TABLE later PARTITION OF hits DEFAULT;
INSERT INTO hits VALUES (1, 1, 1);
SELECT verify();

-- The same query again mends a table's triggers.
CALL keep('listed', 'SELECT day, array_agg(ms ORDER BY ms) FROM late GROUP BY 1');
DROP TRIGGER matview_ch_insert ON late;
INSERT INTO late VALUES (107, 2, 2);
SELECT alter_view('listed', query => query) FROM queries WHERE name = 'listed';
SELECT verify();

-- A hash partition's bounds name its parent's OID, which must not be stored.
CREATE TABLE hashed (k int, v int) PARTITION BY HASH (k);
CREATE TABLE even PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE uneven PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT i, i % 3 FROM generate_series(1, 20) i;
CALL keep('of_even', 'SELECT v, count(*) FROM even GROUP BY 1');
SELECT strpos(pg_get_functiondef('_mv_of_even_plan'::regproc), 'hashed'::regclass::oid::text);
UPDATE hashed SET k = k * 7 + 1;
SELECT verify();

-- The log has rows of the whole tree, so the owner needs its rights there too.
CREATE ROLE regress_reader;
GRANT CREATE ON SCHEMA live TO regress_reader;
GRANT SELECT, TRIGGER ON later TO regress_reader;
SET ROLE regress_reader;
SELECT refusal('SELECT day, count(*) FROM later GROUP BY 1');
RESET ROLE;
GRANT TRIGGER ON hits TO regress_reader;
SET ROLE regress_reader;
SELECT refusal('SELECT day, count(*) FROM later GROUP BY 1');
RESET ROLE;
GRANT SELECT ON hits TO regress_reader;
SET ROLE regress_reader;
SELECT refusal('SELECT day, count(*) FROM later GROUP BY 1');
RESET ROLE;
ALTER TABLE later ENABLE ROW LEVEL SECURITY;

-- So does whoever would read the log.
CREATE ROLE regress_backup;
GRANT SELECT ON later, refused TO regress_backup;
SELECT has_table_privilege('regress_backup', '_mv_refused_inbox', 'SELECT');
GRANT SELECT ON hits TO regress_backup;
SELECT has_table_privilege('regress_backup', '_mv_refused_inbox', 'SELECT');
REVOKE SELECT ON hits FROM regress_backup;
SELECT has_table_privilege('regress_backup', '_mv_refused_inbox', 'SELECT');
CALL clean_up();
DROP ROLE regress_reader, regress_backup;
