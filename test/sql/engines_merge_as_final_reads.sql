-- For each engine, final() gives before a merge what the table holds after it.
CREATE SCHEMA engines;
SET search_path = engines, matview_ch;
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Prints the table once merged, after checking that merging did not change final().
CREATE FUNCTION merged(like_this anyelement) RETURNS SETOF anyelement LANGUAGE plpgsql AS $$
DECLARE
	tbl text := pg_typeof(like_this);
	read text := format('SELECT array_agg(t::text ORDER BY t::text) FROM final(NULL::%s) t', tbl);
	before text[];
	after text[];
BEGIN
	EXECUTE read INTO before;
	PERFORM optimize(tbl::regclass);
	EXECUTE read INTO after;
	ASSERT before IS NOT DISTINCT FROM after, format('%s became %s', before, after);
	RETURN QUERY EXECUTE format('SELECT * FROM %s t ORDER BY t::text', tbl);
END $$;

-- summing: every number outside the key.  Rows from before set_engine merge too.
CREATE TABLE stock (sku text, unit text, pieces int, kilos float8, worth numeric(12, 2), doc json);
INSERT INTO stock VALUES ('bolt', 'box', 10, 2.5, 4.10), ('bolt', 'bag', 1, 0, 0), ('nut', 'bag', 4, 1, 2);
SELECT set_engine('stock', 'summing', order_by => 'sku');
SELECT * FROM merged(NULL::stock);

-- A row of zeros goes, whichever columns are read, and its key can come back.
INSERT INTO stock VALUES ('nut', 'bag', -4, -1, -2), ('pin', 'tin', 0, 0, 0), ('rod', 'tin', 0, NULL, 1);
SELECT sku FROM final(NULL::stock) ORDER BY 1;
SELECT * FROM merged(NULL::stock);
INSERT INTO stock VALUES ('nut', 'bag', 1, 1, 1);
SELECT * FROM final(NULL::stock) WHERE sku = 'nut';

-- An update can bring two rows under one key, or leave zeros.
UPDATE stock SET sku = 'bolt' WHERE sku = 'nut';
UPDATE stock SET worth = 0 WHERE sku = 'rod';
SELECT * FROM merged(NULL::stock);

-- Only the named columns, beside another aggregate and a generated column.
CREATE TABLE moves (sku text, shelf int, inward bigint, outward bigint,
					net bigint GENERATED ALWAYS AS (inward - outward) STORED);
SELECT set_engine('moves', 'summing', order_by => 'sku', merge_with => 'inward, outward');
INSERT INTO moves VALUES ('bolt', 7, 10, 1), ('nut', 8, 2, 0), ('bolt', 7, 5, 2), ('nut', 8, -2, 0);
SELECT * FROM merged(NULL::moves);
SELECT set_engine('moves', merge_with => 'max(shelf)');
INSERT INTO moves VALUES ('bolt', 9, -15, -3);
SELECT * FROM merged(NULL::moves);

-- A rule holds where its aggregate takes the column by way of a cast.
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE casts (k positive, n positive, name varchar(5), kept positive, span interval);
SELECT set_engine('casts', 'aggregating', order_by => 'k', merge_with => 'sum(n), max(name), sum(span)');
INSERT INTO casts VALUES (1, 1, 'a', 7, '1 hour'), (1, 2, 'b', 7, '2 hours');
SELECT k, n, name, kept, extract(hour FROM span) AS hours FROM merged(NULL::casts);

-- NULL keys are equal, in any part of the key.
CREATE TABLE "Odd Names" ("Key 1" int, key1 varchar(5), error int, survivor int);
SELECT set_engine('"Odd Names"', 'summing', order_by => '("Key 1", key1)');
INSERT INTO "Odd Names" SELECT a, b, 1, 2 FROM unnest('{1,NULL}'::int[]) a, unnest('{x,NULL}'::text[]) b;
INSERT INTO "Odd Names" TABLE "Odd Names";
SELECT * FROM merged(NULL::"Odd Names");

-- No key at all; a key that is an expression; one that cannot be hashed.
CREATE TABLE total (n int);
SELECT set_engine('total', 'summing', order_by => '');
SELECT * FROM merged(NULL::total);
INSERT INTO total VALUES (1), (2);
SELECT * FROM merged(NULL::total);
CREATE TABLE badges (door text, at timestamp, n int);
SELECT set_engine('badges', 'summing', order_by => 'lower(door) COLLATE "C", at::date');
INSERT INTO badges VALUES ('lab', '2025-03-01 08:00', 1), ('lab', '2025-03-02 08:00', 1), ('Lab', '2025-03-01 17:00', 1);
SELECT lower(door), at::date, n FROM merged(NULL::badges) ORDER BY 2;
CREATE TABLE masks (mask varbit, tags int[], n int);
SELECT set_engine('masks', 'summing', order_by => 'mask, tags');
INSERT INTO masks VALUES ('101', '{1}', 1), ('101', '{1}', 2), ('1', NULL, 4), ('1', '{}', 8);
SELECT * FROM merged(NULL::masks);

-- aggregating: states by their own kind, other columns by merge_with.  Zeros stay.
CREATE TABLE visits AS
	SELECT 0 AS page, uniqState(0) AS users, avgState(0) AS mean, 0 AS peak, '' AS who, 0 AS label WITH NO DATA;
SELECT set_engine('visits', 'aggregating', order_by => 'page', merge_with => 'max(peak), argMax(who, peak)');
INSERT INTO visits SELECT i % 2, uniqState(i % 7), avgState(i), max(i), 'u' || max(i), 0
	FROM generate_series(1, 100) i GROUP BY i % 2, i / 10;
