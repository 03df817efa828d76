package AnyQuery;

# Random tables, queries of every shape over them, and changes to them.
#
# Every relation has the columns k int, j int, t text, v numeric and at timestamptz,
# so that any shape can read any other.  Each query has one right answer.

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(random_schema random_views random_change pick);

my @tables = qw(a b c);
my %leaves_of;
my $columns = 'k, j, t, v, at';

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

sub of
{
	my ($alias) = @_;

	return join ', ', map { "$alias.$_" } split /,[ ]/x, $columns;
}

# Few values, so that rows meet; times around the windows' edges, so that those pass rows by.
my $functions = <<~'SQL';
	CREATE SEQUENCE ids;
	CREATE FUNCTION any_int() RETURNS int RETURN nullif(floor(random() * 8), 7);
	CREATE FUNCTION any_text() RETURNS text RETURN (ARRAY['x', 'y', 'X', ''])[1 + floor(random() * 5)];
	CREATE FUNCTION any_time() RETURNS timestamptz
	RETURN CASE WHEN random() < 0.9 THEN clock_timestamp() + (random() - 0.7) * interval '400 ms'
		- floor(random() * random() * 3) * interval '1 day' END;
	SQL

sub random_rows
{
	my ($table, $count) = @_;

	return "INSERT INTO $table (k, j, t, v, at) SELECT any_int(), any_int(), any_text(), any_int() - 2, any_time() "
	  . "FROM generate_series(1, $count)";
}

sub random_table
{
	my ($name) = @_;
	my $type = pick('int', 'int', 'int', 'bigint');
	my $text = pick('text', 'text', 'varchar(5)');
	my $partitioned = rand() < 0.3;
	my @leaves = $partitioned ? ("${name}1", "${name}2") : $name;
	my $rows = pick(100, 10_000, 1_000_000);

	$leaves_of{$name} = \@leaves;
	return join ";\n",
	  "CREATE TABLE $name (id int DEFAULT nextval('ids'), k int, j $type, t $text, v numeric, at timestamptz, unused int)"
	  . ($partitioned ? ' PARTITION BY LIST (k)' : '')
	  . ($partitioned ? '' : ' WITH (autovacuum_enabled = off)'),
	  $partitioned
	  ? (
		"CREATE TABLE ${name}1 PARTITION OF $name FOR VALUES IN (1, 2, 3, NULL) WITH (autovacuum_enabled = off)",
		"CREATE TABLE ${name}2 PARTITION OF $name DEFAULT WITH (autovacuum_enabled = off)")
	  : (),
	  (map { "CREATE INDEX ON $name ($_)" } grep { rand() < 0.7 } 'k', 'j', 't', 'at', 'k, t'),
	  (rand() < 0.7 ? "CREATE UNIQUE INDEX ON $name (" . ($partitioned ? 'k, id)' : 'id)') : ()),
	  random_rows($name, 14),

	  # The choice of a plan goes by sizes, and few rows are enough to find a wrong one.
	  map { "UPDATE pg_class SET relpages = 1, reltuples = $rows WHERE oid = '$_'::regclass" } @leaves;
}

sub random_schema
{
	return join ";\n", $functions . 'SELECT FROM setseed(' . rand() . ')', map { random_table($_) } @tables;
}

sub random_change
{
	my $table = pick(@tables);
	my $some = "id IN (SELECT id FROM $table ORDER BY random() LIMIT @{[ 1 + int rand 3 ]} FOR UPDATE SKIP LOCKED)";

	return pick(
		(random_rows($table, 1 + int rand 3) . " WHERE (SELECT count(*) FROM $table) < 22") x 3,
		("DELETE FROM $table WHERE $some") x 2,
		map { "UPDATE $table SET $_ WHERE $some" } 'k = any_int()', 'j = any_int()', 't = any_text()',
		'v = any_int()', 'at = any_time()', 'k = any_int(), j = any_int(), t = any_text()', 'unused = 1');
}

sub filter
{
	my ($x) = @_;

	return pick(
		"$x.v > 0", "$x.k <> 2", "$x.j IS NOT NULL", "$x.k IS NULL OR $x.v < 3", "$x.t LIKE 'x%'",
		"$x.j IN (1, 2, 3, 4)", "coalesce($x.k, 1) < 5", "$x.v * 2 < 7", "$x.j IS DISTINCT FROM 3",
		"$x.at > now() - interval '100 ms'", "$x.at::date >= current_date - 1",
		"$x.at BETWEEN now() - interval '1 day 100 ms' AND current_timestamp");
}

