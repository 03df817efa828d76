-- Views that are kept in slices: their plans, what a change costs them, and their life.
\i test/lib/live.sql
SET client_min_messages = notice;
SET max_parallel_workers_per_gather = 0;
CREATE TYPE state AS ENUM ('open', 'paid');
CREATE TABLE tenants (id int PRIMARY KEY, zone text);
CREATE TABLE products (id int PRIMARY KEY, category text);
CREATE TABLE orders (id int PRIMARY KEY, tenant int, placed timestamptz, state state, note text);
CREATE TABLE items (order_id int, product int, qty int, price numeric(8, 2));
CREATE INDEX ON orders (tenant);
CREATE INDEX ON orders (placed);
CREATE INDEX ON items (order_id);
INSERT INTO tenants SELECT i, (ARRAY['Asia/Tokyo', 'America/Lima'])[1 + i % 2] FROM generate_series(1, 100) i;
INSERT INTO products SELECT i, 'c' || i % 5 FROM generate_series(1, 200) i;
INSERT INTO orders SELECT i, 1 + i % 100, timestamptz '2025-01-01 00:00Z' + i * interval '10 min', 'paid'
FROM generate_series(1, 3000) i;
INSERT INTO items SELECT 1 + i / 3, 1 + i * 7 % 200, 1 + i % 4, i % 50 FROM generate_series(0, 8999) i;
VACUUM ANALYZE tenants, products, orders, items;

CREATE FUNCTION work(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
	RETURN format('%s slices, whole query: %s', jsonb_path_query_first(plan, 'strict $.**."Recomputed Slices"'),
				  jsonb_path_query_first(plan, 'strict $.**."Ran Whole Query"'));
END $$;

-- The plan does not depend on the order of FROM, and names the index that it lacks.
CALL keep('revenue', $$
	SELECT placed::date AS day, category, sum(qty * price) AS revenue, max(price)
	FROM products p JOIN items i ON i.product = p.id JOIN orders o ON o.id = i.order_id GROUP BY 1, 2 $$);
SELECT topic, detail FROM explain_view('revenue') WHERE topic IN ('plan', 'slice key', 'missing index');
SELECT detail FROM explain_view($$
	SELECT placed::date, category, sum(qty * price) FROM items, orders o, products p
	WHERE o.id = order_id AND p.id = product GROUP BY 1, 2 $$) WHERE topic = 'plan';
SELECT total_bytes < pg_table_size('items') / 2 AS is_small FROM views WHERE view = 'revenue';
CREATE INDEX ON items (product);

CALL keep('best', $$
	SELECT tenant, percentile_cont(0.5) WITHIN GROUP (ORDER BY price) AS median, sum(qty) AS qty
	FROM orders o JOIN items i ON i.order_id = o.id GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 3 $$);
CALL keep('baskets', $$
	SELECT o.id, jsonb_agg(i ORDER BY product) AS items, json_agg(qty ORDER BY product) AS amounts, sum(100 / qty) AS share
	FROM orders o JOIN items i ON i.order_id = o.id GROUP BY 1 $$);
CALL keep('unsold', $$ SELECT id FROM products WHERE id NOT IN (SELECT product FROM items WHERE price > 48) $$);
CALL keep('local_days', $$
	SELECT tenant, (placed AT TIME ZONE zone)::date AS day, count(*) FROM orders o JOIN tenants t ON t.id = tenant GROUP BY 1, 2 $$);
CALL keep('latest', $$ SELECT DISTINCT ON (tenant) tenant, o.id, state, zone FROM orders o FULL JOIN tenants t ON t.id = tenant
					   ORDER BY tenant, placed DESC, t.id $$);
CALL keep('median', $$ SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY price) FROM items $$);
CALL keep('recent', $$ SELECT state, count(*) FROM orders WHERE placed > now() - interval '1 hour' GROUP BY 1 $$);
CALL keep('firsts', $$ SELECT tenant, min(placed) AS first, count(*) AS orders FROM orders GROUP BY 1 $$);
CALL keep('cohorts', $$ SELECT first::date AS day, count(*), avg(orders) FROM firsts GROUP BY 1 $$);
SELECT view, plan FROM views ORDER BY 1;

