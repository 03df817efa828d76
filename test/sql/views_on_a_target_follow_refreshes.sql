CREATE SCHEMA followers;
SET search_path = followers, matview_ch;
\set SHOW_CONTEXT never
SET client_min_messages = error;

CREATE TABLE src AS SELECT i AS id, i % 2 AS kind, i AS amount FROM generate_series(1, 6) i;
CREATE TABLE copy (LIKE src);
CREATE TABLE seen (id int);
SELECT create_view('on_target', 'SELECT kind, sum(amount), max(amount) FROM copy GROUP BY 1');
SELECT create_view('inserted', 'SELECT id FROM copy', target => 'seen');

-- Replacing is no insert, and whichever view comes second is refused.
SET client_min_messages = warning;
SELECT create_view('replacing', 'TABLE src', refresh => 'MANUAL', target => 'copy');
DROP VIEW inserted;
SELECT create_view('replacing', 'TABLE src', refresh => 'MANUAL', target => 'copy');
SELECT create_view('inserted_too', 'SELECT -id AS id FROM copy', target => 'seen');
SELECT create_view('on_name', 'SELECT kind, sum(amount), max(amount) FROM replacing GROUP BY 1');

DELETE FROM src WHERE id = 6;
UPDATE src SET amount = 10 WHERE id = 1;
SELECT refresh_view('replacing');
SELECT * FROM on_target ORDER BY 1;
SELECT * FROM on_name ORDER BY 1;

-- APPEND is one.
SELECT create_view('appending', 'SELECT 7 AS id, 1 AS kind, 100 AS amount',
	refresh => 'MANUAL APPEND', target => 'copy');
SELECT * FROM on_target ORDER BY 1;
CREATE TABLE log (id int);
SELECT create_view('inserted', 'TABLE log', target => 'seen');
SELECT create_view('logging', 'SELECT 7 AS id', refresh => 'MANUAL APPEND', target => 'log');
TABLE seen;

-- They follow the updates that stand in for deletes under a foreign key, too.
ALTER TABLE copy ADD PRIMARY KEY (id);
CREATE TABLE notes (id int REFERENCES copy);
UPDATE src SET amount = 2 * amount;
INSERT INTO src VALUES (8, 0, 1);
SELECT refresh_view('replacing');
SELECT * FROM on_target ORDER BY 1;

-- A state table's engine merges what a refresh writes.
CREATE TABLE sums (kind int, amount bigint);
SELECT set_engine('sums', 'summing', order_by => 'kind');
SELECT create_view('summed', 'SELECT kind, amount FROM src', refresh => 'MANUAL', target => 'sums');
SELECT optimize('sums');
SELECT refresh_view('summed');
SELECT optimize('sums');
SELECT * FROM sums ORDER BY 1;
SELECT create_view('bad', 'TABLE sums', refresh => 'MANUAL APPEND INCREMENTAL');

DROP SCHEMA followers CASCADE;
