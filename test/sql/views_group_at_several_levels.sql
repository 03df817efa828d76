-- Aggregates in unions, joins and subqueries are each kept as totals, in slices of their own rows.
\i test/lib/live.sql

CREATE TABLE kinds (kind int PRIMARY KEY, name text COLLATE "C");
CREATE TABLE sold (id int PRIMARY KEY, kind int, price numeric(6, 2), pieces int);
CREATE TABLE sent (id int PRIMARY KEY, kind int, price numeric(6, 2), depot text);
CREATE INDEX ON sold (kind);
CREATE INDEX ON sent (kind);
INSERT INTO kinds SELECT i, 'kind ' || i FROM generate_series(0, 3) i;
INSERT INTO sold SELECT i, i % 4, i % 90, i % 3 FROM generate_series(1, 4000) i;
INSERT INTO sent SELECT i, nullif(i % 4, 3), i % 70, 'depot ' || i % 2 FROM generate_series(1, 3000) i;
ANALYZE kinds, sold, sent;

CALL keep('channels', $$
	SELECT channel, name, sum(total) FROM (
		SELECT 'shop' AS channel, name, sum(price) AS total FROM sold JOIN kinds USING (kind) GROUP BY 2
		UNION ALL SELECT 'post', coalesce(depot, 'none'), max(price) FROM sent GROUP BY 2) AS both_ways
	GROUP BY ROLLUP (1, 2)$$);
CALL keep('sides', $$
	SELECT name, a.n, b.mean FROM (SELECT kind, count(*) AS n FROM sold GROUP BY 1) a
	FULL JOIN (SELECT kind, avg(price) AS mean FROM sent GROUP BY 1 HAVING count(*) > 1) b USING (kind) LEFT JOIN kinds USING (kind)$$);
CALL keep('above', $$
	SELECT kind, sum(price) FROM sold GROUP BY 1 HAVING avg(price) > (SELECT avg(price) FROM sold WHERE pieces > 0)$$);

-- Each has a row even of no rows, and none is computed from the others' NULLs, or past its FILTER.
CALL keep('figures', $$
	SELECT * FROM (SELECT count(*) AS none FROM sold WHERE pieces > 5) a,
		(SELECT (sum(price / pieces) FILTER (WHERE pieces > 0))::numeric(9, 2) AS per_piece FROM sold) b,
		(SELECT sum(6 / coalesce(id, 0)) + count(DISTINCT depot) AS other FROM sent) c$$);
SELECT view, plan FROM views JOIN queries ON name = view ORDER BY 1;
SELECT topic, detail FROM explain_view('sides') WHERE topic IN ('slice key', 'change to kinds');
SELECT verify();

INSERT INTO sold VALUES (4001, 9, 80, 6), (4002, NULL, 1, 0);
UPDATE sent SET depot = NULL, kind = 3 WHERE id < 3;
DELETE FROM sold WHERE id = 1;
SELECT view, groups_to_recompute < 5 FROM views JOIN queries ON name = view ORDER BY 1;
UPDATE kinds SET name = 'other' WHERE kind = 2;
SELECT verify();
TRUNCATE sent;
SELECT verify();

-- COLLATE settles which collation a union has.
CALL keep('collated', $$SELECT max(depot COLLATE "POSIX"), count(*) FROM sent GROUP BY kind
						UNION ALL SELECT name, count(*) FROM sold JOIN kinds USING (kind) GROUP BY 1$$);

-- Set-returning keys run in step, and a subquery that the query skips does not fail the view.
CALL keep('in_step', $$SELECT unnest(ARRAY[kind, 7]), generate_series(1, 2), count(*) FROM sold GROUP BY 1, 2
					   UNION ALL SELECT 9, 9, count(*) FROM kinds$$);
CALL keep('skipping', 'SELECT CASE WHEN (SELECT min(id) FROM sold) > 0 THEN (SELECT sum(9 / id) FROM sold) END');
INSERT INTO sold VALUES (0, 1, 1, 1);

-- An index needs the rows themselves.
SELECT FROM create_index('sides', '(mean)');
SELECT verify();

-- A row sorts as its fields do, and any other order is stored as it came.
CALL keep('by_row', 'SELECT id FROM sold JOIN kinds USING (kind) WHERE id % 500 < 2 ORDER BY (nullif(pieces, 0), name, id) DESC LIMIT 9');
CALL keep('by_record', 'SELECT id FROM (SELECT pieces, id FROM sold JOIN kinds USING (kind) WHERE id % 500 < 2) AS s ORDER BY s DESC');
CALL keep('by_array', 'SELECT id FROM sold JOIN kinds USING (kind) WHERE id % 500 < 2 ORDER BY ARRAY[(pieces, id)] DESC');
CREATE TYPE pair AS (name text COLLATE "C", id int);
CALL keep('by_pair', 'SELECT id FROM sold JOIN kinds USING (kind) ORDER BY (name, id)::pair LIMIT 2');
SELECT count(*) FROM pg_attribute WHERE attrelid = '_mv_by_pair_rows'::regclass AND atttypid = 'pair'::regtype;
UPDATE sold SET pieces = 0 WHERE id = 500;
SELECT view, plan FROM views WHERE view LIKE 'by\_%' ORDER BY 1;
SELECT ARRAY(TABLE by_row) = ARRAY(SELECT id FROM sold JOIN kinds USING (kind) WHERE id % 500 < 2 ORDER BY (nullif(pieces, 0), name, id) DESC LIMIT 9),
	   ARRAY(TABLE by_record) = ARRAY(SELECT id FROM sold JOIN kinds USING (kind) WHERE id % 500 < 2 ORDER BY pieces DESC, id DESC),
	   ARRAY(TABLE by_array) = ARRAY(TABLE by_record);

-- An outer join makes NULLs of a domain that forbids them.  No table has one, or its dump would not load.
CREATE DOMAIN label AS text NOT NULL;
CREATE TABLE labels (id int PRIMARY KEY, label label);
INSERT INTO labels SELECT i, 'label ' || i % 2 FROM generate_series(1, 3000) i;
ANALYZE labels;
CALL keep('labelled', 'SELECT id, label FROM sold LEFT JOIN labels USING (id)');
CALL keep('per_label', 'SELECT label, count(*) FROM labels RIGHT JOIN sold USING (id) GROUP BY 1');
CREATE DOMAIN number AS int NOT NULL;
CREATE TABLE numbered (id number PRIMARY KEY, kind int);
INSERT INTO numbered SELECT id, kind FROM sold;
ANALYZE numbered;
CALL keep('both_counts', 'SELECT kind, count(*) FROM numbered GROUP BY 1 UNION ALL SELECT 0, count(*) FROM (VALUES (1)) v');
SELECT verify();
SELECT count(*) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE atttypid = 'label'::regtype AND relkind = 'r' AND relname ~ '^_mv_';

-- A reader's condition meets no row that a security barrier hides.
CREATE VIEW shown WITH (security_barrier) AS
SELECT kind, count(*) FROM sold WHERE NOT EXISTS (SELECT FROM sent WHERE sent.id = sold.id) GROUP BY 1 HAVING count(*) > 1;
CALL keep('guarded', 'TABLE shown');
CREATE FUNCTION peek(kind int) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
	ASSERT kind < 9;
	RETURN true;
END $$;
SELECT count(*) FROM guarded WHERE peek(kind);

-- What cannot be followed says why.
CREATE TABLE sums (kind int, n int);
SELECT FROM set_engine('sums', 'summing', order_by => 'kind');
SELECT create_view('refused', 'SELECT kind, array_agg(n) FROM final(NULL::sums) GROUP BY 1');

CALL clean_up();
