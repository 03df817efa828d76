-- Samples are downsampled twice, in databases of their own.
CREATE DATABASE raw;
CREATE DATABASE IF NOT EXISTS tiers;
CREATE TABLE raw.samples (name LowCardinality(String), labels Array(String), ms Int64, value Float64) ENGINE = MergeTree ORDER BY (name, ms);
USE tiers;
CREATE TABLE ten_seconds (name LowCardinality(String), labels Array(String), at DateTime, n AggregateFunction(count, Float64),
    last AggregateFunction(argMax, Float64, Int64), spread AggregateFunction(quantiles(0.5, 1), Float64))
ENGINE = AggregatingMergeTree ORDER BY (name, labels, at);
CREATE TABLE days AS ten_seconds;
CREATE MATERIALIZED VIEW first_tier TO ten_seconds AS
SELECT name, arraySort(labels) AS labels, toStartOfInterval(toDateTime(intDiv(ms, 1000)), toIntervalSecond(10)) AS at,
       countState(value) AS n, argMaxState(value, ms) AS last, quantilesState(0.5, 1)(value) AS spread
FROM raw.samples GROUP BY name, labels, at;
CREATE MATERIALIZED VIEW second_tier TO days AS
SELECT name, labels, date_trunc('day', at) AS at, countMergeState(n) AS n, argMaxMergeState(last) AS last, quantilesMergeState(0.5, 1)(spread) AS spread
FROM ten_seconds GROUP BY name, labels, at;
INSERT INTO raw.samples SELECT 'load', if(number % 2, ['z=1', 'a=2'], ['a=2', 'z=1']), 1735775980000 + number * 4000, number * 0.5 FROM numbers(9);
INSERT INTO raw.samples VALUES ('up', [], 1735776000000, 1);
SELECT name, at, countMerge(n), argMaxMerge(last) FROM ten_seconds GROUP BY name, at ORDER BY name, at;
SELECT name, labels, at, finalizeAggregation(n), finalizeAggregation(last), finalizeAggregation(spread) FROM days FINAL ORDER BY name, at;
SELECT count() FROM samples; -- error
