# No worker stands in the way of a command on its database, and databases share few slots.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(sql sql_error wait_until becomes_true);
use Test::More;
use WorkerTest qw(start_worker_node wait_for_status wait_for_gate);

my $node = start_worker_node('main', conf => 'allow_in_place_tablespaces = on');

sub is_refreshed
{
	my ($database, $when) = @_;
	my $before = sql($node, 'SELECT n FROM counter', $database);

	return becomes_true($node, "SELECT n > $before FROM counter", "$database is refreshed $when", $database);
}

# Each has a refresh that never ends, and one that never pauses.
sql($node, <<~'SQL');
	CREATE ROLE keeper CREATEDB LOGIN;
	CREATE ROLE stranger LOGIN;
	CREATE TABLESPACE other LOCATION '';
	CREATE DATABASE first OWNER keeper;
	\connect first
	CREATE EXTENSION matview_ch;
	CREATE SEQUENCE runs;
	SELECT create_view('counter', 'SELECT nextval($$runs$$) AS n', 'AFTER 0 SECOND');
	SELECT create_view('endless', 'SELECT pg_sleep(3600)::text', 'MANUAL', wait => false);
	SQL
wait_for_gate($node, 'endless');

my $pid = q{SELECT pid FROM pg_stat_activity WHERE query ~ '^matview_ch refresh public.endless'};
my $runner = sql($node, $pid);
sql_error($node, 'SET ROLE stranger; DROP DATABASE first');
sql_error($node, 'SET ROLE stranger; CREATE DATABASE copy TEMPLATE first');
is(sql($node, $pid), $runner, 'a role that may not take the database disturbs no job');

like(sql_error($node, 'ALTER DATABASE first RENAME TO postgres'), qr/already\ exists/x,
	'a command fails for another reason');
is_refreshed('first', 'after that');

sql($node, 'SET ROLE keeper; ALTER DATABASE first RENAME TO renamed');
is_refreshed('renamed', 'after a rename');
sql($node, 'ALTER DATABASE renamed SET TABLESPACE other');
is_refreshed('renamed', 'after a move');
sql($node, 'SET ROLE keeper; CREATE DATABASE copy TEMPLATE renamed');
is_refreshed($_, 'after a copy') for 'renamed', 'copy';

my $in_copy = q{FROM pg_stat_activity WHERE datname = 'copy' AND backend_type ~ 'scheduler'};
sql($node, 'ALTER DATABASE copy ALLOW_CONNECTIONS false');
wait_until($node, "SELECT count(*) = 0 $in_copy");
sql($node, 'ALTER DATABASE copy ALLOW_CONNECTIONS true');
is_refreshed('copy', 'once it takes connections');

sql($node, q{DROP VIEW endless; SELECT alter_view('counter', 'EVERY 1 SECOND')}, 'copy');
sql($node, 'SET ROLE keeper; DROP DATABASE renamed WITH (FORCE)');
sql($node, "CREATE DATABASE copy$_ TEMPLATE copy") for 1 .. 3;

# One that had been started, but had not yet connected, would end with an error in the log.
sql($node, q{DROP VIEW counter; SELECT create_view('last', 'SELECT pg_sleep(3600)::text', 'MANUAL', wait => false)}, 'copy');
wait_for_gate($node, 'last');
wait_until($node, "SELECT count(*) = 1 $in_copy");
is(sql($node, 'DROP DATABASE copy; SELECT count(*) FROM pg_database WHERE datname IN ($$copy$$, $$renamed$$)'),
	0, 'databases are dropped');

# Workers connect as a superuser, so look-alikes of our objects must mean nothing to them.
sql($node, <<~'SQL');
	CREATE DATABASE plain OWNER keeper;
	\connect plain
	SET ROLE keeper;
	CREATE SCHEMA matview_ch;
	CREATE FUNCTION matview_ch.seal() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
	CREATE VIEW v AS SELECT;
	CREATE VIEW _mv_v_definition AS
	SELECT 1 AS format, text 'refreshable' AS kind, text 'v' AS name, text 'MANUAL' AS refresh;
	CREATE TRIGGER matview_ch_seal AFTER INSERT ON _mv_v_definition EXECUTE FUNCTION matview_ch.seal();
	SQL

# Room for the launcher, one scheduler and one runner.
$node->append_conf('postgresql.conf', "max_worker_processes = 3\nmax_logical_replication_workers = 0");
$node->restart;
is_refreshed("copy$_", 'in turn, with two slots for three') for 1 .. 3;

$node->append_conf('postgresql.conf', 'max_worker_processes = 2');
$node->restart;
wait_for_status($node, 'counter', 'WaitingForWorker', "copy$_") for 1 .. 3;
like(sql($node, 'SELECT status_detail FROM view_refreshes', 'copy1'), qr/max_worker_processes/x,
	'with no slot for a runner, the status says why');

$node->stop;
ok(!$node->log_contains(qr/not\ currently\ accepting|database\ .*\ does\ not\ exist/x),
	'no worker tried a database that takes no connections');
ok(!$node->log_contains(qr/match\ the\ loaded\ library/x), 'or read run state from one without the extension');
done_testing();
