-- A query on a table is answered from a live view where that gives the same answer, and only there.
\i test/lib/rewrite.sql

CREATE TABLE sales (id int NOT NULL, at timestamptz NOT NULL, shop int, item varchar(8), buyer int,
	cents int, rate numeric, kg float8, paid bool, wait interval) PARTITION BY RANGE (at);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2024-05-01');
CREATE TABLE sales_2 PARTITION OF sales DEFAULT;
CREATE INDEX ON sales (at);
CREATE TABLE shops AS SELECT i AS shop, 'zone ' || i / 2 AS zone, i + 1 AS staff FROM generate_series(0, 3) i;
INSERT INTO sales
SELECT i, timestamptz '2024-04-29 18:00' + i * interval '29 s', nullif(i % 3, 2), ('{tea, Tea}'::text[])[1 + i / 3 % 2],
	   i % 1501, nullif(i % 89, 7), CASE i % 2 WHEN 0 THEN 2.5 ELSE 2.50 END, i / 7.0, i % 900 > 0, i * interval '1 ms'
FROM generate_series(1, 8000) i;
SELECT num_nonnulls(
	create_view('hourly', $$SELECT shop, item, date_trunc('hour', at) AS hour, count(*) AS n, avg(cents), min(cents),
		max(cents), count(DISTINCT buyer) AS buyers, uniq(buyer), quantile(cents), stddev(cents), bool_and(paid),
		sum(wait), count(*) FILTER (WHERE paid) AS paid, avg(kg) AS kg FROM sales GROUP BY 1, 2, 3$$),
	create_view('dear', $$SELECT shop, count(*) FROM sales WHERE cents > 40 GROUP BY 1$$),
	create_view('commonest', $$SELECT cents, count(*) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2$$),
	create_view('rates', $$SELECT rate, count(*), uniq(id) FROM sales GROUP BY 1$$));
ANALYZE;

-- Some changes stay unmerged.
INSERT INTO sales VALUES (0, '2024-05-01 10:30', 1, 'tea', 1, 60, 2.5, 1, true, '1 s');
DELETE FROM sales WHERE id = 4000;

-- Keys, and what follows from them.
SELECT served($$SELECT shop, item, date_trunc('hour', at), count(DISTINCT buyer), avg(cents) FROM sales GROUP BY 1, 2, 3$$);
SELECT served($$SELECT item, date_trunc('hour', at), max(cents) FROM sales WHERE shop = 1 GROUP BY 1, 2 HAVING 100 / count(*) > 4$$);
SELECT served($$SELECT shop, count(*), min(cents), max(cents) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(*), sum(cents) FROM sales WHERE shop = 77$$);
SELECT served($$SELECT upper(item), sum(cents) FROM sales WHERE shop IN (0, 1) OR shop IS NULL GROUP BY 1$$);
SELECT served($$SELECT DISTINCT item FROM sales$$);
SELECT served($$SELECT DISTINCT count(*) / 100, item FROM sales GROUP BY item, shop$$);
SELECT served($$SELECT count(*) FROM sales WHERE cents = 30$$);
SELECT served($$SELECT count(*) FROM sales WHERE shop = 0 AND 40 < cents$$);
SELECT served($$SELECT count(*) FROM sales WHERE rate = 2.5$$);

