-- Puts the same questions to a relation that is merged on reading and to a finished table.
-- Both have the columns a, b, n and top.  Include it after live.sql.
\set ECHO none
CREATE TABLE harness.probes AS SELECT i AS id, nullif(i % 330, 5) AS a, 'b' || i % 4 AS b FROM generate_series(1, 400) AS i;
ANALYZE harness.probes;

CREATE TABLE harness.questions (query text);
INSERT INTO harness.questions VALUES
	('SELECT * FROM %1$s ORDER BY a, b'),
	('SELECT count(*), sum(n) FROM %1$s'),
	($$SELECT * FROM %1$s WHERE a = 7 AND b = 'b3'$$),
	('SELECT * FROM %1$s WHERE 7::bigint = a ORDER BY b DESC'),
	($$SELECT * FROM %1$s WHERE a = 7 AND b = 'b3' OR a = 310 OR a IS NULL ORDER BY a, b$$),
	('SELECT * FROM %1$s WHERE a IN (1, 14, 21, 305, 999, NULL) ORDER BY a, b'),
	('SELECT * FROM %1$s WHERE a = (SELECT max(a) FROM probes WHERE a < 15) ORDER BY b'),
	($$SELECT a FROM %1$s WHERE NOT (a > 20 OR b = 'b1') ORDER BY a$$),
	('SELECT * FROM %1$s ORDER BY a DESC, b DESC LIMIT 20'),
	('SELECT n FROM %1$s ORDER BY n DESC LIMIT 10'),
	('SELECT min(a), max(a), max(n) FROM %1$s'),
	('SELECT * FROM %1$s WHERE n BETWEEN 7 AND 40 ORDER BY a, b'),
	('SELECT sum(n), count(*) FROM probes JOIN %1$s USING (a, b) WHERE id <= 20'),
	('SELECT sum(n), count(*) FROM probes LEFT JOIN %1$s USING (a)'),
	('SELECT sum(top), count(*) FROM probes JOIN %1$s ON n = id WHERE id <= 30'),
	('SELECT sum((SELECT sum(n) FROM %1$s WHERE a = p.a)) FROM probes AS p'),
	('SELECT sum((SELECT n FROM %1$s WHERE a <= p.a ORDER BY a DESC, b DESC LIMIT 1)) FROM probes AS p WHERE id < 30'),
	($$SELECT * FROM %1$s WHERE a < 20 * sign(pg_backend_pid())::int AND n > sign(pg_backend_pid())
	   AND (top > 9 OR b NOT IN (SELECT b FROM probes WHERE id = a)) ORDER BY a, b$$),
	('SELECT sum(n), count(*) FROM probes AS p JOIN %1$s AS t ON t.a = p.a + sign(pg_backend_pid())::int'),
	('SELECT count(*) FROM %1$s WHERE n NOT IN (SELECT id FROM probes) AND a < 50');

CREATE FUNCTION harness.wrong_answers(rel text, finished text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	question text;
	got text[];
	expected text[];
BEGIN
	FOR question IN TABLE harness.questions LOOP
		EXECUTE format('SELECT array_agg(q::text) FROM (%s) AS q', format(question, rel)) INTO got;
		EXECUTE format('SELECT array_agg(q::text) FROM (%s) AS q', format(question, finished)) INTO expected;
		IF got IS DISTINCT FROM expected THEN
			RETURN NEXT question;
		END IF;
	END LOOP;
END $$;

-- By default, with only lookups, with only merge joins, and with little memory.
CREATE FUNCTION harness.compare(rel text, finished text) RETURNS text LANGUAGE plpgsql
SET enable_seqscan = on SET enable_hashjoin = on SET enable_mergejoin = on SET enable_nestloop = on
SET enable_memoize = off SET enable_bitmapscan = on SET work_mem = '4MB' SET hash_mem_multiplier = 1
SET jit = off AS $$
DECLARE
	wrong text[] := ARRAY(SELECT harness.wrong_answers(rel, finished));
BEGIN
	SET LOCAL enable_seqscan = off;
	SET LOCAL enable_bitmapscan = off;
	SET LOCAL enable_hashjoin = off;
	SET LOCAL enable_mergejoin = off;
	wrong := wrong || ARRAY(SELECT 'lookups: ' || harness.wrong_answers(rel, finished));
	SET LOCAL work_mem = '64kB';
	SET LOCAL enable_mergejoin = on;
	SET LOCAL enable_nestloop = off;
	wrong := wrong || ARRAY(SELECT 'merging: ' || harness.wrong_answers(rel, finished));
	RETURN coalesce(nullif(array_to_string(wrong, E'\n'), ''), 'all agree');
END $$;

-- The kinds of scan in a plan.
CREATE FUNCTION harness.scans(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	line text;
	kinds text[];
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
		kinds := kinds || substring(line FROM '^(?: *->  )?((?:Parallel )?(?:Index(?: Only)?|Seq|Bitmap Heap|Custom) Scan|Sort$|Gather(?: Merge)?)');
	END LOOP;
	RETURN array_to_string(kinds, ', ');
END $$;

CREATE FUNCTION harness.counts(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (ANALYZE) ' || query LOOP
		IF line ~ '(Unmerged|Recomputed) Groups' THEN
			RETURN NEXT trim(line);
		END IF;
	END LOOP;
END $$;
\set ECHO all
