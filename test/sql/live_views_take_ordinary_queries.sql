\i test/lib/live.sql
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE shops (shop int PRIMARY KEY, city text, rate numeric, opened timestamptz);
CREATE TABLE cities (city text, country text);
CREATE TABLE sales (id int PRIMARY KEY, unused int, ts timestamptz, shop int, item varchar(10), qty int,
					price numeric, mood mood, level positive DEFAULT 1, tags text[], extra json);
ALTER TABLE sales DROP COLUMN unused;
INSERT INTO shops VALUES (1, 'Oslo', 1.5, '2024-01-01 23:30+00'), (2, 'Oslo', 2, '2024-02-01'),
						 (3, 'Lima', NULL, '2024-03-01');
INSERT INTO cities VALUES ('Oslo', 'NO'), ('Lima', 'PE'), ('Lima', 'US');
CREATE PROCEDURE sell(first int, last int) LANGUAGE sql BEGIN ATOMIC
	INSERT INTO sales
	SELECT i, '2025-01-30'::timestamptz + i * interval '5 hours', nullif(i % 5, 0), 'item' || i % 3, i % 4,
		   (i % 6) / 2.0, (enum_range(NULL::mood))[1 + i % 2], 1 + i % 3, ARRAY['t' || i % 2, 'u'],
		   json_build_object('k', i % 2)
	FROM generate_series(first, last) AS i;
END;
CALL sell(1, 30);

-- Around keys and aggregates.
CALL keep('around', $$
	SELECT upper(item) || '!' AS item, sum(qty) * 2 + count(*) AS mix, 100.0 * count(*) FILTER (WHERE qty > 1) / count(*) AS share,
		   sum(12 / qty) FILTER (WHERE qty <> 0) AS guarded, coalesce(max(price), 0) AS top
	FROM sales GROUP BY item $$);
CALL keep('hidden_key', $$ SELECT item, count(*) FROM sales GROUP BY item, shop $$);
CALL keep('by_primary_key', $$ SELECT id, item, max(qty) FROM sales WHERE id < 10 GROUP BY id $$);
CALL keep('odd_keys', $$ SELECT mood, level, tags, 'x' AS fixed, max(mood) AS best FROM sales GROUP BY 1, 2, 3, 4 $$);
CALL keep('collated', $$ SELECT item COLLATE "C" AS item, min(item COLLATE "POSIX") FROM sales GROUP BY 1 $$);
CALL keep('busy', $$ SELECT shop FROM sales GROUP BY shop HAVING count(*) > 6 AND min(qty) = 0 $$);
CALL keep('enough', $$ SELECT count(*) FROM sales HAVING sum(qty) > 50 $$);
CALL keep('pairs', $$ SELECT DISTINCT shop, item FROM sales $$);
CALL keep('latest', $$ SELECT DISTINCT ON (shop) shop, id FROM sales ORDER BY shop, ts DESC, id $$);
CALL keep('sizes', $$ SELECT DISTINCT count(*) FROM sales GROUP BY item, shop $$);
CALL keep('copies', $$ SELECT item, price, extra FROM sales WHERE qty > 0 $$);
CALL keep('numbered', $$ SELECT item, row_number() OVER (PARTITION BY item) FROM sales $$);
CALL keep('ranked', $$
	SELECT item, sum(qty), rank() OVER (ORDER BY sum(qty) DESC), sum(sum(qty)) OVER () AS overall
	FROM sales GROUP BY 1 $$);
CALL keep('top_two', $$ SELECT shop, sum(id) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2 OFFSET 1 $$);
CALL keep('rolled', $$
	SELECT item, shop, grouping(item, shop), count(*), avg(qty), uniq(id) FROM sales GROUP BY ROLLUP (item, shop) $$);
CALL keep('distincts', $$
	SELECT item, sum(DISTINCT qty), avg(DISTINCT qty), count(DISTINCT shop), sum(qty) AS total FROM sales GROUP BY 1 $$);
CALL keep('listed', $$ SELECT shop, generate_series(1, count(*) / 4) FROM sales GROUP BY 1 $$);
CALL keep('shadowed', $$ SELECT -id AS id, qty AS key_3 FROM sales ORDER BY sales.id LIMIT 3 $$);
CALL keep('shadowed_key', $$ SELECT -id AS key_2 FROM sales ORDER BY id LIMIT 3 $$);
CALL keep('shadowed_distinct', $$ SELECT DISTINCT ON (s.qty) qty / 2 AS qty FROM sales s $$);
CALL keep('never_rolled', $$ SELECT item, grouping(item), count(*) FROM sales GROUP BY item $$);

