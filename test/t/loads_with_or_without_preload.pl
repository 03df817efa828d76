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

# Each call is a new session, which without preloading has yet to load the library.
sub check_first_statements
{
	my ($node, $preload) = @_;

	$node->safe_psql('postgres', <<~'SQL');
		CREATE ROLE former;
		CREATE TABLE moving (k int, id serial, UNIQUE (k, id)) PARTITION BY LIST (k);
		CREATE TABLE moving_1 PARTITION OF moving FOR VALUES IN (1);
		CREATE TABLE moving_2 PARTITION OF moving FOR VALUES IN (2);
		CREATE TABLE copies (k int);
		INSERT INTO moving VALUES (1);
		SELECT matview_ch.create_view('sums', 'SELECT sum(k) FROM moving'),
			matview_ch.create_view('copying', 'SELECT k FROM moving', target => 'copies');
		ALTER TABLE moving OWNER TO former;
		GRANT SELECT ON sums TO former;
		SQL
	is( $node->safe_psql('postgres', <<~'SQL'), 'f', 'REASSIGN OWNED leaves no way into storage');
		REASSIGN OWNED BY former TO CURRENT_USER;
		SELECT has_table_privilege('former', '_mv_sums_rows', 'SELECT');
		SQL

	for my $statement (
		"COPY moving (k) FROM STDIN;\n1\n\\.\n",
		'UPDATE moving SET k = 1',
		'INSERT INTO moving VALUES (1) ON CONFLICT (k, id) DO UPDATE SET id = 0',
		'MERGE INTO moving USING (SELECT) AS one ON true WHEN MATCHED THEN UPDATE SET k = 3 - k',
		'DO $$ BEGIN UPDATE moving SET k = 1; END $$',
		'WITH unread AS (UPDATE moving SET k = 1) SELECT')
	{
		is(sql_error($node, $statement), '', 'a session can start with ' . $statement =~ s/;.*//sr);
	}
	if ($node->pg_version >= 17)
	{
		like(
			sql_error($node, 'WITH unread AS (MERGE INTO moving USING (SELECT) ON true WHEN MATCHED THEN UPDATE SET k = 2) SELECT'),
			$preload ? qr/^$/ : qr/Run the statement again/, 'a MERGE there is followed or refused');
	}
	is_same_rows($node, 'TABLE sums', 'SELECT sum(k) FROM moving', 'and the view is right');

	like(sql_error($node, <<~'SQL'), qr/may have missed changes/, 'a dump that loads a target and then its source is noticed');
		SELECT FROM set_config('search_path', '', false);
		SET check_function_bodies = off;
		INSERT INTO public.copies VALUES (1);
		INSERT INTO public.moving VALUES (1);
		TABLE public.copying;
		SQL
	return;
}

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
	check_first_statements($node, $preload);
	$node->stop;
}

done_testing();
