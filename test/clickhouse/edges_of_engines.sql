-- Which rows of zeros a SummingMergeTree drops.
CREATE TABLE flagged (k Int32, n Int32, late Bool) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO flagged VALUES (1, 0, false), (2, 0, true), (3, 4, false), (4, 1, false);
INSERT INTO flagged VALUES (4, -1, false);
SELECT * FROM flagged FINAL ORDER BY k;
OPTIMIZE TABLE flagged FINAL;
SELECT * FROM flagged ORDER BY k;
CREATE TABLE optional (k Int32, n Nullable(Int32)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO optional VALUES (1, 0), (2, 3), (3, NULL);
INSERT INTO optional VALUES (2, -3), (3, 1);
OPTIMIZE TABLE optional FINAL;
SELECT * FROM optional ORDER BY k;

-- Without a key, only ReplacingMergeTree merges.
CREATE TABLE sums (k Int32, n Int32) ENGINE = SummingMergeTree ORDER BY tuple();
CREATE TABLE last (k Int32) ENGINE = ReplacingMergeTree ORDER BY tuple();
CREATE MATERIALIZED VIEW tops ENGINE = AggregatingMergeTree ORDER BY tuple() AS
SELECT k, max(n) AS top FROM sums GROUP BY k;
INSERT INTO sums VALUES (1, 1), (2, 2), (2, 3);
INSERT INTO last VALUES (1);
INSERT INTO last VALUES (2);
OPTIMIZE TABLE sums FINAL;
SELECT * FROM sums FINAL ORDER BY k, n;
SELECT * FROM tops ORDER BY k;
SELECT * FROM last FINAL;

-- The deleted flag is 0 or 1.
CREATE TABLE accounts (id Int32, v Int32, closed UInt8) ENGINE = ReplacingMergeTree(v, closed) ORDER BY id;
INSERT INTO accounts VALUES (1, 1, 0), (2, 1, 7); -- error
SELECT count() FROM accounts;

-- A total needs a column that merges it.
CREATE MATERIALIZED VIEW forgetful ENGINE = AggregatingMergeTree ORDER BY k AS
SELECT k, sum(n) AS total, maxState(n) AS top FROM sums GROUP BY k; -- error

-- Among rows that tie, the first wins; and a t-digest of few values gives one of them.
CREATE TABLE pings (t Int32, host String, ms Float64, k Int8) ENGINE = Memory;
CREATE MATERIALIZED VIEW summary ENGINE = AggregatingMergeTree ORDER BY k AS
SELECT k, argMinState(host, t) AS first, argMaxState(host, t) AS last, quantilesTDigestState(0.5)(ms) AS digest
FROM pings GROUP BY k;
INSERT INTO pings (t, host, ms) VALUES (1, 'm', 3), (1, 'a', 8), (1, 'z', 20), (2, 'n', 400), (2, 'b', 8), (2, 'y', 1);
SELECT argMinMerge(first), argMaxMerge(last), quantilesTDigestMerge(0, 0.2, 0.5, 0.7, 0.9, 1)(digest) FROM summary;
SELECT finalizeAggregation(digest) FROM summary;
SELECT argMin(host, t), argMax(host, t), quantileTDigest(ms), quantileTDigest(0.8)(ms), quantileTDigestIf(ms, t > 5) FROM pings GROUP BY k;
SELECT has([nan, 1], nan), indexOf([nan, 1], 1.0), CASE CAST(NULL AS Nullable(Int8)) WHEN CAST(NULL AS Nullable(Int8)) THEN 1 ELSE 0 END;