-- What has one value in each group can be used after grouping, in subqueries too.
CALL keep('dependent', $$ SELECT s.*, count(h.shop) FROM sales s LEFT JOIN shops h USING (shop) GROUP BY s.id $$);
CALL keep('dependent_inside', $$
	SELECT id, (SELECT city FROM shops WHERE shop = s.shop), sum(DISTINCT qty) FROM sales s GROUP BY id $$);
CALL keep('domain_inside', $$
	SELECT level, (SELECT city FROM shops WHERE shop = level), sum(DISTINCT qty) FROM sales GROUP BY level $$);
CALL keep('computed_inside', $$
	SELECT half, (SELECT city FROM shops WHERE shop = half), sum(DISTINCT id)
	FROM (SELECT qty / 2 AS half, id FROM sales) AS s GROUP BY half $$);
CALL keep('rolled_inside', $$
	SELECT shop, (SELECT city FROM shops WHERE shop = s.shop), count(*) FROM sales s GROUP BY ROLLUP (shop) $$);

-- Other tables are joined on reading.
CALL keep('guarded_on', $$
	SELECT city, sum(12 / qty) FROM sales s JOIN shops h ON h.shop = s.shop AND qty <> 0 GROUP BY 1 $$);
CALL keep('collated_on', $$
	SELECT count(*) FROM sales JOIN (SELECT city COLLATE "POSIX" FROM shops) AS h ON upper(item COLLATE "C") < city $$);
CALL keep('by_city', $$
	SELECT city, count(*), sum(qty), avg(qty), min(id), uniq(item) FROM sales JOIN shops USING (shop) GROUP BY 1 $$);
CALL keep('by_country', $$
	SELECT c.country, s.ts::date AS day, count(*), count(c.city) AS placed, sum(s.qty * h.rate) AS gross,
		   avg(h.rate), max(h.rate * s.qty), sum(s.qty) FILTER (WHERE h.shop = 1) AS first_shop,
		   count(DISTINCT h.city) AS cities
	FROM sales s LEFT JOIN shops h ON h.shop = s.shop AND s.qty > 0 LEFT JOIN cities c ON c.city = h.city
	GROUP BY 1, 2 $$);
CALL keep('comma', $$
	SELECT shops.shop, shops.city, sum(qty) FROM sales, shops
	WHERE sales.shop = shops.shop AND qty > 1 AND city <> 'Lima' GROUP BY shops.shop $$);
CALL keep('joined_rows', $$ SELECT j.city, j.item FROM (sales NATURAL JOIN shops) AS j $$);
CALL keep('semi', $$
	SELECT item, count(*), (SELECT count(*) FROM cities WHERE length(item) > 2) AS cities FROM sales
	WHERE shop IN (SELECT shop FROM shops WHERE city = 'Oslo')
	  AND NOT EXISTS (SELECT FROM shops WHERE shops.shop = sales.qty + 2)
	GROUP BY 1 $$);
CALL keep('by_tag', $$ SELECT tag, sum(qty) FROM sales, unnest(tags) AS tag GROUP BY 1 $$);
CALL keep('with_itself', $$
	SELECT a.item, count(*) FROM sales a JOIN sales b ON b.id = a.qty GROUP BY 1 $$);

-- Subqueries and WITH.
CALL keep('through', $$
	WITH big AS (SELECT item AS name, qty * 2 AS twice, shop FROM sales WHERE qty > 1)
	SELECT name, city, sum(twice) FROM (SELECT * FROM big) AS s JOIN shops USING (shop) GROUP BY 1, 2 $$);
CALL keep('best', $$
	SELECT * FROM (SELECT shop, item, rank() OVER (PARTITION BY shop ORDER BY sum(id) DESC) FROM sales GROUP BY 1, 2) AS r
	WHERE rank = 1 $$);
CALL keep('steps', $$
	WITH big AS (SELECT * FROM sales WHERE qty > 0), counted AS (SELECT shop, count(*) AS n FROM big GROUP BY 1),
		 placed AS (SELECT *, rank() OVER (ORDER BY n) FROM counted)
	SELECT * FROM placed WHERE rank < 3 $$);
CALL keep('read_twice', $$
	WITH shops AS (SELECT * FROM sales WHERE qty > 0), odd AS (SELECT * FROM shops WHERE id % 2 = 1)
	SELECT item, count(*), (SELECT count(*) FROM odd) AS overall FROM odd GROUP BY 1 $$);
CALL keep('rolled_through', $$
	SELECT month, day, count(*) FROM (SELECT date_trunc('month', ts) AS month, ts::date AS day FROM sales) AS s
	GROUP BY ROLLUP (month, day) $$);
