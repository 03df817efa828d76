-- A row that crosses the edge of a scope is neither doubled nor lost, and history is left alone.
CREATE SCHEMA moves;
SET search_path = moves, matview_ch;
\set SHOW_CONTEXT never
CREATE TABLE tasks (id int PRIMARY KEY, week int, state text);
CREATE VIEW all_tasks AS SELECT state, week, id FROM tasks;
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
			 ('viewed', 'WITH t AS (TABLE all_tasks) SELECT * FROM (TABLE t) AS s', NULL),
			 ('nested', 'SELECT week, payload::text, note FROM (TABLE keyless) AS k', NULL),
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

-- A key says which row it is, however the row got there and whatever else changed.
DELETE FROM tasks WHERE id IN (1, 5);
INSERT INTO tasks VALUES (1, 4, 'put back outside'), (5, 9, 'put back inside');
CALL refresh_all();
SELECT view, (SELECT count(*) FROM check_view(relation)) AS differences FROM views ORDER BY view;

-- History stays.  With no key, a new row is no version of a purged one that it resembles.
DELETE FROM tasks WHERE id = 2;
INSERT INTO tasks VALUES (7, 9, 'old');
DELETE FROM keyless WHERE note = 'purged';
INSERT INTO keyless VALUES (9, '3', 'purged');
CALL refresh_all();
SELECT * FROM viewed ORDER BY id;
SELECT * FROM loose ORDER BY payload::text, week;
-- Once it is updated it might be, and history is not given up on a guess.
UPDATE keyless SET week = 10 WHERE week = 9;
SELECT refresh_view('loose');
SELECT accept_view('loose');
SELECT * FROM loose ORDER BY payload::text, week;
SELECT refresh_view('loose', scope => 'true'), refresh_view('nested', scope => 'true');

-- A rewrite does not hide a move.
BEGIN;
UPDATE keyless SET week = 7 WHERE week = 1;
ALTER TABLE keyless ADD noise float8 DEFAULT random();
SELECT refresh_view('loose');
SELECT count(*) FROM check_view('loose');
ROLLBACK;

-- But rows that are loaded anew are not taken for moved ones.
BEGIN;
TRUNCATE keyless;
INSERT INTO keyless VALUES (9, '5', 'reloaded');
SELECT refresh_view('loose');
SELECT week, note FROM loose ORDER BY week;
ROLLBACK;

-- One that moves and changes cannot be matched, in either direction, even beside a deletion.
BEGIN;
UPDATE keyless SET week = 7, note = 'changed' WHERE week = 1;
DELETE FROM keyless WHERE week = 8;
SELECT refresh_view('loose');
ROLLBACK;
UPDATE keyless SET week = 1, note = 'changed' WHERE week = 8;
UPDATE keyless SET week = 4, note = 'changed' WHERE week = 3;
SELECT refresh_view('nested');
SELECT refresh_view('nested', scope => 'week <> 2');
SELECT * FROM nested ORDER BY week, payload, note;

-- Where not even an UPDATE shows, it takes a key.
CREATE TABLE split (id int, week int, PRIMARY KEY (id, week)) PARTITION BY RANGE (week);
CREATE TABLE split_early PARTITION OF split FOR VALUES FROM (0) TO (5);
CREATE TABLE split_late PARTITION OF split DEFAULT;
INSERT INTO split VALUES (1, 1), (2, 9);
CREATE VIEW all_keyless AS TABLE keyless;
SELECT create_view('v', 'TABLE split', refresh => 'MANUAL', scope => 'week > 5');
\set VERBOSITY terse
SELECT create_view('v', 'TABLE all_keyless', refresh => 'MANUAL', scope => 'week > 5');
SELECT create_view('v', 'TABLE tasks UNION ALL TABLE tasks', refresh => 'MANUAL', scope => 'week > 5');
SELECT create_view('v', 'SELECT a.id, b.week FROM tasks a, all_tasks b', refresh => 'MANUAL', scope => 'week > 5');
SELECT create_view('across', 'TABLE split', refresh => 'MANUAL');
SELECT refresh_view('across', scope => 'week > 5');
\set VERBOSITY default
CREATE UNIQUE INDEX ON _mv_across_rows (id);
UPDATE split SET week = 10 - week;
SELECT refresh_view('across', scope => 'week > 5');
SELECT * FROM across ORDER BY id;

-- Totals and snapshots need none, at any depth, and those outside the scope stay.
SELECT create_view('live_weeks', 'SELECT week, count(*) AS n FROM split GROUP BY 1'),
	   create_view('stored_weeks', 'TABLE live_weeks', refresh => 'MANUAL');
