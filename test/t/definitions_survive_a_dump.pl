# Whatever query a view was accepted with comes back from a dump: under the names
# that its objects have by then, and whatever the settings on either side.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('main', conf => "matview_ch.background = off\njit = off");
my $dump = $node->basedir . '/dump';
my $session = "\\i test/lib/live_session.sql\n";

# That test begins with a view for each construct, and ends that part by checking them.
my ($views) = slurp_file('test/sql/live_views_take_ordinary_queries.sql') =~ /\A(.*?)^SELECT verify/ms;
sql($node, $views);
sql($node, $session . <<~'SQL');
	CREATE TABLE ticks (at timestamptz, n int);
	INSERT INTO ticks VALUES ('2025-03-04', 1), ('2025-04-03', 2);
	CREATE TABLE days (day date, n bigint);
	SET DateStyle = 'SQL, DMY';
	SET IntervalStyle = sql_standard;
	SELECT set_engine('days', 'summing', order_by => 'day', ttl => $$day + interval '999 years -1 day'$$);
	SELECT create_view('fed', target => 'days', populate => true, query => $$
		SELECT (at + interval '-1 2:00')::date AS day, sum(n) AS n FROM ticks WHERE at > '02/04/2025' GROUP BY 1 $$);
	SELECT create_view('scoped', 'TABLE ticks', 'EVERY 100 YEAR', scope => $$at > '02/04/2025'$$);

	ALTER TABLE ticks RENAME TO "Ticks; --";
	ALTER TABLE "Ticks; --" RENAME at TO "When";
	ALTER TABLE days RENAME TO ticks;
	ALTER VIEW fed RENAME TO days;
	SQL

$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, $node->connstr('postgres') . " options='-c DateStyle=German'" ],
	'dump');
sql($node, q{CREATE DATABASE copy; ALTER DATABASE copy SET DateStyle = 'SQL, MDY'; ALTER DATABASE copy SET TimeZone = 'Asia/Tokyo'});
$node->command_ok([ 'pg_restore', '--single-transaction', '-d', 'copy', $dump ], 'restore');

my $definitions = $session . 'SELECT show_create(relation) FROM views ORDER BY view';
is_deeply([ split /\n/, sql($node, $definitions, 'copy') ], [ split /\n/, sql($node, $definitions) ],
	'each definition is as it was');

my $count = sql($node, 'SELECT count(*) FROM harness.queries');
is(sql($node, $session . <<~'SQL', 'copy'), "$count views agree", 'the live views follow further changes');
	CALL sell(31, 60);
	DELETE FROM sales WHERE id % 11 = 0;
	SELECT verify();
	SQL
is(sql($node, $session . <<~'SQL', 'copy'), "2025-04-01|22\n1,20", 'and constants have their values');
	UPDATE "Ticks; --" SET n = 10 * n;
	INSERT INTO "Ticks; --" SELECT * FROM "Ticks; --";
	SELECT optimize('days'), refresh_view('scoped') \gset
	TABLE days;
	SELECT string_agg(DISTINCT n::text, ',') FROM scoped;
	SQL

# psql counts the word begin in a function's body, unless it is in parentheses.
sql($node, 'CREATE DATABASE odd; CREATE DATABASE odd_copy');
sql($node, <<~'SQL', 'odd');
	CREATE EXTENSION matview_ch;
	CREATE TABLE spans (begin int, n int);
	INSERT INTO spans VALUES (1, 1), (1, 2);
	SELECT matview_ch.set_engine('spans', 'summing', order_by => 'begin');
	SELECT matview_ch.create_view('pairs', 'SELECT begin, array_agg(a.n ORDER BY a.n) FROM spans a JOIN spans b USING (begin) GROUP BY 1');
	SELECT matview_ch.create_view('sums', 'SELECT begin, sum(n) FROM spans GROUP BY 1', on_change => 'keep_history');
	SQL
my $odd = 'TABLE pairs; TABLE sums; SELECT * FROM matview_ch.final(NULL::spans)';
my $rows = "1|{1,1,2,2}\n1|3\n1|3";

# An option changes after the dump has taken its snapshot.
my $holder = $node->background_psql('odd');
my $snapshot = $holder->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()');
sql($node, q{SELECT matview_ch.alter_view('sums', notify => 'sums')}, 'odd');
$node->command_ok([ 'pg_dump', '--snapshot', $snapshot, '-f', $dump, 'odd' ], 'a plain dump');
$holder->quit;
sql($node, "\\i $dump", 'odd_copy');
is(sql($node, $odd, 'odd_copy'), $rows, 'comes back whole');

$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'odd' ], 'another dump');
sql($node, q{SELECT matview_ch.create_view('total', 'SELECT sum(sum) FROM sums'); DROP VIEW total;
			 SELECT matview_ch.alter_view('sums', row_filter => 'false')}, 'odd');
$node->command_ok([ 'pg_restore', '--clean', '--if-exists', '-d', 'odd', $dump ], 'replaces a view that has got further parts');
is(sql($node, $odd, 'odd'), $rows, 'with the one that was dumped');

done_testing();
