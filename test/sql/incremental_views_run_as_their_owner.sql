-- A view's code, and a state table's, runs with its owner's rights and names, whoever sets it off.
CREATE ROLE regress_feed_owner;
CREATE ROLE regress_feed_writer;
CREATE ROLE regress_feed_reader;
CREATE SCHEMA feed AUTHORIZATION regress_feed_owner;
GRANT USAGE, CREATE ON SCHEMA feed TO PUBLIC;
SET search_path = feed, matview_ch;
\set SHOW_CONTEXT never

SET ROLE regress_feed_owner;
CREATE TABLE events (k text, n int);
CREATE TABLE totals (k text, n int, writer text DEFAULT current_user);
CREATE FUNCTION tell(a int, b int) RETURNS int LANGUAGE plpgsql STRICT AS $$
BEGIN
	RAISE NOTICE 'merging as %', current_user;
	RETURN a + b;
END $$;
CREATE AGGREGATE telling_sum(int) (SFUNC = tell, STYPE = int);
SELECT set_engine('totals', 'aggregating', order_by => 'k', merge_with => 'sum(n)');
SELECT create_view('totals_mv', target => 'totals', query => 'SELECT k, sum(n) AS n FROM events GROUP BY k');
GRANT INSERT ON events TO regress_feed_writer;
GRANT SELECT ON totals_mv TO regress_feed_reader;

-- INSERT on the source is enough to feed it, and SELECT on the view to read it.
SET ROLE regress_feed_writer;
INSERT INTO events VALUES ('a', 1);
INSERT INTO events VALUES ('a', 2), ('b', 4);
SET ROLE regress_feed_reader;
SELECT * FROM totals_mv ORDER BY k;

-- Nothing more is given away.
SELECT * FROM final(NULL::totals);
SELECT * FROM _mv_totals_final();
TABLE _mv_totals_inbox;
SELECT optimize('totals');
SELECT optimize('totals_mv');
SELECT set_engine('totals', 'plain');
SELECT rebuild_view('totals_mv', 'true');
CREATE TABLE mine (k text);
SELECT create_view('intruder', target => 'totals', query => 'TABLE mine');
SELECT create_view('intruder', target => 'mine', query => 'SELECT k FROM events');

-- A superuser's optimize runs the owner's aggregate as the owner.
RESET ROLE;
SELECT DISTINCT writer FROM totals;
SELECT set_engine('totals', merge_with => 'telling_sum(n)');
SELECT optimize('totals');
SELECT set_engine('totals', merge_with => 'sum(n)');

-- Code on the target finds the owner's function, not the writer's.
SET ROLE regress_feed_owner;
CREATE FUNCTION limit_of() RETURNS int LANGUAGE sql RETURN 100;
CREATE FUNCTION within_limit(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n < limit_of(); END';
ALTER TABLE totals ADD CHECK (within_limit(n));
RESET ROLE;
CREATE SCHEMA decoy;
GRANT USAGE ON SCHEMA decoy TO PUBLIC;
CREATE FUNCTION decoy.limit_of() RETURNS int LANGUAGE sql RETURN 0;
SET search_path = decoy, feed;
INSERT INTO events VALUES ('b', 8);
SET search_path = feed, matview_ch;

-- The owner must go on having the right to write the target, and meet its policies.
ALTER TABLE totals OWNER TO regress_feed_reader;
INSERT INTO events VALUES ('b', 16);
GRANT INSERT, SELECT ON totals TO regress_feed_owner;
TABLE totals_mv;
SELECT accept_view('totals_mv');
INSERT INTO events VALUES ('b', 16);
ALTER TABLE totals ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_b ON totals USING (k = 'b');
INSERT INTO events VALUES ('b', 32);
INSERT INTO events VALUES ('a', 32);
SELECT optimize('totals');
SELECT k, n FROM totals ORDER BY k;
TABLE totals_mv;
SELECT rebuild_view('totals_mv', 'true');

-- A blanket grant shows no key that a policy hides.
INSERT INTO totals VALUES ('secret', 1);
GRANT SELECT ON ALL TABLES IN SCHEMA feed TO regress_feed_writer;
SET ROLE regress_feed_writer;
TABLE _mv_totals_inbox;
SELECT k FROM _mv_totals_final();
SELECT _mv_totals_block();
RESET ROLE;

-- A row_filter stays on the view when the engine changes.
ALTER TABLE totals DISABLE ROW LEVEL SECURITY;
SELECT alter_view('totals_mv', row_filter => 'k = ''a''');
SELECT set_engine('totals', 'replacing', order_by => 'k');
ALTER TABLE totals DROP CONSTRAINT totals_n_check, ALTER n TYPE bigint;
TABLE totals_mv;

-- Partitions that another role made are merged and expired through their parent.
CREATE TABLE days (day date, k int, n int) PARTITION BY RANGE (day);
ALTER TABLE days OWNER TO regress_feed_owner;
SELECT set_engine('days', 'summing', order_by => 'day, k', ttl => 'day + 1');
CREATE TABLE days_old PARTITION OF days FOR VALUES FROM (MINVALUE) TO ('2001-01-01');
CREATE TABLE days_new PARTITION OF days DEFAULT PARTITION BY HASH (k);
CREATE TABLE days_0 PARTITION OF days_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE days_1 PARTITION OF days_new FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO days SELECT day, k, k FROM unnest('{2000-01-01,2999-01-01,NULL}'::date[]) day, generate_series(1, 3) k, generate_series(1, 2);
SELECT optimize('days');
SELECT tableoid::regclass, extract(year FROM day), k, n FROM days ORDER BY 2, 3;

SET client_min_messages = warning;
DROP SCHEMA feed, decoy CASCADE;
DROP ROLE regress_feed_owner, regress_feed_writer, regress_feed_reader;
