\i test/lib/live.sql
\set VERBOSITY terse
CREATE TABLE paid (month int, valid bool, n int, f float8) PARTITION BY LIST (month);
CREATE TABLE paid_1 PARTITION OF paid FOR VALUES IN (1);
CREATE TABLE paid_2 PARTITION OF paid FOR VALUES IN (2);
CREATE TABLE paid_3 PARTITION OF paid FOR VALUES IN (3);
INSERT INTO paid VALUES (1, true, 1, 1), (2, true, 2, 2), (2, false, 400, 4), (3, true, 8, 8);

-- Rows that it did not start with could be deleted.
SELECT create_view('total', 'SELECT count(*), sum(n) FROM paid', on_change => 'keep_history', populate => false);

-- A wider WHERE takes in the source's rows that now count, and a narrower one lets them go.
SELECT create_view('total', 'SELECT count(*), sum(n) FROM paid WHERE valid', on_change => 'keep_history');
DROP TABLE paid_1;
SELECT alter_view('total', query => 'SELECT count(*), sum(n) FROM paid');
TABLE total;
DELETE FROM paid WHERE n = 400;
TABLE total;
SELECT alter_view('total', query => 'SELECT count(*), sum(n) FROM paid WHERE n < 5');
TABLE total;
SELECT alter_view('total', query => 'SELECT count(*), sum(n) FROM paid');

-- Rows that came while it was detached are added before they can be deleted.
SELECT alter_view('total', query => '');
INSERT INTO paid VALUES (2, true, 1000, 0);
SELECT alter_view('total', query => 'SELECT count(*), sum(n) FROM paid');
TABLE total;
DELETE FROM paid WHERE n = 1000;
TABLE total;

-- Rows that went meanwhile may be corrections or history, which only its owner knows.
INSERT INTO paid VALUES (2, true, 16, 0);
SELECT alter_view('total', query => '');
DELETE FROM paid WHERE n = 16;
SELECT alter_view('total', query => 'SELECT count(*), sum(n) FROM paid');
TABLE total;
SELECT accept_view('total');
TABLE total;
DROP VIEW total;

-- A partition that comes back counts once.
SELECT create_view('total', 'SELECT count(*), sum(n) FROM paid', on_change => 'keep_history'),
	   create_view('monthly', 'SELECT month, sum(n) FROM paid GROUP BY 1', on_change => 'keep_history'),
	   create_view('batches', 'SELECT n FROM paid', 'MANUAL APPEND INCREMENTAL');
CREATE VIEW harness.counted AS
SELECT (SELECT sum FROM total) AS total, (SELECT sum(sum) FROM monthly) AS monthly, (SELECT sum(n) FROM batches) AS batches;
ALTER TABLE paid DETACH PARTITION paid_2;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);
SELECT refresh_view('batches');
TABLE counted;

-- A view that was made in the meantime has not had its rows, even under an old name.
ALTER TABLE paid DETACH PARTITION paid_2;
ALTER VIEW total RENAME TO old_total;
SELECT create_view('total', 'SELECT count(*), sum(n) FROM paid', on_change => 'keep_history');
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);
SELECT * FROM total, old_total;

-- If it has changed while it was away, only groups that go by the partitions can be put right.
ALTER TABLE paid DETACH PARTITION paid_2;
UPDATE paid_2 SET n = 3;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);
TABLE monthly ORDER BY 1;
TABLE total;
SELECT refresh_view('batches');
DROP VIEW counted, total, old_total, batches;

