# A minute, hour and day roll-up stays right while pg_partman makes, fills and
# retires its source's partitions.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(has_extension sql is_same_rows);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use WorkerTest qw(start_worker_node);

plan skip_all => 'pg_partman is not installed' unless has_extension('pg_partman');

my $node = start_worker_node('main');
sql($node, <<~'SQL');
	CREATE SCHEMA partman;
	CREATE EXTENSION pg_partman SCHEMA partman;
	CREATE ROLE app;
	GRANT ALL ON SCHEMA public, partman TO app;
	GRANT ALL ON ALL TABLES IN SCHEMA partman TO app;
	SQL

# Version 5 changed the arguments.
my $daily_in_5 = q{p_interval => '1 day'};
my $daily = sql($node, q{SELECT extversion LIKE '4.%' FROM pg_extension WHERE extname = 'pg_partman'}) eq 't'
  ? q{'native', 'daily'}
  : $daily_in_5;

my %bucket = (minutes => 'minute', hours => 'hour', days => 'day');

sub as_app
{
	my ($statements) = @_;

	return sql($node, "SET SESSION AUTHORIZATION app; $statements");
}

# "written" has every row that was written, and loses none to retention.
sub change
{
	my ($statement) = @_;

	return as_app(join ';', map { $statement =~ s/\bevents\b/$_/r } qw(events written));
}

sub insert_days
{
	my ($from, $to) = @_;

	return change(<<~"SQL");
		INSERT INTO events
		SELECT origin + day * interval '1 day' + n % 4 * interval '25 minutes', n % 3, n + day, n * 7 % 50
		FROM clock, generate_series($from, $to) AS day, generate_series(1, 24) AS n
		SQL
}

sub count_rows
{
	my ($table) = @_;

	return sql($node, "SELECT count(*) FROM $table");
}

sub count_partitions
{
	return count_rows(q{pg_inherits WHERE inhparent = 'events'::regclass});
}

sub check_views
{
	my ($policy, $step) = @_;
	my $rows = $policy eq 'maintain' ? 'events' : 'written';

	for my $when ('at once', 'merged')
	{
		as_app(q{SELECT optimize('minutes'); SELECT optimize('hours'); SELECT optimize('days')})
		  if $when eq 'merged';
		is_same_rows(
			$node,
			join(' UNION ALL ', map { <<~"SQL" } sort keys %bucket),
				SELECT '$_', tenant, at, requests, ms, slowest, finalizeAggregation(users) FROM $_
				SQL
			join(' UNION ALL ', map { <<~"SQL" } sort keys %bucket),
				SELECT '$_', tenant, date_trunc('$bucket{$_}', at), count(*), sum(ms), max(ms),
				       count(DISTINCT user_id)
				FROM $rows GROUP BY 2, 3
				SQL
			"$policy, $step: $when");
	}
	return;
}

sub create_roll_up
{
	my ($policy) = @_;

	as_app(<<~"SQL");
		CREATE TABLE clock AS SELECT date_trunc('day', now()) AS origin;
		CREATE TABLE events (at timestamptz NOT NULL, tenant int, user_id bigint, ms int)
		  PARTITION BY RANGE (at);
		CREATE INDEX ON events (at);
		CREATE TABLE written (LIKE events);
		SELECT partman.create_parent('public.events', 'at', $daily, p_premake => 2,
		                             p_start_partition => (current_date - 36)::text);
		SELECT create_view('minutes', on_change => '$policy', query => \$\$
		  SELECT tenant, date_trunc('minute', at) AS at, count(*) AS requests, sum(ms) AS ms,
		         max(ms) AS slowest, uniqState(user_id) AS users
		  FROM events GROUP BY 1, 2 \$\$);
		SQL
	for my $level ([qw(hours minutes)], [qw(days hours)])
	{
		my ($view, $upstream) = @{$level};

		as_app(<<~"SQL");
			SELECT create_view('$view', \$\$
			  SELECT tenant, date_trunc('$bucket{$view}', at) AS at, sum(requests) AS requests,
			         sum(ms) AS ms, max(slowest) AS slowest, uniqMergeState(users) AS users
			  FROM $upstream GROUP BY 1, 2 \$\$)
			SQL
	}
	return;
}

sub maintain
{
	my ($settings) = @_;

	return as_app("UPDATE partman.part_config SET $settings; CALL partman.run_maintenance_proc()");
}

sub empty_default_partition
{
	cmp_ok(count_rows('events_default'), '>', 0, 'the default partition has rows');
	as_app(q{CALL partman.partition_data_proc('public.events', p_wait => 0)});
	is(count_rows('events_default'), 0, 'which pg_partman moves out');
	return;
}

# Returns how many of the partitions that retention took are still tables.
sub retire
{
	my ($days, $keep_tables) = @_;
	my $before = sql($node, q{SELECT array_agg(inhrelid) FROM pg_inherits WHERE inhparent = 'events'::regclass});
	my $rows = count_rows('events');

	maintain("retention = '$days days', retention_keep_table = $keep_tables");
	cmp_ok(count_rows('events'), '<', $rows, "a retention of $days days takes rows");
	return split /\n/, sql($node, "SELECT relname FROM pg_class WHERE oid = ANY ('$before') AND NOT relispartition");
}

for my $policy (qw(maintain keep_history))
{
	create_roll_up($policy);
	insert_days(-35, 1);
	check_views($policy, 'the first partitions');

	my $partitions = count_partitions();
	maintain('premake = 6');
	cmp_ok(count_partitions(), '>', $partitions, 'maintenance makes partitions');
	insert_days(3, 4);
	my $newest = sql($node, 'SELECT tableoid::regclass FROM events ORDER BY at DESC LIMIT 1');
	as_app("UPDATE $newest SET ms = ms / 2; UPDATE written SET ms = ms / 2 FROM clock WHERE at >= origin + '4 days'");
	check_views($policy, 'rows in new partitions');

	insert_days(12, 13);
	empty_default_partition();
	check_views($policy, 'rows moved out of the default partition');

	my @detached = retire(33, 'true');
	ok(@detached, 'and keeps the tables');
	as_app(join ';', map { "DELETE FROM $_; DROP TABLE $_" } @detached);
	check_views($policy, 'retention by detaching');

	is_deeply([ retire(30, 'false') ], [], 'and drops the tables');
	check_views($policy, 'retention by dropping');

	# Moving them deletes from groups whose other raw rows are gone.
	change(q{INSERT INTO events SELECT origin - interval '32 days', n, 1000, 1 FROM clock, generate_series(0, 2) AS n});
	empty_default_partition();
	check_views($policy, 'late rows for a dropped day');
	retire(30, 'false');
	check_views($policy, 'that day dropped again');

	change(q{DELETE FROM events USING clock WHERE at >= origin - interval '5 days' AND ms > 30});
	check_views($policy, 'a correction');

	as_app('DROP VIEW days, hours, minutes');
	as_app('DELETE FROM partman.part_config; DROP TABLE events, written, clock, partman.template_public_events');
}

# The manual's page, with a call of what it leaves to pg_cron.
my $page = join '', slurp_file('docs/retention.md') =~ /^```\w+\n(.*?)^```/msg;
as_app($page =~ s/\Q$daily_in_5\E/$daily/r =~ s/^SELECT cron.schedule\(.*'(CALL .*)'\)/$1/mr);
is(as_app(<<~'SQL'), '1|0', 'docs/retention.md gives partitions and totals');
	INSERT INTO requests VALUES (now(), 1, 1, 1);
	SET app.tenant = 1;
	SELECT requests, (SELECT count(*) FROM requests_default) FROM days;
	SQL

done_testing();
