# Random sources, views and statements.  After each statement every view must
# equal its query; merges and rebuilds come in between.
use strict;
use warnings;

use lib 'test/lib';
use List::Util qw(shuffle);
use MatviewTest qw(start_node rounds seed);
use Test::More;

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

sub some
{
	my ($least, $most, @choices) = @_;

	return (shuffle @choices)[ 0 .. $least - 1 + int rand($most - $least + 1) ];
}

# Each has a clock change in the four days from its start: at midnight, of half
# an hour, and of a whole day.
my @calendars = (
	[ 'UTC', '2024-02-27' ],
	[ 'America/Sao_Paulo', '2018-02-16' ],
	[ 'America/Havana', '2023-11-03' ],
	[ 'Australia/Lord_Howe', '2024-04-05' ],
	[ 'Pacific/Apia', '2011-12-28' ]);

my @keys = (
	'a', 'b', 'a % 2', 'upper(b)', 'ts::date', q{date_trunc('hour', ts)},
	q{date_trunc('day', ts)}, q{date_trunc('month', ts)::date},
	q{date_bin('7 hours', ts, '2000-01-01')}, q{(ts AT TIME ZONE 'Asia/Kathmandu')::date},
	q{date_trunc('day', ts, 'EST')}, 'n > 0', 'ARRAY[a]');
my @aggregates = (
	'count(*)', 'count(n)', 'sum(a)', 'sum(n)', 'sum(f)', 'avg(n)', 'avg(f)', 'min(n)', 'max(f)',
	'max(b)', 'min(ts)', 'bool_and(a > 1)', 'bit_or(a)', 'var_pop(a)', 'stddev(n)', 'uniq(b)',
	'count(DISTINCT a)', 'sum(DISTINCT a)', 'quantileExact(a, 0.5)', 'argMax(a, id)');
my @conditions = ('a > 1', 'b IS NOT NULL', 'n < 2', 'id % 3 <> 0', q{b IN ('x', 'y')});

sub random_value
{
	my ($column, $start) = @_;
	my %values = (
		a => sub { int rand 5 },
		b => sub { pick(qw('x' 'y' 'X' 'z')) },
		n => sub { rand() < 0.03 ? q{'NaN'} : (int(rand 40) - 20) / 4 },
		f => sub { rand() < 0.05 ? pick(qw('Infinity' '-Infinity' 'NaN')) : (int(rand 40) - 20) / 8 + 1 / 16 },
		ts => sub { sprintf q{timestamptz '%s 00:00+00' + interval '%d minutes'}, $start, 15 * int rand 384 });

	return rand() < 0.1 ? 'NULL' : $values{$column}->();
}

