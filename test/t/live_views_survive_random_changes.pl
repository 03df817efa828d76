# Random sources, views and statements.  After each statement every view must
# equal its query; merges, rebuilds and DDL come in between.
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
	q{date_trunc('day', ts, 'EST')}, 'n > 0', 'ARRAY[a]', 'g', 'band(a)', 'e', 'e::text', 'ROW(a, b)::pair::text',
	'a::small', 'to_jsonb(b)', 'int4range(a, 9)', 'b::char(3)');
my @aggregates = (
	'count(*)', 'count(n)', 'sum(a)', 'sum(n)', 'sum(f)', 'avg(n)', 'avg(f)', 'min(n)', 'max(f)',
	'max(b)', 'min(ts)', 'bool_and(a > 1)', 'bit_or(a)', 'var_pop(a)', 'stddev(n)', 'uniq(b)',
	'count(DISTINCT a)', 'sum(DISTINCT a)', 'quantileExact(a, 0.5)', 'argMax(a, id)', 'sum(g)',
	'max(g)', 'sum(band(a))', 'uniq(e)', 'max(e)', 'sum(a::money)',
	q{sum(a * interval '25 hours')}, 'max(ARRAY[a, id])');
my @conditions = ('a > 1', 'b IS NOT NULL', 'n < 2', 'id % 3 <> 0', q{b IN ('x', 'y')});

sub random_value
{
	my ($column, $start) = @_;
	my %values = (
		a => sub { int rand 5 },
		b => sub { pick(qw('x' 'y' 'X' 'z')) },
		e => sub { "(enum_range(NULL::level))[@{[ 1 + int rand 3 ]}]" },
		n => sub { rand() < 0.03 ? q{'NaN'} : (int(rand 40) - 20) / 4 },
		f => sub { rand() < 0.05 ? pick(qw('Infinity' '-Infinity' 'NaN')) : (int(rand 40) - 20) / 8 + 1 / 16 },
		ts => sub { sprintf q{timestamptz '%s 00:00+00' + interval '%d minutes'}, $start, 15 * int rand 384 });

	return rand() < 0.1 ? 'NULL' : $values{$column}->();
}

