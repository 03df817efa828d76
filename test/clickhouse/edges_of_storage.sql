-- What tables and views keep of maps, short FixedStrings, nan, far dates and the columns that keys read.
CREATE TABLE spans (id UInt32, tags Map(String, UInt32), code FixedString(4)) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW tag_lists ENGINE = MergeTree ORDER BY id AS
SELECT id, mapKeys(mapSort(tags)) AS names, mapValues(mapSort(tags)) AS counts, toString(mapSort(tags)) AS text,
    arraySort(mapKeys(tags)) AS sorted, arraySum(mapValues(tags)) AS total, has(mapKeys(tags), 'b') AS has_b,
    length(mapValues(tags)) AS size, mapFilter((k, v) -> v > 1, tags)['zz'] AS zz, arrayZip(names, counts) AS pairs,
    [counts, [id]] AS lists
FROM spans;
CREATE MATERIALIZED VIEW tag_rows ENGINE = SummingMergeTree ORDER BY name AS
SELECT name, sum(n) AS n_sum FROM spans ARRAY JOIN mapKeys(tags) AS name, mapValues(tags) AS n GROUP BY name;
CREATE MATERIALIZED VIEW tag_totals ENGINE = MergeTree ORDER BY tuple() AS
SELECT sumMap(mapKeys(tags), mapValues(tags)) AS pair, mapKeys(sumMap(tags)) AS names, uniqExactArray(mapKeys(tags)) AS kinds FROM spans;
INSERT INTO spans VALUES (1, {'zz': 3, 'b': 1, 'aaa': 2}, 'ab'), (2, {}, 'wxyz');
SELECT * FROM tag_lists ORDER BY id;
SELECT pairs.1, lists[1] FROM tag_lists ORDER BY id;
SELECT * FROM tag_rows FINAL ORDER BY name;
SELECT * FROM tag_totals;
SELECT mapSort(mapConcat(tags, map('c', id))) FROM spans ORDER BY id;
SELECT substring(code, 1, 2), left(code, 1), if(id = 2, code, 'none'), toString(code) || '!' FROM spans ORDER BY id;
SELECT right(code, 2), trimBoth(code), replaceAll(code, 'w', '') FROM spans WHERE id = 2;

CREATE TABLE lows (k UInt8, x Float64) ENGINE = Memory;
INSERT INTO lows VALUES (1, nan), (1, -inf), (2, -inf), (2, nan), (3, nan), (4, -inf), (4, -1.7976931348623157e308), (5, -inf), (5, -2);
SELECT k, maxMerge(wide), maxMerge(narrow) FROM (SELECT k, maxState(x) AS wide, maxState(toFloat32(if(k = 4, 0, x))) AS narrow FROM lows GROUP BY k) GROUP BY k ORDER BY k;
SELECT k, argMax(toString(x), x) FROM lows GROUP BY k ORDER BY k;
SELECT toDate32('1800-01-01'), toDate32(materialize('9999-12-31')), toDate32('1900-01-02');

CREATE TABLE seen (k UInt8, nanos Int64, n UInt64) ENGINE = SummingMergeTree(n) ORDER BY k TTL fromUnixTimestamp64Nano(nanos) + INTERVAL 30 DAY;
INSERT INTO seen VALUES (1, 4000000000000000001, 2), (1, 4000000000000000001, 3);
SELECT * FROM seen FINAL;

CREATE TABLE accounts (id UInt32, role String) ENGINE = EmbeddedRocksDB PRIMARY KEY id;
INSERT INTO accounts VALUES (1, 'guest'), (2, 'guest');
INSERT INTO accounts VALUES (1, 'admin');
SELECT * FROM accounts ORDER BY id;
SELECT id, role FROM spans JOIN accounts USING (id) ORDER BY id;
ALTER TABLE accounts DELETE WHERE role = 'admin';
SELECT * FROM accounts;

CREATE TABLE players (id UInt8, nick Nullable(String), friends Nested(id UInt32, since Date) DEFAULT []) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW later ENGINE = Memory EMPTY AS SELECT id FROM players;
INSERT INTO players (id, nick) VALUES (0, NULL), (1, 'a'), (2, 'b');
SELECT nick.null, friends.id, friends.id.size0 FROM players ORDER BY id;
SELECT bitShiftLeft(1, 8), bitShiftRight(-1, 8), bitShiftLeft(toUInt8(255), id), bitShiftLeft(toInt8(-1), id * 4),
    bitShiftRight(toInt64(-8), toUInt8(id + 62)), bitShiftRight(cityHash64(id), id * 32), bitShiftLeft(1, nullIf(id, 1)) FROM players ORDER BY id;
