-- Where a near miss would give another answer and no error.
CREATE TABLE stock (sku UInt8, a Nullable(Int32), b Int32, c Nullable(Bool)) ENGINE = SummingMergeTree ORDER BY sku;
INSERT INTO stock VALUES (1, NULL, 1, NULL), (2, 1, 0, NULL), (3, NULL, 0, NULL), (4, 0, 0, NULL), (5, NULL, 0, false);
INSERT INTO stock VALUES (1, NULL, -1, NULL), (2, -1, 0, NULL), (4, NULL, 0, NULL);
SELECT * FROM stock FINAL ORDER BY sku;
SELECT * FROM stock FINAL PREWHERE b >= 0 ORDER BY sku;
CREATE TABLE tagged (k UInt8, n Int32, tag SimpleAggregateFunction(any, Int32)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO tagged VALUES (1, 1, 5);
INSERT INTO tagged VALUES (1, -1, 5);
OPTIMIZE TABLE tagged FINAL;
SELECT * FROM tagged;

-- PREWHERE comes before FINAL.
CREATE TABLE tasks (id UInt8, state String, version UInt8) ENGINE = ReplacingMergeTree(version) ORDER BY id;
SYSTEM STOP MERGES tasks;
INSERT INTO tasks VALUES (1, 'open', 1), (2, 'open', 1);
INSERT INTO tasks VALUES (1, 'done', 2);
SELECT * FROM tasks FINAL WHERE state = 'open' ORDER BY id;
SELECT * FROM tasks AS t FINAL PREWHERE t.state = 'open' WHERE id > 0 ORDER BY id;
SYSTEM START MERGES tasks;
ALTER TABLE tasks MODIFY COLUMN version UInt32;
INSERT INTO tasks VALUES (2, 'done', 70000);
SELECT * FROM tasks FINAL ORDER BY id;

-- An alias takes a column's name from it.
SELECT state FROM (SELECT *, upper(state) AS state FROM tasks FINAL) ORDER BY id;
SELECT *, id + 10 AS id FROM tasks FINAL ORDER BY version FORMAT TSVWithNames;
SELECT id FROM (SELECT tasks.id, id + 10 AS id FROM tasks FINAL) ORDER BY id;
SELECT toTypeName(count()), ignore(sum(number)) FROM numbers(3);

CREATE TABLE readings (k UInt8, peak AggregateFunction(max, Float64), small AggregateFunction(max, Float32),
    latest SimpleAggregateFunction(anyLastRespectNulls, Nullable(String)), earliest SimpleAggregateFunction(any_respect_nulls, Nullable(String)),
    last_state AggregateFunction(anyLast_respect_nulls, Nullable(String)),
    common AggregateFunction(groupBitAnd, Int16), parity AggregateFunction(groupBitXor, Int16)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE TABLE feed (k UInt8, x Float64, note Nullable(String), flags Int16) ENGINE = Null;
CREATE MATERIALIZED VIEW to_readings TO readings AS
SELECT k, maxState(x) AS peak, maxState(toFloat32(x)) AS small, anyLast(note) RESPECT NULLS AS latest, anyRespectNulls(note) AS earliest,
    anyLast_respect_nullsState(note) AS last_state, groupBitAndState(flags) AS common, groupBitXorState(flags) AS parity FROM feed GROUP BY k;
INSERT INTO feed VALUES (1, nan, 'a', 6), (2, nan, NULL, -1), (3, -inf, 'c', 0);
INSERT INTO feed VALUES (1, nan, NULL, 12), (2, -5, 'b', -2), (3, nan, 'd', 0);
OPTIMIZE TABLE readings FINAL;
SELECT k, maxMerge(peak), maxMerge(small), any(latest), any(earliest), anyLast_respect_nullsMerge(last_state), groupBitAndMerge(common), groupBitXorMerge(parity)
FROM readings GROUP BY k ORDER BY k;
SELECT groupBitAnd(number), groupBitAnd(toInt8(number)), groupBitXor(number) FROM numbers(0);
SELECT first_value(nullIf(number, 0)) RESPECT NULLS OVER (ORDER BY number), first_value(nullIf(number, 0)) OVER (ORDER BY number) FROM numbers(2);
SELECT bitmapCardinality(groupBitmapOrState(s)), groupBitmapOr(s) FROM (SELECT groupBitmapState(number % 3) AS s FROM numbers(9) GROUP BY number % 2);

SELECT (1, NULL) <=> (1, NULL), (1, NULL) IS DISTINCT FROM (1, 2), NULL <=> 1, nan <=> nan, CASE (1, NULL) WHEN (1, NULL) THEN 'same' END;
SELECT arrayCompact([1, nan, nan, NULL, NULL]), arrayEnumerateUniq([(1, NULL), (1, NULL), (1, 2)]), arrayEnumerateUniq([nan, nan]);
SELECT arrayElementOrNull(map(3, 4), 3), arrayElementOrNull(map(3, 4), 1), arrayElementOrNull([[1]], 2), arrayElementOrNull([1], -2);
SELECT toDate(number * 70000 + 9, 'Asia/Tokyo'), makeDate(1980.5, 9, 17) FROM numbers(2);
SELECT toDateTimeOrNull('25 Dec 2025'), CAST('Thu, 25 Dec 2025 10:00:00 GMT' AS Nullable(DateTime)), JSONExtract('["25/12/2025 10:00:00.5"]', 1, 'DateTime64(3)');
SELECT quantileDeterministic(toDateTime('2025-01-01 10:00:00'), 1), toTypeName(toDecimal32(1, 2) * toDecimal32(1, 1));
CREATE TABLE vectors (weight BFloat16, embedding Array(BFloat16)) ENGINE = Memory;
INSERT INTO vectors VALUES (1.237, [0.1, -300.7]), ('3.3', []);
SELECT *, toTypeName(embedding), toBFloat16(weight / 3) FROM vectors ORDER BY weight;
SELECT toString(if(number = 0, true, 0)), if(number = 0, false, number > 0), if(number = 0, 0, true) FROM numbers(2);

-- States of anyLast merge in the order of their inserts, whatever is in the other columns.
CREATE TABLE latest (k UInt8, rank SimpleAggregateFunction(max, UInt8), name AggregateFunction(anyLast, String), first AggregateFunction(any_respect_nulls, String))
ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO latest SELECT number % 2, 9, anyLastState('b'), any_respect_nullsState('b') FROM numbers(2) GROUP BY 1;
INSERT INTO latest SELECT number % 2, 1, anyLastState('c'), any_respect_nullsState('c') FROM numbers(2) GROUP BY 1;
ALTER TABLE latest ADD COLUMN more SimpleAggregateFunction(max, UInt8);
ALTER TABLE latest UPDATE more = 1 WHERE rank = 9 SETTINGS mutations_sync = 1;
SELECT k, finalizeAggregation(name), finalizeAggregation(first) FROM latest FINAL ORDER BY k;
OPTIMIZE TABLE latest FINAL;
SELECT k, finalizeAggregation(name), finalizeAggregation(first) FROM latest ORDER BY k;

SELECT cityHash64(*), tuple(* EXCEPT (state)), concat(*, '!') FROM tasks FINAL ORDER BY id;
SELECT countMerge(*) FROM (SELECT countState(*) FROM numbers(3));

CREATE TABLE samples (k UInt8, least AggregateFunction(groupArraySorted(2), Tuple(Int8, String)))
ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO samples SELECT 1, groupArraySortedState(2)((toInt8(5 - number), toString(number))) FROM numbers(3);
SELECT groupArraySortedMerge(2)(least) FROM samples;
SELECT groupArraySorted(2)(-number), groupArraySortedIf(2)(number, number > 9) FROM numbers(3);
