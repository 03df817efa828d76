-- What plain SQL changes, the dialect sees: it keeps no copy that could go stale.
SET TimeZone = 'UTC';
SET client_min_messages = error;
CREATE SCHEMA house;
GRANT USAGE ON SCHEMA house TO PUBLIC;
SET search_path = house, matview_ch;
\pset format unaligned
\pset tuples_only on

-- Comments hold only what neither the catalog nor the definition has.
SELECT execute($$
CREATE TABLE stock (sku Int32, v Int32, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY sku;
CREATE TABLE sold (sku Int32, shop Int32, n Int64) ENGINE = SummingMergeTree PARTITION BY shop ORDER BY sku;
INSERT INTO sold VALUES (1, 1, 10), (1, 2, 5);
SHOW CREATE stock;
SELECT n FROM sold FINAL$$);
SELECT obj_description('stock'::regclass), obj_description('sold'::regclass);

-- FINAL and SHOW CREATE follow set_engine.
SELECT set_engine('sold', 'replacing', order_by => 'sku', ttl => $$'2100-01-01'::date + shop$$);
SELECT n FROM final(NULL::sold);
SELECT execute('SELECT n FROM sold FINAL; SHOW CREATE sold');
SELECT execute('CREATE TABLE sold_again AS sold');

-- So they do where 0.1.0 has left its comment behind.
COMMENT ON TABLE sold IS 'matview_ch: ENGINE = SummingMergeTree PARTITION BY shop ORDER BY sku';
SELECT execute($$SELECT n FROM sold FINAL; SELECT engine FROM system.tables WHERE name = 'sold'$$);

-- A rule that no clause can spell survives ADD COLUMN.
SELECT execute('CREATE TABLE peaks (k Int32, n Int64, top Int32) ENGINE = SummingMergeTree ORDER BY k');
SELECT set_engine('peaks', merge_with => 'sum(n), max(top)');
SELECT execute($$ALTER TABLE peaks ADD COLUMN note String;
INSERT INTO peaks VALUES (1, 1, 7, 'a'), (1, 1, 9, 'a'); SELECT * FROM peaks FINAL$$);
SELECT execute('SHOW CREATE peaks');

-- A renamed column has its new name in keys, defaults, the TTL and the order of columns.
SELECT execute($$
CREATE TABLE visits (day Date, site String, n Int64, host String DEFAULT lower(site))
ENGINE = SummingMergeTree(n) PARTITION BY toYYYYMM(day) ORDER BY (upper(site), host) TTL day + INTERVAL 90 YEAR;
ALTER TABLE visits ADD COLUMN lang String AFTER site$$);
ALTER TABLE visits RENAME site TO "web site";
ALTER TABLE visits RENAME day TO seen;
ALTER TABLE visits RENAME n TO hits;
SELECT execute($$ALTER TABLE visits ADD COLUMN bytes Int64; SHOW CREATE visits;
INSERT INTO visits (seen, `web site`, hits) VALUES ('2025-01-01', 'A', 1), ('2025-02-01', 'A', 2);
SELECT host, hits FROM visits FINAL;
ALTER TABLE visits DROP PARTITION 202501;
SELECT host, hits FROM visits FINAL$$);

-- A default that plain SQL replaces is no longer the dialect's.
SELECT execute('CREATE TABLE notes (k Int32, n Int32 DEFAULT 7) ENGINE = Log');
ALTER TABLE notes ALTER n SET DEFAULT 8;
SELECT execute('INSERT INTO notes (k) VALUES (1); SELECT n FROM notes; SHOW CREATE notes');

-- DETACH and ATTACH keep the query that alter_view gave, and the names that columns have now.
SELECT execute($$
CREATE TABLE raw (n Int32) ENGINE = Null;
CREATE MATERIALIZED VIEW altered ENGINE = Log AS SELECT n FROM raw;
CREATE MATERIALIZED VIEW left_alone ENGINE = Log AS SELECT n FROM raw$$);
SELECT alter_view('altered', query => 'SELECT n * 100 AS n FROM raw');
ALTER TABLE raw RENAME n TO m;
SELECT execute($$DETACH TABLE altered; DETACH TABLE left_alone; INSERT INTO raw VALUES (1);
ATTACH TABLE altered; ATTACH TABLE left_alone; INSERT INTO raw VALUES (2);
SELECT n FROM altered; SELECT n FROM left_alone$$);
SELECT execute('SHOW CREATE altered');
SELECT execute('CREATE VIEW plain AS SELECT k FROM notes');
CREATE OR REPLACE VIEW plain AS SELECT k + 1 AS k FROM notes;
SELECT execute($$SELECT k FROM plain; SELECT as_select FROM system.tables WHERE name = 'plain'$$);

-- The rows of a view with a long name are counted.
SELECT execute(format($$CREATE MATERIALIZED VIEW %s ENGINE = Log AS SELECT m FROM raw;
INSERT INTO raw VALUES (3);
SELECT total_rows FROM system.tables WHERE name = '%1$s'$$, repeat('v', 63)));

-- A view that is made again over another table keeps its grants.
CREATE ROLE regress_reader;
SELECT execute($$CREATE TABLE blue (n Int32) ENGINE = Log; CREATE TABLE green (n Int32) ENGINE = Log;
CREATE VIEW current AS SELECT n FROM blue; INSERT INTO green VALUES (7)$$);
GRANT SELECT ON current TO regress_reader;
SELECT execute('EXCHANGE TABLES blue AND green');
SET ROLE regress_reader;
SELECT n FROM current;
RESET ROLE;
DROP OWNED BY regress_reader;
DROP ROLE regress_reader;

-- A DateTime64(9) as 0.1.0 made it holds microseconds, until it is given its type again.
CREATE TABLE spans (at timestamptz(6) NOT NULL);
COMMENT ON COLUMN spans.at IS 'matview_ch: DateTime64(9)';
SELECT execute($$INSERT INTO spans VALUES ('2025-01-01 00:00:00.123456'); SELECT at, toTypeName(at) FROM spans;
ALTER TABLE spans MODIFY COLUMN at DateTime64(9);
INSERT INTO spans VALUES ('2025-01-01 00:00:00.123456789'); SELECT at FROM spans ORDER BY at$$);

-- Any merge drops a row whose Nullable sums are NULL, and keeps one where they are 0.
SELECT execute($$CREATE TABLE balances (k UInt8, n Int8, maybe Nullable(Int8)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO balances VALUES (1, 1, NULL), (1, -1, NULL), (2, 0, 1), (2, 0, -1)$$);
SELECT * FROM final(NULL::balances);
SELECT FROM optimize('balances');
TABLE balances;

-- Each statement of a transaction, or of a script, has its own now().
BEGIN;
SELECT execute('CREATE TABLE stamps (at DateTime64(6) DEFAULT now64(6), n UInt8) ENGINE = Log');
INSERT INTO stamps (n) VALUES (1);
INSERT INTO stamps (n) VALUES (2);
SELECT execute('INSERT INTO stamps (n) VALUES (3); INSERT INTO stamps (n) VALUES (4)');
SELECT count(DISTINCT at) FROM stamps;
COMMIT;

-- A lambda runs in a parallel worker.
SELECT set_config(name, 'on', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT execute('CREATE VIEW scaled AS SELECT arrayMap(x -> x * n, [1, 2]) AS a FROM blue');
SELECT a FROM scaled;
DROP SCHEMA house CASCADE;
