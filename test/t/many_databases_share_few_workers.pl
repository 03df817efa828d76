# A change of settings makes all databases due at one instant.  None may wait for another for good.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql becomes_true);
use Test::More;

my $node = start_node('main', extension => 0, conf => "max_worker_processes = 6\nmatview_ch.merge_interval = 20ms\n");
my @databases = map { "shop$_" } 1 .. 20;

sql($node, <<~'SQL', 'template1');
	CREATE EXTENSION matview_ch;
	CREATE TABLE sales (n int);
	SELECT FROM matview_ch.create_view('total', 'SELECT count(*) FROM sales');
	SQL
sql($node, join '', map { "CREATE DATABASE $_;\n" } @databases);

for my $round (1 .. 4)
{
	sql($node, "ALTER ROLE CURRENT_USER SET work_mem = '${round}MB'");
	for my $database (@databases[ $round, -$round ])
	{
		sql($node, 'INSERT INTO sales VALUES (1)', $database);
		becomes_true($node, 'SELECT count(*) = 0 FROM _mv_total_inbox', "$database is merged in round $round", $database);
	}
}
done_testing();
