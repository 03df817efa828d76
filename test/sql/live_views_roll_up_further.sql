\i test/lib/live.sql
CREATE TABLE hits (id int, ts timestamptz, page text, ms int, load float8, flags int);
CREATE INDEX ON hits (ts);
CREATE TABLE pages (page text, section text);
INSERT INTO pages VALUES ('p0', 'news'), ('p1', 'news'), ('p2', 'shop');
CREATE PROCEDURE hit(first int, last int) LANGUAGE sql BEGIN ATOMIC
	INSERT INTO hits SELECT i, '2025-03-01'::timestamptz + i * interval '25 minutes 10 seconds' / 2, 'p' || i % 3,
							nullif(i % 9, 0), i / 4.0, 1 << (i % 5)
	FROM generate_series(first, last) AS i;
END;
CALL hit(1, 200);

CALL keep('minutes', $$
	SELECT date_trunc('minute', ts) AS minute, page, count(*) AS n, sum(ms) AS ms, sum(load) AS load,
		   min(ms) AS best, bit_or(flags) AS flags, uniqState(id / 7) AS users, avg(ms) AS mean
	FROM hits GROUP BY 1, 2 $$);
CALL keep('hours', $$
	SELECT date_trunc('hour', minute) AS hour, page, sum(n) AS n, sum(ms) AS ms, sum(load) AS load,
		   min(best) AS best, bit_or(flags) AS flags, uniqMergeState(users) AS users
	FROM minutes GROUP BY 1, 2 $$);
CALL keep('days', $$
	SELECT hour::date AS day, sum(n) AS n, sum(ms) / sum(n) AS mean, min(best), uniqMerge(users) AS users,
		   sum(n) FILTER (WHERE page = 'p1') AS p1, count(DISTINCT page) AS pages, max(hour) AS latest
	FROM hours WHERE page <> 'p2' GROUP BY 1 HAVING sum(n) > 1 $$);
CALL keep('ever', $$ SELECT sum(n), uniqMerge(users) FROM hours WHERE page = 'p0' $$);
CALL keep('sections', $$ SELECT section, sum(load) FROM hours JOIN pages USING (page) GROUP BY 1 $$);
SELECT verify();

CALL hit(201, 300);
UPDATE hits SET ms = ms + 5, ts = ts + interval '90 minutes' WHERE id % 4 = 0;
DELETE FROM hits WHERE id % 10 = 1 OR ts::date = '2025-03-02';
SELECT optimize('hours');
SELECT verify();

-- A repair upstream reaches the views downstream.
ALTER TABLE hits DISABLE TRIGGER matview_ch_insert, DISABLE TRIGGER matview_ch_delete;
DELETE FROM hits WHERE id < 20;
CALL hit(400, 410);
ALTER TABLE hits ENABLE TRIGGER ALL;
SELECT differences();
SELECT DISTINCT tgname, tgenabled FROM pg_trigger WHERE tgrelid = 'hits'::regclass ORDER BY 1;
SELECT rebuild_view('minutes', $$minute < '2025-03-02'$$), rebuild_view('minutes', $$minute > '2025-03-04'$$);
SELECT verify();
SELECT rebuild_view('minutes');
SELECT verify();

-- So does a new query.
UPDATE queries SET query = replace(query, 'count(*) AS n', 'max(id), count(*) AS n') WHERE name = 'minutes';
SELECT alter_view('minutes', query => query) FROM queries WHERE name = 'minutes';
CALL hit(500, 520);
SELECT verify();
SELECT alter_view('minutes', query => 'SELECT page, count(*) FROM hits GROUP BY 1');
SELECT alter_view('minutes', query => '');
SELECT alter_view('minutes', query => 'SELECT page, sum(n) AS n FROM hours GROUP BY 1');

-- A fill left to a worker: reads are right meanwhile.
INSERT INTO queries VALUES ('later', 'SELECT page, max(ms), count(*) FROM hits GROUP BY 1');
SELECT create_view(name, query, wait => false) FROM queries WHERE name = 'later';
CALL keep('later_still', $$ SELECT max(max), sum(count) FROM later $$);
DELETE FROM hits WHERE id > 515;
SELECT count(*) FROM _mv_later_rows;
SELECT * FROM later WHERE page >= 'p1' ORDER BY page DESC;
SELECT verify();

TRUNCATE hits;
CALL hit(1, 10);
SELECT verify();

-- What does more than roll a view up is kept in slices.
BEGIN;
SELECT count(keep_quietly(query)) FROM (VALUES
	('SELECT count(*) FROM minutes'),
	('SELECT avg(n) FROM minutes'),
	('SELECT max(n) FROM minutes'),
	('SELECT max(best) FROM minutes'),
	('SELECT sum(mean) FROM minutes'),
	('SELECT sum(n * n) FROM minutes'),
	('SELECT sum(DISTINCT n) FROM minutes'),
	('SELECT sum(n) FROM minutes WHERE n > 1'),
	('SELECT sum(n) FILTER (WHERE best > 1) FROM minutes'),
	('SELECT n, sum(ms) FROM minutes GROUP BY 1'),
	('SELECT page FROM minutes'),
	('SELECT sum(n) FROM days'),
	('SELECT sum(sum) FROM sections')) AS sliced (query);
CALL hit(11, 20);
SELECT differences();
ROLLBACK;

DROP VIEW hours;
DROP VIEW hours CASCADE;
SELECT view FROM views ORDER BY 1;
CALL hit(11, 20);
SELECT verify();

-- On a refreshable view, and on its target.
SELECT create_view('slowest', 'SELECT page, ms FROM hits WHERE ms > 5', refresh => 'MANUAL');
CALL keep('slow_pages', $$ SELECT page, count(*), max(ms) FROM slowest GROUP BY 1 $$);
CALL hit(21, 40);
DELETE FROM hits WHERE ms = 8;
SELECT refresh_view('slowest');
SELECT * FROM slow_pages ORDER BY 1;
SELECT verify();
CALL clean_up();
