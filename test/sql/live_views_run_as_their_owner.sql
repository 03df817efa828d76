\i test/lib/live.sql
CREATE ROLE regress_live_owner;
CREATE ROLE regress_live_writer;
CREATE ROLE regress_live_reader;
CREATE SCHEMA live_trap;
GRANT ALL ON SCHEMA live, live_trap TO PUBLIC;
CREATE TABLE events (tenant int, v int);
INSERT INTO events VALUES (1, 1), (2, 20);
GRANT INSERT, DELETE ON events TO regress_live_writer;

-- Creating takes SELECT and TRIGGER.
SET ROLE regress_live_owner;
SELECT refusal('SELECT count(*) FROM events');
RESET ROLE;
GRANT SELECT ON events TO regress_live_owner;
SET ROLE regress_live_owner;
SELECT refusal('SELECT count(*) FROM events');
RESET ROLE;
GRANT TRIGGER ON events TO regress_live_owner;

-- The owner's code runs as the owner, on its own search_path, whoever writes, reads or merges.
SET ROLE regress_live_owner;
CREATE FUNCTION inner_part(v bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN v;
CREATE FUNCTION guarded(v bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	IF current_user <> 'regress_live_owner' THEN
		RAISE 'running as %', current_user;
	END IF;
	RETURN inner_part(v);
END $$;
CREATE FUNCTION guarded_plus(a bigint, b bigint) RETURNS bigint LANGUAGE plpgsql STRICT AS
	'BEGIN RETURN guarded(a + b); END';
CREATE AGGREGATE total(bigint) (sfunc = guarded_plus, stype = bigint, combinefunc = guarded_plus, finalfunc = guarded);
REVOKE EXECUTE ON ROUTINE guarded, total FROM PUBLIC;
SELECT create_view('sums', 'SELECT guarded(tenant) AS tenant, guarded(max(v)) AS top, total(v) FROM events GROUP BY 1');
SELECT create_view('overall', 'SELECT total(v) FROM events');
GRANT SELECT ON sums, overall TO regress_live_reader;

SET ROLE regress_live_writer;
CREATE FUNCTION live_trap.inner_part(bigint) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
SET search_path = live_trap, live, matview_ch, harness;
INSERT INTO events VALUES (1, 2), (1, 3), (2, 30);
TABLE sums;
RESET ROLE;
DELETE FROM events WHERE v = 3;
SET ROLE regress_live_reader;
TABLE sums ORDER BY 1;
TABLE overall;
SELECT optimize('sums');
SELECT rebuild_view('sums');
SELECT check_view('sums');
SELECT alter_view('sums', ttl => '');
SELECT show_create('sums');
RESET ROLE;
SELECT optimize('sums'), rebuild_view('sums');
TABLE sums ORDER BY 1;
SHOW search_path;
\i test/lib/live_session.sql

-- It runs in a restricted operation, and settings that it changes are put back.
SET ROLE regress_live_owner;
CREATE FUNCTION meddle(v int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	PERFORM set_config(CASE WHEN v = 666 THEN 'role' ELSE 'application_name' END, 'none', false);
	RETURN v;
END $$;
SELECT create_view('meddling', 'SELECT sum(meddle(v)) FROM events');
RESET ROLE;
INSERT INTO events VALUES (1, 0);
SELECT current_setting('application_name') <> 'none';
INSERT INTO events VALUES (1, 666);
DROP VIEW meddling;

-- An owner who may no longer read the source gets none of its rows.
REVOKE SELECT ON events FROM regress_live_owner;
INSERT INTO events VALUES (1, 4);
GRANT SELECT ON events TO regress_live_owner;

-- row_filter holds against blanket grants and prying functions.
SELECT alter_view('sums', row_filter => $$tenant = current_setting('app.tenant')::int$$);
GRANT SELECT ON ALL TABLES IN SCHEMA live TO regress_live_reader;
REVOKE SELECT ON events FROM regress_live_reader;
INSERT INTO events VALUES (2, 40);
SET ROLE regress_live_reader;
SET app.tenant = 1;
CREATE FUNCTION pry(bigint) RETURNS bool LANGUAGE plpgsql COST 0.0001 AS 'BEGIN RAISE WARNING ''saw %'', $1; RETURN true; END';
SELECT * FROM sums WHERE pry(tenant);
SELECT (SELECT count(*) FROM _mv_sums_rows), (SELECT count(*) FROM _mv_sums_inbox);
SELECT count(*) FROM _mv_sums_rows WHERE overlaid('totals', key_1);
SELECT _mv_sums_totals();
SELECT _mv_sums_block();
SELECT _mv_sums_query();
CREATE FOREIGN TABLE borrowed (key_1 bigint) SERVER matview_ch;
TABLE borrowed;
SELECT refusal('SELECT tenant, max(top) FROM sums GROUP BY 1');
SELECT 'x'::key_set;

-- Our trigger function does nothing for anyone else's trigger.
CREATE TABLE mine (tenant int, v int);
CREATE TRIGGER copycat AFTER INSERT ON mine REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION capture();
INSERT INTO mine VALUES (1, 1000);
ALTER TRIGGER copycat ON mine RENAME TO matview_ch_insert;
INSERT INTO mine VALUES (1, 1000);
SELECT total FROM sums;
CREATE VIEW _mv_mine_definition AS SELECT 1 AS format, 'live' AS kind, 'mine' AS name, watched('events') AS source;
CREATE FUNCTION to_be_renamed() RETURNS void BEGIN ATOMIC SELECT FROM (SELECT 2 AS format, watched('events') AS source) AS stored; END;
RESET ROLE;

-- A roll-up of a filtered view needs a filter of its own.
SET ROLE regress_live_owner;
SELECT create_view('fine', 'SELECT tenant, v, count(*) FROM events GROUP BY 1, 2', row_filter => 'tenant = 1');
SELECT create_view('coarse', 'SELECT tenant, sum(count) FROM fine GROUP BY 1');
SELECT create_view('coarse', 'SELECT tenant, sum(count) FROM fine GROUP BY 1', row_filter => 'tenant = 2');
TABLE coarse;
SELECT count(*) FROM check_view('coarse');
RESET ROLE;
ALTER VIEW coarse OWNER TO regress_live_reader;
ALTER VIEW coarse OWNER TO CURRENT_USER;
INSERT INTO events VALUES (2, 20);
TABLE coarse;
DROP VIEW coarse, fine;

-- Row-level security on the source.
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
DROP VIEW overall;
ALTER ROLE regress_live_owner BYPASSRLS;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
SET ROLE regress_live_owner;
SELECT refusal('SELECT count(*) FROM events');
SELECT alter_view('sums', row_filter => '');
RESET ROLE;
ALTER ROLE regress_live_owner NOBYPASSRLS;
INSERT INTO events VALUES (1, 5);
SET ROLE regress_live_owner;
SELECT create_view('hidden', 'SELECT count(*) FROM events', row_filter => 'true');
RESET ROLE;
ALTER TABLE events DISABLE ROW LEVEL SECURITY;

-- The parts follow a new owner, so the old role can go.
SET ROLE regress_live_owner;
SELECT create_view('plain', 'SELECT tenant, max(v), to_char(max(v), ''99'') FROM events GROUP BY 1');
RESET ROLE;
DROP VIEW sums;
GRANT SELECT ON events TO regress_live_writer, regress_live_reader;
ALTER VIEW plain OWNER TO regress_live_writer;
DROP OWNED BY regress_live_owner;
INSERT INTO events VALUES (3, 3);
REASSIGN OWNED BY regress_live_writer TO regress_live_reader;
DROP OWNED BY regress_live_writer;
DROP ROLE regress_live_owner, regress_live_writer;
DELETE FROM events WHERE v = 40;
TABLE plain ORDER BY 1;
DROP OWNED BY regress_live_reader;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'events'::regclass;
DROP ROLE regress_live_reader;
DROP SCHEMA live_trap;
CALL clean_up();
