# A reader of a live view gets what a reader of its query gets, while the source
# is rewritten, a partition comes or goes, or a function is replaced.

setup
{
	CREATE TABLE events (part int, v int, spare int) PARTITION BY LIST (part);
	CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
	INSERT INTO events VALUES (1, 1), (1, 2), (1, 3), (2, 0);
	SELECT FROM matview_ch.create_view('totals', 'SELECT count(*), sum(v), max(v) FROM events');
	CREATE TABLE events_3 AS SELECT 3 AS part, 100 AS v, 0 AS spare;
	CREATE FUNCTION band(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE IF EXISTS events, events_2, events_3 CASCADE;
	DROP FUNCTION band;
}

session admin
step begin		{ BEGIN; }
step delete		{ DELETE FROM events WHERE v = 3; }
step rewrite	{ ALTER TABLE events ALTER spare TYPE bigint; }
step commit		{ COMMIT; }
step detach		{ ALTER TABLE events DETACH PARTITION events_2 CONCURRENTLY; }
step attach		{ ALTER TABLE events ATTACH PARTITION events_3 FOR VALUES IN (3); }
step banded		{ SELECT FROM matview_ch.create_view('bands', 'SELECT band(part), sum(v), max(v) FROM events GROUP BY 1'); }
step replace	{ CREATE OR REPLACE FUNCTION band(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN -$1; END'; }
step history	{ SELECT FROM matview_ch.create_view('kept', 'SELECT sum(v) FROM events', on_change => 'keep_history'); }
step drop		{ SET client_min_messages = warning; DROP TABLE events CASCADE; RESET client_min_messages; }
step grant		{ GRANT USAGE ON SCHEMA public TO pg_monitor; GRANT SELECT ON events TO pg_monitor; }
step rollback	{ ROLLBACK; }
step unkeep		{ DROP VIEW kept; }

session writer
step w_insert	{ INSERT INTO events SELECT 2, 100 FROM pg_advisory_xact_lock(1); }

session report
step r_begin	{ BEGIN; SELECT count(*) FROM events; }
step r_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step r_read		{ TABLE totals; }
step r_waits	{ SELECT (SELECT 1 FROM pg_advisory_xact_lock(1)) AS one, (SELECT sum FROM totals), (SELECT max FROM totals); }
step r_bands	{ SELECT (SELECT 1 FROM pg_advisory_xact_lock(1)) AS one, (SELECT sum(sum) + max(max) FROM bands); }
step r_insert	{ INSERT INTO events VALUES (1, 10); }
step r_kept		{ TABLE kept; }
step r_commit	{ COMMIT; }

session reader
step hold		{ SELECT FROM pg_advisory_lock(1); }
step release	{ SELECT FROM pg_advisory_unlock(1); }
step read		{ TABLE totals; }
step merge		{ SELECT FROM matview_ch.optimize('totals'); }
step share		{ GRANT USAGE ON SCHEMA matview_ch TO PUBLIC; GRANT SELECT ON totals TO pg_signal_backend; }
step compare	{ TABLE totals UNION ALL SELECT count(*), sum(v), max(v) FROM events; }

# The maximum must be recomputed from the source, which an older snapshot would find empty.
permutation delete begin rewrite read commit
permutation delete r_snapshot rewrite r_read r_commit

# A writer from before the detach still routes its row to the leaving partition.
permutation r_begin hold w_insert detach merge compare release compare merge compare r_commit compare

# Groups that a statement recomputes must not see more than its stored ones.
permutation delete hold r_waits attach release compare
permutation banded delete hold r_bands replace release

# A drop waits for a user of the table before it takes any view from that user.
permutation history r_begin drop r_insert r_kept r_commit r_kept unkeep

# Grants that change nothing about a view's parts do not wait for each other.
permutation begin grant share rollback
