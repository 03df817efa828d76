# What takes workers or a second server: fills in the background, notifications, dumps.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql sql_error is_same_rows becomes_true);
use Test::More;
use WorkerTest qw(start_worker_node);

my $node = start_worker_node('project');
my $query = 'SELECT k, sum(v) AS v FROM events GROUP BY 1';

sql($node, <<~"SQL");
	CREATE TABLE events (k varchar(5), v int, filler text) WITH (fillfactor = 10);
	INSERT INTO events SELECT i % 3, i, repeat('x', 500) FROM generate_series(1, 600) AS i;
	CREATE MATERIALIZED VIEW totals AS $query;
	CREATE UNIQUE INDEX totals_k ON totals (k);
	CREATE VIEW board AS TABLE totals;
	SQL
is( sql($node, <<~'SQL'), 'Filling', 'a large table is not read while its writers wait');
	BEGIN;
	ALTER MATERIALIZED VIEW totals SET (matview_ch.live, matview_ch.notify = 'changes');
	SELECT status FROM views;
	COMMIT;
	SQL
becomes_true($node, q{SELECT status = 'Active' FROM views}, 'a worker fills the view');
is_same_rows($node, 'TABLE board', $query, 'with the right rows');

# The payloads that arrive while these statements run.
sub heard
{
	my ($statements) = @_;

	return join ' ', sql($node, "LISTEN changes; $statements") =~ /with\ payload\ "([^"]*)"/gx;
}

# A worker's notification comes before this session's own, which is sent later.
my $end = q{NOTIFY changes, 'end';};
is(heard("INSERT INTO events VALUES ('0', 1); SELECT wait_view('totals'); $end"),
	'public.totals end', 'a merge notifies');
is(heard("SELECT optimize('totals'); $end"), 'end', 'unless it had nothing to do');
sql($node, <<~'SQL');
	CREATE TABLE brief AS SELECT 1 AS k;
	SELECT create_view('emptied', 'SELECT count(*) FROM brief', notify => 'changes');
	SQL
is(heard("TRUNCATE brief; SELECT wait_view('emptied'); $end"), 'public.emptied end', 'so does TRUNCATE');
is(heard("CREATE OR REPLACE VIEW emptied AS SELECT max(k) FROM brief; $end"),
	'public.emptied end', 'and a new query');
sql($node, 'DROP TABLE brief CASCADE');

sql($node, <<~"SQL");
	ALTER MATERIALIZED VIEW totals RESET (matview_ch.notify);
	CREATE MATERIALIZED VIEW copy WITH (matview_ch.refresh = 'MANUAL', matview_ch.notify = 'changes',
		matview_ch.work_mem = '8MB') AS $query;
	SQL
my $refresh = "SELECT refresh_view('copy', wait => false); SELECT wait_view('copy'); $end";
is(heard($refresh), 'end', 'a refresh that changes nothing is silent');
is(heard("DELETE FROM events WHERE k = '1'; $refresh"), 'public.copy end', 'one that removes a row is not');

sql($node, <<~'SQL');
	CREATE MATERIALIZED VIEW slow WITH (matview_ch.refresh = 'MANUAL', matview_ch.wait = false,
		matview_ch.statement_timeout = '30ms') AS SELECT pg_sleep(60)::text;
	SQL
like(sql_error($node, q{SELECT wait_view('slow')}), qr/statement\ timeout/x, 'a worker heeds a timeout');
sql($node, 'DROP MATERIALIZED VIEW slow');

# Views whose catalog rows were changed in place, restored where the library is not preloaded
sql($node, 'ALTER TABLE events ALTER k TYPE text, ALTER v TYPE numeric');
my $casts = <<~'SQL';
	SELECT max(code) AS code, min(code::text) AS first, sum(size / 2) AS half, sum(count::numeric / 4) AS quarter
	FROM parts WHERE size > 0 GROUP BY size * 0 HAVING size * 0 < 1
	SQL
sql($node, <<~"SQL");
	CREATE TABLE parts (code varchar(9), size numeric, count int);
	INSERT INTO parts VALUES ('9', 1, 1), ('10', 3, 2);
	CREATE TABLE fed_rows (code text, first text, half numeric, quarter numeric);
	SELECT create_view('summed', \$\$$casts\$\$), create_view('copied', \$\$$casts\$\$, refresh => 'MANUAL'),
		create_view('sliced', \$\$$casts AND cardinality(array_agg(size)) > 0\$\$),
		create_view('converted', \$\$$casts\$\$), create_view('fed', \$\$$casts\$\$, target => 'fed_rows');
	SQL
my $plain = start_node('plain', preload => '', extension => 0, conf => 'matview_ch.background = off');
my $dump = $node->basedir . '/dump.sql';
$node->command_ok([ 'pg_dump', '--file', $dump, 'postgres' ], 'they can be dumped');
$plain->command_ok([ 'psql', '-X', '-q', '-v', 'ON_ERROR_STOP=1', '-f', $dump, 'postgres' ], 'and restored');
sql($plain, q{INSERT INTO events VALUES ('a longer key', 0.5)});
is_same_rows($plain, 'TABLE board', $query, 'and go on working');
is(sql($plain, q{SELECT settings ->> 'work_mem' FROM matview_ch.views WHERE view = 'copy'}),
	'8MB', 'with their settings');

is(sql_error($plain, 'ALTER TABLE events ALTER v TYPE float8'), '', 'types change without preloading');

# The dump has written out the casts that the parser added.
is(sql($plain, <<~"SQL"), '', 'a restored view still tells its own casts from those');
	SELECT FROM matview_ch.alter_view('converted', settings => '{"TimeZone": "Asia/Tokyo"}');
	ALTER TABLE parts ALTER size TYPE int;
	ALTER TABLE parts ALTER code TYPE int USING code::int, ALTER count TYPE bigint;
	TRUNCATE parts;
	INSERT INTO parts VALUES (9, 1, 1), (10, 3, 2);
	SELECT FROM matview_ch.refresh_view('copied');
	SELECT r FROM ((TABLE summed UNION TABLE copied UNION TABLE sliced UNION TABLE converted
		UNION SELECT code::int, first, half, quarter FROM fed) EXCEPT ($casts)) AS r;
	SQL
like(sql_error($plain, 'DELETE FROM copy'), qr/cannot\ change\ materialized\ view/x, 'writes are refused');
for my $statement (
	"CREATE MATERIALIZED VIEW more WITH (matview_ch.live) AS $query",
	'ALTER MATERIALIZED VIEW copy SET (matview_ch.live)',
	'REFRESH MATERIALIZED VIEW copy',
	'CREATE INDEX ON totals (v)')
{
	like(sql_error($plain, $statement), qr/shared_preload_libraries/x, "advice for $statement");
}

done_testing();
