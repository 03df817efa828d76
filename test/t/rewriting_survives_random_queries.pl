# Random views, queries, time zones and changes.  Each query has the same answer
# with rewriting on and off, and many of them do use a view.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node rounds seed);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('main', conf => "matview_ch.background = off\nautovacuum = off\nlog_min_messages = debug1");
my $seed = seed();

sub pick { my @choices = @_; return $choices[ rand @choices ]; }
sub some { my ($chance, @choices) = @_; return grep { rand() < $chance } @choices; }

# Each zone, with times at which its clock does something awkward.
my %zones = (
	'UTC' => [ '2020-12-31 23:00', '2000-01-01 00:00' ],
	'America/New_York' => [ '2021-03-14 07:00', '2020-11-01 06:00' ],
	'CET' => [ '2021-10-31 01:00', '2021-06-30 22:00' ],
	'Asia/Kolkata' => [ '2021-01-31 18:30', '1945-10-14 17:30' ],
	'Australia/Lord_Howe' => [ '2021-04-03 15:00', '2021-10-02 15:30' ],
	'America/Sao_Paulo' => [ '2018-11-04 03:00', '2018-02-18 02:00' ],
	'America/Havana' => [ '2020-11-01 05:00', '2021-03-14 05:00' ],
	'America/St_Johns' => [ '2009-11-01 02:31', '2010-03-14 03:31' ],
	'Pacific/Chatham' => [ '2021-09-25 14:00', '2021-04-03 14:00' ],
	'Pacific/Apia' => [ '2011-12-30 10:00', '2012-03-31 14:00' ],
	'Europe/Amsterdam' => [ '2021-03-28 01:00', '1892-04-30 23:42' ]);
my ($zone, $column);

sub time_of_rows
{
	my $named = $zone eq 'CET' ? 'Europe/Paris' : $zone;

	return pick($column, $column, "($column AT TIME ZONE '$named')", "$column\::timestamp") if $column eq 'at';
	return pick($column, $column, $column, "($column AT TIME ZONE 'UTC')") if $column eq 'wall';
	return pick($column, "$column\::timestamp");
}

sub bucket
{
	my @units = @_;
	my $time = time_of_rows();
	my $unit = pick(@units);

	return pick("$time\::date", "date_trunc('day', $time)") if $unit eq 'day';
	return "date_bin('$unit', $time, '2000-01-03 " . pick('00:00', '00:00', '00:30') . "')" if $unit =~ /\d/x;
	return "date_trunc('$unit', $time)" . ($unit eq 'hour' ? '' : pick('', '::date'));
}

sub use_of_time
{
	my $time = time_of_rows();

	return pick(
		bucket('hour', 'day', 'day', 'week', 'month', 'year', '6 h', '7 d'),
		bucket('day', 'month'),
		'extract(' . pick(qw(dow day month week year)) . " FROM $time)",
		"date_part('hour', $time\::timestamp)",
		"to_char($time, '" . pick('YYYY-MM', 'DD HH24') . "')");
}

sub bound
{
	my $time = sprintf "(timestamptz '%s+00' + interval '%d min')", pick(@{ $zones{$zone} }), 15 * int(rand 200) - 1500;
	my $value = pick($time, $time, "date_trunc('hour', $time)", "date_trunc('day', $time)", "$time\::date",
		"$time\::timestamp", "(SELECT $time)", pick(q{'infinity'}, q{'-infinity'}, 'now()'));
	my $operator = pick(qw(< < <= > >= >=));

	return pick("$column $operator $value", "$value $operator $column");
}

my @measures = ('count(v)', 'sum(v)', 'avg(v)', 'min(v)', 'max(price)', 'sum(price)', 'count(DISTINCT v)',
	'uniq(v)', 'var_samp(v)', 'bool_or(v > 17)', 'bit_xor(v)', 'sum(v) FILTER (WHERE v > 9)', 'quantile(v)');

sub view
{
	my ($name) = @_;
	my $from = pick('t', 't', 't', 't WHERE v <> 3', 'dim JOIN t USING (k)', 't LEFT JOIN dim USING (k)');
	my @keys = (some(0.85, 'k', $from =~ /dim/x ? 'label' : ()), some(0.6, 's'), bucket('15 min', 'hour', 'hour', 'hour', 'day', 'day', 'week', 'month'));
	my @columns = (@keys, 'count(*)', some(0.9, @measures));
	my $list = join ', ', map { "$columns[$_] AS c$_" } 0 .. $#columns;

	return sprintf qq{SET TimeZone = '%s'; SELECT FROM create_view('$name', \$\$SELECT $list FROM $from GROUP BY %s\$\$);\n},
	  pick($zone, $zone, 'UTC'), join ', ', 1 .. @keys;
}

