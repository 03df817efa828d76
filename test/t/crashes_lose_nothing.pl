# Kills a worker, a writer or the whole server at random moments, while views of every
# kind are written, read, merged, refreshed, rebuilt, expired, changed and dumped.

use strict;
use warnings;

use lib 'test/lib';
use IPC::Run;
use EveryKind qw(create_kinds write_kinds misread_kinds wrong_kinds stray_files);
use MatviewTest qw(start_node sql wait_until rounds seed);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $seed = seed();
my $node = start_node('main', conf => <<~'CONF');
	restart_after_crash = on
	wal_level = replica
	search_path = 'app, matview_ch'
	client_min_messages = warning
	matview_ch.merge_interval = 50ms
	matview_ch.expiry_interval = 200ms
	matview_ch.merge_batch_rows = 200
	CONF

# Each of the writers' transactions leaves a row here.
sql($node, 'CREATE TABLE public.commits ()');

# Arguments of pgbench, from scripts and their weights.
sub scripts
{
	my ($name, @scripts) = @_;
	my @arguments;

	while (my ($weight, $text) = splice @scripts, 0, 2)
	{
		my $file = $node->basedir . "/$name" . @arguments . '.sql';

		append_to_file($file, "$text;\n");
		push @arguments, '-f', "$file\@$weight";
	}
	return \@arguments;
}

my $counted = 'INSERT INTO public.commits DEFAULT VALUES';
my $id = "\\set id random(1, 2000)\n\\set n random(0, 999)\n";
my $often = rounds(10, 300);
my $writes = scripts(
	'write',
	$often => "${id}WITH counted AS ($counted) INSERT INTO events VALUES (-:id, now(), :n % 10, :id % 50, :n)
			   ON CONFLICT DO NOTHING",
	$often => "${id}WITH counted AS ($counted) UPDATE events SET amount = :n WHERE id = -:id",
	$often / 2 => "${id}WITH counted AS ($counted) DELETE FROM events WHERE id = -:id",
	3 => 'BEGIN;' . write_kinds() . "$counted; COMMIT;",
	1 => 'BEGIN;' . write_kinds() . 'ROLLBACK;');

my $chores = scripts(
	'chore',
	6 => misread_kinds(),
	3 => "SELECT refresh_view('swapped', wait => false), refresh_view('increments', wait => false)",
	1 => "SELECT rebuild_view('totals')",
	1 => "SELECT rebuild_view('sums_mv', 'true')",
	1 => "SELECT optimize('trail')");
my $changes = scripts(
	'change',
	(map { (1 => "ALTER TABLE events ALTER amount TYPE $_") } 'int', 'bigint'),
	(   map {
			(   1 => "SELECT alter_view('buyers', wait => false, query => 'SELECT count(*), sum(amount), max(amount)
					  FROM events e WHERE $_')")
		} '(u, k) IN (SELECT u, k FROM sales)',
		'EXISTS (SELECT FROM sales s WHERE s.u = e.u AND s.k = e.k)'),
	1 => 'BEGIN; ALTER VIEW matched RENAME TO other; ALTER VIEW other RENAME TO matched; COMMIT;',
	1 => <<~'SQL');
		CREATE MATERIALIZED VIEW IF NOT EXISTS passing WITH (matview_ch.live) AS
			SELECT name, max(amount) FROM events JOIN names USING (k) GROUP BY 1;
		ALTER MATERIALIZED VIEW passing SET (matview_ch.refresh = 'EVERY 1 SECOND');
		DROP MATERIALIZED VIEW passing;
		SQL

sub start_load
{
	my ($output, $round, @arguments) = @_;

	return IPC::Run::start(
		[
			'pgbench', '-n', '-T', 3600, '--random-seed', $seed + $round,
			@arguments, $node->connstr('postgres') . ' application_name=load'
		],
		'>&', $output);
}

sub pid_of
{
	my ($condition) = @_;
	my $query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND $condition";
	my $pid = '';

	for (1 .. 100 * $PostgreSQL::Test::Utils::timeout_default)
	{
		$pid = sql($node, "$query ORDER BY xact_start IS NULL, random() LIMIT 1");
		return $pid if $pid ne '';
		sleep 0.01;
	}
	return BAIL_OUT("no process has $condition");
}

# The postmaster answers the death of a child by resetting them all.
sub crash_process
{
	my ($condition) = @_;
	my $offset = -s $node->logfile;

	1 until kill 'KILL', pid_of($condition);
	$node->wait_for_log(qr/ready to accept connections/, $offset);
	return;
}

my $worker = "backend_type = 'matview_ch runner'";
my $writer = "application_name = 'load'";
my @blows = (
	[ 'killing a worker', sub { crash_process($worker) } ],
	[ 'killing a writer', sub { crash_process($writer) } ],
	[ 'stopping the server', sub { $node->stop('immediate'); $node->start } ]);

sub check_dump
{
	my ($round) = @_;
	my $dump = $node->basedir . '/dump';

	$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], "round $round: dumps under load");
	sql($node, 'CREATE DATABASE restored');
	$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'restored', $dump ], "round $round: restores");
	is(wrong_kinds($node, 'restored'), '', "round $round: every restored view is right");
	sql($node, 'DROP DATABASE restored');
	return;
}