-- A change costs its own slices, and one that the query cannot see costs nothing.
UPDATE items SET qty = qty + 1 WHERE order_id = 7;
UPDATE orders SET note = 'unused';
SELECT view, unmerged_rows, groups_to_recompute FROM views WHERE plan <> 'totals' ORDER BY 1;
SELECT work('TABLE revenue'), work('TABLE baskets'), work('SELECT * FROM baskets WHERE id = 8');
INSERT INTO orders VALUES (3001, NULL, now(), 'open'), (3002, 5, now() - interval '2 hours', 'open');
INSERT INTO items VALUES (3001, NULL, 1, 49), (3002, 3, 2, 49);
UPDATE tenants SET zone = 'UTC' WHERE id = 5;
SELECT verify();

-- Past what that would cost, a reader runs the query.
UPDATE items SET price = price + 1;
SELECT work('TABLE revenue'), work('TABLE baskets');
SELECT verify();

-- ORDER BY ... LIMIT gets its index, and any column can have one.
SELECT create_index('baskets', 'share');
SELECT count(*) FROM pg_indexes WHERE tablename = '_mv_best_rows' AND indexdef LIKE '%DESC%';
DELETE FROM items WHERE order_id = 9 AND qty > 1;
SET enable_seqscan = off;
SELECT id FROM baskets WHERE share = 100 AND id < 20;
RESET enable_seqscan;
CALL keep('ranks', 'SELECT product, rank() OVER (ORDER BY sum(qty)) FROM items GROUP BY 1');
CALL keep('by_zone', 'SELECT zone, count(*) FROM orders JOIN tenants t ON t.id = tenant GROUP BY 1');
SELECT view, plan FROM views WHERE view IN ('ranks', 'by_zone') ORDER BY 1;
SELECT create_index('ranks', 'rank');
SELECT create_index('by_zone', 'zone, count');
SELECT view, plan FROM views WHERE view IN ('ranks', 'by_zone') ORDER BY 1;
SELECT verify();
DROP VIEW ranks, by_zone;

-- An error in the query fails no writer, no other slice's merge, and only the reads that need it.
INSERT INTO items VALUES (11, 1, 0, 1), (12, 1, 100, 1);
SELECT optimize('baskets');
SELECT status, unmerged_rows FROM views WHERE view = 'baskets';
SELECT share FROM baskets WHERE id = 12;
SELECT share FROM baskets WHERE id = 11;
DELETE FROM items WHERE qty = 0;
SELECT verify();
SELECT status, unmerged_rows FROM views WHERE view = 'baskets';

-- A trigger that reads the view in the middle of a statement sees what the query would.
CREATE FUNCTION compare() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE NOTICE '% differences', (SELECT count(*) FROM differences());
	RETURN NULL;
END $$;
CREATE TRIGGER a_compare AFTER UPDATE ON products FOR EACH ROW EXECUTE FUNCTION compare();
UPDATE products SET category = 'new' WHERE id = 1;
DROP TRIGGER a_compare ON products;

-- What changes a query's meaning without a write is followed.
CREATE VIEW paid AS SELECT * FROM orders WHERE state = 'paid';
CREATE FUNCTION band(numeric) RETURNS numeric IMMUTABLE RETURN floor($1 / 10);
CALL keep('bands', $$ SELECT tenant, string_agg(DISTINCT band(price)::text, ',') FROM paid p JOIN items ON order_id = p.id GROUP BY 1 $$);
CREATE OR REPLACE VIEW paid AS SELECT o.* FROM orders o JOIN tenants t ON t.id = tenant WHERE zone = 'UTC';
SELECT differences();
UPDATE tenants SET zone = 'UTC' WHERE id = 6;
SELECT differences();
CREATE OR REPLACE FUNCTION band(numeric) RETURNS numeric IMMUTABLE RETURN floor($1 / 20);
SELECT differences();
CREATE OR REPLACE VIEW paid AS SELECT * FROM orders WHERE random() < 0.5;
ALTER TABLE items ADD COLUMN gift boolean DEFAULT true;
SELECT differences();
ALTER TABLE tenants DISABLE TRIGGER matview_ch_update;
UPDATE tenants SET zone = 'UTC' WHERE id = 7;
SELECT differences();
SELECT optimize('local_days'), status FROM views WHERE view = 'local_days';
ALTER TABLE tenants ENABLE TRIGGER matview_ch_update;
DELETE FROM _mv_revenue_slices;
TRUNCATE products;
SELECT verify();
INSERT INTO products SELECT i, 'd' || i % 5 FROM generate_series(1, 200) i;
ALTER TABLE items ALTER price TYPE numeric(10, 3);
SELECT verify();

