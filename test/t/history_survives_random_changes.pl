# Random writes, retention and DDL under views that keep history.  A second table keeps
# the rows that retention takes.  After each step a view must have that table's groups,
# and each of their measures or else NULL.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node rounds seed);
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

my $node = start_node('main', conf => "matview_ch.background = off\njit = off");

seed();
for my $round (1 .. rounds(6, 600))
{
	my $script = random_script();

	is($node->safe_psql('postgres', $script), '', "round $round") or diag $script;
}
done_testing();
