-- Parts of a query that are easily lost when it is cut into slices and written out again.
-- The second expected file is for a server built without ICU.
SELECT NOT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS lacks_icu \gset
\if :lacks_icu
\quit
\endif
\i test/lib/live.sql
CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE heads (id int PRIMARY KEY, k int, net cidr);
CREATE TABLE lines (id int, y int, price numeric(10, 2), day date, code text COLLATE "und-x-icu", plain text COLLATE "C",
					note text, loose text COLLATE anycase);
CREATE INDEX ON lines (id);
INSERT INTO heads SELECT i, i % 50, format('10.%s.0.0/16', i % 20)::cidr FROM generate_series(1, 300) i;
INSERT INTO lines SELECT i % 300, i, i, date '2020-01-01' + i, 'c', 'c', '2020-01-01' FROM generate_series(1, 900) i;
ANALYZE heads, lines;
CREATE VIEW short AS SELECT id, y FROM lines WHERE y < 500;
CREATE FUNCTION bump(int) RETURNS int IMMUTABLE RETURN $1;
CREATE TABLE kinds AS SELECT i AS k, i AS x FROM generate_series(0, 49) i;
CREATE VIEW bumped AS SELECT k, bump(x) AS x FROM kinds;
CALL keep('below', 'SELECT k, x, count(*) AS n FROM heads JOIN bumped USING (k) GROUP BY 1, 2', 'keep_history');

SELECT bool_and(keep_quietly(query)) FROM unnest(ARRAY[
	'SELECT DISTINCT k, first_value(y) OVER (PARTITION BY k ORDER BY y) FROM heads JOIN lines USING (id)',
	'SELECT DISTINCT percentile_disc(0) WITHIN GROUP (ORDER BY y % 2) FROM heads JOIN lines USING (id) GROUP BY k',
	'SELECT to_jsonb(j) FROM (heads JOIN kinds USING (k)) j',
	'SELECT h.id, to_jsonb(short), array_agg(short ORDER BY y) FROM heads h LEFT JOIN short USING (id) GROUP BY 1, 2',
	'SELECT h.id, to_jsonb(below) FROM heads h FULL JOIN below USING (k)',
	'SELECT k, percentile_disc(0) WITHIN GROUP (ORDER BY x) FROM below GROUP BY 1',
	'SELECT k, y FROM heads FULL JOIN (SELECT * FROM lines WHERE price > 10::numeric(10, 2)) l USING (id)',
	$$SELECT id, array_agg(y ORDER BY y) FROM lines WHERE code < 'b' COLLATE "default" GROUP BY 1$$,
	'SELECT id, array_agg(y ORDER BY y) FROM lines WHERE plain COLLATE "C" < code GROUP BY 1',
	'SELECT net::inet, array_agg(id ORDER BY id) FROM heads GROUP BY 1',
	$$SELECT date_trunc('month', day), array_agg(y ORDER BY y) FROM lines GROUP BY 1$$,
	$$SELECT id, array_agg(y ORDER BY y) FROM lines WHERE current_time > '00:00+14' OR true GROUP BY 1$$,
	$$SELECT * FROM (SELECT id, id > 50 AS high, array_agg(y ORDER BY y) FROM lines GROUP BY id, ROLLUP (id > 50)) g
	  JOIN kinds ON k = id WHERE high IS NULL$$]) query;
SELECT verify();
INSERT INTO lines (id, y, price, code, plain) VALUES (2, 1000, 11, 'B', 'A');
DELETE FROM lines WHERE id = 1;
UPDATE heads SET net = '10.1.0.0/16' WHERE id = 2;
SELECT verify();

-- A value that a key cannot be computed for has come and gone.
INSERT INTO lines (id, day) VALUES (3, '2020101-01-01');
DELETE FROM lines WHERE day > '3000-01-01';
SELECT verify();

