# The package in dbt/, with dbt-postgres, where that is on the PATH.

use strict;
use warnings;

use lib 'test/lib';
use Cwd qw(getcwd);
use MatviewTest qw(start_node sql);
use Test::More;
use ToolTest qw(find_program write_files run_tool);

my $dbt = find_program('dbt') or plan skip_all => 'dbt-postgres is not installed';
my $node = start_node('dbt', extension => 0);
my $project = $node->basedir . '/shop';
my $settings = "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n";
my $live = q[{{ config(materialized='live_view') }}];
my $tuned = q[{{ config(materialized='live_view', indexes=[{'columns': ['total']}], settings={'work_mem': '8MB'}) }}];

sql($node, 'CREATE DATABASE shop');
sql($node, <<~'SQL', 'shop');
	CREATE EXTENSION matview_ch;
	CREATE TABLE raw AS SELECT 'a' AS shop, 1 AS amount;
	SQL
write_files(
	$project,
	'dbt_project.yml' => $settings,
	'profiles.yml' => <<~'YAML',
		shop:
		  target: test
		  outputs:
		    test: {type: postgres, host: "{{ env_var('PGHOST') }}", port: "{{ env_var('PGPORT') | int }}",
		           user: "{{ env_var('PGUSER') }}", password: "", dbname: shop, schema: public, threads: 1}
		YAML
	'dbt_packages/.keep' => '',
	'models/direct.sql' => "$tuned SELECT shop, sum(amount) AS total FROM raw WHERE shop <> 'it''s \\' GROUP BY 1",
	'models/on_direct.sql' => q[SELECT sum(total) FROM {{ ref('direct') }}],
	'models/orders.sql' => q[{{ config(materialized='table') }} SELECT * FROM raw],
	'models/sales.sql' => "$live SELECT shop, sum(amount) AS total FROM {{ ref('orders') }} GROUP BY 1",
	'models/on_sales.sql' => q[SELECT sum(total) FROM {{ ref('sales') }}],
	'models/joined.sql' => "$live SELECT count(*) AS total FROM raw JOIN {{ ref('orders') }} USING (shop)",
	'models/on_joined.sql' => q[SELECT total FROM {{ ref('joined') }}],
	'models/best.sql' => q[{{ config(materialized='refreshable_view', refresh='EVERY 1 YEAR') }}
		SELECT max(amount) FROM {{ ref('orders') }}],
	'models/on_best.sql' => q[SELECT * FROM {{ ref('best') }}]);
symlink getcwd() . '/dbt', "$project/dbt_packages/matview_ch" or BAIL_OUT("symlink: $!");

sub dbt_run
{
	my ($name, @options) = @_;

	return run_tool($node, $project, $name, $dbt, qw(run --no-version-check --no-use-colors), @options);
}

sub results
{
	return sql($node, 'SELECT (TABLE on_direct), (TABLE on_sales), (TABLE on_joined), (TABLE on_best)', 'shop');
}

# Changes with any change to the view, its parts or its indexes.
sub fingerprint
{
	my ($view) = @_;

	return sql($node, <<~"SQL", 'shop');
		SELECT string_agg(oid || ':' || relfilenode, ' ' ORDER BY oid) FROM pg_class
		WHERE relname = '$view' OR relname LIKE '\\_mv\\_$view\\_%'
		   OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = '_mv_${view}_rows'::regclass)
		SQL
}

dbt_run('a first run');
my $before = fingerprint('direct');
sql($node, q{INSERT INTO raw VALUES ('a', 2)}, 'shop');
is(results(), '3|1|2|1', 'the live views follow their sources');

dbt_run('a second run, which rebuilds a table');
is(fingerprint('direct'), $before, 'it leaves an unchanged view alone');
is(results(), '3|3|4|2', 'and builds the others again');

write_files($project, 'dbt_project.yml' => $settings . qq[models: {+post-hook: "{{ matview_ch.follow() }}"}\n]);
my $oids = q{SELECT 'sales'::regclass::oid, 'best'::regclass::oid};
$before = sql($node, $oids, 'shop');
sql($node, q{INSERT INTO raw VALUES ('a', 4)}, 'shop');
dbt_run('a run of that table alone, with the hook', qw(--select orders));
is(results(), '7|7|9|4', 'the models downstream survive, and have its new rows');

write_files(
	$project,
	'models/direct.sql' => "$live SELECT sum(amount) AS total, count(*) AS n FROM raw",
	'models/best.sql' => q[{{ config(materialized='refreshable_view', refresh='EVERY 1 YEAR') }}
		SELECT min(amount) FROM {{ ref('orders') }}],
	'models/sales.sql' => "$live SELECT shop, sum(amount * 1.5) AS total FROM {{ ref('orders') }} GROUP BY 1");
dbt_run('a run with changed models');
is(results(), '7|10.5|9|1', 'all have their new queries');
is(sql($node, $oids, 'shop') =~ s/\|.*//rx, $before =~ s/\|.*//rx, 'in place, if their readers allow');

dbt_run('a full refresh', '--full-refresh');
is(results(), '7|10.5|9|1', 'builds them all again');

done_testing();