SELECT page, finalizeAggregation(users) AS users, round(finalizeAggregation(mean)) AS mean, peak, who
	FROM merged(NULL::visits) ORDER BY 1;

-- replacing: the last insert wins, even where it lies earlier in the heap.
CREATE TABLE notes (id int, body text);
SELECT set_engine('notes', 'replacing', order_by => 'id');
INSERT INTO notes VALUES (0, 'gap'), (1, 'draft'), (2, 'only');
DELETE FROM notes WHERE id = 0;
VACUUM notes;
INSERT INTO notes VALUES (1, 'revised');
SELECT id, body FROM merged(NULL::notes);

-- The highest version wins, and a deletion marker outlasts the merge.
CREATE TABLE accounts (id int, plan text, v int, gone boolean);
SELECT set_engine('accounts', 'replacing', order_by => 'id', version => 'v', is_deleted => 'gone');
INSERT INTO accounts VALUES (1, 'pro', 5, false), (2, 'free', 1, false), (3, 'free', 1, false);
INSERT INTO accounts VALUES (1, 'free', 4, false), (2, 'team', 1, false), (3, 'free', 3, true), (1, 'none', NULL, NULL);
SELECT count(*) FROM final(NULL::accounts) WHERE plan = 'free';
SELECT id, plan, v, gone FROM merged(NULL::accounts);
INSERT INTO accounts VALUES (3, 'pro', 2, false);
SELECT id, plan FROM final(NULL::accounts) ORDER BY id;

-- Rows merge within a partition, whichever table they were inserted into.
CREATE TABLE rain (gauge text, month int, mm int) PARTITION BY LIST (month);
CREATE TABLE rain_1 PARTITION OF rain FOR VALUES IN (1);
SELECT set_engine('rain', 'summing', order_by => 'gauge');
CREATE TABLE rain_2 (mm int, gauge text, month int);
INSERT INTO rain_2 VALUES (200, 'roof', 2), (2, 'roof', 2);
ALTER TABLE rain ATTACH PARTITION rain_2 FOR VALUES IN (2);
INSERT INTO rain VALUES ('roof', 1, 10), ('yard', 2, 7);
INSERT INTO rain_1 VALUES ('roof', 1, 1);
SELECT * FROM merged(NULL::rain);
-- A row that is replaced or deleted from another partition stays stored, and is not read.
CREATE TABLE balances (id int, month int, amount int, gone boolean) PARTITION BY LIST (month);
CREATE TABLE balances_1 PARTITION OF balances FOR VALUES IN (1);
CREATE TABLE balances_2 PARTITION OF balances FOR VALUES IN (2);
SELECT set_engine('balances', 'replacing', order_by => 'id', is_deleted => 'gone');
INSERT INTO balances VALUES (1, 1, 5, false), (1, 1, 10, false), (1, 2, 20, false), (2, 1, 40, false), (2, 2, 0, true);
SELECT count(*) FROM merged(NULL::balances);
SELECT id, month, amount FROM final(NULL::balances);
CREATE TABLE latest (id int, body text) PARTITION BY HASH (id);
CREATE TABLE latest_0 PARTITION OF latest FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT set_engine('latest', 'replacing', order_by => 'id');
INSERT INTO latest VALUES (1, 'first');
INSERT INTO latest_0 VALUES (1, 'second');
SELECT id, body FROM merged(NULL::latest);

-- Steps of two rows get to the same end, through one hot key and many others.
CREATE TABLE counts (k int, n int);
SELECT set_engine('counts', 'summing', order_by => 'k');
INSERT INTO counts SELECT CASE WHEN i % 2 = 0 THEN i % 10 END, 1 FROM generate_series(1, 60) i;
SET matview_ch.merge_batch_rows = 2;
SELECT * FROM merged(NULL::counts);
RESET matview_ch.merge_batch_rows;
SELECT engine, unmerged_rows FROM merges WHERE view = 'counts';

-- final() is inlined, so a filter on the key reaches the index.
SET enable_seqscan = off;
SET enable_bitmapscan = off;
CREATE FUNCTION index_conditions(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN QUERY SELECT jsonb_path_query(plan, 'strict $.**."Index Cond"') #>> '{}';
END $$;
SELECT index_conditions('SELECT * FROM final(NULL::stock) WHERE sku = ''nut''');
SELECT index_conditions('SELECT * FROM final(NULL::accounts) WHERE id < 2');
RESET enable_seqscan;
RESET enable_bitmapscan;

-- plain keeps every row, and null none.
CREATE TABLE plain (k int);
SELECT set_engine('plain', 'plain');
INSERT INTO plain VALUES (1), (1);
SELECT * FROM merged(NULL::plain);
CREATE TABLE sink (k int, body text);
SELECT set_engine('sink', 'null');
INSERT INTO sink VALUES (1, repeat('x', 100000)) RETURNING k;
VACUUM ANALYZE sink;
SELECT * FROM merged(NULL::sink);
SELECT set_engine('sink', 'plain');
INSERT INTO sink VALUES (2, 'kept');
TABLE sink;

-- A plain DROP TABLE takes all of an engine along.
DROP TABLE balances, stock, moves, casts, "Odd Names", total, badges, masks, visits, notes, accounts, rain, latest, counts, plain, sink;
DROP DOMAIN positive;
DROP FUNCTION merged, index_conditions;
DROP SCHEMA engines;
