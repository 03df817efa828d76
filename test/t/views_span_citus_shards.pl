# On Citus, a view is right or is refused; a live view follows the shards wherever they go.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(new_node has_extension sql sql_error is_same_rows);
use Test::More;

plan skip_all => 'Citus is not installed' unless has_extension('citus');

my ($hub, $first, $second) = map { new_node($_, preload => 'citus, matview_ch') } qw(hub first second);
my $host = $hub->host;
for my $node ($hub, $first, $second)
{
	$node->append_conf('postgresql.conf', <<~"CONF");
		search_path = 'public, matview_ch'
		matview_ch.merge_interval = '1h'
		max_prepared_transactions = 50
		max_connections = 50
		max_wal_senders = 10
		wal_level = logical
		citus.enable_statistics_collection = off
		citus.local_hostname = '$host'
		citus.node_conninfo = 'sslmode=disable'
		citus.shard_count = 4
		CONF
	$node->start;
	sql($node, 'CREATE EXTENSION citus');
}
my ($hub_at, $first_at, $second_at) = map { "'$host', " . $_->port } $hub, $first, $second;
sql($hub, "SELECT citus_set_coordinator_host($hub_at); SELECT citus_add_node($first_at); CREATE EXTENSION matview_ch");

sub rows
{
	my ($tenants, $count) = @_;

	return <<~"SQL";
		SELECT $tenants, timestamptz '2025-03-01 00:00+00' + i * interval '17 minutes', (ARRAY['a', 'b', NULL])[1 + i % 3], i % 41
		FROM generate_series(1, $count) AS i
		SQL
}

sql($hub, <<~"SQL");
	CREATE ROLE alice LOGIN;
	CREATE ROLE reader;
	GRANT CREATE ON SCHEMA public TO alice;
	CREATE TABLE sales (tenant int, at timestamptz, kind text, amount numeric, id bigserial, PRIMARY KEY (tenant, id));
	CREATE TABLE plans (tenant int PRIMARY KEY, plan text);
	CREATE TABLE kinds (kind text PRIMARY KEY, label text);
	CREATE TABLE apart (kind text PRIMARY KEY);
	CREATE TABLE plain (tenant int);
	CREATE TABLE copies (n bigint);
	SELECT create_view('copied', 'SELECT count(*) FROM sales', refresh => 'MANUAL');
	SELECT create_distributed_table('sales', 'tenant'), create_distributed_table('plans', 'tenant');
	SELECT create_distributed_table('apart', 'kind'), create_reference_table('kinds');
	GRANT ALL ON sales TO alice;
	INSERT INTO kinds VALUES ('a', 'first'), ('b', 'second');
	INSERT INTO plans SELECT i, 'plan ' || i % 3 FROM generate_series(0, 25) AS i;
	INSERT INTO sales @{[ rows('i % 30', 600) ]};
	SQL

# What cannot be kept right

for my $table (qw(sales kinds))
{
	like(sql_error($hub, "SELECT $_"), qr/ERROR: .*Citus table "$table"/, "refused: $_")
	  for "create_view('no', 'SELECT count(*) AS n FROM $table', target => 'copies')",
	  "create_view('no', 'SELECT count(*) AS n FROM plain, $table', target => 'copies')",
	  "create_view('no', 'SELECT kind FROM $table', refresh => 'EVERY 1 HOUR APPEND INCREMENTAL')",
	  "create_view('no', 'SELECT tenant::text AS kind FROM plain', target => '$table')",
	  "create_view('no', 'SELECT tenant::text AS kind FROM plain', target => '$table', refresh => 'MANUAL')",
	  "create_view('no', 'SELECT count(*) FROM $table', on_change => 'keep_history')",
	  "set_engine('$table', 'replacing', order_by => 'kind')";
}
like(sql_error($hub, q{SELECT create_view('no', 'SELECT count(*) FROM sales JOIN apart USING (kind)')}), qr/"apart", which is not colocated/,
	'a join of tables that are sharded apart is refused');

