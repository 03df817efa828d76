-- What is outside the dialect is refused by name and place, and nothing is changed.
SET TimeZone = 'UTC';
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;

CREATE FUNCTION outcome(script text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	hint text;
BEGIN
	RETURN (SELECT coalesce(string_agg(line, E'\n'), 'ok') FROM matview_ch.execute(script) AS line);
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
	RETURN format('%s %s%s', SQLSTATE, left(SQLERRM, 150), E'\n  ' || nullif(hint, ''));
END $$;
SELECT outcome($$CREATE DATABASE d; USE d;
CREATE TABLE t (i UInt8, s String, p Decimal(4, 2), f FixedString(2), n Nullable(Int8)) ENGINE = MergeTree ORDER BY i;
INSERT INTO t VALUES (200, 'é', 1, 'ab', NULL)$$);

-- Outside the dialect.
SELECT outcome(script) FROM unnest(ARRAY[
	E'SELECT 1;\r\nSELECT ''é'', wyHash64(s) FROM t',
	'SELECT sequenceMatch(''(?1)'')(now(), 1)', 'SELECT (MD5(s), 1) FROM t', 'SELECT topK(5000)(s) FROM t',
	'SELECT * FROM t ANY JOIN t AS u ON t.i < u.i', 'SELECT DISTINCT * FROM t LIMIT 1 BY i',
	'SELECT i FROM t ORDER BY i WITH FILL, n WITH FILL', 'SELECT arrayMap(x -> (SELECT arrayMap(y -> i, [1])), [1]) FROM t',
	'SELECT * FROM (SELECT count() FROM t WITH TOTALS)', 'SELECT * FROM system.parts', 'SELECT 1 SETTINGS transform_null_in = 1',
	'CREATE TABLE u (a Map(DateTime, Int8)) ENGINE = Log', 'CREATE TABLE u (a JSON(SKIP c)) ENGINE = Log; SELECT a.b FROM u',
	'CREATE TABLE u (a Int8) ENGINE = Kafka',
	'CREATE TABLE u (i UInt8 DEFAULT 5) ENGINE = Distributed(c, d, t)',
	'CREATE MATERIALIZED VIEW v TO t AS SELECT i FROM merge(''^t$'')',
	'CREATE TABLE u (a Date) ENGINE = MergeTree ORDER BY a TTL a GROUP BY a',
	'CREATE TABLE u (a Int8, b Nullable(Int8) DEFAULT a) ENGINE = Log; INSERT INTO u VALUES (1, NULL)',
	'CREATE DICTIONARY x (a Int8) PRIMARY KEY a SOURCE(MYSQL(TABLE t))',
	'CREATE DICTIONARY x (a Int8) PRIMARY KEY a SOURCE(CLICKHOUSE(HOST ''example.org'' TABLE t))',
	'SET extremes = 1', 'SET input_format_csv_skip_first_lines = 2', 'SET enable_order_by_all = false',
	'SELECT accurateCastOrNull(-1, ''DateTime'')', 'CREATE ROW POLICY p ON t USING 1',
	'SELECT 1 FORMAT Pretty', 'INSERT INTO t FORMAT Parquet',
	'CREATE FUNCTION f AS x -> (SELECT x); SELECT f(1)']) AS script;

-- Where PostgreSQL would give another answer.
SELECT outcome(script) FROM unnest(ARRAY[
	'SELECT toInt8(i) FROM t', 'INSERT INTO t (i) VALUES (-1)', 'SELECT toUInt64OrZero(''9223372036854775808'')',
	'SELECT toInt64(9223372036854775807) + i FROM t', 'SELECT substring(s, 1, 1) FROM t', 'SELECT p % 2 FROM t',
	'SELECT extract(s, ''a|ab'') FROM t', 'SELECT replaceRegexpAll(s, ''a.*?b+'', '''') FROM t',
	'SELECT match(s, concat(''\\p'', s)) FROM t', 'SELECT toDate(''today'')', 'SELECT toDate(''2025-02-30'')',
	'SELECT now(''UTC+3'')', 'SELECT ''\xFF''', 'INSERT INTO t (f) VALUES (''abc'')',
	'SELECT JSONExtractString(''{"a": "\\u0000"}'', ''a'')',
	'SELECT leadInFrame(i) OVER (ORDER BY i RANGE 1 PRECEDING) FROM t', 'SELECT generateUUIDv4() AS a, a',
	'SELECT map(s, 1, s, 2) FROM t', 'SELECT farmHash64(repeat(s, 100)) FROM t',
	'SELECT parseDateTimeBestEffortOrNull(''May 5, 2025'')',
	'SELECT finalizeAggregation(maxState(toDateTime64(''2025-01-01 00:00:00.000000001'', 9)))',
	'CREATE MATERIALIZED VIEW v TO t AS SELECT 1 AS i FROM t UNION ALL SELECT 2 AS i FROM t']) AS script;

-- A header may differ from the names in case and blanks, and lines may end as on Windows.
SELECT outcome(E'CREATE TABLE u (a Int8, b Int8) ENGINE = Log; INSERT INTO u FORMAT TSVWithNames\r\n B \tA\r\n1\t2\r\n');
SELECT outcome('SELECT * FROM u; DROP TABLE u');

-- The label of an enum will do where a literal is needed.
SELECT outcome($$SELECT splitByChar(CAST(',' AS Enum8(',' = 1)), 'a,b'), toHour(toDateTime(0), CAST('UTC' AS Enum8('UTC' = 1)))$$);

-- Mistakes.
SELECT outcome(script) FROM unnest(ARRAY[
	'SELECT ''open', 'SELEC 1', 'SELECT I FROM t', 'SELECT * FROM elsewhere',
	'SELECT 1 SELECT 2', 'CREATE TABLE u\n(a Int8)', 'SELECT sum(i) AS i, max(i) FROM t', 'SELECT 1 AS a, 2 AS a',
	'SELECT formatDateTime(now(), ''%é'')', 'SELECT formatDateTime(now(), ''100%'')',
	'SELECT s + 1 FROM t', 'SELECT if(i, s, p) FROM t', 'SELECT lower()', 'INSERT INTO t VALUES (1)',
	'SELECT maxMerge(x) FROM (SELECT minState(i) AS x FROM t)', 'DROP VIEW t',
	E'INSERT INTO t FORMAT CSVWithNames\ni;s\n1;a', E'INSERT INTO t (i) FORMAT TSV\n1\r2', 'USE nowhere',
	'CREATE MATERIALIZED VIEW v TO t AS SELECT i + 1 FROM t',
	'CREATE TABLE u (a Int8 DEFAULT b, b Int8 DEFAULT a) ENGINE = Log',
	'CREATE TABLE u (' || repeat('x', 64) || ' Int8) ENGINE = Log']) AS script;

-- Limits.  The last two double with each BETWEEN or alias.
SELECT outcome(script) FROM unnest(ARRAY[
	'SELECT ' || repeat('(', 400) || '1' || repeat(')', 400),
	'SELECT ' || repeat('(', 100000), 'SELECT 1' || repeat(' + 1', 100000),
	repeat('SELECT * FROM (', 100000), 'SELECT 1' || repeat(', 1', 2000),
	'SELECT count() FROM t WHERE i = 200' || repeat(' OR i = 1', 2000),
	'CREATE TABLE u (a Int8) ENGINE = MergeTree ORDER BY (a' || repeat(', a', 2000) || ')',
	'SELECT NULL IN (' || repeat('(', 60) || '1' || repeat(' BETWEEN 1 AND 2)', 60) || ')',
	'SELECT i AS a0' || (SELECT string_agg(format(', a%s + a%1$s AS a%s', k, k + 1), '') FROM generate_series(0, 60) k) || ' FROM t'
	]) AS script;
SELECT outcome(repeat(' ', 64 * 1024 * 1024 + 1));

-- A script that fails changes nothing, not even the session.
SELECT outcome($$CREATE DATABASE e; USE e; SET join_use_nulls = 1; TRUNCATE d.t; SELECT throwIf(1, 'no')$$);
SELECT to_regnamespace('e') IS NULL, current_schema, current_setting('matview_ch.join_use_nulls'), count(*) FROM t;

-- Text stays text, however deeply it comes to be quoted.
SELECT outcome($script$
CREATE TABLE `a"; --` (`$$ \` %s` Enum8('$$'' $q$' = 1), `b\n` String DEFAULT concat('\\'' $$;', toString(`$$ \` %s`)))
ENGINE = SummingMergeTree ORDER BY `$$ \` %s`;
CREATE MATERIALIZED VIEW `v'` ENGINE = Log AS SELECT `b\n` || '$$ $q$ */ %v' AS `'` FROM `a"; --`;
DETACH TABLE `v'`; ATTACH TABLE `v'`;
INSERT INTO `a"; --` (`$$ \` %s`) VALUES (1);
SELECT `'` FROM `v'`$script$);

-- So does a parameter.
SELECT matview_ch.execute('SELECT {s:String}, {n:UInt8} + 1, {a:Array(String)}, {d:Date}, {x:Nullable(Int8)}',
	jsonb_build_object('s', $$'); DROP TABLE t; --\$$, 'n', 255, 'a', ARRAY['x''', 'y'], 'd', '2025-01-02', 'x', NULL));
\set VERBOSITY terse

SELECT matview_ch.execute('SELECT {n:UInt8}', '{"n": "1 + 1"}');
SELECT matview_ch.execute('SELECT {n:UInt8}', '{"n": null}');
SELECT matview_ch.execute('SELECT {n:UInt8}', '{}');
SELECT matview_ch.execute('SELECT {n:UInt8}', '[1]');
SELECT matview_ch.execute('CREATE TABLE v ENGINE = Log AS SELECT {n:UInt8} AS n', '{"n": 1}');

-- An Identifier is one name, whatever is in it.
SELECT matview_ch.execute($$CREATE TABLE {new:Identifier} AS t; INSERT INTO {new:Identifier} ({c:Identifier}) VALUES (7);
	SELECT {c:Identifier} FROM {db:Identifier}.{new:Identifier}; DROP TABLE {new:Identifier}$$,
	'{"db": "d", "new": "a\"`; DROP TABLE t; --", "c": "i"}');
SELECT matview_ch.execute('SELECT {c:Identifier} FROM t', '{"c": "i + 1"}');
SELECT matview_ch.execute('SELECT {c:Identifier} FROM t', '{"c": 1}');
SELECT matview_ch.execute('CREATE VIEW v AS SELECT 1 FROM {t:Identifier}', '{"t": "t"}');
SELECT * FROM matview_ch.query('SELECT 1; DROP TABLE t') AS q (n int);
SELECT * FROM matview_ch.query('SELECT 1, 2') AS q (n int);

-- Where ClickHouse wraps a sum or pads a string, or heeds the order of a map's keys.
SELECT outcome(script) FROM unnest(ARRAY[
	'CREATE TABLE small (k UInt8, n UInt8, m UInt32) ENGINE = SummingMergeTree ORDER BY k',
	'INSERT INTO small VALUES (1, 200, 1), (1, 200, 1)',
	'SELECT n FROM small FINAL', 'SELECT m FROM small FINAL', 'OPTIMIZE TABLE small', 'SELECT sum(n) FROM small',
	'ALTER TABLE small MODIFY COLUMN n UInt16; OPTIMIZE TABLE small; SELECT n FROM small FINAL',
	'SELECT -toInt8(-128)', 'SELECT concat(toFixedString(''a'', 2), ''b'')',
	'SELECT cityHash64(map(''b'', 1, ''a'', 2))', 'SELECT cityHash64(mapSort(map(1, map(2, 3))))',
	'CREATE TABLE keyed (m Map(String, String)) ENGINE = ReplacingMergeTree ORDER BY cityHash64(m)',
	'SELECT substring(toFixedString(''a'', 2), 1, 2)', 'SELECT if(i > 0, toFixedString(''a'', 2), '''') FROM t',
	'CREATE TABLE moving (k UInt8, n SimpleAggregateFunction(sum, UInt64)) ENGINE = AggregatingMergeTree PARTITION BY n % 2 ORDER BY k',
	'CREATE TABLE moving (k UInt8, n SimpleAggregateFunction(min, UInt8), m UInt8) ENGINE = AggregatingMergeTree ORDER BY (k, n + m)',
	'CREATE TABLE tagged (m Map(String, String)) ENGINE = Log',
	'CREATE MATERIALIZED VIEW tags ENGINE = Log AS SELECT mapKeys(m) AS k FROM tagged',
	'CREATE MATERIALIZED VIEW tags ENGINE = Log AS SELECT k[1] AS first FROM (SELECT arrayMap(x -> lower(x), m.values) AS k FROM tagged)',
	'ALTER TABLE tagged ADD COLUMN j String MATERIALIZED toJSONString(m)', 'INSERT INTO t (s) SELECT m FROM tagged',
	'SELECT cityHash64(mapKeys(m)) FROM tagged', 'CREATE VIEW tags AS SELECT mapKeys(m) AS k FROM tagged']) AS script;

-- The dates of PostgreSQL's own tables do not stop at 1970.
CREATE TABLE births (day date NOT NULL, at timestamptz(0) NOT NULL);
SELECT outcome($$INSERT INTO births VALUES ('1965-03-04', '1965-03-04 05:06:07');
	SELECT * FROM births WHERE day = '1965-03-04' AND at < '1966-01-01 00:00:00'$$);
SELECT outcome($$INSERT INTO births VALUES ('1865-03-04', 0); SELECT day FROM births WHERE day < '1870-01-01'$$);

SELECT matview_ch.ulid('ffffffff-ffff-ffff-ffff-ffffffffffe1'), outcome('SELECT match(generateULID(), ''^0[0-9A-Z]{25}$'')');

-- Everything runs with the caller's rights.
SELECT outcome('CREATE DICTIONARY names (i UInt8, s String) PRIMARY KEY i SOURCE(CLICKHOUSE(TABLE t)) LAYOUT(FLAT()); CREATE TABLE other AS t ENGINE = Distributed(c, d, t)');
CREATE ROLE regress_dialect;
GRANT USAGE ON SCHEMA d TO regress_dialect;
SET ROLE regress_dialect;
SELECT outcome(script) FROM unnest(ARRAY[
	'SELECT * FROM t', 'DROP TABLE t', 'DETACH TABLE t', 'CREATE TABLE u (a Int8) ENGINE = Log',
	'SELECT dictGet(names, ''s'', 200)', 'SELECT * FROM other', 'SELECT * FROM merge(''^t$'')',
	'SELECT total_rows FROM system.tables WHERE database = ''d'' AND name = ''t''']) AS script;
RESET ROLE;

-- The functions that translations call check what they are given.
SELECT matview_ch.from_text('1', 'Int64', NULL::text);
SELECT matview_ch.to_text(1, 'Array(Date)'), matview_ch.to_text('[1]'::jsonb, 'Map(String, Date)');
SELECT matview_ch.start_of_hours(now(), 0, 'UTC');
SELECT matview_ch.to_local('infinity', 'UTC');
SELECT matview_ch.format_time(now(), '%o', 'UTC');
SELECT matview_ch.format_time('infinity', '%F', 'UTC');
SELECT matview_ch.json_string_at('[1]', 1.5);
SELECT matview_ch.each_element('$1 + $2', NULL::int[], 1, ARRAY[1, NULL], 10);
SELECT matview_ch.each_element(expression, NULL::int[], 1, ARRAY[1]) FROM (VALUES ('$1; SELECT 2')) AS v (expression);
SELECT matview_ch.each_element('(SELECT count(*)::int FROM d.t)', NULL::int[], 1, ARRAY[1]);
SELECT matview_ch.each_element('pg_backend_pid()', NULL::int[], 1, ARRAY[1]);
SELECT matview_ch.each_element('$2', NULL::int[], 1, ARRAY[1]);
SELECT matview_ch.each_element('$1', NULL::text[], 1, ARRAY[1]);
SELECT matview_ch.each_element('$1', NULL::int[], 1, 1);
SELECT matview_ch.each_element('$1', NULL::int[], 2, ARRAY[1]);
SELECT matview_ch.each_element('$1 + $2', NULL::int[], 2, ARRAY[1], ARRAY[1, 2]);
CREATE TRIGGER wrong BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION matview_ch.fill_column();
INSERT INTO t DEFAULT VALUES;

DROP SCHEMA d CASCADE;
DROP ROLE regress_dialect;
DROP FUNCTION outcome;
