-- Queries whose meaning lies in a detail have the same answers and errors with a view as without.
-- The second expected file is for a server built without ICU.
SELECT NOT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS lacks_icu \gset
\if :lacks_icu
\quit
\endif
\i test/lib/rewrite.sql

SET random_page_cost = 0.5;
CREATE TABLE sales (day date, shop int, code text COLLATE "C", units int, paid money, at timestamp)
	PARTITION BY RANGE (day);
CREATE TABLE sales_all PARTITION OF sales DEFAULT;
INSERT INTO sales SELECT date '2023-03-01' + i % 200, i % 5, (ARRAY['q', 'R', 's'])[i % 3 + 1], i % 5, 1,
						 timestamp '2023-03-01' + i % 200 * interval '1 min'
FROM generate_series(1, 3000) i;
CREATE INDEX ON sales (day);
ANALYZE sales;
SELECT create_view('shops', 'SELECT shop, count(*), sum(units) AS units, sum(paid) AS paid FROM sales GROUP BY 1'),
	   create_view('codes', 'SELECT code, 7 AS seven, count(units), avg(units) FROM sales GROUP BY 1, 2'),
	   create_view('months', $$SELECT date_trunc('month', day::timestamp), count(*) FROM sales GROUP BY 1$$),
	   create_view('days', $$SELECT date_trunc('day', at), count(*) FROM sales GROUP BY 1$$);

-- A collation that the column does not have, and that ignores case.
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
SELECT served($$SELECT sum(units) FILTER (WHERE code COLLATE caseless = 'r'),
					   avg(units) FILTER (WHERE code < 'r' COLLATE caseless),
					   sum(CASE WHEN code COLLATE caseless > 'q' THEN units ELSE 0 END),
					   max(code COLLATE caseless) FROM sales$$);

-- What a total row makes NULL: neither an outer query's column, nor a constant that is also a key.
SELECT served($$SELECT z.* FROM generate_series(1, 2) AS g,
				LATERAL (SELECT alias, g, sum(paid) FROM (SELECT g AS alias, paid FROM sales) AS s GROUP BY ROLLUP (1)) AS z$$);
SELECT served('SELECT code, 7 AS a, 7 AS b, count(units) FROM sales GROUP BY ROLLUP (1, 2)');

-- This format has the minutes.
SELECT served($$SELECT to_char(at, 'mMIW'), count(*) FROM sales GROUP BY 1$$),
	   served($$SELECT to_char(at, 'Dy dd Mon'), count(*) FROM sales GROUP BY 1$$);

-- A key counts once for each of its rows.
SELECT served('SELECT count(shop), sum(shop), avg(shop::int2), sum(shop::int8), avg(shop / 4.0), count((shop, NULL)) FROM sales');

-- An outer condition does not see the groups that WHERE leaves out.
SELECT served(format('SELECT * FROM (SELECT shop, sum(units) FROM sales WHERE %s GROUP BY 1) AS s WHERE 1800 / sum = 1', hides))
FROM unnest(ARRAY['shop NOT IN (0, 10, 20, 30, 40, 50)',
				  'shop NOT IN (SELECT 0) OR shop IN (10, 20, 30, 40, 50, 60)']) AS hides;

-- Bounds from the query's own WITH, and at the ends of their types.
SELECT served($$WITH since AS (SELECT date '2023-04-29' AS day) SELECT count(*) FROM sales WHERE day > (TABLE since)$$);
SET TimeZone = 'Asia/Tokyo';
SELECT bound, bool_and(served(format('SELECT count(*) FROM sales WHERE day %s (SELECT %s)', operator, bound)) ~ '^months')
FROM unnest(ARRAY[$$date '999999-01-01'$$, $$timestamptz '294276-12-31 23:00+00'$$,
				  $$timestamptz '4714-11-24 00:00+00 BC'$$, $$date 'infinity'$$]) AS bound,
	 unnest(ARRAY['<', '<=', '>', '>=']) AS operator
