-- What "make demo" shows.  Run by psql, after load_flights.py.
\set ON_ERROR_STOP on
\pset footer off
\pset pager off

SELECT origin AS airport FROM flights GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1 \gset
SELECT max(departed_at) AS latest, coalesce(max(delay), 0) + 1 AS record,
       date_trunc('month', max(departed_at)) AS last_month,
       date_trunc('month', min(departed_at)) AS first_month,
       to_char(min(departed_at), '"flights_"YYYY_MM') AS first_partition
FROM flights \gset
\set one_airport 'SELECT month::date, flights, round(delay, 1) AS delay, routes FROM airport_months WHERE origin = ' :'airport'

\echo '\n=== 1. Three kinds of view over the table "flights"\n'
\set ECHO queries
\o /dev/null
\ir views.sql
SELECT wait_view('airport_months');  -- until a worker has filled it, it is as slow as its query
\o

\echo '\n=== 2. The query, then the live view that gives the same rows\n'
\timing on
SELECT date_trunc('month', departed_at)::date AS month, count(*) AS flights,
       round(avg(delay), 1) AS delay, count(DISTINCT destination) AS routes
FROM flights WHERE origin = :'airport' GROUP BY 1 ORDER BY 1;
\echo
:one_airport ORDER BY 1;
\timing off
\echo
SELECT count(*) AS rows_that_differ FROM check_view('airport_months', 'true');

\echo '=== 3. An insert shows at once, in the live view and in the incremental one\n'
SELECT * FROM mileage_mv WHERE origin = :'airport';
INSERT INTO flights VALUES (:'latest', :record, 1000, :'airport', 'NEW');
:one_airport AND month = :'last_month';
SELECT * FROM mileage_mv WHERE origin = :'airport';

\echo '=== 4. So does a delete, and so does rolling it back\n'
BEGIN;
DELETE FROM flights WHERE origin = :'airport' AND departed_at >= :'last_month' AND delay > 0;
:one_airport AND month = :'last_month';
ROLLBACK;
:one_airport AND month = :'last_month';

\echo '=== 5. Within two seconds, a worker brings the new flight into the refreshable view\n'
\set ECHO none
CREATE PROCEDURE pg_temp.wait_for_worker() LANGUAGE plpgsql AS $$
BEGIN
  FOR attempt IN 1..600 LOOP
    IF EXISTS (SELECT FROM longest_delays WHERE destination = 'NEW') THEN
      RETURN;
    END IF;
    COMMIT;
    PERFORM pg_sleep(0.1);
  END LOOP;
  RAISE 'no worker refreshed longest_delays within a minute';
END $$;
CALL pg_temp.wait_for_worker();
\set ECHO queries
SELECT * FROM longest_delays ORDER BY delay DESC;
SELECT view, status, last_success_time, last_success_duration_ms FROM view_refreshes;

\echo '=== 6. A query on the table uses a live view by itself, and is not changed for it\n'
\ir rewriting.sql

\echo '=== 7. A join is live too, whichever of its tables changes\n'
\ir join.sql

\echo '=== 8. Drop the oldest month of raw rows: its totals and distinct routes stay\n'
DROP TABLE :"first_partition";
SELECT count(*) AS raw_rows FROM flights WHERE date_trunc('month', departed_at) = :'first_month';
:one_airport ORDER BY 1;

\echo 'For a prompt on the same data and views: make psql'
