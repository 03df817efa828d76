-- What docs/operations.md says of things that stop a view, and of limits.
\i test/lib/live.sql
CREATE TABLE hits (ts timestamptz, n int);
INSERT INTO hits SELECT '2025-01-01'::timestamptz + i * interval '6 hours', i FROM generate_series(0, 11) AS i;
CALL keep('daily', $$ SELECT date_trunc('day', ts) AS day, sum(n) FROM hits GROUP BY 1 $$);
CREATE TABLE copies (LIKE hits);
SELECT create_view('copying', 'TABLE hits', target => 'copies', populate => true);
CREATE VIEW health AS
SELECT view, status FROM views ORDER BY 1;

-- Disabled triggers.
ALTER TABLE hits DISABLE TRIGGER matview_ch_insert;
INSERT INTO hits VALUES ('2025-01-02', 100);
TABLE health;
ALTER TABLE hits ENABLE TRIGGER matview_ch_insert;
TABLE health;
SELECT differences();
SELECT count(*) FROM copying;
SELECT rebuild_view('daily'), rebuild_view('copying', 'true');
TABLE health;
SELECT count(*) FROM check_view('copying');

-- Storage that was written to, or truncated.
INSERT INTO hits VALUES ('2025-01-03', 200);
TRUNCATE _mv_daily_inbox;
UPDATE _mv_daily_rows SET sum_1 = 0 WHERE key_1 = '2025-01-01';
SELECT differences();
SELECT rebuild_view('daily');
SELECT verify();

-- A scope that ends inside a bucket replaces whole buckets, so one that has lost rows can be spared.
SELECT alter_view('daily', on_change => 'ignore');
DELETE FROM hits WHERE ts < '2025-01-01 12:00';
UPDATE hits SET n = 1;
SELECT rebuild_view('daily', $$day BETWEEN '2025-01-01 12:00' AND '2025-01-02 01:00'$$);
TABLE daily ORDER BY 1;

-- A ClickHouse script may name an upstream before it creates it.
SELECT execute('CREATE MATERIALIZED VIEW early REFRESH EVERY 1 YEAR DEPENDS ON late ENGINE = Memory AS SELECT 1 AS n');
SELECT status FROM views WHERE view = 'early';

-- Expiry under names that need quoting, or that we use ourselves.
CREATE TABLE "Old Rows" ("Key 1" int, key1 date, "sign" int);
SELECT set_engine('"Old Rows"', 'summing', order_by => '"Key 1", key1', ttl => 'key1 + "Key 1"');
SELECT create_view('"Old View"', 'SELECT key1 AS "sign", "Key 1" AS "rows", count(*) AS key_1 FROM "Old Rows" GROUP BY 1, 2',
				   on_change => 'ignore', ttl => '"sign" + "rows"');
INSERT INTO "Old Rows" VALUES (1, '2000-01-01', 1), (1000000, '2000-01-01', 2);
SELECT optimize('"Old Rows"'), optimize('"Old View"');
SELECT * FROM "Old Rows", "Old View";

-- The most keys that a live view can have.
CREATE FUNCTION with_keys(count int) RETURNS text LANGUAGE sql
RETURN (SELECT format('SELECT count(*) FROM hits GROUP BY %s', string_agg(format('nullif(n, %s)', i), ', '))
		FROM generate_series(1, count) AS i);
SELECT detail FROM explain_view(with_keys(33)) WHERE topic = 'plan';
SELECT create_view('too_wide', with_keys(33), on_change => 'keep_history');
DELETE FROM queries;
CALL keep('widest', with_keys(32));
INSERT INTO hits VALUES (NULL, 31), (NULL, 32), (NULL, 32);
SELECT verify();
CALL clean_up();
