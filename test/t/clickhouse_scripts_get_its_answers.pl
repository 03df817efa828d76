# Each script of test/clickhouse prints what ClickHouse 26.7 printed for it (the
# .expected file, in the format TSVRaw): through execute(), and again after a
# dump and restore.  What translate() gives builds the same database.
#
# A statement ends with a semicolon at the end of a line.  One that must fail
# has "-- error" after that, and prints ERROR.

use strict;
use warnings;

use lib 'test/lib';
use File::Basename qw(basename);
use MatviewTest qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

# Without workers, refreshes and merges happen only where a script asks for them.
my $node = start_node('main', conf => 'matview_ch.background = off');
$node->safe_psql('template1', 'CREATE EXTENSION matview_ch');

sub statements
{
	my ($file) = @_;
	my @statements;
	my $text = slurp_file($file) =~ s/^--.*\n//mgr;

	while ($text =~ /\G(.*?);( -- error)?\n/gs)
	{
		push @statements, { sql => $1, fails => defined $2 };
	}
	return @statements;
}

sub call
{
	my ($function, @statements) = @_;
	my $script = join ";\n", map { $_->{sql} } @statements;

	return "SELECT * FROM matview_ch.$function(\$script\$$script\$script\$);\n";
}

# What each statement prints, in one session.
sub answers
{
	my ($database, @statements) = @_;
	my $input = join '',
	  map { call('execute', $_) . "\\if :ERROR\n\\echo ERROR\n\\endif\n\\echo @@\n" } @statements;
	my (undef, $output, $errors) = $node->psql($database, $input, on_error_stop => 0);

	note $errors if $errors;
	return split /@@\n/, "$output\n", -1;
}

sub dump_of
{
	my ($database, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $node->connstr($database) ]);

	BAIL_OUT($errors) if $errors;
	return $dump =~ s/^\\(un)?restrict .*$//mgr;
}

# Between them, these have every kind of type, default and view.
my %also_rebuilt = map { $_ => 1 }
  qw(binary_and_json changing_columns containers hashes lambdas lookups metric_tiers nanoseconds repository_events
  schema_migration shop_orders stand_ins tables_under_views time_zones visits warehouse_snapshots);

for my $file (glob 'test/clickhouse/*.sql')
{
	my $name = basename($file, '.sql');
	my @statements = statements($file);

	$node->safe_psql('postgres', "CREATE DATABASE $name");
	is( join('', answers($name, @statements)),
		slurp_file($file =~ s/sql$/expected/r),
		"$name gives ClickHouse's answers");
	next unless $also_rebuilt{$name};

	my @sound = grep { !$_->{fails} } @statements;
	my @queries = grep { $_->{sql} =~ /^(select|with|use|set)\b/i } @sound;
	my $dump = dump_of($name);

	$node->safe_psql('postgres', "CREATE DATABASE ${name}_restored; CREATE DATABASE ${name}_translated");
	$node->safe_psql("${name}_restored", $dump);
	is_deeply(
		[ answers("${name}_restored", @queries) ],
		[ answers($name, @queries) ],
		"$name gives the same answers after a restore");

	$node->safe_psql("${name}_translated", $node->safe_psql("${name}_translated", call('translate', @sound)));
	is(dump_of("${name}_translated", '--schema-only'), dump_of($name, '--schema-only'),
		"$name makes the same objects when translated");
	is_deeply(
		[ answers("${name}_translated", @queries) ],
		[ answers($name, @queries) ],
		"$name makes the same rows when translated");
}

# If this fails, paste the rows that it expects into the manual.
my $functions = $node->safe_psql(
	'template1', q{
	SELECT format('| %s | `%s` |', categories, string_agg(name, ' ' ORDER BY lower(name) COLLATE "C", name COLLATE "C"))
	FROM matview_ch.system_functions
	WHERE name !~ '^(to|parse|dictGet).+Or(Null|Zero|Default)$'
	GROUP BY categories ORDER BY categories COLLATE "C"});
my ($listed) = slurp_file('docs/from-clickhouse.md') =~ /^\| Kind \| Functions \|\n.*?\n(.*?)\n\n/ms;

is($listed, $functions, 'the manual lists the functions');

done_testing();
