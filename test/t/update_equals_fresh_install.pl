# A database of release 0.1.0, whether updated or restored from a dump, cannot be
# told from one that this version made, now or after further use.
#
# RELEASE_INSTALL is the prefix of a PostgreSQL with that release.  Without it only
# the kept dump is tried.  To replace that, copy dump_0.1.0.sql from this test's logs.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node sql wait_until becomes_true);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;
use UpdateTest qw(client paragraphs attempt row_queries dumped_objects members is_same_set);

my $fixtures = 'test/fixtures/update';
my $dir = PostgreSQL::Test::Utils::tempdir();
my $update = 'ALTER EXTENSION matview_ch UPDATE';
my @questions = paragraphs("$fixtures/questions.sql");
my @meanwhile = paragraphs("$fixtures/meanwhile.sql");
my @steps = ([], \@meanwhile, map { [$_] } paragraphs("$fixtures/afterwards.sql"));

# These differ between databases that were made at different times.
my $times = 'SELECT view, status, last_success_time, next_refresh_time FROM view_refreshes ORDER BY 1';
my $log = 'SELECT view, status, start_time, written_rows FROM refresh_history ORDER BY 1, 3';

# Workers would merge and expire at times of their own.
my $node = start_node('main', extension => 0, install_path => $ENV{RELEASE_INSTALL}, conf => <<~'CONF');
	matview_ch.background = off
	matview_ch.merge_interval = 20ms
	jit = off
	autovacuum = off
	CONF
sql($node, 'CREATE ROLE app; CREATE ROLE reader; GRANT reader TO app');

