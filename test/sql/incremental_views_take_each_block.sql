-- Each inserted block goes through the query once, and into the target as an INSERT would.
CREATE SCHEMA blocks;
SET search_path = blocks, matview_ch;
SET timezone = 'UTC';
SET datestyle = 'ISO';

CREATE TABLE sales (day date, gap int, genre text, amount int);
ALTER TABLE sales DROP COLUMN gap;
INSERT INTO sales VALUES ('2025-01-01', 'jazz', 100);

-- Columns go by name.  Old rows come only by a backfill, or with populate.
CREATE TABLE genre_day (gross numeric, genre text, note text DEFAULT 'none', day date, lines bigint);
SELECT set_engine('genre_day', 'summing', order_by => 'genre, day');
SELECT create_view('by_day', target => 'genre_day', query => $$
	SELECT day, genre, count(*) AS lines, sum(amount) AS gross FROM sales GROUP BY 1, 2 $$);
SELECT * FROM check_view('by_day');
INSERT INTO genre_day (day, genre, lines, gross) SELECT day, genre, count(*), sum(amount) FROM sales GROUP BY 1, 2;

-- A cascade gets the blocks that reach its source, and nothing from merges.
CREATE TABLE genre_total (genre text, gross numeric, blocks int DEFAULT 1);
SELECT set_engine('genre_total', 'summing', order_by => 'genre');
SELECT create_view('by_genre', target => 'genre_total', populate => true, query => $$
	SELECT genre, sum(gross) AS gross FROM genre_day GROUP BY 1 $$);

INSERT INTO sales VALUES ('2025-01-01', 'jazz', 1), ('2025-01-01', 'jazz', 2), ('2025-01-01', NULL, 4);
COPY sales FROM stdin;
2025-01-02	jazz	8
2025-01-01	\N	16
\.
BEGIN;
INSERT INTO sales VALUES ('2025-01-01', 'jazz', 1000);
SELECT * FROM by_genre ORDER BY 1;
ROLLBACK;
SELECT * FROM genre_day ORDER BY genre, day, gross;
SELECT * FROM by_day ORDER BY 1, 2;
SELECT optimize('by_day'), optimize('by_genre');
SELECT * FROM genre_day ORDER BY genre, day;
SELECT * FROM genre_total ORDER BY 1;
SELECT * FROM check_view('by_day') UNION ALL SELECT * FROM check_view('by_genre');

-- Only inserts count, also where one statement does more.
CREATE TABLE items (id int PRIMARY KEY, n int);
CREATE TABLE seen (id int, n int);
SELECT create_view('copy_items', target => 'seen', query => 'SELECT * FROM items');
INSERT INTO items VALUES (1, 1), (2, 2);
INSERT INTO items VALUES (1, 10), (3, 3) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
MERGE INTO items USING (VALUES (2), (4)) s (id) ON items.id = s.id
	WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, 4);
WITH first AS (INSERT INTO items VALUES (5, 5)) INSERT INTO items VALUES (6, 6);
TRUNCATE items;
SELECT * FROM copy_items ORDER BY 1;

-- Any SELECT.  Each mention of the source is the block, and other tables are read whole.
CREATE TABLE bids (lot text, gap int, amount int);
ALTER TABLE bids DROP COLUMN gap;
CREATE TABLE lots (lot text, room text);
INSERT INTO bids VALUES ('clock', 900);
INSERT INTO lots VALUES ('clock', 'east');
CREATE TABLE log (view text, lot text, n bigint);
SELECT create_view(name, query, target => 'log') FROM (VALUES
	('top', $$ SELECT 'top' AS view, lot, amount AS n FROM bids WHERE amount IN (SELECT max(amount) FROM bids) $$),
	('pairs', $$ SELECT 'pairs' AS view, lot, count(*) AS n FROM bids a JOIN bids b USING (lot) GROUP BY lot $$),
	('rooms', $$ WITH b AS MATERIALIZED (TABLE bids)
				 SELECT 'rooms' AS view, room AS lot, sum(amount) AS n FROM b LEFT JOIN lots USING (lot) GROUP BY 2 $$),
	('both', $$ SELECT 'both' AS view, lot, amount AS n FROM bids WHERE amount > 25
				UNION ALL SELECT 'both', lot, -amount FROM bids WHERE amount < 15 $$),
	('twice', $$ SELECT 'twice' AS view, lot, count(*) AS n FROM bids GROUP BY 2 HAVING count(*) > 1 $$),
	('least', $$ SELECT DISTINCT 'least' AS view, to_json(bids)::text AS lot, rank() OVER (ORDER BY amount) AS n
				 FROM bids ORDER BY n LIMIT 1 $$),
	('chain', $$ WITH RECURSIVE r AS (SELECT lot, amount AS n FROM bids WHERE amount = 25
									 UNION ALL SELECT lot, n + 1 FROM r WHERE n < 26)
				 SELECT 'chain' AS view, * FROM r $$),
	('size', $$ SELECT 'size' AS view, count(*) AS n FROM bids $$)) AS v (name, query);
INSERT INTO bids VALUES ('clock', 10), ('clock', 20), ('vase', 30);
INSERT INTO lots VALUES ('vase', 'west');
INSERT INTO bids VALUES ('vase', 25);
INSERT INTO bids SELECT 'none', 0 WHERE false;
SELECT * FROM log ORDER BY 1, 2, 3;