sub random_source
{
	my ($start) = @_;
	my $columns = '(id int, ts timestamptz, a int, b text, n numeric(8, 2), f float8)';
	my @bounds = map { qq{(timestamptz '$start 00:00+00' + interval '$_ hours')} } 0, 31, 55;

	return pick(
		[ "CREATE TABLE t $columns", 't' ],
		[   "CREATE TABLE t $columns PARTITION BY RANGE (ts);
			 CREATE TABLE p1 PARTITION OF t FOR VALUES FROM $bounds[0] TO $bounds[1];
			 CREATE TABLE p2 PARTITION OF t FOR VALUES FROM $bounds[1] TO $bounds[2];
			 CREATE TABLE p3 (f float8, n numeric(8, 2), b text, a int, ts timestamptz, id int);
			 ALTER TABLE t ATTACH PARTITION p3 DEFAULT", qw(t p1 p2 p3) ],
		[   "CREATE TABLE t $columns PARTITION BY LIST (a);
			 CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1, NULL);
			 CREATE TABLE p2 PARTITION OF t DEFAULT PARTITION BY HASH (id);
			 CREATE TABLE p3 PARTITION OF p2 FOR VALUES WITH (modulus 2, remainder 0);
			 CREATE TABLE p4 PARTITION OF p2 FOR VALUES WITH (modulus 2, remainder 1)", qw(t p1 p2 p3 p4) ]);
}

sub random_query
{
	my $joins = rand() < 0.25;
	my @group = (some(0, 3, @keys), $joins && rand() < 0.7 ? 'label' : ());
	my @select = (@group,
		map { rand() < 0.2 ? "$_ FILTER (WHERE " . pick(@conditions) . ')' : $_ }
		  some(1, 4, @aggregates, $joins ? ('sum(a * weight)', 'max(weight)') : ()));
	my $plain = @group && rand() < 0.15;
	my $number = 0;

	return join ' ',
	  'SELECT', join(', ', map { "$_ AS c" . $number++ } $plain ? @group : @select),
	  'FROM t', $joins ? pick('JOIN', 'LEFT JOIN') . ' d ON d.code = t.a' : (),
	  rand() < 0.4 ? 'WHERE ' . pick(@conditions) : (),
	  @group && !$plain ? 'GROUP BY ' . join(', ', @group) : (),
	  !$plain && rand() < 0.2 ? 'HAVING count(*) > 1' : ();
}

sub random_change
{
	my ($start, $views, @tables) = @_;
	my $row = sub {
		'(' . join(', ', int rand 60, map { random_value($_, $start) } qw(ts a b n f)) . ')';
	};
	my $insert = 'INSERT INTO t VALUES ' . join ', ', map { $row->() } 0 .. int rand 12;
	my $where = pick(@conditions, 'id % 7 = ' . int rand 7, 'id = ' . int rand 60);
	my $assign = sub {
		join ', ', map { "$_ = " . random_value($_, $start) } some(1, 2, @_);
	};
	my $table = pick(@tables);

	return pick(
		($insert) x 5,
		("UPDATE t SET @{[ $assign->(qw(ts a b n f)) ]} WHERE $where") x 2,
		"UPDATE $table SET @{[ $assign->(qw(b n f)) ]} WHERE $where",
		"DELETE FROM $table WHERE $where AND id % 2 = 0",
		"MERGE INTO t USING generate_series(0, 60, 7) AS s ON id = s WHEN MATCHED AND a > 2 THEN DELETE
		 WHEN MATCHED THEN UPDATE SET @{[ $assign->(qw(ts a n)) ]} WHEN NOT MATCHED THEN INSERT (id) VALUES (s)",
		"MERGE INTO t USING generate_series(0, 60, 5) AS s ON id = s WHEN MATCHED THEN UPDATE SET @{[ $assign->(qw(ts a)) ]}",
		"WITH gone AS (DELETE FROM t WHERE $where RETURNING *) INSERT INTO t SELECT id, ts, a + 1, b, n, f FROM gone",
		"BEGIN; $insert; SAVEPOINT s; DELETE FROM t WHERE $where; SELECT differences(); ROLLBACK TO s; COMMIT",
		"BEGIN; UPDATE t SET a = 0 WHERE $where; PREPARE TRANSACTION 'p'; SELECT differences(); "
		  . pick('COMMIT', 'ROLLBACK') . " PREPARED 'p'",
		rand() < 0.3 ? "TRUNCATE $table" : "UPDATE d SET code = (code + 1) % 5 WHERE weight > " . int rand 4,
		(sprintf q{SET matview_ch.merge_batch_rows = %d; SELECT FROM optimize('%s')}, pick(1, 3, 1000), pick(@{$views})) x 3,
		sprintf(q{SELECT FROM rebuild_view('%s')}, pick(@{$views})));
}

sub random_script
{
	my ($zone, $start) = @{ pick(@calendars) };
	my ($source, @tables) = @{ random_source($start) };
	my $fine = pick(grep { /ts/ } @keys);
	my %queries = (
		(map { ("v$_" => random_query()) } 1 .. 4),
		w1 => "SELECT $fine AS bucket, b, count(*), sum(f), min(n), uniqState(a) FROM t GROUP BY 1, 2",
		w2 => 'SELECT bucket::date AS day, sum(count) AS n, sum(sum) AS f, min(min), uniqMerge(uniqState) FROM w1 GROUP BY 1');
	my @views = sort keys %queries;

	return join ";\n", "\\i test/lib/live.sql\n\\set ECHO none\nSET TimeZone = '$zone'", $source,
	  'CREATE INDEX ON t (ts)',
	  q{CREATE TABLE d AS SELECT i % 4 AS code, 'l' || i % 3 AS label, i AS weight FROM generate_series(1, 5) AS i},
	  random_change($start, ['none'], 't') =~ /^(INSERT.*)/sx,
	  (map { "CALL keep('$_', \$q\$$queries{$_}\$q\$)" } @views),
	  (map { (random_change($start, \@views, @tables), "SELECT 'step $_: ' || differences()") } 1 .. 30),
	  'SELECT verify()', 'CALL clean_up();';
}

my $node = start_node('main', conf => "matview_ch.background = off\nmax_prepared_transactions = 1\njit = off");

seed();
for my $round (1 .. rounds(6, 600))
{
	my $script = random_script();

	is($node->safe_psql('postgres', $script) =~ s/^(?:--|\\set).*\n//gmrx, '6 views agree', "round $round")
	  or diag $script;
}
done_testing();
