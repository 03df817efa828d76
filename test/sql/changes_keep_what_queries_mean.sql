-- A change of type, query or kind leaves each query meaning what was written, or is refused.
-- The second expected file is for a server that does not preload the library.
SELECT current_setting('shared_preload_libraries') !~ 'matview_ch' AS lacks_statements \gset
\if :lacks_statements
\quit
\endif
CREATE SCHEMA meant;
CREATE SCHEMA meant_ops;
SET search_path = meant, matview_ch;
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE ROLE regress_meant_reader;

-- A view that reads a changed one by two ways
CREATE TABLE parts (code varchar(9), size int, price float8, state varchar(9) DEFAULT 'new');
INSERT INTO parts VALUES ('8', 1, 1), ('8', 2, 2), ('11', 3, 4);
CREATE MATERIALIZED VIEW stock WITH (matview_ch.live) AS
	SELECT code, sum(size) AS size, count(*) AS n, sum(price) AS price FROM parts GROUP BY 1;
CREATE VIEW both_ways AS SELECT code, n, size FROM stock;
CREATE VIEW sizes AS SELECT code, size FROM stock;
CREATE OR REPLACE VIEW both_ways AS SELECT stock.code, n, sizes.size FROM stock JOIN sizes ON sizes.code = stock.code;
CREATE VIEW thirds AS SELECT code, n / 3 AS third FROM both_ways;
CREATE OR REPLACE VIEW stock AS
	SELECT count(*) AS n, sum(size::numeric) AS size, sum(price) AS price, code FROM parts GROUP BY code;
SELECT * FROM thirds JOIN both_ways USING (code) ORDER BY 1;
DROP VIEW thirds, both_ways, sizes;

-- An index stays on its column, however that is computed.
CREATE INDEX stock_n ON stock (n);
CREATE OR REPLACE VIEW stock AS
	SELECT 2 * count(*) AS n, sum(size::numeric) AS size, sum(price) AS price, code FROM parts GROUP BY code;
SELECT pg_get_indexdef('stock_n'::regclass, 1, true);

-- One of PostgreSQL's own that joins it lists even the columns that it does not use.
CREATE MATERIALIZED VIEW pairs AS SELECT count(*) FROM stock CROSS JOIN generate_series(1, 2);
CREATE OR REPLACE VIEW stock AS SELECT count(*) AS n FROM parts;
DROP MATERIALIZED VIEW pairs, stock;

-- The casts that the parser added are not the query's.
\set query 'SELECT max(code) AS code, sum(round(size)) AS size, sum(size / 2) AS half FROM parts WHERE state = ''new'''
SELECT create_view('summed', :'query');
SELECT create_view('copied', :'query', refresh => 'MANUAL');
CREATE TYPE state AS ENUM ('new', 'used');
ALTER TABLE parts ALTER code TYPE int USING code::int, ALTER size TYPE numeric,
	ALTER state DROP DEFAULT, ALTER state TYPE state USING state::state;
INSERT INTO parts VALUES (1, 0.5, 0, 'new');
REFRESH MATERIALIZED VIEW copied;
TABLE summed UNION ALL TABLE copied UNION ALL :query;
DROP VIEW summed, copied;

-- Labels and lists fit another enum, and text.
\set query 'SELECT count(*) FILTER (WHERE state = ''new''), sum(size) FROM parts WHERE state IN (''new'', ''used'')'
SELECT create_view('labelled', :'query', on_change => 'keep_history');
SELECT create_view('others', $$SELECT code, state FROM parts WHERE state NOT IN ('new', 'used')$$);
CREATE TYPE more_states AS ENUM ('used', 'it''s old', 'new');
ALTER TABLE parts ALTER state TYPE varchar(9);
ALTER TABLE parts ALTER state TYPE state USING state::state;
ALTER TABLE parts ALTER state TYPE more_states USING state::text::more_states;
INSERT INTO parts VALUES (2, 100, 0, 'it''s old');
TABLE labelled UNION ALL :query;
TABLE others;
DROP VIEW others, labelled;

-- An index gets the plan that it needs.
CREATE MATERIALIZED VIEW ranked AS SELECT code, rank() OVER (ORDER BY sum(size)) FROM parts GROUP BY 1;
CREATE INDEX ranked_rank ON ranked (rank);
ALTER MATERIALIZED VIEW ranked SET (matview_ch.live);
SELECT 'ranked_rank'::regclass, code FROM ranked WHERE rank = 1;
DROP VIEW ranked;