-- A group comes once for each block, however many groups there are.
CREATE TABLE wide (k int);
SELECT set_engine('wide', 'null');
CREATE TABLE wide_counts (k int PRIMARY KEY, n int);
SELECT create_view('count_wide', target => 'wide_counts', query => 'SELECT k, count(*) AS n FROM wide GROUP BY k');
SET work_mem = '64kB';
INSERT INTO wide SELECT i % 10000 FROM generate_series(1, 20000) i;
RESET work_mem;
SELECT count(*), min(n), max(n), (SELECT count(*) FROM wide) AS stored FROM wide_counts;

-- A table that stores nothing still has its row triggers, which the replica role relies on.
TRUNCATE wide_counts;
SET work_mem = '64kB';
SET session_replication_role = replica;
INSERT INTO wide SELECT generate_series(1, 5000);
RESET session_replication_role;
RESET work_mem;
SELECT count(*), sum(k) FROM wide_counts;
CREATE TABLE narrow (k int REFERENCES wide_counts INITIALLY DEFERRED);
SELECT set_engine('narrow', 'null');
BEGIN;
INSERT INTO narrow VALUES (1);
SAVEPOINT bad;
INSERT INTO narrow VALUES (-1);
ROLLBACK TO bad;
INSERT INTO narrow VALUES (2), (-2);
COMMIT;

-- The target's defaults, constraints, indexes and triggers all apply.
CREATE TABLE readings (sensor text, value float8);
CREATE TABLE sensors (sensor varchar(4) PRIMARY KEY);
INSERT INTO sensors VALUES ('a'), ('b'), ('auto');
CREATE TABLE checked (
	id int GENERATED ALWAYS AS IDENTITY, sensor varchar(4) NOT NULL REFERENCES sensors INITIALLY DEFERRED,
	value int CHECK (value < 100) UNIQUE DEFERRABLE, doubled int GENERATED ALWAYS AS (value * 2) STORED);
CREATE FUNCTION screen() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_LEVEL = 'STATEMENT' THEN
		RAISE NOTICE '% rows', (SELECT count(*) FROM written);
	ELSIF NEW.value = 13 THEN
		INSERT INTO readings VALUES (NEW.sensor, 14);
		RETURN NULL;
	END IF;
	NEW.sensor := coalesce(NEW.sensor, 'auto');
	RETURN NEW;
END $$;
CREATE TRIGGER screen BEFORE INSERT ON checked FOR EACH ROW EXECUTE FUNCTION screen();
CREATE TRIGGER report AFTER INSERT ON checked REFERENCING NEW TABLE AS written EXECUTE FUNCTION screen();
SELECT create_view('checking', target => 'checked', query => 'SELECT * FROM readings');
INSERT INTO readings VALUES ('a', 1.2), ('b', 13), (NULL, 2);
DROP TRIGGER report ON checked;
\set SHOW_CONTEXT errors
INSERT INTO readings VALUES ('a', 100);
INSERT INTO readings VALUES ('a', 1);
INSERT INTO readings VALUES ('c', 3);
INSERT INTO readings VALUES ('too long', 3);
SELECT * FROM checked ORDER BY id;
SELECT count(*) FROM readings;

-- Partitions on both sides, made before and after the view; a moved row is no insert.
CREATE TABLE hits (site int, n int) PARTITION BY LIST (site);
CREATE TABLE hits_1 PARTITION OF hits FOR VALUES IN (1);
CREATE TABLE site_hits (site int, n bigint) PARTITION BY LIST (site);
CREATE TABLE site_hits_1 PARTITION OF site_hits FOR VALUES IN (1);
SELECT set_engine('site_hits', 'summing', order_by => 'site');
SELECT create_view('by_site', target => 'site_hits', query => 'SELECT site, sum(n) AS n FROM (TABLE hits) h GROUP BY 1');
INSERT INTO hits VALUES (1, 1);
CREATE TABLE hits_2 (n int, site int);
ALTER TABLE hits ATTACH PARTITION hits_2 FOR VALUES IN (2);
INSERT INTO hits_2 VALUES (2, 2);
CREATE TABLE site_hits_2 PARTITION OF site_hits FOR VALUES IN (2);
INSERT INTO hits_2 VALUES (2, 2);
INSERT INTO hits_1 VALUES (1, 4);
UPDATE hits SET site = 2 WHERE n = 4;
SELECT optimize('by_site');
SELECT tableoid::regclass, * FROM site_hits ORDER BY site;

-- The writer's time zone changes neither the query nor the cast to the target's type.
CREATE TABLE stamps (at timestamptz);
CREATE TABLE days (by_query date, by_cast date);
SELECT create_view('dated', target => 'days', query => 'SELECT at::date AS by_query FROM stamps');
SELECT create_view('cast', target => 'days', query => 'SELECT at AS by_cast FROM stamps');
SET timezone = 'Asia/Tokyo';
INSERT INTO stamps VALUES ('2025-01-01 23:00+00');
TABLE days;

SET client_min_messages = warning;
DROP SCHEMA blocks CASCADE;
