# Workers run what is due, and one view's trouble is no other's.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(sql sql_error wait_until becomes_true);
use Test::More;
use WorkerTest qw(start_worker_node wait_for_status wait_for_gate);

my $node = start_worker_node('main', conf => 'matview_ch.max_workers = 2');
my $session = $node->background_psql('postgres');

sub refresh_field
{
	my ($view, $fields) = @_;
	return sql($node, "SELECT $fields FROM view_refreshes WHERE view = '$view'");
}

sub hold_refresh
{
	my ($view) = @_;
	sql($node, "INSERT INTO closed VALUES ('$view'); SELECT refresh_view('$view', wait => false)");
	wait_for_gate($node, $view);
	return;
}

sql($node, <<~'SQL');
	CREATE TABLE numbers AS SELECT generate_series(1, 100) AS n;
	SELECT create_view('ticks', 'SELECT now() AS t', 'EVERY 1 SECOND APPEND', wait => false);
	SELECT create_view('tocks', 'SELECT count(*) FROM ticks', 'DEPENDS ON ticks', wait => false);
	SELECT create_view('broken', 'SELECT n / 0 AS n FROM numbers', wait => false, refresh =>
		'EVERY 1 YEAR SETTINGS refresh_retries = 3, refresh_retry_initial_backoff_ms = 20');
	SELECT create_view(name, format('SELECT gate(%L) AS n', name), 'MANUAL APPEND', populate => false)
	FROM unnest('{a, b}'::text[]) AS name;
	CREATE TABLE hits (page text, n bigint);
	SELECT set_engine('hits', 'summing', order_by => 'page');
	SQL

wait_until($node, 'SELECT count(*) = 4 FROM refresh_history WHERE view = $$broken$$');
is(sql($node, <<~'SQL'), 't', 'retries back off');
	SELECT bool_and(pause >= 10 * 2 ^ retry * interval '1 ms')
	FROM (SELECT retry, start_time - lag(end_time) OVER (ORDER BY retry) AS pause
		  FROM refresh_history WHERE view = 'broken') AS attempts
	SQL
like(sql_error($node, q{SELECT wait_view('broken')}), qr/division\ by\ zero/x,
	'wait_view raises the failure');
becomes_true($node, 'SELECT count >= 2 FROM tocks',
	'a schedule and its dependent carry on beside a failing view');

# One slow view, then as many as there are workers.
hold_refresh('a');
is(refresh_field('a', 'status, progress < 1, last_refresh_time IS NOT NULL'), 'Running|t|t',
	'a running refresh shows');
like(sql_error($node, q{SELECT wait_view('a', '20 ms')}), qr/timed\ out/x, 'wait_view times out');
sql($node, q{SELECT refresh_view('tocks', wait => false); SELECT wait_view('tocks')});
hold_refresh('b');
wait_for_status($node, 'ticks', 'WaitingForWorker');
like(refresh_field('ticks', 'status_detail'), qr/matview_ch\.max_workers/x, 'the status says why');
is(sql($node, <<~'SQL'), 'home|3', 'refreshes cannot starve merges');
	INSERT INTO hits VALUES ('home', 1), ('home', 2);
	SELECT wait_view('hits');
	TABLE hits;
	SQL

sql($node, q{BEGIN; SELECT cancel_view('a'); ROLLBACK; SELECT stop_view('a', cancel => false)});
sql($node, q{SELECT cancel_view('b')});
like(sql_error($node, q{SELECT wait_view('b')}), qr/cancelled/x, 'cancel_view fails a refresh');
sql($node, q{DELETE FROM closed; SELECT wait_view('a')});
is(refresh_field('a', 'status, exception, (SELECT count(*) FROM a)'), 'Disabled||1',
	'a pause, or a cancel that is rolled back, lets it finish');
sql($node, q{SELECT start_view('a'); DROP VIEW tocks; DROP VIEW ticks});

hold_refresh('a');
sql($node, q{SELECT stop_view('a'); SELECT wait_view('a')});
is(refresh_field('a', 'status, exception'), 'Disabled|cancelled', 'stop_view cancels');
sql($node, q{DELETE FROM closed; SELECT start_view('a')});

hold_refresh('b');
sql($node, <<~'SQL');
	SELECT refresh_view('b', wait => false);
	SELECT refresh_view('b', wait => false);
	DELETE FROM closed;
	SELECT wait_view('b');
	SQL
is(sql($node, 'SELECT count(*) FROM b'), 2, 'requests during a refresh give one more');

