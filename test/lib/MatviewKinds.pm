package MatviewKinds;

# One schema with every kind of view, for tests that put it through a crash or
# a dump, and the check that all of them still equal their queries.

use strict;
use warnings;

use Exporter qw(import);
use Test::More;

our @EXPORT_OK = qw(create_kinds write_kinds wrong_kinds stray_files);

# create_kinds(NODE, DATABASE, CLAUSE) makes the schema "app", owned by the role
# "app".  CLAUSE is the schedule of its refreshable views.
sub create_kinds
{
	my ($node, $database, $clause) = @_;

	$node->safe_psql($database, <<~'SQL', extra_params => [ '-v', "clause=$clause" ]);
		CREATE ROLE app;
		CREATE ROLE reader;
		CREATE SCHEMA app AUTHORIZATION app;
		SET ROLE app;
		SET search_path = app, matview_ch;
		SET TimeZone = 'Asia/Tokyo';
		SET client_min_messages = warning;

		-- Rows of events change; sales only grow.
		CREATE TABLE events (id bigserial PRIMARY KEY, ts timestamptz, k int, u int, amount int);
		CREATE TABLE names AS SELECT i AS k, 'name ' || i % 3 AS name FROM generate_series(0, 9) i;
		CREATE TABLE sales (ts timestamptz, k int, u int, amount int) PARTITION BY HASH (k);
		CREATE TABLE sales_0 PARTITION OF sales FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE sales_1 PARTITION OF sales FOR VALUES WITH (MODULUS 2, REMAINDER 1);

		SELECT create_view('totals', $$
			SELECT ts::date AS day, k, count(*) AS n, sum(amount) AS total, max(amount), uniq(u)
			FROM events GROUP BY 1, 2 $$);
		SELECT create_view('overall', 'SELECT k, sum(n) AS n FROM totals GROUP BY k');
		SELECT create_view('named', row_filter => $$name <> 'name 0'$$, query => $$
			SELECT name, sum(amount) FROM events JOIN names USING (k) GROUP BY name $$);
		SELECT create_view('recent', ttl => $$day + interval '2 days'$$, on_change => 'keep_history',
			query => 'SELECT ts::date AS day, count(*) FROM sales GROUP BY 1');
		GRANT USAGE ON SCHEMA app TO reader;
		GRANT SELECT ON named TO reader;

		CREATE TABLE sums (k int, n bigint, total bigint);
		SELECT set_engine('sums', 'summing', order_by => 'k');
		SELECT create_view('sums_mv', target => 'sums', query =>
			'SELECT k, count(*) AS n, sum(amount) AS total FROM sales GROUP BY k');
		CREATE TABLE states AS SELECT k, uniqState(u) AS users FROM sales GROUP BY k WITH NO DATA;
		SELECT set_engine('states', 'aggregating', order_by => 'k');
		SELECT create_view('states_mv', target => 'states', query =>
			'SELECT k, uniqState(u) AS users FROM sales GROUP BY k');
		CREATE TABLE highest (k int, amount int, ts timestamptz);
		SELECT set_engine('highest', 'replacing', order_by => 'k', version => 'amount');
		SELECT create_view('highest_mv', target => 'highest', query => 'SELECT k, amount, ts FROM sales');
		CREATE TABLE trail (ts timestamptz, amount int);
		SELECT set_engine('trail', 'plain', ttl => $$ts + interval '2 days'$$);
		SELECT create_view('trail_mv', target => 'trail', query => 'SELECT ts, amount FROM sales');

		SELECT create_view('swapped', refresh => :'clause', query => $$
			SELECT i, (SELECT count(*) FROM sales) AS sales FROM generate_series(1, 10000) i $$);
		SELECT create_index('swapped', 'i');
		SELECT create_view('diffed', refresh => :'clause' || ' DEPENDS ON swapped', scope => 'k >= 0',
			query => 'SELECT k, sum(amount) FROM sales GROUP BY k');
		CREATE TABLE batches (batch bigint, i int);
		SELECT create_view('appended', refresh => :'clause' || ' APPEND', target => 'batches', query =>
			'SELECT (SELECT count(DISTINCT batch) FROM batches) AS batch, generate_series(1, 50) AS i');
		SELECT create_view('increments', refresh => :'clause' || ' APPEND INCREMENTAL', query =>
			'SELECT k, count(*) AS n, sum(amount) AS total FROM sales GROUP BY k');
		CREATE MATERIALIZED VIEW core AS SELECT k, count(*) FROM sales GROUP BY k;
		CREATE UNIQUE INDEX ON core (k);
		SELECT alter_view('core', refresh => :'clause');
		SQL
	return;
}

