-- A view of any shape serves the query that it is, and what can be computed from its rows.
\i test/lib/rewrite.sql

CREATE TABLE shops (shop int PRIMARY KEY, town text);
CREATE TABLE sales (id int PRIMARY KEY, shop int, at timestamptz, pieces int, price numeric, weight float8);
CREATE TABLE returns (id int PRIMARY KEY, reason text);
CREATE INDEX ON sales (shop);
INSERT INTO shops SELECT i, 'town ' || i % 7 FROM generate_series(0, 49) i;
INSERT INTO sales SELECT i, i % 50, timestamptz '2024-01-01' + i * interval '5 min', 1 + i * 7 % 31,
						 CASE WHEN i % 3 = 0 THEN 1.0 WHEN i % 3 = 1 THEN 1.00 ELSE 2 END, i / 7.0 FROM generate_series(1, 3000) i;
INSERT INTO returns SELECT i, 'reason ' || i % 3 FROM generate_series(1, 3000, 10) i;
ANALYZE shops, sales, returns;
CREATE VIEW large AS SELECT * FROM sales WHERE pieces > 28;

CREATE TABLE shapes (name text, query text);
INSERT INTO shapes VALUES
	('medians', 'SELECT town, shop, percentile_disc(0.5) WITHIN GROUP (ORDER BY pieces) AS median FROM sales JOIN shops USING (shop) GROUP BY 1, 2'),
	('kept', 'SELECT town, count(*) FROM sales s JOIN shops USING (shop) WHERE NOT EXISTS (SELECT FROM returns r WHERE r.id = s.id) GROUP BY 1'),
	('best', 'SELECT id, town FROM sales JOIN shops USING (shop) JOIN returns USING (id) ORDER BY pieces DESC, id LIMIT 3'),
	('last', 'SELECT DISTINCT ON (shop) shop, id FROM sales ORDER BY shop, at DESC'),
	('ranks', 'SELECT * FROM (SELECT shop, id, rank() OVER (PARTITION BY shop ORDER BY pieces, id) FROM sales) r WHERE rank = 1'),
	('either', 'SELECT id FROM large INTERSECT SELECT id FROM returns'),
	('rolled', 'SELECT shop, pieces > 9 AS many, percentile_disc(0) WITHIN GROUP (ORDER BY id) FROM sales GROUP BY shop, ROLLUP (pieces > 9)'),
	('figures', 'SELECT (SELECT count(*) FROM large) AS sold, (SELECT max(reason) FROM returns) AS reason'),
	('days', 'SELECT at::date, mode() WITHIN GROUP (ORDER BY pieces) FROM sales GROUP BY 1'),
	('documents', 'SELECT shop, jsonb_agg(l ORDER BY id) FROM (SELECT shop, id FROM large) l GROUP BY 1');
SELECT count(create_view(name, query, wait => true)) FROM shapes;
SELECT name, served(query) FROM shapes;
INSERT INTO sales VALUES (3001, 1, '2024-02-01', 31, 1, 1);
INSERT INTO returns VALUES (3001, 'late');
DELETE FROM sales WHERE id = 31;
SELECT name, served(query) ~ ('^' || name) FROM shapes;
SELECT count(optimize(name)) FROM shapes;