GROUP BY 1 ORDER BY bound COLLATE "C";
SELECT served($$SELECT count(*) FROM sales WHERE day < (SELECT date '999999-01-01')$$);
SELECT near_bound(1, true);

-- The end of a range has times that the clock skipped, and then earlier ones.
SET TimeZone = 'Europe/Lisbon';
CREATE TABLE ticks AS SELECT timestamp '2023-03-20' + i * interval '2 min' AS at FROM generate_series(1, 5000) i;
CREATE INDEX ON ticks (at);
ANALYZE ticks;
SELECT create_view('tocks', 'SELECT at::date, count(*) FROM ticks GROUP BY 1');
\set early 'SELECT count(*) FROM ticks WHERE at < timestamptz ''2023-03-26 01:20+00'''
SELECT reads(:'early'), answer(:'early') = answer_without_indexes(:'early');
SET TimeZone = 'UTC';

-- A cursor goes backward if it would have, also when its plan is made again as it starts.
BEGIN;
DECLARE sorted CURSOR FOR SELECT shop, count(*) FROM sales GROUP BY 1 ORDER BY 1;
FETCH 2 sorted;
FETCH PRIOR sorted;
-- It keeps its tables in use.
TRUNCATE sales_all;
ROLLBACK;
BEGIN;
SET LOCAL enable_indexscan = off;
SET LOCAL enable_hashagg = off;
SELECT FROM alter_view('shops', rewrite => false);
SELECT create_view('unfilled', 'SELECT shop, count(*) FROM sales GROUP BY 1', wait => false);
DECLARE sorted CURSOR FOR SELECT shop, count(*) FROM sales GROUP BY 1 ORDER BY 1;
FETCH 3 sorted;
FETCH BACKWARD 2 sorted;
ROLLBACK;

-- A group that overflows fails only the queries that want it.
INSERT INTO sales (shop, paid) VALUES (4, 8e16);
INSERT INTO sales (shop, paid) VALUES (4, 8e16);
SELECT served(query) FROM unnest(ARRAY[
	'SELECT sum(paid) FILTER (WHERE shop < 4) FROM sales',
	'SELECT sum(paid) FROM sales WHERE shop % 4 = 1',
	'SELECT sum(paid) FROM sales JOIN (VALUES (1), (2)) AS few (shop) USING (shop)',
	'SELECT sum(paid) FROM sales WHERE shop = 1',
	'SELECT shop, sum(units) FROM sales GROUP BY 1',
	'SELECT sum(paid) FROM sales']) AS query;
DROP TABLE sales CASCADE;

-- A join that is cut into its own groups still has totals.
CREATE TABLE rates AS SELECT i AS shop, i AS rate FROM generate_series(1, 3) i;
CREATE TABLE sales AS SELECT i % 4 AS shop, i AS units, repeat('.', 400) AS note FROM generate_series(1, 3000) i;
ALTER TABLE rates ADD PRIMARY KEY (shop);
CREATE INDEX ON sales (shop);
ANALYZE rates, sales;
\set rated 'SELECT sales.shop, count(*), sum(units / rate) FROM sales JOIN rates USING (shop) GROUP BY 1'
SELECT create_view('rated', :'rated');
SELECT detail FROM explain_view('rated') WHERE topic = 'plan';
SELECT served(:'rated');

-- An unmerged row on which it fails, and the ways to leave that row out.
UPDATE rates SET rate = 0 WHERE shop = 2;
SELECT served(query) FROM unnest(ARRAY[
	'SELECT sum(units / rate) FILTER (WHERE shop <> 2) FROM sales JOIN rates USING (shop)',
	'SELECT sum(CASE WHEN shop <> 2 THEN units / rate END) FROM sales JOIN rates USING (shop)',
	:'rated' || ' HAVING sales.shop <> 2',
	'SELECT * FROM (' || :'rated' || ') AS r WHERE shop <> 2',
	:'rated']) AS query;

CALL clean_up();
