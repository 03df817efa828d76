-- DEPENDS ON, under a clock that the test sets.
\i test/lib/clock.sql
CREATE TABLE divisor AS SELECT 1 AS n;
CREATE FUNCTION new_view(name text, refresh text, populate bool = false) RETURNS regclass
	RETURN create_view(name, 'SELECT 1 AS n', refresh, populate => populate, wait => false);

-- A diamond runs once for each success of its top, whatever the order of creation.
CALL set_clock('2040-01-01 00:10');
SELECT new_view('bottom', 'MANUAL'), new_view('east', 'MANUAL'), new_view('west', 'MANUAL');
SELECT create_view('top', 'SELECT 1 / n AS n FROM divisor', 'EVERY 1 HOUR SETTINGS refresh_retries = 0',
				   populate => false);
SELECT alter_view('bottom', 'DEPENDS ON east, west'), alter_view('east', 'DEPENDS ON top'),
	   alter_view('west', 'AFTER 10 MINUTE DEPENDS ON top');
TABLE schedule;
CALL run_at('2040-01-01 01:00');
TABLE schedule;

-- A further success does not put the delay off.
CALL set_clock('2040-01-01 01:05');
SELECT refresh_view('top');
CALL run_pending();
CALL run_at('2040-01-01 01:11');

-- A failure releases nothing.
UPDATE divisor SET n = 0;
CALL run_at('2040-01-01 02:00');
CALL run_at('2040-01-01 02:30');
TABLE runs;

SELECT alter_view('top', 'DEPENDS ON bottom');
SELECT new_view('selfish', 'DEPENDS ON selfish');
SELECT new_view('lost', 'DEPENDS ON nowhere');
SELECT new_view('lost', 'DEPENDS ON divisor');
SELECT new_view('lost', 'DEPENDS ON _mv_top_rows');
SELECT view, refresh FROM views ORDER BY view;
CALL drop_views();

-- Every minute on every ten: it waits only in the slots that they share.
CALL set_clock('2040-01-02 00:08');
SELECT new_view('fast', 'MANUAL'), new_view('slow', 'EVERY 10 MINUTE');
SELECT alter_view('fast', 'EVERY 1 MINUTE DEPENDS ON slow');
CALL run_at('2040-01-02 00:09');
CALL run_at('2040-01-02 00:10');
CALL run_at('2040-01-02 00:11');

-- Nor does it start ahead after an outage, or while the upstream is stopped.
CALL run_at('2040-01-02 00:45');
SELECT stop_view('slow');
CALL run_at('2040-01-02 00:49');
CALL run_at('2040-01-02 00:52');
TABLE schedule;
SELECT start_view('slow');
CALL run_at('2040-01-02 00:53');
TABLE runs;
CALL drop_views();

-- On an upstream without slots, each slot needs a new success.
CALL set_clock('2040-01-03 00:10');
SELECT new_view('source', 'MANUAL'), new_view('hourly', 'EVERY 1 HOUR DEPENDS ON source');
CALL run_at('2040-01-03 01:00');
CALL set_clock('2040-01-03 01:20');
SELECT refresh_view('source');
CALL run_pending();
CALL run_at('2040-01-03 02:00');

-- Any past success counts for a new view, unless it starts empty.
SELECT new_view('eager', 'DEPENDS ON source', true), new_view('patient', 'DEPENDS ON source');
CALL run_at('2040-01-03 02:10');
TABLE runs;

-- A dropped upstream blocks until a view takes its name.
DROP VIEW source;
SELECT view, status, status_detail FROM view_refreshes ORDER BY view;
SET matview_ch.check_depends_on = off;
SELECT new_view('early', 'DEPENDS ON source', true);
SELECT new_view('source', 'DEPENDS ON early');
SELECT new_view('source', 'MANUAL', true);
CALL run_at('2040-01-03 03:00');
SELECT * FROM runs WHERE minute = '01-03 03:00';
CALL drop_views();

-- Core's materialized views take part.
CALL set_clock('2040-01-04 00:10');
CREATE MATERIALIZED VIEW core AS SELECT n FROM divisor;
SELECT alter_view('core', 'EVERY 1 HOUR'), new_view('follower', 'DEPENDS ON core');
CALL run_at('2040-01-04 01:00');
TABLE runs;

SET client_min_messages = warning;
DROP SCHEMA test CASCADE;