SET app.week = 1;
SELECT create_view(name, query, refresh => 'MANUAL', scope => 'week > 5')
FROM (VALUES ('of_ours', 'TABLE live_weeks UNION ALL TABLE stored_weeks'),
			 ('of_with', 'WITH a AS (SELECT DISTINCT week FROM split), b AS (TABLE a) TABLE b'),
			 ('snapshots', $$SELECT current_setting('app.week')::int AS week, id FROM tasks WHERE id = 1$$))
	 AS v (name, query);
SET app.week = 6;
SELECT refresh_view('snapshots');
SELECT * FROM snapshots ORDER BY week;

-- A new key is looked up in the view by an index, and no history is read.
CREATE TABLE long (id int PRIMARY KEY, week int);
INSERT INTO long SELECT i, 1 FROM generate_series(1, 20000) AS i;
CREATE INDEX ON long (week);
SELECT create_view('lengthy', 'TABLE long', refresh => 'MANUAL', scope => 'week > 5');
SELECT create_index('lengthy', 'week');
ANALYZE long, _mv_lengthy_rows;
INSERT INTO long VALUES (-1, 9), (-2, 9);
SELECT refresh_view('lengthy');
CREATE VIEW reading AS SELECT sum(seq_tup_read + idx_tup_fetch) AS rows FROM pg_stat_xact_user_tables;
BEGIN;
UPDATE long SET week = 10 - week WHERE id IN (-1, 1);
INSERT INTO long VALUES (-3, 9);
SELECT rows AS before FROM reading \gset
SELECT refresh_view('lengthy');
SELECT rows - :before < 100 AS little FROM reading;
COMMIT;
SELECT count(*) FROM check_view('lengthy');

-- Nor is it after inserts, if there is no key.
SELECT create_view('weeks', 'SELECT week, id % 2 AS odd FROM long', refresh => 'MANUAL', scope => 'week > 5');
SELECT create_index('weeks', 'week');
ANALYZE _mv_weeks_rows;
BEGIN;
INSERT INTO long VALUES (-4, 9);
SELECT rows AS before FROM reading \gset
SELECT refresh_view('weeks');
SELECT rows - :before < 100 AS little FROM reading;
COMMIT;

-- DISTINCT ON is a key too.
SELECT create_view('latest', 'SELECT DISTINCT ON (state) state, week FROM tasks ORDER BY 1, 2 DESC',
				   refresh => 'MANUAL', scope => 'week > 5');
INSERT INTO tasks VALUES (6, 7, 'old');
SELECT refresh_view('latest');
SELECT * FROM latest ORDER BY state;

-- Keys that are equal are the same, however they print, and so are NULLs under DISTINCT ON.
CREATE TABLE scaled (id numeric PRIMARY KEY, week int, state text);
INSERT INTO scaled VALUES (1.0, 1, NULL);
SELECT create_view(name, query, refresh => 'MANUAL', scope => 'week > 5')
FROM (VALUES ('by_id', 'SELECT id, week FROM scaled'),
			 ('by_state', 'SELECT DISTINCT ON (state) state, week FROM scaled')) AS v (name, query);
UPDATE scaled SET id = 1.00, week = 9;
SELECT refresh_view('by_id'), refresh_view('by_state');
SELECT * FROM by_id, by_state;

-- A key that comes later must come for all rows.
SELECT create_view('unkeyed', 'SELECT week FROM scaled', refresh => 'MANUAL', scope => 'week > 10');
SELECT alter_view('unkeyed', query => 'SELECT week, id FROM scaled');
SELECT alter_view('unkeyed', query => 'SELECT week, id FROM scaled', scope => '');
SELECT alter_view('unkeyed', scope => 'week > 10');

-- A row can move by its foreign key, and a NULL in a unique column is no key.
CREATE TABLE calendar (id int PRIMARY KEY, week int);
CREATE TABLE visits (ref int UNIQUE, day_id int, week int);
INSERT INTO calendar VALUES (1, 1), (2, 9);
INSERT INTO visits VALUES (NULL, 1, 1);
SELECT create_view(name, query, refresh => 'MANUAL', scope => 'week > 5')
FROM (VALUES ('by_day', 'SELECT ref, c.week FROM visits JOIN calendar c ON c.id = day_id'),
			 ('by_ref', 'SELECT ref, week FROM visits')) AS v (name, query);
UPDATE visits SET day_id = 2, week = 9;
SELECT refresh_view('by_day'), refresh_view('by_ref');
TABLE by_day UNION ALL TABLE by_ref;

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

SET client_min_messages = warning;
DROP SCHEMA moves CASCADE;
