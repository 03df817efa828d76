-- Totals, subtotals, filled gaps, and the rarer clauses and joins.
CREATE TABLE sales (day Date, shop String, item Nullable(String), n UInt8, price Decimal(6, 2)) ENGINE = MergeTree ORDER BY (day, shop);
INSERT INTO sales VALUES ('2025-01-30', 'east', 'tea', 1, 2.5), ('2025-01-30', 'west', NULL, 4, 1), ('2025-02-02', 'east', 'jam', 2, 4), ('2025-02-03', 'east', 'tea', 7, 2.5), ('2025-02-03', 'west', 'tea', 250, 2);

SELECT shop, upper(shop), sum(n), max(shop) FROM sales GROUP BY shop WITH TOTALS ORDER BY shop;
SELECT item, count(), uniqExact(shop) FROM sales WHERE n > 1 OR n = 1 GROUP BY 1 WITH TOTALS HAVING count() = 1 ORDER BY item LIMIT 1 FORMAT CSVWithNames;
SELECT toMonth(day) AS month, month + 1, avg(n) FROM sales WHERE 0 GROUP BY month WITH TOTALS;
SELECT count() FROM sales WITH TOTALS FORMAT JSONEachRow;
SELECT shop, item, sum(n), grouping(shop, item) AS g FROM sales GROUP BY ROLLUP(shop, item) ORDER BY g, shop, item;
SELECT n % 2 AS odd, toMonth(day) AS month, odd + month, sum(n % 2) FROM sales GROUP BY odd, month WITH CUBE ORDER BY ALL;
SELECT shop, day, min(price) FROM sales GROUP BY GROUPING SETS ((shop), (day), ()) HAVING shop != 'west' ORDER BY ALL;

SELECT day, sum(n), 'sold' FROM sales GROUP BY day ORDER BY day WITH FILL;
SELECT shop, day, sum(n) FROM sales GROUP BY shop, day ORDER BY shop DESC, day WITH FILL FROM toDate('2025-02-01') TO toDate('2025-02-05') STEP 2;
SELECT day, shop, price FROM sales WHERE shop = 'east' ORDER BY day WITH FILL FROM toDate('2025-01-29') INTERPOLATE (price);
SELECT day, shop, price FROM sales WHERE shop = 'west' ORDER BY day DESC WITH FILL STEP -3 INTERPOLATE;
SELECT day, shop, price FROM sales WHERE shop = 'east' ORDER BY day WITH FILL FROM toDate('2025-01-29') INTERPOLATE (shop AS 'none', price);
SELECT day FROM sales WHERE n = 1 ORDER BY day WITH FILL TO toDate('2025-05-01') STEP INTERVAL 1 MONTH;
SELECT shop FROM sales ORDER BY n WITH FILL STEP 100, shop;
SELECT n FROM sales ORDER BY n WITH FILL LIMIT 3 OFFSET 2;
SELECT n FROM sales WHERE 0 ORDER BY n WITH FILL FROM 1 TO 3;
SELECT n FROM sales WHERE 0 ORDER BY n WITH FILL;
SELECT DISTINCT day FROM sales ORDER BY day WITH FILL STEP 2;
SELECT groupArray(x) FROM (SELECT n / 2 AS x FROM sales WHERE n < 5 ORDER BY x WITH FILL STEP 0.4);
SELECT toDateTime(day, 'Europe/Rome') AS t FROM sales WHERE n = 2 ORDER BY t WITH FILL TO toDateTime('2025-02-02 03:00:00', 'Europe/Rome') STEP INTERVAL 1 HOUR;
SELECT n FROM sales ORDER BY n WITH FILL STEP 0; -- error

