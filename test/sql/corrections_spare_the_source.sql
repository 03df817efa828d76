-- An update or delete sends readers to the source only for what it may have changed.
\i test/lib/live.sql
\i test/lib/like_a_table.sql
CREATE TABLE events (id int PRIMARY KEY, k int, who int, country int, n int, note text);
INSERT INTO events SELECT i, i % 2, i, i % 101, i % 977, 'x' FROM generate_series(1, 40000) AS i;
CREATE INDEX ON events (k, n);
ANALYZE events;
CALL keep('sets', $$SELECT k, sum(n), avg(n), max(n), uniq(who), count(DISTINCT country) AS countries,
	uniqExact(country) FILTER (WHERE n < 900) AS some FROM events WHERE note <> 'hidden' GROUP BY k$$);
CALL keep('overall', 'SELECT max(id), count(*) FROM events');
CREATE FUNCTION harness.rows_read(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	before bigint := seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'events';
BEGIN
	EXECUTE query;
	RETURN seq_tup_read + idx_tup_fetch - before FROM pg_stat_xact_user_tables WHERE relname = 'events';
END $$;
SET max_parallel_workers_per_gather = 0;

-- An update leaves alone the aggregates whose input it keeps, for each row of a statement.
UPDATE events SET n = n + 1 WHERE n BETWEEN 5 AND 8 AND id < 20000;
SELECT rows_read('SELECT uniq, countries, sum FROM sets');
UPDATE events SET country = CASE WHEN id = 976 THEN 500 ELSE country END, who = who WHERE n = 976;
SELECT rows_read('SELECT max, uniq FROM sets');
SELECT verify();

-- A value that other rows have is soon found, and one that no other has is missed.
UPDATE events SET country = 7 WHERE id = 30000;
SELECT rows_read('SELECT countries, sets.some FROM sets') < 2000;
SELECT differences();
DELETE FROM events WHERE country = 500;
SELECT rows_read('SELECT countries FROM sets') > 19000;
SELECT verify();

-- Some values leave no trace in a sketch.
CREATE FUNCTION harness.delete_one(victim int) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
	spared bool;
BEGIN
	DELETE FROM events WHERE id = victim;
	spared := rows_read('SELECT uniq FROM sets') = 0;
	ASSERT (SELECT uniq FROM sets WHERE k = 0) = (SELECT uniq(who) FROM events WHERE k = 0);
	PERFORM optimize('sets');
	RETURN spared;
END $$;
SELECT bool_or(spared), bool_and(spared) FROM generate_series(2, 24, 2) AS i, delete_one(i) AS spared;

-- A row that moves to another group, or out of sight, takes everything along.
UPDATE events SET k = 2 WHERE id = 101;
UPDATE events SET note = 'hidden' WHERE n = 975;
SELECT verify();

-- A lost extreme comes from an index.
DELETE FROM events WHERE id = 40000 OR n = 976 AND k = 1;
SELECT rows_read('SELECT max FROM overall') < 5, rows_read('SELECT max FROM sets WHERE k = 1') < 50;
SELECT verify();

-- A mean has the digits of a numeric division.
WITH numbers AS (SELECT DISTINCT least(base ^ power + step, 9223372036854775807)::bigint AS n
				 FROM unnest('{2,3,7,10}'::numeric[]) AS base, generate_series(0, 63, 2) AS power,
					  generate_series(-1, 1) AS step)
SELECT count(*) > 50000, count(*) FILTER (WHERE numeric_send(mean_of(sign * a.n, b.n)) <> numeric_send(sign * a.n::numeric / b.n))
FROM numbers AS a, numbers AS b, unnest('{-1,1}'::int[]) AS sign WHERE b.n > 0;

-- A subtransaction keeps no memory for having written a view's source.
BEGIN;
DO $$ BEGIN
	FOR i IN 1..300 LOOP
		BEGIN INSERT INTO events VALUES (-i, 1, 1, 1, 1, 'x'); EXCEPTION WHEN unique_violation THEN END;
	END LOOP;
END $$;
SELECT count(*) < 10 FROM pg_backend_memory_contexts WHERE name = 'CurTransactionContext';
COMMIT;
SELECT differences();
CALL clean_up();
