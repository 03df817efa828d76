-- Nested, ALIAS and EPHEMERAL columns, and the commands that change columns and rows.
CREATE TABLE logs (id UInt32, at DateTime, level Enum8('info' = 1, 'warn' = 2), raw String EPHEMERAL, line String DEFAULT lower(raw),
    size UInt16 MATERIALIZED length(line), loud UInt8 ALIAS level = 'warn', twice ALIAS size * 2, code FixedString(2),
    links Nested(name String, attrs Map(String, String), hops Nested(ms Int32)),
    PROJECTION by_level (SELECT level, count() GROUP BY level))
ENGINE = MergeTree ORDER BY (level, intHash32(id)) SAMPLE BY intHash32(id)
TTL at + INTERVAL 80 YEAR RECOMPRESS CODEC(ZSTD(3)), at + INTERVAL 1 DAY DELETE WHERE id = 99, at + INTERVAL 81 YEAR;
CREATE TABLE names (id UInt32, name String, size UInt32) ENGINE = SummingMergeTree ORDER BY (id, name);
CREATE MATERIALIZED VIEW namer TO names AS SELECT id, links.name AS name, toUInt32(size) AS size FROM logs ARRAY JOIN links;
INSERT INTO logs (id, at, level, raw, code, links.name) VALUES (1, '2020-01-01 00:00:00', 'warn', 'LOUD', 'ab', ['a', 'b']), (99, '2020-01-01 00:00:00', 'info', '', 'zz', []);
INSERT INTO logs VALUES (2, '2020-01-01 00:00:00', 'info', 'Given', 'cd', ['c'], [{'k': 'v'}], [[tuple(5), tuple(6)]]);
INSERT INTO logs (id, at, level, code, `links.attrs`) SELECT 3, toDateTime('2020-01-01 00:00:00'), 'info', 'ef', [map('x', 'y')];
OPTIMIZE TABLE logs FINAL;
SELECT *, size, loud, twice, links.hops.ms FROM logs ORDER BY id;
SELECT id, l.name, l.attrs['k'] FROM logs ARRAY JOIN links AS l WHERE NOT loud ORDER BY id;
SELECT raw FROM logs; -- error
DESCRIBE TABLE names;

ALTER TABLE logs ADD COLUMN links.seen Array(Date) AFTER `links.name`, ADD COLUMN next UInt64 ALIAS id + 1;
ALTER TABLE logs DROP PROJECTION by_level SETTINGS mutations_sync = 2;
SELECT id, links.seen, next FROM logs ORDER BY id;
ALTER TABLE logs MODIFY COLUMN level Enum8('info' = 1, 'warn' = 2, 'fatal' = 3), MODIFY COLUMN code Nullable(String) FIRST;
ALTER TABLE logs MODIFY COLUMN line LowCardinality(String), MODIFY COLUMN at CODEC(ZSTD(1)), MODIFY COLUMN IF EXISTS missing Int8;
ALTER TABLE logs MODIFY COLUMN size UInt32 MATERIALIZED length(line) + 100;
ALTER TABLE names MODIFY COLUMN size UInt64;
INSERT INTO logs (id, at, level, raw, code, links.name) VALUES (4, '2020-01-01 00:00:00', 'fatal', 'X', 'longer', ['d']);
SELECT code, id, level, line, size, twice FROM logs ORDER BY id;
ALTER TABLE logs MATERIALIZE COLUMN size SETTINGS mutations_sync = 2;
ALTER TABLE logs RENAME COLUMN line TO message;
ALTER TABLE logs UPDATE code = concat(code, '!') WHERE id < 3 SETTINGS mutations_sync = 2;
ALTER TABLE logs DELETE WHERE id = 3 SETTINGS mutations_sync = 2;
INSERT INTO logs (id, at, level, raw, links.name) VALUES (4, '2020-01-01 00:00:00', 'info', 'YY', ['d']);
SELECT code, id, message, size FROM logs ORDER BY id, level;
SELECT * FROM names FINAL ORDER BY id, name;
ALTER TABLE logs UPDATE level = 'info' WHERE 1; -- error
ALTER TABLE logs RENAME COLUMN level TO severity; -- error

-- A key's enum can gain labels, and keeps merging as before.
CREATE TABLE states (kind Enum8('a' = 1), note String, n String, gone UInt8, v UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY kind
SETTINGS allow_experimental_replacing_merge_with_cleanup = 1;
INSERT INTO states VALUES ('a', 'first', '1', 0, 1);
INSERT INTO states VALUES ('a', 'second', '2', 0, 1);
ALTER TABLE states MODIFY COLUMN kind Enum8('a' = 1, 'b' = 2), MODIFY COLUMN n Int32, MODIFY COLUMN note DEFAULT 'none';
INSERT INTO states (kind, n, gone, v) VALUES ('b', 3, 0, 1);
SELECT * FROM states FINAL ORDER BY kind;
INSERT INTO states (kind, gone, v) VALUES ('a', 1, 2);
OPTIMIZE TABLE states FINAL CLEANUP;
SELECT * FROM states;

-- Joins that take one row.
CREATE TABLE trades (sym String, t Int32) ENGINE = Memory;
CREATE TABLE quotes (sym String, t Int32, price Int32) ENGINE = Memory;
INSERT INTO trades VALUES ('a', 5), ('a', 1), ('b', 7), ('c', 7);
INSERT INTO quotes VALUES ('a', 2, 20), ('a', 5, 50), ('a', 9, 90), ('b', 8, 80);
SELECT sym, t, price FROM trades ASOF LEFT JOIN quotes USING (sym, t) ORDER BY sym, t;
SELECT x.sym, x.t, q.price FROM trades AS x ASOF JOIN quotes AS q ON x.sym = q.sym AND q.t > x.t ORDER BY x.sym, x.t;
SELECT sym, t, price > 0 FROM trades LEFT ANY JOIN quotes USING sym ORDER BY sym, t;
SELECT sym, t FROM trades LEFT SEMI JOIN quotes USING sym ORDER BY sym, t;
