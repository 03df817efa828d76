-- Strings, URLs, JSON, times and numbers: the usual functions, on usual and awkward values.
CREATE TABLE texts (id Int8, s Nullable(String)) ENGINE = Memory;
INSERT INTO texts VALUES (1, 'ab.AB.ab  c'), (2, ''), (3, NULL), (4, 'x');
SELECT left(s, 2), left(s, -2), right(s, 3), right(s, -1), right(s, 0), mid(s, 2, 2), positionCaseInsensitive(s, 'B.a'), replaceOne(s, 'ab', '-'),
    leftPad(s, 4, '01'), leftPad(s, 2), rightPad(s, 4, '*'), countSubstrings(s, 'ab'), repeat(s, 2), trim(BOTH 'ac' FROM s), trim(LEADING 'a' FROM s),
    trim(TRAILING 'x' FROM s), regexpExtract(s, '(\\w+)\\.(\\w+)', 2), regexpExtract(s, '(A)'), s REGEXP '^a', s <=> NULL, s IS DISTINCT FROM 'x',
    toLowCardinality(s), transform(s, ['x'], ['y'], 'other'), transform(id, [1, 2], [10, 20])
FROM texts ORDER BY id;
SELECT substringIndex(t, '.', 2), substringIndex(t, '.', -1), substringIndex(t, '.', -9), substringIndex(t, '.', 0), extractAll(t, '([a-z])b'),
    extractAll(t, '[A-Z]+'), splitByWhitespace(t), multiSearchAny(t, ['zz', 'x'])
FROM (SELECT id, assumeNotNull(s) AS t FROM texts) ORDER BY id;
SELECT 'Żółw É' AS s, lowerUTF8(s), upperUTF8(s), reverseUTF8(s), leftUTF8(s, 2), leftUTF8(s, -2), rightUTF8(s, 3), substringUTF8(s, 2, 2), substringUTF8(s, -3),
    positionUTF8(s, 'w'), positionCaseInsensitiveUTF8(s, 'é'), char_length(s), leftPadUTF8(s, 8, 'é'), rightPadUTF8(s, 2, '.'), toValidUTF8(s);
SELECT protocol(u), domainWithoutWWW(u), topLevelDomain(u), port(u), pathFull(u), queryString(u), fragment(u), cutQueryString(u), cutFragment(u),
    cutQueryStringAndFragment(u), decodeURLComponent(u)
FROM (SELECT arrayJoin(['https://www.example.co.uk:8443/a/b%20c%C3%A9%zz?x=1&y=2#top', 'http://me@1.2.3.4:80', '//cdn.example.com/x#a?b', 'example.com/p?',
    '/only/path?q', '', 'mailto:a@b.org', 'svn+ssh://host.io:99999/', 'http://localhost:3000/a', 'a:b']) AS u);
SELECT IPv4NumToString(16909060), IPv4StringToNum('1.2.3.4'), IPv4ToIPv6(toIPv4('1.2.3.4')), isIPv4String('1.2.3'), isIPAddressInRange('10.1.2.3', '10.0.0.0/8'),
    isIPAddressInRange('::1', '10.0.0.0/8');
CREATE TABLE docs (id Int8, j String) ENGINE = Memory;
INSERT INTO docs VALUES (1, '{"a": {"list": [1, "2", 3.9, null, -4, 300], "s": "x\\ny"}, "b":null, "n":1.50, "s":"top"}'), (2, 'broken{'), (3, '[1, {"s":"in"}]'), (4, '7');
SELECT JSONLength(j), JSONLength(j, 'a', 'list'), JSONExtractKeys(j), JSONExtractArrayRaw(j), JSONExtractArrayRaw(j, 'a', 'list'), JSONExtractFloat(j), JSONExtractRaw(j),
    JSONExtract(j, 'a', 's', 'String'), JSONExtract(j, 'b', 'Nullable(String)'), JSONExtract(j, 'a', 'Nullable(String)'), JSONExtract(j, 'n', 'Float64'),
    JSONExtract(j, 'a', 'list', 'Array(UInt8)'), JSONExtract(j, 'a', 'list', 'Array(Nullable(Int64))'), JSONExtract(j, 'a', 'list', 'Array(String)'),
    JSONExtract(j, 'Map(String, String)')
