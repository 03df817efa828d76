SET search_path = public, matview_ch;

-- Requests are counted and thrown away.
CREATE TABLE requests (
	at timestamptz NOT NULL DEFAULT now(),
	service text NOT NULL,
	user_id bigint,
	status int NOT NULL,
	latency_ms float8 NOT NULL
);
SELECT set_engine('requests', 'null');

CREATE TABLE request_minutes (
	minute timestamptz NOT NULL,
	service text NOT NULL,
	requests bigint NOT NULL,
	errors bigint NOT NULL,
	slowest_ms float8 NOT NULL,
	users int8_state,
	latency float8_state
);
SELECT set_engine('request_minutes', 'aggregating', order_by => 'minute, service',
	merge_with => 'sum(requests), sum(errors), max(slowest_ms)',
	ttl => $$minute + interval '2 days'$$);

SELECT create_view('per_minute', target => 'request_minutes', query => $$
	SELECT date_trunc('minute', at) AS minute, service,
		   count(*) AS requests, count(*) FILTER (WHERE status >= 500) AS errors,
		   max(latency_ms) AS slowest_ms, uniqState(user_id) AS users,
		   quantileState(latency_ms) AS latency
	FROM requests GROUP BY 1, 2 $$);

-- The hours get each block that the minutes get, and are not touched when those expire.
CREATE TABLE request_hours (LIKE request_minutes);
ALTER TABLE request_hours RENAME minute TO hour;
SELECT set_engine('request_hours', 'aggregating', order_by => 'hour, service',
	merge_with => 'sum(requests), sum(errors), max(slowest_ms)',
	ttl => $$hour + interval '1 year'$$);

SELECT create_view('per_hour', target => 'request_hours', query => $$
	SELECT date_trunc('hour', minute) AS hour, service,
		   sum(requests) AS requests, sum(errors) AS errors, max(slowest_ms) AS slowest_ms,
		   uniqMergeState(users) AS users, quantileMergeState(latency) AS latency
	FROM request_minutes GROUP BY 1, 2 $$);