-- Buckets and fields of time.
SELECT served($$SELECT date_trunc('month', at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT at::date, to_char(at, 'YYYY-MM'), count(*) FROM sales GROUP BY 1, 2$$);
SELECT served($$SELECT date_bin('4 h', at, '2024-01-01 01:00'), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT extract(hour FROM at), date_part('dow', at), count(*) FROM sales GROUP BY 1, 2$$);
SELECT served($$SELECT (at AT TIME ZONE 'Asia/Tokyo')::date, count(*) FROM sales GROUP BY 1$$);

-- Ranges.
SELECT served($$SELECT count(*) FROM sales WHERE at >= '2024-04-30' AND at < '2024-05-02'$$);
SELECT served($$SELECT shop, avg(cents), count(DISTINCT buyer) FROM sales WHERE at >= '2024-04-29 22:50' GROUP BY 1$$);
SELECT served($$SELECT count(*) FROM sales WHERE at BETWEEN '2024-04-30' AND '2024-05-02'$$);
SELECT served($$SELECT 1 FROM sales, shops WHERE at > '2024-04-29 10:10' AND staff = 1 GROUP BY zone$$);
SELECT served($$SELECT count(*) FILTER (WHERE at < date '2024-05-01'), count(*) FROM sales$$);
SELECT served($$SELECT count(*) FROM sales WHERE at < now()$$);
SELECT served($$SELECT count(*) FROM sales WHERE at > (SELECT max(at) - interval '50 h' FROM sales)$$);
SELECT served($$SELECT count(*) FROM sales WHERE at > '-infinity' AND at < 'infinity'$$);

-- Aggregates.
SELECT served($$SELECT item, avg(cents), var_pop(cents), bool_and(paid), avg(wait), count(id), count(1) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(DISTINCT item), max(shop), sum(shop), avg(shop), count(shop) FROM sales$$);
SELECT served($$SELECT count(*) FILTER (WHERE item = 'tea'), count(*) FILTER (WHERE shop = 1 AND paid) FROM sales$$);
SELECT served($$SELECT sum(CASE WHEN shop = 1 THEN cents ELSE 0 END), max(CASE WHEN shop = 0 THEN cents END) FROM sales$$);
SELECT served($$SELECT shop, uniq(buyer), quantile(cents, 0.9) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(DISTINCT buyer) FROM sales$$);

-- Not if the distinct values may be more than a state holds, as they would if each had a megabyte.
BEGIN;
SET LOCAL seq_page_cost = 0.001;
SELECT served($$SELECT count(DISTINCT buyer) FROM sales$$);
UPDATE pg_statistic SET stawidth = 1e6 WHERE starelid = 'sales'::regclass;
SELECT served($$SELECT count(DISTINCT buyer) FROM sales$$);
ROLLBACK;

-- What is on top.
SELECT served($$SELECT item, rank() OVER (ORDER BY sum(cents)) FROM sales GROUP BY 1 HAVING count(*) > 3 ORDER BY 2 LIMIT 1$$);
SELECT served($$SELECT shop, at::date, grouping(shop, at::date), count(*) FROM sales GROUP BY CUBE (1, 2) HAVING shop IS NULL$$);
SELECT served($$SELECT shop, (SELECT zone FROM shops WHERE shops.shop = sales.shop), sum(cents) FROM sales GROUP BY 1$$);

-- Joins and subqueries.
SELECT served($$SELECT zone, count(*), sum(staff), sum(cents) FROM shops JOIN sales USING (shop) GROUP BY 1$$);
SELECT served($$SELECT zone, count(*), count(zone) FROM shops RIGHT JOIN sales USING (shop) GROUP BY 1$$);
SELECT served($$SELECT c, count(*) FROM sales, regexp_split_to_table(item, '') AS c GROUP BY 1$$);
SELECT served($$SELECT count(*) FROM sales WHERE shop IN (SELECT shop FROM shops WHERE staff > 1)$$);
SELECT served($$SELECT zone, (SELECT sum(cents) FROM sales WHERE sales.shop = shops.shop) FROM shops$$);
SELECT served($$SELECT d, (SELECT count(*) FROM sales WHERE at >= d AND shop = 1) FROM unnest('{2024-04-30 01:30, 2024-05-01}'::timestamptz[]) d$$);
SELECT served($$SELECT max(n) FROM (SELECT shop, count(*) AS n FROM sales GROUP BY 1) AS s$$);
SELECT served($$WITH s AS (SELECT *, at::date AS day FROM sales WHERE shop = 1), t AS (SELECT day, sum(cents) FROM s GROUP BY 1) TABLE t$$);
SELECT served($$SELECT count(*) FROM sales WHERE cents > 40 UNION ALL SELECT max(cents) FROM sales WHERE item = 'tea' UNION ALL SELECT max(id) FROM sales$$);
CREATE VIEW teas AS SELECT s.*, zone FROM sales AS s JOIN shops USING (shop) WHERE item = 'tea';
SELECT served($$SELECT zone, min(cents) FROM teas GROUP BY 1$$);

-- The columns have the same types.
CREATE TABLE copied AS SELECT item, count(*), sum(cents), avg(shop), min(item) FROM sales GROUP BY 1;
SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'copied'::regclass AND attnum > 0 ORDER BY attnum;

-- EXPLAIN names the view.
CREATE FUNCTION plan(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE 'EXPLAIN (VERBOSE) ' || query; END $$;
SELECT bool_or(line ~ ' dear\M') FROM plan('SELECT count(*) FROM sales WHERE cents > 40') AS line;

-- The cheapest plan wins, and that may be the table's.
SELECT served($$SELECT count(*) FROM sales$$);
SELECT served($$SELECT count(*) FROM sales WHERE at >= '2024-05-01 10:20' AND at < '2024-05-01 10:21'$$);
SELECT create_view('indexed', 'SELECT id, shop, sum(buyer) FROM sales GROUP BY 1, 2'),
	   create_view('smaller', 'SELECT id / 2, id, sum(buyer) FROM sales WHERE id < 5000 GROUP BY 1, 2');
SELECT served($$SELECT sum(buyer) FROM sales WHERE id = 1234$$);
DROP VIEW indexed, smaller, commonest;

-- A view has the totals beneath its LIMIT, but nothing finer than its keys.
SELECT served($$SELECT date_trunc('minute', at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT date_bin('4 h', at, '2024-01-01 01:20'), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT extract(minute FROM at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(*) FILTER (WHERE at < '2024-05-01 00:01') FROM sales$$);
SELECT served($$SELECT min(at) FROM sales WHERE shop = 1$$);
SELECT served($$SELECT max(cents) FROM sales WHERE buyer > 5$$);
SELECT served($$SELECT count(*) FROM sales WHERE cents > 39$$);
SELECT served($$SELECT count(*) FROM sales WHERE cents > 41$$);
SELECT served($$SELECT rate::text, count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT sum(rate) FROM sales$$);
SELECT served($$SELECT count(DISTINCT id) FROM sales$$);
SELECT served($$SELECT length(string_agg(item, '')) FROM sales$$);
SELECT served($$SELECT count(*) FROM shops LEFT JOIN sales USING (shop)$$);
SELECT served($$SELECT count(*) FROM shops FULL JOIN sales USING (shop)$$);
SELECT served($$SELECT count(*) FROM ONLY sales$$);
SELECT served($$SELECT count(*) FROM sales TABLESAMPLE BERNOULLI (50) REPEATABLE (1)$$);
SELECT served($$SELECT count(*) FROM sales WHERE random() < 2$$);
SELECT served($$SELECT tableoid::regclass, count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(*) FROM (SELECT FROM sales FOR SHARE) AS s$$);
SELECT served($$SELECT count(*) FROM (SELECT FROM sales LIMIT 5000) AS s$$);

-- Floats, only when asked.
SELECT served($$SELECT avg(kg)::numeric(9, 4) FROM sales$$);
SELECT served($$SELECT max(abs(kg)) FROM sales$$);
SET matview_ch.rewrite_float_sums = on;
SELECT served($$SELECT avg(kg)::numeric(9, 4) FROM sales$$);
RESET matview_ch.rewrite_float_sums;

-- Hours of UTC make no days of Kathmandu, and weeks no months.
SET TimeZone = 'Asia/Kathmandu';
SELECT served($$SELECT at::date, count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT date_trunc('hour', at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT count(*) FROM sales WHERE at >= '2024-04-30'$$);

-- They make those of Chicago, unless a row is from when its clocks went by the sun.
SET TimeZone = 'America/Chicago';
SELECT served($$SELECT at::date, count(*) FROM sales GROUP BY 1$$);
INSERT INTO sales (id, at) VALUES (0, '1850-06-01 05:55+00');
SELECT served($$SELECT at::date, count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT at::date, count(*) FROM sales WHERE at >= '2000-01-01' GROUP BY 1$$);
SET TimeZone = 'UTC';

-- A view that rolls up another serves too.
SELECT create_view('daily', $$SELECT shop, hour::date, sum(n) AS n, max(max), sum(paid) AS paid FROM hourly GROUP BY 1, 2$$);
SELECT served($$SELECT at::date, count(*), max(cents), count(*) FILTER (WHERE paid) FROM sales WHERE shop = 0 GROUP BY 1$$);
DROP VIEW daily, hourly;
SELECT create_view('weekly', $$SELECT date_trunc('week', at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT extract(week FROM at), count(*) FROM sales GROUP BY 1$$);
SELECT served($$SELECT date_trunc('month', at), count(*) FROM sales GROUP BY 1$$);

-- Keys of other types, and statements of other kinds.
CREATE DOMAIN grade AS int CHECK (VALUE > 0);
CREATE TABLE posts (grade grade, tags text[], score float8, code char(3), seen int8, twice int GENERATED ALWAYS AS (grade * 2) STORED);
CREATE TABLE drafts () INHERITS (posts);
INSERT INTO posts SELECT 1 + i % 2, ARRAY['a', chr(98 + i % 3)], 0.0::float8 * (i % 2 - 0.5), 'x', 1700000000 + i * 60 FROM generate_series(1, 3000) i;
INSERT INTO drafts VALUES (3, '{z}', 1, 'y', 0);
SELECT create_view('kinds', $$SELECT grade, tags, score, code, twice, date_trunc('day', to_timestamp(seen)), count(*) FROM posts GROUP BY 1, 2, 3, 4, 5, 6$$);
ANALYZE posts;
SELECT served($$SELECT grade, pg_typeof(grade), twice, count(*) FROM posts WHERE 'b' = ANY (tags) AND score < 1 GROUP BY 1, 3$$);
SELECT served($$SELECT unnest(tags), code || '.', count(*) FROM posts GROUP BY 1, 2$$);
SELECT served($$SELECT date_trunc('year', to_timestamp(seen)), count(*) FROM posts GROUP BY 1$$);
SELECT served($$SELECT score::text, count(*) FROM posts GROUP BY 1$$);
SELECT served($$SELECT count(*), count(DISTINCT b.grade) FROM posts AS a JOIN posts AS b ON b.seen = 0 AND a.grade < b.grade$$);
SELECT served($$SELECT x, y, count(*) FROM (SELECT grade AS x, grade AS y FROM posts) AS s GROUP BY GROUPING SETS (x, y)$$);
SELECT served($$SELECT (SELECT max(grade)) FROM posts$$);
SELECT reads($$INSERT INTO posts (grade, seen) SELECT grade, count(*) FROM posts WHERE code = 'y' GROUP BY 1$$);
SELECT reads($$UPDATE shops SET staff = (SELECT count(*) FROM posts WHERE grade = shop)$$);
SELECT array_agg(staff ORDER BY shop) FROM shops;

-- Through the dialect, whose avg() is of floats: exact while their sums are.
SELECT execute($$CREATE TABLE clicks (ts DateTime, site UInt32, ms UInt64) ENGINE = MergeTree ORDER BY ts$$);
INSERT INTO clicks SELECT timestamptz '2024-01-30' + i * interval '1 min', i % 2, i FROM generate_series(1, 5000) i;
SELECT create_view('click_days', rtrim(translate($$SELECT toDate(ts) AS day, site, count() AS n, avg(ms) AS mean FROM clicks GROUP BY day, site$$), E';\n'));
SELECT rtrim(translate($$SELECT toYYYYMM(ts) AS m, toMonday(ts) AS w, countIf(site = 1), avg(ms) FROM clicks GROUP BY m, w$$), E';\n') AS query \gset
SELECT served(:'query');
BEGIN;
SELECT seq_scan AS scans FROM pg_stat_xact_user_tables WHERE relname = 'clicks' \gset
SELECT execute($$SELECT toStartOfMonth(ts) AS m, count() FROM clicks GROUP BY m ORDER BY m$$);
SELECT seq_scan - :scans FROM pg_stat_xact_user_tables WHERE relname = 'clicks';
COMMIT;
INSERT INTO clicks VALUES ('2024-01-30', 0, 1e17);
SELECT served(:'query');

CALL clean_up();
