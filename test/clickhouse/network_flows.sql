-- Traffic by address and port class, with a roll-up that outlives the flows.
CREATE TABLE flows (received DateTime, source IPv6, port UInt16, flags UInt8, bytes UInt64, rate UInt32 DEFAULT 1)
ENGINE = MergeTree ORDER BY received TTL received + INTERVAL 1 WEEK;
CREATE TABLE totals (slot DateTime, source IPv6, class String, bytes UInt64, syn UInt64) ENGINE = SummingMergeTree ORDER BY (slot, source, class);
CREATE MATERIALIZED VIEW totals_mv TO totals AS
SELECT toDateTime(intDiv(toUInt32(received), 900) * 900) AS slot, source,
       multiIf(port IN (80, 443), 'web', port BETWEEN 1 AND 1023, 'system', 'other') AS class,
       sum(bytes * rate) AS bytes, countIf(bitAnd(flags, 2) > 0) AS syn
FROM flows GROUP BY slot, source, class;
INSERT INTO flows VALUES ('2020-01-01 00:14:59', '2001:DB8:0::1', 443, 18, 1500, 1000), ('2020-01-01 00:01:00', '2001:db8::1', 80, 16, 40, 1000),
    ('2020-01-01 00:15:00', '192.0.2.1', 22, 2, 4000000000, 2), ('2090-01-01 00:00:00', '::1', 50000, 0, 1, 1);
OPTIMIZE TABLE flows FINAL;
SELECT * FROM flows;
SELECT *, bytes * 8 / 900 FROM totals FINAL ORDER BY slot;
ALTER TABLE totals MODIFY TTL slot + INTERVAL 2 YEAR;
OPTIMIZE TABLE totals FINAL;
SELECT toString(source), class FROM totals;
