# Each version that can be installed updates to just what a fresh install gives,
# with its views still working.
#
# To release: commit the built sql/matview_ch--VERSION.sql, and never change it
# again.  Later changes go both in sql/NN_*.sql and in an update script.
use strict;
use warnings;

use lib 'test/lib';
use EveryKind qw(create_every_kind describe_every_kind check_every_kind);
use MatviewTest qw(start_node);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

# Only in this mode does pg_dump spell out an extension's objects.  It adds the
# OIDs and transaction IDs that pg_upgrade preserves, which are left out here.
sub installed_objects
{
	my ($node) = @_;
	my ($dump, $errors) = run_command(
		[ 'pg_dump', '--binary-upgrade', '--schema-only', '-d', $node->connstr('postgres') ]);

	BAIL_OUT($errors) if $errors;
	return [ grep { !/binary_upgrade_|relfrozenxid|^\\(un)?restrict|^WHERE oid|^--|^$/ } split /\n/, $dump ];
}

my $clear = 'DROP SCHEMA public CASCADE';
my $fresh = start_node('fresh');
$fresh->safe_psql('postgres', $clear);
my $expected = installed_objects($fresh);
my @versions = split /\n/, $fresh->safe_psql('postgres',
	q{SELECT version FROM pg_available_extension_versions WHERE name = 'matview_ch'});

for my $version (@versions)
{
	my $node = start_node("from_$version", extension => 0, conf => 'matview_ch.background = off');

	$node->safe_psql('postgres', "CREATE EXTENSION matview_ch VERSION '$version'");
	create_every_kind($node);
	my $before = describe_every_kind($node);
	$node->safe_psql('postgres', 'ALTER EXTENSION matview_ch UPDATE');
	is(describe_every_kind($node), $before, "updating $version keeps views, rows and schedules");
	check_every_kind($node, "updated from $version");

	$node->safe_psql('postgres', $clear);
	is_deeply(installed_objects($node), $expected, "updating $version gives a fresh install's objects");
	$node->stop;
}

# What an update script might forget must not escape the comparison.
for my $change (
	'ALTER FUNCTION matview_ch.next_refresh COST 7',
	q{COMMENT ON VIEW matview_ch.views IS 'changed'},
	'REVOKE SELECT ON matview_ch.merges FROM PUBLIC')
{
	my $before = join "\n", @{ installed_objects($fresh) };

	$fresh->safe_psql('postgres', $change);
	ok($before ne join("\n", @{ installed_objects($fresh) }), "the comparison notices $change");
}

done_testing();
