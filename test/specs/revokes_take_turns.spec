# Transactions that revoke privileges around one view wait for each other, and do not deadlock.

setup
{
	CREATE ROLE regress_turns;
	CREATE TABLE hits (n int);
	SELECT FROM matview_ch.create_view('total', 'SELECT sum(n) FROM hits');
	GRANT SELECT ON hits, total TO regress_turns;
}

teardown
{
	DROP VIEW total;
	DROP TABLE hits;
	DROP ROLE regress_turns;
}

session a
setup			{ BEGIN; }
step a_insert	{ REVOKE INSERT ON hits FROM regress_turns; }
step a_select	{ REVOKE SELECT ON hits FROM regress_turns; }
step a_commit	{ COMMIT; }

session b
setup			{ BEGIN; }
step b_insert	{ REVOKE INSERT ON total FROM regress_turns; }
step b_select	{ REVOKE SELECT ON total FROM regress_turns; }
step b_commit	{ COMMIT; SELECT has_table_privilege('regress_turns', '_mv_total_rows', 'SELECT'); }

permutation a_insert b_insert a_select a_commit b_select b_commit