sub match
{
	my ($x, $y) = @_;

	return pick(
		("$x.k = $y.k") x 3, ("$x.k = $y.j") x 2, ("$x.j = $y.k") x 2, "$x.t = $y.t", "lower($x.t) = $y.t",
		"$x.k = $y.k AND $x.t = $y.t", "$x.k = $y.j AND $x.j = $y.k", "$x.v = $y.v",
		"coalesce($x.k, 0) = $y.k", "$x.k = $y.k AND $x.v < $y.v", "$x.k + 1 = $y.j");
}

sub mixed
{
	return join ', ', map { pick("x.$_", "y.$_", "x.$_", "coalesce(x.$_, y.$_)") . " AS $_" } split /,[ ]/x, $columns;
}

sub some_filter
{
	my ($word, @aliases) = @_;

	return rand() < 0.4 ? "$word (" . filter(pick(@aliases)) . ')' : '';
}

sub aggregate
{
	return pick(
		'count(*)', 'sum(v)', 'sum(v)', 'count(t)', 'max(v)', 'min(j)', 'round(avg(v), 3)', 'count(DISTINCT j)',
		'sum(v::float8)', 'sum(DISTINCT v)', 'percentile_disc(0.5) WITHIN GROUP (ORDER BY v)',
		q{length(string_agg(t, ',' ORDER BY t))}, 'cardinality(array_agg(v ORDER BY v))',
		q{count(*) FILTER (WHERE at > now() - interval '50 ms')}, 'uniq(j)');
}

sub grouped
{
	my ($from) = @_;
	my %keys = (k => 'k', j => pick('j', 'j / 2'), t => pick('t', 'lower(t)'), at => q{date_trunc('day', at)});
	my %others = (k => 'count(*)::int', j => 'max(j)', t => 'min(t)', at => 'max(at)');
	my @by = grep { rand() < 0.35 } sort keys %keys;
	my %is_key = map { ($_ => 1) } @by;
	my $by = join ', ', @keys{@by};
	my @out = map { ($is_key{$_} ? $keys{$_} : $others{$_}) . " AS $_" } qw(k j t at);

	splice @out, 3, 0, '(' . aggregate() . ')::numeric AS v';
	$by = pick(($by) x 6, "ROLLUP ($by)", $by =~ s/^(\w+),[ ](.*)/$1, CUBE ($2)/rx) if @by;
	return
		'SELECT '
	  . join(', ', @out)
	  . " FROM $from "
	  . (@by ? "GROUP BY $by " : '')
	  . pick(('') x 5, 'HAVING count(*) > 1', q{HAVING max(at) > now() - interval '200 ms'});
}

my @joins = ('JOIN', 'JOIN', 'JOIN', 'LEFT JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN');