-- What views further down mean is followed too.
ALTER VIEW short RENAME y TO z;
UPDATE queries SET query = replace(query, 'short ORDER BY y', 'short ORDER BY z');
ALTER VIEW below RENAME n TO heads;
UPDATE queries SET query = replace(query, 'AS n', 'AS heads');
CREATE OR REPLACE FUNCTION bump(int) RETURNS int IMMUTABLE RETURN $1 + 1;
SELECT verify();
CREATE OR REPLACE FUNCTION bump(int) RETURNS int STABLE RETURN $1 + 1;

-- What hides the time, or a table, is refused.
CREATE FUNCTION stamp(int, at timestamptz DEFAULT now()) RETURNS timestamptz IMMUTABLE RETURN at;
CREATE FUNCTION step(int, int) RETURNS int STABLE RETURN $1 + $2 * (SELECT max(x) FROM kinds);
CREATE AGGREGATE scaled(int) (sfunc = step, stype = int, initcond = 0);
SELECT refusal(query) FROM unnest(ARRAY[
	'SELECT stamp(y) FROM heads JOIN lines USING (id)',
	'SELECT id, scaled(y) FROM lines GROUP BY 1',
	'SELECT at FROM lines, jsonb_to_record(to_jsonb(lines)) AS r (at date)']) query;
SELECT FROM create_view('times', 'SELECT id, array_agg(note::date ORDER BY y) AS days FROM lines GROUP BY 1');
SELECT FROM create_view('starts', $$SELECT id, array_agg(y) FROM lines WHERE starts_with(loose, 'a') GROUP BY 1$$);
INSERT INTO lines (id, note, loose) VALUES (4, 'today', 'a');
SELECT days FROM times WHERE id = 4;
DROP VIEW times, starts;

-- A failing row fails only its own group, also where slices are finer than groups.
SELECT FROM create_view('shares', 'SELECT k % 2 AS odd, sum(1000 / y) FROM heads JOIN lines USING (id) GROUP BY 1');
SELECT plan FROM views WHERE view = 'shares';
INSERT INTO lines (id, y) VALUES (1, 0);
SELECT sum = (SELECT sum(1000 / y) FROM heads JOIN lines USING (id) WHERE k % 2 = 0) FROM shares WHERE odd = 0;
SELECT sum FROM shares WHERE odd = 1;
DROP VIEW shares;

-- A key may be too long for an index.
INSERT INTO lines (id, y, note) SELECT 5, 1, string_agg(md5(i::text), '') FROM generate_series(1, 200) i;
CALL keep('long_notes', 'SELECT note, array_agg(y ORDER BY y) FROM lines GROUP BY 1');
SELECT verify();

-- Policies that come to apply on the way are not passed by.
CREATE ROLE regress_slices_a;
CREATE ROLE regress_slices_b;
GRANT CREATE ON SCHEMA live TO regress_slices_a, regress_slices_b;
SET ROLE regress_slices_a;
CREATE TABLE secrets AS SELECT i % 5 AS k, i AS x FROM generate_series(1, 20) i;
CREATE VIEW told AS TABLE secrets;
SELECT FROM create_view('kept', 'SELECT k, array_agg(x ORDER BY x) AS xs FROM told GROUP BY 1', row_filter => 'true');
CREATE POLICY few ON secrets USING (x < 3);
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON secrets TO regress_slices_b;
RESET ROLE;
ALTER VIEW told OWNER TO regress_slices_b;
ALTER TABLE secrets OWNER TO regress_slices_b;
GRANT SELECT ON secrets TO regress_slices_a;
INSERT INTO secrets VALUES (1, 21);
SELECT FROM optimize('kept');
SELECT * FROM kept ORDER BY k;
ALTER TABLE secrets DISABLE ROW LEVEL SECURITY;
SELECT * FROM kept WHERE k = 1;

CALL clean_up();
DROP ROLE regress_slices_a, regress_slices_b;
