-- A refreshed join into a table with defaults, read by a plain view and an incremental one.
CREATE TABLE moves (sku String, bin String, change Int32) ENGINE = MergeTree ORDER BY sku;
CREATE TABLE products (sku String, title Nullable(String), minimum UInt16) ENGINE = ReplacingMergeTree ORDER BY sku;
CREATE TABLE shortages (sku String, title String DEFAULT 'unknown', missing Int64, urgent Bool DEFAULT missing > 5) ENGINE = MergeTree ORDER BY sku;
CREATE MATERIALIZED VIEW times_short ENGINE = SummingMergeTree ORDER BY sku AS SELECT sku, count() AS n FROM shortages GROUP BY sku;
INSERT INTO products VALUES ('a', 'Anchor', 10), ('b', NULL, 3), ('c', 'Cleat', 1);
INSERT INTO products VALUES ('c', 'Cleat', 9);
INSERT INTO moves VALUES ('a', 'x', 20), ('a', 'y', -12), ('b', 'x', 1), ('d', 'x', -1);
CREATE MATERIALIZED VIEW check_stock REFRESH AFTER 1 YEAR RANDOMIZE FOR 1 HOUR SETTINGS refresh_retries = 0 APPEND TO shortages EMPTY AS
SELECT sku, title, minimum - held AS missing
FROM (SELECT * FROM products FINAL) AS p FULL JOIN (SELECT sku, sum(change) AS held FROM moves GROUP BY sku) AS m USING sku
WHERE missing > 0;
CREATE VIEW urgent AS SELECT DISTINCT sku, missing / 2 AS half FROM shortages WHERE urgent;
SYSTEM REFRESH VIEW check_stock;
SYSTEM WAIT VIEW check_stock;
INSERT INTO moves VALUES ('a', 'x', 2);
SYSTEM REFRESH VIEW check_stock;
SYSTEM WAIT VIEW check_stock;
SELECT * FROM shortages ORDER BY sku;
SELECT * FROM urgent;
SELECT * FROM times_short FINAL ORDER BY n, sku;
