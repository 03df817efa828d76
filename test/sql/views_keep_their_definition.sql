\i test/lib/live.sql
CREATE TABLE events (at timestamptz, n int);
INSERT INTO events VALUES ('2025-03-02 03:00+00', 1);
SET TimeZone = 'America/Chicago';
SELECT create_view('daily', 'SELECT at::date AS day, sum(n) FROM events GROUP BY 1');
SET TimeZone = 'UTC';

-- What show_create gives makes the same view in any session.
SELECT show_create('daily') AS call \gset
\echo :call
DROP VIEW daily;
:call
TABLE daily;
SELECT create_view('bad', 'SELECT sum(n) FROM events', settings => '{"role": "none"}');
SELECT create_view('bad', 'SELECT sum(n) FROM events', settings => '{"TimeZone": "Nowhere"}');

-- Neither a view nor a part can be given another query behind our back.
CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO daily DO INSTEAD SELECT current_date AS day, 0::bigint AS sum;
CREATE OR REPLACE FUNCTION _mv_daily_query() RETURNS void BEGIN ATOMIC SELECT FROM (SELECT 100 * sum(n) FROM events) AS stored; END;
CREATE OR REPLACE FUNCTION _mv_daily_definition() RETURNS void LANGUAGE sql AS '';
DROP FUNCTION _mv_daily_query CASCADE;
ALTER ROUTINE _mv_daily_block RENAME TO other;
ALTER FUNCTION _mv_daily_block SET SCHEMA public;
ALTER FUNCTION _mv_daily_definition OWNER TO pg_monitor;
DROP TRIGGER matview_ch_seal ON daily;
TABLE daily;

-- Only rows, and the totals that a roll-up reads, are in relations.
CREATE TABLE sums (day date, n bigint);
SELECT set_engine('sums', 'summing', order_by => 'day', ttl => $$day + interval '100 years'$$);
SELECT create_view('feed', 'SELECT at::date AS day, n FROM events', target => 'sums');
SELECT create_view('copy', 'SELECT n AS begin FROM events', refresh => 'EVERY 1 DAY', scope => 'begin > 0');
SELECT create_view('own', 'SELECT n, count(*) FROM events GROUP BY 1', row_filter => 'n > 0');
SELECT create_view('total', 'SELECT sum(sum) FROM daily');
SELECT relname FROM pg_class WHERE relnamespace = current_schema::regnamespace AND relname ^@ '_mv_' AND relkind <> 'i' ORDER BY 1;
DROP VIEW feed, copy, own, total;
DROP TABLE sums;
SELECT proname FROM pg_proc WHERE pronamespace = current_schema::regnamespace AND proname ^@ '_mv_' ORDER BY 1;

-- What is temporary would take a part along when it goes.
CREATE TEMP TABLE recent AS SELECT 1 AS n;
CREATE FUNCTION pg_temp.cut() RETURNS int IMMUTABLE RETURN 3;
\set VERBOSITY sqlstate
SELECT create_view('bad', 'SELECT n, count(*) FROM events GROUP BY 1', refresh => 'MANUAL', scope => 'n IN (TABLE recent)');
SELECT create_view('bad', 'SELECT sum(n * pg_temp.cut()) FROM events');
SELECT alter_view('daily', row_filter => 'sum < pg_temp.cut()');
\set VERBOSITY default
DISCARD TEMP;

-- Errors name what the user made.
CREATE TABLE keyed (id int PRIMARY KEY, name text, at timestamptz);
SELECT create_view('by_key', 'SELECT id, name, count(*) FROM keyed GROUP BY id');
ALTER TABLE keyed DROP CONSTRAINT keyed_pkey;
DROP VIEW by_key;
SELECT set_engine('keyed', 'plain', ttl => 'at');
ALTER TABLE keyed DROP COLUMN at;

-- A function's argument is not the table of that name.
CREATE FUNCTION twice(keyed int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * keyed';
SELECT create_view('doubled', 'SELECT twice(n), count(*) FROM events GROUP BY 1', on_change => 'keep_history');
ALTER TABLE keyed ENABLE ROW LEVEL SECURITY;
DROP VIEW doubled;

-- With a dump's settings an owner can spoil a part, which is then an error.
SELECT create_view('spoilt', 'SELECT n, count(*) FROM events GROUP BY 1', on_change => 'keep_history');
SET check_function_bodies = off;
SELECT set_config('search_path', '', false);
CREATE OR REPLACE FUNCTION live._mv_spoilt_block() RETURNS void LANGUAGE sql AS '';
RESET check_function_bodies;
SET search_path = live, matview_ch;
SELECT alter_view('spoilt', query => '');

-- But not for those whose commands merely look at it.
CREATE FUNCTION unrelated() RETURNS int RETURN 1;
DROP VIEW spoilt;

-- A definition of a later release is an error, for readers and writers, and can be dropped.
SELECT replace(pg_get_functiondef('_mv_daily_definition'::regproc), '2 AS format', '99 AS format') AS later \gset
ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
ALTER EVENT TRIGGER matview_ch_ddl_end DISABLE;
:later;
ALTER EVENT TRIGGER matview_ch_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER matview_ch_ddl_end ENABLE ALWAYS;
\c
\i test/lib/live_session.sql
INSERT INTO events VALUES (now(), 2);
TABLE daily;
DROP VIEW daily;
INSERT INTO events VALUES (now(), 2);
CALL clean_up();
