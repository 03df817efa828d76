-- A step of tour.sql: a report on the table, before and after it has the view that it asks for.
\set report 'SELECT to_char(departed_at, ''Dy'') AS weekday, count(*) AS flights, round(avg(delay), 1) AS delay, max(delay) AS worst FROM flights WHERE distance > 200 GROUP BY 1 ORDER BY 3 DESC'

\timing on
:report;
\timing off
\set ECHO none
SET client_min_messages = warning;
SELECT detail AS proposal FROM explain_view(:'report') WHERE topic = 'proposal' \gset
\set ECHO queries
:proposal
\o /dev/null
SELECT wait_view('flights_totals');
\o
\timing on
:report;
\timing off
EXPLAIN (COSTS OFF) :report;
