# COPY and INSERT ... SELECT * keep the order of a replacing table's rows, and SYSTEM STOP
# MERGES keeps the rows themselves.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node wait_until);
use Test::More;

my $node = start_node('main', conf => "search_path = 'public, matview_ch'");

sub sql { return $node->safe_psql('postgres', shift) }

sql(<<~'SQL');
	CREATE EXTENSION IF NOT EXISTS matview_ch;
	SELECT execute('CREATE TABLE plans (id UInt8, plan String) ENGINE = ReplacingMergeTree ORDER BY id;
		CREATE TABLE staged AS plans; SYSTEM STOP MERGES staged');
	COPY staged FROM stdin;
	1	first
	1	second
	\.
	UPDATE staged SET id = id WHERE plan = 'first';
	INSERT INTO plans SELECT 1, 'old' FROM generate_series(1, 5);
	INSERT INTO plans SELECT * FROM staged;
	SQL
is(sql('SELECT plan FROM final(NULL::plans)'), 'second', 'copied rows win, in their own order');
is(sql('COPY staged TO stdout'), "1\tfirst\n1\tsecond", 'COPY writes them in that order');

sql(q{INSERT INTO plans OVERRIDING SYSTEM VALUE SELECT * FROM staged WHERE plan = 'first'});
is(sql('SELECT plan FROM final(NULL::plans)'), 'second', 'rows can still bring their numbers');

wait_until($node, 'SELECT count(*) = 1 FROM plans');
sql('CALL run_pending()');
is(sql('SELECT count(*) FROM staged'), 2, 'a stopped table is not merged while another is');
sql(q{SELECT execute('SYSTEM START MERGES')});
wait_until($node, 'SELECT count(*) = 1 FROM staged');
is(sql('SELECT plan FROM staged'), 'second', 'and is once it is started');

done_testing();
