# Every form of pg_dump brings back views of every kind, with no extra script.

use strict;
use warnings;

use lib 'test/lib';
use IPC::Run;
use EveryKind qw(create_kinds write_kinds wrong_kinds);
use MatviewTest qw(start_node wait_until);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => 'matview_ch.merge_interval = 20ms');
my $dir = $node->basedir;

# Runs a client program, which must succeed and say nothing.
sub quietly
{
	my ($server, $program, @arguments) = @_;
	my $output = '';

	push @arguments, '-X', '-q', '-o', '/dev/null' if $program eq 'psql';
	IPC::Run::run([ $program, '-h', $server->host, '-p', $server->port, @arguments ], '>&', \$output)
	  or $output .= 'failed';
	return is($output, '', "$program @arguments" =~ s{$dir/}{}gr);
}

# The original has merged and unmerged rows, history that its source lacks, rows
# that APPEND INCREMENTAL has yet to read, a stopped view and queued refreshes.
$node->safe_psql('postgres', 'CREATE DATABASE original');
$node->safe_psql('original', 'CREATE EXTENSION matview_ch; ALTER DATABASE original SET matview_ch.background = off');
create_kinds($node, 'original', 'EVERY 100 YEAR');
$node->safe_psql('original', write_kinds() . <<~'SQL' . write_kinds() . write_kinds());
	SET search_path = app, matview_ch;
	SET ROLE app;
	CREATE TABLE raw AS SELECT 1 AS day;
	SELECT create_view('kept', 'SELECT day, count(*) FROM raw GROUP BY 1', on_change => 'keep_history');
	SELECT create_view('settled', 'TABLE raw', refresh => 'EVERY 100 YEAR', scope => 'day > 1');
	TRUNCATE raw;
	INSERT INTO raw VALUES (2);
	CREATE FUNCTION gate() RETURNS bool LANGUAGE sql
		AS 'SELECT pg_catalog.pg_advisory_xact_lock_shared(1, 1) IS NOT NULL';
	CREATE TABLE slow (n int CHECK (gate()));
	INSERT INTO slow VALUES (1);
	SELECT create_view('of_slow', 'SELECT count(*) FROM slow', refresh => 'MANUAL');
	SELECT refresh_view('of_slow', wait => false);
	SELECT optimize('totals'), optimize('sums'), refresh_view('increments'), refresh_view('appended');
	SELECT stop_view('core'), refresh_view('settled', wait => false);
	SQL

my $definitions = <<~'SQL';
	SELECT matview_ch.show_create(format('%I.%I', database, view)) FROM matview_ch.views ORDER BY view;
	SELECT view, engine FROM matview_ch.merges ORDER BY view;
	SET ROLE reader;
	SELECT count(*) >= 0 FROM app.named;
	SQL
my $totals = 'SELECT count(*), sum(amount), (SELECT count(*) FROM app.batches) FROM app.sales';
my $schedule = "SELECT view, status = 'Disabled', last_success_time FROM matview_ch.view_refreshes "
  . "WHERE view NOT IN ('settled', 'of_slow') ORDER BY view";
my %original = map { $_ => $node->safe_psql('original', $_) } $definitions, $totals, $schedule;

sub is_as_original
{
	my ($server, $database, $query, $name) = @_;

	return is($server->safe_psql($database, $query), $original{$query}, $name);
}

sub keeps_working
{
	my ($server, $database, $name) = @_;

	is_as_original($server, $database, $definitions, "$name: definitions and grants are back");
	$server->safe_psql($database, write_kinds());
	wait_until($server, 'SELECT sum(unmerged_rows) = 0 FROM matview_ch.merges', $database);
	is(wrong_kinds($server, $database), '', "$name: views follow new rows, and are merged");
	return;
}

sub is_restored
{
	my ($server, $database, $name) = @_;

	is_as_original($server, $database, $totals, "$name: no row is lost or doubled");
	keeps_working($server, $database, $name);
	is( $server->safe_psql($database, <<~'SQL'), "\n1,2\n1,2", "$name: history is kept");
		SELECT matview_ch.refresh_view('app.settled');
		SELECT string_agg(day::text, ',' ORDER BY day) FROM app.kept WHERE count = 1;
		SELECT string_agg(day::text, ',' ORDER BY day) FROM app.settled;
		SQL
	return;
}

sub is_restored_on_schedule
{
	my ($server, $database, $name) = @_;

	is_as_original($server, $database, $schedule, "$name: slot positions and stops are back");
	wait_until($server, 'SELECT count(*) = 2 FROM app.settled', $database);
	is_restored($server, $database, $name);
	return;
}

sub new_database
{
	my ($name, $setup) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $name");
	$node->safe_psql($name, $setup) if $setup;
	return $name;
}

sub dump_to
{
	my ($file, @options) = @_;

	quietly($node, 'pg_dump', '-d', 'original', '--no-sync', '-f', "$dir/$file", @options);
	return "$dir/$file";
}

quietly($node, 'psql', '-d', new_database('plain'), '-f', dump_to('plain.sql'));
is_restored_on_schedule($node, 'plain', 'plain');

