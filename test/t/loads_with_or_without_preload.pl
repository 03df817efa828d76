# The extension installs and loads whether or not the server preloads it.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node is_same_rows);
use Test::More;

for my $preload ('matview_ch', '')
{
	my $node = start_node($preload ? 'preloaded' : 'plain', preload => $preload);

	$node->safe_psql('postgres', q{LOAD 'matview_ch'});
	is_same_rows(
		$node,
		q{SELECT extversion FROM pg_extension WHERE extname = 'matview_ch'},
		q{SELECT default_version FROM pg_available_extensions WHERE name = 'matview_ch'},
		"installed with shared_preload_libraries = '$preload'");
	$node->stop;
}

done_testing();
