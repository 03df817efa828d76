-- uniq, quantile and topK are exact while small, and then within their error and size.
SET search_path = public, matview_ch;

SELECT pg_column_size(uniqState(repeat('x', 100))) AS uniq, pg_column_size(quantileState(pi())) AS quantile,
	pg_column_size(uniqExactState(1)) AS uniq_exact, pg_column_size(avgState(pi())) AS avg,
	pg_column_size(varPopState(pi())) AS var;

-- Exact at every size up to the limit, and never below it afterwards.
SELECT count(*) FILTER (WHERE n <= 1024 AND estimate <> n) AS inexact,
	count(*) FILTER (WHERE n > 1024 AND estimate NOT BETWEEN 1025 AND n * 1.03) AS off
FROM (SELECT n, uniq(n) OVER (ORDER BY n) AS estimate FROM generate_series(1, 1500) n) s;

-- The standard error, over 40 sets of each size.
SELECT n, sqrt(avg((finalizeAggregation(s) / n::float8 - 1) ^ 2)) < 0.01 AS error_under_1_percent,
	max(pg_column_size(s)) <= 16384 AS small
FROM unnest(ARRAY[1024, 3000, 45000]) n, generate_series(1, 40) k,
	LATERAL (SELECT uniqState(v) FROM (SELECT generate_series(k * n, k * n + n - 1)) v (v)) s (s)
GROUP BY n ORDER BY n;

-- The fractional parts of multiples of the golden ratio are spread evenly over 0 to 1.
CREATE TABLE spread AS
SELECT i, i * 0.6180339887498949::float8 - floor(i * 0.6180339887498949::float8) AS u
FROM generate_series(1, 50000) i;
CREATE FUNCTION judge(value text, OUT exact boolean, OUT within_1_percent boolean, OUT small boolean)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT bool_and(got = wanted), bool_and(got = wanted OR abs(got / wanted - 1) < 0.01),
			bool_and(size <= 16384)
		FROM (SELECT quantiles(x, $1), percentile_cont($1) WITHIN GROUP (ORDER BY x),
				pg_column_size(quantileState(x))
			FROM (SELECT %s AS x FROM spread) s) s (estimates, truths, size),
			unnest(estimates, truths) p (got, wanted)', value)
		INTO exact, within_1_percent, small
		USING '{0, 0.0001, 0.01, 0.1, 0.3, 0.45, 0.7, 0.9, 0.99, 0.9999, 1}'::float8[];
END $$;
SELECT value, j.* FROM unnest(ARRAY[
	'CASE WHEN i <= 1024 THEN 10 ^ (600 * u - 300) END',
	'floor(u * 1024) / 7',
	'u', '-i', 'u - 0.5', '1 / u', 'greatest(u - 0.5, 0)', '1.7e9 + u',
	'10 ^ (36 * u)', '10 ^ (18 * u) * (-1) ^ i',
	'10 ^ (600 * u - 300)']) value, judge(value) j;

-- A narrow range far from zero is resolved as well as any other.
SELECT abs(median(1.7e9 + u) - 1.7e9 - 0.5) < 0.002 AS resolved FROM spread;
SELECT quantiles(CASE WHEN u < 0.1 THEN '-Infinity' WHEN u > 0.9 THEN 'Infinity' ELSE u END, '{0.05, 0.95}')
FROM spread;

-- Counts of any size leave the state within 16 KB.
WITH RECURSIVE doubled (n, s) AS (
	SELECT 0, quantileState(10 ^ (12 * u)) FROM spread
	UNION ALL
	SELECT n + 1, (SELECT merge_states(c) FROM (VALUES (s), (s)) v (c)) FROM doubled WHERE n < 45)
SELECT max(pg_column_size(s)) <= 16384 AS small,
	max(abs(finalizeAggregation(s, 0.5) / 1e6 - 1)) FILTER (WHERE n <= 28) < 0.01 AS within_1_percent
FROM doubled;

-- topK finds the common values among far more rare ones than it has counters for.
CREATE VIEW words AS
SELECT i, CASE WHEN u < 0.04 THEN 'first' WHEN u < 0.06 THEN 'second' WHEN u < 0.07 THEN 'third'
	ELSE 'a rare word ' || i END AS word FROM spread;
SELECT topK(word, 3), cardinality(topK(word)) AS by_default, cardinality(topK(word, 1000)) AS at_most FROM words;
SELECT topKMerge(s, 3) FROM (SELECT topKState(word) FROM words GROUP BY i % 13) s (s);

DROP VIEW words;
DROP TABLE spread;
DROP FUNCTION judge;
