# Writers on a few hot groups, at each isolation level, while workers merge and
# a client rebuilds and redefines.  A checker compares each view with its query
# in one snapshot.  pgbench counts deadlocks and serialization failures; the
# writers change only their own rows, so the table alone would have none.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node wait_until is_same_rows rounds seed);
use PostgreSQL::Test::Utils;
use Test::More;

my %queries = (
	sums => 'SELECT k, count(*) AS n, sum(v) AS total, avg(v) FROM events GROUP BY 1',
	extremes => 'SELECT k, v % 2 AS odd, count(*) AS n, max(v), uniqExactState(v) AS seen FROM events GROUP BY 1, 2',
	rolled_up => 'SELECT odd, sum(n), max(max), uniqExactMerge(seen) FROM extremes GROUP BY 1',
	joined => 'SELECT label, sum(v), min(v) FROM events JOIN labels USING (k) GROUP BY 1');
my @views = qw(sums extremes rolled_up joined);

my $node = start_node(
	'main',
	conf => <<~'CONF');
		search_path = 'public, matview_ch'
		matview_ch.merge_interval = '20ms'
		matview_ch.merge_batch_rows = 50
		deadlock_timeout = '100ms'
		max_pred_locks_per_transaction = 1024
		CONF

$node->safe_psql('postgres', <<~'SQL');
	CREATE TABLE events (client int, slot int, k int, v int) PARTITION BY LIST (client);
	SELECT format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%1$s)', i) FROM generate_series(0, 5) AS i \gexec
	CREATE INDEX ON events (k);
	CREATE TABLE labels AS SELECT k, k % 2 AS label FROM generate_series(0, 3) AS k;
	CREATE FUNCTION insist(differences bigint) RETURNS void LANGUAGE plpgsql AS
		'BEGIN IF differences > 0 THEN RAISE ''a view differs from its query''; END IF; END';
	SQL
$node->safe_psql('postgres', "SELECT create_view('$_', '$queries{$_}')") for @views;

my $check = join ' + ', map {
	"(SELECT count(*) FROM ((TABLE $_ EXCEPT ALL $queries{$_}) UNION ALL ($queries{$_} EXCEPT ALL TABLE $_)) AS d)"
} @views;

my %scripts = (
	'write@20' => <<~'SQL',
		\set slot random(0, 20)
		\set k random(0, 3)
		\set v random(1, 50)
		BEGIN ISOLATION LEVEL :level;
		DELETE FROM events WHERE client = :client_id AND slot = :slot;
		INSERT INTO events VALUES (:client_id, :slot, :k, :v), (:client_id, :slot, 3 - :k, :v + 1);
		UPDATE events SET v = v + 1, k = :k WHERE client = :client_id AND slot = (:slot + 1) % 20;
		\if :v % 10 = 0
			ROLLBACK;
		\else
			COMMIT;
		\endif
		SQL
	'check@3' => "BEGIN ISOLATION LEVEL :reader;\nSELECT insist($check);\nSELECT insist($check);\nCOMMIT;\n",
	'rebuild@1' => <<~'SQL');
		\set which random(1, 4)
		SELECT rebuild_view((ARRAY['sums', 'extremes', 'rolled_up', 'joined'])[:which],
							(ARRAY['k < 2', 'odd = 1', NULL, NULL])[:which]);
		SQL

sub run_load
{
	my ($name, $level, %load) = @_;
	my @files;

	for my $script (sort keys %load)
	{
		my ($file, $weight) = split /@/x, $script;

		$file = $node->basedir . "/$file.sql";
		unlink $file;
		append_to_file($file, $load{$script});
		push @files, '-f', "$file\@$weight";
	}

	# A serializable transaction that read the view would be part of the writers' conflicts.
	my ($out, $err) = run_command(
		[   'pgbench', '-n', '-c', 6, '-t', rounds(80, 20_000), '--random-seed', seed(), '--failures-detailed',
			'-D', "level=$level", '-D', 'reader=' . ($level eq 'READ COMMITTED' ? $level : 'REPEATABLE READ'),
			@files, $node->connstr('postgres') ]);

	is($err =~ s/.*setting\ random\ seed.*\n?//rx, '', "$name: no error");
	like($out, qr/^number\ of\ failed\ transactions:\ 0\ /mx, "$name: no deadlock or serialization failure");
	return;
}

run_load($_, $_, %scripts) for 'READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE';

# A view that holds history is not recomputed, so a row lost or doubled by a new query would stay so.
my $kept = 'SELECT k, count(*), sum(v) FROM events GROUP BY 1';
$node->safe_psql('postgres', "SELECT create_view('kept', '$kept', on_change => 'keep_history')");
run_load(
	'changing the query', 'READ COMMITTED',
	'write@40' => $scripts{'write@20'},
	'alter@1' => "SELECT alter_view('kept', query => '$kept');\n");
$queries{kept} = $kept;

wait_until($node, 'SELECT bool_and(unmerged_rows = 0) FROM merges');
is_same_rows($node, "TABLE $_", $queries{$_}, "$_ equals its query once merged") for sort keys %queries;
is($node->safe_psql('postgres', q{SELECT count(*) FROM merges WHERE exception <> ''}), 0, 'no merge failed');
unlike(slurp_file($node->logfile), qr/deadlock/x, 'no worker deadlocked either');
done_testing();
