package EveryKind;

# One schema with every kind of view, for tests that put it through a crash, a
# dump or an upgrade, and the check that all of them still equal their queries.

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(create_kinds create_used_kinds write_kinds misread_kinds wrong_kinds describe_kinds stray_files);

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
		SELECT create_view('details', $$
			SELECT k, avg(amount / 100.0), quantile(amount, 0.5), argMax(u, id) FROM events GROUP BY k $$);
		SELECT create_view('overall', 'SELECT k, sum(n) AS n FROM totals GROUP BY k');
		SELECT create_view('named', row_filter => $$name <> 'name 0'$$, query => $$
			SELECT name, sum(amount) FROM events JOIN names USING (k) GROUP BY name $$);
		SELECT create_view('recent', ttl => $$day + interval '2 days'$$, on_change => 'keep_history',
			query => 'SELECT ts::date AS day, count(*) FROM sales GROUP BY 1');
		SELECT create_view('matched', $$
			SELECT k, name, count(amount), percentile_disc(0.5) WITHIN GROUP (ORDER BY amount)
			FROM events FULL JOIN names USING (k) GROUP BY k, name $$);
		SELECT create_view('buyers', $$
			SELECT count(*), sum(amount), max(amount) FROM events e
			WHERE EXISTS (SELECT FROM sales s WHERE s.u = e.u AND s.k = e.k) $$);
		SELECT create_view('lately', $$
			SELECT k, count(*) FROM sales WHERE ts > now() - interval '5 days' GROUP BY k $$);
		SELECT create_view('busiest', 'SELECT k, max(n), count(*) FROM totals GROUP BY k');
		SELECT create_view('half', 'SELECT k, count(*), max(amount) FROM sales_0 GROUP BY k');
		GRANT USAGE ON SCHEMA app TO reader;
		GRANT SELECT ON named TO reader;

		CREATE TABLE sums (k int, n bigint, total bigint);
		SELECT set_engine('sums', 'summing', order_by => 'k');
		SELECT create_view('sums_mv', target => 'sums', query =>
			'SELECT k, count(*) AS n, sum(amount) AS total FROM sales GROUP BY k');
		CREATE TABLE states (k int, users int8_state, mean numeric_state, amounts float8_state);
		SELECT set_engine('states', 'aggregating', order_by => 'k');
		SELECT create_view('states_mv', target => 'states', query => $$
			SELECT k, uniqState('user ' || u) AS users, avgState(amount / 100.0) AS mean,
				quantileState(amount) AS amounts
			FROM sales GROUP BY k $$);
		CREATE TABLE highest (k int, amount int, ts timestamptz);
		SELECT set_engine('highest', 'replacing', order_by => 'k', version => 'amount');
		SELECT create_view('highest_mv', target => 'highest', query => 'SELECT k, amount, ts FROM sales');
		CREATE TABLE trail (ts timestamptz, amount int);
		SELECT set_engine('trail', 'plain', ttl => $$ts + interval '2 days'$$);
		SELECT create_view('trail_mv', target => 'trail', query => 'SELECT ts, amount FROM sales');
		CREATE TABLE entrance (LIKE sales);
		SELECT set_engine('entrance', 'null');
		SELECT create_view('entrance_mv', target => 'sales', query => 'TABLE entrance');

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
		SELECT create_view('of_core', 'SELECT k % 2 AS odd, sum(count) FROM core GROUP BY 1');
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
		INSERT INTO app.entrance $rows LIMIT 3;
		UPDATE app.events SET amount = amount / 2, k = (k + 1) % 10
		WHERE id IN (@{[ sprintf $some, 'DESC', 3 ]});
		DELETE FROM app.events WHERE id IN (@{[ sprintf $some, 'ASC', 15 ]});
		SQL
}

# create_used_kinds(NODE) makes the schema in "postgres", where no worker may run,
# with merged rows, unmerged rows and a stopped view.
sub create_used_kinds
{
	my ($node) = @_;

	create_kinds($node, 'postgres', 'EVERY 100 YEAR OFFSET 2 HOUR');
	$node->safe_psql('postgres', write_kinds() . <<~'SQL' . write_kinds());
		SET search_path = app, matview_ch;
		SELECT optimize(view::regclass) FROM merges;
		SELECT refresh_view(v) FROM unnest('{swapped, diffed, increments, core}'::regclass[]) v;
		SELECT alter_view('core', 'AFTER 1 SECOND'), stop_view('core');

		-- Too many values for these states to be exact.
		CREATE TABLE sketches AS
		SELECT uniqState(i) AS many, quantileState(i) AS spread FROM generate_series(1, 50000) i;
		SQL
	return;
}

