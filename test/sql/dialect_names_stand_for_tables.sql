-- Distributed tables, dictionaries and typed rows, as plain SQL sees them.
SET search_path = public, matview_ch;
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

-- A Distributed table is another name, even while its local table is missing.
SELECT execute($$
CREATE DATABASE far; USE far;
CREATE TABLE all_hits (k UInt8, n UInt8) ENGINE = Distributed('{cluster}', currentDatabase(), hits, rand());
CREATE TABLE hits (k UInt8, n UInt8) ENGINE = SummingMergeTree ORDER BY k;
CREATE TABLE swapped (n UInt8, k UInt8) ENGINE = Distributed(main, far, hits);
CREATE MATERIALIZED VIEW keys ENGINE = Memory AS SELECT all_hits.k FROM all_hits;
ALTER TABLE all_hits ADD COLUMN m UInt8; ALTER TABLE hits ADD COLUMN m UInt8;
INSERT INTO all_hits VALUES (1, 2, 3); INSERT INTO swapped VALUES (4, 1); TRUNCATE all_hits;
SELECT * FROM all_hits FINAL; SELECT * FROM swapped FINAL; SELECT count() FROM keys; SHOW CREATE all_hits$$);
SELECT sum(n) FROM all_hits;
SELECT execute($$DROP TABLE all_hits; SELECT count() FROM hits$$);

-- A dictionary is never stale, and serves plain inserts.
SELECT execute($$
CREATE TABLE words (k UInt8, word String) ENGINE = MergeTree ORDER BY k;
CREATE DICTIONARY spelled (word String DEFAULT '?', k UInt8) PRIMARY KEY k
SOURCE(CLICKHOUSE(USER 'me' PASSWORD 'secret' QUERY 'SELECT * FROM words')) LAYOUT(FLAT()) LIFETIME(3600);
CREATE TABLE notes (k UInt8, word String MATERIALIZED dictGet(spelled, 'word', k)) ENGINE = Memory;
SHOW CREATE DICTIONARY spelled$$);
INSERT INTO notes (k) VALUES (1);
INSERT INTO words VALUES (1, 'one'), (1, 'one');
INSERT INTO notes (k) VALUES (1);
SELECT * FROM notes ORDER BY word;
SELECT * FROM spelled;

-- A change may break a plain view, until another mends it.
SELECT execute($$CREATE VIEW loud AS SELECT m FROM hits; ALTER TABLE hits DROP COLUMN m$$);
SELECT * FROM loud;
SELECT execute($$ALTER TABLE hits ADD COLUMN m UInt8 DEFAULT 7; SELECT DISTINCT m FROM loud$$);

SELECT pg_typeof(k), k, word, is_one, letters
FROM query($$SELECT k, word, k = 1, splitByChar('n', word) FROM spelled WHERE k = {k:UInt8};$$, '{"k": 1}')
	AS q (k bigint, word text, is_one boolean, letters text[]);
SELECT translate('SELECT word FROM words WHERE word = {w:String}', '{"w": "it''s"}');

-- anyLast goes by the order of inserts, and not by where the rows lie.
SELECT execute($$CREATE TABLE last (k UInt8, v SimpleAggregateFunction(anyLast, String)) ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO last VALUES (1, 'early'), (1, 'late')$$);
UPDATE last SET v = v WHERE v = 'early';
SELECT execute('SELECT v FROM last FINAL; OPTIMIZE TABLE last FINAL; SELECT v FROM last');

DROP SCHEMA far CASCADE;
