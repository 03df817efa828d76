-- Trades become one-minute candles, and those become hourly ones.
CREATE TABLE trades (symbol LowCardinality(String), at DateTime64(3, 'UTC'), price Decimal(18, 4), size Decimal(18, 3), side Enum8('buy' = 1, 'sell' = -1))
ENGINE = MergeTree ORDER BY (symbol, at);
CREATE TABLE minutes
(
    symbol LowCardinality(String), start DateTime('UTC'),
    open AggregateFunction(argMin, Decimal(18, 4), DateTime64(3, 'UTC')), close AggregateFunction(argMax, Decimal(18, 4), DateTime64(3, 'UTC')),
    high SimpleAggregateFunction(max, Decimal(18, 4)), low SimpleAggregateFunction(min, Decimal(18, 4)),
    volume SimpleAggregateFunction(sum, Decimal(38, 3)), turnover SimpleAggregateFunction(sum, Decimal(38, 7))
)
ENGINE = AggregatingMergeTree ORDER BY (symbol, start);
CREATE MATERIALIZED VIEW minutes_mv TO minutes AS
SELECT symbol, toStartOfInterval(at, INTERVAL 1 minute) AS start, argMinState(price, at) AS open, argMaxState(price, at) AS close,
       max(price) AS high, min(price) AS low, sum(size) AS volume, sum(price * size) AS turnover
FROM trades GROUP BY symbol, start;
CREATE TABLE hours AS minutes;
CREATE MATERIALIZED VIEW hours_mv TO hours AS
SELECT symbol, toStartOfHour(start) AS start, argMinMergeState(open) AS open, argMaxMergeState(close) AS close,
       max(high) AS high, min(low) AS low, sum(volume) AS volume, sum(turnover) AS turnover
FROM minutes GROUP BY symbol, start;
INSERT INTO trades VALUES ('ACME', '2025-01-02 09:30:00.5', 10.12349, 3, 'buy'), ('ACME', '2025-01-02 09:31:10', 10.5, 0.125, 'sell');
INSERT INTO trades VALUES ('ACME', '2025-01-02 09:30:00.1', 9.99, 7, 'buy'), ('BOLT', '2025-01-02 10:00:00', 0.0001, 1000, 'sell');
SELECT symbol, start, argMinMerge(open), max(high), min(low), argMaxMerge(close), sum(turnover) / sum(volume) FROM minutes GROUP BY ALL ORDER BY ALL;
SELECT symbol, start, finalizeAggregation(open), high, low, finalizeAggregation(close), volume FROM hours FINAL ORDER BY symbol;
SELECT side, sum(size * toInt8(side)), round(sum(price) / 3, 2), toFloat64(max(price)) / 4 FROM trades GROUP BY side ORDER BY side;
SELECT price - lagInFrame(price) OVER (PARTITION BY symbol ORDER BY at) FROM trades ORDER BY symbol, at;
