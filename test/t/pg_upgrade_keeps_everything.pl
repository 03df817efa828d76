# pg_upgrade keeps every view, state and schedule, and the workers carry on.
# OLD_INSTALL is the prefix of the PostgreSQL to start from; by default, this one.
use strict;
use warnings;

use lib 'test/lib';
use EveryKind qw(create_every_kind describe_every_kind check_every_kind);
use MatviewTest qw(new_node start_node wait_until);
use PostgreSQL::Test::Utils qw(command_ok);
use Test::More;

my %checksums = (initdb => ['--data-checksums']);
my $old = start_node('old', %checksums, install_path => $ENV{OLD_INSTALL},
	conf => 'matview_ch.background = off');
create_every_kind($old);
my $before = describe_every_kind($old);
note 'upgrading from ', $old->safe_psql('postgres', 'SHOW server_version');
is($old->safe_psql('postgres', 'SELECT sum(unmerged_rows) > 0 FROM matview_ch.merges'),
	't', 'some rows are unmerged');
$old->stop;

# Jobs are on in the new cluster, and must wait for the upgrade to end.
my $new = new_node('new', %checksums);
chdir $new->basedir or BAIL_OUT("chdir: $!");
command_ok(
	[   'pg_upgrade', '--no-sync',
		'-b', $old->config_data('--bindir'), '-d', $old->data_dir, '-p', $old->port,
		'-B', $new->config_data('--bindir'), '-D', $new->data_dir, '-P', $new->port,
		'-s', $new->host
	],
	'pg_upgrade');
chdir '/';
$new->start;

is(describe_every_kind($new), $before, 'views, rows and schedules are as they were');
check_every_kind($new, 'after the upgrade');

wait_until($new, 'SELECT sum(unmerged_rows) = 0 FROM matview_ch.merges');
$new->safe_psql('postgres', q{SELECT matview_ch.start_view('stopped')});
wait_until($new, 'SELECT (TABLE stopped) = count(*) FROM sales');
pass('workers merge and refresh');

done_testing();