CALL keep('typical', $$ SELECT avg(n) FROM (SELECT count(*) AS n FROM sales GROUP BY shop) AS s $$);

-- Users' aggregates, whatever they are called.
CREATE FUNCTION times(numeric, numeric) RETURNS numeric LANGUAGE plpgsql STRICT AS 'BEGIN RETURN $1 * $2; END';
CREATE AGGREGATE live.sum(numeric) (sfunc = times, stype = numeric, combinefunc = times);
CREATE FUNCTION span_add(int[], int) RETURNS int[] LANGUAGE sql STRICT RETURN ARRAY[least($1[1], $2), greatest($1[2], $2)];
CREATE FUNCTION span_join(int[], int[]) RETURNS int[] LANGUAGE sql STRICT RETURN ARRAY[least($1[1], $2[1]), greatest($1[2], $2[2])];
CREATE FUNCTION span_width(int[]) RETURNS int LANGUAGE sql RETURN $1[2] - $1[1];
CREATE AGGREGATE span(int) (sfunc = span_add, stype = int[], combinefunc = span_join, finalfunc = span_width,
							initcond = '{NULL,NULL}');
CALL keep('custom', $$ SELECT item, live.sum(level::numeric), span(id) FROM sales GROUP BY 1 $$);
CALL keep('custom_joined', $$
	SELECT live.sum(level::numeric), span(id) FILTER (WHERE city = 'Oslo') FROM sales JOIN shops USING (shop) $$);
CALL keep('states', $$ SELECT shop, uniqState(item), sumState(qty) FROM sales GROUP BY 1 $$);
SELECT verify();

CALL sell(31, 60);
INSERT INTO sales (id, item, qty, price) VALUES (100, 'item1', 1, 1.0), (101, 'item1', 1, 1.000);
UPDATE sales SET shop = 3, qty = 0 WHERE id % 7 = 0;
DELETE FROM sales WHERE id % 11 = 0 OR id < 3;
SELECT verify();
UPDATE shops SET city = 'Lima', rate = 3 WHERE shop = 2;
INSERT INTO shops VALUES (4, 'Oslo', 1);
DELETE FROM cities WHERE country = 'US';
SELECT verify();
SELECT count(*) FROM queries, check_view(name);

-- check_view allows for rounding and for the order of rows, and for nothing else.
SELECT create_view('rounded', $$
	SELECT item, sum(id / 10.0::float8), round(avg(id / 7.0::float8)::numeric, 14) AS mean, sumState(id / 3.0::float8),
		   anyLast(id), groupArray(id) FROM sales GROUP BY 1 $$);
UPDATE sales SET id = id + 1000 WHERE id % 2 = 0;
SELECT count(*) FROM check_view('rounded');
BEGIN;
SELECT optimize('rounded');
ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
ALTER EVENT TRIGGER matview_ch_ddl_end DISABLE;
ALTER TABLE _mv_rounded_rows DISABLE TRIGGER ALL;
UPDATE _mv_rounded_rows SET sum_1 = sum_1 + 0.001 WHERE key_1 = 'item1';
SELECT problem, "row" -> 'item' FROM check_view('rounded') ORDER BY 1;
ROLLBACK;
DELETE FROM sales;
SELECT verify();

-- Writers and readers with other settings get the view's.
DROP VIEW by_country, rolled_through;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
CALL keep('tokyo', $$
	SELECT ts::date AS day, ts::date::text AS written, to_char(max(ts), 'HH24') AS last_hour,
		   max(ts)::date AS last_day, 'on ' || count(*) AS label
	FROM sales GROUP BY 1, 2 $$);
CALL keep('opened', $$ SELECT opened::date, count(*) FROM sales JOIN shops USING (shop) GROUP BY 1 $$);
SET TimeZone = 'America/Lima';
SET DateStyle = ISO;
CALL sell(1, 6);
DELETE FROM sales WHERE id = 6;
SELECT * FROM tokyo ORDER BY day;
SELECT * FROM opened ORDER BY 1;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
SELECT verify();

-- Constants and partition bounds keep their values under settings that print them ambiguously.
BEGIN;
DELETE FROM queries;
SET LOCAL TimeZone = 'Asia/Shanghai';
SET LOCAL extra_float_digits = 0;
CREATE TABLE readings (ts timestamptz, value float8) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM ('2025-01-01') TO ('2025-01-03');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2025-01-03') TO ('2025-02-01');
INSERT INTO readings SELECT '2025-01-01'::timestamptz + i * interval '1 hour', 0.1::float8 + 0.2
FROM generate_series(1, 80) AS i;
CALL keep('shanghai', $$
	SELECT date_trunc('hour', ts), count(*), max(ts)::date >= '2025-01-02'::timestamptz AS recent
	FROM readings WHERE ts > '2025-01-01 12:00' AND value = '0.30000000000000004' GROUP BY 1 $$);
