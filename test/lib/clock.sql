\set ECHO none
-- For tests of schedules, which move the clock rather than wait.  The views of
-- such a test go in the schema "test".
CREATE SCHEMA test;
SET search_path = test, matview_ch;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';

-- The clock runs on from there, so show no times finer than minutes.
CREATE PROCEDURE set_clock(wanted timestamptz) LANGUAGE sql AS $$
	SELECT set_config('matview_ch.clock_offset',
					  ceil(extract(epoch FROM wanted - clock_timestamp()))::text, false) $$;

CREATE PROCEDURE run_at(wanted timestamptz) LANGUAGE plpgsql AS $$
BEGIN
	CALL set_clock(wanted);
	CALL run_pending();
END $$;

CREATE VIEW schedule AS
SELECT view, r.status, to_char(next_refresh_time, 'MM-DD HH24:MI') AS next, retry, exception,
	   date_trunc('minute', overdue + '20 s') AS overdue
FROM view_refreshes AS r JOIN views USING (database, view) ORDER BY view;

-- The attempts of each minute, in their order.
CREATE VIEW runs AS
SELECT to_char(start_time, 'MM-DD HH24:MI') AS minute,
	   string_agg(view || CASE status WHEN 'failed' THEN '!' ELSE '' END, ' ' ORDER BY start_time) AS views
FROM refresh_history GROUP BY 1 ORDER BY 1;

CREATE PROCEDURE drop_views() LANGUAGE plpgsql AS $$
DECLARE
	doomed regclass;
BEGIN
	FOR doomed IN SELECT relation FROM views ORDER BY relation DESC LOOP
		EXECUTE format('DROP VIEW %s', doomed);
	END LOOP;
END $$;
\set ECHO all
