# pg_cron runs beside our workers, or in place of them.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(has_extension sql sql_error wait_until becomes_true);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use WorkerTest qw(start_worker_node);

plan skip_all => 'pg_cron is not installed' unless has_extension('pg_cron');

my $setup = <<~'SQL';
	CREATE EXTENSION pg_cron;
	CREATE TABLE hits (page text, n bigint);
	SELECT set_engine('hits', 'summing', order_by => 'page');
	INSERT INTO hits VALUES ('home', 1), ('home', 2);
	SELECT create_view('total', 'SELECT sum(n) FROM hits', 'MANUAL', wait => false);
	SQL

# Its other schedules can take a minute to come round.
sub run_by_cron
{
	my ($node, $command) = @_;

	sql($node, "SELECT cron.schedule('\@reboot', \$\$$command\$\$)");
	$node->restart;
	wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')});
	return sql($node, 'SELECT DISTINCT status FROM cron.job_run_details');
}

my $both = start_worker_node('both', preload => 'pg_cron, matview_ch', conf => 'cron.use_background_workers = on');
sql($both, $setup);
wait_until($both, 'SELECT sum = 3 FROM total');
is(run_by_cron($both, q{INSERT INTO hits VALUES ('home', 4); SELECT refresh_view('total', wait => false)}),
	'succeeded', 'a job of pg_cron writes, and queues a refresh');
becomes_true($both, 'SELECT sum = 7 AND (SELECT count(*) FROM hits) = 1 FROM total',
	'which our workers merge and run');

my ($recipe) = slurp_file('docs/from-pg-cron.md') =~ /^(SELECT\ jobname,.*?)^```/msx;
sql($both, <<~"SQL");
	CREATE MATERIALIZED VIEW once AS SELECT 1;
	CREATE MATERIALIZED VIEW twice AS SELECT 1;
	CREATE MATERIALIZED VIEW moved AS SELECT 1;
	SELECT alter_view('moved', refresh => 'EVERY 1 YEAR');
	SELECT cron.schedule(name, schedule, 'REFRESH MATERIALIZED VIEW ' || view)
	FROM (VALUES ('only', '0 1 1 1 *', 'once'), ('winter', '0 2 1 1 *', 'twice'),
				 ('summer', '0 2 1 7 *', 'public.twice'), ('extra', '0 3 1 1 *', 'moved')) AS job (name, schedule, view);
	$recipe
	SQL
is(sql($both, <<~'SQL'), <<~'ROWS' =~ s/\n\z//rx, q{the manual's way to move jobs loses no schedule});
	SELECT string_agg(jobname::text, ' ' ORDER BY jobname) FROM cron.job;
	SELECT view, refresh FROM views WHERE view <> 'total' ORDER BY view;
	SQL
	extra summer winter
	moved|EVERY 1 YEAR
	once|CRON '0 1 1 1 *' TIME ZONE 'GMT'
	ROWS
$both->stop;

my $alone = start_worker_node('alone', preload => 'pg_cron');
$alone->append_conf('postgresql.conf', "cron.host = '" . $alone->host . q{'});
$alone->restart;
like(sql_error($alone, $setup), qr/WARNING:.*runs\ in\ the\ background/x, 'creating a view warns');
sql($alone, <<~'SQL');
	SET matview_ch.background = off;
	SELECT create_view('broken', 'SELECT sum(n) / 0 AS n FROM hits', 'MANUAL', wait => false);
	SELECT create_view('double', 'SELECT sum * 2 AS sum FROM total', 'DEPENDS ON total', wait => false);
	SQL
is(run_by_cron($alone, 'CALL matview_ch.run_pending()'), 'succeeded', 'pg_cron calls run_pending()');
is(sql($alone, <<~'SQL'), '6|1|division by zero', 'which refreshes, merges and records a failure');
	SELECT sum, (SELECT count(*) FROM hits), (SELECT exception FROM view_refreshes WHERE view = 'broken')
	FROM double
	SQL
$alone->stop;

done_testing();
