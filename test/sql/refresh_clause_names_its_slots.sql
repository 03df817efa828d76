-- next_refresh() gives the slots of EVERY, AFTER and CRON, in any time zone.
SET search_path = public, matview_ch;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE FUNCTION pg_temp.next_or_error(clause text, after text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	RETURN next_refresh(clause, after::timestamptz)::timestamp;
EXCEPTION WHEN syntax_error OR data_exception THEN
	RETURN 'ERROR';
END $$;
CREATE FUNCTION pg_temp.slots(clause text, after timestamptz, n int) RETURNS SETOF timestamptz
LANGUAGE sql AS $$
	WITH RECURSIVE slot (t) AS (SELECT next_refresh(clause, after)
								UNION ALL SELECT next_refresh(clause, t) FROM slot)
	SELECT t FROM slot LIMIT n $$;

-- What ClickHouse 26.7 answers.
CREATE TEMP TABLE recorded (clause text, after text, next text);
\copy recorded FROM 'test/data/clickhouse_schedules.tsv' WITH (HEADER)
SELECT count(*) AS cases,
	   array_agg(clause) FILTER (WHERE pg_temp.next_or_error(clause, after) IS DISTINCT FROM next) AS wrong
FROM recorded;

-- Fractions, times before the grid's origin, and clauses without slots.
SELECT clause, next_refresh(clause, after::timestamptz) FROM (VALUES
	('EVERY 1 SECOND', '2040-01-01 00:00:00.999'), ('AFTER 1 SECOND', '2040-01-01 00:00:00.25'),
	('EVERY 1 WEEK', '1950-01-01'), ('EVERY 5 MONTH', '1969-07-15'),
	('EVERY 10000 YEAR', '4713-01-01 BC'),
	('EVERY 1 SQL_TSI_HOUR RANDOMIZE FOR 1 DAY DEPENDS ON a, s."B" SETTINGS refresh_retries = -1 APPEND',
	 '2040-01-01'),
	('MANUAL', '2040-01-01'), ('DEPENDS ON a', '2040-01-01')) AS t (clause, after);

-- 2040-01-01 is a Sunday, and 2040 a leap year.
SELECT cron, string_agg(to_char(t, 'Dy YYYY-MM-DD HH24:MI:SS'), ', ') AS slots
FROM unnest(ARRAY['*/25 * * * *', '5,35 9-17/8 * * mon-fri', '0 12 $ * *', '0 0 29 2 *',
				  '0 0 13 * 5', '0 0 */10 * 7', '0 0 1 JAN,jul *', '0 0 * * sat-sun', '@weekly',
				  '20 seconds', '0 22 L * *', '0 1/4 * * *', '0 0 * * 3/2', '0 0 * * 7/2',
				  '0 0 * * 5L,7L']) WITH ORDINALITY AS c (cron, place),
	 pg_temp.slots(format('CRON %L', cron), '2040-01-01', 3) AS t
GROUP BY cron, place ORDER BY place;

-- The session's zone changes nothing.
SET TimeZone = 'Asia/Kolkata';
SELECT next_refresh('EVERY 1 DAY OFFSET 2 HOUR', '2040-01-01 00:00Z') AT TIME ZONE 'UTC' AS utc,
	   next_refresh($$EVERY 1 DAY OFFSET 2 HOUR TIME ZONE 'asia/tokyo'$$, '2040-01-01 00:00Z')
		   AT TIME ZONE 'Asia/Tokyo' AS tokyo;

-- A time that the clocks skip comes when they jump, and one that they repeat comes once.
SET TimeZone = 'America/New_York';
SELECT pg_temp.slots($$CRON '30 2 * * *' TIME ZONE 'America/New_York'$$, '2024-03-09', 3);
SELECT pg_temp.slots($$EVERY 1 DAY OFFSET 90 MINUTE TIME ZONE 'America/New_York'$$, '2024-11-02', 3);
SELECT next_refresh($$CRON '30 1 * * *' TIME ZONE 'America/New_York'$$, '2024-11-03 01:10-05');

-- What runs at least hourly keeps its pace.
SELECT pg_temp.slots($$EVERY 30 MINUTE TIME ZONE 'America/New_York'$$, '2024-11-03 01:00-04', 4);
SELECT pg_temp.slots($$CRON '15 * * * *' TIME ZONE 'America/New_York'$$, '2024-03-10 00:30', 2);
SELECT next_refresh($$AFTER 1 MONTH TIME ZONE 'America/New_York'$$, '2024-02-20 12:00');

-- Each day gets one daily slot, even where midnight is skipped or the change is half an hour.
SELECT zone, count(DISTINCT (t AT TIME ZONE zone)::date) AS days, max(t AT TIME ZONE zone)::date AS last
FROM unnest(ARRAY['America/Sao_Paulo', 'Australia/Lord_Howe', 'Europe/Berlin']) AS zone,
	 unnest(ARRAY['0 MINUTE', '135 MINUTE', '1410 MINUTE']) AS "offset",
	 pg_temp.slots(format('EVERY 1 DAY OFFSET %s TIME ZONE %L', "offset", zone),
				   timestamp '2015-12-31 23:59' AT TIME ZONE zone, 366) AS t
GROUP BY zone, "offset" ORDER BY zone;

-- A refusal says where, and what was expected.
SELECT next_refresh('EVERY 5 MIN');
SELECT next_refresh($$CRON '0 25 * * *'$$);
\set VERBOSITY terse
SELECT next_refresh('');
SELECT next_refresh('APPEND');
SELECT next_refresh('EVERY 1 HOUR APPEND DEPENDS ON a');
SELECT next_refresh('EVERY 1 HOUR RANDOMIZE 5 MINUTE');
SELECT next_refresh('DEPENDS ON a, "b');
SELECT next_refresh('EVERY 99999999999999999999 SECOND');
SELECT next_refresh('AFTER 9999 YEAR 13 MONTH');
SELECT next_refresh('EVERY 1 HOUR SETTINGS retries = 1');
SELECT next_refresh('EVERY 1 HOUR SETTINGS refresh_retries = 1, refresh_retries = 2');
SELECT next_refresh('EVERY 1 HOUR SETTINGS refresh_retry_max_backoff_ms = -1');
SELECT next_refresh($$EVERY 1 HOUR TIME ZONE 'Mars/Olympus'$$);
SELECT next_refresh($$EVERY 1 HOUR TIME ZONE '+02'$$);
SELECT next_refresh($$CRON '* * * *'$$);
SELECT next_refresh($$CRON '* * * * * *'$$);
SELECT next_refresh($$CRON '0 0 30 2 *'$$);
SELECT next_refresh($$CRON '*/0 * * * *'$$);
SELECT next_refresh($$CRON '60 seconds'$$);
SELECT next_refresh($$CRON '@reboot'$$);
SELECT next_refresh('EVERY 1 YEAR', 'infinity');
SELECT next_refresh('EVERY 1 YEAR', '294276-06-01');
