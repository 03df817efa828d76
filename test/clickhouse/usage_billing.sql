-- Metered usage, priced by tier at the end of the month.
CREATE TABLE usage (tenant UUID, at DateTime64(3), meters Map(String, UInt64)) ENGINE = MergeTree ORDER BY (tenant, at);
CREATE TABLE monthly (tenant UUID, month UInt32, meters SimpleAggregateFunction(sumMap, Map(String, UInt64)), last_at SimpleAggregateFunction(max, DateTime64(3)))
ENGINE = AggregatingMergeTree ORDER BY (tenant, month);
CREATE MATERIALIZED VIEW monthly_mv TO monthly AS
SELECT tenant, toYYYYMM(at) AS month, sumMap(meters) AS meters, max(at) AS last_at FROM usage GROUP BY tenant, month;
CREATE TABLE prices (meter String, free UInt64, unit_price Decimal(10, 6)) ENGINE = Memory;
INSERT INTO prices VALUES ('calls', 100, 0.000125), ('gb', 0, 0.09);
INSERT INTO usage VALUES ('00000000-0000-0000-0000-00000000000a', '2025-01-31 23:59:59.999', {'calls': 900, 'gb': 2}),
    ('00000000-0000-0000-0000-00000000000b', 1738368000000, {'calls': 40});
INSERT INTO usage VALUES ('00000000-0000-0000-0000-00000000000a', '2025-01-02', {'calls': 333, 'seats': 5});
SELECT * FROM monthly FINAL ORDER BY tenant;
SELECT tenant, meter, amount, unit_price * greatest(amount - free, 0) AS due, toDecimal64(due, 2), round(due, 2)
FROM (SELECT tenant, arrayJoin(mapKeys(meters)) AS meter, meters[meter] AS amount FROM monthly FINAL) AS used
LEFT JOIN prices USING (meter) ORDER BY tenant, meter;
