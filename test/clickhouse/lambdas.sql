-- Lambdas, and the functions on arrays and maps.
CREATE TABLE carts (id Int32, prices Array(Int32), names Array(String), notes Array(Nullable(String)), extras Map(String, Float64),
    dear Array(Int32) MATERIALIZED arrayFilter(p -> p > id, prices),
    total Float64 DEFAULT arraySum(mapValues(mapFilter(e -> e.1 LIKE 'tax%', extras))))
ENGINE = MergeTree ORDER BY id;
INSERT INTO carts (id, prices, names, notes, extras) VALUES (1, [3, -1, 2, 3], ['c', 'B', 'a', ''], ['x', NULL], {'tax': 1.5, 'tip': 2}),
    (2, [], [], [], {}), (3, [7], ['only'], [NULL], {'tax2': -1});
SELECT dear, total FROM carts ORDER BY id;
SELECT arrayMap(p -> p * id, prices), arrayMap((p, n) -> concat(n, toString(p)), prices, names), arrayMap(n -> n IS NULL, notes),
    arrayMap(p -> arrayMap(q -> p + q + id, prices), prices), arrayMap(p -> (p, [id]), prices), arrayMap(id -> id / 2, prices),
    arrayMap(p -> toDate('2025-01-31') + INTERVAL p MONTH, prices), arrayMap(n -> upper(n) || '\'$1', notes)
FROM carts ORDER BY id;
SELECT arrayFilter((n, p) -> p > 0, names, prices), arrayFilter(n -> n = 'x', notes), arrayFirst(p -> p < 3, prices), arrayLast(n -> n != '', names),
    arrayFirstIndex(p -> p = 2, prices), arrayCount(p -> p % 2 = 1, prices), arrayCount([1, 0, 2]), arrayExists(n -> n = 'x', notes), arrayAll(p -> p > 0, prices),
    arrayAll(n -> n = 'x', notes), arrayExists(p -> p IN (7, 8), prices)
FROM carts ORDER BY id;
SELECT arraySort(names), arrayReverseSort(notes), arraySort((n, p) -> p, names, prices), arrayReverseSort([id, nan, -inf]),
    arraySort(arrayZip(prices, names)), arrayMin(prices), arrayMax(names), arrayMax(p -> -p, prices), arraySum(prices), arraySum(p -> p / 2, prices),
    arrayAvg(prices), arrayCumSum(prices), arraySum([toDecimal32(1.25, 2)])
FROM carts ORDER BY id;
SELECT arrayConcat(prices, [0.5], []), prices || [id], arrayPushBack(names, NULL), arrayPushFront(prices, 0), arrayPopBack(prices), arrayPopFront(names),
    arraySlice(prices, 2), arraySlice(prices, -3, 2), arraySlice(prices, 2, -1), arraySlice(prices, -9, 7), arraySlice(prices, 0), arraySlice(prices, 9),
    arraySlice(prices, 2)[1], reverse(names), arrayDistinct(prices), arrayDistinct(notes), arrayUniq(prices), arrayUniq(notes), arrayEnumerate(names),
    arrayFlatten([[prices, []], [[id]]]), range(id), range(5, id, -2), hasAny(prices, [7, 2]), hasAll(prices, []), has([prices], [7]),
    countEqual(prices, 3), emptyArrayDate(), arrayStringConcat([1.5, NULL, id], '-')
FROM carts ORDER BY id;
SELECT mapApply((k, v) -> (upper(k), v * 2), extras), mapExists((k, v) -> v < 0, extras), mapAll((k, v) -> v > 0, extras),
    mapFromArrays(arraySort(names), prices), mapUpdate(extras, map('tz', 0.5)), mapContainsKeyLike(extras, 'ti%'), mapExtractKeyLike(extras, 'ta%'),
    mapContainsValue(extras, 2)
FROM carts ORDER BY id;

-- A lambda can read an aggregate, a window and a computed key.
SELECT id % 2 AS odd, arrayMap(x -> x / sum(id) + odd, arraySort(groupArray(id))) FROM carts GROUP BY odd ORDER BY odd;
SELECT arrayMap(p -> p + row_number() OVER (ORDER BY id) + (SELECT count() FROM carts), prices) FROM carts ORDER BY id;
SELECT arrayMap((a, b) -> a + b, prices, [1]) FROM carts; -- error
SELECT arrayMap((a, b) -> a, prices) FROM carts; -- error

-- A user's function is a lambda with a name.
CREATE FUNCTION withTax AS (net, rate) -> round(net * (1 + rate.1), 2);
CREATE FUNCTION gross AS prices -> arraySum(p -> withTax(p, (0.25, 'standard')), prices);
SELECT gross(prices) FROM carts ORDER BY id;
CREATE FUNCTION gross AS x -> x; -- error
DROP FUNCTION gross;
DROP FUNCTION withTax;
SELECT gross([1]); -- error
