-- Run once on the coordinator, before add_shard.sql.
SET search_path = public, matview_ch;
CREATE EXTENSION IF NOT EXISTS postgres_fdw;

-- Each shard's view will be a child of this table, which itself stays empty.
CREATE TABLE shard_days (
	day date,
	country text,
	orders bigint,
	revenue numeric,
	mean numeric_state,
	customers int8_state,
	amounts float8_state
);

CREATE VIEW order_days AS
	SELECT day, country, sum(orders) AS orders, sum(revenue) AS revenue, avgMerge(mean) AS mean,
		   uniqMerge(customers) AS customers, quantileMerge(amounts, 0.9) AS p90
	FROM shard_days GROUP BY day, country;
