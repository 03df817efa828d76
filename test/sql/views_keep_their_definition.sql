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
CREATE OR REPLACE VIEW _mv_daily_query AS SELECT at::date AS day, 100 * sum(n) AS sum FROM events GROUP BY 1;
TABLE daily;

-- A definition of a later release is an error, for readers and writers, and can be dropped.
SELECT replace(pg_get_viewdef('_mv_daily_definition'), '2 AS format', '99 AS format') AS later \gset
ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
ALTER EVENT TRIGGER matview_ch_ddl_end DISABLE;
CREATE OR REPLACE VIEW _mv_daily_definition AS :later
ALTER EVENT TRIGGER matview_ch_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER matview_ch_ddl_end ENABLE ALWAYS;
\c
\i test/lib/live_session.sql
INSERT INTO events VALUES (now(), 2);
TABLE daily;
DROP VIEW daily;
INSERT INTO events VALUES (now(), 2);
CALL clean_up();
