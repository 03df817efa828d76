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
