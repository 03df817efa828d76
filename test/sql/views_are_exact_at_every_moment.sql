\i test/lib/live.sql
\set VERBOSITY terse

-- A generated column, in partitions that number their columns otherwise.
CREATE TABLE lines (gone text, shop int, pieces int, price int, amount int GENERATED ALWAYS AS (pieces * price) STORED)
	PARTITION BY LIST (shop);
CREATE TABLE lines_1 PARTITION OF lines FOR VALUES IN (1);
ALTER TABLE lines DROP gone;
CREATE TABLE lines_2 PARTITION OF lines FOR VALUES IN (2);
CREATE TABLE sums (shop int, amount bigint);
CALL keep('amounts', 'SELECT shop, sum(amount) FROM lines GROUP BY 1');
SELECT create_view('summing', 'SELECT shop, sum(amount) AS amount FROM lines GROUP BY 1', target => 'sums'),
	   create_view('batches', 'SELECT sum(amount) FROM lines', 'MANUAL APPEND INCREMENTAL');
INSERT INTO lines VALUES (1, 2, 3), (2, 5, 7);
COPY lines (shop, pieces, price) FROM STDIN;
2	10	10
\.
SELECT verify();
UPDATE lines SET shop = 3 - shop, pieces = pieces + 1;
SELECT verify();
SELECT shop, sum(amount) FROM sums GROUP BY 1 ORDER BY 1;
SELECT refresh_view('batches');
SELECT sum(sum) FROM batches;

-- A row that moves between partitions is no new row, in the replica role either.
SELECT create_view('arrivals', 'SELECT count(*) FROM lines', on_change => 'ignore');
SET session_replication_role = replica;
UPDATE lines SET shop = 3 - shop;
INSERT INTO lines VALUES (1, 1, 1000);
RESET session_replication_role;
SELECT (TABLE arrivals), sum(amount) FROM sums;
SELECT verify();
DROP VIEW summing, batches, arrivals;

-- Triggers and functions see in the view what they see in the table.
CREATE TABLE uploads (owner int, size int);
CALL keep('used', 'SELECT owner, sum(size), max(size) FROM uploads GROUP BY 1');
CALL keep('all_used', 'SELECT sum(sum) FROM used');
CREATE FUNCTION compare() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE WARNING '% % %: % of %, %', TG_WHEN, TG_LEVEL, TG_OP, (TABLE all_used), (SELECT sum(size) FROM uploads),
		ARRAY(SELECT differences());
	RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER a BEFORE INSERT OR DELETE ON uploads FOR EACH ROW EXECUTE FUNCTION compare();
CREATE TRIGGER b AFTER INSERT OR UPDATE ON uploads FOR EACH ROW EXECUTE FUNCTION compare();
CREATE TRIGGER c AFTER INSERT OR DELETE ON uploads EXECUTE FUNCTION compare();
INSERT INTO uploads VALUES (1, 10), (1, 20);
UPDATE uploads SET size = 1 WHERE size = 20;
DELETE FROM uploads;
DROP FUNCTION compare CASCADE;
CREATE FUNCTION so_far() RETURNS numeric LANGUAGE sql VOLATILE AS 'TABLE all_used';
INSERT INTO uploads SELECT 2, coalesce(so_far(), 1) FROM generate_series(1, 4) RETURNING size;
SELECT verify();

-- A view with history cannot answer from its query, and says so.
SELECT create_view('ever_used', 'SELECT sum(size) FROM uploads', on_change => 'keep_history');
CREATE FUNCTION ever() RETURNS bigint LANGUAGE sql VOLATILE AS 'TABLE ever_used';
INSERT INTO uploads SELECT 3, ever() FROM generate_series(1, 2);
CREATE TABLE sizes (size int);
SELECT create_view('sizes_mv', 'SELECT size FROM uploads', target => 'sizes');
CREATE FUNCTION quota() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE WARNING '%, %', (SELECT sum(size) FROM sizes_mv), ever();
	RETURN NEW;
END $$;
CREATE TRIGGER quota AFTER INSERT ON uploads FOR EACH ROW EXECUTE FUNCTION quota();
INSERT INTO uploads VALUES (4, 100);

-- Before a statement's first row, it has missed nothing.
CREATE OR REPLACE TRIGGER quota BEFORE INSERT ON uploads FOR EACH ROW EXECUTE FUNCTION quota();
INSERT INTO uploads VALUES (4, 100);
INSERT INTO uploads VALUES (4, 200), (4, 300);

-- The writer's settings make no key.
CREATE TABLE calls (at timestamptz, note text, span interval);
CALL keep('eastern', $$SELECT (at AT TIME ZONE 'EST')::date AS day, count(*) FROM calls GROUP BY 1$$);
CALL keep('spelled', $$SELECT span::text, quote_ident(note), count(*) FROM calls GROUP BY 1, 2$$);
SET timezone_abbreviations = 'Australia';
SET IntervalStyle = iso_8601;
SET quote_all_identifiers = on;
INSERT INTO calls VALUES ('2025-06-01 21:00+00', 'word', '1 day');
RESET timezone_abbreviations;
SET IntervalStyle = postgres;
RESET quote_all_identifiers;
SELECT verify();

-- Text that means another time at each reading could never be taken back.
CREATE TABLE stamps (s text);
CALL keep('days', 'SELECT s::date, count(*) FROM stamps GROUP BY 1');
INSERT INTO stamps VALUES ('2025-01-01'), ('epoch'), ('infinity');
INSERT INTO stamps VALUES ('now');
INSERT INTO stamps VALUES (' Tomorrow ');
CREATE TYPE stamped AS (at timestamptz);
SELECT refusal('SELECT s::stamped, count(*) FROM stamps GROUP BY 1');
SELECT refusal('SELECT (jsonb_populate_record(NULL::stamped, s::jsonb)).at, count(*) FROM stamps GROUP BY 1');
SELECT verify();

-- Sums that overflow only if additions and removals are added up apart.
CREATE TABLE debts (k int, m money, i interval, f float8);
CALL keep('owed', 'SELECT k, sum(m) AS m, sum(i) AS i, sum(f) AS f FROM debts GROUP BY 1');
INSERT INTO debts VALUES (1, 1, '1 day', 1), (2, '80000000000000000', '2000000000 days', 1.5e308);
UPDATE debts SET m = m + 1::money, i = i + '1 day', f = f * 1.1 WHERE k = 2;
SELECT differences();
DELETE FROM debts WHERE k = 2;
SELECT verify();
CALL clean_up();
