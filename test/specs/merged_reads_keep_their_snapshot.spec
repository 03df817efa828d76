# What is merged on reading agrees with the reader's snapshot, also when a statement
# has to come back to a row that it has joined.

setup
{
	CREATE TABLE events (k int, n int);
	SELECT matview_ch.create_view('totals', 'SELECT k, sum(n) AS n FROM events GROUP BY k');
	CREATE TABLE parts (k int, note text, n bigint) PARTITION BY LIST (k);
	CREATE TABLE parts_1 (n bigint, k int, note text);
	ALTER TABLE parts ATTACH PARTITION parts_1 DEFAULT;
	SELECT matview_ch.set_engine('parts', 'summing', order_by => 'k');
	INSERT INTO events VALUES (1, 1), (1, 2), (2, 5);
	INSERT INTO parts VALUES (1, 'x', 10), (1, 'x', 20), (2, 'y', 50);
	CREATE TABLE accounts AS SELECT k, 0::bigint AS n FROM generate_series(1, 2) AS k;
	CREATE TABLE late AS SELECT 1 AS k, n FROM generate_series(1, 3) AS n;
}
teardown { DROP VIEW totals; DROP TABLE events, parts, accounts, late; }

session writer
step w_update { BEGIN; UPDATE accounts SET n = n + 100; }
step w_commit { COMMIT; }
step w_engine { SELECT matview_ch.set_engine('late', 'summing', order_by => 'k'); }
step w_lock { BEGIN; SELECT n FROM late WHERE n = 3 FOR UPDATE; }

session reader
step r_live { UPDATE accounts AS a SET n = a.n + t.n FROM totals AS t WHERE t.k = a.k; }
step r_state { UPDATE accounts AS a SET n = a.n + t.n FROM matview_ch.final(NULL::parts) AS t WHERE t.k = a.k; }
step r_show { SELECT * FROM accounts ORDER BY k; }
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM accounts; }
step r_late { SELECT * FROM matview_ch.final(NULL::late); }
step r_optimize { SELECT matview_ch.optimize('late'); SELECT * FROM late ORDER BY n; }
step r_commit { COMMIT; }

permutation w_update r_live w_commit r_show
permutation w_update r_state w_commit r_show

# The inbox is newer than the snapshot, and so seems empty.
permutation r_snapshot w_engine r_late r_commit

# A merge leaves out the row that is locked, and the key stays unmerged.
permutation w_engine w_lock r_optimize r_late w_commit r_optimize