sub random_source
{
	my ($start) = @_;
	my $generated = 'g int GENERATED ALWAYS AS (a * 3 + id % 2) STORED';
	my $table = "CREATE TABLE t (id int, gone text, ts timestamptz, a int, b text, n numeric(8, 2), f float8, e level, $generated)";
	my $drop = 'ALTER TABLE t DROP gone';
	my @bounds = map { qq{(timestamptz '$start 00:00+00' + interval '$_ hours')} } 0, 31, 55;

	# The statements, the bound of p1, and the tables.  Partitions made after the drop number their columns otherwise.
	return pick(
		[ "$table; $drop", undef, 't' ],
		[   "$table PARTITION BY RANGE (ts);
			 CREATE TABLE p1 PARTITION OF t FOR VALUES FROM $bounds[0] TO $bounds[1]; $drop;
			 CREATE TABLE p2 PARTITION OF t FOR VALUES FROM $bounds[1] TO $bounds[2];
			 CREATE TABLE p3 (e level, f float8, n numeric(8, 2), b text, a int, $generated, ts timestamptz, id int);
			 ALTER TABLE t ATTACH PARTITION p3 DEFAULT", "FROM $bounds[0] TO $bounds[1]", qw(t p1 p2 p3) ],
		[   "$table PARTITION BY LIST (a); $drop;
			 CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1, NULL);
			 CREATE TABLE p2 PARTITION OF t DEFAULT PARTITION BY HASH (id);
			 CREATE TABLE p3 PARTITION OF p2 FOR VALUES WITH (modulus 2, remainder 0);
			 CREATE TABLE p4 PARTITION OF p2 FOR VALUES WITH (modulus 2, remainder 1)", 'IN (1, NULL)', qw(t p1 p2 p3 p4) ]);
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
		'(' . join(', ', int rand 60, map { random_value($_, $start) } qw(ts a b n f e)) . ')';
	};
	my $insert = 'INSERT INTO t VALUES ' . join ', ', map { $row->() } 0 .. int rand 12;
	my $where = pick(@conditions, 'id % 7 = ' . int rand 7, 'id = ' . int rand 60);
	my $assign = sub {
		join ', ', map { "$_ = " . random_value($_, $start) } some(1, 2, @_);
	};
	my $table = pick(@tables);

	return pick(
		($insert) x 5,
		("UPDATE t SET @{[ $assign->(qw(ts a b n f e)) ]} WHERE $where") x 2,
		"UPDATE $table SET @{[ $assign->(qw(b n f)) ]} WHERE $where",
		"DELETE FROM $table WHERE $where AND id % 2 = 0",
		"MERGE INTO t USING generate_series(0, 60, 7) AS s ON id = s WHEN MATCHED AND a > 2 THEN DELETE
		 WHEN MATCHED THEN UPDATE SET @{[ $assign->(qw(ts a n)) ]} WHEN NOT MATCHED THEN INSERT (id) VALUES (s)",
		"MERGE INTO t USING generate_series(0, 60, 5) AS s ON id = s WHEN MATCHED THEN UPDATE SET @{[ $assign->(qw(ts a)) ]}",
		"WITH gone AS (DELETE FROM t WHERE $where RETURNING *) INSERT INTO t SELECT id, ts, a + 1, b, n, f, e FROM gone",
		"BEGIN; $insert; SAVEPOINT s; DELETE FROM t WHERE $where; SELECT differences(); ROLLBACK TO s; COMMIT",
		"BEGIN; UPDATE t SET a = 0 WHERE $where; PREPARE TRANSACTION 'p'; SELECT differences(); "
		  . pick('COMMIT', 'ROLLBACK') . " PREPARED 'p'",
		rand() < 0.3 ? "TRUNCATE $table" : "UPDATE d SET code = (code + 1) % 5 WHERE weight > " . int rand 4,
		(sprintf q{SET matview_ch.merge_batch_rows = %d; SELECT FROM optimize('%s')}, pick(1, 3, 1000), pick(@{$views})) x 3,
		sprintf(q{SELECT FROM rebuild_view('%s')}, pick(@{$views})));
}

# What changes the source or the meaning of a query, or keeps changes from a view.
sub random_ddl
{
	my ($step, $bound, $change, $views, @tables) = @_;
	my $table = pick(@tables);
	my $trigger = 'matview_ch_' . pick(qw(insert update delete truncate));
	my $storage = '_mv_' . pick(@{$views}) . pick('_rows', '_inbox');

	return pick(
		"ALTER TABLE t ADD c$step int DEFAULT 1; $change; ALTER TABLE t DROP c$step",
		"ALTER TABLE t ADD c$step int; ALTER TABLE t ALTER c$step TYPE bigint; ALTER TABLE t DROP c$step",
		"ALTER TABLE $table DISABLE TRIGGER ALL; $change; ALTER TABLE $table ENABLE TRIGGER ALL",
		"ALTER TABLE $table DISABLE TRIGGER $trigger; $change; SELECT differences(); ALTER TABLE $table ENABLE TRIGGER $trigger",
		"DROP TRIGGER $trigger ON $table; $change; SELECT differences(); SELECT FROM rebuild_view('v1')",
		"SET session_replication_role = replica; $change; RESET session_replication_role",
		"CREATE OR REPLACE FUNCTION width() RETURNS int IMMUTABLE RETURN @{[ 1 + int rand 3 ]}",
		"SELECT format('ALTER TYPE level RENAME VALUE %L TO ''l$step''', enum_first(NULL::level)) \\gexec\n",
		"ALTER TYPE pair RENAME ATTRIBUTE x TO y; ALTER TYPE pair RENAME ATTRIBUTE y TO x",
		pick('DELETE FROM', 'TRUNCATE') . " $storage",
		"VACUUM FULL $table",
		$bound
		? "ALTER TABLE t DETACH PARTITION p1; SELECT differences(); UPDATE p1 SET b = 'z' WHERE id < 20;
		   ALTER TABLE t ATTACH PARTITION p1 FOR VALUES $bound"
		: ());
}

sub random_script
{
	my ($zone, $start) = @{ pick(@calendars) };
	my ($source, $bound, @tables) = @{ random_source($start) };
	my $fine = pick(grep { /ts/ } @keys);
	my %queries = (
		(map { ("v$_" => random_query()) } 1 .. 4),
		w1 => "SELECT $fine AS bucket, b, count(*), sum(f), min(n), uniqState(a) FROM t GROUP BY 1, 2",
		w2 => 'SELECT bucket::date AS day, sum(count) AS n, sum(sum) AS f, min(min), uniqMerge(uniqState) FROM w1 GROUP BY 1');
	my @views = sort keys %queries;
	my $step = sub {
		my $change = random_change($start, \@views, @tables);

		return rand() < 0.2 ? random_ddl(@_, $bound, $change, \@views, @tables) : $change;
	};

	return join ";\n", "\\i test/lib/live.sql\n\\set ECHO none\nSET TimeZone = '$zone'",
	  q{CREATE TYPE level AS ENUM ('low', 'mid', 'high'); CREATE TYPE pair AS (x int, z text)},
	  'CREATE DOMAIN small AS int CHECK (VALUE < 1000)',
	  'CREATE FUNCTION width() RETURNS int IMMUTABLE RETURN 2; CREATE FUNCTION band(int) RETURNS int IMMUTABLE RETURN $1 / width()',
	  $source,
	  'CREATE INDEX ON t (ts)',
	  q{CREATE TABLE d AS SELECT i % 4 AS code, 'l' || i % 3 AS label, i AS weight FROM generate_series(1, 5) AS i},
	  random_change($start, ['none'], 't') =~ /^(INSERT.*)/sx,
	  (map { "CALL keep('$_', \$q\$$queries{$_}\$q\$)" } @views),
	  (map { ($step->($_), "SELECT 'step $_: ' || differences()") } 1 .. 30),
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
