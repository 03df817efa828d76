# Workers merge and expire what was written, keep inboxes small, and then go away.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(sql sql_error wait_until becomes_true is_same_rows);
use Test::More;
use WorkerTest qw(start_worker_node);

my $node = start_worker_node('main', conf => <<~'CONF');
	autovacuum = off
	max_prepared_transactions = 1
	matview_ch.merge_batch_rows = 5000
	matview_ch.expiry_interval = 20ms
	CONF
my $inbox_pages = q{pg_relation_size('_mv_hits_inbox') / current_setting('block_size')::int};

sql($node, <<~'SQL');
	CREATE TABLE hits (page int, n int);
	SELECT set_engine('hits', 'summing', order_by => 'page');
	CREATE TABLE sessions (id int, until timestamptz);
	SELECT set_engine('sessions', 'plain', ttl => 'until');
	INSERT INTO sessions VALUES (1, now() + '200 ms'), (2, now() + '1 day');
	INSERT INTO hits VALUES (0, 1), (0, 1);
	SQL
wait_until($node, 'SELECT count(*) = 1 FROM hits');
is(sql($node, q{SELECT unmerged_rows, last_merge_time <= now(), exception FROM merges WHERE view = 'hits'}),
	'0|t|', 'a write is merged');
becomes_true($node, q{SELECT array_agg(id) = '{2}' FROM sessions},
	'a row expires with no further write');
sql($node, 'DROP TABLE sessions');

sql($node, q{BEGIN; INSERT INTO hits VALUES (0, 1); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'});
becomes_true($node, 'SELECT count(*) = 1 AND sum(n) = 3 FROM hits',
	'so is one that was prepared');

my $reader = $node->background_psql('postgres');
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
sql($node, q{INSERT INTO hits SELECT i, 1 FROM generate_series(1, 20000) AS i; SELECT wait_view('hits')});
is(sql($node, "SELECT unmerged_rows, $inbox_pages > 50 FROM merges"), '0|t',
	'wait_view waits for every step, while an old snapshot swells the inbox');

# Locked until it has been vacuumed, so that the next row goes to one of its first pages.
my $writer = $node->background_psql('postgres');
my $locker = $node->background_psql('postgres');
$locker->query_safe('BEGIN; LOCK _mv_hits_inbox IN ACCESS SHARE MODE');
$reader->quit;
wait_until($node, q{SELECT relallvisible > 50 FROM pg_class WHERE relname = '_mv_hits_inbox'});
$writer->query_safe('BEGIN; INSERT INTO hits VALUES (0, 1)');
$locker->quit;
sql($node, 'INSERT INTO hits VALUES (0, 1)');
becomes_true($node, "SELECT $inbox_pages <= 16",
	'the inbox shrinks after the snapshot has gone, although a writer is under way');
$writer->query_safe('COMMIT');
$writer->quit;
becomes_true($node, 'SELECT count(*) = 1 AND sum(n) = 5 FROM hits WHERE page = 0',
	'and that writer is merged');

sql($node, <<~'SQL' . "INSERT INTO beats SELECT generate_series(1, 20); SELECT wait_view('hot');" x 100);
	CREATE TABLE beats (k int);
	SELECT create_view('hot', 'SELECT k, count(*) FROM beats GROUP BY k');
	SQL
is(sql($node, q{SELECT min(count), pg_relation_size('_mv_hot_rows') <= 4 * current_setting('block_size')::int FROM hot}),
	'100|t', 'groups that every merge rewrites take no more room, even without VACUUM');
sql($node, 'DROP TABLE beats CASCADE');

sql($node, 'INSERT INTO hits VALUES (-1, 2147483647), (-1, 1)');
like(sql_error($node, q{SELECT wait_view('hits')}), qr/out\ of\ range/x, 'an overflow is reported');
sql($node, q{UPDATE hits SET n = 1 WHERE page = -1; SELECT wait_view('hits')});

# From here on, only a fill or a waiter gets a merge.
my $query = 'SELECT n % 7 AS k, count(*) FROM numbers WHERE passes(n) GROUP BY 1';
my $holder = $node->background_psql('postgres');
$holder->query_safe('SELECT pg_advisory_lock(1000)');
sql($node, <<~"SQL");
	ALTER DATABASE postgres SET matview_ch.merge_interval = '1h';
	CREATE TABLE numbers AS SELECT generate_series(1, 1000) AS n;
	CREATE FUNCTION passes(n bigint) RETURNS bool IMMUTABLE LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(n) WHERE n = 1000; RETURN true; END';
	SELECT create_view('live', '$query', wait => false);
	SQL
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'advisory'});
my $fill = q{SELECT status, progress < 1 FROM views WHERE view = 'live'};
is(sql($node, $fill), 'Filling|t', 'a running fill shows');
$holder->quit;
wait_until($node, q{SELECT status = 'Active' FROM views WHERE view = 'live'});
is(sql($node, $fill), 'Active|', 'until it has committed');
is_same_rows($node, 'TABLE live', $query, 'a fill left to a worker starts at once');
is(sql($node, <<~'SQL'), "1\n\n0", 'wait_view hurries the merge of a live view');
	INSERT INTO numbers VALUES (1);
	SELECT unmerged_rows FROM views WHERE view = 'live';
	SELECT wait_view('live');
	SELECT unmerged_rows FROM views WHERE view = 'live';
	SQL

# It is longer than the test would wait.
sql($node, <<~'SQL');
	ALTER DATABASE postgres SET matview_ch.merge_interval = '200s';
	CREATE TABLE visits AS SELECT generate_series(1, 20000) AS visitor;
	SELECT create_view('visitors', 'SELECT count(DISTINCT visitor) FROM visits', wait => true);
	SELECT wait_view('visitors');
	SQL
sql($node, 'DELETE FROM visits WHERE visitor = 1');
is(sql($node, 'TABLE visitors'), '19999', 'a reader goes to the source after a correction');
becomes_true($node, q{SELECT unmerged_rows = 0 FROM merges WHERE view = 'visitors'}, 'and so hurries its merge');

sql($node, 'INSERT INTO numbers VALUES (2); ALTER DATABASE postgres RESET ALL');
becomes_true($node, q{SELECT unmerged_rows = 0 FROM merges WHERE view = 'live'},
	'a write is not forgotten when settings change');

sql($node, q{SELECT create_view('yearly', 'SELECT 1 AS n', 'AFTER 1 YEAR')});
becomes_true($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type ~ '^matview_ch'},
	'an idle database has no worker');
sql($node, 'INSERT INTO hits VALUES (0, 1)');
becomes_true($node, 'SELECT count(*) = 1 FROM hits WHERE page = 0', 'until it is written to');

$node->stop;
done_testing();
