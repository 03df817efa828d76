-- Order lines with computed totals, joined to customers as they arrive.
CREATE TABLE customers (id UInt64, name String, tier Enum8('free' = 1, 'gold' = 2), since Date) ENGINE = MergeTree ORDER BY id;
CREATE TABLE lines
(
    order_id UInt64, customer_id UInt64, at DateTime, quantity UInt16 DEFAULT 1, price Decimal(10, 2), discount Decimal(4, 3),
    total Decimal(12, 2) DEFAULT quantity * price * (1 - discount), day Date MATERIALIZED toDate(at), gift Bool
)
ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY (day, order_id);
CREATE TABLE revenue (month Date, tier Enum8('free' = 1, 'gold' = 2), known UInt8, lines UInt32, gifts UInt32, total Decimal(18, 2))
ENGINE = SummingMergeTree((lines, gifts, total)) ORDER BY (month, tier, known);
CREATE MATERIALIZED VIEW revenue_mv TO revenue AS
SELECT toStartOfMonth(l.day) AS month, c.tier AS tier, c.id != 0 AS known, count() AS lines, sum(gift) AS gifts, sum(l.total) AS total
FROM lines AS l LEFT JOIN customers AS c ON c.id = l.customer_id GROUP BY month, tier, known;
INSERT INTO customers VALUES (1, 'Ida', 'gold', '2020-02-29'), (2, 'Ben', 'free', '2024-12-01');
INSERT INTO lines (order_id, customer_id, at, quantity, price, discount, gift) VALUES
    (1, 1, '2025-01-31 23:00:00', 3, 19.99, 0.125, true), (2, 9, '2025-02-01 00:00:00', NULL, 5, 0, false);
INSERT INTO lines (order_id, customer_id, at, price, total) VALUES (3, 1, '2025-01-02 12:00:00', 100, 0.01);
SELECT *, day FROM lines ORDER BY order_id;
SELECT * FROM revenue FINAL ORDER BY month, tier;
SELECT name, since + INTERVAL 1 YEAR, dateDiff('month', since, toDate('2025-01-01')), count(order_id), sum(total), max(at), sum(total) / count()
FROM customers AS c LEFT JOIN lines ON c.id = lines.customer_id GROUP BY name, since ORDER BY name;
SELECT name, max(at) FROM customers AS c LEFT JOIN lines ON c.id = lines.customer_id GROUP BY name ORDER BY name SETTINGS join_use_nulls = 1;
ALTER TABLE lines DROP PARTITION 202501;
SELECT count(), (SELECT sum(lines) FROM revenue) FROM lines;
