# Random writes, retention and DDL under views that keep history.  A second table keeps
# the rows that retention takes.  After each step a view must have that table's groups,
# and each of their measures or else NULL.
use strict;
use warnings;

use lib 'test/lib';
use IPC::Run;
use MatviewTest qw(start_node sql wait_until is_same_rows rounds seed);
use PostgreSQL::Test::Utils;
use Test::More;

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

my $measures = 'count(*) AS n, sum(x) AS s, sum(f) AS f, min(x) AS lo, max(x) AS hi, uniqState(x) AS u';
my $rolled = 'sum(n) AS n, sum(s) AS s, sum(f) AS f, min(lo) AS lo, max(hi) AS hi, uniqMergeState(u) AS u';
my %keys = (by_part => 'part', by_kind => 'kind', by_both => 'part * 10 + kind');
my @views = (sort(keys %keys), 'rolled');

sub query_of
{
	my ($view, $table, $more) = @_;

	return "SELECT $keys{$view} AS k, $measures@{[ $more // '' ]} FROM $table GROUP BY 1";
}

sub comparison
{
	my ($view, $expected) = @_;

	return <<~"SQL";
		SELECT '$view', got, expected FROM (SELECT k, n, s, f, lo, hi, finalizeAggregation(u) AS u FROM $view) AS got
		FULL JOIN (SELECT k, n, s, f, lo, hi, finalizeAggregation(u) AS u FROM ($expected) AS q) AS expected USING (k)
		WHERE got.n IS DISTINCT FROM expected.n OR got.s IS DISTINCT FROM expected.s
		   OR (got.f, got.lo, got.hi, got.u) <> (expected.f, expected.lo, expected.hi, expected.u)
		SQL
}

my $differences = join ' UNION ALL ', (map { "SELECT w::text FROM ($_) AS w (v, got, expected)" }
	  (map { comparison($_, query_of($_, 'ever')) } sort keys %keys),
	comparison('rolled', "SELECT (part * 10 + kind) % 3 AS k, $measures FROM ever GROUP BY 1"));

sub random_step
{
	my $part = 1 + int rand 3;
	my $view = pick(qw(by_part by_kind));
	my $where = pick('x > 6', 'kind = 1', "part = $part", 'id % 5 = ' . int rand 5);
	my $values = join ', ', map {
		sprintf '(%d, %d, %d, %s)', 1 + int rand 3, rand 3, rand 10, rand() < 0.05 ? q{'NaN'} : int(rand 16) / 4
	} 0 .. int rand 6;
	my $insert = "WITH new AS (INSERT INTO t (part, kind, x, f) VALUES $values RETURNING *) INSERT INTO ever TABLE new";
	my $set = pick('x = (x * 7 + 3) % 10', 'kind = (kind + 1) % 3', 'part = part % 3 + 1', 'f = 1');
	my $partition = "TABLE t$part";
	my $give_query = sub { "SELECT FROM alter_view('$view', query => \$\$@{[ query_of($view, 't', @_) ]}\$\$)" };

	return pick(
		($insert) x 5,
		("UPDATE ever SET $set WHERE id IN (SELECT id FROM t WHERE $where); UPDATE t SET $set WHERE $where") x 2,
		("WITH gone AS (DELETE FROM t WHERE $where RETURNING id) DELETE FROM ever WHERE id IN (TABLE gone)") x 2,
		"TRUNCATE t$part",
		"DROP $partition; CREATE $partition PARTITION OF t FOR VALUES IN ($part)",
		"ALTER TABLE t DETACH PARTITION t$part; SELECT differences(); ALTER TABLE t ATTACH PARTITION t$part FOR VALUES IN ($part)",
		(sprintf q{SET matview_ch.merge_batch_rows = %d; SELECT FROM optimize('%s')}, pick(1, 1000), pick(@views)) x 3,
		"CALL rebuild_unless_refused('@{[ pick(@views) ]}', 'k = $part')",
		$give_query->(', bit_or(x)') . '; ' . $give_query->(),
		"SELECT FROM alter_view('$view', query => ''); $insert; " . $give_query->());
}

