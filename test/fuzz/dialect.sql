CREATE TABLE seeds (input text);

SELECT matview_ch.execute($$
	CREATE TABLE t (i Int32, u UInt8, n Nullable(Int64), f Float64, s String, d Date, z DateTime('Asia/Tokyo'),
		ts DateTime64(3), p Decimal(10, 2), e Enum8('b' = 1, 'a' = 2), b Bool, id UUID, ip IPv4,
		a Array(String), m Map(String, UInt64))
	ENGINE = ReplacingMergeTree(u) PARTITION BY toYYYYMM(d) ORDER BY i;
	CREATE TABLE r (s String, q AggregateFunction(quantiles(0.5, 0.9), Float64), c AggregateFunction(countIf, UInt8),
		x SimpleAggregateFunction(max, Int32))
	ENGINE = AggregatingMergeTree ORDER BY s;
	CREATE MATERIALIZED VIEW v TO r AS SELECT s, max(i) AS x FROM t GROUP BY s$$);

INSERT INTO seeds VALUES
	($$SELECT i / u, -p * 1.5, intDiv(i, 2) % 3, round(f, 2), n IS NULL, e > 'a', CAST(s AS Nullable(UInt8)), p::Int8 FROM t FINAL$$),
	($$SELECT toStartOfInterval(z, INTERVAL 6 HOUR), dateDiff('week', d, ts), d + 1, toDate(ts, 'UTC'), toDateTime64(i, 3) FROM t$$),
	($$SELECT if(b, [1], []), multiIf(u, NULL, n > 1, 'x', e), CASE i WHEN 1 THEN 2.5 END, coalesce(n, 0), nullIf(s, '') FROM t$$),
	($$SELECT a[-1], m['k'], has(a, s), arrayJoin(mapKeys(m)), map('a', p), arraySort(a), length(m), toString(ip) FROM t$$),
	($$SELECT extract(s, '(?i)^(a|b[^\\d-]{1,2})+?\\b$'), replaceRegexpAll(s, '(x)', '\\1'), s ILIKE 'a\\%', JSONExtractInt(s, 'a', 1) FROM t$$),
	($$WITH 2 AS k, c AS (SELECT i, s FROM t) SELECT DISTINCT c.*, k FROM c FULL JOIN r USING (s) ORDER BY 1 DESC LIMIT 1, 2$$),
	($$SELECT s, argMaxIf(e, f, b), uniqExact(i, id), sumMap(m), varSamp(n) AS w FROM t GROUP BY ALL HAVING w > 0 ORDER BY 1$$),
	($$SELECT formatDateTime(ts, '%F %b %z'), topK(2)(e), JSONHas(any(s), 'a') FROM t GROUP BY ts ORDER BY 1 LIMIT 1, 2 BY 3 LIMIT 1$$),
	($$SELECT quantilesMerge(0.1)(q), countIfMerge(c), finalizeAggregation(countIfMergeState(c)) FROM r SETTINGS final = 1$$),
	($$SELECT x, sum(i) OVER w, lagInFrame(s) OVER w FROM t LEFT ARRAY JOIN a AS x WINDOW w AS (ORDER BY d ROWS UNBOUNDED PRECEDING)$$),
	($$(SELECT 1 UNION ALL SELECT n FROM t WHERE i NOT IN (SELECT number FROM numbers(1, 3)) AND u IN (1, NULL)) FORMAT TSV$$),
	($$INSERT INTO t (i, p, ts, a, m, e, id) VALUES (0x1F, 1e-2, '2025-01-01 00:00:00+02', ['\x41'], {'k': 1}, 2, DEFAULT)$$),
	($$CREATE DATABASE o; USE o; CREATE TABLE `a b` (x Int8 DEFAULT y + 1 CODEC(LZ4), y UInt8 MATERIALIZED 1, d Date) ENGINE = SummingMergeTree((x)) ORDER BY tuple() TTL d; SHOW CREATE `a b`; DROP DATABASE o$$),
	($$CREATE MATERIALIZED VIEW w REFRESH EVERY 1 HOUR DEPENDS ON v SETTINGS refresh_retries = 0 APPEND ENGINE = Log EMPTY AS SELECT * FROM t; ALTER TABLE w MODIFY REFRESH AFTER 1 DAY APPEND; SYSTEM WAIT VIEW w; RENAME TABLE w TO x$$),
	($$CREATE OR REPLACE VIEW w (i Int64) AS SELECT i FROM t; CREATE TABLE c AS t; DETACH TABLE v; ATTACH TABLE v; DROP VIEW IF EXISTS w$$),
	($$ALTER TABLE t ADD COLUMN k String DEFAULT s AFTER i, DROP COLUMN f, DROP PARTITION 202501, MODIFY TTL z + 1, MODIFY ORDER BY (i, k)$$),
	($$SET session_timezone = 'CET', join_use_nulls = 1; DELETE FROM t WHERE d BETWEEN '2025-01-01' AND today(); /* x */ OPTIMIZE TABLE v FINAL; SELECT name FROM system.tables$$),
	($$CREATE FUNCTION g AS (x, y) -> x + y; SELECT arrayMap((x, k) -> g(k, i), a, arrayEnumerate(a)), mapFilter((k, v) -> v > 0, m), (i, [[s]]).2, cityHash64(s, (i, a)), hex(MD5(s)), JSONExtract(s, 'k', 'Array(Int8)') FROM t$$),
	($$CREATE TABLE c (k UInt64, n Nested(x Int8, y Tuple(p String, q Int128)), e String EPHEMERAL '', l ALIAS k + 1, w DateTime64(9), j JSON) ENGINE = MergeTree ORDER BY k; ALTER TABLE c MODIFY COLUMN w DateTime, RENAME COLUMN j TO o; ALTER TABLE c UPDATE w = now() WHERE 1; DESCRIBE c; INSERT INTO c (k) SELECT sipHash64(s) FROM t$$),
	($$SELECT t.i FROM t ASOF LEFT JOIN t AS b ON t.i = b.i AND t.ts >= b.ts LEFT ANY JOIN t AS c ON c.s = t.s FORMAT JSONEachRow$$),
	(E'INSERT INTO t (i, s, a) FORMAT CSVWithNames\ni,s,a\n1,"a""b","[''x'']"\n'),
	($$INSERT INTO t FORMAT JSONEachRow {"i": 1, "a": ["x"], "m": {"k": 1}}$$);

-- Each must be a script that gets all the way through.
SELECT count(matview_ch.translate(input)) FROM seeds;
