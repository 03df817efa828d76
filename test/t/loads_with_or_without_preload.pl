# The extension installs and loads whether or not the server preloads it, and
# its library copes with a database whose SQL objects are missing or older.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql_error is_same_rows);
use Test::More;

my $ordinary_work = <<~'SQL';
	LOAD 'matview_ch';
	CREATE TABLE parent (a int) PARTITION BY RANGE (a);
	CREATE TABLE child PARTITION OF parent DEFAULT;
	MERGE INTO parent USING (SELECT 1) AS one (a) ON false WHEN NOT MATCHED THEN INSERT VALUES (1);
	ALTER TABLE parent DETACH PARTITION child;
	TRUNCATE child;
	DROP TABLE parent, child;
	SQL

my $refresh = <<~'SQL';
	SELECT matview_ch.create_view('one', 'SELECT 1', refresh => 'MANUAL');
	SELECT matview_ch.stop_view('one');
	SELECT * FROM matview_ch.view_refreshes;
	SQL

for my $preload ('matview_ch', '')
{
	my $node = start_node($preload ? 'preloaded' : 'plain', preload => $preload, extension => 0);

	$node->safe_psql('postgres', 'CREATE ROLE squatter; CREATE SCHEMA matview_ch AUTHORIZATION squatter');
	like(sql_error($node, 'CREATE EXTENSION matview_ch'), qr/schema "matview_ch" already exists/,
		q{it is not installed in another role's schema});
	is(sql_error($node, $ordinary_work), '', 'that schema does not mislead the library');
	$node->safe_psql('postgres', 'DROP SCHEMA matview_ch');
	is(sql_error($node, $ordinary_work), '', 'the library is idle without the extension');

	$node->safe_psql('postgres', q{CREATE EXTENSION matview_ch; LOAD 'matview_ch'});
	is_same_rows(
		$node,
		q{SELECT extversion FROM pg_extension WHERE extname = 'matview_ch'},
		q{SELECT default_version FROM pg_available_extensions WHERE name = 'matview_ch'},
		"installed with shared_preload_libraries = '$preload'");

	for my $table (qw(run_positions run_commands run_outcomes run_log))
	{
		for my $change ('RENAME TO absent', 'ADD COLUMN former int')
		{
			like(
				sql_error($node, "BEGIN; ALTER TABLE matview_ch_run.$table $change; $refresh"),
				qr/$table"\ of\ extension\ "matview_ch"\ does\ not\ match\ the\ loaded\ library\nHINT:\ +Run\ ALTER\ EXTENSION/x,
				"$table, after $change, asks for an update");
		}
	}
	like(
		sql_error($node, "BEGIN; ALTER FUNCTION matview_ch.seal RENAME TO absent; $refresh"),
		qr/function\ matview_ch[.]seal[(][)]\ does\ not\ exist/x,
		'a missing function is named');
	$node->stop;
}

done_testing();
