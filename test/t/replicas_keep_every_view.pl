# Every kind of view on a standby, on a subscriber to the sources, and on a
# subscriber to all tables; and on each after it has taken over.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node wait_until is_same_rows);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $conf = <<~'CONF';
	search_path = 'public, matview_ch'
	matview_ch.merge_interval = 20ms
	max_worker_processes = 32
	max_logical_replication_workers = 12
	max_sync_workers_per_subscription = 4
	wal_retrieve_retry_interval = 20ms
	CONF
my $primary = start_node('primary', init => { allows_streaming => 'logical' }, conf => $conf);
my $subscriber = start_node('subscriber', conf => $conf, extension => 0);

my $sources = <<~'SQL';
	CREATE TABLE events (id int PRIMARY KEY, k int, v int) PARTITION BY RANGE (id);
	CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (150);
	CREATE TABLE events_high PARTITION OF events DEFAULT;
	CREATE TABLE clicks (k int, v int);
	SQL

my $live = 'SELECT k, count(*) AS n, sum(v) AS total, max(v) AS peak, uniqExact(v) AS kinds FROM events GROUP BY k';
my $joined = 'SELECT k % 2 AS odd, count(*), max(e.v) FROM events e FULL JOIN clicks c USING (k, v) GROUP BY 1';
my $views = <<~"SQL";
	SELECT create_view('joined', '$joined');
	SELECT create_view('live', '$live');
	SELECT create_view('rolled', 'SELECT k % 2 AS odd, sum(n) AS n FROM live GROUP BY 1');
	CREATE TABLE totals (k int, n bigint, total bigint);
	SELECT set_engine('totals', 'summing', order_by => 'k');
	CREATE TABLE passage (k int, v int);
	SELECT set_engine('passage', 'null');
	SELECT create_view('passing', 'TABLE clicks', target => 'passage');
	SELECT create_view('summed', 'SELECT k, count(*) AS n, sum(v) AS total FROM passage GROUP BY k', target => 'totals');
	CREATE TABLE grand (n numeric);
	SELECT set_engine('grand', 'summing', order_by => '');
	SELECT create_view('cascaded', 'SELECT sum(n) AS n FROM totals', target => 'grand');
	CREATE TABLE lasts (k int, v int);
	SELECT set_engine('lasts', 'replacing', order_by => 'k');
	SELECT create_view('latest', 'SELECT k, v FROM clicks WHERE k = 2', target => 'lasts');
	SELECT create_view('refreshed', 'SELECT k, sum(v) FROM events GROUP BY k', refresh => 'EVERY 1 SECOND');
	SELECT create_view('appended', 'TABLE clicks', refresh => 'EVERY 1 SECOND APPEND INCREMENTAL');
	SQL
my %always = (
	live => $live,
	joined => $joined,
	rolled => 'SELECT k % 2, count(*) FROM events GROUP BY 1',
	summed => 'SELECT k, count(*), sum(v) FROM clicks GROUP BY k',
	cascaded => 'SELECT count(*) FROM clicks',
	latest => 'SELECT k, max(v) FROM clicks WHERE k = 2 GROUP BY k');
my %eventually = (refreshed => 'SELECT k, sum(v) FROM events GROUP BY k', appended => 'TABLE clicks');

# Each round also removes the rows with the highest values, so that groups must be recomputed.
my $round = 0;

sub write_rows
{
	my ($node, $database) = @_;
	my $first = 100 * $round++;

	$node->safe_psql($database, <<~"SQL");
		INSERT INTO events SELECT i, nullif(i % 5, 0), i FROM generate_series($first, $first + 99) i;
		INSERT INTO clicks SELECT nullif(i % 5, 0), i FROM generate_series($first, $first + 49) i;
		INSERT INTO clicks VALUES (1, 1);
		UPDATE events SET k = 1, id = id + 10000 WHERE id = $first + 2;
		DELETE FROM events WHERE id BETWEEN $first + 95 AND $first + 99;
		SQL
	return;
}

sub is_exact
{
	my ($node, $database, $where) = @_;

	is_same_rows($node, "TABLE $_", $always{$_}, "$_ is exact $where", $database) for sort keys %always;
	return;
}

