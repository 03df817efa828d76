-- A ttl removes exactly the rows whose time has passed.
CREATE SCHEMA expiry;
SET search_path = expiry, matview_ch;
SET timezone = 'America/New_York';

-- Each form of ttl against its own condition, on rows either side of it.
CREATE TABLE stamps (at timestamptz, local timestamp, day date, keep interval);
CREATE FUNCTION try(ttl text, OUT due_left bigint, OUT live_lost bigint, OUT expired boolean)
LANGUAGE plpgsql AS $$
DECLARE
	count_where text := format('SELECT count(*) FROM stamps WHERE ((%s) <= statement_timestamp()) IS ', ttl);
	live bigint;
BEGIN
	TRUNCATE stamps;
	INSERT INTO stamps SELECT t, t, t, '1 day' FROM generate_series(now() - interval '40 days', now() + interval '2 days', '50 min') t;
	INSERT INTO stamps DEFAULT VALUES;
	EXECUTE count_where || 'NOT TRUE' INTO live;
	EXECUTE format('SELECT (%s TRUE) > 0', count_where) INTO expired;
	PERFORM set_engine('stamps', ttl => ttl);
	PERFORM optimize('stamps');
	EXECUTE count_where || 'TRUE' INTO due_left;
	live_lost := live - (SELECT count(*) FROM stamps) + due_left;
END $$;
SET matview_ch.merge_batch_rows = 300;
SELECT ttl, result.* FROM unnest(ARRAY[
	'at', $$at + interval '90 minutes'$$, $$at + interval '1 month'$$, $$at::date + 3$$,
	$$local + 7 * interval '1 day'$$, 'day + 30', $$day + interval '2 days'$$,
	$$(at AT TIME ZONE 'Pacific/Kiritimati')::date + 1$$, 'at + keep', $$at - interval '1 day'$$]) AS ttl,
	try(ttl) AS result;
RESET matview_ch.merge_batch_rows;

-- Expiry goes by an index on the column.
SELECT pg_get_indexdef(indexrelid, 1, true) FROM pg_index WHERE indrelid = 'stamps'::regclass ORDER BY 1;

-- So it reads little more than what is due.
TRUNCATE stamps;
INSERT INTO stamps (at) SELECT now() + i * interval '1 hour' FROM generate_series(-50, 10000) i;
SELECT set_engine('stamps', ttl => $$at + interval '1 day'$$);
ANALYZE stamps;
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS before FROM pg_stat_xact_user_tables WHERE relid = 'stamps'::regclass \gset
SELECT optimize('stamps');
SELECT seq_tup_read + idx_tup_fetch - :before < 200 AS little FROM pg_stat_xact_user_tables WHERE relid = 'stamps'::regclass;
COMMIT;

-- Each table has its own ttl, so totals outlive raw rows, and expiry reaches no view.
CREATE TABLE pings (day date) PARTITION BY RANGE (day);
CREATE TABLE pings_old PARTITION OF pings FOR VALUES FROM (MINVALUE) TO ('2001-01-01');
CREATE TABLE pings_new PARTITION OF pings DEFAULT;
SELECT set_engine('pings', 'plain', ttl => 'day + 30');
CREATE TABLE ping_days (day date, n int);
SELECT set_engine('ping_days', 'summing', order_by => 'day');
SELECT create_view('by_day', target => 'ping_days', query => 'SELECT day, count(*) AS n FROM pings GROUP BY 1');
INSERT INTO pings VALUES ('2000-06-01'), ('2000-06-01'), ('2020-06-01'), ('2999-06-01');
SELECT optimize('pings'), optimize('by_day');
SELECT extract(year FROM day) FROM pings;
SELECT extract(year FROM day), n FROM by_day ORDER BY 1;

-- A ttl can come and go later.
SELECT set_engine('ping_days', ttl => $$day + interval '1 year'$$);
SELECT optimize('by_day');
SELECT extract(year FROM day), n FROM by_day ORDER BY 1;
SELECT * FROM check_view('by_day');
SELECT set_engine('ping_days', ttl => '');
INSERT INTO pings VALUES ('2000-06-01');
INSERT INTO pings VALUES ('2000-06-01');
SELECT optimize('by_day');
SELECT extract(year FROM day), n FROM ping_days ORDER BY 1;

-- The time is the merged row's: an old part of a total that is still in use stays.
CREATE TABLE sessions (id int, hits smallint, seen timestamptz);
SELECT set_engine('sessions', 'summing', order_by => 'id', merge_with => 'max(seen)', ttl => $$seen + interval '1 day'$$);
INSERT INTO sessions VALUES (1, 1, '2000-01-01'), (1, 2, now()), (2, 4, '2000-01-01'),
	(NULL, 30000, '2000-01-01'), (NULL, 30000, now());
