package EveryKind;

# A database with every kind of view, state and schedule, for the tests that
# carry one across an upgrade.

use strict;
use warnings;

use Exporter qw(import);
use MatviewTest qw(is_same_rows);

our @EXPORT_OK = qw(create_every_kind describe_every_kind check_every_kind);

my $totals = 'SELECT at::date AS day, shop, count(*) AS n, sum(amount) AS total FROM sales GROUP BY 1, 2';
my $details = <<~'SQL';
	SELECT shop, avg(amount) AS mean, max(amount) AS top, matview_ch.uniq(buyer) AS buyers,
		   matview_ch.quantile(id, 0.5) AS median, matview_ch.argMax(buyer, id) AS last_buyer
	FROM sales GROUP BY 1
	SQL
my $states = <<~'SQL';
	SELECT shop, matview_ch.avgState(amount) AS mean, matview_ch.uniqState(buyer) AS buyers,
		   matview_ch.quantileState(id) AS ids
	FROM sales GROUP BY 1
	SQL
my $merged_states = <<~'SQL';
	SELECT shop, matview_ch.avgMerge(mean), matview_ch.uniqMerge(buyers),
		   matview_ch.quantileMerge(ids, 0.9)
	FROM %s GROUP BY 1
	SQL

# The same buyers come back, so a hash that changed would show in uniq.
sub sell
{
	my ($node, $table) = @_;

	$node->safe_psql('postgres', <<~"SQL");
		INSERT INTO $table (at, shop, buyer, amount)
		SELECT '2025-01-01'::timestamptz + i % 20 * interval '1 day', 'shop ' || i % 3,
			   'buyer ' || i % 70, i / 100.0
		FROM generate_series(1, 300) AS i
		SQL
	return;
}

# Leaves some rows merged and, if no worker runs, some not.
sub create_every_kind
{
	my ($node) = @_;

	$node->safe_psql('postgres', <<~"SQL");
		SET search_path = public, matview_ch;
		CREATE TABLE sales (id serial, at timestamptz, shop text, buyer text, amount numeric)
			PARTITION BY RANGE (at);
		CREATE TABLE january PARTITION OF sales FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
		SELECT create_view('totals', \$\$$totals\$\$, on_change => 'keep_history');
		SELECT create_view('details', \$\$$details\$\$);
		SELECT create_view('shops', 'SELECT shop, sum(total) AS total FROM totals GROUP BY 1');

		CREATE TABLE summed AS $totals WITH NO DATA;
		SELECT set_engine('summed', 'summing', order_by => 'day, shop');
		SELECT create_view('summed_mv', \$\$$totals\$\$, target => 'summed');
		CREATE TABLE states AS $states WITH NO DATA;
		SELECT set_engine('states', 'aggregating', order_by => 'shop');
		SELECT create_view('states_mv', \$\$$states\$\$, target => 'states');
		CREATE TABLE latest (shop text, id int);
		SELECT set_engine('latest', 'replacing', order_by => 'shop', version => 'id');
		SELECT create_view('latest_mv', 'SELECT shop, id FROM sales', target => 'latest');
		CREATE TABLE incoming (at timestamptz, shop text, buyer text, amount numeric);
		SELECT set_engine('incoming', 'null');
		SELECT create_view('incoming_mv', 'TABLE incoming', target => 'sales');

		CREATE TABLE sketches AS
		SELECT uniqState(i) AS many, quantileState(i) AS spread FROM generate_series(1, 50000) AS i;

		SELECT create_view('yearly', 'SELECT count(*) FROM sales', refresh => 'EVERY 1 YEAR OFFSET 2 HOUR');
		SELECT create_view('following', 'TABLE yearly', refresh => 'EVERY 1 YEAR DEPENDS ON yearly');
		SELECT create_view('stopped', 'SELECT count(*) FROM sales', refresh => 'AFTER 1 SECOND');
		SELECT stop_view('stopped');
		SQL
	sell($node, 'sales');
	$node->safe_psql('postgres', q{SELECT matview_ch.optimize(v) FROM unnest(
		'{totals, details, summed, states, latest}'::regclass[]) AS v});
	sell($node, 'january');
	return;
}

# What an upgrade must leave as it is.
sub describe_every_kind
{
	my ($node) = @_;

	return $node->safe_psql('postgres', <<~'SQL');
		SET search_path = public, matview_ch;
		SELECT view, kind, sources, target, refresh FROM views ORDER BY 1;
		SELECT view, engine FROM merges ORDER BY 1;
		SELECT view, status, last_success_time, next_refresh_time FROM view_refreshes ORDER BY 1;
		TABLE totals ORDER BY 1, 2;
		TABLE details ORDER BY 1;
		TABLE shops ORDER BY 1;
		TABLE summed_mv ORDER BY 1, 2;
		TABLE latest_mv ORDER BY 1;
		TABLE yearly;
		SELECT uniqMerge(many), quantileMerge(spread, 0.99) FROM sketches;
		SQL
}

# Writes some more, and tests that every view followed.
sub check_every_kind
{
	my ($node, $when) = @_;

	sell($node, $_) for qw(sales january incoming);
	$node->safe_psql('postgres', q{SELECT matview_ch.refresh_view('yearly')});
	for my $pair (
		[ 'TABLE totals', $totals ],
		[ 'TABLE shops', 'SELECT shop, sum(amount) FROM sales GROUP BY 1' ],
		[ 'TABLE details', $details ],
		[ 'SELECT * FROM matview_ch.final(NULL::summed)', $totals ],
		[ sprintf($merged_states, 'states'), sprintf($merged_states, "($states) AS s") ],
		[ 'SELECT shop, id FROM latest_mv', 'SELECT shop, max(id) FROM sales GROUP BY 1' ],
		[ 'SELECT count(*) FROM incoming', 'SELECT 0' ],
		[ 'TABLE yearly', 'SELECT 1500' ],
		[   'SELECT matview_ch.uniqMerge(many) FROM (SELECT many FROM sketches UNION ALL '
			  . 'SELECT matview_ch.uniqState(i) FROM generate_series(1, 50000) AS i) AS s',
			'SELECT matview_ch.uniq(i) FROM generate_series(1, 50000) AS i'
		])
	{
		is_same_rows($node, @$pair, "$when: " . ($pair->[0] =~ s/\s+/ /gr));
	}
	return;
}

1;
