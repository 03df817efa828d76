# Dumps of only the data or of one schema, restored over what migrations made, and
# dumps by roles that are no superuser.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql wait_until becomes_true);
use PostgreSQL::Test::Utils;
use Test::More;
use UpdateTest qw(client);

my $dir = PostgreSQL::Test::Utils::tempdir();
my $node = start_node('main', extension => 0, conf => "matview_ch.merge_interval = 20ms\n");

my $tables = <<~'SQL';
	CREATE EXTENSION matview_ch;
	CREATE TABLE sales (month int, n int) PARTITION BY LIST (month);
	CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
	CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2);
	SQL
my $views = <<~'SQL';
	CREATE SCHEMA report;
	SET search_path = report, public, matview_ch;
	CREATE TABLE sums (month int, n bigint);
	SELECT set_engine('sums', 'summing', order_by => 'month'),
		create_view('present', 'SELECT month, sum(n) AS n FROM sales GROUP BY 1', row_filter => 'month > 0'),
		create_view('history', 'SELECT month, sum(n) AS n FROM sales GROUP BY 1', on_change => 'keep_history'),
		create_view('summing', 'SELECT month, sum(n) AS n FROM sales GROUP BY 1', target => 'sums');
	SQL

sub migrated
{
	my ($database, $script) = @_;

	sql($node, "CREATE DATABASE $database");
	sql($node, $script, $database);
	return $database;
}

sub total
{
	my ($database, $view) = @_;
	my (undef, $out, $error) = $node->psql($database, "SELECT sum(n) FROM report.$view");

	return $error =~ /ERROR: +(.*)/ ? $1 : $out;
}

sub restore
{
	my ($database, $program, @arguments) = @_;

	unlike(client($node, $program, $database, @arguments), qr/ERROR/, "$database: restores");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$database' AND backend_type = 'client backend'");
	return;
}

migrated('origin', $tables . $views);
sql($node, 'INSERT INTO sales VALUES (1, 100), (2, 20); TRUNCATE sales_1; INSERT INTO sales VALUES (2, 3)', 'origin');
client($node, 'pg_dump', 'origin', '--data-only', '-f', "$dir/data.sql");
client($node, 'pg_dump', 'origin', '--data-only', '--disable-triggers', '-f', "$dir/quiet.sql");
client($node, 'pg_dump', 'origin', '--data-only', '-t', 'sales*', '-f', "$dir/source.sql");
client($node, 'pg_dump', 'origin', '--data-only', '--inserts', '-f', "$dir/inserts.sql");
client($node, 'pg_dump', 'origin', '--exclude-table-data', 'sales*', '-f', "$dir/no_sales.sql");
client($node, 'pg_dump', 'origin', '-n', 'report', '-f', "$dir/report.sql");

restore(migrated('quiet', $tables . $views), 'psql', '-f', "$dir/quiet.sql");
is(join(' ', map { total('quiet', $_) } qw(present history summing)), '23 123 123', 'without triggers, all is as dumped');

# The source's rows fire the triggers, and the storage's rows come as well.
restore(migrated('loud', $tables . $views), 'psql', '-f', "$dir/data.sql");
is(total('loud', 'present'), 23, 'with them, a maintained view counts each row once');
like(total('loud', $_), qr/^123$|may have missed changes/, "$_ is right, or says that it may not be") for qw(history summing);
becomes_true($node, q{SELECT status = 'Active' FROM matview_ch.views WHERE view = 'present'}, 'a worker refills it', 'loud');
is(total('loud', 'present'), 23, 'with the same total');

restore(migrated('inserts', $tables . $views), 'psql', '-f', "$dir/inserts.sql");
is(total('inserts', 'present'), 23, 'the same with INSERTs');
like(total('inserts', $_), qr/^123$|may have missed changes/, "and for $_") for qw(history summing);

client($node, 'pg_dump', 'origin', '--data-only', '-T', 'report._mv_*', '-f', "$dir/no_parts.sql");
restore(migrated('no_parts', $tables . $views), 'psql', '-f', "$dir/no_parts.sql");
like(total('no_parts', 'summing'), qr/may have missed changes/, 'a target that is loaded beside its source is noticed');

is(sql($node, <<~'SQL', migrated('held', $tables . $views)), 'Restoring', 'jobs wait from the first row of the source on');
	SELECT FROM set_config('search_path', '', false);
	SET check_function_bodies = off;
	INSERT INTO public.sales VALUES (2, 1);
	\setenv PGHOST :HOST
	\setenv PGPORT :PORT
	\! psql -XAt held -c "SELECT DISTINCT status FROM matview_ch.merges"
	SQL

restore(migrated('no_sales', ''), 'psql', '-f', "$dir/no_sales.sql");
is(join(' ', map { total('no_sales', $_) } qw(present history)), ' 123', "a dump without the source's rows keeps only history");

