-- Totals whose rows are gone are added, cast and carried rightly, or the change is refused.
-- The second expected file is for a server that does not preload the library.
SELECT current_setting('shared_preload_libraries') !~ 'matview_ch' AS lacks_statements \gset
\if :lacks_statements
\quit
\endif
CREATE SCHEMA lasting;
SET search_path = lasting, matview_ch;
SET TimeZone = 'UTC';
SET DateStyle = ISO;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

-- Older totals join the history of each roll-up, and reach the views that are kept in slices.
CREATE TABLE sales (day int, shop text, amount int);
SELECT create_view('daily', 'SELECT day, shop, count(*) AS n, sum(amount) AS amount, max(amount) AS top FROM sales GROUP BY 1, 2',
	on_change => 'keep_history', ttl => $$CASE WHEN day = 9 THEN timestamptz '2000-01-01' ELSE 'infinity' END$$);
SELECT create_view('shops', 'SELECT shop, sum(n) AS n, sum(amount) AS amount, max(top) AS top FROM daily GROUP BY 1');
SELECT create_view('overall', 'SELECT sum(n) AS n, sum(amount) AS amount, max(top) AS top FROM shops');
SELECT create_view('listed', 'SELECT shop, array_agg(day ORDER BY day) AS days FROM daily GROUP BY 1');
INSERT INTO sales SELECT 9, shop, 1 FROM generate_series(1, 5), unnest('{a,NULL}'::text[]) AS shop;
TRUNCATE sales;
SELECT optimize('daily');
SELECT add_history('daily', $$SELECT 1 AS day, 'a' AS shop, 2 AS n, 70 AS amount, 40 AS top$$);
TABLE overall;
SELECT add_history('daily', 'SELECT 2 AS day, NULL AS shop, 30 AS n, 900 AS amount');
INSERT INTO sales VALUES (3, NULL, 1000);
SELECT * FROM shops ORDER BY 1;
TABLE overall;
SELECT * FROM listed ORDER BY 1;
SELECT count(*) AS left_over FROM pg_class WHERE relnamespace = 'lasting'::regnamespace AND relname ~ '_present$';
DROP VIEW listed, overall, shops, daily;

-- A count that was not given is never shown.
\set query 'SELECT day, sum(amount) AS amount FROM sales GROUP BY 1'
SELECT create_view('sums', :'query', on_change => 'keep_history');
SELECT add_history('sums', 'SELECT 1 AS day, 800 AS amount');
CREATE OR REPLACE VIEW sums AS SELECT day, sum(amount) AS amount, count(*) AS n FROM sales GROUP BY 1;
CREATE OR REPLACE VIEW sums AS SELECT day, sum(day) AS days, sum(amount) AS amount FROM sales GROUP BY 1;
CREATE OR REPLACE VIEW sums AS SELECT day, sum(amount) AS amount, avg(amount) AS mean FROM sales GROUP BY 1;
SELECT * FROM sums ORDER BY 1;
SELECT rebuild_view('sums', 'true');
CREATE OR REPLACE VIEW sums AS SELECT day, sum(amount) AS amount FROM sales GROUP BY 1 HAVING count(*) < 9;
SELECT add_history('sums', 'SELECT 1 AS day, 800 AS amount');

-- With the source locked, a new aggregate waits for its worker.  It is computed before the rows go.
SELECT create_view('whole', 'SELECT count(*) AS n FROM sales', on_change => 'keep_history');
BEGIN;
LOCK sales;
CREATE OR REPLACE VIEW whole WITH (matview_ch.wait = false) AS SELECT count(*) AS n, sum(amount) AS amount FROM sales;
COMMIT;
SELECT status FROM views WHERE relation = 'whole'::regclass;
TRUNCATE sales;
TABLE whole;

-- So is what a new WHERE and a new key leave to it.
SELECT create_view('widest', 'SELECT day, count(*), max(amount) FROM sales WHERE amount > 1 GROUP BY 1', on_change => 'keep_history');
INSERT INTO sales VALUES (1, 'a', 5);
TRUNCATE sales;
INSERT INTO sales VALUES (2, 'a', 1), (2, 'a', 6), (2, 'b', 7), (2, NULL, 2), (2, NULL, 99);
BEGIN;
LOCK sales;
CREATE OR REPLACE VIEW widest WITH (matview_ch.wait = false) AS
	SELECT day, count(*), max(amount), shop FROM sales WHERE amount < 50 GROUP BY 1, 4;
COMMIT;
DELETE FROM sales WHERE amount = 6;
SELECT * FROM widest ORDER BY day, shop;
TRUNCATE sales;
SELECT * FROM widest ORDER BY day, shop;

