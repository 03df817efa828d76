# A refresh in a session keeps no reader waiting, and shows none a mixed table.

setup
{
	CREATE TABLE src AS SELECT i AS k, 1 AS version FROM generate_series(1, 3) i;
	SELECT matview_ch.create_view('v', 'TABLE src', refresh => 'MANUAL');
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE src CASCADE;
}

session reader
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step read		{ SELECT * FROM v ORDER BY k; }
step r_refresh	{ SELECT matview_ch.refresh_view('v'); }
step r_commit	{ COMMIT; }

session refresher
step begin		{ BEGIN; }
step refresh	{ SELECT matview_ch.refresh_view('v'); }
step commit		{ COMMIT; }

session other
step change		{ UPDATE src SET version = version + 1 WHERE k > 1; }
step o_refresh	{ SELECT matview_ch.refresh_view('v'); }
step drop		{ DROP VIEW v; }
step leftovers	{ SELECT relname FROM pg_class WHERE relname LIKE '\_mv\_v\_%'; }

# Old rows until the commit, and for as long as an old snapshot lasts.
permutation change begin refresh read snapshot commit read r_commit read

# Refreshes take turns, and the second sees what the first wrote.  Writers wait for neither.
permutation change begin refresh change o_refresh commit read

# A refresh reads the sources as they are now, not as the caller's snapshot has them.
permutation snapshot change r_refresh read r_commit

# But a caller whose snapshot has missed a refresh could not read the result as a whole.
permutation snapshot change refresh change r_refresh r_commit read

# A drop waits for a refresh.
permutation change begin refresh drop commit leftovers