# Waits until the jobs, wherever they run, have caught up.
sub is_settled
{
	my ($node, $database, $where) = @_;

	wait_until($node, 'SELECT sum(unmerged_rows) = 0 FROM merges', $database);
	wait_until($node, 'SELECT count(*) = 5 FROM totals', $database);
	for my $view (sort keys %eventually)
	{
		wait_until($node, <<~"SQL", $database);
			SELECT NOT EXISTS ((TABLE $view EXCEPT ALL $eventually{$view})
							   UNION ALL ($eventually{$view} EXCEPT ALL TABLE $view))
			SQL
	}
	is_exact($node, $database, $where);
	return;
}

sub set_background
{
	my ($node, $value) = @_;

	$node->safe_psql('postgres', "ALTER SYSTEM SET matview_ch.background = $value; SELECT pg_reload_conf()");
	return;
}

sub subscribe
{
	my ($database, $publication) = @_;
	my $connection = $primary->connstr('postgres');

	$subscriber->safe_psql($database,
		"CREATE SUBSCRIPTION $database CONNECTION \$\$$connection\$\$ PUBLICATION $publication");
	wait_until($subscriber, "SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel", $database);
	return;
}

sub catch_up { $primary->wait_for_catchup($_) for qw(own mirror); return; }

$primary->safe_psql('postgres', $sources . $views);
write_rows($primary, 'postgres');

# "own" keeps views of its own on the sources.  "mirror" gets everything.
$subscriber->safe_psql('postgres', 'CREATE DATABASE own; CREATE DATABASE mirror');
$subscriber->safe_psql('own', "CREATE EXTENSION matview_ch; $sources $views");
my ($schema) = run_command([ 'pg_dump', '--schema-only', $primary->connstr('postgres') ]);
$subscriber->safe_psql('mirror', $schema);
$primary->safe_psql('postgres', <<~'SQL');
	CREATE PUBLICATION sources FOR TABLE events, clicks;
	CREATE PUBLICATION everything FOR ALL TABLES;
	SQL
subscribe('own', 'sources');
subscribe('mirror', 'everything');
catch_up();
is_exact($subscriber, $_, "in $_ after the initial copy") for qw(own mirror);

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

$primary->safe_psql('postgres', 'TRUNCATE events_low');

# What is done before the locks reaches both kinds of replica, and only under the view's own name.
my $kept = "SELECT alter_view('live', on_change => 'ignore'); SELECT alter_view('live', on_change => 'keep_history', wait => false)";
is(($primary->psql('postgres', $kept))[2], '', 'no writer waits for a change of a published view');
$primary->safe_psql('postgres', "SELECT alter_view('live', on_change => 'maintain', wait => true)");
write_rows($primary, 'postgres');
is_settled($primary, 'postgres', 'on the primary, whose jobs write published tables');
catch_up();
is_settled($subscriber, $_, "in $_ after changes") for qw(own mirror);
is( $subscriber->safe_psql('mirror', 'SELECT DISTINCT status FROM views'),
	'Subscribed', 'the mirror leaves the work to the publisher');

# From here on the primary merges nothing, so its replicas must read unmerged rows.
set_background($primary, 'off');
wait_until($primary, "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type ~ '^matview_ch' AND datname IS NOT NULL");
write_rows($primary, 'postgres');
catch_up();
$primary->wait_for_catchup($standby);
is_exact($subscriber, 'mirror', 'in mirror before a merge');
is_exact($standby, 'postgres', 'on the standby before a merge');
is($standby->safe_psql('postgres', <<~'SQL'), '9|t|0|5', 'a standby can watch and check its views');
	SELECT (SELECT count(*) FROM views), (SELECT bool_and(unmerged_rows > 0) FROM merges WHERE view <> 'passage'),
		   (SELECT count(*) FROM check_view('live')) + (SELECT count(*) FROM check_view('cascaded')),
		   (SELECT count(*) FROM final(NULL::totals))
	SQL
for my $call ("optimize('live')", "refresh_view('refreshed')", "rebuild_view('cascaded', 'true')")
{
	like(($standby->psql('postgres', "SELECT $call"))[2], qr/read-only transaction/, "a standby refuses $call");
}

# The mirror and the standby take over, backlog and all.
$subscriber->safe_psql($_, "DROP SUBSCRIPTION $_") for qw(own mirror);
$primary->stop('immediate');
$standby->promote;
for my $heir ([ $subscriber, 'mirror' ], [ $standby, 'postgres' ])
{
	my ($node, $database) = @$heir;

	is_settled($node, $database, 'when the ' . $node->name . ' has taken over');
	write_rows($node, $database);
	is_settled($node, $database, 'after writes to the former ' . $node->name);
}

done_testing();
