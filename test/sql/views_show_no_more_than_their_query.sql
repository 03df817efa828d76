\i test/lib/live.sql
CREATE ROLE regress_show_owner;
CREATE ROLE regress_show_reader;
GRANT ALL ON SCHEMA live TO regress_show_owner;
GRANT USAGE ON SCHEMA live TO regress_show_reader;

-- The parts that a role may read a row of, or a statistic on.
CREATE FUNCTION harness.exposed() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	part regclass;
	shows bool;
BEGIN
	FOR part IN SELECT oid FROM pg_class WHERE relnamespace = 'live'::regnamespace AND relname LIKE '\_mv\_%'
		AND relname NOT LIKE '%\_definition' AND relkind IN ('r', 'v', 'f') ORDER BY relname
	LOOP
		BEGIN
			EXECUTE format('SELECT EXISTS (TABLE %s)', part) INTO shows;
		EXCEPTION WHEN insufficient_privilege OR feature_not_supported THEN
			shows := false;
		END;
		IF shows OR EXISTS (SELECT FROM pg_stats WHERE tablename = part::text) THEN
			RETURN NEXT part;
		END IF;
	END LOOP;
END $$;

-- Neither default privileges nor a blanket grant reach storage, before or after it is made anew.
SET ROLE regress_show_owner;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO regress_show_reader;
CREATE TABLE grades (class text, pupil text, grade int);
INSERT INTO grades VALUES ('small', 'ada', 4), ('large', 'bo', 1), ('large', 'cy', 3);
CREATE TABLE cards (number text, tier text);
SELECT create_view('means', 'SELECT class, avg(grade) FROM grades GROUP BY 1 HAVING count(*) > 1'),
	   create_view('batches', 'SELECT count(DISTINCT pupil) FROM grades', 'MANUAL APPEND INCREMENTAL'),
	   set_engine('cards', 'replacing', order_by => 'number');
REVOKE ALL ON grades, batches, cards FROM regress_show_reader;
GRANT SELECT (tier) ON cards TO regress_show_reader;
INSERT INTO grades VALUES ('tiny', 'di', 5);
INSERT INTO cards VALUES ('4111', 'gold');
ANALYZE _mv_means_rows, _mv_means_inbox, _mv_batches_inbox, _mv_cards_inbox;
SET ROLE regress_show_reader;
TABLE means;
SELECT exposed();
SET ROLE regress_show_owner;
SELECT alter_view('means', query => 'SELECT class, avg(grade), max(grade) FROM grades GROUP BY 1 HAVING count(*) > 1');
GRANT SELECT ON _mv_means_rows TO regress_show_reader;
SET ROLE regress_show_reader;
SELECT exposed();

-- Whoever may read both the view and all of its source may read the storage, and no longer.
SET ROLE regress_show_owner;
GRANT SELECT ON grades TO regress_show_reader;
SET ROLE regress_show_reader;
SELECT count(*) FROM _mv_means_rows;
SET ROLE regress_show_owner;
REVOKE SELECT ON grades FROM regress_show_reader;
SET ROLE regress_show_reader;
SELECT exposed();

-- A helper runs the owner's function for the view, and for no other caller.
SET ROLE regress_show_owner;
CREATE FUNCTION pupil_with(int) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT min(pupil) FROM live.grades WHERE grade = $1';
REVOKE ALL ON FUNCTION pupil_with FROM PUBLIC;
SELECT create_view('best', 'SELECT pupil_with(min(grade)) FROM grades');
SET ROLE regress_show_reader;
TABLE best;
SELECT _mv_best_helper1(5, NULL);
SELECT _mv_best_helper1(5, (SELECT pass FROM _mv_best_pass));

-- A policy that comes later is checked against each view that reads the table, however it does.
SET ROLE regress_show_owner;
CREATE TABLE rooms (class text, room int);
CREATE VIEW room_list WITH (security_invoker) AS TABLE rooms;
CREATE TABLE placed (room int);
\set VERBOSITY terse
SELECT create_view('joined', 'SELECT room, count(*) FROM grades JOIN rooms USING (class) GROUP BY 1');
ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;
DROP VIEW joined;
SELECT create_view('copied', 'TABLE room_list', 'MANUAL');
ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;
DROP VIEW copied;
SELECT create_view('fed', 'SELECT room FROM grades JOIN rooms USING (class)', target => 'placed');
ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;
DROP VIEW fed;
ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;

-- So is a filter.
SELECT create_view('by_pupil', 'SELECT class, pupil, sum(grade) FROM grades GROUP BY 1, 2'),
	   create_view('by_class', 'SELECT class, sum(sum) FROM by_pupil GROUP BY 1');
SELECT alter_view('by_pupil', row_filter => 'class = current_user');
SELECT alter_view('by_class', row_filter => 'class = current_user'), alter_view('by_pupil', row_filter => 'class = current_user');
SELECT alter_view('by_class', row_filter => '');
SELECT create_view('copied', 'TABLE by_pupil', 'MANUAL');
ALTER VIEW by_pupil RESET (security_barrier);
\set VERBOSITY default

-- Storage stays closed when the source is out of reach, is gone, or is no longer the one that it came from.
RESET ROLE;
CREATE SCHEMA vault AUTHORIZATION regress_show_owner;
SET ROLE regress_show_owner;
CREATE TABLE vault.keys AS SELECT 1 AS k;
CREATE TABLE passing AS SELECT 2 AS k;
CREATE TABLE open AS SELECT 3 AS k;
REVOKE ALL ON passing FROM regress_show_reader;
SELECT create_view('locked', 'SELECT k, count(*) FROM vault.keys GROUP BY 1', row_filter => 'k = 0'),
	   create_view('orphan', 'SELECT k, count(*) FROM passing GROUP BY 1', on_change => 'ignore', row_filter => 'k = 0'),
	   create_view('moved', 'TABLE passing', 'MANUAL APPEND', row_filter => 'k = 0');
SELECT alter_view('moved', query => 'TABLE open');
DROP TABLE passing CASCADE;
GRANT SELECT ON orphan TO regress_show_reader;
GRANT ALL ON _mv_moved_rows TO regress_show_reader;
SET ROLE regress_show_reader;
SELECT exposed();
TRUNCATE _mv_moved_rows;
SET ROLE regress_show_owner;
DROP SCHEMA vault CASCADE;

-- No error quotes a hidden row, whatever its class.
CREATE TABLE searches (who text, words text);
INSERT INTO searches VALUES ('another', 'two words'), ('regress_show_reader', 'one');
SELECT create_view('searching', row_filter => 'who = current_user', query =>
	'SELECT who FROM searches GROUP BY 1 HAVING numnode(max(words)::tsquery) > 0 ORDER BY 1 LIMIT 5');
SET ROLE regress_show_reader;
TABLE searching;

-- Nor does a writer learn of a joined table from the target's constraints.
SET ROLE regress_show_owner;
CREATE TABLE visits (grade int);
CREATE TABLE visitors (pupil text UNIQUE CHECK (pupil <> 'di'));
REVOKE ALL ON visitors FROM regress_show_reader;
GRANT INSERT ON visits TO regress_show_reader;
SELECT create_view('visiting', 'SELECT pupil FROM visits JOIN grades USING (grade)', target => 'visitors');
SET ROLE regress_show_reader;
INSERT INTO visits VALUES (4), (4);
INSERT INTO visits VALUES (5);

RESET ROLE;
CALL clean_up();
DROP OWNED BY regress_show_owner;
DROP OWNED BY regress_show_reader;
DROP ROLE regress_show_owner, regress_show_reader;
