-- The first and the last page of a visit, as the least and the greatest tuple.
CREATE TABLE views (visit UInt64, at DateTime64(9), page String, device UUID, tags Map(String, String), extra JSON(app.build UInt32), steps Array(JSON),
  size UInt32 MATERIALIZED byteSize(page, tags), ticks ALIAS reinterpretAsInt64(at))
ENGINE = MergeTree ORDER BY (reverse(page), cityHash64(tags), mortonEncode(visit, toUnixTimestamp(at)));
CREATE TABLE visits (visit UInt64, entry SimpleAggregateFunction(min, Tuple(DateTime, String)),
  exit SimpleAggregateFunction(max, Tuple(DateTime, String)), device SimpleAggregateFunction(max, UUID))
ENGINE = AggregatingMergeTree ORDER BY visit;
CREATE MATERIALIZED VIEW to_visits TO visits AS
SELECT visit, min((toDateTime(at), page)) AS entry, maxSimpleState((toDateTime(at), page)) AS exit, max(device) AS device
FROM views GROUP BY visit;
CREATE MATERIALIZED VIEW paths ENGINE = SummingMergeTree ORDER BY (path, type) AS
SELECT pair.1 AS path, pair.2 AS type, count() AS uses FROM views ARRAY JOIN JSONAllPathsWithTypes(extra) AS pair GROUP BY ALL;

INSERT INTO views VALUES
  (1, '2025-01-01 10:00:00.000000001', '/b', 'ffffffff-0000-0000-0000-000000000001', {'a': 'bc'}, '{"app": {"name": "x", "none": null}, "n": 1}', ['{"b": 1, "a": "x"}', '{}']),
  (1, '2025-01-01 10:00:00.5', '/a', '00000000-0000-0000-0000-000000000002', {}, '{"n": 1.5, "ok": true, "day": "2020-01-01", "t": "2020-01-01 00:00:00.5"}', []),
  (2, '2025-01-02 10:00:00', '/é', '00000000-0000-0000-0000-000000000003', {'': ''}, '{"e": [], "i": [1, null], "f": [1, 2.5], "m": [1, "a"], "o": [{"a": 1}], "aa": [[1]], "u": 18446744073709551615}', []);
INSERT INTO views (visit, at, page) VALUES (1, '2025-01-01 10:00:00', '/B'), (2, '2025-01-02 11:00:00', '');
SELECT visit, min(entry), max(exit), max(device) FROM visits GROUP BY visit ORDER BY visit;
SELECT visit, entry, exit, device FROM visits FINAL ORDER BY visit;
OPTIMIZE TABLE visits FINAL;
SELECT visit, entry.2, exit.2, device FROM visits ORDER BY visit;
SELECT path, type, sum(uses) FROM paths GROUP BY ALL ORDER BY ALL;
SELECT size, ticks, JSONAllPaths(extra), steps, length(steps), hex(reverse(page)) FROM views ORDER BY at;
SELECT addNanoseconds(at, visit), subtractNanoseconds(toDateTime(at, 'Asia/Tokyo'), 1) FROM views ORDER BY at;
SELECT toString(step), toString(step.a) FROM views ARRAY JOIN steps AS step WHERE step.b::UInt8 = 1;

SELECT byteSize('abc'), byteSize(1, 1.5, true), byteSize(toNullable('a')), byteSize(CAST(NULL AS Nullable(String))), byteSize([['a'], []]),
  byteSize([1, NULL]), byteSize((1, 'a')), byteSize(toDecimal64(1, 2), toDecimal128(1, 2)), byteSize(toFixedString('a', 3)), byteSize(toDate(1), toIPv6('::1'));
SELECT reverse('abc'), reverse(''), reverse('ab') = 'ba', reverse(nullIf('a', 'a')), reinterpretAsUInt64(reverse(unhex('ff00000000000001')));
SELECT reinterpretAsUInt64(1.5), reinterpretAsInt32(toFloat32(-2)), reinterpretAsInt64(toInt8(-1)), reinterpretAsUInt32(toDateTime(5)),
  reinterpretAsInt64(toDateTime64('1969-12-31 23:59:59.5', 3)), reinterpretAsUInt16(toDate(7)), reinterpretAsInt64(toUInt8(200));
SELECT mortonEncode(1, 2), mortonEncode(4294967295, 4294967294), mortonEncode(5), mortonEncode(1, 2, 3), mortonEncode(nullIf(1, 1), 2);
SELECT UUIDv7ToDateTime(toUUID('018f05c9-4ab8-7b86-b64e-c9f03fbd45d1')), UUIDv7ToDateTime(toUUID('018f05c9-4ab8-4b86-b64e-c9f03fbd45d1'), 'Asia/Tokyo'), array_remove([1, 2], 1);