my $settings = "SET search_path = app, matview_ch; SET TimeZone = 'Asia/Tokyo';";
my $by_key = 'SELECT k, count(*), sum(amount) FROM sales GROUP BY k';
my $unexpired = "> now() - interval '5 days'";

# Each is a name, what is stored, and what it should be.
my @always = (
	[
		'totals', 'TABLE totals',
		'SELECT ts::date, k, count(*), sum(amount), max(amount), count(DISTINCT u) FROM events GROUP BY 1, 2'
	],
	[
		'details', 'TABLE details',
		'SELECT k, avg(amount / 100.0), quantile(amount, 0.5), argMax(u, id) FROM events GROUP BY k'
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
	[
		'matched', 'TABLE matched',
		'SELECT k, name, count(amount), percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) FROM events FULL JOIN names USING (k) GROUP BY 1, 2'
	],
	[
		'buyers', 'TABLE buyers',
		'SELECT count(*), sum(amount), max(amount) FROM events WHERE (u, k) IN (SELECT u, k FROM sales)'
	],
	[ 'lately', 'TABLE lately', "SELECT k, count(*) FROM sales WHERE ts $unexpired GROUP BY k" ],
	[
		'busiest', 'TABLE busiest',
		'SELECT k, max(n), count(*) FROM (SELECT k, count(*) AS n FROM events GROUP BY k, ts::date) d GROUP BY k'
	],
	[ 'half', 'TABLE half', 'SELECT k, count(*), max(amount) FROM sales_0 GROUP BY k' ],
	[ 'of_core', 'TABLE of_core', 'SELECT k % 2, sum(count) FROM core GROUP BY 1' ],
	[ 'sums', 'SELECT * FROM final(NULL::sums)', $by_key ],
	[ 'sums_mv', 'TABLE sums_mv', $by_key ],
	[
		'states',
		'SELECT k, uniqMerge(users), avgMerge(mean), quantileMerge(amounts, 0.9) FROM states GROUP BY k',
		'SELECT k, count(DISTINCT u), avg(amount / 100.0), quantile(amount, 0.9) FROM sales GROUP BY k'
	],
	[ 'entrance', 'SELECT count(*) FROM entrance', 'SELECT 0' ],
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

# misread_kinds() is SQL that fails if a view, or a query that uses one by itself,
# differs from its tables in the same snapshot.  Others may be writing.
sub misread_kinds
{
	my $rewritten = 'SELECT k, count(*), sum(amount), max(amount) FROM %s GROUP BY k';
	my $check = sub { 'FOR wrong IN ' . report_if_different(@_) =~ s/;$/ LOOP RAISE '%', wrong; END LOOP;/r };

	return join '', 'DO $$ DECLARE wrong record; BEGIN ', $settings =~ s/SET/SET LOCAL/gr,
	  (map { $check->($_) } @always), 'SET LOCAL matview_ch.rewrite = on;',
	  $check->([ 'a query', map { sprintf $rewritten, $_ } 'events', '(TABLE events OFFSET 0) AS e' ]), 'END $$;';
}

# wrong_kinds(NODE, DATABASE) gives some of the rows by which views differ from
# their queries, or ''.  It refreshes them first where they may lag; nothing may
# be writing to the sources.
sub wrong_kinds
{
	my ($node, $database) = @_;

	return $node->safe_psql(
		$database, join '', $settings,
		(map { report_if_different($_) } @always),
		(map { "DO \$\$ BEGIN PERFORM refresh_view('$_->[0]'); END \$\$;" } @once_refreshed),
		(map { report_if_different($_) } @once_refreshed));
}

# describe_kinds(NODE) gives what an upgrade must leave of that as it is.
sub describe_kinds
{
	my ($node) = @_;
	my $rows = join '', map { "SELECT * FROM ($_->[1]) r ORDER BY r::text;" } @always, @once_refreshed;

	return $node->safe_psql('postgres', $settings . $rows . <<~'SQL');
		SELECT view, kind, sources, target, refresh FROM views ORDER BY 1;
		SELECT view, engine FROM merges ORDER BY 1;
		SELECT view, status, last_success_time, next_refresh_time FROM view_refreshes ORDER BY 1;

		-- A hash that changed would count the same values again.
		SELECT uniqMerge(many), quantileMerge(spread, 0.99)
		FROM (TABLE sketches UNION ALL SELECT uniqState(i), quantileState(i) FROM generate_series(1, 50000) i) s;
		SQL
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
