# A reader of a live view gets what a reader of its query gets, while the source
# is rewritten or a partition is detached concurrently.

setup
{
	CREATE TABLE events (part int, v int, spare int) PARTITION BY LIST (part);
	CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
	INSERT INTO events VALUES (1, 1), (1, 2), (1, 3), (2, 0);
	SELECT FROM matview_ch.create_view('totals', 'SELECT count(*), sum(v), max(v) FROM events');
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE IF EXISTS events, events_2 CASCADE;
}

session admin
step begin		{ BEGIN; }
step delete		{ DELETE FROM events WHERE v = 3; }
step rewrite	{ ALTER TABLE events ALTER spare TYPE bigint; }
step commit		{ COMMIT; }
step detach		{ ALTER TABLE events DETACH PARTITION events_2 CONCURRENTLY; }

session writer
step w_insert	{ INSERT INTO events SELECT 2, 100 FROM pg_advisory_xact_lock(1); }

session report
step r_begin	{ BEGIN; SELECT count(*) FROM events; }
step r_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step r_read		{ TABLE totals; }
step r_commit	{ COMMIT; }

session reader
step hold		{ SELECT FROM pg_advisory_lock(1); }
step release	{ SELECT FROM pg_advisory_unlock(1); }
step read		{ TABLE totals; }
step merge		{ SELECT FROM matview_ch.optimize('totals'); }
step compare	{ TABLE totals UNION ALL SELECT count(*), sum(v), max(v) FROM events; }

# The maximum must be recomputed from the source, which an older snapshot would find empty.
permutation delete begin rewrite read commit
permutation delete r_snapshot rewrite r_read r_commit

# A writer from before the detach still routes its row to the leaving partition.
permutation r_begin hold w_insert detach merge compare release compare merge compare r_commit compare
