CREATE SCHEMA scopes;
SET search_path = scopes, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE hits (day int, kind text, amount int);
CREATE INDEX ON hits (day);
INSERT INTO hits SELECT i % 5, 'a', 1 FROM generate_series(1, 50) i;
INSERT INTO hits VALUES (NULL, 'a', 1);
\set query 'SELECT day, kind, sum(amount) AS total FROM hits GROUP BY 1, 2'

-- The first refresh computes everything, and later ones only the scope.
SELECT create_view('v', :'query', refresh => 'MANUAL', scope => 'day >= 3');
UPDATE hits SET amount = 2;
DELETE FROM hits WHERE day IN (0, 3);
INSERT INTO hits VALUES (5, 'b', 7), (1, 'b', 7);
SELECT refresh_view('v');
SELECT * FROM v ORDER BY 1, 2;

-- One refresh may have another scope, or none.
SELECT refresh_view('v', scope => $$day IS NULL OR kind = 'b'$$);
SELECT * FROM v ORDER BY 1, 2;
SELECT refresh_view('v', scope => 'true');
SELECT * FROM v ORDER BY 1, 2;

-- Rows outside the scope are not computed at all.
CREATE FUNCTION only_recent(day int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	IF day < 4 THEN
		RAISE 'read day %', day;
	END IF;
	RETURN 1;
END $$;
SELECT alter_view('v', scope => 'day >= 4',
	query => 'SELECT day, kind, sum(only_recent(day)) AS total FROM hits GROUP BY 1, 2');
SELECT refresh_view('v');
SELECT * FROM v ORDER BY 1, 2;
SELECT alter_view('v', scope => '');
SELECT refresh_view('v');
DROP VIEW v;

-- A scope may ask the target how far it has come, and is judged once, before any write.
CREATE TABLE totals (total bigint, day int, kind text);
SELECT create_view('v', :'query', refresh => 'MANUAL', target => 'totals',
	scope => 'day >= (SELECT max(day) FROM totals)');
INSERT INTO hits VALUES (4, 'a', 100), (5, 'b', 100), (6, 'a', 100);
SELECT refresh_view('v');
SELECT * FROM v WHERE day >= 4 ORDER BY 1, 2;
DROP VIEW v;

-- A row is judged as the view will show it: 3.6 is stored as 4, and 4.4 as 4 too.
CREATE TABLE rounded (x int);
CREATE TABLE exact AS SELECT unnest('{3.6, 4.4, 5.0}'::numeric[]) AS x;
SELECT create_view('v', 'TABLE exact', refresh => 'MANUAL', target => 'rounded', scope => 'x > 4.2');
SELECT refresh_view('v'), refresh_view('v'), refresh_view('v', scope => 'x > 3.9');
SELECT * FROM v ORDER BY 1;
DROP VIEW v;

-- It reaches the scan through joins, unions, views and windows over its columns.
CREATE VIEW plain AS SELECT * FROM hits;
SELECT create_view('joined', refresh => 'MANUAL', scope => 'day > 3 AND next > 4', query => $$
	SELECT a.day, b.day AS next, count(*) FROM plain a LEFT JOIN hits b USING (kind) GROUP BY 1, 2 $$);
SELECT create_view('united', refresh => 'MANUAL', scope => 'day > 3', query => $$
	SELECT day FROM hits UNION SELECT day + 1 FROM hits $$);
SELECT create_view('ranked', refresh => 'MANUAL', scope => 'day > 3', query => $$
	SELECT day, rank() OVER (PARTITION BY day ORDER BY amount) FROM hits $$);

-- Where it cannot, there is a warning, and the answer is right all the same.
SELECT create_view('running', refresh => 'MANUAL', scope => 'day > 4', query => $$
	SELECT day, sum(count(*)) OVER (ORDER BY day) AS so_far FROM hits WHERE day > 0 GROUP BY 1 $$);
INSERT INTO hits VALUES (1, 'a', 1);
SELECT refresh_view('running');
SELECT * FROM running ORDER BY 1;
SELECT create_view('top', 'SELECT day FROM hits ORDER BY 1 LIMIT 3', refresh => 'MANUAL');
SELECT refresh_view('top', scope => 'day = 1');

-- What is refused.
SELECT create_view('v', :'query', refresh => 'MANUAL', scope => 'total > 5');
SELECT refresh_view('running', scope => 'so_far > 5');
SELECT refresh_view('top', scope => 'day > random()');
SELECT refresh_view('top', scope => 'top IS NULL');
SELECT refresh_view('top', scope => 'nothing > 1');
SELECT refresh_view('top', scope => 'true; DROP TABLE hits');
SELECT create_view('v', :'query', refresh => 'MANUAL APPEND', scope => 'day > 5');
SELECT alter_view('ranked', query => 'SELECT 1::bigint AS rank');

SET client_min_messages = warning;
DROP SCHEMA scopes CASCADE;
