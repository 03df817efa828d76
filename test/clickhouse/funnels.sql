-- windowFunnel, retention, and the aggregates that keep counts of values.
CREATE TABLE steps (user UInt8, at DateTime, page String, ms Nullable(Float64), weight UInt8, total UInt64) ENGINE = MergeTree ORDER BY (user, at);
CREATE MATERIALIZED VIEW journeys ENGINE = AggregatingMergeTree ORDER BY user AS
SELECT user, windowFunnelState(60)(at, page = 'a', page = 'b', page = 'c') AS funnel, retentionState(page = 'a', page = 'c') AS kept,
	quantilesTimingState(0.5, 1)(assumeNotNull(ms)) AS timing, quantilesBFloat16State(0.5)(toFloat32(total)) AS rough, avgWeightedState(total, weight) AS mean,
	deltaSumTimestampStateIf(total, at, page != 'x') AS rise, maxMapState(map(weight, total)) AS peaks, sumMapState([weight], [total]) AS sums
FROM steps GROUP BY user;
INSERT INTO steps VALUES (1, 100, 'a', 5, 1, 10), (1, 130, 'b', 700, 2, 30), (2, 100, 'a', NULL, 1, 1), (2, 110, 'x', 40000, 12, 0), (3, 100, 'b', -1, 0, 1001), (4, 100, 'a', 1.9, 1, 2), (4, 100, 'b', 2, 1, 3);
INSERT INTO steps VALUES (1, 160, 'c', 9, 1, 5), (2, 120, 'b', 1, 2, 4), (2, 161, 'c', 1, 2, 9), (4, 101, 'b', 3, 1, 3), (4, 102, 'c', 3, 1, 7), (5, 1, 'a', 1, 1, 1), (5, 2, 'c', 1, 1, 1), (5, 3, 'b', 1, 1, 1);
SELECT user, windowFunnelMerge(60)(funnel), retentionMerge(kept), quantilesTimingMerge(0.5, 1)(timing), quantilesBFloat16Merge(0.5)(rough), avgWeightedMerge(mean), deltaSumTimestampMerge(rise), maxMapMerge(peaks), sumMapMerge(sums) FROM journeys GROUP BY user ORDER BY user;
OPTIMIZE TABLE journeys FINAL;
SELECT finalizeAggregation(funnel), finalizeAggregation(kept), finalizeAggregation(timing) FROM journeys ORDER BY user;
SELECT user, windowFunnel(0)(at, page = 'a', page = 'b'), windowFunnel(99, 'strict_order')(at, page = 'a', page = 'b', page = 'c'), windowFunnel(99, 'strict_increase')(at, page = 'a', page = 'b') ,
	windowFunnel(99, 'strict_deduplication')(at, page = 'a', page = 'b', page = 'c'), windowFunnelIf(1)(toDate(at), page != '', page = 'b', weight > 0), retention(page = 'b', ms > 4) FROM steps GROUP BY user ORDER BY user;
SELECT windowFunnel(1)(at, 1), retention(1, 1), quantileTiming(total), quantilesExact(0.1, 0.2)(total), quantileBFloat16(ms), avgWeighted(total, weight), uniqUpTo(2)(page), sumOrNull(total), countOrNull(), corr(total, weight) FROM steps WHERE 0;
SELECT quantilesExact(0, 0.5, 1)(total), quantileExactWeighted(0.9)(ms, weight), medianExactWeighted(at, weight), quantilesTimingWeighted(0.1, 0.5)(total, weight), quantileBFloat16(1)(total), toTypeName(quantileExactWeighted(total, 1)) FROM steps;
SELECT round(corr(total, weight), 9), round(covarPop(total, ms), 3), round(covarSamp(total, weight), 6), uniqUpTo(2)(page), uniqUpTo(page), groupBitmap(weight), sum(DISTINCT weight), avgDistinct(weight), maxOrNull(page), sumCount(weight) FROM steps;
SELECT groupArraySorted(3)(total), groupConcat('-')(page), singleValueOrNull(user), singleValueOrNull(page), max_by(page, total) FROM (SELECT * FROM steps WHERE user = 1 ORDER BY at);
SELECT round(quantileDD(0.001, 1)(total), -1), quantilesDeterministic(0, 0.5)(total, user) FROM steps;
SELECT windowFunnel(at, 1) FROM steps; -- error
SELECT quantileTiming(2)(total) FROM steps; -- error
SELECT quantile('a')(total) FROM steps; -- error
SELECT quantileTimingMerge(rough) FROM journeys; -- error