# Each takes two relations.
my @shapes = (
	(sub {
		"SELECT @{[ mixed() ]} FROM $_[0] x @{[ pick(@joins) ]} $_[1] y ON @{[ match('x', 'y') ]} "
		  . some_filter('AND', 'x', 'y')
		  . some_filter(' WHERE', 'x', 'y');
	}) x 4,
	sub {
		"SELECT @{[ mixed() ]} FROM $_[0] x @{[ pick(@joins) ]} $_[1] y ON @{[ match('x', 'y') ]} "
		  . "@{[ pick(@joins) ]} @{[ pick(@tables) ]} z ON @{[ match(pick('x', 'y'), 'z') ]} "
		  . some_filter('WHERE', 'z');
	},
	sub { "SELECT k, x.j, y.t, x.v + y.v AS v, y.at FROM $_[0] x @{[ pick(@joins) ]} $_[1] y USING (k)" },
	(sub {
		"SELECT @{[ of('x') ]} FROM $_[0] x WHERE @{[ pick('', 'NOT', 'x.v > 2 OR') ]} "
		  . "EXISTS (SELECT FROM $_[1] y WHERE @{[ match('x', 'y') ]} @{[ some_filter('AND', 'y') ]})";
	}) x 2,
	(sub {
		"SELECT @{[ of('x') ]} FROM $_[0] x WHERE @{[ pick('', '', 'x.v > 2 OR') ]} "
		  . pick('x.k IN (SELECT j', 'x.j NOT IN (SELECT k', 'x.k NOT IN (SELECT k', '(x.k, x.t) IN (SELECT j, t',
			'x.v > ALL (SELECT v')
		  . " FROM $_[1] y @{[ some_filter('WHERE', 'y') ]})";
	}) x 2,
	sub {
		"SELECT x.k, x.j, x.t, (SELECT @{[ aggregate() ]} FROM $_[1] y WHERE @{[ match('x', 'y') ]})::numeric AS v, x.at FROM $_[0] x";
	},
	sub { "SELECT @{[ of('x') ]} FROM $_[0] x WHERE v >= (SELECT avg(v) FROM $_[1] y)" },
	sub {
		"SELECT @{[ mixed() ]} FROM $_[0] x @{[ pick('JOIN', 'LEFT JOIN') ]} LATERAL (SELECT $columns FROM $_[1] y "
		  . "WHERE @{[ match('x', 'y') ]} ORDER BY $columns LIMIT 2) y ON true";
	},
	(sub { grouped("$_[0] x " . some_filter('WHERE', 'x')) }) x 4,
	sub {
		"SELECT k, j, t, @{[ pick('sum(v)', 'rank()', 'count(*)') ]} OVER (@{[ pick('', map { qq{PARTITION BY $_} } 'k', 'j', 'k, t') ]} "
		  . "ORDER BY v)::numeric AS v, at FROM $_[0] x";
	},
	sub { "SELECT DISTINCT k, j, t, 1::numeric AS v, date_trunc('day', at) AS at FROM $_[0] x" },
	sub { my $on = pick('k', 't', 'j, t'); "SELECT DISTINCT ON ($on) $columns FROM $_[0] x ORDER BY $on, $columns" },
	(sub {
		my $side = q{SELECT k, j, t, sign(v) AS v, date_trunc('day', at) AS at FROM};

		"$side $_[0] x @{[ pick('UNION ALL', 'UNION', 'INTERSECT', 'EXCEPT', 'EXCEPT ALL') ]} $side $_[1] y";
	}) x 2,
	sub { "SELECT $columns FROM $_[0] x ORDER BY v DESC, $columns LIMIT 5 OFFSET @{[ int rand 2 ]}" },
	sub { "WITH w AS (SELECT * FROM $_[0] x) SELECT @{[ mixed() ]} FROM w x JOIN w y ON @{[ match('x', 'y') ]}" },
	sub { "WITH w AS (SELECT * FROM $_[0] x) " . grouped('w') },
	(sub {
		my ($x, $y) = map { grouped("$_ x " . some_filter('WHERE', 'x')) } @_;

		pick("($x) UNION ALL ($y)", "SELECT @{[ mixed() ]} FROM ($x) x @{[ pick(@joins) ]} ($y) y ON @{[ match('x', 'y') ]}",
			"WITH w AS ($x) SELECT * FROM w WHERE v >= (SELECT max(v) FROM w) OR k IN (SELECT k FROM ($y) y)");
	}) x 3,
	sub {
		"WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT y.j::int FROM r JOIN $_[1] y ON y.k = r.n) "
		  . "SELECT @{[ of('x') ]} FROM $_[0] x JOIN r ON r.n = x.k";
	});

sub random_query
{
	my ($depth, @relations) = @_;

	return pick(@shapes)
	  ->(map { $depth > 0 && rand() < 0.45 ? '(' . random_query($depth - 1, @relations) . ')' : pick(@relations) } 1, 2);
}

# random_views(COUNT) calls keep() for that many queries, some of which read a partition, a plain view, or each other.
sub random_views
{
	my ($count) = @_;
	my @relations = ((@tables) x 3, (map { @{ $leaves_of{$_} } } @tables), 'plain_view');
	my @calls = 'CREATE VIEW plain_view AS ' . random_query(0, @tables);

	for my $i (1 .. $count)
	{
		my $query = random_query($i < 3 ? 0 : pick(0, 1, 1, 2), @relations);

		$query = grouped("($query) x") if rand() < 0.4;
		push @calls, "CALL keep('v$i', \$q\$$query\$q\$)";
		push @relations, "v$i" if $i < 3;
	}
	return join ";\n", @calls;
}

1;
