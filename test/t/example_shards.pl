# examples/shards, against one table that holds all the rows.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node has_extension sql sql_error is_same_rows);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'postgres_fdw is not installed' unless has_extension('postgres_fdw');

my ($coordinator, $east, $west) = map { start_node($_) } qw(coordinator east west);
my %variables = (dbname => 'postgres', map { ($_->name . '_host' => $_->host, $_->name . '_port' => $_->port) } $east, $west);

sql($_, slurp_file('examples/shards/shard.sql')) for $east, $west;
sql($coordinator, join('', map {"\\set $_ '$variables{$_}'\n"} keys %variables) . slurp_file('examples/shards/coordinator.sql'));

# Customers are spread over both shards, and there are enough for the states to be sketches.
sql($coordinator, <<~'SQL');
	CREATE TABLE all_orders AS
	SELECT timestamptz '2025-03-01 00:00+00' + i * interval '10 seconds' AS placed_at,
		   (ARRAY['de', 'fr', 'jp'])[1 + i % 3] AS country, (i * 7919 % 5003)::bigint AS customer,
		   (i * 104729::bigint % 100003) / 100.0 AS amount
	FROM generate_series(1, 20000) AS i;
	INSERT INTO orders TABLE all_orders;
	SQL

my $one_server = <<~'SQL';
	SELECT (placed_at AT TIME ZONE 'UTC')::date AS day, count(*), sum(amount), avg(amount),
		   matview_ch.uniq(customer), matview_ch.quantile(amount, 0.9)
	FROM all_orders GROUP BY 1
	SQL
is(sql($coordinator, 'SELECT count(*), sum(orders) FROM order_days'), '3|20000', 'the coordinator sees both shards');
is_same_rows($coordinator, 'TABLE order_days', $one_server, 'and gives the answers of one server');

sql($_, 'DELETE FROM orders WHERE amount > 900') for $east, $west;
sql($coordinator, 'DELETE FROM all_orders WHERE amount > 900');
is_same_rows($coordinator, 'TABLE order_days', $one_server, 'also after deletes on the shards');

my ($one_day, $shards) = slurp_file('examples/shards/README.md') =~ /```sql\n(.*?);\n```/gs;
my @sent = sql($coordinator, "EXPLAIN (VERBOSE) $one_day") =~ /Remote SQL: .* WHERE \(\(key_1 = /g;
is(scalar @sent, 2, 'a condition on the key goes to each shard');
like(sql($coordinator, $shards), qr/\Aorders_east\|east\|Active\|\d+\norders_west\|west\|Active\|\d+\z/, 'each shard reports');

# A foreign table fires no trigger of ours.
sql($coordinator, <<~'SQL');
	CREATE TABLE copies (country text);
	SELECT matview_ch.create_view('local_days', 'TABLE order_days', refresh => 'MANUAL');
	SQL
is_same_rows($coordinator, 'TABLE local_days', $one_server, 'a refreshable view keeps a local copy');
like(sql_error($coordinator, "SELECT matview_ch.create_view('refused', 'SELECT country FROM $_', target => 'copies')"),
	qr/ERROR: +cannot follow changes to "orders_east"/, "$_ drives no incremental view")
  for qw(orders orders_east);

done_testing();