SELECT verify();
DROP TABLE late;
SELECT verify();
ROLLBACK;

-- What cannot be kept right is refused by name, and leaves nothing behind.
CREATE VIEW plain_view AS SELECT * FROM sales;
CREATE UNLOGGED TABLE scratch (a int);
CREATE FUNCTION looks_up(int) RETURNS text LANGUAGE sql STABLE RETURN (SELECT city FROM shops WHERE shop = $1);
SELECT refusal(query) FROM (VALUES
	('SELECT random() < 0.5, count(*) FROM sales GROUP BY 1'),
	('SELECT count(*) FROM sales WHERE item = current_setting(''role'')'),
	('SELECT looks_up(shop), count(*) FROM sales GROUP BY 1'),
	('SELECT count(*) FROM sales TABLESAMPLE SYSTEM (5)'),
	('SELECT xmin::text, count(*) FROM sales GROUP BY 1'),
	('SELECT id FROM sales FOR UPDATE'),
	('SELECT count(*) FROM scratch'),
	('SELECT count(*) FROM _mv_around_rows'),
	('SELECT count(*) FROM pg_class'),
	('SELECT count(*), count(id) FROM sales'),
	('SELECT missing FROM sales'),
	('SELECT count(*) FROM missing'),
	('DELETE FROM sales'),
	('SELECT 1 FROM sales; DROP TABLE sales')) AS refused (query);
SELECT count(*) FROM pg_class WHERE relname LIKE '%refused%';

-- What totals of one table cannot keep is kept in slices.
SELECT count(keep_quietly(query)) FROM (VALUES
	('SELECT count(*) FROM sales WHERE ts > now()'),
	('SELECT count(*) FROM sales WHERE ts > current_date'),
	('SELECT age(ts), count(*) FROM sales GROUP BY 1'),
	('SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY qty) FROM sales'),
	('SELECT array_agg(id ORDER BY id) FROM sales'),
	('SELECT xmlagg(xmltext) FROM (SELECT NULL::xml AS xmltext FROM sales) AS s'),
	('SELECT corr(qty, id) FROM sales'),
	('SELECT argMax(mood, id) FROM sales'),
	('SELECT stddev(rate) FROM sales JOIN shops USING (shop)'),
	('SELECT count(*) FROM sales RIGHT JOIN shops USING (shop)'),
	('SELECT count(*) FROM sales FULL JOIN shops USING (shop)'),
	('SELECT shop FROM sales UNION ALL SELECT shop FROM shops'),
	('SELECT count(*) FROM (SELECT * FROM sales ORDER BY id LIMIT 5) AS s'),
	('SELECT 1 AS one, count(*) + 1 AS n FROM sales GROUP BY ROLLUP (1)'),
	('SELECT a, b FROM (SELECT shop AS a, shop AS b FROM sales) AS s GROUP BY GROUPING SETS (a, b)'),
	('SELECT shop + 1 FROM (SELECT shop, shop + 1 AS next FROM sales) AS s GROUP BY ROLLUP (shop, next)'),
	('SELECT item FROM sales GROUP BY id, ROLLUP (shop)'),
	('SELECT to_jsonb(s) FROM (SELECT item, count(*) FROM sales GROUP BY 1) AS s'),
	('SELECT count(*) FROM sales WHERE ts::date > ALL (SELECT opened FROM shops)'),
	('SELECT count(*) FROM generate_series(1, 3)'),
	('SELECT 1 AS one'),
	('SELECT count(*) FROM ONLY sales'),
	('SELECT count(sales) FROM sales'),
	('SELECT count(*) FROM plain_view')) AS sliced (query);
CALL sell(101, 110);
UPDATE sales SET qty = qty + 1, shop = shop + 1 WHERE id % 4 = 0 AND qty < 7;
SELECT verify();

-- An error in a view's expression rolls the insert back, and names the view.
CALL keep('fragile', $$ SELECT sum(100 / (qty - 9)) FROM sales $$);
\set SHOW_CONTEXT errors
INSERT INTO sales (id, qty) VALUES (200, 1), (201, 9);
\set SHOW_CONTEXT never
INSERT INTO sales (id, qty) VALUES (200, 1);
SELECT verify();
CALL clean_up();