sub query
{
	my $join = pick('', '', '', 'JOIN dim USING (k)', 'LEFT JOIN dim USING (k)');
	my @keys = (some(0.25, 'k', 'lower(s)'), some(0.7, use_of_time()), some(0.5, $join ? 'label' : ()));
	my @aggregates = ('count(*)', some(0.1, @measures, 'sum(k)', 'count(DISTINCT s)', 'avg(v) FILTER (WHERE k = 1)',
			'sum(CASE WHEN k > 0 THEN v ELSE 0 END)', 'count(*) FILTER (WHERE ' . bound() . ')'));
	my @conditions = ('true', some(0.4, bound(), bound()), some(0.15, 'v <> 3', 'k = 1', "s <> 'a'", "$column IS NOT NULL"));
	my $numbers = join ', ', 1 .. @keys;

	return sprintf 'SELECT %s FROM %s %s WHERE %s %s %s', join(', ', @keys, @aggregates),
	  pick('t', 't', '(SELECT * FROM t) AS t'), $join, join(' AND ', @conditions),
	  @keys ? pick("GROUP BY $numbers", "GROUP BY $numbers", "GROUP BY ROLLUP ($numbers)") : '',
	  pick('', '', 'HAVING count(*) > 2');
}

sub insert
{
	my ($count) = @_;
	my $times = join ', ', map { "'$_+00'" } @{ $zones{$zone} };

	return <<~"SQL";
		INSERT INTO t
		SELECT at, at AT TIME ZONE 'UTC', (at AT TIME ZONE 'UTC')::date, nullif(i % 4, 3), ('{a, A, b}'::text[])[1 + random() * 3],
			   nullif((random() * 20)::int, 0), random() * 9
		FROM (SELECT i, CASE i WHEN 1 THEN 'infinity' WHEN 2 THEN '-infinity' WHEN 3 THEN NULL
						ELSE (ARRAY[$times]::timestamptz[])[1 + i % 2] - interval '1 us' * (random() < 0.2)::int +
							 interval '5 min' * round((random() * 2 - 1) ^ 3 * 700) END AS at
			  FROM generate_series(1, $count) i) AS times;
		SQL
}

sub change
{
	my $rows = 'v = ' . int rand 20;

	return pick(insert(20), "DELETE FROM t WHERE $rows;", "UPDATE t SET k = (k + 1) % 3, v = v + 1 WHERE $rows;",
		'UPDATE dim SET label = label + 1 WHERE k = 1;', "SELECT FROM optimize('v1');");
}

my (%count, @wrong);
my @names = sort keys %zones;
for my $round (1 .. rounds(3 * @names, 400))
{
	($zone, $column) = ($names[ $round % @names ], (qw(at wall at day at))[ $round % 5 ]);
	my $script = <<~"SQL" . insert(300) . join '', map { view("v$_") } 1 .. 2;
		\\i test/lib/rewrite.sql
		\\set ECHO none
		SELECT FROM setseed(@{[ rand ]});
		CREATE TABLE t (at timestamptz, wall timestamp, day date, k int, s text, v int, price numeric(4, 2));
		CREATE INDEX ON t ($column);
		CREATE TABLE dim AS SELECT i % 2 AS k, i AS label FROM generate_series(1, 3) i;
		SQL

	# The planner is to think that the table is large.
	$script .= "ANALYZE t, dim; UPDATE pg_class SET reltuples = 1e6 WHERE oid = 't'::regclass;\n";
	for (1 .. 25)
	{
		$script .= sprintf "%s SET TimeZone = '%s'; SELECT served(q), current_setting('TimeZone'), q FROM format(\$q\$%s\$q\$) AS q;\n",
		  rand() < 0.15 ? change() : '', pick($zone, $zone, $zone, 'UTC', pick(@names)), query();
	}
	for (grep { /\|SELECT/x } split /\n/x, $node->safe_psql('postgres', "$script CALL clean_up();"))
	{
		$count{ /^no\ view/x ? 'table' : /^v\d\ and\ (dim,\ )?t\b/x ? 'edges' : /^v\d/x ? 'view' : 'failed' }++;
		push @wrong, "$_\n" . join "\n", $script =~ /^.*create_view.*$/mgx if !/^(no\ view|v\d)/x;
	}
}
note explain \%count;

is(scalar @wrong, 0, "every answer is the same (seed $seed)") or diag join "\n\n", grep { defined } @wrong[ 0 .. 4 ];
is(join("\n", slurp_file($node->logfile) =~ /not\ using\ a\ live\ view.*/gx), '', 'no attempt at a view fails');
cmp_ok($count{view}, '>', $count{table} / 5, 'many queries are answered from a view');
cmp_ok($count{edges}, '>', $count{table} / 20, 'and many from a view and the ragged ends of a range');

done_testing();