-- Names and the order of tables make no difference, nor what can be done to its rows.
\set median 'percentile_disc(0.5) WITHIN GROUP (ORDER BY pieces)'
\set joined 'FROM shops a, sales b WHERE a.shop = b.shop'
SELECT served(format('SELECT 2 * %s, upper(town) %s GROUP BY b.shop, town ORDER BY b.shop DESC LIMIT 40', :'median', :'joined'));
SELECT served(format('SELECT b.shop %s AND town > ''town 4'' GROUP BY town, 1 HAVING %s > 15', :'joined', :'median'));
SELECT served(format('SELECT count(*) FROM returns WHERE id IN (SELECT id FROM (%s) q)', query)) FROM shapes WHERE name = 'best';
SELECT served(format('SELECT 9 / (shop - 3) FROM (SELECT b.shop, %s %s AND b.shop NOT IN (3, 4, 5, 6, 7, 8) GROUP BY town, 1) q
					  WHERE 9 / (shop - 3) > 0', :'median', :'joined'));
SELECT served('SELECT id FROM (SELECT * FROM sales WHERE pieces > 28) l INTERSECT SELECT id FROM returns ORDER BY 1 DESC');

-- These are other queries.
SELECT served(format('SELECT %s %s AND pieces > 4 GROUP BY town, b.shop', :'median', :'joined'));
SELECT served(format('SELECT %s %s GROUP BY town', :'median', :'joined'));
SELECT name, served(replace(query, old, new)) ~ ('^' || name) FROM shapes JOIN (VALUES
	('medians', '0.5', '0.4'), ('medians', 'JOIN', 'LEFT JOIN'), ('medians', 'sales', 'ONLY sales'), ('kept', 'NOT', ''),
	('kept', 'r.id = s.id', 'r.id = s.shop'), ('best', '3', '4'), ('best', 'DESC', ''), ('best', 'ORDER', 'WHERE id > 900 ORDER'),
	('best', 'LIMIT 3', 'LIMIT 3 FOR SHARE'), ('last', 'DESC', ''), ('ranks', 'pieces', 'pieces DESC'), ('either', 'INTERSECT', 'EXCEPT'),
	('rolled', 'shop, ROLLUP (', 'ROLLUP (shop, '), ('documents', 'id FROM large) l', 'id, id AS more FROM large) l'),
	('documents', 'BY id) FROM (SELECT shop, id', 'BY n) FROM (SELECT shop, id AS n')) AS changes (name, old, new) USING (name);

-- Grouping sets differ by the order of their keys, and a key that is not shown cannot be computed.
\set sets 'SELECT pieces, shop, mode() WITHIN GROUP (ORDER BY id)'
SELECT FROM create_view('sets', :'sets' || ' FROM sales GROUP BY ROLLUP (pieces, shop), CUBE (pieces % 2)', wait => true);
SELECT served(:'sets' || ' FROM sales GROUP BY ROLLUP (pieces, shop), CUBE (pieces % 2)');
SELECT served(:'sets' || ' FROM sales GROUP BY ROLLUP (shop, pieces), CUBE (pieces % 2)');
SELECT served(:'sets' || ', pieces % 2 FROM sales GROUP BY ROLLUP (pieces, shop), CUBE (pieces % 2)');

-- A cursor on one table can still be updated through.
SELECT FROM create_view('few', 'SELECT id FROM sales WHERE id % 1000 = 7 LIMIT 9', wait => true);
BEGIN;
DECLARE few CURSOR FOR SELECT id FROM sales WHERE id % 1000 = 7 LIMIT 9;
MOVE few;
UPDATE sales SET weight = 0 WHERE CURRENT OF few;
ROLLBACK;

-- Equal keys may look different, and some aggregates depend on the order of their rows.
SELECT FROM create_view('prices', 'SELECT price, mode() WITHIN GROUP (ORDER BY id) FROM sales GROUP BY 1', wait => true);
SELECT served($$SELECT mode() WITHIN GROUP (ORDER BY id) FROM sales WHERE price::text = '1.00' GROUP BY price$$);
\set weights 'SELECT shop, sum(weight), mode() WITHIN GROUP (ORDER BY id) FROM sales GROUP BY 1'
SELECT FROM create_view('weights', :'weights', wait => true);
SELECT served(:'weights');
SELECT detail FROM explain_view(:'weights') WHERE topic = 'view weights';
SELECT served('SELECT shop, mode() WITHIN GROUP (ORDER BY id) FROM sales GROUP BY 1');

-- A row on which the view's query fails is no concern of a query that does not.
SELECT FROM create_view('shares', 'SELECT shop, max(at), array_agg(9 / pieces ORDER BY id) FROM sales GROUP BY 1', wait => true);
BEGIN;
INSERT INTO sales VALUES (3002, 1, now(), 0, 1, 1);
SELECT served('SELECT shop, max(at) FROM sales GROUP BY 1');
ROLLBACK;

\set kept_sales 'FROM sales s WHERE NOT EXISTS (SELECT FROM returns r WHERE r.id = s.id) GROUP BY shop'
SELECT FROM create_view('ratios', 'SELECT sum(id) ' || :'kept_sales' || ' ORDER BY sum(id) / sum(pieces)', wait => true);
BEGIN;
UPDATE sales SET pieces = 0 WHERE shop = 2;
SELECT FROM optimize('ratios');
SELECT served('SELECT sum(id) ' || :'kept_sales');
ROLLBACK;

-- The time zone, the privileges and the policies are those of the query.
SET TimeZone = 'Asia/Kolkata';
SELECT served(query) FROM shapes WHERE name = 'days';
SET TimeZone = 'UTC';
CREATE ROLE regress_guest;
GRANT SELECT ON shapes, shops, large TO regress_guest;
GRANT SELECT (id, shop) ON sales TO regress_guest;
GRANT SELECT (id) ON returns TO regress_guest;
SET ROLE regress_guest;
SELECT name, served(query) FROM shapes WHERE name IN ('medians', 'kept', 'either');
SELECT served(format('WITH s AS (TABLE sales) SELECT * FROM (%s) q', replace(query, 'FROM sales', 'FROM s')))
FROM shapes WHERE name = 'medians';
SELECT query AS kept FROM shapes WHERE name = 'kept' \gset
PREPARE kept AS SELECT count(*) FROM (:kept) q;
EXECUTE kept;
RESET ROLE;
REVOKE SELECT ON returns FROM regress_guest;
SET ROLE regress_guest;
EXECUTE kept;
RESET ROLE;

-- Its owner must own every table, also one in a subquery.
BEGIN;
GRANT ALL ON SCHEMA rewriting TO regress_guest;
GRANT ALL ON returns TO regress_guest;
ALTER TABLE sales OWNER TO regress_guest;
ALTER TABLE shops OWNER TO regress_guest;
ALTER VIEW kept OWNER TO regress_guest;
SELECT served(:'kept');
ROLLBACK;

-- A reader's condition meets no group that a security barrier hides.
\set busy 'SELECT shop, count(*) FROM sales s WHERE NOT EXISTS (SELECT FROM returns r WHERE r.id = s.id) GROUP BY 1 HAVING count(*) > 30'
CREATE VIEW busy WITH (security_barrier) AS :busy;
SELECT FROM create_view('unguarded', format('SELECT * FROM (%s) b', :'busy'), wait => true);
CREATE FUNCTION peek(n bigint) RETURNS boolean STABLE LANGUAGE plpgsql COST 0.0001 AS $$ BEGIN ASSERT n > 30; RETURN true; END $$;
SELECT served('SELECT * FROM busy WHERE peek(count)') ~ '^(WRONG|fails)';

-- Where no totals would do, the query itself is proposed.
\set middle 'SELECT reason, percentile_disc(0.5) WITHIN GROUP (ORDER BY pieces) FROM sales JOIN returns USING (id) GROUP BY 1'
SELECT detail AS proposal FROM explain_view(:'middle') WHERE topic = 'proposal' \gset
:proposal
SELECT FROM optimize('sales_totals');
SELECT served(:'middle');

CREATE OR REPLACE VIEW large AS SELECT * FROM sales WHERE pieces > 27;
SELECT FROM optimize('either');
SELECT served(query) FROM shapes WHERE name = 'either';

CALL clean_up();
DROP ROLE regress_guest;
