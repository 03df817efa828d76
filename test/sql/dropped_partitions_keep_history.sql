-- The dialect's DROP PARTITION is retention, and its DELETE is a correction.
SET TimeZone = 'UTC';
SET client_min_messages = error;
CREATE SCHEMA house;
GRANT USAGE ON SCHEMA house TO PUBLIC;
SET search_path = house, matview_ch;
\pset format unaligned
\pset tuples_only on

SELECT execute($$
CREATE TABLE calls (day Date, n Int32) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day;
CREATE TABLE staged AS calls;
CREATE MATERIALIZED VIEW fed ENGINE = Log AS SELECT n FROM calls;
INSERT INTO calls VALUES ('2025-01-01', 1), ('2025-02-01', 10), ('2025-03-01', 100), ('2025-04-01', 1000);
INSERT INTO staged VALUES ('2025-04-02', 2000)$$);
SELECT create_view('ever', 'SELECT sum(n) FROM calls', on_change => 'keep_history');
SELECT create_view('present', 'SELECT sum(n) FROM calls');
CREATE VIEW totals AS SELECT (TABLE ever) AS ever, (TABLE present) AS present, (SELECT sum(n) FROM fed) AS fed;

SELECT execute($$ALTER TABLE calls DROP PARTITION 202501, DROP PARTITION ID '202502'$$);
TABLE totals;
SELECT execute('DELETE FROM calls WHERE n = 100');
TABLE totals;
SELECT execute('ALTER TABLE calls REPLACE PARTITION 202504 FROM staged');
TABLE totals;
SELECT execute('ALTER TABLE calls DROP PARTITION ALL');
TABLE totals;

-- Nor does the dialect replace what holds the only copy.
SELECT execute('CREATE OR REPLACE VIEW ever AS SELECT 42');
TABLE ever;

-- Only the owner can say that a write is not a user's.
CREATE ROLE regress_writer;
GRANT ALL ON calls TO regress_writer;
SET ROLE regress_writer;
SELECT write_as('expiry', 'calls', 'INSERT INTO calls DEFAULT VALUES');
RESET ROLE;
SELECT write_as('merge', 'calls', 'SELECT');
DROP OWNED BY regress_writer;
DROP ROLE regress_writer;
DROP SCHEMA house CASCADE;
