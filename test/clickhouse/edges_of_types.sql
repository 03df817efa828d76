-- A Nullable sum is zero while it is NULL, and a table with a Nested map keeps its zeros.
CREATE TABLE stock (item UInt8, day UInt8, count Int32, weight Nullable(Int32), note String)
ENGINE = SummingMergeTree PARTITION BY day ORDER BY item;
INSERT INTO stock VALUES (1, 0, 1, 1, ''), (2, 0, 1, NULL, 'x'), (3, 0, 0, 0, ''), (4, 0, 1, NULL, ''), (5, 0, 1, NULL, '');
INSERT INTO stock VALUES (1, 0, -1, -1, ''), (2, 0, -1, NULL, 'x'), (4, 0, -1, 0, '');
SELECT item, count, weight FROM stock FINAL ORDER BY item;
OPTIMIZE TABLE stock FINAL;
SELECT item, count, weight FROM stock ORDER BY item;
CREATE TABLE shelves (item UInt8, count Int32, sizeMap Nested(size UInt8, count Int32)) ENGINE = SummingMergeTree ORDER BY item;
INSERT INTO shelves VALUES (1, 1, [1], [1]), (2, 1, [1], [1]);
INSERT INTO shelves VALUES (1, -1, [1], [-1]), (2, -1, [1], [1]);
OPTIMIZE TABLE shelves FINAL;
SELECT * FROM shelves ORDER BY item;

-- A short FixedString is padded.
CREATE TABLE codes (code FixedString(4), name String, other Nullable(FixedString(2))) ENGINE = MergeTree ORDER BY code;
INSERT INTO codes VALUES ('Ab', 'Ab', 'a'), ('', '', NULL), ('abcd', 'abcd', 'ab');
SELECT hex(MD5(code)), halfMD5(code), base64Encode(code), CRC32(code), hex(other), hex(reverse(code)) FROM codes ORDER BY name;
SELECT code = name, code LIKE 'Ab', code LIKE 'A%', code ILIKE 'ab__', endsWith(code, 'b'), match(code, 'b$'), other NOT LIKE 'a'
FROM codes ORDER BY name;
SELECT lengthUTF8(code), length(lower(code)), hex(upper(code)), cityHash64(lower(code)), lower(code) = 'ab', lengthUTF8(other) FROM codes ORDER BY name;
SELECT concat(toString(code), '!'), concatWithSeparator('-', name, 1) FROM codes ORDER BY name;
SELECT concat(code, other) FROM codes WHERE name = 'abcd';

SELECT cityHash64(mapSort(map('b', 1, 'a', 2))), sipHash64(1, mapSort(map(10, 'x', 9, 'y')));

-- nan
CREATE TABLE gauges (id UInt8, a Float64, b Float32) ENGINE = MergeTree ORDER BY id;
INSERT INTO gauges VALUES (1, nan, 1), (2, 1, nan), (3, nan, nan), (4, 1, 2.5);
SELECT greatest(a, b), least(a, b), greatest(a, 0), greatest(0, b), least(a, 5), least(5, b), toTypeName(least(5, b)) FROM gauges ORDER BY id;
SELECT greatest(toNullable(a), b), least(toNullable(a), b), greatest(a, b, 0.5), least(a, b, 7.5), greatest(a, NULL) FROM gauges ORDER BY id;
SELECT argMax(id, a), argMin(id, a), finalizeAggregation(argMaxState(id, b)) FROM gauges GROUP BY id ORDER BY id;
SELECT argMax(id, b), argMax(id, nullIf(b, 2.5)) FROM gauges;
SELECT count() FROM gauges AS l JOIN gauges AS r ON l.a = r.a;
SELECT count(), countIf(l.b = r.b) FROM gauges AS l JOIN gauges AS r USING (a);

-- A Date and a DateTime stop at the ends of their ranges.
CREATE TABLE terms (id UInt8, day Date, at DateTime, born Date32, seen DateTime64(3)) ENGINE = MergeTree ORDER BY id;
INSERT INTO terms VALUES (1, '1965-03-04', '0001-01-01 00:00:00', '1965-03-04', '1965-03-04 05:06:07.123'),
  (2, '9999-12-31', '9999-12-31 23:59:59', '2001-02-03', '2001-02-03 04:05:06');
SELECT * FROM terms ORDER BY id;
SELECT id FROM terms WHERE day = '9999-12-31';
SELECT toStartOfMonth(seen), toStartOfYear(born), toMonday(seen), toStartOfWeek(born) FROM terms ORDER BY id;
SELECT toMonday(day), toStartOfWeek(at), toLastDayOfWeek(day), toYearWeek(day), toMonday(nullIf(day, day)) FROM terms WHERE id = 1;
SELECT toDate(id - 5), toDateTime(id - 5), toDateTime(nullIf(-id, -1)), toDateOrNull(toString(born)), toDateTime(id * -0.5) FROM terms ORDER BY id;

-- A NULL end of a range is open.
CREATE TABLE rates (id UInt64, since Nullable(Date), until Nullable(Date), rate UInt8)
ENGINE = MergeTree ORDER BY id;
INSERT INTO rates VALUES (1, '2020-01-01', NULL, 7), (2, NULL, '2020-01-01', 8);
CREATE DICTIONARY by_day (id UInt64, since Date, until Date, rate UInt8) PRIMARY KEY id
SOURCE(CLICKHOUSE(TABLE rates)) LAYOUT(RANGE_HASHED()) RANGE(MIN since MAX until) LIFETIME(0);
SELECT * FROM by_day ORDER BY id;
SELECT dictGet('by_day', 'rate', id, toDate('2024-01-01')), dictGet('by_day', 'rate', id, toDate('2010-01-01')) FROM rates ORDER BY id;
