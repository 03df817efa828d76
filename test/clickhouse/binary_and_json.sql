-- Digests, the type JSON, and maps whose keys are not strings.
CREATE TABLE files (name String, size Nullable(UInt32), digest FixedString(16) DEFAULT sipHash128(name), trace FixedString(4), sum String MATERIALIZED MD5(name)) ENGINE = ReplacingMergeTree ORDER BY digest;
INSERT INTO files (name, size, trace) VALUES ('', NULL, 'abcd'), ('é and a name of over sixteen bytes', 7, unhex('ff00FE01'));
SELECT hex(digest), lower(hex(trace)), hex(sum), length(sum), base64Encode(digest), reinterpretAsUInt128(digest), reinterpretAsInt16(trace), halfMD5(name) FROM files FINAL ORDER BY name;
SELECT hex(sipHash128(name, size)), hex(sipHash128(1, toDate(0), toDateTime64(1, 9))), hex(sipHash128([1, 2], 'a')), cityHash64(digest), xxh3(name), xxh3(name, 1), CRC32(name), hex(SHA256(digest)) FROM files ORDER BY name;
SELECT count() FROM files WHERE digest = sipHash128('') AND trace = 'abcd' AND sum != unhex('00');
SELECT unhex('616'), upper(unhex('61')), toTypeName(MD5('a')), hex(toFixedString('a', 2)), toUInt128(toUUID('00000000-0000-0001-0000-000000000002')), UUIDNumToString(UUIDStringToNum('612f3c40-5d3b-217e-707b-6a546a3d7b29')) FORMAT TSV;
SELECT toFixedString('abc', 2); -- error

CREATE TABLE events (id UInt8, body JSON(max_dynamic_paths = 8), text String MATERIALIZED toJSONString(body)) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW kinds ENGINE = MergeTree ORDER BY kind AS SELECT toString(body.error.kind) AS kind, body.n::UInt32 AS n FROM events;
INSERT INTO events VALUES (1, '{"n": 1.50, "error": {"kind": "a/b", "z": null, "y": {}}, "error.at": "2025-01-02T03:04:05+02:00", "B": true}'), (2, '{}'),
	(3, '{"n": "12", "error": "flat", "tags": ["x", "y"], "rows": [{"b": 1, "a": null}], "on": "2025/01/02", "t": "2025-01-02 03:04:05.5"}');
SELECT text, body = body FROM events ORDER BY id;
SELECT body.error, body.tags, body.rows::String, body.error.at, body.B, body.n::Float64, body.n IS NULL, CAST(body.on, 'Nullable(Date)'), JSONExtractString(body, 'error', 'kind') FROM events ORDER BY id;
SELECT * FROM kinds ORDER BY ALL;
SELECT body, body.tags FROM events WHERE id = 3 FORMAT JSONEachRow;
CREATE TABLE typed (id UInt8, j JSON(max_dynamic_paths = 1, a.b UInt8, `s t` LowCardinality(String), n Nullable(Int8), l Array(String), ok Bool)) ENGINE = MergeTree ORDER BY id;
INSERT INTO typed VALUES (1, '{"a": {"b": "12"}, "s t": "2025-01-02T00:00:00Z", "x": 1, "l": [1, "x"], "n": -1, "ok": true}'), (2, '{}');
SELECT j, toJSONString(j), j.a.b + 1, j.`s t`, j.n, j.l, j.ok, j.x FROM typed ORDER BY id;

CREATE TABLE codes (counts Map(Int16, UInt32), seen Map(Date, String), kinds Map(Enum8('a' = 1), Array(UInt8))) ENGINE = MergeTree ORDER BY tuple();
INSERT INTO codes VALUES ({-1: 1, 9: 2, 10: 3}, {'2025-01-02': 'x'}, {'a': [1]}), ({9: 5}, {}, {});
SELECT *, counts[9], counts[7], mapKeys(counts), mapValues(counts), mapContains(counts, 10), seen[toDate('2025-01-02')], mapKeys(seen), mapKeys(kinds), mapFilter((k, v) -> k > 0, counts) FROM codes ORDER BY length(counts);
SELECT sumMap(counts), minMap(counts), toTypeName(any(counts)) FROM codes;
SELECT counts, CAST(counts, 'Map(String, UInt64)')['9'], mapFromArrays([2, 11], ['a', 'b']) AS m FROM codes WHERE length(counts) = 1 FORMAT JSONEachRow;
