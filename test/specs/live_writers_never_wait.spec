# Writers of one group wait neither for each other nor for a job, and none of
# them fails to serialize.  A step that waited would show as <waiting ...>.

setup
{
	CREATE TABLE events (id int PRIMARY KEY, k int, v int);
	CREATE INDEX ON events (k);
	INSERT INTO events VALUES (1, 1, 1), (2, 1, 2), (3, 1, 3);
	SELECT FROM matview_ch.create_view('totals', 'SELECT k, count(*), sum(v), max(v) FROM events GROUP BY k');
}

teardown
{
	DROP VIEW totals;
	DROP TABLE events;
}

session a
step a_committed	{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_repeatable	{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_serializable	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_insert	{ INSERT INTO events VALUES (4, 1, 10); }
step a_delete	{ DELETE FROM events WHERE id = 3; }
step a_read		{ TABLE totals; }
step a_commit	{ COMMIT; }

session b
step b_committed	{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_repeatable	{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_serializable	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_insert	{ INSERT INTO events VALUES (5, 1, 0); }
step b_delete	{ DELETE FROM events WHERE id = 2; }
step b_commit	{ COMMIT; }

session job
step job_begin	{ BEGIN; }
step merge		{ SELECT FROM matview_ch.optimize('totals'); }
step rebuild	{ SELECT FROM matview_ch.rebuild_view('totals'); }
step job_commit	{ COMMIT; }
step compare	{ TABLE totals UNION ALL SELECT k, count(*), sum(v), max(v) FROM events GROUP BY k; }

permutation a_committed b_committed a_insert b_insert a_read b_commit a_commit compare
permutation a_repeatable b_repeatable a_insert b_insert b_commit a_read a_commit compare
permutation a_serializable b_serializable a_insert b_insert merge b_commit merge a_commit compare

# Each deletes what the other would take for the new maximum.
permutation a_repeatable b_repeatable a_delete b_delete a_commit b_commit compare merge compare

# A transaction that writes before a job and commits after it.
permutation a_committed a_insert b_delete merge a_commit compare merge compare
permutation a_committed a_insert job_begin rebuild b_insert a_delete a_commit job_commit compare merge compare

# An old snapshot stays right across jobs.
permutation b_insert a_repeatable a_read b_delete merge a_read rebuild a_delete a_read a_commit compare
