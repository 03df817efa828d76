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
