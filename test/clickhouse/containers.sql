-- Tuples, and arrays and maps inside each other.
CREATE TABLE builds (id Int32, version Tuple(String, UInt16), origin Tuple(host String, at DateTime64(3, 'Asia/Tokyo')),
    grid Array(Array(Nullable(Float32))), steps Array(Map(String, String)), tags Map(String, Array(Date)),
    attrs Map(String, Tuple(Enum8('text' = 1, 'number' = 2), String)), cost Map(String, Decimal(18, 4)))
ENGINE = MergeTree ORDER BY (version, id);
INSERT INTO builds VALUES (1, ('b', 10), ('it\'s', '2025-01-01 09:00:00.250'), [[1.1, NULL], [], [inf]], [{'a': '1'}, {}],
    {'x': ['2025-01-01']}, {'k': ('number', '7')}, {'in': 0.1001, 'out': 2}),
    (2, ('B', 9), ('h', 0), [], [], {}, {}, {}), (3, ('b', 9), ('h', 0), [[2]], [{'a': '3'}], {}, {}, {'in': 1});
INSERT INTO builds (id) VALUES (4);
SELECT * FROM builds ORDER BY version, id;
SELECT version.1, version.2 + 1, origin.host, b.origin.at, tupleElement(origin, 'host'), grid[1], grid[1][1], grid[-1][5], steps[1]['a'],
    tags['x'], tags['y'], attrs['k'].2, mapValues(attrs), length(steps), mapValues(tags), cost['in'], cost.keys
FROM builds AS b ORDER BY id;
SELECT (version.1, id % 2) AS key, key.2, count() FROM builds GROUP BY key ORDER BY key DESC;
SELECT id FROM builds WHERE version > ('b', 9) OR (id, version.1) = (2, 'B') ORDER BY id;
SELECT id, version IN (('b', 9), ('x', 1)), (id, 'a') IN (1, 'a'), (id, version.2) IN (SELECT 3, 9), (id, NULL) != (1, 2) FROM builds ORDER BY id;
SELECT (SELECT min(id), max(version.1) FROM builds), toString((1, 'a', [NULL])), toTypeName((1, [(2, 'a')])), [(1, 'a'), (2.5, NULL)];
SELECT id, row, step FROM builds ARRAY JOIN grid AS row LEFT ARRAY JOIN steps AS step ORDER BY id, length(row), length(step);
SELECT id, entry.1, entry.2, arrayJoin(grid) FROM builds ARRAY JOIN cost AS entry WHERE id = 3;
SELECT CAST(cost AS Array(Tuple(String, Float64))), CAST(cost, 'Map(String, String)'), CAST((['a'], [id]), 'Map(String, Int8)'),
    CAST(version AS Tuple(String, String)), CAST(grid AS Array(Array(Nullable(String)))), CAST(mapKeys(cost) AS Array(Nullable(String))),
    toJSONString(origin), toJSONString(grid), toJSONString(tags), toJSONString('a/"b')
FROM builds ORDER BY id;

-- Aggregates of them.
SELECT argMax(id, version), argMin(version, (id % 2, origin.at, id)), max((id % 2, id)), uniqExact(version), arraySort(groupArray(version)),
    arraySort(groupUniqArray((version.1, 1))), length(groupArray(grid)), length(groupArray(2)(id)), length(groupUniqArray(3)(id)) FROM builds;
SELECT sumMap(cost), minMap(cost), maxMap(map('v', version.1)), sumMap([id % 2, 7], [id - 2, 0]), maxMap([version.1], [id]),
    sumArray([id, 1]), uniqExactArray(mapKeys(cost)), minArrayIf([id], id > 1), arraySort(groupArrayArray(mapKeys(cost))),
    sumWithOverflow(version.2), groupBitAnd(version.2), groupBitXor(id), avgWeighted(id, version.2)
FROM builds;
SELECT sumMap([id], [1]), maxMap(cost), groupArrayArray([id]), sumArray([id]) FROM builds WHERE 0;
SELECT arrayReduce('max', [id, 2]), arrayReduce('argMin', ['a', 'b'], [id, 2.5]), arrayReduce('quantileExact(0.9)', [id]),
    finalizeAggregation(initializeAggregation('sumState', id)) FROM builds ORDER BY id;
CREATE TABLE rollup (k Int8, seen SimpleAggregateFunction(groupUniqArrayArray, Array(Tuple(String, UInt16))),
    ids SimpleAggregateFunction(groupArrayArray, Array(Int32)), top SimpleAggregateFunction(maxMap, Map(String, String)),
    sums SimpleAggregateFunction(sumMap, Tuple(Array(Int32), Array(Int64))), counts AggregateFunction(sumMap, Array(String), Array(UInt64)),
    names AggregateFunction(uniqArray, Array(String)), best AggregateFunction(argMax, Int32, Tuple(UInt16, Int32)))
ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW roller TO rollup AS
SELECT 1 AS k, groupUniqArrayArraySimpleState([version]) AS seen, groupArrayArraySimpleState([id]) AS ids, maxMap(map('v', version.1)) AS top,
    sumMap([id], [toInt64(1)]) AS sums, sumMapState([version.1], [toUInt64(1)]) AS counts, uniqArrayState([version.1, 'z']) AS names,
    argMaxState(id, (version.2, id)) AS best
FROM builds GROUP BY k;
INSERT INTO builds (id, version) VALUES (10, ('c', 1)), (9, ('a', 2));
INSERT INTO builds (id, version) VALUES (10, ('c', 1));
OPTIMIZE TABLE rollup FINAL;
SELECT arraySort(seen), arraySort(ids), top, sums, finalizeAggregation(counts), finalizeAggregation(names), finalizeAggregation(best) FROM rollup;
SELECT CAST(toString(version) AS Tuple(String, UInt16)), CAST(toString(grid) AS Array(Array(Nullable(Float32)))),
    CAST('[]', 'Array(String)') FROM builds WHERE id < 3 ORDER BY id;
SELECT CAST('[1, [2]]' AS Array(Int8)); -- error
SELECT sumArray([1, 2]), finalizeAggregation(uniqArrayState([1, 1])), count();
