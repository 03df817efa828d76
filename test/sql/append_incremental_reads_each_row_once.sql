CREATE SCHEMA appends;
SET search_path = appends, matview_ch;
\set SHOW_CONTEXT never

CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE events (gone int, unused text, kind varchar(5) COLLATE "POSIX", amount positive, tags int[]);
ALTER TABLE events DROP gone;
INSERT INTO events (kind, amount) VALUES ('a', 1), ('a', 2), ('b', 4);

-- The first refresh reads all there is, whether it came before the view or after.
SELECT create_view('batches', refresh => 'MANUAL APPEND INCREMENTAL', populate => false, query => $$
	SELECT kind, count(*) AS n, sum(amount) AS total FROM events WHERE kind <> 'x' GROUP BY 1 $$);
INSERT INTO events (kind, amount) VALUES ('b', 8);
SELECT refresh_view('batches');
SELECT * FROM batches ORDER BY 1, 3;

-- Later ones read the new rows, all statements together.  Other changes are not seen.
INSERT INTO events (kind, amount) VALUES ('a', 16), ('x', 1);
COPY events (kind, amount) FROM stdin;
a	32
\.
BEGIN; INSERT INTO events (kind, amount) VALUES ('a', 1000); ROLLBACK;
UPDATE events SET amount = 500;
TRUNCATE events;
SELECT refresh_view('batches');
SELECT refresh_view('batches');
SELECT * FROM batches ORDER BY 1, 3;

-- A refresh that fails, or is rolled back, leaves its rows for the next.
INSERT INTO events (kind, amount) VALUES ('c', 64);
BEGIN; SELECT refresh_view('batches'); ROLLBACK;
ALTER TABLE _mv_batches_rows ADD CONSTRAINT not_c CHECK (kind <> 'c');
SELECT refresh_view('batches');
ALTER TABLE _mv_batches_rows DROP CONSTRAINT not_c;
ALTER TABLE events RENAME amount TO quantity;
ALTER TABLE events ADD later int;
SELECT refresh_view('batches');
SELECT * FROM batches WHERE kind = 'c';

-- A new query, like detaching, first appends what waits.
INSERT INTO events (kind, quantity) VALUES ('d', 128);
\set query 'SELECT kind, 0 AS n, sum(t) AS total FROM events, unnest(tags) t GROUP BY 1'
SELECT alter_view('batches', query => :'query');
BEGIN;
SELECT alter_view('batches', query => '');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'events'::regclass;
SELECT alter_view('batches', query => :'query');
COMMIT;
INSERT INTO events (kind, quantity, tags) VALUES ('e', 1, '{256, 512}');
SELECT refresh_view('batches');
SELECT * FROM batches WHERE kind > 'c' ORDER BY 1;

-- Rows written through a partition count, and a query need use no column.
CREATE TABLE parts (k int) PARTITION BY LIST (k);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
SELECT create_view('counts', 'SELECT count(*) FROM parts', refresh => 'MANUAL APPEND INCREMENTAL');
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES IN (2);
INSERT INTO parts VALUES (1), (2);
INSERT INTO parts_2 VALUES (2);
SELECT refresh_view('counts');
TABLE counts;

-- A view that appends to its own source reads those rows the next time.
CREATE TABLE chain AS SELECT 1 AS n;
SELECT create_view('link', 'SELECT n + 1 AS n FROM chain', refresh => 'MANUAL APPEND INCREMENTAL',
	target => 'chain');
SELECT refresh_view('link'), refresh_view('link');
TABLE chain;

-- Rows that have not reached the inbox yet must not be read from the source.
SELECT create_view('early', 'TABLE parts', refresh => 'MANUAL APPEND INCREMENTAL', populate => false);
WITH i AS (INSERT INTO parts VALUES (1) RETURNING k) SELECT refresh_view('early') FROM i;

-- Rows cannot go missing unnoticed.
ALTER TABLE chain DISABLE TRIGGER matview_ch_insert;
SELECT refresh_view('link');

-- What is refused.
\set VERBOSITY terse
CREATE VIEW plain AS TABLE parts;
CREATE FUNCTION try(query text) RETURNS regclass LANGUAGE sql
	RETURN create_view('bad', query, refresh => 'MANUAL APPEND INCREMENTAL');
SELECT try('SELECT k FROM parts JOIN chain ON n = k');
SELECT try('SELECT k FROM parts WHERE k IN (TABLE parts)');
SELECT try('SELECT k FROM (TABLE parts) p');
SELECT try('SELECT 1 AS k');
SELECT try('TABLE plain');
SELECT try('SELECT k FROM ONLY parts');
SELECT try('SELECT k FROM parts TABLESAMPLE SYSTEM (1)');
SELECT try('SELECT k FROM parts FOR SHARE');
SELECT try('SELECT ctid AS k FROM parts');
SELECT try('SELECT to_json(p) FROM parts p');

SET client_min_messages = warning;
DROP SCHEMA appends CASCADE;