sql($hub, q{SELECT create_view('counts', 'SELECT count(*) AS n FROM plain', target => 'copies'), create_view('local', 'SELECT count(*) FROM plain')});
sql($hub, q{CREATE TABLE input (n bigint); SELECT create_view('sliced', 'SELECT tenant FROM plain UNION SELECT n FROM input')});
for my $table (qw(copies plain input))
{
	my $column = $table eq 'plain' ? 'tenant' : 'n';

	like(sql_error($hub, "SET citus.enable_unsafe_triggers = on; SELECT $_"), qr/ERROR: +Citus cannot (manage|replace) table "$table"/, "refused later: $_")
	  for "create_distributed_table('$table', '$column')", "create_reference_table('$table')", "citus_add_local_table_to_metadata('$table')";
}
is(sql($hub, 'INSERT INTO plain VALUES (1), (2); SELECT n, (TABLE local) FROM copies'), '2|2', 'and those views go on');

my $joined = 'SELECT tenant, count(*), max(plan) FROM plain JOIN plans USING (tenant) GROUP BY 1';
sql($hub, "SELECT create_view('joined', '$joined'); INSERT INTO plain SELECT i % 9 FROM generate_series(1, 5000) AS i; ANALYZE plain; DELETE FROM plans WHERE tenant = 4");
is(sql($hub, 'TABLE joined ORDER BY 1'), sql($hub, "SET matview_ch.rewrite = on; $joined ORDER BY 1"), 'a view of a local table joins a distributed one on reading');
like(sql_error($hub, q{SELECT create_view('no', 'SELECT tenant FROM plain UNION SELECT tenant FROM plans')}), qr/ERROR: .*reads what is sharded/s,
	'but none follows it as an input');
sql($hub, 'DROP VIEW joined, sliced');

# Live views

my %queries = (
	days => <<~'SQL',
		SELECT tenant, date_trunc('day', at) AS day, count(*) AS n, sum(amount) AS total, max(amount) AS most,
			   uniqState(amount) AS amounts
		FROM sales GROUP BY 1, 2
		SQL
	kinds_seen => 'SELECT kind, count(*), count(DISTINCT amount) AS amounts, avg(amount) FROM sales WHERE amount > 2 GROUP BY 1',
	everything => 'SELECT count(*) FROM sales',
	labels => 'SELECT label, plan, sum(amount) FROM sales JOIN kinds USING (kind) JOIN plans USING (tenant) GROUP BY 1, 2',
	tenants => 'SELECT tenant, sum(n) AS n, max(most) AS most, uniqMerge(amounts) FROM days GROUP BY 1',
	known => 'SELECT count(*), max(label) FROM kinds');
my @views = qw(days kinds_seen everything labels tenants known);
sql($hub, join '', "SET TimeZone = 'Asia/Kolkata';", map {"SELECT create_view('$_', \$\$$queries{$_}\$\$);"} @views);

# check_view asks each shard, so the views are also compared as a whole.  Citus heeds no session's zone.
sub all_agree
{
	my ($name) = @_;
	my %shown = (
		'SELECT tenant, day, n, total, most, finalizeAggregation(amounts) FROM days' =>
		  q{SELECT tenant, date_trunc('day', at, 'Asia/Kolkata'), count(*), sum(amount), max(amount), uniq(amount) FROM sales GROUP BY 1, 2},
		'SELECT tenant, n, most FROM tenants' => 'SELECT tenant, count(*), max(amount) FROM sales GROUP BY 1',
		map { ("TABLE $_" => $queries{$_}) } qw(kinds_seen everything labels known));
	my $rows_of = sub { join "\n", sort split /\n/, sql($hub, join ';', @_) };

	is(sql($hub, join ';', map {"SELECT '$_', * FROM check_view('$_')"} @views), '', "$name, each shard is right");
	return is($rows_of->(keys %shown), $rows_of->(values %shown), 'and the views equal their queries');
}

sub count_views
{
	my ($pattern) = @_;

	return join ',', map { sql($_, "SELECT count(*) FROM views WHERE view ~ '^_shard_${pattern}_[0-9a-f]{8}_'") } $hub, $first, $second;
}

