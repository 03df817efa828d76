-- No view may write a value that its target's merges would make wrong, and no serial is summed.
SET search_path = public, matview_ch;
SET client_min_messages = warning;
CREATE TABLE sales (shop int, price numeric, item text);
CREATE TABLE totals (id serial PRIMARY KEY, shop int, value numeric, label text, seen date);
SELECT set_engine('totals', 'summing', order_by => 'shop');

CREATE FUNCTION outcome(query text, refresh text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM create_view('v', query, refresh, 'totals');
	RAISE 'accepted';
EXCEPTION WHEN others THEN
	RETURN SQLERRM;
END $$;

\pset format unaligned
SELECT measure, outcome(format('SELECT shop, %s FROM sales GROUP BY shop', measure))
FROM unnest(ARRAY[
	'max(price) AS value', 'round(avg(price), 2) AS value', 'uniq(item) AS value', 'count(DISTINCT item) AS value',
	'sum(price) / count(*) AS value', 'greatest(sum(price), 0) AS value', 'sqrt(sum(price)) AS value',
	'max(current_date) AS seen', 'string_agg(item, '','') AS label',
	'coalesce(sum(price), 0) * 2 / 100 - count(*) FILTER (WHERE price < 0) AS value', 'sum(abs(price)) AS value',
	'1 AS value', 'max(item) AS label', 'anyLast(item) AS label']) AS measure;
SELECT query, outcome(query)
FROM unnest(ARRAY[
	'SELECT shop, a / b AS value FROM (SELECT shop, sum(price), count(*) FROM sales GROUP BY 1) AS s (shop, a, b)',
	'WITH s AS (SELECT shop, min(price) AS value FROM sales GROUP BY 1) TABLE s',
	'SELECT shop, s.value FROM (SELECT shop, max(price) AS value FROM sales GROUP BY 1) s JOIN (VALUES (1)) v (shop) USING (shop)',
	'SELECT shop, price AS value FROM sales UNION ALL SELECT shop, max(price) FROM sales GROUP BY 1',
	'SELECT shop, price / (SELECT max(value) FROM totals) AS value FROM sales']) AS query;
SELECT refresh, outcome('SELECT shop, max(price) AS value FROM sales GROUP BY 1', refresh)
FROM unnest('{MANUAL APPEND, MANUAL}'::text[]) AS refresh;
\pset format aligned

-- With a rule it is right, and no later change takes that away.
SELECT set_engine('totals', merge_with => 'max(value)');
SELECT create_view('peaks', 'SELECT shop, max(price) AS value FROM sales GROUP BY 1', target => 'totals');
INSERT INTO sales VALUES (1, 10);
INSERT INTO sales VALUES (1, 20);
SELECT set_engine('totals', merge_with => '');
\set VERBOSITY terse
SELECT set_engine('totals', 'aggregating', order_by => 'shop');
SELECT alter_view('peaks', query => 'SELECT shop, max(price) AS value, min(current_date) AS seen FROM sales GROUP BY 1');

-- Numbers from a sequence identify rows, whenever the column gets them.
ALTER TABLE totals ADD later bigserial, ADD always int GENERATED ALWAYS AS IDENTITY, ADD plain int DEFAULT 1;
SELECT id, later, always, plain, value FROM final(NULL::totals);
ALTER TABLE totals ALTER plain SET DEFAULT nextval('totals_id_seq');
SELECT id, later, always, plain, value FROM final(NULL::totals);
SELECT optimize('totals');
SELECT id, later, always, plain, value FROM totals;

DROP VIEW peaks;
DROP TABLE sales, totals;
DROP FUNCTION outcome;
