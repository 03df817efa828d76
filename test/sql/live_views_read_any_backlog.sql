-- An inbox is grouped in memory if it fits, and otherwise sorted.  Both give the query's answer.
\i test/lib/live.sql
CREATE TABLE events (id int, tag text, words tsvector, v int);
CREATE INDEX ON events (id);
CALL keep('by_id', 'SELECT id, count(*), sum(v), max(v) FROM events GROUP BY 1');
CALL keep('by_tag', 'SELECT tag, id % 3 AS third, sum(v), min(v) FROM events GROUP BY 1, 2');
CALL keep('unhashable', 'SELECT words, sum(v) FROM events GROUP BY 1');
CALL keep('overall', 'SELECT count(*), sum(v) FROM events');
CREATE PROCEDURE harness.write(first int, last int) LANGUAGE sql
BEGIN ATOMIC
	INSERT INTO events
	SELECT nullif(i, 7), nullif(repeat('t', i % 50), 't'), ('w' || i % 20)::tsvector, i
	FROM generate_series(first, last) AS i;
END;
CALL write(1, 3000);
SELECT verify();

CREATE PROCEDURE harness.unsettle() LANGUAGE sql
BEGIN ATOMIC
	UPDATE events SET v = v - 1 WHERE id % 4 = 0;
	DELETE FROM events WHERE id % 9 = 0 OR v = (SELECT max(v) FROM events);
END;
CREATE VIEW harness.samples AS
SELECT ARRAY(SELECT ROW(id, sum) FROM by_id ORDER BY id DESC LIMIT 4) =
	   ARRAY(SELECT ROW(id, sum(v)) FROM events GROUP BY id ORDER BY id DESC LIMIT 4) AS latest,
	   (SELECT sum(sum) FROM by_id WHERE id BETWEEN 2990 AND 3010) =
	   (SELECT sum(v) FROM events WHERE id BETWEEN 2990 AND 3010) AS filtered,
	   (SELECT sum((SELECT sum FROM by_id WHERE id = n)) FROM generate_series(1, 12) AS n) =
	   (SELECT sum(v) FROM events WHERE id <= 12) AS rescanned,
	   (SELECT count(*) FROM by_id AS a JOIN by_id AS b USING (id, sum)) =
	   (SELECT count(DISTINCT id) FROM events) AS joined;

CALL write(2001, 5000);
CALL unsettle();
TABLE samples;
SELECT differences();
SET work_mem = '64kB';
TABLE samples;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT differences();
RESET parallel_setup_cost;
RESET parallel_tuple_cost;
RESET min_parallel_table_scan_size;
SELECT verify();

-- The mark that makes every group stale counts even behind more rows than memory holds.
CALL write(1, 3000);
DELETE FROM _mv_by_id_rows WHERE key_1 > 4000;
INSERT INTO _mv_by_id_inbox (sign) VALUES (2);
TABLE samples;
RESET work_mem;
TABLE samples;
SELECT verify();

-- Each cursor goes on with the inbox that it saw, while that is written and merged.
TRUNCATE events;
CALL write(1, 100);
BEGIN;
DECLARE earlier CURSOR FOR SELECT id, sum FROM by_id ORDER BY id;
FETCH 2 FROM earlier;
CALL write(1, 100);
DECLARE later CURSOR FOR SELECT id, sum FROM by_id ORDER BY id;
FETCH 2 FROM later;
SELECT optimize('by_id');
CALL write(1, 100);
MOVE 95 FROM earlier;
MOVE 95 FROM later;
FETCH ALL FROM earlier;
FETCH ALL FROM later;
COMMIT;

CALL clean_up();