sub new_database
{
	my ($name, $template) = @_;

	sql($node, "CREATE DATABASE $name TEMPLATE " . ($template // 'template0'));
	return $name;
}

# A restore is not over until its sessions have ended.
sub restore
{
	my ($database, $program, @arguments) = @_;

	unlike(client($node, $program, new_database($database), @arguments), qr/ERROR|WARNING|failed/,
		"$database: restores with no complaint");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$database'");
	return $database;
}

sub answers
{
	my ($database, @queries) = @_;
	my @outputs = attempt($node, $database, @queries);

	return [ map { "$queries[$_]\n$outputs[$_]" } 0 .. $#queries ];
}

sub errors
{
	my (@outputs) = @_;

	return join '', grep { /^ERROR/m } @outputs;
}

# The release shows what has expired until a merge deletes it.
sub unexpired
{
	my (@answers) = @_;

	return [ map { / app\.(?:recent|states_mv)\)/ ? s/^\(1900-01-01,.*\n//mgr : $_ } @answers ];
}

my %old;
if ($ENV{RELEASE_INSTALL})
{
	sql($node, "\\i $fixtures/create.sql", new_database('updated'));
	is(sql($node, <<~'SQL', 'updated'), '0.1.0|t', 'the release makes the views, and leaves rows unmerged');
		SELECT extversion, (SELECT count(*) > 20 FROM matview_ch.merges WHERE unmerged_rows > 0)
		FROM pg_extension WHERE extname = 'matview_ch'
		SQL
	$old{row_queries} = [ row_queries($node, 'updated') ];
	$old{rows} = unexpired(@{ answers('updated', @{ $old{row_queries} }) });
	@old{qw(times log)} = attempt($node, 'updated', $times, $log);
	is(client($node, 'pg_dump', 'updated', "-F$_", '-f', "$dir/old.$_"), '', "the release dumps with -F$_") for 'p', 'c';

	# Less what only some releases of PostgreSQL can restore.
	append_to_file("$PostgreSQL::Test::Utils::log_path/dump_0.1.0.sql",
		slurp_file("$dir/old.p") =~ s/^(?:\\(?:un)?restrict|--|SET transaction_timeout|.*pg_attver).*\n|^\n//mgr);

	new_database($_, 'updated') for 'waiting', 'busy', 'raced';
	$node->stop;
	$node->backup_fs_cold('release');
	my $successor = PostgreSQL::Test::Cluster->new('successor');
	$successor->init_from_backup($node, 'release');
	$node = $successor;
	$node->start;
	sql($node, "ALTER DATABASE $_ SET matview_ch.background = on") for 'busy', 'raced';
	$node->restart;
}

# What a fresh install gives after each step is what all the others must.
sql($node, 'CREATE EXTENSION matview_ch', new_database('bare'));
sql($node, "\\i $fixtures/create.sql", new_database('fresh'));
is( join('', attempt($node, 'fresh', map { "SELECT sum($_" } 'count) FROM present', 'n) FROM history', 'n) FROM arrivals')),
	"28\n38\n40\n", 'of 40 sales, 10 went with their partition and 2 were deleted');

my @fresh;
for my $step (@steps)
{
	my @outputs = attempt($node, 'fresh', @$step);
	my @queries = (@questions, row_queries($node, 'fresh'));
	my $answers = answers('fresh', @queries);

	is(errors(@outputs, @$answers), '', 'fresh: step ' . @fresh . ' works');
	push @fresh, { queries => \@queries, answers => $answers, schema => dumped_objects($node, 'fresh') };
}

sub is_as_fresh
{
	my ($database, $step) = @_;

	return is_same_set(answers($database, @{ $fresh[$step]{queries} }), $fresh[$step]{answers},
		"$database: answers after step $step");
}

sub has_fresh_schema
{
	my ($database, $step) = @_;

	# 0.1.0 worded these comments otherwise, and they stay.  The questions compare what they mean.
	my $worded = qr/^COMMENT ON \w+ "Click house"\.(_mv_pages_rows|users|clicks|paused) IS/m;

	# Until the last step gives it a query, there is nothing to make the detached view's parts from.
	my @schemas = map { [ grep { !/$worded/ && ($step == $#steps || !/_mv_detached_(?!mv)/) } @$_ ] }
	  dumped_objects($node, $database), $fresh[$step]{schema};

	# 0.1.0 did not note which casts were written.
	s/^ *'[ \d]+'::text AS casts,\n//m for @{ $schemas[1] };

	# A state table's index is its owner's, and keeps the options that it was made with.
	s/ WITH \(deduplicate_items=off\)// for @{ $schemas[0] }, @{ $schemas[1] };

	return is_same_set(@schemas, "$database: schema after step $step");
}

# The database has had the steps up to this one, and is put through the rest.
sub goes_on_as_fresh
{
	my ($database, $done) = @_;

	sql($node, q{SELECT matview_ch.optimize('app.named')}, $database) if $database eq 'updated_and_restored';
	is_as_fresh($database, $done);

	# A restore leaves each view the plan that it had.
	sql($node, 'SET client_min_messages = warning; SELECT matview_ch.migrate()', $database) if $database =~ /^kept|^restored/;
	has_fresh_schema($database, $done);
	is_same_set(members($node, $database), members($node, 'bare'), "$database: the extension's members");
	for my $step ($done + 1 .. $#steps)
	{
		is(errors(attempt($node, $database, @{ $steps[$step] })), '', "$database: step $step works");
		is_as_fresh($database, $step);
	}
	has_fresh_schema($database, $#steps);
	return;
}

goes_on_as_fresh(restore('kept_dump', 'psql', '-f', "$fixtures/dump_0.1.0.sql"), 0);

# Gives the transactions that were refused, each of which must have named the update.
sub refused
{
	my ($database, @transactions) = @_;
	my @outputs = attempt($node, $database, @transactions);

	is(errors(grep { !/$update/ } @outputs), '', "$database: what fails before the update says what to run");
	return @transactions[ grep { errors($outputs[$_]) } 0 .. $#outputs ];
}

# Stops the update once it has the tables of the run state, until a worker has come to wait too.
sub update_beside_a_job
{
	my ($database) = @_;
	my ($holder, $updater) = map { $node->background_psql($database) } 1, 2;
	my $waits = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = '$database' AND wait_event_type = 'Lock'";

	$holder->query_safe('BEGIN; LOCK matview_ch.swap_files IN ACCESS SHARE MODE');

	# Of the two in a deadlock, the one that looks first is cancelled.
	$updater->query_safe(q{SET deadlock_timeout = '10ms'; SET client_min_messages = warning});
	$updater->query_until(qr/updating/, "\\echo updating\n$update;\n");
	wait_until($node, "$waits AND query ~ '^ALTER' AND wait_event = 'relation'");
	sql($node, 'INSERT INTO app.sums VALUES (1, 1, 1); INSERT INTO app.latest VALUES (1, 1, 1, false)', $database);
	wait_until($node, "$waits AND backend_type LIKE 'matview_ch%'");
	$holder->quit;
	$updater->query('SELECT');
	is($updater->{stderr}, '', "$database: a job that starts during the update leaves no view behind");
	$updater->quit;
	return;
}

SKIP:
{
	skip 'updating needs release 0.1.0, from git', 1 if !$ENV{RELEASE_INSTALL};

	# Between the restart and the update, an answer is right or says what to run.
	my @queries = @{ $fresh[0]{queries} };
	my $early = answers('waiting', @queries);
	my @answered = grep { $early->[$_] !~ /^ERROR.*$update/ms } 0 .. $#queries;
	is_same_set(unexpired(@$early[@answered]), [ @{ $fresh[0]{answers} }[@answered] ], 'waiting: no answer is wrong');

	my @monitoring = split /\n/, sql($node, <<~'SQL', 'waiting');
		SELECT 'TABLE ' || oid::regclass FROM pg_class WHERE relnamespace = 'matview_ch'::regnamespace AND relkind = 'v'
		SQL
	my $pending = 'CALL run_pending()';
	refused('waiting', @monitoring);
	my %deferred = map { $_ => [ refused($_, @meanwhile) ] } 'waiting', 'busy';
	refused('busy', $pending);
	note "refused before the update: $_" for @{ $deferred{waiting} };

	my $tried = join ' ', @questions, @meanwhile, $pending;
	is(join(' ', grep { $tried !~ /\b$_\(/ } split /\n/, sql($node, <<~'SQL', 'waiting')), '', 'that was every command');
		SELECT proname FROM pg_proc
		WHERE pronamespace = 'matview_ch'::regnamespace AND prokind <> 'a' AND provolatile <> 'i'
		  AND obj_description(oid, 'pg_proc') !~ '^internal' AND prorettype <> 'trigger'::regtype
		SQL

	sql($node, $update, 'updated');
	is_same_set(answers('updated', @{ $old{row_queries} }), $old{rows}, 'updated: rows are as the release gave them');
	is_deeply([ attempt($node, 'updated', $times, $log) ], [ @old{qw(times log)} ], 'updated: so are times and the log');

	is(sql($node, q{SELECT prosecdef FROM pg_proc WHERE proname = '_mv_detached_helper1'}, 'updated'),
		'f', "updated: a detached view's helper no longer lends its owner's rights");

	# What an update script creates belongs to the extension, and would be left out here.
	is(client($node, 'pg_dump', 'updated', '-f', "$dir/updated.sql"), '', 'updated: dumps');
	goes_on_as_fresh('updated', 0);

	for my $restore (
		[ 'restored', 'psql', '-f', "$dir/old.p" ],
		[ 'restored_in_parallel', 'pg_restore', '--jobs', 3, "$dir/old.c" ],
		[ 'updated_and_restored', 'psql', '-f', "$dir/updated.sql" ])
	{
		my $database = restore(@$restore);

		is((attempt($node, $database, $times))[0], $old{times}, "$database: schedules stand where they did");
		goes_on_as_fresh($database, 0);
	}

	# The manual's recipe for a data-only restore.
	restore('restored_in_two_steps', 'pg_restore', '--schema-only', "$dir/old.c");
	unlike(client($node, 'pg_restore', 'restored_in_two_steps', '--data-only', '--disable-triggers', "$dir/old.c"),
		qr/ERROR|WARNING|failed/, 'restored_in_two_steps: takes the data');
	wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = 'restored_in_two_steps'});
	sql($node, 'REFRESH MATERIALIZED VIEW app.core', 'restored_in_two_steps');
	is_same_set(answers('restored_in_two_steps', @{ $old{row_queries} }), $old{rows},
		'restored_in_two_steps: rows are as the release gave them');
	is((attempt($node, 'restored_in_two_steps', $times))[0], $old{times}, 'restored_in_two_steps: so are schedules');

	for my $database ('waiting', 'busy')
	{
		sql($node, $update, $database);
		is(errors(attempt($node, $database, @{ $deferred{$database} })), '', "$database: what was refused now works");
	}
	goes_on_as_fresh('waiting', 1);
	update_beside_a_job('raced');

	# Workers ran here all along, so the answers agree only once all has merged and expired.
	becomes_true($node, 'SELECT sum(unmerged_rows) = 0 FROM matview_ch.merges', 'busy: workers merge', 'busy');
	becomes_true($node, 'SELECT count(*) = 1 FROM app.queued', 'busy: and run the queued refresh', 'busy');
	is(errors(attempt($node, 'busy', map { @$_ } @steps[ 2, 3 ])), '', 'busy: steps 2 and 3 work');
	becomes_true($node, q{SELECT bool_and(status <> 'Running') FROM matview_ch.views}, 'busy: jobs end', 'busy');
	is_as_fresh('busy', 3);

	# Only in this mode does pg_dump spell out an extension's objects.
	sql($node, 'SET client_min_messages = warning; DROP SCHEMA app, "Click house" CASCADE', 'updated');
	is_same_set((map { dumped_objects($node, $_, '--binary-upgrade') } 'updated', 'bare'),
		"updated: the extension's objects are a fresh install's");
}

unlike(slurp_file($node->logfile), qr/terminated by signal|TRAP:|PANIC/, 'nothing crashed');

# What an update script might forget must not escape the comparison.
for my $change (
	'ALTER FUNCTION matview_ch.next_refresh COST 7',
	q{COMMENT ON VIEW matview_ch.views IS 'changed'},
	'REVOKE SELECT ON matview_ch.merges FROM PUBLIC')
{
	my $before = dumped_objects($node, 'bare', '--binary-upgrade');

	sql($node, $change, 'bare');
	ok("@$before" ne "@{ dumped_objects($node, 'bare', '--binary-upgrade') }", "the comparison notices $change");
}

done_testing();
