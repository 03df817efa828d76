# The exporter's queries give the metrics that they declare and that the alerts
# use, and those metrics rise when there is trouble.
use strict;
use warnings;

use lib 'test/lib';
use CPAN::Meta::YAML;
use MatviewTest qw(start_node wait_until);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub read_yaml
{
	my ($name) = @_;

	return CPAN::Meta::YAML->read_string(slurp_file("examples/prometheus/$name"))->[0];
}

my $queries = read_yaml('queries.yaml');
my $node = start_node('main', preload => '');

# The value of a metric for one view, as the exporter's role sees it.
sub metric
{
	my ($query, $column, $view) = @_;

	return $node->safe_psql('postgres', <<~"SQL");
		SET ROLE exporter;
		SELECT $column FROM ($queries->{"matview_ch_$query"}{query}) AS q WHERE view = '$view'
		SQL
}

$node->safe_psql('postgres', <<~'SQL');
	CREATE ROLE exporter IN ROLE pg_monitor;
	CREATE TABLE sales (amount int);
	SELECT matview_ch.create_view('total', 'SELECT sum(amount) FROM sales');
	SELECT matview_ch.create_view('inverse', 'SELECT 1 / amount AS x FROM sales',
								  refresh => 'EVERY 1 SECOND SETTINGS refresh_retries = 0');
	SELECT matview_ch.optimize('total');
	SQL

my %exported;
for my $name (sort keys %$queries)
{
	my @declared = map { keys %$_ } @{ $queries->{$name}{metrics} };
	my $columns = $node->safe_psql('postgres',
		"SELECT json_object_keys(to_json(q)) FROM ($queries->{$name}{query} LIMIT 1) AS q");

	is_deeply([ split /\n/, $columns ], \@declared, "$name gives the columns that it declares");
	$exported{"${name}_$_"} = 1 for @declared;
}
for my $rule (@{ read_yaml('alerts.yaml')->{groups}[0]{rules} })
{
	my ($metric) = $rule->{expr} =~ /(matview_ch_\w+)/;

	ok($exported{$metric}, "$rule->{alert} uses an exported metric");
}

is(metric('merge', 'unmerged_rows', 'total'), 0, 'no backlog at first');
is(metric('merge', 'failed', 'total'), 0, 'no merge has failed');
is(metric('refresh', 'failed', 'inverse'), 0, 'no refresh has failed');
is(metric('view', 'overdue_seconds', 'total'), 0, 'a live view is never overdue');

$node->safe_psql('postgres', 'INSERT INTO sales VALUES (0); INSERT INTO sales VALUES (2)');
is(metric('merge', 'unmerged_rows', 'total'), 2, 'the backlog shows');

is(metric('view', 'missing_changes', 'total'), 0, 'no change is missed');
$node->safe_psql('postgres', 'ALTER TABLE sales DISABLE TRIGGER matview_ch_insert');
is(metric('view', 'missing_changes', 'total'), 1, 'disabled triggers show');

wait_until($node, 'SELECT bool_or(overdue IS NOT NULL) FROM matview_ch.views');
cmp_ok(metric('view', 'overdue_seconds', 'inverse'), '>', 0, 'overdue, with no worker alive');

$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'matview_ch'});
$node->restart;
wait_until($node, q{SELECT exception <> '' FROM matview_ch.view_refreshes});
is(metric('refresh', 'failed', 'inverse'), 1, 'the failed refresh shows');

done_testing();
