\i test/lib/live.sql
CREATE TABLE events (id int PRIMARY KEY, ts timestamptz, kind text, small int2, n int, big int8,
					 amount numeric(10, 2), ratio float8, weight float4, span interval, price money,
					 ok bool, note text);
CREATE FUNCTION event(i int) RETURNS events LANGUAGE sql
RETURN ROW(i, '2025-01-01'::timestamptz + i * interval '7 hours', nullif(chr(97 + i % 4), 'd'), i % 7,
		   nullif(i % 5, 0), i * 1000000000000000, i / 4.0, i / 8.0, i / 2.0, i * interval '1 minute',
		   i::money, nullif(i % 3, 2) = 0, 'note')::events;
INSERT INTO events SELECT (event(i)).* FROM generate_series(1, 40) AS i;

CALL keep('sums', $$
	SELECT kind, count(*) AS all_rows, count(n), sum(small) AS a, sum(n) AS b, sum(big) AS c,
		   sum(amount) AS d, sum(ratio) AS e, sum(weight) AS f, sum(span) AS g, sum(price) AS h
	FROM events GROUP BY kind $$);
CALL keep('averages', $$
	SELECT ts::date AS day, ok, avg(small) AS a, avg(n) AS b, avg(big) AS c, avg(amount) AS d,
		   avg(ratio) AS e, avg(weight) AS f, avg(span) AS g
	FROM events WHERE id % 11 <> 0 GROUP BY 1, 2 $$);
CALL keep('extremes', $$
	SELECT date_trunc('week', ts) AS week, min(n), max(kind), max(ts) AS latest, min(ARRAY[n, id]) AS pair,
		   bool_and(ok), bool_or(ok), bit_or(n), bit_and(small), bit_xor(id)
	FROM events GROUP BY 1 $$);
CALL keep('spread', $$
	SELECT kind, var_pop(n), var_samp(amount), stddev(big), stddev_pop(small), variance(id),
		   round(stddev_samp(ratio)::numeric, 8) AS of_floats
	FROM events GROUP BY 1 $$);
CALL keep('sketches', $$
	SELECT kind, uniq(n), uniqExact(small), count(DISTINCT amount), quantile(id, 0.9), median(ratio),
		   argMax(id, ts), groupUniqArray(small), quantiles(id, '{0.1,0.5}'), groupBitOr(n)
	FROM events GROUP BY 1 $$);
CALL keep('overall', $$ SELECT count(*), sum(n), max(id), uniq(kind) FROM events WHERE id > 5 $$);
CALL keep('raw', $$ SELECT kind, small % 2 AS odd FROM events WHERE ok $$);
SELECT verify();

INSERT INTO events SELECT (event(41)).*;
INSERT INTO events SELECT (event(i)).* FROM generate_series(42, 80) AS i;
COPY events (id, kind, n) FROM stdin;
81	z	1
82	\N	\N
\.
SELECT verify();

UPDATE events SET n = n + 10, amount = -amount WHERE id % 3 = 0;
UPDATE events SET kind = 'moved', ts = ts + interval '1 year' WHERE id BETWEEN 10 AND 20;
DELETE FROM events WHERE id IN (1, 80) OR kind = 'z';
SELECT verify();

-- Statements that mix changes.
INSERT INTO events SELECT (event(i)).* FROM generate_series(75, 90) AS i
	ON CONFLICT (id) DO UPDATE SET small = 100;
MERGE INTO events USING generate_series(85, 95) AS i ON id = i
	WHEN MATCHED AND i % 2 = 0 THEN DELETE
	WHEN MATCHED THEN UPDATE SET kind = 'merged'
	WHEN NOT MATCHED THEN INSERT (id, kind, n) VALUES (i, 'new', i);
WITH gone AS (DELETE FROM events WHERE id < 8 RETURNING *),
	 changed AS (UPDATE events SET ok = NOT ok WHERE id > 70)
INSERT INTO events (id, ts, kind, n) SELECT id + 100, ts, kind, n FROM gone;
SELECT verify();

-- A transaction sees its own changes, and a rollback takes them back, merged or not.
BEGIN;
DELETE FROM events WHERE kind = 'a';
SAVEPOINT s;
UPDATE events SET kind = 'b';
SELECT verify();
ROLLBACK TO s;
SELECT verify();
ROLLBACK;
SELECT verify();

