# Logical replication brings a replacing table's row numbers, but not their sequence.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node wait_until);
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = start_node('node', init => { allows_streaming => 'logical' },
	conf => "search_path = 'public, matview_ch'\nwal_retrieve_retry_interval = 20ms");
my @tables = qw(whole split);
my $schema = <<~'SQL';
	CREATE TABLE whole (id int, plan text);
	CREATE TABLE split (LIKE whole) PARTITION BY LIST (id);
	CREATE TABLE split_all PARTITION OF split DEFAULT;
	CREATE TABLE copied (LIKE whole);
	SELECT set_engine(tbl, 'replacing', order_by => 'id') FROM unnest('{whole,split,copied}'::regclass[]) AS tbl;
	SQL

sub plan_after_insert
{
	my ($table) = @_;

	return $node->safe_psql('heir', "INSERT INTO $table VALUES (1, 'new'); SELECT plan FROM final(NULL::$table)");
}

$node->safe_psql('postgres', 'CREATE DATABASE heir');
$node->safe_psql('heir', "CREATE EXTENSION matview_ch; $schema");
$node->safe_psql('postgres', $schema);
$node->safe_psql('postgres', "INSERT INTO $_ SELECT 1, 'old' FROM generate_series(1, 5)") for @tables;

# Within one server, CREATE SUBSCRIPTION would wait for itself to make the slot.
$node->safe_psql('postgres', <<~'SQL');
	CREATE PUBLICATION plans FOR TABLE whole, split;
	SELECT pg_create_logical_replication_slot('plans', 'pgoutput');
	SQL
my $connection = $node->connstr('postgres');
$node->safe_psql('heir',
	"CREATE SUBSCRIPTION plans CONNECTION \$\$$connection\$\$ PUBLICATION plans WITH (create_slot = false)");
wait_until($node, "SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel", 'heir');
is($node->safe_psql('heir', "SELECT max(_mv_order) FROM $_"), 5, "$_ has the publisher's numbers") for @tables;

$node->safe_psql('heir', 'DROP SUBSCRIPTION plans');
is(plan_after_insert($_), 'new', "a new row of $_ wins once the subscription is gone") for @tables;

$node->safe_psql('heir', <<~'SQL');
	ALTER TABLE copied DISABLE TRIGGER USER;
	INSERT INTO copied OVERRIDING SYSTEM VALUE VALUES (1, 'old', 5);
	ALTER TABLE copied ENABLE TRIGGER USER;
	SELECT set_engine('copied');
	SQL
is(plan_after_insert('copied'), 'new', 'set_engine() does the same after rows were loaded with triggers off');

for my $table (@tables)
{
	$node->safe_psql('heir', "COPY $table (id, plan, _mv_order) FROM STDIN;\n1\tloaded\t1000\n1\tloaded\t900\n\\.\n");
	is(plan_after_insert($table), 'new', "and any other load into $table does it by itself");
}

# Each writer's second row must beat its first, while the others move the sequence too.
$node->safe_psql('heir', <<~'SQL');
	CREATE FUNCTION load_and_insert(writer int) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		loaded bigint;
		inserted bigint;
	BEGIN
		FOR i IN 1..1000 LOOP
			loaded := nextval('copied__mv_order_seq') + 1 + (random() * 1000)::int;
			INSERT INTO copied OVERRIDING SYSTEM VALUE VALUES (writer, 'loaded', loaded);
			INSERT INTO copied VALUES (writer, 'new') RETURNING _mv_order INTO inserted;
			ASSERT inserted > loaded, 'the sequence went back';
		END LOOP;
	END $$;
	SQL
$node->pgbench('--no-vacuum --client=6 --transactions=5 heir',
	0, [qr{processed:\ 30/30}x], [qr/^$/x], 'loads that race never move the sequence back',
	{ race => 'SELECT load_and_insert(:client_id)' });

my $loader = $node->background_psql('heir');
my $load = q{INSERT INTO copied OVERRIDING SYSTEM VALUE VALUES (1, 'loaded', nextval('copied__mv_order_seq') + 9)};
$loader->query_safe("BEGIN; $load");
is($node->psql('heir', "SET lock_timeout = '10s'; $load"), 0, 'and one does not wait for another to commit');
$loader->quit;

done_testing();
