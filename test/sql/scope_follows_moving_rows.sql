-- A row that crosses the edge of a scope is neither doubled nor lost, and history is left alone.
SET search_path = public, matview_ch;
CREATE TABLE tasks (id int PRIMARY KEY, week int, state text);
CREATE TABLE owners (id int, name text);
CREATE TABLE keyless (week int, payload json, note text);
CREATE TABLE by_key (serial_number serial, id int UNIQUE, week int, state text);
INSERT INTO tasks VALUES (1, 1, 'old'), (2, 1, 'old'), (3, 9, 'new'), (4, 9, 'new'), (5, 2, 'purged');
INSERT INTO owners VALUES (1, 'ann'), (1, 'bo'), (3, 'cy');
INSERT INTO keyless VALUES (1, '1', NULL), (1, '1', NULL), (9, '2', NULL), (2, '3', 'purged'), (2, '4', 'purged');

SELECT create_view(name, query, refresh => 'MANUAL', scope => 'week > (SELECT 5)', target => target::regclass)
FROM (VALUES ('plain', 'TABLE tasks', NULL),
			 ('joined', 'SELECT id, week, name FROM tasks JOIN owners USING (id)', NULL),
			 ('grouped', 'SELECT t.id, week, count(name) FROM tasks t LEFT JOIN owners USING (id) GROUP BY 1', NULL),
			 ('indexed', 'SELECT * FROM (TABLE tasks) AS t', 'by_key'),
			 ('loose', 'TABLE keyless', NULL)) AS v (name, query, target);
CREATE PROCEDURE refresh_all() LANGUAGE sql AS $$ SELECT refresh_view(relation) FROM views $$;

UPDATE tasks SET week = 8, state = 'moved in' WHERE id = 1;
UPDATE tasks SET week = 3, state = 'moved out' WHERE id = 3;
DELETE FROM tasks WHERE id = 4;
UPDATE keyless SET week = 8 WHERE ctid = '(0,1)';
UPDATE keyless SET week = 3 WHERE week = 9;
CALL refresh_all();
SELECT view, (SELECT count(*) FROM check_view(relation)) AS differences FROM views ORDER BY view;
SELECT * FROM plain ORDER BY id;

-- A new row is no version of a purged one that it resembles, unless the target can hold only one.
DELETE FROM tasks WHERE state = 'purged';
INSERT INTO tasks VALUES (5, 9, 'reused');
DELETE FROM keyless WHERE note = 'purged';
INSERT INTO keyless VALUES (9, '3', 'purged');
-- Nor does a row that changes within the scope disturb its look-alikes outside.
INSERT INTO keyless VALUES (9, '4', 'purged'), (9, '4', 'purged');
UPDATE keyless SET week = 10 WHERE payload::text = '4';
CALL refresh_all();
SELECT * FROM plain WHERE id = 5 ORDER BY week;
SELECT * FROM indexed WHERE id = 5;
SELECT * FROM loose ORDER BY payload::text, week;

-- DISTINCT ON is a key too.
SELECT create_view('latest', 'SELECT DISTINCT ON (state) state, week FROM tasks ORDER BY 1, 2 DESC',
				   refresh => 'MANUAL', scope => 'week > 5');
INSERT INTO tasks VALUES (6, 7, 'old');
SELECT refresh_view('latest');
SELECT * FROM latest ORDER BY state;

-- With nothing stored in scope, more rows than fit in memory, and a partitioned target
CREATE TABLE many AS SELECT i AS id, 1 AS week FROM generate_series(1, 20000) AS i;
CREATE TABLE parts (LIKE many) PARTITION BY HASH (id);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT create_view('crowd', 'TABLE many', refresh => 'MANUAL', scope => 'week > 5', target => 'parts');
SET work_mem = '64kB';
UPDATE many SET week = 9 WHERE id > 10000;
SELECT refresh_view('crowd');
SELECT count(*) FROM check_view('crowd');
UPDATE many SET week = 10 - week;
SELECT refresh_view('crowd');
SELECT count(*) FROM check_view('crowd');
RESET work_mem;

DROP PROCEDURE refresh_all;
DROP VIEW plain, joined, grouped, indexed, loose, latest, crowd;
DROP TABLE tasks, owners, keyless, by_key, many, parts;