migrated('months', $tables . $views);
sql($node, 'INSERT INTO sales VALUES (1, 100), (2, 20)', 'months');
client($node, 'pg_dump', 'months', '--exclude-table-data', 'sales_1', '-f', "$dir/one_month.sql");
restore(migrated('one_month', ''), 'psql', '-f', "$dir/one_month.sql");
is(join(' ', map { total('one_month', $_) } qw(present history)), '20 120', 'and so does one without a partition');

# A dump of one partition attaches it before it has its rows.
sql($node, "SELECT matview_ch.create_view('report.ever', 'SELECT sum(n) AS n FROM sales', on_change => 'keep_history')", 'months');
client($node, 'pg_dump', 'months', '-t', 'sales_1', '-Fc', '-f', "$dir/archive");
sql($node, 'DROP TABLE sales_1', 'months');
restore('months', 'pg_restore', '--section=pre-data', '--section=data', "$dir/archive");
is(total('months', 'present'), 120, 'an archived partition comes back');
like(total('months', $_), qr/may have missed changes/, "and $_ does not count it twice") for qw(history ever);

migrated('scopes', <<~'SQL');
	CREATE EXTENSION matview_ch;
	CREATE SCHEMA report;
	CREATE TABLE tasks AS SELECT 1 AS week, 10 AS n;
	SELECT matview_ch.create_view('report.tasks', 'TABLE tasks', refresh => 'MANUAL', scope => 'week > 5');
	UPDATE tasks SET week = 9;
	SQL
client($node, 'pg_dump', 'scopes', '-f', "$dir/scopes.sql");
restore(migrated('moved', ''), 'psql', '-f', "$dir/scopes.sql");
like(($node->psql('moved', "SELECT matview_ch.refresh_view('report.tasks')"))[2],
	qr/could not tell which rows have moved/, 'a row that crossed a scope before the dump is not doubled');
sql($node, <<~'SQL', 'moved');
	SELECT matview_ch.refresh_view('report.tasks', scope => 'true');
	INSERT INTO tasks VALUES (1, 200);
	SELECT matview_ch.refresh_view('report.tasks', scope => 'week = 1');
	DELETE FROM tasks WHERE week = 1;
	INSERT INTO tasks VALUES (9, 200);
	SELECT matview_ch.refresh_view('report.tasks');
	SQL
is(total('moved', 'tasks'), 410, 'after which new rows are told from history again');

restore(migrated('source', $tables . $views), 'psql', '-f', "$dir/source.sql");
is(join(' ', map { total('source', $_) } qw(present history summing)), '23 23 23', 'the source alone is a load like any other');

# The triggers belong to the source's schema, and are not in this dump.
restore(migrated('schema', "$tables INSERT INTO sales VALUES (2, 23)"), 'psql', '-f', "$dir/report.sql");
sql($node, 'INSERT INTO sales VALUES (2, 1000)', 'schema');
is(total('schema', 'present'), 1023, 'a view that is restored without its triggers answers from its query');
like(total('schema', 'history'), qr/may have missed changes/, 'one with history says so');
is(sql($node, "SELECT matview_ch.wait_view('report.history') FROM generate_series(1, 2)", 'schema'), '', 'and is not waited for');
sql($node, <<~'SQL', 'schema');
	SELECT matview_ch.rebuild_view('report.history', 'month = 2');
	INSERT INTO sales VALUES (2, 4000);
	SQL
is(join(' ', map { total('schema', $_) } qw(present history)), '5023 5123', 'rebuild_view puts them back');

sql($node, <<~'SQL', 'origin');
	CREATE ROLE all_data LOGIN IN ROLE pg_read_all_data;
	CREATE ROLE all_tables LOGIN;
	GRANT USAGE ON SCHEMA report TO all_tables;
	GRANT SELECT ON ALL TABLES IN SCHEMA report, public TO all_tables;
	SQL
for my $role (qw(all_data all_tables))
{
	is(client($node, 'pg_dump', 'origin', '-U', $role, '-f', "$dir/$role.sql"), '', "$role dumps");
	restore(migrated($role, ''), 'psql', '-f', "$dir/$role.sql");
	is(join(' ', map { total($role, $_) } qw(present history summing)), '23 123 123', "$role: with all history");
}

my $reads_storage = q{SELECT has_table_privilege('former', 'report._mv_history_rows', 'SELECT')};
sql($node, 'CREATE ROLE former; ALTER TABLE sales OWNER TO former; GRANT SELECT ON report.history TO former', 'origin');
sql($node, 'GRANT USAGE ON SCHEMA report TO former', 'origin');
is(sql($node, $reads_storage, 'origin'), 't', "the source's owner can dump a view that it may read");
sql($node, 'REASSIGN OWNED BY former TO all_tables', 'origin');
is(sql($node, $reads_storage, 'origin'), 'f', 'until the source goes to another role');
becomes_true($node, q{SELECT count(*) = 0 FROM pg_locks WHERE locktype IN ('object', 'advisory')}, 'no restore leaves a lock');
done_testing();