-- Foreign keys and users' triggers.
CREATE TABLE kinds (kind text PRIMARY KEY);
INSERT INTO kinds SELECT DISTINCT kind FROM events WHERE kind IS NOT NULL;
ALTER TABLE events ADD FOREIGN KEY (kind) REFERENCES kinds ON DELETE CASCADE ON UPDATE CASCADE;
CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO events (id, kind, n) VALUES (NEW.id + 1000, NEW.kind, 1);
	UPDATE events SET n = 77 WHERE id = NEW.id;
	RETURN NULL;
END $$;
CREATE TRIGGER echo AFTER INSERT ON events FOR EACH ROW WHEN (NEW.id < 3000) EXECUTE FUNCTION echo();
UPDATE kinds SET kind = 'renamed' WHERE kind = 'b';
DELETE FROM kinds WHERE kind = 'c';
INSERT INTO events (id, kind) VALUES (200, 'a'), (201, 'renamed');
DROP TRIGGER echo ON events;
SELECT verify();

-- Loaders that act as replicas.
SET session_replication_role = replica;
INSERT INTO events SELECT (event(i)).* FROM generate_series(300, 305) AS i;
UPDATE events SET n = 3 WHERE id > 302;
DELETE FROM events WHERE id = 300;
RESET session_replication_role;
SELECT verify();

-- An update writes only to the views that read what it changed.
UPDATE events SET note = 'changed', n = n;
SELECT sum(unmerged_rows) FROM merges;
UPDATE events SET price = '5' WHERE id = 301;
SELECT view, unmerged_rows FROM merges WHERE unmerged_rows > 0;

-- Values that subtraction cannot take back.
INSERT INTO events (id, kind, ratio, amount) VALUES (400, 'a', 'Infinity', 'NaN'), (401, 'renamed', 1e300, 0);
SELECT optimize('sums');
DELETE FROM events WHERE id IN (400, 401);
SELECT verify();

-- A sum that overflows fails as it does in the query, and only while its rows are there.
INSERT INTO events (id, kind, ratio) VALUES (402, 'a', 1e308);
INSERT INTO events (id, kind, ratio) VALUES (403, 'a', 1e308);
SELECT optimize('sums');
DELETE FROM events WHERE id = 402;
DELETE FROM events WHERE id = 403;
SELECT verify();

-- A sum of no values is NULL; a group of zeros stays.
UPDATE events SET n = NULL, ratio = NULL, small = 0 WHERE kind = 'a';
SELECT kind, a, b, e FROM sums WHERE kind = 'a';
SELECT verify();

-- A small step may meet a removal before, or without, the addition that it undoes.
SET matview_ch.merge_batch_rows = 2;
INSERT INTO events (id, kind, n) SELECT i, 'a', i FROM generate_series(500, 503) AS i;
INSERT INTO events (id, kind, n) VALUES (504, 'a', -5);
DELETE FROM events WHERE id IN (503, 504);
INSERT INTO events (id, kind, n) VALUES (505, 'a', 1);
SELECT verify();
RESET matview_ch.merge_batch_rows;

-- Keys too long for an index.
ALTER TABLE events DROP CONSTRAINT events_kind_fkey;
INSERT INTO events (id, kind, n)
	SELECT i, (SELECT string_agg(md5(j::text), '') FROM generate_series(1, 400) AS j), i
	FROM generate_series(600, 602) AS i;
SELECT verify();
DELETE FROM events WHERE id = 602;
SELECT verify();

DELETE FROM events;
SELECT verify();
INSERT INTO events SELECT (event(i)).* FROM generate_series(1, 20) AS i;
TRUNCATE events;
SELECT sum(unmerged_rows) FROM merges;
SELECT * FROM overall;
INSERT INTO events SELECT (event(i)).* FROM generate_series(5, 9) AS i;
SELECT verify();

-- A truncation that cannot have the storage to itself leaves a mark instead.
BEGIN;
DECLARE reading CURSOR FOR SELECT * FROM sums;
TRUNCATE events;
INSERT INTO events SELECT (event(7)).*;
COMMIT;
SELECT verify();

-- More groups than work_mem holds.
SET work_mem = '64kB';
INSERT INTO events SELECT (event(i)).* FROM generate_series(1000, 5000) AS i;
DELETE FROM events WHERE id % 3 = 0;
SELECT verify();
CALL clean_up();
