-- Spans with attribute maps, a lookup table of trace bounds, and error rates by service.
CREATE TABLE spans
(
    Timestamp DateTime64(6) CODEC(Delta, ZSTD(1)), TraceId String, ServiceName LowCardinality(String),
    SpanAttributes Map(LowCardinality(String), String), Duration UInt64,
    StatusCode Enum8('Unset' = 0, 'Ok' = 1, 'Error' = 2),
    INDEX idx_keys mapKeys(SpanAttributes) TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, toUnixTimestamp(Timestamp), TraceId)
TTL toDateTime(Timestamp) + toIntervalYear(60) SETTINGS ttl_only_drop_parts = 1;
CREATE TABLE bounds (TraceId String, Start DateTime64(6), End DateTime64(6)) ENGINE = MergeTree ORDER BY (TraceId, toUnixTimestamp(Start));
CREATE MATERIALIZED VIEW bounds_mv TO bounds AS
SELECT TraceId, min(Timestamp) AS Start, max(Timestamp) AS End FROM spans WHERE TraceId != '' GROUP BY TraceId;
CREATE MATERIALIZED VIEW red ENGINE = AggregatingMergeTree ORDER BY (ServiceName, Minute, Class) AS
SELECT ServiceName, toStartOfMinute(Timestamp) AS Minute,
       intDiv(toUInt16OrZero(SpanAttributes['http.status_code']), 100) AS Class,
       sumSimpleState(toUInt64(1)) AS Calls, countIfState(StatusCode = 'Error') AS Errors,
       maxState(StatusCode) AS Worst, quantileExactState(0.9)(Duration / 1e6) AS Slow
FROM spans GROUP BY ServiceName, Minute, Class;
INSERT INTO spans VALUES
    ('2025-05-05 10:00:00.000123', 'a1', 'cart', {'http.status_code': '200', 'route': '/add'}, 1500000, 'Ok'),
    ('2025-05-05 10:00:00.250000', 'a1', 'stock', {}, 250000, 'Unset'),
    ('2025-05-05 10:00:59.999999', 'b2', 'cart', {'http.status_code': '503'}, 9000000, 'Error');
INSERT INTO spans VALUES ('2025-05-05 10:00:30', '', 'cart', map('http.status_code', '204'), 700000, 0);
SELECT TraceId, Start, End - Start, dateDiff('millisecond', Start, End) FROM bounds ORDER BY TraceId;
SELECT ServiceName, Class, sum(Calls), countIfMerge(Errors), maxMerge(Worst), quantileExactMerge(0.9)(Slow) FROM red GROUP BY 1, 2 ORDER BY 1, 2;
SELECT key, count() FROM spans ARRAY JOIN mapKeys(SpanAttributes) AS key GROUP BY key ORDER BY key;
SELECT TraceId, SpanAttributes FROM spans WHERE StatusCode > 'Unset' AND mapContains(SpanAttributes, 'http.status_code') ORDER BY Timestamp;
