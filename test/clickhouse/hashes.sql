-- Hashes, and the wide integers that hold them.
SELECT number, cityHash64(s), sipHash64(s), xxHash32(s), xxHash64(s), farmHash64(substring(s, 1, 96))
FROM (SELECT number, substring(repeat('The quick brown fox, 0123456789. ', 9), 1, number) AS s FROM numbers(300))
WHERE number IN (0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 128, 129, 299) ORDER BY number;
CREATE TABLE kinds (i Int8, u UInt32, l Int64, f Float32, g Float64, d Decimal(9, 2), b Bool, day Date, at DateTime, fine DateTime64(3),
    id UUID, e Enum8('a' = -5), fixed FixedString(4), four IPv4, six IPv6, n Nullable(String), a Array(Int16), m Map(String, String), s String)
ENGINE = MergeTree ORDER BY (intHash32(u), cityHash64(mapSort(m))) PARTITION BY xxHash64(s) % 4;
INSERT INTO kinds VALUES (-1, 4000000000, -7, -1.5, 0.1, -1.5, true, '2025-01-01', '2025-01-01 10:00:00', '2025-01-01 10:00:00.125',
    '00112233-4455-6677-8899-aabbccddeeff', 'a', 'ab', '1.2.3.4', '2001:db8::1', NULL, [1, -2], {'a': 'b', 'c': ''}, 'żółw');
SELECT cityHash64(i), cityHash64(u), cityHash64(l), cityHash64(f), cityHash64(g), cityHash64(d), cityHash64(b), cityHash64(day),
    cityHash64(at), cityHash64(fine), cityHash64(id), cityHash64(e), cityHash64(fixed), cityHash64(four), cityHash64(six), cityHash64(n),
    cityHash64(a), cityHash64(mapSort(m)), cityHash64(s), cityHash64(i, s, a), cityHash64(u, n), cityHash64((l, g), [[s], []]) FROM kinds;
SELECT sipHash64(i), sipHash64(u), sipHash64(l), sipHash64(f), sipHash64(g), sipHash64(d), sipHash64(b), sipHash64(day), sipHash64(at),
    sipHash64(fine), sipHash64(id), sipHash64(e), sipHash64(fixed), sipHash64(four), sipHash64(six), sipHash64(n), sipHash64(a), sipHash64(mapSort(m)),
    sipHash64(s), sipHash64(i, s, a), sipHash64(u, n), sipHash64((l, g), [[s], []]) FROM kinds;
SELECT xxHash32(i), xxHash32(u), xxHash32(l), xxHash32(f), xxHash32(g), xxHash32(d), xxHash32(b), xxHash32(day), xxHash32(at),
    xxHash32(fine), xxHash32(id), xxHash32(e), xxHash32(fixed), xxHash32(four), xxHash32(six), xxHash32(n), xxHash32(a), xxHash32(mapSort(m)),
    xxHash32(s), xxHash32(i, s, a), xxHash32(u, n), xxHash32((l, g), [[s], []]) FROM kinds;
SELECT xxHash64(i), xxHash64(u), xxHash64(l), xxHash64(f), xxHash64(g), xxHash64(d), xxHash64(b), xxHash64(day), xxHash64(at),
    xxHash64(fine), xxHash64(id), xxHash64(e), xxHash64(fixed), xxHash64(four), xxHash64(six), xxHash64(n), xxHash64(a), xxHash64(mapSort(m)),
    xxHash64(s), xxHash64(i, s, a), xxHash64(u, n), xxHash64((l, g), [[s], []]) FROM kinds;
SELECT farmHash64(i), farmHash64(u), farmHash64(l), farmHash64(f), farmHash64(g), farmHash64(d), farmHash64(b), farmHash64(day),
    farmHash64(at), farmHash64(fine), farmHash64(id), farmHash64(e), farmHash64(fixed), farmHash64(four), farmHash64(six), farmHash64(n),
    farmHash64(a), farmHash64(mapSort(m)), farmHash64(s), farmHash64(i, s, a), farmHash64(u, n), farmHash64((l, g), [[s], []]) FROM kinds;
SELECT intHash32(i), intHash32(u), intHash64(i), intHash64(l), intHash64(cityHash64(s)) FROM kinds;
SELECT cityHash64('') AS h, h % 10, intDiv(h, 3), h + h, h * 3, h - 1, -h, h / 2, bitAnd(h, 255), bitXor(h, 1), bitShiftRight(h, 60), bitShiftLeft(h, 1),
    bitTest(h, 63), toInt64(h), toUInt32(h), toUInt64(h), toString(h), hex(h), h > 1, h IN (1, 11160318154034397263), if(h > 0, h, 1), [h, 0], toTypeName(h % 10);
SELECT hex(s), hex(i), hex(u), hex(0), hex(256), hex(id), unhex(hex(s)), base64Encode(repeat(s, 20)), base64Decode('YWI='), lower(hex(MD5(s))), hex(SHA256(s)) FROM kinds;
SELECT toUInt128('340282366920938463463374607431768211455') AS top, top + 2, toInt128(-5) * 3, toInt256(top) * 2, toUInt128(1.9), top % 7, toUInt8(top);

-- A UInt64 column takes the whole range, and so do the views that it feeds.
CREATE TABLE visits (visitor UInt64, url String, page UInt64 MATERIALIZED cityHash64(url)) ENGINE = ReplacingMergeTree ORDER BY visitor;
CREATE TABLE counts (visitor UInt64, page UInt64, n UInt64) ENGINE = SummingMergeTree ORDER BY (visitor, page);
CREATE MATERIALIZED VIEW counter TO counts AS SELECT visitor, page, count() AS n FROM visits GROUP BY visitor, page;
INSERT INTO visits VALUES (1, 'old');
INSERT INTO visits VALUES (1, '');
INSERT INTO visits VALUES (18446744073709551615, ''), (9223372036854775808, 'a');
INSERT INTO visits SELECT sipHash64(number), '' FROM numbers(2);
SELECT *, page FROM visits FINAL ORDER BY visitor;
SELECT * FROM counts FINAL ORDER BY visitor, page;
SELECT sum(visitor), max(visitor), uniq(page), any(toTypeName(visitor)) FROM counts;
