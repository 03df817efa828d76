CREATE SCHEMA targets;
SET search_path = targets, matview_ch;
\set SHOW_CONTEXT never

CREATE TABLE src (id int, name text, parent int);
INSERT INTO src VALUES (1, 'one', NULL), (2, 'two', 1), (3, 'three', 2);

-- A violated constraint fails the refresh, and the old rows stay.
CREATE TABLE checked (id int PRIMARY KEY, name text NOT NULL CHECK (name <> 'bad'));
SELECT create_view('checked_v', 'SELECT id, name FROM src', refresh => 'MANUAL', target => 'checked');
BEGIN; INSERT INTO src VALUES (1, 'again'); SELECT refresh_view('checked_v'); ROLLBACK;
BEGIN; INSERT INTO src VALUES (4, NULL); SELECT refresh_view('checked_v'); ROLLBACK;
BEGIN; INSERT INTO src VALUES (4, 'bad'); SELECT refresh_view('checked_v'); ROLLBACK;
TABLE checked;

-- A changed row keeps its key, and the index finds it.
UPDATE src SET name = 'deux' WHERE id = 2;
SELECT refresh_view('checked_v');
SET enable_seqscan = off;
SELECT * FROM checked WHERE id = 2;
RESET enable_seqscan;

-- Triggers see the rows that changed, and no others.
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE NOTICE '% % %', TG_OP, OLD, NEW;
	RETURN NULL;
END $$;
CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON checked FOR EACH ROW EXECUTE FUNCTION tell();
UPDATE src SET name = 'trois' WHERE id = 3;
SELECT refresh_view('checked_v');

-- A row that others refer to is updated, so that nothing cascades unless its key goes.
CREATE TABLE notes (id int REFERENCES checked ON DELETE CASCADE);
INSERT INTO notes VALUES (1), (2), (3);
UPDATE src SET name = 'un' WHERE id = 1;
UPDATE src SET id = 4 WHERE id = 3;
SELECT refresh_view('checked_v');
TABLE notes;

-- That does not hide a duplicate key.
BEGIN;
UPDATE src SET name = 'eins' WHERE id = 1;
INSERT INTO src VALUES (1, 'uno');
SELECT refresh_view('checked_v');
ROLLBACK;
DROP VIEW checked_v;

-- Foreign keys judge the outcome: a parent may go while its child moves.
CREATE TABLE tree (id int PRIMARY KEY, name text UNIQUE, parent int REFERENCES tree);
SELECT create_view('tree_v', 'TABLE src', refresh => 'MANUAL', target => 'tree');
UPDATE src SET id = 5 WHERE id = 2;
UPDATE src SET parent = 5 WHERE parent = 2;
SELECT refresh_view('tree_v');
SELECT * FROM tree ORDER BY id;
BEGIN; DELETE FROM src WHERE id = 5; SELECT refresh_view('tree_v'); ROLLBACK;

-- Deferred constraints are checked by the end of the refresh, and are deferred again afterwards.
CREATE TABLE halves (id int, share int);
CREATE FUNCTION check_whole() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF (SELECT sum(share) FROM halves) IS DISTINCT FROM 100 THEN
		RAISE 'shares do not add up';
	END IF;
	RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER whole AFTER INSERT OR UPDATE OR DELETE ON halves
	INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_whole();
CREATE TABLE shares AS SELECT * FROM (VALUES (1, 50), (2, 50)) AS v (id, share);
SELECT create_view('halves_v', 'TABLE shares', refresh => 'MANUAL', target => 'halves');
UPDATE shares SET share = 20 * id + 20;
BEGIN;
SELECT refresh_view('halves_v');
UPDATE halves SET share = share + 1 WHERE id = 1;
UPDATE halves SET share = share - 1 WHERE id = 2;
COMMIT;
TABLE halves;
UPDATE shares SET share = 1;
SELECT refresh_view('halves_v');

-- A table takes one replacing view, at whichever level, and any number of APPEND views.
CREATE TABLE log (n int) PARTITION BY LIST (n);
CREATE TABLE log_all PARTITION OF log DEFAULT;
SELECT create_view('a1', 'SELECT 1 AS n', refresh => 'MANUAL APPEND', target => 'log');
SELECT create_view('a2', 'SELECT 2 AS n', refresh => 'MANUAL APPEND', target => 'log');
SELECT create_view('r1', 'SELECT 3 AS n', refresh => 'MANUAL', target => 'log', populate => false);
SELECT create_view('r2', 'SELECT 4 AS n', refresh => 'MANUAL', target => 'log');
SELECT create_view('r2', 'SELECT 4 AS n', refresh => 'MANUAL', target => 'log_all');
SELECT refresh_view('a1');
SELECT * FROM a2 ORDER BY n;
SELECT refresh_view('r1'), refresh_view('a2');
SELECT * FROM log ORDER BY n;

-- The target outlives its view, and is then free for another.
DROP VIEW r1;
SELECT create_view('r2', 'SELECT 4 AS n', refresh => 'MANUAL', target => 'log');
TABLE log;

-- What cannot be a target.
SELECT create_view('own', 'SELECT 1 AS n', refresh => 'MANUAL');
SELECT create_view('bad', 'SELECT 1 AS n', refresh => 'MANUAL APPEND', target => '_mv_own_rows');
SELECT create_view('bad', 'SELECT 1 AS n', refresh => 'MANUAL', target => 'own');
SELECT create_view('bad', 'SELECT 1 + 1', refresh => 'MANUAL', target => 'shares');
SELECT create_view('bad', 'SELECT now() AS id', refresh => 'MANUAL', target => 'shares');
SELECT create_view('bad', 'SELECT', refresh => 'MANUAL', target => 'shares');

-- Tables that we delete from have a replica identity, those that come later too.
SELECT relname, relreplident FROM pg_class
WHERE oid IN ('_mv_own_rows'::regclass, 'log_all'::regclass, 'tree'::regclass) ORDER BY 1;
CREATE TABLE log_5 PARTITION OF log FOR VALUES IN (5);
INSERT INTO log VALUES (5);
SET client_min_messages = error;
CREATE PUBLICATION targets FOR TABLES IN SCHEMA targets;
SELECT refresh_view('r2');
TABLE log;

DROP PUBLICATION targets;
DROP SCHEMA targets CASCADE;