sub random_script
{
	return join ";\n", 'SET client_min_messages = warning; CREATE SCHEMA s; SET search_path = s, matview_ch',
	  'CREATE TABLE t (id serial, part int, kind int, x int, f float8) PARTITION BY LIST (part)',
	  (map { "CREATE TABLE t$_ PARTITION OF t FOR VALUES IN ($_)" } 1 .. 3),
	  'CREATE TABLE ever (LIKE t)',
	  (map { "SELECT FROM create_view('$_', \$\$@{[ query_of($_, 't') ]}\$\$, on_change => 'keep_history')" } sort keys %keys),
	  "SELECT FROM create_view('rolled', 'SELECT k % 3 AS k, $rolled FROM by_both GROUP BY 1')",
	  <<~'SQL',
		CREATE PROCEDURE rebuild_unless_refused(view regclass, scope text) LANGUAGE plpgsql AS $$
		BEGIN
			PERFORM rebuild_view(view, scope);
		EXCEPTION WHEN object_not_in_prerequisite_state THEN
			ASSERT SQLERRM LIKE 'cannot rebuild groups%', SQLERRM;
		END $$
		SQL
	  "CREATE FUNCTION differences() RETURNS SETOF text LANGUAGE sql AS \$\$$differences\$\$",
	  (map { (random_step(), "SELECT 'step $_: ' || differences()") } 1 .. 40),
	  'DROP SCHEMA s CASCADE;';
}

my $node = start_node('main', conf => "matview_ch.background = off\njit = off\nwal_skip_threshold = 0\nsearch_path = 'public, matview_ch'");

seed();
for my $round (1 .. rounds(6, 600))
{
	my $script = random_script();

	is($node->safe_psql('postgres', $script), '', "round $round") or diag $script;
}

# A view and its roll-up are changed while others write, and then the server crashes.  New tables are written to
# the WAL only in even rounds.
sql($node, <<~'SQL');
	SET client_min_messages = warning;
	CREATE ROLE app;
	GRANT CREATE ON SCHEMA public TO app;
	SET ROLE app;
	CREATE TABLE t (id int PRIMARY KEY, gone int, k int, x int, note text);
	ALTER TABLE t DROP gone, ALTER note SET STORAGE EXTERNAL;
	SELECT FROM create_view('totals', 'SELECT k, count(*) AS n, sum(x) AS x, sum(ascii(note)) AS notes FROM t GROUP BY 1',
		on_change => 'keep_history');
	SELECT FROM create_view('rolled', 'SELECT k % 2 AS odd, sum(n) AS n, sum(x) AS x FROM totals GROUP BY 1', on_change => 'keep_history');
	INSERT INTO t SELECT i, i % 7, 100 + i, 'a' FROM generate_series(1, 50) i;
	CREATE TABLE lost AS TABLE t;
	TRUNCATE t;
	CREATE SEQUENCE commits;
	SQL

my $script = $node->basedir . '/write.sql';
append_to_file($script, <<~'SQL');
	\set id random(1, 100)
	\set id 2 * :id + :client_id
	\set x random(0, 99)
	BEGIN;
	INSERT INTO t VALUES (:id, :x % 9, :x, repeat(chr(33 + :x % 90), 50 * :x)) ON CONFLICT (id) DO UPDATE SET x = :x;
	SAVEPOINT s; DELETE FROM t WHERE id = :id + 2; UPDATE t SET k = 0 WHERE id = :id; ROLLBACK TO s;
	SELECT FROM t WHERE id = :id + 2 FOR SHARE;
	UPDATE t SET k = :x % 9, note = repeat(chr(34 + :x % 90), 50 * :x) WHERE id = :id + 4;
	DELETE FROM t WHERE id = :id + 6;
	COMMIT;
	SELECT nextval('commits');
	SQL

for my $round (1 .. rounds(2, 60))
{
	my $output = '';
	my $where;

	my $load = IPC::Run::start([ 'pgbench', '-n', '-T', 3600, '-c', 2, '-f', $script, $node->connstr('postgres') ], '>&', \$output);
	wait_until($node, 'SELECT last_value > 20 FROM commits');
	for (1 .. 4)
	{
		$where = 'WHERE x > ' . int rand 60;
		sql($node, <<~"SQL");
			SET ROLE app;
			SET default_transaction_isolation = '@{[ pick('read committed', 'repeatable read') ]}';
			SELECT alter_view('totals', wait => false,
				query => 'SELECT k, count(*) AS n, sum(x) AS x, sum(ascii(note)) AS notes FROM t $where GROUP BY 1');
			SQL
	}
	$node->stop('immediate');
	$load->kill_kill;
	$node->append_conf('postgresql.conf', 'wal_level = ' . ($round % 2 ? 'replica' : 'minimal'));
	$node->start;

	my $ever = "(TABLE t UNION ALL TABLE lost) AS ever $where";
	unlike($output, qr/ERROR:/, "load $round: no writer failed");
	is_same_rows($node, 'TABLE totals', "SELECT k, count(*), sum(x), sum(ascii(note)) FROM $ever GROUP BY 1", "load $round: the view");
	is_same_rows($node, 'TABLE rolled', "SELECT k % 2, count(*), sum(x) FROM $ever GROUP BY 1", "load $round: its roll-up");
	sql($node, "SELECT setval('commits', 1)");
}
done_testing();
