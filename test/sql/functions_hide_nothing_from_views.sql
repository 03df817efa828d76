-- What a view's code reaches by way of functions counts as if its query had named it.
\i test/lib/live.sql
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_calls_owner;
GRANT ALL ON SCHEMA live TO regress_calls_owner;

-- Row-level security, whether the policy, the function or the view comes last.
CREATE TABLE wages AS SELECT 900 AS wage;
CREATE TABLE prices AS SELECT 5 AS price;
CREATE FUNCTION parsed() RETURNS int STABLE RETURN (SELECT wage FROM wages);
CREATE FUNCTION written() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT price FROM prices); END';
CREATE FUNCTION shared() RETURNS int SECURITY DEFINER RETURN parsed();
CREATE VIEW through AS SELECT parsed();
SELECT FROM create_view('a', 'TABLE through', refresh => 'MANUAL');
SELECT FROM create_view('b', 'SELECT written(), shared()', refresh => 'MANUAL');
ALTER TABLE wages ENABLE ROW LEVEL SECURITY;
ALTER TABLE prices ENABLE ROW LEVEL SECURITY;
SELECT FROM alter_view('a', row_filter => 'true');
ALTER TABLE wages ENABLE ROW LEVEL SECURITY;
SELECT FROM create_view('c', 'SELECT shared(), parsed()', refresh => 'MANUAL');
CREATE OR REPLACE FUNCTION written() RETURNS int LANGUAGE sql AS 'SELECT parsed()';
DROP VIEW a, b;

