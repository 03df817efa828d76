\i test/lib/live.sql
CREATE TABLE hits (id int, ts timestamptz, region text, n int) PARTITION BY RANGE (ts);
CREATE INDEX ON hits (ts);
CREATE TABLE jan PARTITION OF hits FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
CREATE TABLE feb PARTITION OF hits FOR VALUES FROM ('2025-02-01') TO ('2025-03-01') PARTITION BY LIST (region);
CREATE TABLE feb_north PARTITION OF feb FOR VALUES IN ('north');
CREATE TABLE feb_rest PARTITION OF feb DEFAULT;
CREATE FUNCTION hits_of(first date, days int) RETURNS SETOF hits LANGUAGE sql BEGIN ATOMIC
	SELECT i, first + i * interval '8 hours', (ARRAY['north', 'south'])[1 + i % 2], i % 7
	FROM generate_series(0, days * 3 - 1) AS i;
END;
INSERT INTO hits SELECT * FROM hits_of('2025-01-01', 59);

SET client_min_messages = notice;
CALL keep('daily', $$ SELECT ts::date AS day, count(*), sum(n), max(n), uniq(region) FROM hits GROUP BY 1 $$);
SET client_min_messages = warning;
CALL keep('weekly', $$ SELECT date_trunc('week', ts) AS week, region, count(*), min(id) FROM hits GROUP BY 1, 2 $$);
CALL keep('regional', $$ SELECT region, sum(n) FROM hits GROUP BY 1 $$);
CALL keep('overall', $$ SELECT count(*), max(ts) FROM hits $$);
CALL keep('monthly', $$ SELECT date_trunc('month', day) AS month, sum(count), max(max) FROM daily GROUP BY 1 $$);
SELECT verify();

-- Rows written to any level, and moving between partitions.
INSERT INTO jan VALUES (500, '2025-01-05', 'east', 9);
INSERT INTO feb VALUES (501, '2025-02-05', 'north', 9);
COPY feb_rest FROM stdin;
502	2025-02-06	west	9
\.
UPDATE hits SET ts = ts + interval '20 days' WHERE ts < '2025-01-20' AND n = 3;
UPDATE feb SET region = 'north' WHERE n = 1;
DELETE FROM feb_north WHERE n = 6;
MERGE INTO hits USING (VALUES (10), (12), (999)) AS s (id) ON hits.id = s.id
	WHEN MATCHED THEN UPDATE SET ts = '2025-02-10'
	WHEN NOT MATCHED THEN INSERT VALUES (s.id, '2025-01-02', 'east', 1);
SELECT verify();

-- MERGE reports a row that it moves as a deletion and an insertion, and only if it has such actions.
CREATE TABLE inserted (n int);
SELECT create_view('arrivals', 'SELECT n FROM hits', target => 'inserted');
SELECT create_view('counted', 'SELECT count(*) FROM hits', on_change => 'ignore', populate => false);
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
CREATE TRIGGER complain AFTER DELETE ON hits EXECUTE FUNCTION complain();
\c
\i test/lib/live_session.sql
MERGE INTO hits USING (VALUES (14), (16)) AS s (id) ON hits.id = s.id WHEN MATCHED THEN UPDATE SET ts = '2025-02-11';
SELECT (SELECT count(*) FROM inserted), count FROM counted;
MERGE INTO hits USING (VALUES (18), (998)) AS s (id) ON hits.id = s.id
	WHEN MATCHED THEN UPDATE SET ts = '2025-02-12'
	WHEN NOT MATCHED THEN INSERT VALUES (s.id, '2025-01-02', 'east', 1);
MERGE INTO hits USING (VALUES (18), (998)) AS s (id) ON hits.id = s.id
	WHEN MATCHED THEN UPDATE SET n = 2
	WHEN NOT MATCHED THEN INSERT VALUES (s.id, '2025-01-02', 'east', 1);
SELECT (SELECT count(*) FROM inserted), count FROM counted;
DROP VIEW arrivals, counted;
DROP TABLE inserted;
DROP TRIGGER complain ON hits;
SELECT verify();

