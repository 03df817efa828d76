# While a command on a view waits for a long transaction, other writers and readers go on.

setup
{
	CREATE TABLE events (k varchar(5), v int);
	SELECT FROM matview_ch.create_view('totals', 'SELECT k, sum(v) FROM events GROUP BY 1');
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE events CASCADE;
}

session long
step l_write	{ BEGIN; INSERT INTO events VALUES ('a', 1); }
step l_read		{ BEGIN; TABLE totals; }
step l_more		{ TABLE totals; }
step l_commit	{ COMMIT; }

session admin
step create		{ CREATE MATERIALIZED VIEW counts WITH (matview_ch.live) AS SELECT count(*) FROM events; }
step replace	{ CREATE OR REPLACE VIEW totals AS SELECT k, sum(2 * v) FROM events GROUP BY 1; }
step rename		{ ALTER MATERIALIZED VIEW totals RENAME TO sums; }
step retype		{ ALTER TABLE events ALTER k TYPE text; }
step drop		{ DROP MATERIALIZED VIEW totals; }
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

# The caller's own limit holds.
permutation l_write impatient create(*) patient l_commit
