-- A step of tour.sql: a live view of a join, and a change to each of its tables.
CREATE TABLE airports AS
  SELECT origin AS code, CASE WHEN rank() OVER (ORDER BY count(*) DESC, origin) <= 20 THEN 'hub' ELSE 'other' END AS size
  FROM flights GROUP BY 1;
ALTER TABLE airports ADD PRIMARY KEY (code);
ANALYZE airports;
\set by_size 'SELECT a.size AS origin, b.size AS destination, count(*) AS flights, round(avg(delay), 1) AS delay FROM flights JOIN airports a ON a.code = origin JOIN airports b ON b.code = destination GROUP BY 1, 2'

\timing on
:by_size ORDER BY 1, 2;
\timing off
CREATE MATERIALIZED VIEW by_size WITH (matview_ch.live) AS :by_size;
\o /dev/null
SELECT wait_view('by_size');
\o
\timing on
SELECT * FROM by_size ORDER BY 1, 2;
\timing off
UPDATE airports SET size = 'largest' WHERE code = :'airport';
DELETE FROM flights WHERE departed_at = :'latest';
SELECT * FROM by_size ORDER BY 1, 2;
SELECT count(*) AS rows_that_differ FROM check_view('by_size');
