# Creating, altering and rebuilding an incremental view while its source is written.

setup
{
	CREATE TABLE events (k int, n int);
	CREATE TABLE totals (k int, n bigint);
	SELECT matview_ch.set_engine('totals', 'summing', order_by => 'k');
	INSERT INTO events VALUES (1, 1);
}
teardown { DROP VIEW summed; DROP TABLE events, totals; }

session writer
step w_begin { BEGIN; }
step w_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step w_insert { INSERT INTO events VALUES (1, 10); }
step w_commit { COMMIT; }
step w_optimize { SELECT matview_ch.optimize('totals'); }

session admin
setup { SET client_min_messages = error; }
step a_begin { BEGIN; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step a_create
{
	SELECT matview_ch.create_view('summed', 'SELECT k, sum(n) AS n FROM events GROUP BY k',
								  target => 'totals', populate => true);
}
step a_alter { SELECT matview_ch.alter_view('summed', query => 'SELECT k, 100 * sum(n) AS n FROM events GROUP BY k'); }
step a_rebuild { SELECT matview_ch.rebuild_view('summed', 'true'); }
step a_insert { INSERT INTO events VALUES (1, 100); }
step a_commit { COMMIT; }
step a_show { TABLE summed; }

# Creation waits out a writer, and counts its row even under an older snapshot.
permutation a_snapshot w_begin w_insert a_create w_commit a_commit a_show

# A writer that comes during creation feeds the view.
permutation a_begin a_create w_insert a_commit a_show

# Two writers on one key neither wait nor fail.
permutation a_create w_serializable a_serializable w_insert a_insert w_insert w_commit a_commit a_show

# One insert goes through the old query, and one through the new.
permutation a_create w_begin w_insert a_begin a_alter w_commit w_insert a_commit a_show

# A rebuild and a writer do not wait for each other.
permutation a_create w_begin w_insert a_begin a_rebuild w_commit w_insert a_commit a_show

# A merge waits for a rebuild, whose snapshot is its own.
permutation a_create a_snapshot w_insert w_optimize a_rebuild w_insert w_optimize a_commit a_show