-- An expired version goes on hiding an older one in another partition, until that expires too.
CREATE TABLE versions (id int, part int, version int, ends date) PARTITION BY LIST (part);
CREATE TABLE versions_1 PARTITION OF versions FOR VALUES IN (1);
CREATE TABLE versions_2 PARTITION OF versions FOR VALUES IN (2);
SELECT set_engine('versions', 'replacing', order_by => 'id', version => 'version', ttl => 'ends');
INSERT INTO versions VALUES (1, 1, 1, NULL), (1, 2, 2, '2001-01-01'),
	(2, 1, 1, '2001-01-01'), (2, 2, 2, NULL), (3, 1, 1, '2001-01-01'), (3, 2, 2, '2001-01-01'),
	(NULL, 1, NULL, NULL), (NULL, 2, 0, '2001-01-01');
SELECT optimize('versions');
SELECT id, version FROM final(NULL::versions);
SELECT id, version FROM versions ORDER BY 1, 2;

SET client_min_messages = error;
SELECT optimize('sessions');
SELECT id, sum(hits) FROM sessions GROUP BY 1 ORDER BY 1;

-- A late row shows no part of an expired total, and readers in all zones agree with expiry.
CREATE TABLE late (at timestamptz, local timestamp, day date, n int);
SELECT set_engine('late', 'summing', order_by => 'at, local, day');
SELECT create_view('late_rows', 'SELECT t AS at, t::timestamp AS local, t::date AS day, 1 AS n
	FROM pings, generate_series(now() - interval ''400 days'', now() + interval ''2 days'', ''3 hours 7 min'') t',
	target => 'late');
CREATE FUNCTION read_early(ttl text, OUT hides boolean, OUT agrees boolean) LANGUAGE plpgsql AS $$
DECLARE
	counts bigint[];
BEGIN
	TRUNCATE late;
	PERFORM set_engine('late', ttl => ttl);
	INSERT INTO pings VALUES (current_date);
	SET LOCAL timezone = 'Pacific/Kiritimati';
	counts := ARRAY[(SELECT count(*) FROM final(NULL::late)), (SELECT count(*) FROM late_rows)];
	SET LOCAL timezone = 'Pacific/Pago_Pago';
	counts := counts || (SELECT count(*) FROM final(NULL::late));
	hides := counts[1] < (SELECT count(*) FROM late);
	PERFORM optimize('late');
	agrees := (SELECT count(*) FROM late) = ALL (counts);
END $$;
SELECT ttl, result.* FROM unnest(ARRAY[
	'at', 'local', 'day + 30', $$at + interval '6 months 30 hours'$$, $$at - interval '1 day'$$, 'at::date + 3',
	$$date_trunc('day', at) + interval '2 days'$$,
	$$to_timestamp(to_char(at, 'YYYY-MM-DD'), 'YYYY-MM-DD')$$, $$at + extract(hour FROM at) * interval '1 day'$$]) AS ttl,
	read_early(ttl) AS result;

-- That takes no privilege but SELECT, and outlasts changes to the table.
CREATE ROLE regress_late_reader;
GRANT USAGE ON SCHEMA expiry TO regress_late_reader;
GRANT SELECT ON late, late_rows TO regress_late_reader;
ALTER TABLE late ADD COLUMN extra int;
ALTER TABLE late RENAME TO later;
TRUNCATE later;
INSERT INTO later VALUES ('2000-01-01', NULL, NULL, 1), ('2999-01-01', NULL, NULL, 2);
SET ROLE regress_late_reader;
SELECT (SELECT sum(n) FROM final(NULL::later)) AS final, (SELECT sum(n) FROM late_rows) AS view;
RESET ROLE;

-- What a reader could not work out is refused, unless nothing merges.
CREATE FUNCTION retention() RETURNS interval LANGUAGE sql IMMUTABLE RETURN interval '1 day';
SELECT set_engine('later', ttl => $$at + (SELECT max(keep) FROM stamps)$$);
\set VERBOSITY terse
SELECT set_engine('later', ttl => 'at + retention()');
SELECT set_engine('later', ttl => $$at + current_setting('app.keep')::interval$$);
SELECT set_engine('later', 'plain', ttl => 'at + retention()');
SELECT count(*) AS helpers FROM pg_proc WHERE proname LIKE '\_mv\_late%helper%';
SELECT sum(n) FROM late_rows;
SELECT set_engine('later', 'summing', order_by => 'at', ttl => 'at::date');
DROP VIEW late_rows;
DROP TABLE later;
SELECT count(*) AS functions FROM pg_proc WHERE proname LIKE '\_mv\_late%';

DROP SCHEMA expiry CASCADE;
DROP ROLE regress_late_reader;
