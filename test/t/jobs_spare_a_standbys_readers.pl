# No job takes a lock that makes a standby with hot_standby_feedback cancel its readers.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(sql wait_until);
use PostgreSQL::Test::Cluster;
use Test::More;
use WorkerTest qw(start_worker_node);

# The standby waits for its readers for ever, so a conflict shows as replay that stands still.
my $primary = start_worker_node('primary', init => { allows_streaming => 1 }, conf => <<~'CONF');
	autovacuum = off
	hot_standby_feedback = on
	wal_receiver_status_interval = 1
	max_standby_streaming_delay = -1
	CONF
sql($primary, <<~'SQL');
	CREATE TABLE hits (page int);
	INSERT INTO hits VALUES (0);
	SELECT create_view('live', 'SELECT page, count(*) FROM hits GROUP BY page');
	SELECT create_view('copy', 'TABLE hits', 'MANUAL');
	CREATE FUNCTION pages(regclass) RETURNS bigint RETURN pg_relation_size($1) / current_setting('block_size')::int;
	SELECT pg_create_physical_replication_slot('spare');
	SQL
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
wait_until($primary, 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');

sub refresh_method
{
	return sql($primary, <<~'SQL');
		SELECT refresh_view('copy', wait => false);
		SELECT wait_view('copy');
		SELECT method FROM refresh_history ORDER BY start_time DESC LIMIT 1;
		SQL
}

my $reader = $standby->background_psql('postgres');
my $read = 'SELECT (SELECT sum(count) FROM live), (SELECT count(*) FROM copy), (SELECT count(*) FROM view_refreshes)';
is($reader->query_safe("BEGIN; $read"), '1|1|1', 'a transaction on the standby has read the views');

# The lock puts the shrink off until the inbox has been seen to swell.
my $locker = $primary->background_psql('postgres');
$locker->query_safe('BEGIN; LOCK _mv_live_inbox IN ACCESS SHARE MODE');
sql($primary, q{INSERT INTO hits SELECT generate_series(1, 20000); SELECT wait_view('live')});
cmp_ok(sql($primary, q{SELECT pages('_mv_live_inbox')}), '>', 50, 'a large insert swells the inbox');
$locker->quit;
wait_until($primary, q{SELECT pages('_mv_live_inbox') <= 16});
is(refresh_method(), 'diff', 'a large result is not swapped in');
$primary->wait_for_catchup($standby);
is($reader->query_safe($read), '20001|20001|1', 'the reader outlives the shrink and the refresh');

sql($primary, q{DELETE FROM hits WHERE page > 0; SELECT wait_view('live'); SELECT refresh_view('copy')});
my $xid = sql($primary, 'SELECT pg_current_xact_id()');
wait_until($primary, "SELECT backend_xmin::text::bigint > $xid FROM pg_stat_replication");
sql($primary, 'VACUUM _mv_live_rows, _mv_copy_rows');
$primary->wait_for_catchup($standby);
is($reader->query_safe($read), '1|1|1', 'and a vacuum of storage that has become empty');
$reader->query_safe('COMMIT');

# A statement that is still running.
sql($primary, q{ALTER DATABASE postgres SET matview_ch.background = off});
wait_until($primary, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'matview_ch scheduler'});
sql($primary, 'INSERT INTO hits SELECT generate_series(1, 100)');
$primary->wait_for_catchup($standby);
$reader->query_safe('BEGIN; DECLARE slow CURSOR FOR SELECT * FROM live ORDER BY page; FETCH 2 FROM slow');
is(sql($standby, q{SELECT count(*) FROM pg_locks WHERE relation = '_mv_live_inbox'::regclass}),
	0, 'not even a running statement keeps the inbox locked');
is($reader->query_safe('MOVE 98 IN slow; FETCH ALL FROM slow'), '100|1', 'and it has all its rows');
$reader->quit;

sql($primary, 'ALTER DATABASE postgres RESET matview_ch.background');
$standby->append_conf('postgresql.conf', 'primary_slot_name = spare');
$standby->restart;
wait_until($primary, 'SELECT xmin IS NOT NULL FROM pg_replication_slots');
$standby->stop;
sql($primary, 'INSERT INTO hits SELECT generate_series(1, 20000)');
is(refresh_method(), 'diff', 'feedback that a slot remembers counts too');
sql($primary, q{SELECT pg_drop_replication_slot('spare')});
is(refresh_method(), 'swap', 'and with none, swaps are back');

$primary->stop;
done_testing();
