-- The results of an A/B test, kept as states.
CREATE TABLE exposures (experiment String, variant Enum8('control' = 0, 'new' = 1), user UInt64, converted Bool, spend Nullable(Float64)) ENGINE = Null;
CREATE TABLE results
(experiment String, variant Enum8('control' = 0, 'new' = 1), users AggregateFunction(uniqExact, UInt64),
 buyers AggregateFunction(uniqExactIf, UInt64, UInt8), mean AggregateFunction(avg, Nullable(Float64)),
 variance AggregateFunction(varPop, Nullable(Float64)), middle AggregateFunction(median, Nullable(Float64)))
ENGINE = AggregatingMergeTree ORDER BY (experiment, variant);
CREATE MATERIALIZED VIEW results_mv TO results AS
SELECT experiment, variant, uniqExactState(user) AS users, uniqExactIfState(user, converted = 1) AS buyers,
       avgState(spend) AS mean, varPopState(spend) AS variance, medianState(spend) AS middle
FROM exposures GROUP BY experiment, variant;
INSERT INTO exposures SELECT 'button', number % 2, intDiv(number, 3), number % 5 = 0, if(number % 5 = 0, number / 4, NULL) FROM numbers(60);
INSERT INTO exposures VALUES ('button', 'new', 1, true, 3), ('banner', 'control', 1, false, NULL);
SELECT experiment, variant, uniqExactMerge(users) AS n, uniqExactIfMerge(buyers) / n AS rate, round(avgMerge(mean), 4),
       round(sqrt(varPopMerge(variance) / n), 4), medianMerge(middle)
FROM results GROUP BY experiment, variant ORDER BY experiment, variant;
SELECT uniqExactMergeIf(users, variant = 'new'), avgMergeIf(mean, experiment = 'none') FROM results;