sub write_some
{
	sql($hub, "INSERT INTO sales @{[ rows('i % 30', 60) ]}; UPDATE sales SET amount = amount + 1 WHERE id % 7 = 0; DELETE FROM sales WHERE id % 11 = 0");
	return;
}

all_agree('after one call');
is(sql($hub, 'TABLE everything'), '600', 'and counts every row');
sql($hub, q{SELECT create_view('levels', 'SELECT kind, count(*) FROM sales GROUP BY ROLLUP (kind)')});
is(sql($hub, 'SELECT count(*), sum(count) FROM levels; DROP VIEW levels'), '4|1200', 'also of a query that Citus cannot run');
write_some();
sql($first, q{INSERT INTO sales (tenant, amount, id) VALUES (1, 500, -1); INSERT INTO kinds VALUES ('c', 'third')});
all_agree('after writes through the coordinator and through a worker');
is(sql($hub, "BEGIN; INSERT INTO sales @{[ rows('i', 29) ]}; SELECT count - (SELECT count(*) FROM sales) FROM everything; ROLLBACK"),
	'0', 'a transaction sees its own writes');

is(sql($hub, "BEGIN; SELECT FROM create_view('fresh', 'SELECT count(*) FROM sales'); SET LOCAL citus.force_max_query_parallelization = on; "
		  . "DELETE FROM sales WHERE amount > 9; SELECT count - (SELECT count(*) FROM sales) FROM fresh; ROLLBACK"),
	'0', 'also in a view that it has made');

is( sql($hub, q{BEGIN; SELECT FROM create_view('fresh', 'SELECT count(*) FROM sales'); SELECT FROM fresh; }
		  . q{SHOW citus.subquery_pushdown; SHOW citus.enable_ddl_propagation; COMMIT; SHOW citus.multi_shard_modify_mode; DROP VIEW fresh}),
	"off\non\nparallel", 'the settings of Citus are put back');

like(sql($hub, "EXPLAIN (COSTS OFF) SELECT n FROM $_ WHERE tenant = 12"), qr/Task Count: 1\b/, "a condition on the distribution column prunes $_")
  for qw(days tenants);
is_same_rows($hub, "SELECT tenant, day, n FROM days WHERE $_", "WITH d AS MATERIALIZED (TABLE days) SELECT tenant, day, n FROM d WHERE $_", "WHERE $_")
  for 'tenant = 12', q{tenant IN (1, 2, 99) AND day < date '2025-03-03'}, q{tenant = ANY ('{}')}, q{tenant = ANY ('{NULL}')},
  'tenant = (SELECT 1) AND tenant = (SELECT 2)', 'tenant IN (1, 2) AND tenant IN (3, 13)', 'tenant = (SELECT NULL::int)', 'tenant IS NULL';

is( sql($hub, <<~'SQL'), '1', 'a backslash reaches the shards, in a query and in a condition');
	BEGIN;
	SET LOCAL citus.multi_shard_modify_mode TO 'sequential';
	INSERT INTO sales (tenant, kind) VALUES (1, 'x\y');
	SET LOCAL standard_conforming_strings = off;
	SELECT FROM create_view('paths', $$SELECT kind, count(*) FROM sales WHERE kind = E'x\\y' GROUP BY 1$$);
	SELECT count FROM paths WHERE kind = E'x\\y';
	ROLLBACK;
	SQL

sql($hub, q{SELECT optimize('days'), rebuild_view('tenants'), wait_view('days')});
is(sql($hub, q{SELECT status, unmerged_rows, (SELECT count(*) FROM shards WHERE view = 'days' AND status = 'Active') FROM views WHERE view = 'days'}),
	'Active|0|4', 'each shard reports, and is merged');
like(sql_error($hub, q{BEGIN; TRUNCATE sales; SELECT rebuild_view('days')}), qr/Commit first/, 'a command does not wait for its own transaction');

sql($hub, 'ALTER TABLE sales ALTER amount TYPE numeric(12, 2), ALTER kind TYPE varchar(9); ALTER TABLE kinds ALTER label TYPE varchar(20); UPDATE sales SET amount = amount + 0.25 WHERE tenant = 12');
all_agree('after a change of type');

