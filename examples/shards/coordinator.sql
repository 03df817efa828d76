-- Run on the coordinator, with the variables east_host, east_port, west_host, west_port and dbname.
CREATE EXTENSION IF NOT EXISTS postgres_fdw;
CREATE SERVER east FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host :'east_host', port :'east_port', dbname :'dbname', batch_size '1000');
CREATE SERVER west FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host :'west_host', port :'west_port', dbname :'dbname', batch_size '1000');
CREATE USER MAPPING FOR CURRENT_USER SERVER east;
CREATE USER MAPPING FOR CURRENT_USER SERVER west;

CREATE TABLE orders (
	placed_at timestamptz NOT NULL,
	country text NOT NULL,
	customer bigint NOT NULL,
	amount numeric NOT NULL
) PARTITION BY LIST (country);
CREATE FOREIGN TABLE orders_east PARTITION OF orders FOR VALUES IN ('jp', 'kr')
	SERVER east OPTIONS (table_name 'orders');
CREATE FOREIGN TABLE orders_west PARTITION OF orders DEFAULT
	SERVER west OPTIONS (table_name 'orders');

-- All of the above is ordinary sharding.  This is the one call.
SELECT matview_ch.create_view('order_days', $$
	SELECT (placed_at AT TIME ZONE 'UTC')::date AS day, count(*) AS orders, sum(amount) AS revenue,
		   avg(amount) AS mean, uniq(customer) AS customers, quantile(amount, 0.9) AS p90
	FROM orders GROUP BY 1 $$);