FROM docs ORDER BY id;
SELECT JSON_VALUE(j, '$.a.s'), JSON_VALUE(j, '$.a.list[2]'), JSON_VALUE(j, '$.b'), JSON_VALUE(j, '$.a'), JSON_VALUE(j, '$[1].s'), JSON_VALUE(j, '$.n'), JSON_VALUE(j, '$.no'),
    simpleJSONHas(j, 's'), simpleJSONExtractString(j, 's'), simpleJSONExtractString(j, 'n')
FROM docs ORDER BY id;
SELECT parseDateTimeBestEffortOrNull(t), parseDateTimeBestEffortOrZero(t, 'Asia/Tokyo'), parseDateTime64BestEffortOrNull(t), parseDateTime64BestEffortOrNull(t, 9, 'UTC')
FROM (SELECT arrayJoin(['2025-03-04T05:06:07.123456789Z', '2025-03-04 05:06:07+02:00', '2025-03-04', '20250304', '20250304050607', '04/03/2025 05:06:07',
    'Tue, 04 Mar 2025 05:06:07 GMT', '4.3.2025', '1741064767', '1741064767123', '', 'unknown']) AS t);
SELECT parseDateTimeBestEffort('never'); -- error
SELECT toDateTime(arrayJoin(['2023-01-01 00:00:00', '2024-12-29 23:59:59', '2025-01-04 10:47:03'])) AS t, toWeek(t), toLastDayOfWeek(t), timeSlot(t), timeSlots(t, toUInt32(3000)),
    tumbleStart(t, INTERVAL 1 MINUTE), tumbleEnd(t, toIntervalHour(1), 'UTC'), tumbleStart(t, toIntervalDay(1)), toYYYYMMDDhhmmss(t), toRelativeDayNum(t), toRelativeMinuteNum(t),
    toRelativeMonthNum(t), monthName(t), dateName('weekday', t), dateName('week', t), dateName('hour', t, 'Asia/Tokyo'), YEAR(t), day(t), dateAdd(month, 2, t),
    date_sub(day, 1, t), addDate(t, INTERVAL 1 HOUR), toMillisecond(toDateTime64(t, 3) + INTERVAL 7 MILLISECOND), CAST(t AS DateTime(2));
SELECT n, sign(n), intDivOrZero(7, n), moduloOrZero(7, n), roundDown(n, [0, 5, 10]), roundDown(n / 4, [0, 1]), ifNotFinite(1 / n, -1), isInfinite(1 / n), xor(n, 1),
    bitShiftLeft(n, 6), bitShiftRight(n, 1), bitTest(n, 2), log2(abs(n) + 2), exp2(n), round(sin(n) + cos(n) + atan2(n, 2) + tanh(n) + cbrt(n) + pi() + e() + radians(n), 9)
FROM (SELECT toInt8(arrayJoin([-3, 0, 6, 100])) AS n);
SELECT splitByChar('_', 'a_b_c', 2), splitByString('__', 'a__b', 5), splitByChar('_', '', 1), JSONExtract('{"a": "x"}', 'a', 'Enum8(\'p\' = 1, \'x\' = 2)'),
    JSONExtract('[true, 0, 2.5, "x", 1e2]', 'Array(Int32)'), JSONExtract('[true, 0, null]', 'Array(Bool)');
SELECT splitByChar('_', 'a_b_c', 2), splitByChar('_', 'a', 2), splitByChar('_', 'a_b', 1) SETTINGS splitby_max_substrings_includes_remaining_string = 1;

SELECT count(parseDateTimeBestEffortOrNull(arrayJoin(['0', '45', '-5', '123', '12345', '-1234567', '123456789012'])));
CREATE TABLE documents (id UInt8, body JSON(max_dynamic_paths = 8)) ENGINE = MergeTree ORDER BY id;
INSERT INTO documents VALUES (1, '{"a": 1}');
INSERT INTO documents (id) VALUES (2);
INSERT INTO documents VALUES (3, '{'); -- error
SELECT id FROM documents ORDER BY id;