$queries{days} =~ s/count\(\*\) AS n/min(amount) AS least, count(*) AS n/;
sql($hub, "SELECT alter_view('days', query => \$\$$queries{days}\$\$)");
sql($hub, <<~'SQL');
	ALTER VIEW days OWNER TO alice;
	CREATE SCHEMA other;
	ALTER VIEW everything SET SCHEMA other;
	ALTER VIEW other.everything RENAME TO whole;
	ALTER VIEW other.whole SET SCHEMA public;
	ALTER VIEW whole RENAME TO everything;
	DROP SCHEMA other;
	ALTER TABLE sales RENAME kind TO sort;
	SELECT alter_view('tenants', row_filter => $$current_user <> 'reader' OR tenant = current_setting('app.tenant', true)::int$$);
	GRANT SELECT ON tenants TO reader;
	DROP VIEW copied;
	SQL
s/USING \(kind\)/ON sort = kind/ || s/SELECT kind/SELECT sort/ for @queries{qw(labels kinds_seen)};
all_agree('after a new query, a new owner and renames');
is(sql($hub, 'SET ROLE reader; SET app.tenant = 12; SELECT tenant, n FROM tenants'), sql($hub, 'SELECT 12, count(*) FROM sales WHERE tenant = 12'),
	'a reader needs only the view, and gets what row_filter allows');

like(sql_error($hub, <<~'SQL'), qr/ERROR: .*may no longer read all of table "apart"/, 'a policy hides no shard');
	ALTER ROLE alice BYPASSRLS;
	GRANT ALL ON apart TO alice;
	ALTER TABLE apart ENABLE ROW LEVEL SECURITY;
	SET ROLE alice;
	SELECT create_view('secret', 'SELECT count(*) FROM apart', row_filter => 'true');
	RESET ROLE;
	ALTER ROLE alice NOBYPASSRLS;
	TABLE secret;
	SQL
sql($hub, 'DROP VIEW secret');

# Changing the shards

sql($hub, "SELECT citus_add_node($second_at); SELECT replicate_reference_tables('block_writes')");
my $shard = 'get_shard_id_for_distribution_column';
sql($hub, "SELECT citus_move_shard_placement($shard('sales', 1), $first_at, $second_at, 'block_writes')");
write_some();
all_agree('after a node is added and a shard is moved');
sql($hub, "SELECT citus_set_node_property($hub_at, 'shouldhaveshards', true)");
sql($hub, "SELECT citus_move_shard_placement($shard('sales', 2), $first_at, $hub_at, 'force_logical')");
write_some();
all_agree('after one is moved to the coordinator by logical replication');
sql($hub, "SELECT isolate_tenant_to_new_shard('sales', 3, 'CASCADE', 'block_writes')");
write_some();
all_agree('after one is split');
sql($hub, 'CALL citus_cleanup_orphaned_resources()');
is(count_views('days'), '1,4,1', 'each shard has one view');

sql($second, 'DROP VIEW ' . sql($second, q{SELECT relation FROM views WHERE view ~ '^_shard_kinds_seen_'}));
like(sql_error($hub, 'TABLE kinds_seen'), qr/ERROR: +shard \S*sales_\d+ lacks its view/, 'a shard without its view is named');
is(sql($hub, q{SELECT status FROM views WHERE view = 'kinds_seen'}), 'Broken', 'and shown');
sql($hub, q{SELECT rebuild_view('kinds_seen')});
all_agree('after a rebuild');

sql($hub, q{CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN coalesce(current_setting('app.one', true), '1'); END$$});
sql($hub, q{SELECT create_view('ones', 'SELECT sum(amount * one()) FROM sales')});
sql($second, q{SET citus.enable_ddl_propagation = off; ALTER DATABASE postgres SET app.one = 2});
like(sql($hub, q{SELECT * FROM check_view('ones') ORDER BY 1; DROP VIEW ones}), qr/\Aextra.*"shard": "sales_\d+".*\nmissing.*\z/, 'check_view names a shard that is wrong');

like(sql_error($hub, "SELECT $_"), qr/ERROR: .*view/, "refused: $_")
  for q{alter_distributed_table('sales', shard_count => 2, cascade_to_colocated => true)}, q{undistribute_table('sales')};