-- USING keeps its operator under another search_path.
CREATE DOMAIN meant_ops.caseless AS text;
CREATE FUNCTION meant_ops.alike(meant_ops.caseless, meant_ops.caseless) RETURNS boolean IMMUTABLE RETURN lower($1) = lower($2);
CREATE OPERATOR meant_ops.= (function = meant_ops.alike, leftarg = meant_ops.caseless, rightarg = meant_ops.caseless);
SET search_path = meant, meant_ops, matview_ch;
CREATE TABLE upper AS SELECT 'X'::caseless AS name;
CREATE TABLE lower AS SELECT 'x'::caseless AS name;
\set query 'SELECT count(*) AS n FROM upper JOIN lower USING (name)'
CREATE MATERIALIZED VIEW cores AS :query;
SELECT create_view('ours', :'query', refresh => 'MANUAL'), create_view('filtered', :'query', refresh => 'MANUAL');
SET search_path = meant, matview_ch;
ALTER MATERIALIZED VIEW cores SET (matview_ch.live);
ALTER MATERIALIZED VIEW ours SET (matview_ch.live);
ALTER MATERIALIZED VIEW filtered SET (matview_ch.row_filter = 'true');
ALTER MATERIALIZED VIEW filtered SET (matview_ch.live);
SELECT * FROM cores, ours, filtered;

-- What another kind cannot take along
CREATE TABLE notes (id int PRIMARY KEY, tag varchar(4), words int);
INSERT INTO notes VALUES (1, 'a', 10), (2, 'a', 20);
\set query 'SELECT tag, sum(words) AS words FROM notes GROUP BY 1'
CREATE MATERIALIZED VIEW tags AS :query;
CREATE VIEW places AS SELECT ctid AS place FROM tags;
ALTER MATERIALIZED VIEW tags SET (matview_ch.live);
DROP MATERIALIZED VIEW tags CASCADE;
CREATE TABLE tag_words (tag text, words bigint);
SELECT create_view('tags', :'query', refresh => 'MANUAL', target => 'tag_words');
SELECT create_view('later', 'SELECT 1 AS one', refresh => 'EVERY 1 DAY DEPENDS ON tags');
CREATE INDEX ON tags ((meant.tags.words + 1)) WHERE tags.words > 0;
ALTER MATERIALIZED VIEW tags SET (matview_ch.live);
DROP VIEW later;
ALTER MATERIALIZED VIEW tags SET (matview_ch.live);

-- Types change under the plans of views in slices, and under an owner who has lost a privilege.
SELECT create_view('copy', :'query', refresh => 'MANUAL'),
	create_view('on_live', 'SELECT tag, array_agg(words) FROM tags GROUP BY 1'),
	create_view('on_copy', 'SELECT tag, array_agg(words) FROM copy GROUP BY 1'),
	create_view('on_rows', 'SELECT tag, max(to_jsonb(notes)::text) FROM notes GROUP BY 1');
GRANT ALL ON SCHEMA meant TO regress_meant_reader;
GRANT SELECT ON tags TO regress_meant_reader;
SET ROLE regress_meant_reader;
SELECT create_view('theirs', 'TABLE tags', refresh => 'MANUAL');
RESET ROLE;
REVOKE SELECT ON tags FROM regress_meant_reader;
ALTER TABLE notes ALTER tag TYPE varchar(20);
ALTER TABLE notes ALTER id TYPE bigint, ALTER words TYPE numeric;
INSERT INTO notes VALUES (5000000000, 'much longer', 0.5);
CREATE OR REPLACE VIEW copy AS SELECT tag, sum(words)::float8 AS words FROM notes GROUP BY 1;
SELECT * FROM on_live JOIN on_copy USING (tag) JOIN on_rows USING (tag) ORDER BY 1;
TABLE theirs;
REFRESH MATERIALIZED VIEW theirs;

-- An owner who can no longer name what a view uses stops the change, and gets no other operator.
REVOKE ALL ON SCHEMA meant FROM regress_meant_reader;
ALTER TABLE notes ALTER tag TYPE text;
GRANT ALL ON SCHEMA meant TO regress_meant_reader;
SET search_path = meant, meant_ops, matview_ch;
CREATE VIEW plain AS SELECT tag FROM tags, upper JOIN lower USING (name);
GRANT SELECT ON tags, upper, lower TO regress_meant_reader;
ALTER VIEW plain OWNER TO regress_meant_reader;
ALTER TABLE notes ALTER tag TYPE text;
GRANT USAGE ON SCHEMA meant_ops TO regress_meant_reader;
ALTER TABLE notes ALTER tag TYPE text;
SELECT tag, pg_typeof(tag) FROM plain ORDER BY 1;

-- A list after IN has the type of what it tests: in our views, and in a plain one that is read anew.
CREATE TABLE doses (id int, dose real, code char(3));
INSERT INTO doses VALUES (1, 0.1, 'a'), (2, 0.2, 'b'), (3, 0.5, 'c');
CREATE VIEW usual AS SELECT id FROM doses WHERE dose IN (0.1, 0.2);
CREATE MATERIALIZED VIEW through WITH (matview_ch.live) AS SELECT sum(id) FROM usual;
CREATE MATERIALIZED VIEW direct WITH (matview_ch.live) AS
	SELECT sum(id) FILTER (WHERE dose IN (0.1, 0.2)) AS by_dose, sum(id) FILTER (WHERE code IN ('a '::text, 'b '::text)) AS by_code FROM doses;
SELECT * FROM through, direct;
ALTER TABLE doses ALTER id TYPE bigint;
SELECT * FROM through, direct;

DROP SCHEMA meant, meant_ops CASCADE;
DROP ROLE regress_meant_reader;
