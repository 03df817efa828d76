-- The Collapsing and Coalescing engines, Nested maps, and the last value of a key.
SET optimize_on_insert = 0;
CREATE TABLE visits (k UInt8, part UInt8, v UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) PARTITION BY part ORDER BY k;
CREATE MATERIALIZED VIEW versions ENGINE = VersionedCollapsingMergeTree(sign, part) ORDER BY k AS SELECT * FROM visits;
SYSTEM STOP MERGES;
INSERT INTO visits VALUES (1, 0, 1, 1), (2, 0, 1, -1), (3, 0, 1, -1), (3, 0, 2, -1), (4, 0, 1, 1), (4, 0, 2, 1), (5, 0, 1, 1), (6, 0, 1, 1), (7, 0, 1, 1), (7, 0, 2, 1);
INSERT INTO visits VALUES (1, 0, 0, -1), (1, 0, 2, 1), (2, 0, 2, 1), (3, 0, 3, 1), (4, 0, 3, -1), (5, 0, 1, -1), (6, 1, 1, -1);
SELECT * FROM visits FINAL ORDER BY ALL;
SELECT count() FROM visits FINAL WHERE k = 6 SETTINGS do_not_merge_across_partitions_select_final = 1;
SELECT * FROM versions FINAL ORDER BY ALL;
SELECT count(), sum(sign) FROM visits;
SYSTEM START MERGES;
OPTIMIZE TABLE visits FINAL;
OPTIMIZE TABLE versions FINAL;
SELECT * FROM visits ORDER BY ALL;
SELECT * FROM versions ORDER BY ALL;
ALTER TABLE visits DROP COLUMN sign; -- error
CREATE TABLE signless (k UInt8) ENGINE = CollapsingMergeTree(k) ORDER BY k; -- error

CREATE TABLE cars (id UInt8, fuel Nullable(UInt8), place Nullable(String)) ENGINE = CoalescingMergeTree ORDER BY id;
CREATE TABLE latest (id UInt8, fuel SimpleAggregateFunction(anyLast, Nullable(UInt8)), place AggregateFunction(anyLast, Nullable(String))) ENGINE = AggregatingMergeTree ORDER BY id;
CREATE MATERIALIZED VIEW to_latest TO latest AS SELECT id, anyLast(fuel) AS fuel, anyLastState(place) AS place FROM cars GROUP BY id;
INSERT INTO cars VALUES (1, 9, 'home'), (2, NULL, NULL);
INSERT INTO cars VALUES (1, 5, NULL);
OPTIMIZE TABLE latest FINAL;
INSERT INTO cars VALUES (1, NULL, 'away');
INSERT INTO cars VALUES (1, 7, NULL);
SELECT * FROM cars FINAL ORDER BY id;
SELECT id, fuel, finalizeAggregation(place) FROM latest FINAL ORDER BY id;
OPTIMIZE TABLE cars FINAL;
SELECT * FROM cars ORDER BY id;
CREATE TABLE peaks (k UInt8, top SimpleAggregateFunction(max, Nullable(Float64))) ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO peaks VALUES (1, nan), (2, 1), (3, nan), (4, NULL);
INSERT INTO peaks VALUES (1, 1), (2, nan), (3, NULL), (4, NULL), (1, 2);
SELECT * FROM peaks FINAL ORDER BY k;

CREATE TABLE stock (k UInt8, n UInt8, sizeMap Nested(size UInt8, shelfID String, count Int32, worth Float64), notes Nested(a UInt8, b UInt8)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO stock VALUES (1, 1, [10, 9, 9], ['a', 'a', 'b'], [1, 2, 3], [0.5, 0, 0], [1], [1]), (2, 1, [1], [''], [1], [0], [], []);
INSERT INTO stock VALUES (1, 1, [9, 10, 11], ['a', 'a', 'a'], [-2, -1, 4], [0, 1, 0], [1], [1]), (2, 1, [1], [''], [-1], [0], [], []);
SELECT * FROM stock FINAL ORDER BY k;
ALTER TABLE stock DROP COLUMN sizeMap.worth;
OPTIMIZE TABLE stock FINAL;
SELECT * FROM stock ORDER BY k;

-- A default on a Nullable column, and a view that outlasts a table which it joins.
CREATE TABLE readings (raw String, value Nullable(Int8) DEFAULT toInt8OrNull(raw)) ENGINE = MergeTree ORDER BY (raw DESC) SETTINGS allow_experimental_reverse_key = 1;
CREATE TABLE names (raw String, name String) ENGINE = Memory;
CREATE MATERIALIZED VIEW named ENGINE = Memory AS SELECT value, name FROM readings LEFT JOIN names USING raw;
INSERT INTO readings (raw) VALUES ('7'), ('x');
DROP TABLE names;
INSERT INTO readings (raw) VALUES ('8'); -- error
CREATE TABLE names (raw String, name String) ENGINE = Memory AS SELECT '9', 'nine';
INSERT INTO readings VALUES ('9', 1);
SELECT * FROM named ORDER BY value;
SELECT arrayJoin(arraySort(groupArray(name))), count() FROM named;

-- A migration renames columns first, and mends the view afterwards.
CREATE TABLE gauges (k UInt8, a UInt8, b UInt8) ENGINE = MergeTree ORDER BY k;
CREATE TABLE copies (k UInt8, total UInt16) ENGINE = MergeTree ORDER BY k;
CREATE MATERIALIZED VIEW copier TO copies AS SELECT k, a + b AS total FROM gauges;
ALTER TABLE gauges RENAME COLUMN a TO first;
INSERT INTO gauges VALUES (1, 1, 1); -- error
ALTER TABLE gauges RENAME COLUMN first TO a;
INSERT INTO gauges VALUES (2, 1, 2);
ALTER TABLE gauges RENAME COLUMN a TO x, RENAME COLUMN b TO y;
ALTER TABLE gauges ADD COLUMN z UInt8;
ALTER TABLE copier MODIFY QUERY SELECT k, x + y + z AS total FROM gauges;
INSERT INTO gauges VALUES (3, 1, 2, 4);
ALTER TABLE gauges DROP COLUMN z; -- error
ALTER TABLE copies RENAME COLUMN total TO sum;
ALTER TABLE copier MODIFY QUERY SELECT k, x + y + z AS sum FROM gauges;
INSERT INTO gauges VALUES (4, 1, 2, 5);
SELECT * FROM copies ORDER BY k;