SELECT day FROM sales ORDER BY day LIMIT 1 WITH TIES;
SELECT DISTINCT ON (shop) shop, n FROM sales ORDER BY n DESC;
SELECT shop, n, rank() OVER (PARTITION BY shop ORDER BY n) AS place FROM sales QUALIFY place = 2 ORDER BY n;
SELECT * EXCEPT (day, item) REPLACE (n + 1 AS n) FROM sales ORDER BY price, day LIMIT 2;
SELECT * FROM (SELECT shop FROM sales EXCEPT DISTINCT SELECT 'west');
SELECT count() FROM (SELECT shop FROM sales EXCEPT SELECT 'west');
SELECT count() FROM (SELECT shop FROM sales INTERSECT SELECT 'east');
SELECT count() FROM (SELECT 1 UNION DISTINCT SELECT 1 UNION ALL SELECT 1);
SELECT n, leadInFrame(n) OVER (ORDER BY day, shop), leadInFrame(n, 1, 9) OVER near, leadInFrame(n, 2, 9) OVER near, lagInFrame(n, 2) OVER near, nth_value(n, 3) OVER near, cume_dist() OVER (ORDER BY n) FROM sales WINDOW near AS (ORDER BY n ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) ORDER BY n;
SELECT sum(x) FROM (SELECT leadInFrame(1) OVER (ORDER BY day) AS x FROM sales);

CREATE TABLE shops (shop String, keeper String) ENGINE = MergeTree ORDER BY (shop, keeper);
INSERT INTO shops VALUES ('east', 'Ada'), ('east', 'Bo'), ('north', 'Cy');
SELECT n, keeper FROM sales ANY JOIN shops USING shop;
SELECT s.n, k.keeper FROM sales AS s ANY RIGHT JOIN shops AS k ON k.shop = s.shop ORDER BY 2;
SELECT keeper FROM sales RIGHT SEMI JOIN shops USING shop ORDER BY keeper;
SELECT n, keeper FROM sales LEFT ANTI JOIN shops USING shop ORDER BY n;
WITH small AS (SELECT 1 UNION ALL SELECT 4) SELECT countIf(n IN small), countIf(n NOT IN range(3)) FROM sales;

SELECT sum(number) FROM (SELECT number FROM system.numbers LIMIT 5, 3);
SELECT dummy, (SELECT sum(number) FROM numbers(1, 10, 4)), (SELECT sum(generate_series) FROM generate_series(1, 3)) FROM system.one;
SELECT name, type, position FROM system.columns WHERE database = currentDatabase() AND table = 'shops' ORDER BY position;
DESCRIBE (SELECT n + 1 AS m, item FROM sales);
EXISTS TABLE shops;
SELECT 1 FORMAT Null;

CREATE VIEW of_shop SQL SECURITY INVOKER AS SELECT day, n FROM sales WHERE shop = {shop:String} AND n >= {least:UInt8};
SELECT sum(n) FROM of_shop(shop = 'east', least = 1 + 1);
SELECT * FROM of_shop; -- error

CREATE TABLE checked (a Int8, b Nullable(Int8), CONSTRAINT positive CHECK a > 0) ENGINE = MergeTree ORDER BY a;
INSERT INTO checked VALUES (0, 1); -- error
INSERT INTO checked VALUES (1, 5), (1, 5), (2, NULL);
ALTER TABLE checked DROP CONSTRAINT positive, ADD CONSTRAINT small CHECK b < 3;
INSERT INTO checked VALUES (-1, 2);
INSERT INTO checked VALUES (1, NULL); -- error
OPTIMIZE TABLE checked FINAL DEDUPLICATE;
SELECT * FROM checked ORDER BY a;
ALTER TABLE sales CLEAR COLUMN n;
SELECT sum(n) FROM sales;

SET allow_deprecated_syntax_for_merge_tree = 1;
CREATE TABLE old (d Date, k UInt8, a UInt8, b UInt8) ENGINE = SummingMergeTree(d, (k), 8192, (a));
INSERT INTO old VALUES ('2025-01-01', 1, 1, 7), ('2025-01-01', 1, 2, 7), ('2025-02-01', 1, 4, 7);
OPTIMIZE TABLE old FINAL;
SELECT * FROM old ORDER BY d;
