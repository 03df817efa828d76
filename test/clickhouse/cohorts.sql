-- Weekly retention, from each user's first visit.
CREATE TABLE visits (user UInt32, day Date) ENGINE = MergeTree ORDER BY (day, user);
CREATE TABLE first_seen (user UInt32, day SimpleAggregateFunction(min, Date)) ENGINE = AggregatingMergeTree ORDER BY user;
CREATE MATERIALIZED VIEW first_seen_mv TO first_seen AS SELECT user, min(day) AS day FROM visits GROUP BY user;
INSERT INTO visits SELECT number % 23, toDate('2025-01-10') + intDiv(number * 7, 31) FROM numbers(40, 50);
INSERT INTO visits SELECT number % 7, toDate('2025-01-01') + number FROM numbers(9);
WITH cohorts AS (SELECT user, toMonday(min(day)) AS cohort FROM first_seen GROUP BY user),
     sizes AS (SELECT cohort, count() AS size FROM cohorts GROUP BY cohort)
SELECT c.cohort AS cohort, dateDiff('week', c.cohort, v.day) AS week, uniqExact(v.user) AS users, round(users / any(size), 2)
FROM visits AS v INNER JOIN cohorts AS c ON v.user = c.user INNER JOIN sizes AS s ON s.cohort = c.cohort
GROUP BY cohort, week ORDER BY cohort, week;
SELECT day, count() AS n, sum(n) OVER (ORDER BY day RANGE BETWEEN 6 PRECEDING AND CURRENT ROW) FROM visits GROUP BY day ORDER BY day DESC LIMIT 3;
SELECT uniqExact(user), uniqExact(user, toDayOfWeek(day)), count(DISTINCT day) FROM visits
WHERE user NOT IN (SELECT nullIf(user, 3) FROM first_seen FINAL WHERE day < '2025-01-06');
