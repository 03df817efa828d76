-- What "make verify" runs, after load_flights.py: each kind of view must equal its query.
-- Workers must be off, so that rows stay unmerged until they are merged here.
\set ON_ERROR_STOP on
\pset tuples_only on
\pset format unaligned
SET matview_ch.rewrite = off;  -- or a view would be compared with itself

CREATE FUNCTION pg_temp.verify(view text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  total bigint;
  wrong bigint;
BEGIN
  EXECUTE format('WITH got AS (TABLE %I), expected AS (%s)
                  SELECT (SELECT count(*) FROM got), count(*)
                  FROM ((TABLE got EXCEPT ALL TABLE expected) UNION ALL
                        (TABLE expected EXCEPT ALL TABLE got)) AS difference', view, query)
    INTO total, wrong;
  IF wrong > 0 OR total = 0 THEN
    RAISE '% has % rows, and differs from its query in %', view, total, wrong;
  END IF;
  RETURN format('  %s equals its query: %s rows, %s unmerged', view, total,
                (SELECT coalesce(unmerged_rows, 0) FROM views v WHERE v.view = verify.view));
END $$;

-- In PostgreSQL's own aggregates.  uniq is exact for as few values as there are airports.
CREATE TEMP TABLE queries (view, query) AS VALUES
  ('airport_months', $$
    SELECT date_trunc('month', departed_at), origin, count(*), avg(delay), count(DISTINCT destination)
    FROM flights GROUP BY 1, 2 $$),
  ('days', 'SELECT departed_at::date, count(*), avg(delay) FROM flights GROUP BY 1'),
  ('mileage_mv', 'SELECT origin, count(*), sum(distance) FROM flights GROUP BY 1'),
  ('longest_delays', $$
    SELECT departed_at, origin, destination, delay
    FROM flights WHERE departed_at > (SELECT max(departed_at) FROM flights) - interval '1 day'
    ORDER BY delay DESC NULLS LAST, departed_at, origin, destination LIMIT 3 $$);
\set verify 'SELECT pg_temp.verify(view, query) FROM queries'
\set merge 'DO $$ BEGIN PERFORM optimize(view::regclass) FROM views WHERE kind <> ''refreshable''; END $$'
\set refresh 'DO $$ BEGIN PERFORM refresh_view(''longest_delays''); END $$'

\echo 'Creating the views over the flights before noon, then inserting the rest day by day'
CREATE TEMP TABLE later (LIKE flights);
WITH moved AS (DELETE FROM flights WHERE departed_at::time >= '12:00' RETURNING *)
INSERT INTO later TABLE moved;
CREATE INDEX ON later ((departed_at::date));
ANALYZE later;
\o /dev/null
\ir views.sql
\o
SELECT format('INSERT INTO flights SELECT * FROM later WHERE departed_at::date = %L', day)
FROM (SELECT DISTINCT departed_at::date AS day FROM later) AS days \gexec
:refresh;
:verify;
\echo 'After merging'
:merge;
:verify;

\echo 'After updates and deletes, which an incremental view does not follow'
DELETE FROM queries WHERE view = 'mileage_mv';
UPDATE flights SET delay = delay + 5, origin = destination, destination = origin WHERE delay > 120;
DELETE FROM flights WHERE delay < -20;
:refresh;
:verify;
\echo 'After merging'
:merge;
:verify;