-- A roll-up with history reads no source when its upstream gains an aggregate.
CREATE TABLE clicks (day int, n int);
\set days 'SELECT day, count(*) AS n FROM clicks GROUP BY 1'
SELECT create_view('days', :'days', on_change => 'keep_history', ttl => $$CASE WHEN day = 1 THEN timestamptz '2000-01-01' ELSE 'infinity' END$$);
SELECT create_view('late', 'SELECT sum(n) AS n FROM days WHERE day <> 2');
INSERT INTO clicks VALUES (1, 1), (2, 1), (2, 1), (3, 1);
SELECT optimize('days'), optimize('late');
BEGIN;
LOCK clicks;
SELECT pg_stat_get_xact_numscans('clicks'::regclass) AS scans \gset
SELECT alter_view('days', query => 'SELECT day, count(*) AS n, max(n) FROM clicks GROUP BY 1', wait => false);
SELECT pg_stat_get_xact_numscans('clicks'::regclass) - :scans;
COMMIT;
DELETE FROM clicks WHERE day = 3;
TABLE late;

-- It does where its WHERE comes to mean other rows.
SELECT alter_view('days', ttl => '', query => 'SELECT day, count(*) AS n, max(n), day AS same FROM clicks GROUP BY 1');
SELECT create_view('other', 'SELECT sum(n) AS n FROM days WHERE same = 1');
SELECT alter_view('days', query => 'SELECT day, count(*) AS n, max(n), day - 1 AS same FROM clicks GROUP BY 1');
TABLE other;

-- A cast that heeds the time zone takes the view's.
CREATE TABLE calls (at timestamp, code varchar(9), ms int);
SELECT create_view('hourly', $$SELECT date_trunc('hour', at) AS hour, count(*) FROM calls GROUP BY 1$$,
	on_change => 'ignore', settings => '{"TimeZone": "Asia/Tokyo"}');
INSERT INTO calls VALUES ('2025-03-01 12:40', 'abc', 19), ('2025-03-01 12:50', 'abd', 100);
ALTER TABLE calls ALTER at TYPE timestamptz;
SET TimeZone = 'Asia/Tokyo';
ALTER TABLE calls ALTER at TYPE timestamptz;
SELECT hour, min(at) FROM hourly, calls GROUP BY 1;
DROP VIEW hourly;

-- An extreme has another order as text, and a quotient other digits as a numeric.
SELECT create_view('slowest', 'SELECT code, count(*), max(ms) FROM calls GROUP BY 1', on_change => 'keep_history');
SELECT create_view('tens', 'SELECT ms / 10 AS ten, count(*) FROM calls GROUP BY 1', on_change => 'keep_history');
TRUNCATE calls;
ALTER TABLE calls ALTER ms TYPE numeric;
DROP VIEW tens;
ALTER TABLE calls ALTER ms TYPE text;

-- Keys are cut only if the command says so, and then become one, with what is unknown of either.
SELECT add_history('slowest', $$SELECT 'abe' AS code, 3 AS count UNION SELECT 'abf', 4$$);
INSERT INTO calls VALUES (now(), 'xy', 7);
ALTER TABLE calls ALTER code TYPE varchar(2);
INSERT INTO calls VALUES (now(), 'xyz', 8);
ALTER TABLE calls ALTER code TYPE varchar(2) USING code::varchar(2);
SELECT * FROM slowest ORDER BY 1;

-- A new WHERE that takes as many rows, but others, changes a state.  One that takes the same does not.
CREATE TABLE visits (page int, kind text, visitor int);
SELECT create_view('visitors', $$SELECT page, count(*), uniq(visitor), bit_or(visitor) FROM visits WHERE kind <> 'b' GROUP BY 1$$,
	on_change => 'keep_history');
INSERT INTO visits VALUES (1, 'a', 1), (2, 'a', 1);
TRUNCATE visits;
INSERT INTO visits VALUES (1, 'a', 2), (1, 'b', 1), (2, 'c', 2);
SELECT alter_view('visitors', query => $$SELECT page, count(*), uniq(visitor), bit_or(visitor) FROM visits WHERE kind <> 'a' GROUP BY 1$$);
SELECT * FROM visitors ORDER BY 1;

-- An error in a change that nobody waits for names the view.
SELECT alter_view('visitors', wait => false, query => 'SELECT count(*) FROM visits');

-- Tables that must keep their files are given the rows.
SET client_min_messages = error;
CREATE PUBLICATION lasting FOR TABLES IN SCHEMA lasting;
SET client_min_messages = warning;
SELECT alter_view('visitors', wait => false, on_change => 'ignore', query => 'SELECT page, count(*) FROM visits GROUP BY 1');
SELECT * FROM visitors ORDER BY 1;
SELECT relname, relpersistence FROM pg_class WHERE relname ~ 'visitors|_shadow_' AND relkind = 'r' ORDER BY 1;
DROP PUBLICATION lasting;

-- What the fill itself writes to the source is not lost.
CREATE TABLE passed (page int);
CREATE FUNCTION revisit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO visits SELECT 3, 'again' WHERE NEW.page = 2;
	RETURN NEW;
END $$;
CREATE TRIGGER revisit BEFORE INSERT ON passed FOR EACH ROW EXECUTE FUNCTION revisit();
SELECT create_view('passing', 'SELECT page FROM visits', target => 'passed', populate => true, wait => false);
SELECT * FROM check_view('passing');
DROP VIEW passing;
SELECT alter_view('visitors', on_change => 'keep_history'), accept_view('visitors');
SELECT alter_view('visitors', wait => false, query => '');

DROP SCHEMA lasting CASCADE;
