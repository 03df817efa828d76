-- Run on each shard.  A shard knows nothing of the others.
SET search_path = public, matview_ch;

CREATE TABLE orders (
	placed_at timestamptz NOT NULL,
	country text NOT NULL,
	customer bigint NOT NULL,
	amount numeric NOT NULL
);

-- It returns states, because distinct counts, averages and percentiles do not add up.
SELECT create_view('order_days', $$
	SELECT (placed_at AT TIME ZONE 'UTC')::date AS day, country,
		   count(*) AS orders, sum(amount) AS revenue, avgState(amount) AS mean,
		   uniqState(customer) AS customers, quantileState(amount) AS amounts
	FROM orders GROUP BY 1, 2 $$);
