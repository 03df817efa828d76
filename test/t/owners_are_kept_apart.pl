# A job runs in a session of its owner, and nobody lends it theirs.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(has_extension sql sql_error wait_until becomes_true);
use Test::More;
use WorkerTest qw(start_worker_node);

my @owners = qw(alice bob carol);

# None of them could connect.  Each has a view that describes the session in which it is refreshed.
my $setup = <<~'SQL' . join '', map { <<~"SQL" } @owners;
	SET matview_ch.background = off;
	REVOKE CONNECT ON DATABASE postgres FROM PUBLIC;
	GRANT CREATE ON SCHEMA public TO PUBLIC;
	CREATE ROLE alice NOLOGIN;
	CREATE ROLE bob LOGIN CONNECTION LIMIT 0;
	CREATE ROLE carol NOLOGIN IN ROLE alice;
	ALTER ROLE CURRENT_USER SET app.key = 'secret';

	-- Gives the roles whose code has run in this process.
	CREATE TABLE traces (pid int, role name);
	GRANT SELECT, INSERT ON traces TO PUBLIC;
	CREATE FUNCTION leave_trace() RETURNS text LANGUAGE sql AS $$
		INSERT INTO traces VALUES (pg_backend_pid(), current_user);
		SELECT string_agg(DISTINCT role, ',') FROM traces WHERE pid = pg_backend_pid() $$;
	CREATE FUNCTION identity() RETURNS text LANGUAGE sql AS $$
		SELECT concat_ws(' ', session_user, current_user, nullif(current_setting('app.tenant', true), ''),
						 nullif(current_setting('app.key', true), '')) $$;
	CREATE FUNCTION note_merger() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		NEW.merger := public.identity();
		RETURN NEW;
	END $$;
	SQL
	ALTER ROLE $_ SET app.tenant = '${_}_inc';
	SET ROLE $_;
	SELECT create_view('${_}_sees', 'SELECT identity(), leave_trace()', 'MANUAL', populate => false);
	CREATE TABLE ${_}_sums (n int, merger text);
	CREATE TRIGGER note BEFORE UPDATE ON ${_}_sums FOR EACH ROW EXECUTE FUNCTION note_merger();
	SELECT set_engine('${_}_sums', 'summing', order_by => '');
	RESET ROLE;
	SQL

my $give_work = join '',
  map { "SELECT refresh_view('${_}_sees', wait => false); INSERT INTO ${_}_sums VALUES (1), (1);" } @owners;
my $wait = join '', map { "SELECT wait_view('${_}_sees'); SELECT wait_view('${_}_sums');" } @owners;

sub are_apart
{
	my ($node, $name) = @_;

	for my $owner (@owners)
	{
		my $identity = "$owner $owner ${owner}_inc";

		is(sql($node, "SELECT identity, leave_trace, merger FROM ${owner}_sees, ${owner}_sums"),
			"$identity|$owner|$identity", "$name: the session of $owner");
	}
	return;
}

# There is room for one runner.
my $node = start_worker_node('main', conf => "max_worker_processes = 3\nmax_logical_replication_workers = 0");
sql($node, $setup);
sql($node, $give_work . $wait);
are_apart($node, 'in workers');

my %hostile = (
	role => 'alice',
	search_path => 'nowhere',
	default_transaction_read_only => 'on',
	default_transaction_isolation => 'serializable',
	session_replication_role => 'replica',
	statement_timeout => '1ms',
	idle_in_transaction_session_timeout => '1ms',
	idle_session_timeout => '1ms',
	exit_on_error => 'on',
	$node->pg_version >= 17 ? (transaction_timeout => '1ms') : ());
