package MatviewTest;

# What the TAP tests share.  Nodes are PostgreSQL::Test::Cluster objects.
#
#   use lib 'test/lib';
#   use MatviewTest qw(start_node wait_until is_same_rows);

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(new_node start_node has_extension sql sql_error wait_until becomes_true
  is_same_rows rounds seed);

# new_node(NAME, OPTION => VALUE, ...) makes a server, and does not start it.
# Rewriting is off in it, or a view would be compared with itself.
#
#   preload   => shared_preload_libraries ('matview_ch'); '' for none
#   conf      => more lines for postgresql.conf
#   init      => arguments of init(), such as { allows_streaming => 1 }
#   initdb    => more arguments for initdb
#   install_path => the prefix of another PostgreSQL
sub new_node
{
	my ($name, %option) = @_;
	my $preload = $option{preload} // 'matview_ch';
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => $option{install_path});

	$node->init(extra => [ '--no-locale', '--encoding=UTF8', @{ $option{initdb} // [] } ],
		%{ $option{init} // {} });
	$node->append_conf('postgresql.conf', <<~"CONF");
		shared_preload_libraries = '$preload'
		max_worker_processes = 16
		timezone = 'UTC'
		log_statement = none
		matview_ch.rewrite = off
		CONF
	$node->append_conf('postgresql.conf', $option{conf}) if $option{conf};
	return $node;
}

# start_node(NAME, OPTION => VALUE, ...) also starts it, and creates the
# extension in the database "postgres" unless it is given extension => 0.
sub start_node
{
	my ($name, %option) = @_;
	my $node = new_node($name, %option);

	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION matview_ch') if $option{extension} // 1;
	return $node;
}

# has_extension(NAME) says whether this PostgreSQL has another extension, such
# as pg_cron; those are packaged for only some of the supported versions.
sub has_extension
{
	my ($name) = @_;
	my ($sharedir) = run_command([ 'pg_config', '--sharedir' ]);

	return -e "$sharedir/extension/$name.control";
}

# sql(NODE, STATEMENTS [, DATABASE]) gives the output, less that of void functions.
sub sql
{
	my ($node, $statements, $database) = @_;

	return $node->safe_psql($database // 'postgres', $statements) =~ s/^\n+//rx;
}

# sql_error(NODE, STATEMENTS [, DATABASE]) gives what they print to stderr.
sub sql_error
{
	my ($node, $statements, $database) = @_;

	return ($node->psql($database // 'postgres', $statements))[2];
}

# wait_until(NODE, QUERY [, DATABASE]) returns once QUERY gives true, and dies
# if it never does.
sub wait_until
{
	my ($node, $query, $database) = @_;

	$node->poll_query_until($database // 'postgres', $query)
	  or croak "timed out waiting for: $query";
	return;
}

# becomes_true(NODE, QUERY, TEST_NAME [, DATABASE]) is the same as a test.
sub becomes_true
{
	my ($node, $query, $name, $database) = @_;

	return Test::More->builder->ok($node->poll_query_until($database // 'postgres', $query), $name);
}

# is_same_rows(NODE, QUERY, QUERY, TEST_NAME [, DATABASE]) passes if the queries
# give the same rows, duplicates included, under one snapshot.
sub is_same_rows
{
	my ($node, $got, $expected, $name, $database) = @_;
	my $difference = $node->safe_psql($database // 'postgres', <<~"SQL");
		WITH got AS ($got), expected AS ($expected)
		SELECT 'extra', * FROM (TABLE got EXCEPT ALL TABLE expected) AS extra
		UNION ALL
		SELECT 'missing', * FROM (TABLE expected EXCEPT ALL TABLE got) AS missing
		LIMIT 20
		SQL

	return Test::More->builder->is_eq($difference, '', $name);
}

# rounds(FEW, MANY) is how long a randomized test goes on: FEW in "make test",
# and MANY in "make soak", which runs the tests that call this.
sub rounds
{
	my ($few, $many) = @_;

	return $ENV{SOAK} ? $many : $few;
}

# seed() seeds Perl's generator, and returns the seed for any other.  It varies
# only in "make soak"; SEED in the environment repeats a run.
sub seed
{
	my $seed = $ENV{SEED} // ($ENV{SOAK} ? int rand 2**31 : 1);

	note "SEED=$seed";
	srand $seed;
	return $seed;
}

1;
