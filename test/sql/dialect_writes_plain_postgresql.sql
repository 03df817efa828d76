-- What translate() gives, and how plain SQL gets along with what execute() makes.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;

SELECT $script$
CREATE DATABASE shop;
USE shop;
CREATE TABLE sales (at DateTime, genre LowCardinality(String), qty UInt16 DEFAULT 1, price Decimal(9, 2),
    total Decimal(12, 2) DEFAULT qty * price, day Date MATERIALIZED toDate(at), note Nullable(String))
ENGINE = MergeTree ORDER BY (genre, at);
CREATE MATERIALIZED VIEW daily ENGINE = SummingMergeTree ORDER BY (genre, day) AS
SELECT day, genre, count() AS lines, sumIf(total, qty > 1) AS bulk FROM sales WHERE genre != '' GROUP BY ALL;
INSERT INTO sales (at, genre, price) VALUES ('2025-04-11 10:00:00', 'poetry', 12.409);
SELECT genre, sum(bulk) / sum(lines) AS mean FROM daily FINAL GROUP BY genre ORDER BY mean DESC
$script$ AS script \gset

-- Translating knows the tables that the script will make, and makes none.
SELECT matview_ch.translate(:'script');
SELECT to_regnamespace('shop') IS NULL, current_schema;
SELECT matview_ch.execute(:'script');

-- Plain INSERT and COPY get the defaults, and feed the view.
INSERT INTO sales (at, genre, qty, price) VALUES ('2025-04-11 23:00:00', 'poetry', 2, 5);
COPY sales (at, genre, qty, price) FROM stdin;
2025-04-12 00:00:00	poetry	3	1.50
\.
SELECT * FROM sales ORDER BY at;
SELECT * FROM daily ORDER BY day;
SELECT count(*) FROM matview_ch.check_view('daily');

-- Types and defaults follow a rename; a comment that no longer fits its column does not count.
ALTER TABLE sales RENAME qty TO pieces;
INSERT INTO sales (at, genre, pieces, price) VALUES ('2025-04-13', 'maps', 4, 2);
SELECT matview_ch.execute($$SELECT toTypeName(pieces), total FROM sales WHERE genre = 'maps'$$);
SELECT matview_ch.execute('CREATE TABLE narrow (n UInt8, z DateTime(''Asia/Tokyo'')) ENGINE = Log');
ALTER TABLE narrow ALTER n TYPE float8, ALTER z DROP NOT NULL;
SELECT matview_ch.execute('SHOW CREATE narrow');

-- Filters reach the index of the sorting key.
SELECT matview_ch.execute($$
CREATE TABLE by_time (at DateTime, x Float64) ENGINE = MergeTree ORDER BY at;
CREATE TABLE by_day (at DateTime, flag Bool) ENGINE = MergeTree ORDER BY (toDate(at), flag)$$);
CREATE FUNCTION index_conditions(query text) RETURNS SETOF text LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || matview_ch.translate(query) LOOP
		IF line ~ 'Index Cond' THEN
			RETURN NEXT (SELECT string_agg(m[1], ' ') FROM regexp_matches(line, '(genre|at|flag)\M', 'g') AS m);
		END IF;
	END LOOP;
END $$;
SELECT index_conditions($$SELECT * FROM sales WHERE genre IN ('a', 'b') AND at >= now() - INTERVAL 1 DAY$$);
SELECT index_conditions($$SELECT * FROM sales WHERE genre > 'm'$$);
SELECT index_conditions($$SELECT * FROM by_time WHERE toDate(at) = today() AND x > 0$$);
SELECT index_conditions($$SELECT * FROM by_day WHERE toDate(at) < '2025-01-01' AND flag = 1$$);
SELECT DISTINCT index_conditions($$SELECT * FROM daily WHERE genre = 'maps'$$);

-- Tables that PostgreSQL made can be read and written.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE native (id int NOT NULL, name varchar(9), amount numeric, mood mood, seen timestamp, doc jsonb,
	people matview_ch.int8_state);
