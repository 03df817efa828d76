# Creating, changing and dropping a live view, and changing its partitions,
# while others write and merge.

setup
{
	CREATE TABLE events (k int, v int) PARTITION BY LIST (k);
	CREATE INDEX ON events (k);
	CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE events_2 (k int, v int);
	INSERT INTO events VALUES (1, 1), (1, 2);
	INSERT INTO events_2 VALUES (2, 100);
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE IF EXISTS events, events_2 CASCADE;
}

session writer
step w_begin	{ BEGIN; }
step w_insert	{ INSERT INTO events VALUES (1, 10); }
step w_direct	{ INSERT INTO events_1 VALUES (1, 20); }
step w_delete	{ DELETE FROM events WHERE v = 2; }
step w_commit	{ COMMIT; }

session admin
setup			{ SET client_min_messages = warning; }
step begin		{ BEGIN; }
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM events; }
step create		{ SELECT FROM matview_ch.create_view('totals', 'SELECT sum(v), max(v) FROM events'); }
step alter		{ SELECT FROM matview_ch.alter_view('totals', query => 'SELECT sum(v), max(v), count(*) FROM events'); }
step rebuild	{ SELECT FROM matview_ch.rebuild_view('totals'); }
step attach		{ ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2); }
step truncate	{ TRUNCATE events; }
step drop		{ DROP VIEW totals; }
step own_read	{ SELECT sum, max FROM totals; }
step commit		{ COMMIT; }

session other
step o_begin	{ BEGIN; }
step o_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step o_merge	{ SELECT FROM matview_ch.optimize('totals'); }
step o_read		{ SELECT sum, max FROM totals; }
step o_commit	{ COMMIT; }
step compare	{ SELECT sum, max FROM totals UNION ALL SELECT sum(v), max(v) FROM events; }
step leftovers	{ SELECT count(*) FROM pg_class WHERE relname LIKE '\_mv\_totals%'; }

# Creation waits out earlier writers, and later ones wait for it.
permutation w_begin w_direct create w_commit compare
permutation begin create w_insert commit compare

# A job takes a fresh snapshot, whatever its transaction's.
permutation snapshot w_insert create commit compare
permutation create snapshot w_insert o_merge rebuild own_read commit compare

# A snapshot older than the view gets an error, not an empty result.
permutation o_snapshot create o_read o_commit

# Each row goes through exactly one query.
permutation create w_begin w_insert alter w_direct w_commit compare
permutation create w_insert begin alter w_direct commit compare

# Jobs take turns.
permutation create w_insert o_begin o_merge rebuild w_direct o_commit compare

# A job that recomputes does not see half of an ATTACH.
permutation create w_delete begin attach o_merge commit compare
permutation create w_delete o_begin o_merge attach o_commit compare

# TRUNCATE does not wait for the view's readers.
permutation create o_begin o_read truncate o_read o_commit w_insert compare

permutation create w_insert o_begin o_merge drop o_commit w_insert leftovers
permutation create w_begin w_insert drop w_direct w_commit leftovers
