# While a command on a view waits for a long transaction, other writers and readers go on.

setup
{
	CREATE TABLE events (k varchar(5), v int);
	SELECT FROM matview_ch.create_view('totals', 'SELECT k, sum(v) FROM events GROUP BY 1');
	CREATE TABLE kinds (k text PRIMARY KEY, name text);
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE events, kinds CASCADE;
}

session long
step l_write	{ BEGIN; INSERT INTO events VALUES ('a', 1); }
step l_kind		{ BEGIN; INSERT INTO kinds VALUES ('a', 'x'); }
step l_read		{ BEGIN; TABLE totals; }
step l_dump		{ BEGIN; LOCK events, _mv_totals_rows IN ACCESS SHARE MODE; }
step l_more		{ TABLE totals; }
step l_commit	{ COMMIT; }

session admin
setup			{ SET client_min_messages = warning; }
step create		{ DO $$ BEGIN PERFORM matview_ch.create_view('counts', 'SELECT count(*) FROM events'); END $$; }
step replace	{ DO $$ BEGIN PERFORM matview_ch.alter_view('totals', query => 'SELECT k, sum(2 * v) FROM events GROUP BY 1'); END $$; }
step rename		{ ALTER VIEW totals RENAME TO sums; }
step retype		{ ALTER TABLE events ALTER k TYPE text; }
step drop		{ DROP VIEW totals; }
step widen		{ ALTER TABLE events ALTER v TYPE bigint; }
step join		{ DO $$ BEGIN PERFORM matview_ch.alter_view('totals', query => 'SELECT k, sum(v) FROM events FULL JOIN kinds USING (k) GROUP BY 1'); END $$; }
step convert	{ DO $$ BEGIN PERFORM matview_ch.create_view('totals', 'SELECT k, sum(v) FROM events GROUP BY 1', refresh => 'MANUAL', or_replace => true); END $$; }
step impatient	{ SET lock_timeout = '10ms'; }
step patient	{ RESET lock_timeout; }
step counts		{ TABLE counts; }

session other
step write		{ INSERT INTO events VALUES ('a', 10); }
step read		{ TABLE totals; }

permutation l_write create write l_commit counts

# The long transaction goes on to use the view, which the command must not have taken meanwhile.
permutation l_write replace write read l_more l_commit read
permutation l_write retype write read l_more l_commit read
permutation l_read replace write read l_commit read
permutation l_write rename write read l_commit
permutation l_write drop write l_commit

# Nor does it hold some of its locks while it waits for the others.
permutation l_kind join write read l_commit read
permutation join l_kind widen write read l_commit read
permutation l_write convert read l_commit read

# pg_dump locks the view's tables, and not the view.
permutation l_dump replace write read l_commit read
permutation l_dump rename write read l_commit
permutation create l_dump drop write l_commit

# The caller's own limit holds.
permutation l_write impatient create(*) patient l_commit