-- One that builds its statements may read any table that the view's owner can.
CREATE FUNCTION built(name text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE n int;
BEGIN EXECUTE format('SELECT * FROM %I', name) INTO n; RETURN n; END $$;
SELECT FROM create_view('a', $$SELECT built('wa' || 'ges')$$, refresh => 'MANUAL');
SELECT FROM create_view('a', $$SELECT query_to_xml('TABLE wages', true, true, '')$$, refresh => 'MANUAL');
SELECT FROM create_view('a', $$SELECT * FROM query('SELECT * FROM wages') AS t (wage int)$$, refresh => 'MANUAL');
CREATE TABLE orders (n int);
CREATE TABLE priced (n int);
GRANT ALL ON prices, orders, priced TO regress_calls_owner;
SET ROLE regress_calls_owner;
SELECT FROM create_view('a', $$SELECT built('pri' || 'ces') AS n FROM orders$$, target => 'priced');
RESET ROLE;
ALTER TABLE prices ENABLE ROW LEVEL SECURITY;
REVOKE ALL ON prices FROM regress_calls_owner;
INSERT INTO orders VALUES (1);
TABLE a;
DROP VIEW a;

-- final() names its table by a type, and a function may read through other views.
SELECT FROM set_engine('wages', 'replacing', order_by => 'wage');
SELECT FROM create_view('a', 'SELECT wage FROM final(NULL::wages)', refresh => 'MANUAL');
CREATE VIEW as_reader WITH (security_invoker) AS TABLE prices;
SELECT FROM create_view('a', 'SELECT count(*) AS n FROM orders');
CREATE FUNCTION both_views() RETURNS bigint STABLE RETURN (SELECT price + n FROM as_reader, a);
SELECT FROM create_view('b', 'SELECT both_views()', refresh => 'MANUAL');
ALTER TABLE prices ENABLE ROW LEVEL SECURITY;
SELECT FROM alter_view('a', row_filter => 'false');
DROP VIEW a, b CASCADE;

-- A privilege that only a function's text or a target's trigger needs stops the view alone.
CREATE TABLE hits (n int);
CREATE TABLE copies (n int);
CREATE TABLE audit (n int);
CREATE FUNCTION lent(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 10 / $1; END';
CREATE FUNCTION own(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN lent($1); END';
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.n); RETURN NEW; END';
CREATE TRIGGER note AFTER INSERT ON copies FOR EACH ROW EXECUTE FUNCTION note();
GRANT ALL ON hits, copies TO regress_calls_owner;
GRANT INSERT ON audit TO regress_calls_owner;
SET ROLE regress_calls_owner;
SELECT FROM create_view('sums', 'SELECT sum(own(n)) FROM hits');
SELECT FROM create_view('copying', 'TABLE hits', target => 'copies');
RESET ROLE;
INSERT INTO hits VALUES (1);
REVOKE INSERT ON audit FROM regress_calls_owner;
REVOKE EXECUTE ON FUNCTION lent FROM PUBLIC;
INSERT INTO hits VALUES (2);
TABLE sums;
TABLE copying;
GRANT INSERT ON audit TO regress_calls_owner;
GRANT EXECUTE ON FUNCTION lent TO PUBLIC;
INSERT INTO hits VALUES (5);
SELECT FROM rebuild_view('copying', 'true');
SELECT (TABLE sums), (SELECT sum(n) FROM copying);

-- So does one that the target's indexes, domains, policies or partitions need.
CREATE FUNCTION writer_passes(definition text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE definition;
	GRANT ALL ON fussy TO regress_calls_owner;
	SET LOCAL ROLE regress_calls_owner;
	PERFORM create_view('feeding', 'TABLE orders', target => 'fussy');
	RESET ROLE;
	REVOKE EXECUTE ON FUNCTION lent FROM PUBLIC;
	INSERT INTO orders VALUES (10);
	RAISE '%', (SELECT status FROM views WHERE view = 'feeding');
EXCEPTION WHEN raise_exception THEN
	RETURN SQLERRM;
END $$;
SELECT writer_passes(definition) FROM unnest(ARRAY[
	'CREATE TABLE fussy (n int); CREATE INDEX ON fussy (lent(n))',
	'CREATE DOMAIN checked int CHECK (lent(VALUE) > 0); CREATE TABLE fussy (n checked)',
	'CREATE TABLE fussy (n int); ALTER TABLE fussy ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON fussy USING (lent(n) > 0)',
	'CREATE TABLE fussy (n int); ALTER TABLE fussy ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON fussy USING (EXISTS (TABLE prices))',
	'CREATE TABLE fussy (n int) PARTITION BY LIST (lent(n)); CREATE TABLE one PARTITION OF fussy FOR VALUES IN (1)',
	'CREATE TABLE fussy (n int) PARTITION BY LIST (n); CREATE TABLE rest PARTITION OF fussy (CHECK (lent(n) > 0)) DEFAULT'
]) AS definition;

-- Any other error is the writer's.
ALTER TABLE copies ADD CHECK (n < 100);
INSERT INTO hits VALUES (100);

-- DROP OWNED names views, and keeps another role's history.
DROP VIEW sums, copying;
ALTER TABLE hits OWNER TO regress_calls_owner;
SELECT FROM create_view('kept', 'SELECT count(*) FROM hits', on_change => 'keep_history');
\set VERBOSITY default
DROP OWNED BY regress_calls_owner;
\set VERBOSITY terse
DROP OWNED BY regress_calls_owner CASCADE;
TABLE kept;

-- A new operator or function may suit a body better than PostgreSQL's own did.
CREATE TABLE numbers AS SELECT 4 AS n;
CREATE FUNCTION loose(int) RETURNS float8 IMMUTABLE LANGUAGE sql AS 'SELECT sqrt($1) + ($1 * 2::float4)';
CALL keep('loosely', 'SELECT sum(loose(n)) FROM numbers');
CREATE FUNCTION sqrt(int) RETURNS int IMMUTABLE RETURN 100;
SELECT verify();
CREATE FUNCTION times(int, float4) RETURNS int IMMUTABLE RETURN 1;
CREATE OPERATOR * (leftarg = int, rightarg = float4, function = times);
TABLE loosely;
DROP VIEW loosely;

-- A body may ask which labels an enum has, or build the name of what it calls.
ALTER TABLE wages DISABLE ROW LEVEL SECURITY;
CREATE TYPE size AS ENUM ('large');
CREATE FUNCTION sizes(int) RETURNS int IMMUTABLE RETURN cardinality(enum_range(NULL::size));
CREATE FUNCTION rate_4() RETURNS int IMMUTABLE RETURN 1;
CREATE FUNCTION rate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN EXECUTE format('SELECT rate_%s()', $1) INTO $1; RETURN $1; END $$;
CALL keep('sized', 'SELECT sum(sizes(n)) FROM numbers');
CALL keep('rated', 'SELECT sum(rate(n)) FROM numbers');
ALTER TYPE size ADD VALUE 'small';
SELECT verify();
CREATE OR REPLACE FUNCTION rate_4() RETURNS int IMMUTABLE RETURN 7;
TABLE sized UNION ALL TABLE rated;
DROP VIEW sized, rated;

-- Text search configurations and dictionaries.
CREATE TEXT SEARCH DICTIONARY words (TEMPLATE = simple);
CREATE TEXT SEARCH CONFIGURATION ours (COPY = simple);
CREATE TEXT SEARCH CONFIGURATION other (COPY = simple);
CREATE TABLE notes AS SELECT 'the cats' AS body;
SET default_text_search_config = 'live.ours';
CALL keep('named', $$SELECT to_tsvector('ours', body)::text, count(*) FROM notes GROUP BY 1$$);
CALL keep('unnamed', 'SELECT to_tsvector(body)::text, count(*) FROM notes GROUP BY 1');
ALTER TEXT SEARCH CONFIGURATION ours ALTER MAPPING FOR asciiword WITH words;
SELECT verify();
ALTER TEXT SEARCH DICTIONARY words (stopwords = english);
SELECT verify();
TABLE named;
DROP VIEW named, unnamed;
SELECT FROM create_view('old', $$SELECT count(*) FROM notes WHERE to_tsvector('ours', body) @@ 'cats'::tsquery$$,
						on_change => 'keep_history');
ALTER TEXT SEARCH CONFIGURATION other DROP MAPPING FOR asciiword;
ALTER TEXT SEARCH CONFIGURATION ours DROP MAPPING FOR asciiword;
DROP VIEW old;

-- The one that a view has stored is followed, and can go once no view has it.
SELECT FROM create_view('lengths', 'SELECT sum(length(concat(body))) FROM notes', on_change => 'keep_history');
RESET default_text_search_config;
INSERT INTO notes VALUES ('a');
ALTER TEXT SEARCH CONFIGURATION ours RENAME TO renamed;
INSERT INTO notes VALUES ('b');
DROP TEXT SEARCH CONFIGURATION renamed;
SELECT FROM alter_view('lengths', settings => '{"default_text_search_config": "simple"}');
DROP TEXT SEARCH CONFIGURATION renamed;
INSERT INTO notes VALUES ('c');
TABLE lengths;

-- Another role's view learns nothing of the session that refreshes it.
GRANT ALL ON SCHEMA live TO regress_calls_owner;
SET ROLE regress_calls_owner;
SELECT FROM create_view('asking', 'SELECT current_query()', refresh => 'MANUAL');
SELECT FROM create_view('listing', 'SELECT statement FROM pg_prepared_statements', refresh => 'MANUAL');
RESET ROLE;
SELECT current_query() FROM refresh_view('asking');
SELECT length(current_query) FROM asking;
SELECT FROM refresh_view('listing');
CALL clean_up();
DROP ROLE regress_calls_owner;