-- A new final step refills nothing.  History takes the other plan, if that can keep the query.
SELECT pg_relation_filenode('_mv_best_rows') AS file \gset
UPDATE items SET qty = 90 WHERE order_id = 20;
UPDATE queries SET query = replace(query, 'LIMIT 3', 'LIMIT 5') WHERE name = 'best';
SELECT alter_view('best', query => query) FROM queries WHERE name = 'best';
SELECT pg_relation_filenode('_mv_best_rows') = :file AS same_table, count(*) FROM best;
SELECT alter_view('best', on_change => 'keep_history');
SELECT alter_view('local_days', on_change => 'keep_history');
SELECT plan FROM views WHERE view = 'local_days';
SELECT alter_view('latest', query => '');
SELECT status, (SELECT count(*) FROM latest) FROM views WHERE view = 'latest';
SELECT alter_view('latest', query => query) FROM queries WHERE name = 'latest';
ALTER VIEW unsold RENAME TO left_over;
UPDATE queries SET name = 'left_over' WHERE name = 'unsold';
UPDATE items SET product = 4 WHERE product IS NULL;
SELECT verify();

-- Its owner needs the rights of each table, and its readers get none on what it stores.
CREATE ROLE regress_sliced_owner;
CREATE ROLE regress_sliced_reader;
GRANT CREATE ON SCHEMA live TO regress_sliced_owner;
GRANT SELECT ON orders, tenants TO regress_sliced_owner;
GRANT TRIGGER ON orders TO regress_sliced_owner;
SET ROLE regress_sliced_owner;
\set query 'SELECT zone, array_agg(o.id ORDER BY o.id) AS ids FROM orders o JOIN tenants t ON t.id = tenant WHERE o.id < 4 GROUP BY 1'
SELECT create_view('theirs', :'query');
RESET ROLE;
GRANT TRIGGER ON tenants TO regress_sliced_owner;
SET ROLE regress_sliced_owner;
SET client_min_messages = warning;
SELECT create_view('theirs', :'query', row_filter => $$zone <> 'Asia/Tokyo'$$);
GRANT SELECT ON theirs TO regress_sliced_reader;
RESET ROLE;
UPDATE tenants SET zone = 'Europe/Oslo' WHERE id = 4;
SET ROLE regress_sliced_reader;
SELECT * FROM theirs ORDER BY 1;
TABLE _mv_theirs_rows;
TABLE _mv_theirs_inbox;
SELECT * FROM explain_view('theirs');
SELECT groups_to_recompute IS NULL FROM views WHERE view = 'theirs';
RESET ROLE;
ALTER TABLE tenants ENABLE ROW LEVEL SECURITY;
REVOKE SELECT ON tenants FROM regress_sliced_owner;
UPDATE tenants SET zone = 'secret' WHERE id = 4;
TABLE theirs;
SELECT status FROM views WHERE view = 'theirs';
SELECT count(*) FROM _mv_theirs_inbox AS entry WHERE entry::text LIKE '%secret%';

-- When the last view of a table goes, so do the triggers.
DROP VIEW theirs, latest, local_days, bands;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'tenants'::regclass;
-- Tables that have been loaded and not yet analyzed do not get a slice for each row.
CREATE TABLE new_orders WITH (autovacuum_enabled = off) AS
	SELECT i AS id, timestamptz '2025-01-01' + i * interval '3 min' AS placed FROM generate_series(1, 8000) i;
CREATE TABLE new_products WITH (autovacuum_enabled = off) AS
	SELECT i AS id, 'c' || i % 5 AS category FROM generate_series(1, 500) i;
CREATE TABLE new_items WITH (autovacuum_enabled = off) AS
	SELECT 1 + i / 3 AS order_id, 1 + i % 500 AS product, i % 90 AS price FROM generate_series(0, 23999) i;
CREATE UNIQUE INDEX ON new_orders (id);
CREATE UNIQUE INDEX ON new_products (id);
CREATE INDEX ON new_items (order_id);
SELECT keep_quietly($$
	SELECT placed::date, category, sum(price)
	FROM new_items JOIN new_orders o ON o.id = order_id JOIN new_products p ON p.id = product GROUP BY 1, 2 $$);
SELECT total_bytes < pg_table_size('new_items') / 2 AS is_small FROM views WHERE definition ~ 'new_items';
CALL clean_up();
DROP ROLE regress_sliced_owner, regress_sliced_reader;