my $be_hostile = join '', map { "ALTER ROLE carol SET $_ = '$hostile{$_}';" } sort keys %hostile;
sql($node, $be_hostile . $give_work . $wait);
are_apart($node, q{whatever the role's settings});

sql($node, <<~'SQL');
	ALTER ROLE carol IN DATABASE postgres SET work_mem = '9MB';
	SET ROLE carol;
	SELECT create_view('memory', $$SELECT current_setting('work_mem'), pg_sleep(0.02)::text$$, 'MANUAL', wait => false);
	SELECT create_view('broken', 'SELECT 1 / count(*) FROM closed', 'MANUAL', wait => false);
	SQL
is(sql($node, q{SELECT wait_view('memory'); SELECT current_setting FROM memory}),
	'9MB', 'a new setting applies from the next job');
like(sql_error($node, q{SELECT wait_view('broken')}), qr/division\ by\ zero/x, 'and a failure is still recorded');

is( sql($node, q{REASSIGN OWNED BY bob TO alice; SELECT refresh_view('bob_sees', wait => false);}
		  . q{SELECT wait_view('bob_sees'); TABLE bob_sees}),
	'alice alice alice_inc|alice',
	'a view with a new owner gets a session of that one');
$node->stop;

$node = start_worker_node('unloaded', preload => '');
sql($node, $setup . $be_hostile);
my $lend = q{SET app.tenant = 'mine'; DO 'BEGIN PERFORM leave_trace(); END';};
sql($node, "$lend $give_work CALL run_pending()");
are_apart($node, q{in a superuser's run_pending()});

sql($node, <<~'SQL');
	SET ROLE alice;
	CREATE TABLE source AS SELECT 1 AS n;
	CREATE TABLE copy (identity text);
	SELECT create_view('copier', 'SELECT identity() FROM source', target => 'copy');
	SELECT create_view('gated', $$SELECT gate('gated') / n AS n FROM source$$, 'MANUAL');
	SQL

# These stay in the caller's transaction.
my $me = sql($node, 'SELECT session_user');
for my $case (
	[ q{refresh_view('alice_sees')}, 'identity FROM alice_sees' ],
	[ q{refresh_view('alice_sees', wait => false), wait_view('alice_sees')}, 'identity FROM alice_sees' ],
	[ q{optimize('alice_sums')}, 'merger FROM alice_sums' ],
	[ q{rebuild_view('copier', 'true')}, 'identity FROM copy' ])
{
	my ($call, $result) = @$case;

	is( sql($node, "$lend INSERT INTO alice_sums VALUES (1); SELECT $call \\g /dev/null\n SELECT $result; SELECT identity()"),
		"alice alice alice_inc\n$me $me mine secret",
		"$call lends no identity");
}
is(sql($node, "$lend SELECT count(*) FROM check_view('copier')"), 0, 'nor does check_view');

my (undef, $after) = $node->psql('postgres', <<~'SQL', on_error_stop => 0);
	UPDATE source SET n = 0;
	SELECT refresh_view('gated');
	SELECT identity();
	BEGIN;
	SET LOCAL ROLE carol;
	SAVEPOINT before;
	SELECT refresh_view('gated');
	ROLLBACK TO before;
	SELECT identity();
	SQL
is($after, "$me $me secret\n$me carol secret", 'a failure gives the caller its own back');

sql($node, <<~'SQL');
	SET ROLE alice;
	CREATE FUNCTION attempt(command text) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		result text;
	BEGIN
		EXECUTE command INTO result;
		RETURN result;
	EXCEPTION WHEN OTHERS THEN
		RETURN NULL;
	END $$;
	SELECT create_view('fetched', refresh => 'MANUAL', query => $$
		SELECT attempt(format(command, name))
		FROM unnest('{held,open,fresh}'::text[]) AS name, unnest(ARRAY['FETCH %s', 'FETCH RELATIVE 0 %s',
			'CLOSE %s', 'CLOSE ALL', 'SELECT statement FROM pg_cursors WHERE name = %L']) AS command
		UNION ALL SELECT attempt(command) FROM unnest('{FETCH PRIOR back, FETCH FIRST rewound}'::text[]) AS command $$);
	SQL
(undef, $after) = $node->psql('postgres', <<~'SQL', on_error_stop => 0);
	DECLARE held SCROLL CURSOR WITH HOLD FOR SELECT generate_series(1, 9);
	BEGIN;
	DECLARE open SCROLL CURSOR FOR SELECT generate_series(11, 19);
	DECLARE fresh CURSOR FOR SELECT 21;
	DECLARE back SCROLL CURSOR FOR SELECT generate_series(1, 9);
	DECLARE rewound SCROLL CURSOR FOR SELECT generate_series(1, 9);
	MOVE 2 back;
	MOVE 2 held;
	MOVE 2 open;
	SELECT refresh_view('fetched') \g /dev/null
	SELECT count(*), count(attempt) FROM fetched;
	SAVEPOINT before;
	FETCH open;
	SELECT refresh_view('gated');
	ROLLBACK TO before;
	FETCH PRIOR open;
	FETCH fresh;
	SELECT refresh_view('gated');
	ROLLBACK;
	FETCH held;
	CLOSE held;
	SELECT count(*) FROM pg_cursors;
	SQL
is($after, "17|0\n13\n12\n21\n3\n0", q{the caller's cursors give nothing away, and stay where they were});

SKIP:
{
	skip 'dblink is not installed', 1 unless has_extension('dblink');
	sql($node, <<~'SQL');
		CREATE EXTENSION dblink;
		SET ROLE alice;
		SELECT create_view('linked', 'SELECT dblink_get_connections()', refresh => 'MANUAL');
		SQL
	like(sql_error($node, q{SELECT refresh_view('linked')}), qr/cannot\ call\ dblink_get_connections/x,
		q{nor can the caller's dblink connections be reached});
}

my $queue = q{SELECT refresh_view('gated', wait => false);};
like(sql_error($node, "$queue CALL run_pending()"),
	qr/^\S+\ WARNING:\ +refresh\ of\ public.gated\ failed:\ division\ by\ zero$/x,
	q{run_pending() passes on the failure of another's job});
like(sql_error($node, "UPDATE source SET n = 1; $queue BEGIN; LOCK source; CALL run_pending(); COMMIT"),
	qr/needs\ a\ lock\ that\ this\ one\ holds/x, 'and does not wait for one that waits for it');

sql($node, q{INSERT INTO closed VALUES ('gated')});
my $caller = $node->background_psql('postgres', on_error_stop => 0);
my $pid = $caller->query_safe('SELECT pg_backend_pid()');
$caller->query_until(qr/calling/x, "\\echo calling\nCALL run_pending();\n");
my $deputies = q{FROM pg_stat_activity WHERE backend_type = 'matview_ch deputy'};
wait_until($node, "SELECT count(*) = 1 $deputies AND usename = 'alice' AND wait_event = 'PgSleep'");
sql($node, "SELECT pg_cancel_backend($pid)");
becomes_true($node, "SELECT count(*) = 0 $deputies", 'cancelling the call ends the job');
$caller->quit;

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
like(sql_error($node, 'CALL run_pending()'), qr/Raise\ max_worker_processes/x, 'with no room for a session, it says so');
$node->stop;

done_testing();