# Ending either kind of worker loses nothing.
for my $worker ('scheduler', 'runner', 'launcher')
{
	my $before = sql($node, 'SELECT count(*) FROM b');

	hold_refresh('b');
	sql($node, <<~"SQL");
		SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE backend_type = 'matview_ch $worker';
		DELETE FROM closed;
		SELECT wait_view('b');
		SQL
	is(sql($node, 'SELECT count(*) FROM b'), $before + 1, "one batch after the $worker is ended");
}

is(sql($node, <<~'SQL'), 't', 'wait_view does what its own transaction queued');
	BEGIN;
	SELECT refresh_view('a', wait => false);
	SELECT wait_view('a');
	COMMIT;
	SELECT job_pid = pg_backend_pid() FROM refresh_history WHERE view = 'a' ORDER BY start_time DESC LIMIT 1;
	SQL

# DDL does not wait for a worker's job, and is never the victim of a deadlock with one.
hold_refresh('a');
sql($node, 'ALTER VIEW a RENAME TO renamed');
wait_for_gate($node, 'renamed');
is(sql($node, 'DROP VIEW renamed; SELECT count(*) FROM pg_class WHERE relname ~ $$renamed$$'),
	0, 'a view is renamed and dropped during its refresh');

sql($node, q{SELECT create_view('total', 'SELECT sum(n) FROM numbers', 'MANUAL')});
$session->query_safe('BEGIN; TRUNCATE numbers; INSERT INTO numbers VALUES (7)');
sql($node, q{SELECT refresh_view('total', wait => false)});
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'});
$session->query_safe(q{SET LOCAL deadlock_timeout = '1h'; SELECT refresh_view('total'); COMMIT});
is(sql($node, q{SELECT wait_view('total'); TABLE total}), 7, 'a job gives way in a deadlock');
is(sql($node, q{SELECT count(*) FROM refresh_history WHERE view = 'total' AND status = 'failed'}),
	0, 'which is no failure');

sql($node, <<~'SQL');
	CREATE MATERIALIZED VIEW core AS SELECT sum(n) FROM numbers;
	SELECT alter_view('core', 'MANUAL');
	INSERT INTO numbers VALUES (1);
	SQL
$session->query_safe('BEGIN; TABLE core');
sql($node, q{SELECT refresh_view('core', wait => false)});
is($session->query_safe(q{SELECT wait_view('core') \gset} . "\nTABLE core; COMMIT"),
	8, 'wait_view takes over a job that waits for its caller');

sql($node, <<~'SQL');
	CREATE ROLE first; CREATE ROLE second;
	GRANT ALL ON SCHEMA public TO PUBLIC;
	SET ROLE first;
	SELECT create_view('whose', 'SELECT current_user::text AS role', 'MANUAL');
	SELECT refresh_view('whose', wait => false);
	SELECT wait_view('whose');
	RESET ROLE;
	SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'first';
	REASSIGN OWNED BY first TO second;
	DROP ROLE first;
	SELECT refresh_view('whose', wait => false);
	SQL
is(sql($node, q{SELECT wait_view('whose'); TABLE whose}), 'second', 'jobs follow a new owner');

sql($node, <<~'SQL');
	ALTER DATABASE postgres SET work_mem = '5MB';
	ALTER ROLE second SET work_mem = '6MB';
	ALTER ROLE CURRENT_USER SET maintenance_work_mem = '7MB';
	SELECT alter_view('whose', query => $$
		SELECT current_setting('work_mem') || ' ' || current_setting('maintenance_work_mem') AS role $$);
	SQL
becomes_true($node, <<~'SQL', q{they take the settings of the owner, not the first superuser's});
	SELECT refresh_view('whose', wait => false) \gset
	SELECT role = '6MB 64MB' FROM whose
	SQL

sql($node, <<~'SQL');
	ALTER DATABASE postgres SET matview_ch.background = off;
	SELECT refresh_view('total', wait => false);
	SQL
my $workers = q{FROM pg_stat_activity WHERE backend_type ~ '^matview_ch' AND datname = 'postgres'};
wait_until($node, "SELECT count(*) = 0 $workers");
is(sql($node, 'TABLE total'), 7, 'matview_ch.background = off stops the jobs');
sql($node, 'ALTER DATABASE postgres RESET matview_ch.background');
wait_until($node, 'SELECT sum = 8 FROM total');

hold_refresh('b');
sql($node, 'DELETE FROM closed; DROP EXTENSION matview_ch CASCADE');
becomes_true($node, "SELECT count(*) = 0 $workers", 'workers leave with the extension');

$session->quit;
$node->stop;
done_testing();
