# Random tables, and views of random queries of every shape.  Each view must equal its query
# after each change, and in every snapshot while writers, partial merges and crashes go on.
use strict;
use warnings;

use lib 'test/lib';
use AnyQuery qw(random_schema random_views random_change pick);
use IPC::Run;
use MatviewTest qw(start_node sql wait_until rounds seed);
use PostgreSQL::Test::Utils;
use Test::More;

my $views = 10;
my $session = "SET search_path = live, harness, matview_ch; SET client_min_messages = warning;";
my $node = start_node('main', conf => <<~'CONF');
	jit = off
	matview_ch.background = off
	matview_ch.merge_interval = 1ms
	matview_ch.merge_batch_rows = 3
	max_parallel_workers_per_gather = 0
	CONF
my $seed = seed();

sub set_up
{
	return join ";\n", "\\i test/lib/live.sql\n\\set ECHO none\n$session", random_schema(), random_views($views),
	  'CREATE TABLE harness.seen (plan text)';
}

sub random_step
{
	my $view = 'v' . (1 + int rand $views);
	my $table = pick(qw(a b c));

	return pick(
		(map { random_change() } 1 .. 20),
		("SELECT FROM optimize('$view')") x 4,
		('SELECT FROM views, optimize(relation)') x 3,
		'BEGIN; ' . random_change() . '; SELECT differences(); ' . pick('ROLLBACK', 'COMMIT'),
		pick("SELECT FROM rebuild_view('$view')", "BEGIN; TRUNCATE $table; SELECT differences(); ROLLBACK"));
}

# Whatever is drawn, there is a view that each plan alone suits.
my $every_plan = <<~'SQL';
	CREATE TABLE d AS SELECT i AS id, i % 8 AS k FROM generate_series(1, 300) i;
	CREATE UNIQUE INDEX ON d (id);
	CREATE INDEX ON d (k);
	ANALYZE d;
	CALL keep('fixed1', 'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY v) FROM a');
	CALL keep('fixed2', 'SELECT k, array_agg(v ORDER BY v) FROM b GROUP BY 1');
	CALL keep('fixed3', 'SELECT count(*) FROM d WHERE NOT EXISTS (SELECT FROM c WHERE c.id = d.id)')
	SQL

# A query that is a view's own reads that view, if it seems cheaper.
my $rewritten = <<~'SQL';
	CREATE FUNCTION answer(query text, rewrite text, OUT rows text, OUT plan text) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM set_config('matview_ch.rewrite', rewrite, true);
		EXECUTE format('SELECT array_agg(ROW(q.*)::text ORDER BY ROW(q.*)::text) FROM (%s) q', query) INTO rows;
		EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	END $$;
	INSERT INTO seen
	SELECT CASE WHEN got.rows IS DISTINCT FROM expected.rows THEN 'wrong answer to ' || query
				WHEN got.plan ~ ('"Alias": "' || name || '"') THEN 'served' END
	FROM queries, answer(query, 'on') AS got, answer(query, 'off') AS expected
	SQL

my %seen;
for my $round (1 .. rounds(5, 500))
{
	my $script = join ";\n", set_up(), $round == 1 ? $every_plan : (),
	  (map { (random_step(), "SELECT 'step $_: ' || differences()") } 1 .. 30), 'SELECT FROM views, optimize(relation)',
	  random_change(), 'INSERT INTO seen SELECT plan FROM views', $rewritten, 'SELECT verify()';
	my $count = $views + ($round == 1 ? 3 : 0);
	my ($status, $output, $errors) = $node->psql('postgres', $script);

	is(($output =~ s/^(?:--|\\set|$).*\n//gmrx) . $errors, "$count views agree", "round $round") or diag $script;
	$seen{$_}++ for split /\n/x, sql($node, q{SELECT translate(plan, E'\n', ' ') FROM harness.seen});
	sql($node, "$session CALL clean_up()");
}
ok($seen{$_}, "some views were kept as $_") for 'slices', 'slices and totals', 'one slice';
ok($seen{served}, 'some of their queries read them') and note "$seen{served} did";
is_deeply([ grep { /^wrong/x } keys %seen ], [], '... and got the same answers');

my $scripts = PostgreSQL::Test::Utils::tempdir();
my $check = 'INSERT INTO harness.found SELECT differences(); INSERT INTO harness.checks DEFAULT VALUES;';

# Runs writers and checkers, and any further scripts, until the condition holds.
sub under_load
{
	my ($condition, $meanwhile, @more) = @_;
	my @files;

	for my $script ((map { random_change() . ';' . random_change() . ';' } 1 .. 12),
		"BEGIN; @{[ random_change() ]}; ROLLBACK;", $check,
		"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM a; \n\\sleep 20 ms\n $check COMMIT;", @more)
	{
		push @files, "$scripts/" . @files;
		unlink $files[-1];
		append_to_file($files[-1], $script);
	}

	local $ENV{PGOPTIONS} = '-c search_path=live,harness,matview_ch';
	sql($node, 'TRUNCATE harness.checks');
	my $pgbench = IPC::Run::start(
		[ 'pgbench', '-n', '-c', 4, '-T', 3600, '--random-seed', $seed, (map { ('-f', $_) } @files), $node->connstr('postgres') ],
		'&>', \my $output);
	my $holds = $node->poll_query_until('postgres', $condition);

	$meanwhile->();
	$pgbench->kill_kill;
	return $holds || diag $output;
}

sub set_background
{
	my ($value) = @_;

	sql($node, "ALTER SYSTEM SET matview_ch.background = $value; SELECT pg_reload_conf()");
	return;
}

for my $round (1 .. rounds(1, 100))
{
	my $script = set_up();
	my $enough = 'SELECT count(*) >= 15 AND EXISTS (SELECT FROM matview_ch.merges WHERE last_merge_rows > 0) FROM harness.checks';

	sql($node, "$script; CREATE TABLE harness.found (difference text); CREATE TABLE harness.checks ()");
	set_background('on');
	ok(under_load($enough, sub { $node->stop('immediate') }), "load $round ran");
	$node->start;
	ok(under_load($enough, sub { }), '... and again after a crash');
	set_background('off');
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'");
	is(sql($node, "$session TABLE found; SELECT verify()"), "$views views agree", '... with no difference') or diag $script;
	sql($node, "$session CALL clean_up()");
}

# The control: a merge that empties the log after it has recomputed loses what came in between.
sql($node, set_up() . <<~'SQL');
	;
	CREATE TABLE harness.found (difference text);
	CREATE TABLE harness.checks ();
	CALL keep('control', 'SELECT a.k, array_agg(a.v + b.v ORDER BY a.v + b.v) FROM a JOIN b USING (k) GROUP BY 1');
	UPDATE pg_trigger SET tgenabled = 'D' WHERE tgrelid = '_mv_control_inbox'::regclass;
	SQL
ok( under_load(
		q{SELECT EXISTS (SELECT FROM harness.found WHERE difference LIKE 'control %')},
		sub { },
		("BEGIN; SELECT optimize('control'); \n\\sleep 20 ms\n DELETE FROM _mv_control_inbox; COMMIT;") x 2),
	'the same checks catch a merge whose steps are in the wrong order');
done_testing();
