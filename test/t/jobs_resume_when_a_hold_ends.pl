# What waited during a hold is done when the hold ends, with no further write,
# whether the scheduler is still running by then or has gone.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(sql wait_until becomes_true);
use PostgreSQL::Test::Utils;
use Test::More;
use WorkerTest qw(start_worker_node);

my $publisher = start_worker_node('publisher', init => { allows_streaming => 'logical' },
	conf => "matview_ch.background = off\nmax_replication_slots = 32\nmax_wal_senders = 32");
my $node = start_worker_node('main', conf => <<~'CONF');
	max_worker_processes = 48
	max_logical_replication_workers = 16
	max_replication_slots = 32
	wal_retrieve_retry_interval = 20ms
	CONF

my $schema = <<~'SQL';
	CREATE TABLE hits (page int);
	SELECT create_view('live', 'SELECT page, count(*) FROM hits GROUP BY page');
	CREATE TABLE sums (page int, n int) PARTITION BY LIST (page);
	CREATE TABLE sums_here PARTITION OF sums FOR VALUES IN (1);
	CREATE TABLE sums_there PARTITION OF sums FOR VALUES IN (2);
	SELECT set_engine('sums', 'summing', order_by => 'page');
	SQL
sql($publisher, $schema . <<~'SQL');
	INSERT INTO hits VALUES (1), (2);
	INSERT INTO sums VALUES (1, 1), (1, 1);
	CREATE PUBLICATION storage FOR TABLE _mv_live_rows, _mv_live_inbox, sums_here;
	CREATE PUBLICATION one_partition FOR TABLE sums_there, _mv_sums_inbox;
	CREATE PUBLICATION nothing;
	SQL

sub subscribe
{
	my ($database, $publication) = @_;
	my $connection = $publisher->connstr('postgres');

	sql($node, "CREATE SUBSCRIPTION $database CONNECTION \$\$$connection\$\$ PUBLICATION $publication", $database);
	wait_until($node, q{SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel}, $database);
	return;
}

sub schedulers
{
	my ($database) = @_;

	return "(SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'matview_ch scheduler' AND datname = '$database')";
}

# For each way: how the hold begins, and the command that ends it.
my %ways = (
	dropped => [ sub { subscribe($_[0], 'storage') }, 'DROP SUBSCRIPTION %s' ],
	narrowed => [ sub { subscribe($_[0], 'storage') }, 'ALTER SUBSCRIPTION %s SET PUBLICATION nothing' ],
	detached => [ \&subscribe_partition, 'ALTER TABLE sums DETACH PARTITION sums_there' ],
	removed => [ \&subscribe_partition, 'DROP TABLE sums_there' ],
	enabled => [ \&load_while_off, 'ALTER DATABASE %s RESET matview_ch.background' ],);

sub subscribe_partition
{
	my ($database) = @_;

	subscribe($database, 'one_partition');
	sql($node, 'INSERT INTO sums VALUES (1, 1), (1, 1)', $database);
	return;
}

sub load_while_off
{
	my ($database) = @_;
	my ($data) = run_command(
		[ qw(pg_dump --data-only --disable-triggers -t sums_here -t _mv_sums_inbox), $publisher->connstr('postgres') ]);

	sql($node, "ALTER DATABASE $database SET matview_ch.background = off");
	wait_until($node, 'SELECT ' . schedulers($database) . ' = 0');
	sql($node, $data, $database);
	return;
}

my $merged = 'SELECT sum(unmerged_rows) = 0 AND (SELECT count(*) = 1 FROM sums) FROM merges';
my @cases = map { ([ $_, 'running' ], [ $_, 'gone' ]) } sort keys %ways;

for my $case (@cases)
{
	my ($way, $scheduler) = @$case;
	my $database = "${way}_$scheduler";

	sql($node, "CREATE DATABASE $database");
	sql($node, "CREATE EXTENSION matview_ch; $schema", $database);

	# A scheduler stays while the next refresh is near.
	sql($node, q{SELECT create_view('tick', 'SELECT 1 AS n', 'EVERY 30 SECOND')}, $database)
	  if $scheduler eq 'running';
	$ways{$way}[0]->($database);
}

for my $case (@cases)
{
	my ($way, $scheduler) = @$case;
	my $database = "${way}_$scheduler";
	my $expected = $scheduler eq 'running' && $way ne 'enabled' ? 1 : 0;

	wait_until($node, 'SELECT ' . schedulers($database) . " = $expected");
	is(sql($node, $merged, $database), 'f', "$database: nothing is merged during the hold");
	sql($node, $ways{$way}[1] =~ s/%s/$database/rx, $database);
	becomes_true($node, $merged, "$database: its end brings the merges", $database);
}

# A restore holds jobs until its session ends, and the scheduler stays to see that.
my ($dump) = run_command([ qw(pg_dump --no-publications), $publisher->connstr('postgres') ]);
sql($node, 'CREATE DATABASE restored');
my $restore = $node->background_psql('restored');
$restore->query_safe($dump);
wait_until($node, 'SELECT ' . schedulers('restored') . ' = 1');
is(sql($node, $merged, 'restored'), 'f', 'nothing is merged during a restore');
$restore->quit;
becomes_true($node, $merged, 'its end brings the merges', 'restored');

$node->stop;
$publisher->stop;
done_testing();