like(sql_error($hub, q{SET citus.enable_local_reference_table_foreign_keys = off; SELECT FROM create_view('brief', 'SELECT count(*) FROM plain'); DROP VIEW brief; SELECT undistribute_table('sales')}),
	qr/ERROR: +Citus cannot replace table "sales"/, 'and only that, whatever the setting that Citus changes meanwhile');
all_agree('after those refusals');

$second->stop;
my $port = $second->port;
like(sql_error($hub, 'TABLE everything'), qr/ERROR: .*:$port/, 'a node that is down is named');
is(sql($hub, q{SELECT count(*) FROM shards WHERE view = 'days' AND status = 'Unreachable'}), '1', 'and shown');
$second->start;

# Dump and restore

my $dump = $hub->basedir . '/dump.sql';
$hub->command_ok([ 'pg_dump', '-f', $dump, '-T', '_shard_*', '-T', '_mv__shard_*', 'postgres' ], 'the coordinator is dumped');
sql($_, 'CREATE DATABASE restored') for $hub, $first;
sql($first, 'CREATE EXTENSION citus', 'restored');
$hub->command_ok([ 'psql', '-qX', '-v', 'ON_ERROR_STOP=1', '-f', $dump, 'restored' ], 'and restored');
like(sql_error($hub, 'TABLE everything', 'restored'), qr/ERROR: .*has no totals/, 'a view waits for its table to be distributed');
is( sql($hub, <<~"SQL", 'restored') =~ s/.*\n//sr, sql($hub, 'TABLE everything'), 'and is then rebuilt');
	SELECT citus_set_coordinator_host($hub_at), citus_add_node($first_at);
	SELECT create_distributed_table('sales', 'tenant');
	SELECT rebuild_view('everything');
	TABLE everything;
	SQL

# The other kinds of table

sql($hub, <<~'SQL');
	CREATE TABLE timed (tenant int, day date) PARTITION BY RANGE (day);
	SELECT create_distributed_table('timed', 'tenant', shard_count => 2);
	SELECT create_view('times', 'SELECT day, count(*) FROM timed GROUP BY 1');
	CREATE TABLE timed_202501 PARTITION OF timed FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
	CREATE TABLE timed_202502 PARTITION OF timed FOR VALUES FROM ('2025-02-01') TO ('2025-03-01');
	INSERT INTO timed SELECT i, date '2025-01-01' + i FROM generate_series(1, 50) AS i;
	DROP TABLE timed_202501;
	CREATE TABLE managed (n int);
	SELECT citus_add_local_table_to_metadata('managed');
	SELECT create_view('manageds', 'SELECT sum(n) FROM managed');
	INSERT INTO managed VALUES (2);
	SELECT create_reference_table('managed');
	INSERT INTO managed VALUES (3);
	SET citus.enable_schema_based_sharding = on;
	CREATE SCHEMA tenant;
	CREATE TABLE tenant.notes (n int);
	SELECT create_view('tenant.totals', 'SELECT sum(n) FROM tenant.notes');
	INSERT INTO tenant.notes VALUES (7);
	SQL
is(sql($hub, 'SELECT sum(count), (TABLE manageds), (TABLE tenant.totals) FROM times'), '20|5|7',
	'a table may be partitioned, local, or in a distributed schema');

sql($hub, 'TRUNCATE sales');
is(sql($hub, 'TABLE everything'), '0', 'TRUNCATE is followed');
sql($hub, 'DROP VIEW tenants, days, known, manageds; DROP TABLE sales, timed CASCADE; DROP SCHEMA tenant CASCADE; DROP VIEW counts, local');
is(join(',', map { sql($_, q{SELECT count(*) FROM pg_class WHERE relname ~ '^_mv_'}) } $hub, $first, $second), '0,0,0', 'dropping leaves nothing on any node');
is(sql($hub, q{SELECT count(*) FROM pg_dist_object WHERE classid = 'pg_class'::regclass AND objid NOT IN (SELECT oid FROM pg_class)}), '0',
	'or in the catalog of Citus');

done_testing();
