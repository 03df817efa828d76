# A merge never waits for a writer, an insert never waits for a merge, and every
# snapshot has the right totals.

setup
{
	CREATE TABLE totals (k int, n int);
	SELECT matview_ch.set_engine('totals', 'summing', order_by => 'k');
	INSERT INTO totals VALUES (1, 1), (1, 2), (2, 10), (2, 20);
}
teardown { DROP TABLE IF EXISTS totals; }

session writer
step w_begin { BEGIN; }
step w_insert { INSERT INTO totals VALUES (1, 4); }
step w_update { UPDATE totals SET n = 5 WHERE n = 1; }
step w_delete { DELETE FROM totals WHERE k = 1; }
step w_commit { COMMIT; }
step w_drop { DROP TABLE totals; SELECT count(*) AS parts FROM pg_class WHERE relname ~ '^_mv_totals'; }
step w_optimize { SELECT matview_ch.optimize('totals'); }

session merger
setup { RESET matview_ch.merge_batch_rows; }
step m_begin { BEGIN; }
step m_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM totals; }
step m_small_steps { SET matview_ch.merge_batch_rows = 1; }
step m_optimize { SELECT matview_ch.optimize('totals'); }
step m_show { SELECT * FROM totals ORDER BY k, n; }
step m_commit { COMMIT; }

# A row that commits after a merge has passed is merged by the next.
permutation w_begin w_insert m_optimize w_commit m_show m_optimize m_show

# An insert during a merge.
permutation m_begin m_optimize w_insert m_commit m_optimize m_show

# A key with a row that is being changed waits its turn, and holds up no other.
permutation w_begin w_update m_small_steps m_optimize m_show w_commit m_optimize m_show

# A DELETE that overlaps a merge removes the merged row.
permutation m_begin m_optimize w_delete m_commit m_show

# Two merges take turns.
permutation m_begin m_optimize w_optimize m_commit m_show

# Under an old snapshot, a merge neither fails nor shows a row twice.
permutation m_snapshot w_optimize w_insert m_optimize m_show m_commit m_optimize m_show

# A drop waits for a merge, and leaves nothing.
permutation m_begin m_optimize w_drop m_commit
