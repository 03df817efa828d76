-- A view that joins serves the queries that have its joins, however they are written.
\i test/lib/rewrite.sql

CREATE TABLE makers (maker int PRIMARY KEY, country text);
CREATE TABLE parts (part int PRIMARY KEY, maker int, kind text, grams int NOT NULL);
CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, parent int);
CREATE TABLE lines (id int, part int, pieces int, boxes int, price numeric(6, 2));
CREATE INDEX ON orders (at);
CREATE INDEX ON orders (parent);
CREATE INDEX ON lines (id);
CREATE INDEX ON lines (part);
INSERT INTO makers SELECT i, 'country ' || i % 2 FROM generate_series(0, 3) i;
INSERT INTO parts SELECT i, i % 4, 'kind ' || i % 3, i FROM generate_series(1, 400) i;
INSERT INTO orders SELECT i, timestamptz '2024-01-01' + i * interval '5 min', i / 2 FROM generate_series(1, 3000) i;
INSERT INTO lines SELECT 1 + i / 3, 1 + i * 7 % 410, i % 9, 1 + i % 2, i % 100 / 8.0 FROM generate_series(0, 8999) i;
ANALYZE makers, parts, orders, lines;

SELECT create_view('takings', $$
	SELECT at::date AS day, kind, p.maker, count(*), sum(price * pieces), max(grams), avg(pieces / boxes)
	FROM lines JOIN orders USING (id) JOIN parts AS p USING (part) GROUP BY 1, 2, 3$$);
SELECT plan FROM views WHERE view = 'takings';
INSERT INTO lines VALUES (7, 7, 7, 7, 7);
UPDATE parts SET kind = 'new' WHERE part = 9;

\set kinds 'SELECT kind, sum(price * pieces) FROM parts p, orders o, lines l WHERE p.part = l.part AND o.id = l.id GROUP BY 1'
SELECT served(:'kinds');
SELECT served($$SELECT at::date, kind, maker, max(grams) FROM orders JOIN (parts JOIN lines USING (part)) USING (id) GROUP BY 1, 2, 3$$);
SELECT served($$SELECT country, count(*) FROM makers JOIN parts USING (maker) JOIN lines USING (part) JOIN orders USING (id) GROUP BY 1$$);
SELECT served($$SELECT count(*) FROM lines JOIN orders USING (id) JOIN parts USING (part) WHERE at > '2024-01-01 23:00' AND kind <> 'kind 1'$$);

-- Other joins give other rows.
SELECT served($$SELECT count(*) FROM lines JOIN orders USING (id)$$);
SELECT served($$SELECT count(*) FROM lines JOIN orders USING (id) LEFT JOIN parts USING (part)$$);
SELECT served($$SELECT count(*) FROM lines JOIN orders ON parent = lines.id JOIN parts USING (part)$$);
SELECT served($$SELECT count(*) FROM lines JOIN orders USING (id) JOIN parts USING (part) WHERE grams > pieces$$);

-- A row on which the view's query fails is no concern of a query that does not.
BEGIN;
INSERT INTO lines VALUES (8, 8, 8, 0, 8);
SELECT served(:'kinds');
SELECT served($$SELECT avg(pieces / boxes) FROM lines JOIN orders USING (id) JOIN parts USING (part)$$);
ROLLBACK;

-- Each of its tables must be its owner's, and it must not be waiting for a refill.
CREATE ROLE regress_clerk;
BEGIN;
GRANT ALL ON SCHEMA rewriting TO regress_clerk;
GRANT ALL ON parts TO regress_clerk;
ALTER TABLE lines OWNER TO regress_clerk;
ALTER TABLE orders OWNER TO regress_clerk;
ALTER VIEW takings OWNER TO regress_clerk;
SELECT served(:'kinds');
ROLLBACK;
DROP ROLE regress_clerk;
BEGIN;
TRUNCATE orders;
SELECT served(:'kinds');
ROLLBACK;
DROP VIEW takings;

-- Left joins, and a column of one table for its equal in another.
SELECT create_view('stock', $$
	SELECT at::date AS day, kind, country, count(*), sum(grams) FROM orders JOIN lines USING (id)
	LEFT JOIN parts USING (part) LEFT JOIN makers ON makers.maker = parts.maker AND country <> 'country 0' GROUP BY 1, 2, 3$$);
\set stock 'lines l JOIN orders USING (id) LEFT JOIN parts p ON p.part = l.part LEFT JOIN makers m ON p.maker = m.maker'
SELECT served(format($$SELECT country, count(*), count(grams) FROM %s AND country <> 'country 0' WHERE kind IS NULL GROUP BY 1$$, :'stock'));
SELECT served(format($$SELECT kind, avg(grams) FROM %s AND country <> 'country 0' WHERE at >= '2024-01-01 23:00' GROUP BY 1$$, :'stock'));
SELECT served(format($$SELECT country, count(*) FROM %s GROUP BY 1$$, :'stock'));
SELECT create_view('families', $$
	SELECT a.parent / 500 AS family, b.at::date, count(*) FROM orders a JOIN orders b ON b.parent = a.id JOIN lines ON lines.id = a.id GROUP BY 1, 2$$);
SELECT served($$SELECT x.at::date, count(*) FROM orders x, lines, orders y WHERE lines.id = x.parent AND x.parent = y.id GROUP BY 1$$);
SELECT served($$SELECT y.at::date, count(*) FROM orders x, lines, orders y WHERE lines.id = x.parent AND x.parent = y.id GROUP BY 1$$);
SELECT create_view('by_part', $$SELECT parts.part, sum(pieces) FROM lines JOIN parts USING (part) JOIN orders USING (id) WHERE at > now() - interval '99 years' GROUP BY 1$$);
SELECT served($$SELECT lines.part, sum(pieces) FROM lines JOIN parts USING (part) JOIN orders USING (id) WHERE at > now() - interval '99 years' GROUP BY 1$$);

SELECT topic, detail FROM explain_view(:'kinds') WHERE topic ~ '^view ' ORDER BY 1;
SELECT detail AS proposal FROM explain_view(:'kinds') WHERE topic = 'proposal' \gset
:proposal
SELECT served(:'kinds');

CALL clean_up();
