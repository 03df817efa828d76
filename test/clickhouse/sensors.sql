-- Readings with gaps and NaN, hourly statistics, and the latest value of each device.
CREATE TABLE readings (device UInt32, at DateTime, celsius Float64, humidity Nullable(Float32), alarms UInt8 DEFAULT 0)
ENGINE = MergeTree ORDER BY (device, at);
CREATE MATERIALIZED VIEW hourly ENGINE = AggregatingMergeTree ORDER BY (device, hour) AS
SELECT device, toStartOfHour(at) AS hour, minState(celsius) AS low, maxState(celsius) AS high,
       stddevSampStateIf(celsius, celsius = celsius) AS spread, avgState(humidity) AS humidity, groupBitOrState(alarms) AS alarms
FROM readings GROUP BY device, hour;
CREATE MATERIALIZED VIEW latest ENGINE = ReplacingMergeTree(at) ORDER BY device AS SELECT device, at, celsius FROM readings;
INSERT INTO readings VALUES (1, '2025-07-01 10:05:00', 20.5, 0.5, 1), (1, '2025-07-01 10:25:00', nan, NULL, 4), (2, '2025-07-01 10:00:00', -3, NULL, 0);
INSERT INTO readings (device, at, celsius) VALUES (1, '2025-07-01 10:15:00', 22.5), (3, '2025-07-01 11:00:00', inf);
SELECT device, minMerge(low), maxMerge(high), round(stddevSampMerge(spread), 3), avgMerge(humidity), groupBitOrMerge(alarms)
FROM hourly WHERE device < 3 GROUP BY device ORDER BY device;
SELECT * FROM latest FINAL ORDER BY celsius DESC;
SELECT count(), countIf(celsius > 21), countIf(NOT celsius <= 21), countIf(celsius != celsius), max(celsius), argMax(device, celsius) FROM readings;
SELECT device, avg(humidity) OVER w, count(humidity) OVER w FROM readings
WINDOW w AS (PARTITION BY device ORDER BY at RANGE BETWEEN 600 PRECEDING AND CURRENT ROW) ORDER BY device, at;
SELECT humidity FROM readings ORDER BY humidity DESC NULLS FIRST LIMIT 2 OFFSET 3;