SELECT sumWithOverflow(toUInt8(id + 100)), varPopStable(toFloat64(id)), group_concat(id) FROM (SELECT id FROM players ORDER BY id);
SELECT snowflakeIDToDateTime(7204436857747984384), snowflakeIDToDateTime64(1426860702823350272, 1288834974657), multiSearchFirstIndex('abc', ['x', 'c', 'a']);
SELECT id + 1 AS id, id * 2 AS twice FROM players WHERE id > 0 ORDER BY twice SETTINGS prefer_column_name_to_alias = 1;
SELECT CAST(nick AS String) AS name, toTypeName(name) FROM players ORDER BY id SETTINGS cast_keep_nullable = 1;
SELECT id % 2 AS odd, nick, count() FROM players GROUP BY ROLLUP(odd, nick) ORDER BY ALL SETTINGS group_by_use_nulls = 1;
SELECT id % 2 AS odd, count() FROM players GROUP BY ROLLUP(odd) WITH TOTALS ORDER BY odd SETTINGS group_by_use_nulls = 1;

CREATE TABLE samples (k UInt8, firsts SimpleAggregateFunction(groupArrayArray(3), Array(String)),
    kinds SimpleAggregateFunction(groupUniqArrayArray(2), Array(UInt8))) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW sampled ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, groupUniqArrayArraySimpleState(2)(kinds) AS some FROM samples GROUP BY k;
INSERT INTO samples VALUES (1, ['a', 'b'], [1, 2]), (2, [], [1]);
INSERT INTO samples VALUES (1, ['a', 'c'], [3, 4]), (2, ['a'], [1]);
SELECT k, firsts, length(kinds), toTypeName(kinds) FROM samples FINAL ORDER BY k;
SELECT k, length(some) FROM sampled FINAL ORDER BY k;
OPTIMIZE TABLE samples FINAL;
SELECT k, firsts, length(kinds) FROM samples ORDER BY k;

CREATE TABLE ported (id BIGINT(20), price DOUBLE PRECISION, note LONGTEXT, extra Nullable(JSON), other Dynamic(max_types = 3), at DateTime64(6)) ENGINE = MergeTree ORDER BY id;
ALTER TABLE ported MODIFY COLUMN note MODIFY SETTING max_compress_block_size = 1048576;
ALTER TABLE ported APPLY DELETED MASK;
INSERT INTO ported (id, price, note, extra, at) VALUES (1, 1.5, '300', NULL, '2021-01-03 10:00:00.123456'), (2, 2, '7', '{"a":1}', '2024-12-30 00:00:00');
SELECT *, extra.a, toWeek(at, 1), toWeek(at, 3), toYearWeek(at, 1), toStartOfMillisecond(at), accurateCastOrDefault(note, 'UInt8'), normalizeUTF8NFKC('ﬁ') FROM ported ORDER BY id;

CREATE TABLE traces (k UInt8, first SimpleAggregateFunction(min, DateTime64(9)), last SimpleAggregateFunction(max, DateTime),
    day SimpleAggregateFunction(max, Date), n SimpleAggregateFunction(sum, UInt64))
ENGINE = AggregatingMergeTree PARTITION BY (toYYYYMM(first), day) ORDER BY (k, toYear(last));
INSERT INTO traces VALUES (1, '2025-01-05 00:00:00', '2025-01-05 00:00:00', '2025-01-01', 1);
INSERT INTO traces VALUES (1, '2025-01-03 00:00:00', '2025-01-06 00:00:00', '2025-01-01', 1);
INSERT INTO traces VALUES (1, '2025-01-04 00:00:00', '2025-01-09 00:00:00', '2025-01-01', 1);
INSERT INTO traces VALUES (1, '2024-12-04 00:00:00', '2025-01-02 00:00:00', '2025-01-02', 1);
SELECT * FROM traces FINAL;
SELECT * FROM traces FINAL ORDER BY first SETTINGS do_not_merge_across_partitions_select_final = 1;
OPTIMIZE TABLE traces FINAL;
SELECT * FROM traces ORDER BY first;

CREATE TABLE arrivals (parent String) ENGINE = Null;
CREATE TABLE parents (parent String) ENGINE = MergeTree ORDER BY tuple();
CREATE MATERIALIZED VIEW decoded TO parents AS SELECT unhex(parent) AS parent FROM arrivals;
INSERT INTO arrivals VALUES ('aa00ff'), ('');
SELECT hex(parent), length(parent) FROM parents ORDER BY ALL;

DROP TABLE arrivals;
DETACH TABLE decoded;
ATTACH TABLE decoded;
CREATE TABLE arrivals (parent String) ENGINE = Null;
SELECT count() FROM decoded;