# Over a database that has the views already, and has moved on.
quietly($node, 'psql', '-d', 'plain', '-f', dump_to('clean.sql', '--clean'));
is_restored_on_schedule($node, 'plain', '--clean');

my $archive = dump_to('archive', '-Fc');
quietly($node, 'pg_restore', '-d', 'plain', '--clean', '--if-exists', '--single-transaction', $archive);
is_restored_on_schedule($node, 'plain', '--clean in one transaction');

# A parallel restore completes a view while its source is still being loaded.
my $holder = $node->background_psql(new_database('parallel'));
my $messages = '';
$holder->query_safe('SELECT pg_advisory_lock(1, 1)');
my $restore = IPC::Run::start(
	[ 'pg_restore', '-d', $node->connstr('parallel'), '-j', 3, dump_to('directory', '-Fd', '-j', 2) ],
	'>&', \$messages);
wait_until($node, <<~'SQL', 'parallel');
	SELECT count(*) = 1 AND (SELECT count(*) > 0 FROM matview_ch_run.run_commands WHERE command <> 'd')
		AND (SELECT count(*) = 1 FROM app._mv_of_slow_rows)
	FROM matview_ch.views WHERE view = 'of_slow'
	SQL
$node->safe_psql('parallel', 'CALL matview_ch.run_pending()');
is($node->safe_psql('parallel', 'TABLE app.of_slow'), '1', 'no refresh reads a half-loaded source');
$holder->quit;
ok($restore->finish && $messages eq '', 'the parallel restore ends quietly') or diag $messages;
is_restored_on_schedule($node, 'parallel', 'parallel');

# A dump of a database that is being written, merged and refreshed.
append_to_file("$dir/load.sql", write_kinds() . <<~'SQL');
	SELECT matview_ch.refresh_view(v, wait => false)
	FROM unnest('{app.swapped, app.appended, app.increments}'::regclass[]) v;
	SQL
my $load = IPC::Run::start(
	[ 'pgbench', '-n', '-T', 3600, '-R', 30, '-f', "$dir/load.sql", $node->connstr('parallel') ],
	'>&', \$messages);
wait_until($node, 'SELECT count(*) > 200 FROM app.batches', 'parallel');
quietly($node, 'pg_dump', '-d', 'parallel', '--no-sync', '-f', "$dir/busy.sql");
$load->kill_kill;
quietly($node, 'psql', '-d', new_database('busy'), '-f', "$dir/busy.sql");
keeps_working($node, 'busy', 'busy');

# A restore that pauses after its data: the queued refresh and the merges must wait.
new_database('sections');
quietly($node, 'pg_restore', '-d', 'sections', '--section', $_, $archive) for 'pre-data', 'data';
is( $node->safe_psql('sections', <<~'SQL'), "0\n1", 'no job runs on a half-loaded database');
	CALL matview_ch.run_pending();
	SELECT count(*) FROM matview_ch.views;
	SELECT count(*) FROM app.settled;
	SQL
quietly($node, 'pg_restore', '-d', 'sections', '--section', 'post-data', $archive);
is_restored_on_schedule($node, 'sections', 'custom, by sections');

# Run state is in the extension's schema, so this dump has none.
quietly($node, 'psql', '-d', new_database('one_schema', 'CREATE EXTENSION matview_ch'),
	'-f', dump_to('app.sql', '-n', 'app'));
is_restored($node, 'one_schema', 'one schema');

my $schema = dump_to('schema.sql', '--schema-only');
quietly($node, 'psql', '-d', new_database('no_data'), '-f', $schema);
wait_until($node, 'SELECT count(*) = 10000 FROM app.swapped', 'no_data');
keeps_working($node, 'no_data', 'schema only');

# The procedure for a data-only restore.
new_database('data_only', 'ALTER DATABASE data_only SET matview_ch.background = off');
quietly($node, 'psql', '-d', 'data_only', '-f', $schema);
quietly($node, 'pg_restore', '-d', 'data_only', '--data-only', '--disable-triggers', $archive);
$node->safe_psql('data_only', 'ALTER DATABASE data_only RESET matview_ch.background');
$node->safe_psql('data_only', 'REFRESH MATERIALIZED VIEW app.core');    # which no data-only restore fills
is_restored_on_schedule($node, 'data_only', 'data only');

# pg_dumpall, into a server that is running its workers.
my $other = start_node('other', extension => 0, conf => 'matview_ch.merge_interval = 20ms');
quietly($node, 'pg_dumpall', '--no-sync', '-f', "$dir/all.sql",
	'--exclude-database', 'plain|parallel|busy|sections|one_schema|no_data|data_only');

# Both servers have a superuser of this name, and the copy is to run its jobs.
my $superuser = $node->safe_psql('postgres', 'SELECT quote_ident(current_user)');
append_to_file("$dir/all_but.sql",
	slurp_file("$dir/all.sql") =~ s/^CREATE ROLE \Q$superuser\E;$//mr =~
	  s/^ALTER DATABASE original SET "matview_ch.background".*$//mr);
quietly($other, 'psql', '-d', 'postgres', '-f', "$dir/all_but.sql");
is_restored_on_schedule($other, 'original', 'pg_dumpall');

done_testing();