my %excused;

# Gives the number of transactions that the writers committed.
sub play_round
{
	my ($round) = @_;
	my ($name, $blow) = @{ $blows[ $round % @blows ] };
	my ($written, $commanded) = ('', '');
	my @loads = start_load(\$written, $round, '-c', 2, @$writes);

	check_dump($round) if $round % 50 == 3;

	# One at a time, since commands on the same view may deadlock as they would on a table.
	push @loads, start_load(\$commanded, $round, '-R', rounds(20, 4), @$chores, $round % 2 ? @$changes : ());
	if ($round % 4 == 0)
	{
		sql($node, 'SELECT pg_cancel_backend(' . pid_of($worker) . ')');
		sql($node, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type LIKE 'matview_ch%'");
	}
	wait_until($node, 'SELECT count(*) >= ' . rounds(100, 1000) . ' FROM public.commits');
	$blow->();
	$_->kill_kill for @loads;
	wait_until($node, "SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE $writer");

	# PostgreSQL itself leaves the files of a command that a crash has cut short.
	@excused{ split /\n/, stray_files($node) } = () if $round % 2;
	unlike($written . $commanded, qr/ERROR:/, "round $round: no statement failed before $name");
	is(wrong_kinds($node, 'postgres'), '', "round $round: every view is right after $name");
	return sql($node, 'SELECT count(*) FROM public.commits; TRUNCATE public.commits');
}

# Tables that only grow would make the checks slow, so the schema is made anew now and then.
my ($crashes, $commits) = (0, 0);
my $relations = <<~'SQL';
	SELECT string_agg(relname, ',' ORDER BY relname) FROM pg_class
	WHERE relkind = 'r' AND relpersistence <> 't' AND relname !~ '_slices$'  -- which one plan has, and another lacks
	SQL
for my $era (1 .. ($ENV{ERAS} // rounds(1, 20)))
{
	create_kinds($node, 'postgres', 'EVERY 1 SECOND');
	sql($node, 'BEGIN;' . write_kinds() . 'COMMIT');
	my $relations_before = sql($node, $relations);

	$commits += play_round(++$crashes) for 1 .. rounds(4, 50);

	is(sql($node, "SELECT bool_or(method = 'swap') FROM refresh_history"), 't', 'results were swapped');
	is( sql($node, <<~'SQL'), 't', 'there is one APPEND batch for each refresh that succeeded');
		SELECT count(*) = (SELECT max(batch) + 1 FROM batches)
		FROM refresh_history WHERE view = 'appended' AND status = 'succeeded'
		SQL

	# The background work has resumed, and can be brought to rest.
	sql($node, 'DROP VIEW IF EXISTS passing');
	wait_until($node, 'SELECT sum(unmerged_rows) = 0 FROM merges');
	wait_until($node, "SELECT count(*) = 0 FROM trail WHERE ts < now() - interval '5 days'");
	sql($node, 'SET ROLE app; SELECT stop_view()');
	wait_until($node, "SELECT bool_and(status = 'Disabled') FROM view_refreshes");
	is(wrong_kinds($node, 'postgres'), '', 'every view is right when all is merged');
	like(sql($node, <<~'SQL'), qr/_mv_/, 'queries on the tables use views');
		ANALYZE; SET matview_ch.rewrite = on; SET enable_seqscan = off;
		EXPLAIN SELECT k, count(*) FROM events GROUP BY k
		SQL
	is(sql($node, $relations), $relations_before, 'no table is left over');
	is(join(' ', grep { !exists $excused{$_} } split /\n/, stray_files($node)), '', 'no file is left over');
	is(sql($node, 'SELECT count(*) FROM pg_ls_tmpdir()'), '0', 'nor any temporary file');
	sql($node, 'DROP SCHEMA app CASCADE; DROP ROLE app, reader');
}
unlike(slurp_file($node->logfile), qr/TRAP:|PANIC|terminated by signal (?!9)/, 'nothing crashed by itself');
diag("$crashes crashes, and $commits transactions of writers") if $ENV{SOAK};

done_testing();
