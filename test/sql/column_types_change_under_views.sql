-- ALTER COLUMN TYPE passes under every kind of view.
-- The second expected file is for a server that does not preload the library.
SELECT current_setting('shared_preload_libraries') !~ 'matview_ch' AS lacks_statements \gset
\if :lacks_statements
\quit
\endif
CREATE SCHEMA retyped;
SET search_path = retyped, matview_ch;
SET TimeZone = 'UTC';
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE ROLE regress_retyped_other;

CREATE FUNCTION types(view regclass) RETURNS text LANGUAGE sql RETURN (
	SELECT string_agg(format('%s %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
	FROM pg_attribute WHERE attrelid = view AND attnum > 0 AND NOT attisdropped);
CREATE VIEW differences AS
	SELECT view, c.* FROM views, check_view(relation) AS c WHERE database = 'retyped' AND view !~ 'kept|log';

CREATE TABLE orders (shop varchar(5), item int, qty smallint, at timestamp) PARTITION BY RANGE (at);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
CREATE TABLE orders_2 PARTITION OF orders DEFAULT;
CREATE TABLE items (item int, name varchar(5));
CREATE TABLE sums (shop varchar(20), qty int);
SELECT set_engine('sums', 'summing', order_by => 'shop');
INSERT INTO items VALUES (1, 'pen'), (2, 'ink');

CREATE MATERIALIZED VIEW daily WITH (matview_ch.live, matview_ch.row_filter = $$shop <> 'x'$$) AS
	SELECT shop, at::date AS day, sum(coalesce(qty, 0)) AS qty, max(qty) AS most FROM orders GROUP BY 1, 2;
CREATE MATERIALIZED VIEW shops WITH (matview_ch.live, matview_ch.row_filter = 'true') AS
	SELECT shop, sum(qty) AS qty FROM daily GROUP BY 1;
CREATE MATERIALIZED VIEW kept WITH (matview_ch.live, matview_ch.on_change = keep_history) AS
	SELECT lower(shop) AS shop, at::date AS day, sum(qty) FILTER (WHERE qty > 0) AS qty, uniq(item) AS items
	FROM orders GROUP BY 1, 2;
CREATE MATERIALIZED VIEW named WITH (matview_ch.live) AS
	SELECT name, sum(qty) AS qty FROM orders JOIN items ON items.item = orders.item GROUP BY 1;
CREATE VIEW recent AS SELECT shop, qty FROM orders WHERE at >= '2025-02-01';
CREATE MATERIALIZED VIEW feed WITH (matview_ch.target = sums) AS SELECT shop, sum(qty) AS qty FROM orders GROUP BY 1;
CREATE MATERIALIZED VIEW log WITH (matview_ch.refresh = 'MANUAL APPEND INCREMENTAL') AS SELECT shop, qty FROM orders;
INSERT INTO orders VALUES ('a', 1, 1, '2025-01-05'), ('a', 2, 2, '2025-02-05'), ('b', 1, 4, '2025-02-05');
CREATE MATERIALIZED VIEW copy WITH (matview_ch.refresh = 'MANUAL') AS TABLE recent;
CREATE MATERIALIZED VIEW on_copy WITH (matview_ch.live) AS SELECT shop, sum(qty) FROM copy GROUP BY 1;
ALTER MATERIALIZED VIEW copy RENAME qty TO amount;
CREATE VIEW board WITH (security_barrier) AS SELECT shop, most FROM daily;
CREATE VIEW top AS SELECT max(most) AS most, min(shop) AS shop FROM board;
GRANT USAGE ON SCHEMA retyped TO regress_retyped_other;
GRANT SELECT ON board TO regress_retyped_other;
ALTER VIEW top OWNER TO regress_retyped_other;
COMMENT ON COLUMN daily.shop IS 'where';
CREATE INDEX daily_most ON daily (most);

-- A longer varchar leaves all that is stored as it is.
CREATE TABLE files AS
	SELECT relname, relfilenode FROM pg_class WHERE relnamespace = 'retyped'::regnamespace AND relname ~ '_rows$';
ALTER TABLE orders ALTER shop TYPE varchar(12) USING shop::varchar(12);
ALTER TABLE items ALTER name TYPE text;
SELECT types('daily'), types('shops'), types('copy'), types('board') \gx
ALTER TABLE orders ALTER shop TYPE text;
ALTER TABLE sums ALTER shop TYPE text;
SELECT relname AS made_anew FROM files WHERE (relname, relfilenode) NOT IN (SELECT relname, relfilenode FROM pg_class);
INSERT INTO items VALUES (3, 'a much longer name');
INSERT INTO orders VALUES ('a shop with a very long name', 3, 8, '2025-02-06');
REFRESH MATERIALIZED VIEW copy;
TABLE differences;

-- Other changes refill, and cast the history.
DELETE FROM sums;
DROP TABLE orders_1;
SELECT rebuild_view('feed', 'true');
ALTER TABLE sums ALTER qty TYPE numeric;
ALTER TABLE orders ALTER qty TYPE numeric(10, 2), ALTER item TYPE bigint;
INSERT INTO orders VALUES ('a', 2, 0.25, '2025-02-05'), ('a', 1, 0.5, '2025-01-05');
REFRESH MATERIALIZED VIEW copy;
REFRESH MATERIALIZED VIEW log;
TABLE differences;
SELECT * FROM kept ORDER BY 1, 2;
SELECT * FROM daily ORDER BY 1, 2;
SELECT sum(qty) FROM log;
TABLE top;
SELECT types('daily'), types('copy'), types('top'), types('feed'), col_description('daily'::regclass, 1),
	   to_regclass('daily_most') AS index, reloptions
FROM pg_class WHERE oid = 'board'::regclass \gx

-- New values cannot be had for rows that are gone.
ALTER TABLE orders ALTER qty TYPE numeric USING qty * 100;
ALTER TABLE orders ALTER item TYPE text;
SELECT rebuild_view('kept', 'true');
ALTER TABLE orders ALTER qty TYPE numeric USING qty * 100;
SELECT * FROM check_view('kept');
SELECT * FROM differences WHERE view !~ 'feed|copy';

-- An engine's key and ttl
SELECT set_engine('sums', ttl => $$'2100-01-01'::timestamptz + qty * interval '1 s'$$);
ALTER TABLE sums ALTER shop TYPE char(1) USING left(shop, 1), ALTER qty TYPE float8;
SELECT optimize('sums');
SELECT * FROM sums ORDER BY 1;
DROP VIEW feed;

-- A target of the user's
CREATE TABLE totals (shop varchar(30), n int);
CREATE MATERIALIZED VIEW counted WITH (matview_ch.refresh = 'MANUAL', matview_ch.target = totals) AS
	SELECT shop, count(*) AS n FROM orders GROUP BY 1;
ALTER TABLE totals RENAME n TO orders;
ALTER TABLE totals ALTER orders TYPE bigint;
ALTER TABLE totals ALTER orders TYPE date USING NULL;
REFRESH MATERIALIZED VIEW counted;
SELECT types('counted'), sum(n) FROM counted;

-- What cannot follow is named as the user knows it, and nothing is changed.
ALTER TABLE orders ALTER qty TYPE text;
ALTER TABLE items ALTER item TYPE text;
CREATE MATERIALIZED VIEW snapshot AS SELECT most FROM daily;
ALTER TABLE orders ALTER qty TYPE float8;
DROP MATERIALIZED VIEW snapshot;
CREATE VIEW unrelated AS SELECT item FROM items;
ALTER TABLE items ALTER item TYPE bigint;
SELECT count(*) AS hidden FROM pg_depend WHERE refobjsubid > 1600;

-- A command that removes a view on its way
ALTER TABLE orders DROP item CASCADE, ALTER qty TYPE float8;
SELECT view, status FROM views WHERE database = 'retyped' ORDER BY 1;
SELECT * FROM check_view('shops');

-- History whose keys become equal, whose sums change their kind, and whose states widen
CREATE TABLE readings (at timestamp, sensor int, level real, n int);
INSERT INTO readings VALUES ('2025-01-01 01:00', 1, 1.5, 1), ('2025-01-01 02:00', 2, 2, 2);
CREATE MATERIALIZED VIEW levels WITH (matview_ch.live, matview_ch.on_change = keep_history) AS
	SELECT at, sum(level) AS level, sum(n) AS n, argMax(sensor, sensor) AS highest, groupUniqArray(sensor) AS sensors
	FROM readings GROUP BY 1;
TRUNCATE readings;
ALTER TABLE readings ALTER at TYPE date, ALTER sensor TYPE bigint, ALTER level TYPE numeric, ALTER n TYPE float8;
INSERT INTO readings VALUES ('2025-01-01', 5000000000, 0.25, 0.5);
TABLE levels;
ALTER TABLE readings ALTER sensor TYPE text;

-- A live view that joins one whose columns move, and a view with a rule of its own
CREATE MATERIALIZED VIEW sizes WITH (matview_ch.live) AS SELECT item, count(*) AS n FROM items GROUP BY 1;
CREATE MATERIALIZED VIEW joining WITH (matview_ch.live) AS
	SELECT name, sum(n) FROM items JOIN sizes USING (item) GROUP BY 1;
CREATE OR REPLACE VIEW sizes AS SELECT 'x' AS tag, 1.5 * count(*) AS n, item FROM items GROUP BY 3;
SELECT * FROM joining ORDER BY 1;
CREATE VIEW writable AS SELECT n FROM sizes;
CREATE RULE nothing AS ON INSERT TO writable WHERE NEW.n > 0 DO INSTEAD NOTHING;
CREATE OR REPLACE VIEW sizes AS SELECT 'x' AS tag, count(*) AS n, item FROM items GROUP BY 3;

-- A view that is kept in slices
CREATE TABLE people (id int PRIMARY KEY, name varchar(5));
CREATE TABLE visits (person int, minutes int);
INSERT INTO people VALUES (1, 'ann'), (2, 'bo');
INSERT INTO visits VALUES (1, 10), (1, 20), (3, 5);
CREATE MATERIALIZED VIEW medians WITH (matview_ch.live) AS
	SELECT name, percentile_disc(0.5) WITHIN GROUP (ORDER BY minutes) AS median
	FROM people FULL JOIN visits ON id = person GROUP BY 1;
CREATE INDEX medians_median ON medians (median);
CREATE VIEW longest AS SELECT max(median) FROM medians;
ALTER TABLE people ALTER name TYPE varchar(20);
SELECT status FROM views WHERE relation = 'medians'::regclass;
ALTER TABLE visits ALTER minutes TYPE numeric USING minutes / 4.0, ALTER person TYPE bigint;
INSERT INTO people VALUES (3, 'christopher');
SELECT * FROM check_view('medians');
SELECT round(max, 2), to_regclass('medians_median') FROM longest;

DROP SCHEMA retyped CASCADE;
DROP ROLE regress_retyped_other;
