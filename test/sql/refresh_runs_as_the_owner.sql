CREATE ROLE regress_refresh_owner;
CREATE SCHEMA owned AUTHORIZATION regress_refresh_owner;
SET search_path = owned, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE src AS SELECT timestamptz '2030-01-01 23:00+00' AS ts;
CREATE TABLE theirs (day date);
GRANT SELECT ON src TO regress_refresh_owner;

SET ROLE regress_refresh_owner;
SET TimeZone = 'Asia/Tokyo';
CREATE FUNCTION who() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM set_config('application_name', 'changed by the view', false);
	RETURN current_user;
END $$;
CREATE TABLE mine (day text, query text, dflt text DEFAULT who(), trig text);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	NEW.trig := who();
	RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON mine FOR EACH ROW EXECUTE FUNCTION stamp();
SELECT create_view('v', $$SELECT to_char(ts, 'DD') AS day, who() AS query FROM src$$,
	refresh => 'MANUAL', target => 'mine', populate => false);
CREATE MATERIALIZED VIEW core AS SELECT to_char(ts, 'DD') AS day, current_user::text AS query FROM src;
CREATE UNIQUE INDEX ON core (day);
SELECT alter_view('core', refresh => 'MANUAL');
CREATE FUNCTION make_temp() RETURNS int LANGUAGE sql AS 'CREATE TEMP TABLE t (); SELECT 1';
SELECT create_view('restricted', 'SELECT make_temp()', refresh => 'MANUAL');

-- A superuser's refresh has the owner's rights and settings, and leaves the caller's alone.
RESET ROLE;
SET TimeZone = 'UTC';
SET application_name = 'caller';
SELECT refresh_view('v'), refresh_view('core');
TABLE mine;
TABLE core;
SHOW application_name;

-- The owner needs the privileges that a refresh uses, each time.
REVOKE SELECT ON src FROM regress_refresh_owner;
SELECT refresh_view('v');
GRANT SELECT ON src TO regress_refresh_owner;
GRANT SELECT, INSERT ON theirs TO regress_refresh_owner;
SET ROLE regress_refresh_owner;
\set query 'SELECT ts::date AS day FROM src'
SELECT create_view('replacing', :'query', refresh => 'MANUAL', target => 'theirs');
SELECT create_view('appending', :'query', refresh => 'MANUAL APPEND', target => 'theirs');
SELECT create_view('new_rows', :'query', refresh => 'MANUAL APPEND INCREMENTAL');
RESET ROLE;
GRANT DELETE ON theirs TO regress_refresh_owner;
SET ROLE regress_refresh_owner;
SELECT create_view('replacing', :'query', refresh => 'MANUAL', target => 'theirs');
RESET ROLE;
REVOKE INSERT ON theirs FROM regress_refresh_owner;
SELECT refresh_view('appending');
GRANT INSERT ON theirs TO regress_refresh_owner;

-- Policies on the target are not bypassed.
ALTER TABLE theirs ENABLE ROW LEVEL SECURITY;
SELECT alter_view('appending', row_filter => 'true'), alter_view('replacing', row_filter => 'true');
ALTER TABLE theirs ENABLE ROW LEVEL SECURITY;
SELECT refresh_view('appending');
SELECT refresh_view('replacing');
SELECT count(*) FROM theirs;

SET client_min_messages = warning;
DROP SCHEMA owned CASCADE;
DROP ROLE regress_refresh_owner;