-- Partitions that come later, filled, or with other columns' order.
CREATE TABLE mar PARTITION OF hits FOR VALUES FROM ('2025-03-01') TO ('2025-04-01');
INSERT INTO mar SELECT * FROM hits_of('2025-03-01', 5);
CREATE TABLE apr (gone int, n int, region text, ts timestamptz, id int) PARTITION BY HASH (id);
CREATE TABLE apr_0 PARTITION OF apr FOR VALUES WITH (modulus 2, remainder 0);
ALTER TABLE apr DROP COLUMN gone;
CREATE TABLE apr_1 PARTITION OF apr FOR VALUES WITH (modulus 2, remainder 1);
INSERT INTO apr (id, ts, region, n) SELECT * FROM hits_of('2025-04-01', 5);
ALTER TABLE hits ATTACH PARTITION apr FOR VALUES FROM ('2025-04-01') TO ('2025-05-01');
SELECT verify();
UPDATE apr_0 SET n = n + 1;
DELETE FROM apr WHERE id = 3;
INSERT INTO hits VALUES (600, '2025-04-20', 'east', 2);
ALTER TABLE hits ADD COLUMN extra int DEFAULT 4;
CALL keep('extras', $$ SELECT extra, count(*) FROM hits GROUP BY 1 $$);
DELETE FROM jan WHERE n = 2;
DELETE FROM hits WHERE n = 4;
SELECT verify();

-- A partition that goes marks only the groups that it can have had rows of.
TRUNCATE mar;
SELECT view, unmerged_rows FROM merges WHERE view IN ('daily', 'monthly', 'regional') ORDER BY 1;
SELECT verify();
ALTER TABLE feb DETACH PARTITION feb_north;
SELECT view, unmerged_rows FROM merges WHERE view IN ('daily', 'weekly', 'regional') ORDER BY 1;
INSERT INTO feb_north VALUES (700, '2025-02-02', 'north', 1);
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'feb_north'::regclass;
SELECT verify();
ALTER TABLE feb ATTACH PARTITION feb_north FOR VALUES IN ('north');
DROP TABLE jan;
INSERT INTO hits VALUES (701, '2025-02-01', 'north', 1);
SELECT verify();
ALTER TABLE hits DETACH PARTITION apr CONCURRENTLY;
SELECT verify();
ALTER TABLE hits ATTACH PARTITION apr FOR VALUES FROM ('2025-04-01') TO ('2025-05-01');
TRUNCATE apr_1;
SELECT verify();
DROP TABLE apr;
SELECT verify();
TRUNCATE feb;
INSERT INTO hits VALUES (702, '2025-03-01', 'north', 1);
SELECT verify();
TRUNCATE hits;
SELECT sum(unmerged_rows) FROM merges;
SELECT verify();

-- What would let rows past unseen is refused.
SELECT create_view('refused', 'SELECT count(*) FROM mar', on_change => 'keep_history');
CREATE TABLE above (LIKE hits) PARTITION BY LIST (n);
ALTER TABLE above ATTACH PARTITION hits DEFAULT;
CREATE UNLOGGED TABLE may PARTITION OF hits FOR VALUES FROM ('2025-05-01') TO ('2025-06-01');
ALTER TABLE mar SET UNLOGGED;
CREATE FOREIGN DATA WRAPPER live_nowhere;
CREATE SERVER live_nowhere FOREIGN DATA WRAPPER live_nowhere;
CREATE FOREIGN TABLE june PARTITION OF hits FOR VALUES FROM ('2025-06-01') TO ('2025-07-01') SERVER live_nowhere;
DROP FOREIGN DATA WRAPPER live_nowhere CASCADE;
DROP TABLE hits;
DROP TABLE hits CASCADE;
SELECT relname FROM pg_class WHERE relnamespace = 'live'::regnamespace;

-- Inheritance.
CREATE TABLE parent (k int, n int);
CREATE TABLE child (own text) INHERITS (parent);
CREATE TABLE stranger (own text, n int, k int);
INSERT INTO child VALUES (1, 1, 'a'), (2, 2, 'b');
INSERT INTO stranger VALUES ('c', 30, 1);
CALL keep('family', $$ SELECT k, sum(n), max(n) FROM parent GROUP BY 1 $$);
CREATE TABLE grandchild () INHERITS (child);
ALTER TABLE stranger INHERIT parent;
INSERT INTO parent VALUES (1, 5);
INSERT INTO grandchild VALUES (3, 7, 'd');
UPDATE parent SET n = n + 1 WHERE k = 1;
UPDATE child SET n = n * 2;
SELECT verify();
TRUNCATE ONLY parent;
SELECT verify();
ALTER TABLE stranger NO INHERIT parent;
DROP TABLE grandchild;
SELECT verify();
CREATE TABLE both_ways () INHERITS (child, stranger);
SELECT * FROM family ORDER BY 1;
CALL clean_up();