-- A rewrite is a change, and so is a stay under another parent.  New bounds mean that rows may have moved.
CREATE TABLE archive (LIKE paid) PARTITION BY LIST (month);
SELECT create_view('total', 'SELECT count(*), sum(n) FROM paid', on_change => 'keep_history');
BEGIN;
ALTER TABLE paid DETACH PARTITION paid_2;
ALTER TABLE paid_2 ALTER n TYPE int USING n * 100;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);
SELECT view, status FROM views ORDER BY 1;
TABLE monthly ORDER BY 1;
ROLLBACK;
BEGIN;
ALTER TABLE paid DETACH PARTITION paid_2;
ALTER TABLE archive ATTACH PARTITION paid_2 FOR VALUES IN (2);
SELECT create_view('archived', 'SELECT count(*) FROM archive', on_change => 'keep_history');
ALTER TABLE archive DETACH PARTITION paid_2;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);
SELECT view, status FROM views ORDER BY 1;
ROLLBACK;
BEGIN;
ALTER TABLE paid DETACH PARTITION paid_2;
UPDATE paid_2 SET month = 4;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (4);
SELECT view, status FROM views ORDER BY 1;
ROLLBACK;

-- The mark goes with the last view.
ALTER TABLE paid DETACH PARTITION paid_2;
DROP VIEW total, monthly;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'paid_2'::regclass;
ALTER TABLE paid ATTACH PARTITION paid_2 FOR VALUES IN (2);

-- What a group that has lost rows cannot take back is NULL, downstream too.
INSERT INTO paid VALUES (3, true, 999, 'NaN'), (3, true, 5, 5);
SELECT create_view('measures', 'SELECT valid, count(*), min(n), max(n), uniq(n), sum(f) FROM paid GROUP BY 1',
				   on_change => 'keep_history'),
	   create_view('peak', 'SELECT min(min), max(max), sum(count) FROM measures'),
	   create_view('guarded', 'SELECT valid, coalesce(max(n), 0), greatest(min(n), 1) FROM paid GROUP BY 1',
				   on_change => 'keep_history');
SELECT create_view(name, query, on_change => 'keep_history') FROM (VALUES
	('chosen', 'SELECT valid FROM paid GROUP BY 1 HAVING max(n) > 1'),
	('ranked', 'SELECT valid FROM paid GROUP BY 1 ORDER BY max(n) LIMIT 1'),
	('running', 'SELECT sum(uniq(n)) OVER () FROM paid GROUP BY valid'),
	('nested', 'SELECT count(top) FROM (SELECT max(n) AS top FROM paid GROUP BY valid) AS tops'),
	('counted', 'SELECT max(n) FROM paid GROUP BY valid HAVING count(*) > 1 AND min(n) > 1')) AS v (name, query);
DROP TABLE paid_2;
SELECT * FROM chosen, ranked, running, nested, counted;
DELETE FROM paid WHERE n = 999;
SELECT * FROM measures, peak, guarded;
SELECT optimize('measures'), optimize('peak');
SELECT * FROM measures, peak, guarded;

-- No such NULL decides which groups are shown, or goes into a number.
TABLE chosen;
TABLE ranked;
TABLE running;
TABLE nested;
TABLE counted;

-- A group that has expired is not shown, even for a late row.
CREATE TABLE visits (guest int, day date);
SELECT create_view('daily', 'SELECT day, count(*) FROM visits GROUP BY 1', ttl => $$day + interval '7 days'$$),
	   create_view('guests', 'SELECT guest, count(*), max(day) AS last FROM visits GROUP BY 1',
				   ttl => $$last + interval '7 days'$$);
INSERT INTO visits VALUES (1, '2001-01-01'), (1, '2001-01-02');
SELECT (SELECT count(*) FROM daily), (SELECT count(*) FROM guests);
SELECT optimize('daily'), optimize('guests');
INSERT INTO visits VALUES (2, '2001-01-01');
SELECT (SELECT count(*) FROM daily), (SELECT count(*) FROM guests);

-- One that a new row brings back has all of its rows again.
INSERT INTO visits VALUES (1, current_date);
SELECT guest, count FROM guests;
SELECT optimize('guests');
DELETE FROM visits WHERE day = '2001-01-01';
SELECT guest, count FROM guests;
SELECT optimize('guests');
SELECT guest, count FROM guests;
CALL clean_up();
