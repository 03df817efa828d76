-- A role with few privileges gets no more through another's view, nor the other through it.
\i test/lib/live.sql
CREATE ROLE regress_gain_owner;
CREATE ROLE regress_gain_user;
CREATE SCHEMA live_own AUTHORIZATION regress_gain_user;
GRANT USAGE ON SCHEMA live_own TO PUBLIC;
GRANT ALL ON SCHEMA live TO PUBLIC;
CREATE TABLE events (tenant int, note text, n int);
INSERT INTO events VALUES (1, '1', 1), (2, 'swordfish', 2);
GRANT SELECT, TRIGGER ON events TO regress_gain_owner;
GRANT INSERT ON events TO regress_gain_user;

SET ROLE regress_gain_owner;
CREATE TABLE rates AS SELECT 10 AS rate;
CREATE FUNCTION priced(n bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	ASSERT current_user = 'regress_gain_owner', current_user;
	RETURN n * rate FROM rates;
END $$;
CREATE TABLE sums (tenant int, n bigint);
SELECT set_engine('sums', 'summing', order_by => 'tenant', ttl => 'to_timestamp(tenant * 1e10 - 1e10)');
CREATE TABLE leases AS SELECT generate_series(1, 2) AS tenant;
SELECT set_engine('leases', 'plain', ttl => 'to_timestamp(priced(tenant) * 1e9 - 1e10)');
SELECT create_view(name, 'SELECT tenant, sum(priced(n + 1)) AS n FROM events GROUP BY 1', refresh, target, true)
FROM (VALUES ('live', NULL, NULL), ('fed', NULL, 'sums'::regclass), ('whole', 'MANUAL', NULL),
			 ('increments', 'MANUAL APPEND INCREMENTAL', NULL)) AS v (name, refresh, target);
SELECT alter_view('live', ttl => 'to_timestamp(priced(tenant) * 1e9 - 1e10)');
GRANT SELECT ON live, fed, whole, increments TO regress_gain_user;
CREATE VIEW every_view AS
	SELECT 'live' AS view, * FROM live UNION ALL SELECT 'fed', * FROM fed UNION ALL SELECT 'whole', * FROM whole
	UNION ALL SELECT 'increments', tenant, sum(n) FROM increments GROUP BY 2 ORDER BY 1, 2;
GRANT SELECT ON every_view TO PUBLIC;

-- The caller's operators, aggregates and temporary tables do not stand in for the view's, or ours.
\c
\i test/lib/live_session.sql
SET ROLE regress_gain_user;
CREATE TEMP TABLE rates AS SELECT 0 AS rate;
GRANT SELECT ON rates TO PUBLIC;
CREATE FUNCTION live_own.wrong(int, int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''mistaken''; END';
CREATE FUNCTION live_own.wrong(bigint, int) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RAISE ''mistaken''; END';
CREATE FUNCTION live_own.same(int, int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE ''mistaken''; END';
CREATE OPERATOR live_own.+ (function = live_own.wrong, leftarg = int, rightarg = int);
CREATE OPERATOR live_own.* (function = live_own.wrong, leftarg = bigint, rightarg = int);
CREATE OPERATOR live_own.= (function = live_own.same, leftarg = int, rightarg = int);
CREATE AGGREGATE live_own.sum(int) (sfunc = live_own.wrong, stype = int);
SET search_path = pg_temp, live_own, pg_catalog, live, matview_ch;
INSERT INTO events VALUES (2, '2', 3);
TABLE every_view;

-- Merging, expiring (tenant 1) and refreshing, for a superuser on that path.
RESET ROLE;
SELECT optimize('live'), optimize('fed'), refresh_view('whole'), refresh_view('increments');
TABLE every_view;
SELECT optimize('leases');
TABLE leases;

-- ClickHouse statements have the caller's rights.
SET ROLE regress_gain_user;
SET search_path = live, matview_ch, harness;
DROP TABLE pg_temp.rates;
\set VERBOSITY terse
SELECT execute('SELECT note FROM events');
SELECT execute('CREATE MATERIALIZED VIEW copied ENGINE = Memory AS SELECT note FROM events');
SELECT execute('SYSTEM REFRESH VIEW whole');
SELECT execute('OPTIMIZE TABLE sums FINAL');
SELECT execute('DROP VIEW live');

-- Nor do our internal functions and tables give any.
SELECT count_rows('events') IS NULL, count_rows('_mv_live_rows') IS NULL;
-- What is inserted into the one view here is done with the inserter's own rights.
SELECT relname FROM pg_class WHERE relnamespace = 'matview_ch'::regnamespace AND relkind IN ('r', 'v')
	AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER');
SELECT proname FROM pg_proc WHERE pronamespace = 'matview_ch'::regnamespace AND prosecdef;

-- The select list is not computed for a row that row_filter hides, so its errors show nothing.
SET ROLE regress_gain_owner;
SELECT create_view('notes', 'SELECT tenant, max(note)::int AS note FROM events GROUP BY 1', row_filter => 'tenant = 1');
GRANT SELECT ON notes TO regress_gain_user;
SET ROLE regress_gain_user;
TABLE notes;
SELECT * FROM notes WHERE note = 2;
SELECT * FROM notes WHERE tenant = 2;
RESET ROLE;
DROP VIEW live, fed, whole, increments, notes CASCADE;

-- Rows that a policy hides from the owner reach no view, whether it applies first or later.
CREATE POLICY first_tenant ON events TO regress_gain_owner USING (tenant = 1);
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
SET ROLE regress_gain_owner;
CREATE TABLE copies (LIKE events);
\set copying 'SELECT create_view(''copying'', ''TABLE events'', target => ''copies'', row_filter => ''true'')'
\set whole 'SELECT create_view(''whole'', ''TABLE events'', ''MANUAL'', populate => false, row_filter => ''true'')'
:copying;
:whole;
SELECT create_view('appending', 'TABLE events', 'MANUAL APPEND INCREMENTAL', row_filter => 'true');
RESET ROLE;
ALTER ROLE regress_gain_owner BYPASSRLS;
SET ROLE regress_gain_owner;
:copying;
:whole;
RESET ROLE;
INSERT INTO events VALUES (2, 'seen', 1);
ALTER ROLE regress_gain_owner NOBYPASSRLS;
MERGE INTO events USING (SELECT) AS one ON false WHEN NOT MATCHED THEN INSERT VALUES (2, 'hidden', 1);
WITH added AS (INSERT INTO events VALUES (2, 'hidden', 1)) SELECT;
SELECT refresh_view('whole');
SELECT * FROM copies UNION ALL SELECT * FROM _mv_whole_rows WHERE tenant <> 1;

DROP SCHEMA live_own CASCADE;
CALL clean_up();
DROP ROLE regress_gain_owner, regress_gain_user;
