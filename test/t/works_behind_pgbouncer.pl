# Nothing depends on a client keeping its backend, as it does not behind
# PgBouncer in transaction mode.
use strict;
use warnings;

use lib 'test/lib';
use IPC::Run;
use MatviewTest qw(start_node wait_until is_same_rows);
use PostgreSQL::Test::Utils qw(append_to_file command_ok);
use Test::More;
use Time::HiRes qw(sleep);

my ($pgbouncer) = grep { -x } map { "$_/pgbouncer" } split(/:/, $ENV{PATH}), '/usr/sbin';
plan skip_all => 'pgbouncer is not installed' if !$pgbouncer;

my $node = start_node('main');
my ($dir, $host, $port) = ($node->basedir, $node->host, $node->port);
my $user = $node->safe_psql('postgres', 'SELECT current_user');
my $pool_port = PostgreSQL::Test::Cluster::get_free_port();
my $pooled = "host=$host port=$pool_port dbname=postgres";

append_to_file("$dir/pgbouncer.ini", <<~"INI");
	[databases]
	postgres = host=$host port=$port user=$user
	[pgbouncer]
	unix_socket_dir = $host
	listen_port = $pool_port
	auth_type = any
	pool_mode = transaction
	default_pool_size = 3
	min_pool_size = 3
	server_round_robin = 1
	INI
my $pooler = IPC::Run::start([ $pgbouncer, "$dir/pgbouncer.ini" ], '2>', "$dir/pgbouncer.log");

END
{
	local $? = 0;
	$pooler->kill_kill if $pooler;
}

sleep 0.05 until -S "$host/.s.PGSQL.$pool_port" or not $pooler->pumpable;

sub through_pool
{
	my ($sql) = @_;

	return $node->safe_psql('postgres', $sql, connstr => $pooled);
}

# Eight clients share three backends, each under its own time zone.
sub write_through_pool
{
	append_to_file("$dir/write.sql", <<~'SQL') if !-e "$dir/write.sql";
		\set shop random(1, 5)
		BEGIN;
		SELECT set_config('TimeZone', 'Etc/GMT+' || :client_id, true);
		INSERT INTO sales VALUES ('2025-01-01 03:00+00', :shop, :client_id), (now(), :shop, 1);
		\if :shop = 5
		ROLLBACK;
		\else
		COMMIT;
		\endif
		SQL
	command_ok([ 'pgbench', '-n', '-c', 8, '-t', 50, '-M', 'extended', '-f', "$dir/write.sql", $pooled ],
		'pooled writers');
	return;
}

# A migration, which a tool may run more than once.
sub migrate
{
	my ($query) = @_;

	return through_pool(<<~"SQL");
		BEGIN;
		CREATE TABLE IF NOT EXISTS sales (at timestamptz, shop int, amount int);
		SELECT matview_ch.create_view('daily', '$query', or_replace => true)::oid;
		SELECT matview_ch.create_view('best', 'SELECT max(n) FROM daily', refresh => 'MANUAL',
									  or_replace => true)::oid;
		COMMIT;
		SQL
}

my $query = 'SELECT at::date AS day, shop, count(*) AS n FROM sales GROUP BY 1, 2';
my $views = migrate($query);
is(migrate($query), $views, 'the migration is repeatable');
write_through_pool();
is_same_rows($node, 'TABLE daily', $query, 'the view has every pooled write');
isnt(through_pool('SELECT pg_backend_pid()'), through_pool('SELECT pg_backend_pid()'),
	'transactions move between backends');

$query =~ s/ FROM/, sum(amount) AS total FROM/;
migrate($query);
write_through_pool();
is_same_rows($node, 'TABLE daily', $query, 'every backend follows the new query');

is( through_pool(<<~'SQL'), "\n\nt", 'a refresh queued on one backend is awaited on another');
	SELECT matview_ch.refresh_view('best', wait => false);
	SELECT matview_ch.wait_view('best');
	SELECT (TABLE best) = max(n) FROM daily;
	SQL
wait_until($node, 'SELECT unmerged_rows = 0 FROM matview_ch.merges');
is($node->safe_psql('postgres', q{
	SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()}),
	0, 'pooled backends keep no lock between transactions');

done_testing();
