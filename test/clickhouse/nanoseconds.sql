-- DateTime64(9) keeps every digit: in keys, versions, comparisons and aggregates.
CREATE TABLE spans (at DateTime64(9), name String) ENGINE = ReplacingMergeTree ORDER BY at
TTL toDateTime(at) + INTERVAL 70 YEAR;
CREATE TABLE bounds (day Date, first SimpleAggregateFunction(min, DateTime64(9)),
    last SimpleAggregateFunction(max, DateTime64(9)), newest AggregateFunction(argMax, String, DateTime64(9)))
ENGINE = AggregatingMergeTree ORDER BY day;
CREATE MATERIALIZED VIEW bounder TO bounds AS
SELECT toDate(at) AS day, min(at) AS first, max(at) AS last, argMaxState(name, at) AS newest FROM spans GROUP BY day;
INSERT INTO spans VALUES ('2025-03-01 12:00:00.000000005', 'z'), ('2025-03-01 12:00:00.000000007', 'b');
INSERT INTO spans VALUES ('2025-03-01 12:00:00.000000003', 'c'), (1740830400000000009, 'a');
OPTIMIZE TABLE spans FINAL;
OPTIMIZE TABLE bounds FINAL;
SELECT * FROM spans ORDER BY at DESC;
SELECT first, last, finalizeAggregation(newest) FROM bounds;
SELECT name FROM spans WHERE at > '2025-03-01 12:00:00.000000005' AND toDate(at) = '2025-03-01' ORDER BY at;
SELECT name FROM spans WHERE at IN ('2025-03-01 12:00:00.000000005', '2025-03-01 12:00:00');
SELECT count(), uniqExact(s.at), arraySort(groupArray(s.at))[1], any(toTypeName(s.at)) FROM spans AS s JOIN spans AS t ON s.at = t.at;
SELECT toUnixTimestamp64Nano(at), toUnixTimestamp64Micro(at), at + INTERVAL 1 MONTH, at - 1, toStartOfSecond(at), toStartOfHour(at),
    toDateTime(at), toString(at), toTimeZone(at, 'Asia/Tokyo'), at > toDateTime('2025-03-01 12:00:00'), toYYYYMM(at),
    dateDiff('second', toDateTime('2025-03-01 11:00:00'), at), formatDateTime(at, '%F %T'), greatest(at, toDateTime(0)),
    at - toDateTime64('2025-03-01 12:00:00', 3)
FROM spans WHERE name = 'a';
SELECT fromUnixTimestamp64Nano(1740830400123456789) AS t, toDateTime64(t, 8), toDateTime64(t, 7), toDateTime64(t, 6), toDateTime64(t, 2),
    toDateTime64(toString(t), 8), toDateTime64(toDate(t), 9), toDateTime64('1969-12-31 23:59:59.999999999', 9), toDateTime64(1, 9),
    toDateTime64OrNull('x', 9), toInt64(toDateTime64(-1.5, 3));
CREATE TABLE states (id Int32, v DateTime64(9, 'Asia/Tokyo'), s String, seen Array(DateTime64(9))) ENGINE = ReplacingMergeTree(v) ORDER BY id;
INSERT INTO states VALUES (1, '2025-03-01 12:00:00.000000800', 'later', ['2025-03-01 12:00:00.000000001']);
INSERT INTO states VALUES (1, '2025-03-01 12:00:00.000000200', 'earlier', []);
SELECT * FROM states FINAL;