# write_kinds() is SQL that changes the sources at random.  Rows are either new
# or long past their ttl, so that no check depends on the time.
sub write_kinds
{
	my $rows = <<~'SQL';
		SELECT now() - interval '10 days' * (random() < 0.2)::int, floor(random() * 10),
			floor(random() * 50), 1 + floor(random() * 1000)
		FROM generate_series(1, 20)
		SQL
	my $some = 'SELECT id FROM app.events ORDER BY id %s LIMIT %d FOR UPDATE SKIP LOCKED';

	return <<~"SQL";
		INSERT INTO app.events (ts, k, u, amount) $rows;
		INSERT INTO app.sales $rows;
		UPDATE app.events SET amount = amount / 2, k = (k + 1) % 10
		WHERE id IN (@{[ sprintf $some, 'DESC', 3 ]});
		DELETE FROM app.events WHERE id IN (@{[ sprintf $some, 'ASC', 15 ]});
		SQL
}

my $by_key = 'SELECT k, count(*), sum(amount) FROM sales GROUP BY k';
my $unexpired = "> now() - interval '5 days'";

# Each is a name, what is stored, and what it should be.
my @always = (
	[
		'totals', 'TABLE totals',
		'SELECT ts::date, k, count(*), sum(amount), max(amount), count(DISTINCT u) FROM events GROUP BY 1, 2'
	],
	[ 'overall', 'TABLE overall', 'SELECT k, count(*) FROM events GROUP BY k' ],
	[
		'named', 'TABLE named',
		"SELECT name, sum(amount) FROM events JOIN names USING (k) WHERE name <> 'name 0' GROUP BY 1"
	],
	[
		'recent',
		"SELECT * FROM recent WHERE day $unexpired",
		"SELECT ts::date, count(*) FROM sales WHERE ts $unexpired GROUP BY 1"
	],
	[ 'sums', 'SELECT * FROM final(NULL::sums)', $by_key ],
	[ 'sums_mv', 'TABLE sums_mv', $by_key ],
	[
		'states',
		'SELECT k, uniqMerge(users) FROM states GROUP BY k',
		'SELECT k, count(DISTINCT u) FROM sales GROUP BY k'
	],
	[ 'highest', 'SELECT k, amount FROM highest_mv', 'SELECT k, max(amount) FROM sales GROUP BY k' ],
	[ 'trail', "SELECT * FROM trail WHERE ts $unexpired", "SELECT ts, amount FROM sales WHERE ts $unexpired" ],
	[ 'swapped', 'SELECT count(*), count(DISTINCT sales) FROM swapped WHERE i > 0', 'SELECT 10000, 1' ],
	[
		'appended', 'TABLE batches',
		'SELECT * FROM generate_series(0, (SELECT max(batch) FROM batches)) b, generate_series(1, 50) i'
	]);

my @once_refreshed = (
	[ 'swapped', 'SELECT DISTINCT sales FROM swapped', 'SELECT count(*) FROM sales' ],
	[ 'diffed', 'TABLE diffed', 'SELECT k, sum(amount) FROM sales GROUP BY k' ],
	[ 'increments', 'SELECT k, sum(n), sum(total) FROM increments GROUP BY k', $by_key ],
	[ 'core', 'TABLE core', 'SELECT k, count(*) FROM sales GROUP BY k' ]);

sub report_if_different
{
	my ($name, $got, $expected) = @{ shift() };

	return <<~"SQL";
		WITH got AS ($got), expected AS ($expected)
		SELECT '$name has', * FROM (TABLE got EXCEPT ALL TABLE expected) d
		UNION ALL SELECT '$name lacks', * FROM (TABLE expected EXCEPT ALL TABLE got) d LIMIT 3;
		SQL
}

# wrong_kinds(NODE, DATABASE) gives some of the rows by which views differ from
# their queries, or ''.  It refreshes them first where they may lag; nothing may
# be writing to the sources.
sub wrong_kinds
{
	my ($node, $database) = @_;

	return $node->safe_psql(
		$database, join '',
		"SET search_path = app, matview_ch; SET TimeZone = 'Asia/Tokyo';",
		(map { report_if_different($_) } @always),
		(map { "DO \$\$ BEGIN PERFORM refresh_view('$_->[0]'); END \$\$;" } @once_refreshed),
		(map { report_if_different($_) } @once_refreshed));
}

# stray_files(NODE) lists the files of the database "postgres" that belong to no
# relation and hold more than the one page that an empty index has.
sub stray_files
{
	my ($node) = @_;

	return $node->safe_psql('postgres', <<~'SQL');
		SELECT file FROM pg_database d, concat('base/', d.oid, '/') dir, pg_ls_dir(dir) file
		WHERE datname = current_database() AND (pg_stat_file(dir || file, true)).size > 8192
		  AND file ~ '^\d' AND pg_filenode_relation(0, substring(file FROM '^\d+')::oid) IS NULL
		SQL
}

1;
