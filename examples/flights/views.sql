-- Live: always equal to its query, and kept when old partitions are dropped.
SELECT create_view('airport_months', on_change => 'keep_history', query => $$
  SELECT date_trunc('month', departed_at) AS month, origin,
         count(*) AS flights, avg(delay) AS delay, uniq(destination) AS routes
  FROM flights GROUP BY 1, 2 $$);

-- After each merge, this one notifies the channel on which the dashboard listens.
SELECT create_view('days', on_change => 'keep_history', notify => 'flights', query => $$
  SELECT departed_at::date AS day, count(*) AS flights, avg(delay) AS delay
  FROM flights GROUP BY 1 $$);

-- Incremental, as in ClickHouse: each inserted block goes through the query into a table.
CREATE TABLE mileage (origin text, flights bigint, miles bigint);
SELECT set_engine('mileage', 'summing', order_by => 'origin');
SELECT create_view('mileage_mv', target => 'mileage', populate => true, query => $$
  SELECT origin, count(*) AS flights, sum(distance) AS miles FROM flights GROUP BY 1 $$);

-- Refreshable: a background worker reruns it on a schedule.
SELECT create_view('longest_delays', refresh => 'EVERY 2 SECOND', notify => 'flights', query => $$
  SELECT departed_at, origin, destination, delay
  FROM flights WHERE departed_at > (SELECT max(departed_at) FROM flights) - interval '1 day'
  ORDER BY delay DESC NULLS LAST, departed_at, origin, destination LIMIT 3 $$);
