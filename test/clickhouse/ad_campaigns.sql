-- Two sources feed one table, and rates divide by zero.
CREATE TABLE impressions (at DateTime, campaign UInt32, cost_micros UInt32) ENGINE = MergeTree ORDER BY (campaign, at);
CREATE TABLE clicks (at DateTime, campaign UInt32) ENGINE = MergeTree ORDER BY (campaign, at);
CREATE TABLE overview (day Date, campaign UInt32, impressions SimpleAggregateFunction(sum, UInt64), clicks SimpleAggregateFunction(sum, UInt64), cost SimpleAggregateFunction(sum, Float64))
ENGINE = AggregatingMergeTree ORDER BY (day, campaign);
CREATE MATERIALIZED VIEW from_impressions TO overview AS
SELECT toDate(at) AS day, campaign, count() AS impressions, 0 AS clicks, sum(cost_micros) / 1000000 AS cost FROM impressions GROUP BY day, campaign;
CREATE MATERIALIZED VIEW from_clicks TO overview AS SELECT toDate(at) AS day, campaign, count() AS clicks FROM clicks GROUP BY day, campaign;
INSERT INTO impressions SELECT toDateTime('2025-06-01 20:00:00') + number * 60, 1 + number % 2, 250000 FROM numbers(480);
INSERT INTO clicks SELECT toDateTime('2025-06-01 21:00:00') + INTERVAL number HOUR, if(number < 4, 1, 3) FROM numbers(5);
INSERT INTO overview (day, campaign) VALUES ('2025-06-02', 4);
SELECT day, campaign, sum(impressions) AS shown, sum(clicks) AS clicked, round(clicked / shown * 100, 2) AS ctr, sum(cost) / clicked AS cpc
FROM overview GROUP BY day, campaign ORDER BY ctr DESC, day, campaign;
SELECT campaign FROM overview GROUP BY campaign HAVING sum(clicks) / sum(impressions) > 0.01 ORDER BY campaign;
SELECT campaign, sum(clicks) / nullIf(sum(impressions), 0), sum(clicks) - sum(impressions) FROM overview GROUP BY campaign ORDER BY 2 DESC, 1;