INSERT INTO native SELECT 1, 'b', 1.25, 'glad', '2025-01-01 10:00', '[1]', matview_ch.uniqState(7);
SELECT matview_ch.execute($$
INSERT INTO native (id, name, amount, mood) VALUES (2, 'B', 0.5, 'sad');
SELECT id / 2, name, amount * 2, mood, toStartOfDay(seen), doc FROM native ORDER BY name;
SELECT min(mood), uniqMerge(people), sumIf(amount, id > 5), sumIf(id, id > 5) FROM native$$);

-- Answers do not depend on the session's formats.
SET DateStyle = 'SQL, DMY';
SET extra_float_digits = -3;
SET standard_conforming_strings = off;
SET escape_string_warning = off;
SELECT matview_ch.execute($$SELECT toDate('2025-01-02'), toString(toDateTime('2025-01-02 03:04:05')), 0.1 + 0.2, 'a\\''b'$$);
RESET standard_conforming_strings;
RESET extra_float_digits;
SET DateStyle = 'ISO';

-- What SHOW CREATE prints makes the same thing again.
SELECT matview_ch.execute($$
CREATE TABLE `odd "name"` (`a b` Enum8('it''s' = 1), q AggregateFunction(quantiles(0.5), UInt8), d Date DEFAULT today())
ENGINE = ReplicatedAggregatingMergeTree('/path', '{replica}') ORDER BY `a b` TTL d + INTERVAL 1 DAY;
CREATE MATERIALIZED VIEW later ON CLUSTER '{cluster}' REFRESH EVERY 90 MINUTES APPEND TO `odd "name"` EMPTY
AS SELECT 'it\'s' AS `a b` FROM narrow -- a comment
$$);
SELECT string_agg(line, E';\n') AS shown
FROM matview_ch.execute('SHOW CREATE TABLE `odd "name"`; SHOW CREATE VIEW later') AS line \gset
\echo :shown
SELECT matview_ch.execute('DROP VIEW later; DROP TABLE `odd "name"`');
SELECT count(*) FROM pg_type WHERE typnamespace = 'shop'::regnamespace AND typname LIKE 'enum%';
SELECT matview_ch.execute(:'shown');
SELECT string_agg(line, E';\n') = :'shown'
FROM matview_ch.execute('SHOW CREATE TABLE `odd "name"`; SHOW CREATE VIEW later') AS line;

-- Forms that guides print, and the system tables.
SELECT matview_ch.execute($$
CREATE TABLE totals (genre String, label String, total AggregateFunction(sum, Decimal(12, 2)))
ENGINE = AggregatingMergeTree ORDER BY genre;
CREATE MATERIALIZED VIEW totals_mv TO totals AS
SELECT genre, upper(genre) AS label, sumState(total) AS total FROM sales GROUP BY genre, label;
INSERT INTO sales (genre, price) VALUES ('maps', 1); INSERT INTO sales (genre, price) VALUES ('maps', 2);
SELECT label, sum(total) FROM totals GROUP BY label;
SELECT database, table FROM system.merge WHERE table = 'totals';
DETACH TABLE totals_mv;
SYSTEM STOP VIEWS;
SELECT database, table, is_shutdown FROM system.materialized_views WHERE database = 'shop' ORDER BY table;
SELECT name, engine, partition_key, sorting_key, total_rows FROM system.tables WHERE name IN ('sales', 'totals_mv', 'native') ORDER BY name;
SELECT count() FROM system.mutations;
SET join_use_nulls = 1;
SELECT value, changed FROM system.settings WHERE name = 'join_use_nulls'$$);
RESET matview_ch.join_use_nulls;

-- A script as an editor saves it.
SELECT matview_ch.execute(E'\uFEFF-- one\r\nselect 1 format TSV;\r\n;\r\n/* two /* nested */ */ SeLeCt '';''\r\n# three');

SELECT matview_ch.execute('DROP DATABASE shop');
