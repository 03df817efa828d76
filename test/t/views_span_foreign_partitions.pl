# A live view of a table whose partitions are on other servers, and on this one.

use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node has_extension sql sql_error is_same_rows);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'postgres_fdw is not installed' unless has_extension('postgres_fdw');

# A shard reads under REPEATABLE READ, so any other commit there could fail a read of a view that is not yet committed.
my $conf = "search_path = 'public, matview_ch'\nmatview_ch.background = off\nautovacuum = off";
my ($hub, $east, $west) = map { start_node($_, conf => $conf) } qw(hub east west);

my $columns = '(tenant int NOT NULL, at timestamptz, kind text, amount numeric, ms float8)';
sql($_, 'CREATE ROLE alice LOGIN; CREATE ROLE reader; GRANT CREATE ON SCHEMA public TO alice') for $hub, $east, $west;
sql($_, "CREATE TABLE sales $columns; GRANT ALL ON sales TO alice") for $east, $west;
my $aggregates = <<~'SQL';
	CREATE AGGREGATE negated(int) (sfunc = int4larger, combinefunc = int4larger, stype = int, finalfunc = int4um);
	CREATE AGGREGATE negated_from_99(int) (sfunc = int4larger, combinefunc = int4larger, stype = int, finalfunc = int4um, initcond = 99);
	SQL
sql($_, $aggregates) for $hub, $east, $west;
sql($hub, 'CREATE EXTENSION postgres_fdw');
for my $shard ($east, $west)
{
	my ($name, $host, $port) = ($shard->name, $shard->host, $shard->port);

	sql($hub, <<~"SQL");
		CREATE SERVER $name FOREIGN DATA WRAPPER postgres_fdw
		  OPTIONS (host '$host', port '$port', dbname 'postgres', batch_size '100');
		CREATE USER MAPPING FOR PUBLIC SERVER $name OPTIONS (password_required 'false');
		CREATE USER MAPPING FOR alice SERVER $name OPTIONS (user 'alice', password_required 'false');
		GRANT USAGE ON FOREIGN SERVER $name TO alice;
		SQL
}

sub rows
{
	my ($tenants, $count) = @_;

	return <<~"SQL";
		SELECT $tenants, timestamptz '2025-03-01 00:00+00' + i * interval '17 minutes',
			   (ARRAY['a', 'b', NULL])[1 + i % 3], i % 41, i % 16 / 4.0
		FROM generate_series(1, $count) AS i
		SQL
}

sql($hub, <<~"SQL");
	CREATE TABLE sales $columns PARTITION BY RANGE (tenant);
	CREATE FOREIGN TABLE sales_east PARTITION OF sales FOR VALUES FROM (0) TO (10) SERVER east OPTIONS (table_name 'sales');
	CREATE FOREIGN TABLE sales_west PARTITION OF sales FOR VALUES FROM (10) TO (20) SERVER west OPTIONS (table_name 'sales');
	CREATE TABLE sales_here PARTITION OF sales FOR VALUES FROM (20) TO (30);
	CREATE TABLE kinds (kind text PRIMARY KEY, label text);
	INSERT INTO kinds VALUES ('a', 'first'), ('b', 'second');
	INSERT INTO sales @{[ rows('i % 30', 600) ]};
	SQL

# A join of tables that are sharded alike, and a shard that is split in two.
my $paired = 'SELECT n % 3, count(*), sum(weight) FROM parcels JOIN senders USING (id) GROUP BY 1';
sql($_, 'CREATE TABLE parcels (id int, n int); CREATE TABLE senders (id int, weight int)') for $east, $west;
sql($west, 'CREATE TABLE half (id int, n int)');
sql($hub, <<~"SQL") for [ 'parcels', 'n' ], [ 'senders', 'weight' ];
	CREATE TABLE $_->[0] (id int, $_->[1] int) PARTITION BY RANGE (id);
	CREATE FOREIGN TABLE $_->[0]_east PARTITION OF $_->[0] FOR VALUES FROM (0) TO (10) SERVER east OPTIONS (table_name '$_->[0]');
	CREATE FOREIGN TABLE $_->[0]_west PARTITION OF $_->[0] FOR VALUES FROM (10) TO (20) SERVER west OPTIONS (table_name '$_->[0]');
	INSERT INTO $_->[0] SELECT i % 20, i FROM generate_series(1, 60) AS i;
	SQL
sql($hub, "SELECT create_view('paired', '$paired'); UPDATE senders SET weight = 0 WHERE id = 3; DELETE FROM parcels WHERE n = 12");
is_same_rows($hub, 'TABLE paired', $paired, 'tables that are sharded alike can be joined');

my $halved = 'SELECT n % 3, count(*), max(id) FROM parcels GROUP BY 1';
sql($hub, "DROP VIEW paired; SELECT create_view('halved', '$halved')");
sql($hub, <<~'SQL');
	BEGIN;
	ALTER TABLE parcels DETACH PARTITION parcels_east;
	CREATE FOREIGN TABLE parcels_half PARTITION OF parcels FOR VALUES FROM (5) TO (10) SERVER west OPTIONS (table_name 'half');
	INSERT INTO parcels SELECT * FROM parcels_east WHERE id >= 5;
	DELETE FROM parcels_east WHERE id >= 5;
	ALTER TABLE parcels ATTACH PARTITION parcels_east FOR VALUES FROM (0) TO (5);
	COMMIT;
	INSERT INTO parcels VALUES (2, 1), (7, 2);
	SQL
is_same_rows($hub, 'TABLE halved', $halved, 'a shard can be split');
is(sql($hub, 'SELECT sum(count) FROM halved'), 61, 'and each of its rows counts once');
sql($hub, 'DROP TABLE parcels, senders CASCADE');

my $zone = "SET TimeZone = 'Asia/Kolkata'";
my %queries = (
	days => <<~'SQL',
		SELECT tenant, date_trunc('day', at) AS day, count(*) AS n, sum(amount) AS total, avg(ms) AS mean,
			   max(amount) AS most, uniqState(amount) AS amounts
		FROM sales GROUP BY 1, 2
		SQL
	kinds_seen => <<~'SQL',
		SELECT kind, count(*), count(DISTINCT amount) AS amounts, min(at), bit_or(tenant), stddev(amount),
			   bool_and(ms < 3), sum(ms) FILTER (WHERE tenant > 5), uniq(tenant), quantileExact(amount, 0.9)
		FROM sales WHERE amount > 2 GROUP BY ROLLUP (kind) HAVING count(*) > 3
		SQL
	everything => 'SELECT count(*), max(ms), negated(tenant), negated_from_99(tenant) FROM sales',
	large => 'SELECT kind, amount FROM sales WHERE amount > 38',
	labels => 'SELECT k.kind, k.label, sum(amount) FROM sales JOIN kinds AS k USING (kind) GROUP BY k.kind',
	tenants => 'SELECT tenant, sum(n) AS n, sum(total) AS total, max(most) AS most, uniqMergeState(amounts) AS amounts FROM days GROUP BY 1',
	whole => 'SELECT tenant % 2 AS odd, sum(n) AS n, uniqMerge(amounts) FROM tenants GROUP BY 1');
my @views = qw(days kinds_seen everything large labels tenants whole);
sql($hub, join '', "$zone;", map {"SELECT create_view('$_', \$\$$queries{$_}\$\$);"} @views);

sub all_agree
{
	my ($name, $database) = @_;

	return is(sql($hub, join(' UNION ALL ', map {"SELECT '$_', * FROM check_view('$_')"} @views), $database), '', $name);
}

sub count_views
{
	return join ',', map { sql($_, q{SELECT count(*) FROM views WHERE view ~ '_[0-9a-f]{8}$'}) } $hub, $east, $west;
}

all_agree('one call makes a view that equals its query');
is(count_views(), '7,7,7', 'each shard has its own totals');
is(sql($hub, 'SELECT count, (SELECT sum(n) FROM whole) FROM everything'), '600|600', 'which count every row');

sql($hub, <<~"SQL");
	INSERT INTO sales @{[ rows('i % 30', 90) ]};
	UPDATE sales SET amount = amount + 1 WHERE ms > 3;
	DELETE FROM sales WHERE amount = 40 AND tenant % 2 = 0;
	UPDATE sales SET tenant = tenant + 1 WHERE tenant = 21;
	INSERT INTO sales_here @{[ rows(25, 5) ]};
	WITH direct AS (DELETE FROM sales_here WHERE amount = 7) INSERT INTO sales @{[ rows(26, 3) ]};
	COPY sales (tenant, amount) FROM STDIN;
	1\t100
	29\t101
	\\.
	SQL
sql($east, 'INSERT INTO sales ' . rows(3, 20));
all_agree('after writes through the coordinator and straight to a shard');
is(sql($hub, "BEGIN; INSERT INTO sales @{[ rows('i', 29) ]}; SELECT count - (SELECT count(*) FROM sales) FROM everything; ROLLBACK"),
	'0', 'a transaction sees its own writes');
is( sql($hub, <<~'SQL'), "0\n0\n0", 'and a function sees those that its statement has made so far');
	BEGIN;
	CREATE FUNCTION unseen() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM sales) - (SELECT sum(n) FROM whole); END';
	INSERT INTO sales (tenant, amount) SELECT 21, unseen() FROM generate_series(1, 3) RETURNING amount;
	ROLLBACK;
	SQL

# Reading

sub remote_queries
{
	my ($query) = @_;

	return join "\n", sql($hub, "EXPLAIN (VERBOSE, COSTS OFF) $query") =~ /Remote SQL: (.*)/g;
}

like(remote_queries('SELECT n FROM days WHERE tenant = 12'), qr/\ASELECT key_1, key_2, "?rows"? FROM \S+_totals WHERE \(\(key_1 = 12\)\)\z/,
	'a condition on a key prunes the shards, and reaches the one that is left');
like(remote_queries('SELECT n FROM tenants WHERE tenant IN (1, 2)'), qr/\A.*key_1 = ANY.*\z/, 'also in a roll-up');
like(remote_queries(q{SELECT n FROM days WHERE day > current_date - 1}), qr/\A.*key_2 >= .*\n.*key_2 >= .*\z/,
	'as does one whose value is computed');
like(sql($hub, 'EXPLAIN (COSTS OFF) TABLE days'), qr/Async Foreign Scan.*Async Foreign Scan/s, 'shards are read concurrently');
is_same_rows($hub,
	'SELECT t, (SELECT sum(n) FROM days WHERE tenant = t) FROM unnest(ARRAY[1, 15, NULL, 25, 99]) AS t',
	'SELECT t, (SELECT nullif(count(*), 0) FROM sales WHERE tenant = t) FROM unnest(ARRAY[1, 15, NULL, 25, 99]) AS t',
	'a condition may change from row to row');
is_same_rows($hub, "SELECT tenant, day, n FROM days WHERE $_", "WITH d AS MATERIALIZED (TABLE days) SELECT tenant, day, n FROM d WHERE $_", "WHERE $_")
  for q{day < date '2025-03-03' AND tenant <> 4}, q{day = '2025-03-01 18:30+00' OR tenant > 28}, 'day IS NULL';

is(sql($hub, q{BEGIN; SELECT FROM create_view('many', 'SELECT at, uniqState(tenant), quantileState(ms), avgState(ms), sumState(amount), maxState(kind) FROM sales GROUP BY 1');
	SET LOCAL work_mem = 64; SELECT count(many) - (SELECT count(*) FROM (SELECT DISTINCT at FROM sales) AS times) FROM many; ROLLBACK}), '0',
	'totals may outgrow work_mem');

is(sql($hub, q{SELECT kind, status, unmerged_rows = (SELECT sum(unmerged_rows) FROM shards WHERE view = 'days') FROM views WHERE view = 'days'}),
	'live|Active|t', 'views adds up the backlog');
sql($hub, q{SELECT optimize('days')});
is(sql($hub, q{SELECT status_detail FROM views WHERE view = 'days'}),
	"sales_east on east: Active, 0 unmerged\nsales_west on west: Active, 0 unmerged\nsales_here on this server: Active, 0 unmerged",
	'and shows each shard, which optimize has merged');

is(sql($hub, "$zone; " . q{BEGIN; SELECT FROM create_view('latest', $$SELECT to_char(min(at), 'HH24:MI') FROM sales$$); SET TimeZone = 'UTC'; TABLE latest; ROLLBACK}),
	'05:47', 'the last step has the stored settings too');

# Changing the view

$queries{days} =~ s/count\(\*\) AS n/sum(ms) AS ms, count(*) AS n/;

# postgres_fdw keeps one snapshot, and a busy shard commits after that.
sql($hub, <<~"SQL");
	$zone;
	BEGIN;
	SELECT count(*) FROM sales;
	\\! psql -Xq -d "@{[ $east->connstr('postgres') ]}" -c "INSERT INTO sales VALUES (1, '2025-03-02')"
	SELECT create_view('days', \$\$$queries{days}\$\$, or_replace => true);
	COMMIT;
	SQL
is(sql($hub, 'SELECT sum(n) - (SELECT count(*) FROM sales) FROM whole'), '0', 'roll-ups are made anew on a shard that is being written');
sql($hub, q{SELECT rebuild_view('days', $$day > '2025-03-03'$$), rebuild_view('whole'), wait_view('days'), accept_view('days')});
sql($hub, 'CREATE SCHEMA other; ALTER VIEW large SET SCHEMA other; ALTER VIEW other.large RENAME TO big; '
	  . 'ALTER SCHEMA other RENAME TO another; ALTER VIEW another.big SET SCHEMA public; ALTER VIEW big RENAME TO large; DROP SCHEMA another');
all_agree('after a new query, a rebuild and renames');
sql($hub, q{BEGIN; SELECT alter_view('everything', query => 'SELECT sum(amount) FROM sales'); SELECT create_view('undone', 'SELECT count(*) FROM sales'); DROP VIEW large; ROLLBACK});
all_agree('a rollback reaches the shards');
is(count_views(), '7,7,7', 'and leaves nothing there');

# Each of these transactions holds one shard while it waits for the other.
$hub->pgbench('-n -c 3 -t 25', 0, [qr/processed: 75\/75/], [], 'views come and go under writers of several shards', {
	'writes@4' => 'BEGIN; INSERT INTO sales (tenant) VALUES (11); INSERT INTO sales (tenant) VALUES (1); COMMIT;',
	'views@1' => q{SELECT create_view('brief' || :client_id, 'SELECT count(*) FROM sales'); DROP VIEW brief:client_id;} =~ s/; /;\n/r });
all_agree('and the others stay right');

# Changing the shards

sql($west, "CREATE TABLE more (tenant int, at timestamptz, sort text, amount int, ms float8); INSERT INTO more @{[ rows(31, 50) ]}");
sql($hub, <<~"SQL");
	CREATE FOREIGN TABLE more $columns SERVER west;
	ALTER FOREIGN TABLE more ALTER kind OPTIONS (column_name 'sort');
	ALTER TABLE sales ATTACH PARTITION more FOR VALUES FROM (30) TO (40);
	CREATE TABLE sales_rest PARTITION OF sales DEFAULT PARTITION BY HASH (tenant);
	CREATE TABLE sales_rest_0 PARTITION OF sales_rest FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	INSERT INTO sales @{[ rows('50 + i % 3', 9) ]};
	ALTER TABLE sales_rest_0 RENAME TO sales_rest_all;
	SQL
all_agree('after shards are added');
sql($east, 'CREATE TABLE copy AS SELECT * FROM sales WHERE amount < 20; GRANT ALL ON copy TO alice');
sql($hub, q{ALTER FOREIGN TABLE sales_east OPTIONS (SET table_name 'copy')});
all_agree('after a partition is pointed at another table');
sql($hub, <<~'SQL');
	ALTER FOREIGN TABLE sales_east OPTIONS (SET table_name 'sales');
	DROP TABLE sales_rest;
	ALTER TABLE sales DETACH PARTITION more CONCURRENTLY;
	ALTER TABLE sales DETACH PARTITION sales_here;
	DELETE FROM sales_here WHERE amount < 9;
	ALTER TABLE sales ATTACH PARTITION sales_here FOR VALUES FROM (20) TO (30);
	SQL
all_agree('after shards leave and return');
is(count_views(), '7,7,7', 'those that have left have no views');
like(sql_error($hub, $_), qr/part of a sharded view/, "refused: $_") for 'DROP TRIGGER matview_ch_row ON sales_here',
  'DROP FOREIGN TABLE ' . sql($hub, q{SELECT min(inhrelid)::regclass FROM pg_inherits WHERE inhparent = '_mv_days_totals'::regclass}) . ' CASCADE';

my $swap = 'ALTER TABLE sales RENAME TO swapped; ALTER TABLE copy RENAME TO sales; ALTER TABLE swapped RENAME TO copy';
for (1, 2)
{
	sql($east, $swap);
	like(sql_error($hub, "TABLE $_"), qr/ERROR: +shard "sales_east"/, "$_ does not follow a table whose name has gone to another") for qw(days whole);
	sql($hub, join '', map {"SELECT rebuild_view('$_');"} qw(days kinds_seen everything large labels));
	all_agree('until a rebuild');
}
is(count_views(), '7,7,7', 'which drops the views of the other table');

sql($west, 'CREATE DATABASE spare');
sql($west, "CREATE TABLE sales $columns; INSERT INTO sales @{[ rows(11, 7) ]}", 'spare');
like(sql_error($hub, q{ALTER SERVER west OPTIONS (SET dbname 'spare')}), qr/WARNING: +shard "sales_west" \(on server "west"\) of view "days"/,
	'a server that is pointed at a database without the extension is named');
like(sql_error($hub, $_), qr/ERROR: +shard "sales_west" \(on server "west"\)/, "and again by: $_")
  for 'TABLE days', q{SELECT create_view('none', 'SELECT count(*) FROM sales')};
sql($west, "CREATE EXTENSION matview_ch; $aggregates", 'spare');
sql($hub, join '', map {"SELECT rebuild_view('$_');"} qw(days kinds_seen everything large labels));
all_agree('rebuild_view makes what a shard lacks');
sql($hub, q{ALTER SERVER west OPTIONS (SET dbname 'postgres')});
all_agree('and the server can be pointed back');
my $definition = sql($east, q{SELECT relname FROM pg_class WHERE relname ~ '^_mv__shard_everything_.*_definition$'});
my $text = sql($east, "SELECT pg_get_viewdef('$definition')");
my $redefine = <<~"SQL";
	ALTER EVENT TRIGGER matview_ch_ddl_start DISABLE;
	ALTER EVENT TRIGGER matview_ch_ddl_end DISABLE;
	CREATE OR REPLACE VIEW $definition AS $text
	ALTER EVENT TRIGGER matview_ch_ddl_start ENABLE ALWAYS;
	ALTER EVENT TRIGGER matview_ch_ddl_end ENABLE ALWAYS;
	SQL
sql($east, $redefine =~ s/2 AS format/99 AS format/r);
like(sql_error($hub, 'TABLE everything'), qr/ERROR: +shard "sales_east" .*unknown format 99/, 'a shard of another format is named');
sql($east, $redefine);
like(sql_error($east, q{INSERT INTO shard_requests VALUES ('{"format": "3", "action": "keep"}')}), qr/has format 2, and .* has format 3/,
	'a shard refuses another format');

$west->stop;
like(sql_error($hub, 'TABLE everything'), qr/ERROR: .*server "west"/, 'a shard that is down is named');
is(sql($hub, 'SELECT count(*) > 0 FROM days WHERE tenant = 1'), 't', 'and does not stop a read of the others');
is(sql($hub, q{SELECT v.status, string_agg(s.status, ' ' ORDER BY shard) FROM views AS v JOIN shards AS s USING (view) WHERE view = 'days' GROUP BY 1}),
	'Broken|Active Active Unreachable', 'nor monitoring');
$west->start;

# Privileges

sql($hub, <<~'SQL');
	GRANT ALL ON sales, sales_here TO alice;
	SET ROLE alice;
	SELECT create_view('mine', 'SELECT tenant, count(*) AS n FROM sales GROUP BY 1', row_filter => $$tenant = current_setting('app.tenant')::int$$);
	RESET ROLE;
	ALTER VIEW days OWNER TO alice;
	CREATE ROLE blanket;
	GRANT SELECT ON ALL TABLES IN SCHEMA public TO blanket;
	REVOKE ALL ON sales, sales_here FROM blanket;
	GRANT SELECT ON mine TO reader;
	SQL
all_agree('a chain can be given to a role that is no superuser');
is(sql($hub, "SET ROLE reader; SET app.tenant = 12; TABLE mine"), sql($hub, 'SELECT 12, count(*) FROM sales WHERE tenant = 12'),
	'a reader needs only the view, and gets what row_filter allows');
is(sql($hub, q{SELECT count(*) FROM pg_class WHERE relname ~ '^_mv_(_shard_)?mine_' AND relkind IN ('r', 'f') AND relname ~ '(totals|link|late|status|rows|inbox)$'
	AND has_table_privilege('blanket', oid, 'SELECT')}), '0', 'a grant on all tables opens no totals');
is(sql($hub, 'SET ROLE blanket; TABLE ' . sql($hub, q{SELECT relation FROM views WHERE view ~ '^_shard_mine_'})), '', 'nor the view of a local shard');

my $prefix = sql($hub, q{SELECT substring(pg_get_functiondef('_mv_mine_definition'::regproc), '_shard_\w+')});
like(sql_error($east, qq{SET ROLE reader; INSERT INTO shard_requests VALUES ('{"format": "2", "action": "drop", "prefix": "$prefix", "owner": "alice"}')}),
	qr/must be owner/, 'a request to a shard has only the rights of its sender');

like(sql_error($hub, 'SET ROLE reader; SET app.tenant = 12; SELECT (tenant || $$x$$)::int FROM mine'), qr/withheld/, 'row_filter withholds errors');
like(sql_error($hub, 'GRANT SELECT ON large TO reader; SET ROLE reader; SELECT (amount || $$x$$)::int FROM large'), qr/invalid input syntax/, 'and nothing else does');

sql($hub, q{SELECT create_view('failing', 'SELECT sum(1 / (tenant - 1)) FROM sales', wait => false); GRANT SELECT ON failing TO reader});
like(sql_error($hub, q{SELECT wait_view('failing')}), qr/division by zero/, 'the owner sees why a shard has failed');
like(sql_error($hub, q{SET ROLE reader; SELECT wait_view('failing')}), qr/only the view's owner can see why/, 'and a reader does not');
sql($hub, 'DROP VIEW failing');

# A transaction has a connection for each user mapping.
my $changed = "SET statement_timeout = '60s'; BEGIN; SELECT alter_view('mine', on_change => 'ignore')";
like(sql_error($hub, $_), qr/ERROR: .*another user mapping/, "no wait for itself: $_")
  for "$changed; SET app.tenant = 1; TABLE mine",
  "SET statement_timeout = '60s'; BEGIN; ALTER VIEW large OWNER TO alice; TABLE large",
  map {"SET ROLE alice; $changed; RESET ROLE; $_"} 'INSERT INTO sales (tenant) VALUES (1)', 'DELETE FROM sales_east', "COPY sales FROM '/dev/null'";
is(sql_error($hub, "$changed; INSERT INTO sales (tenant) VALUES (1); ROLLBACK; BEGIN; SAVEPOINT s; SET ROLE alice; SELECT alter_view('mine', on_change => 'ignore'); "
	  . 'ROLLBACK TO s; INSERT INTO sales (tenant) VALUES (1); ROLLBACK'), '', 'but one connection may do both, and a savepoint lets go');

my $mine = 'SET LOCAL app.tenant = 1; SELECT n - (SELECT count(*) FROM sales WHERE tenant = 1) FROM mine WHERE tenant = 1';
sql($hub, 'SET ROLE alice; CREATE VIEW her_sales AS TABLE sales');
like(sql_error($hub, "SET statement_timeout = '60s'; BEGIN; $_; $mine"), qr/ERROR: .*"sales_east" .*may have written it through another user mapping/, "no total without: $_")
  for 'INSERT INTO sales (tenant) VALUES (1)', 'DELETE FROM sales_east', 'TRUNCATE sales';
like(sql_error($hub, 'BEGIN; INSERT INTO her_sales (tenant) VALUES (1); TABLE everything'), qr/ERROR: .*may have written/, 'a plain view writes as its owner');
is(sql($hub, "BEGIN; INSERT INTO sales (tenant) VALUES (11), (21); SAVEPOINT s; DELETE FROM sales; ROLLBACK TO s; $mine; ROLLBACK"), '0',
	'writes to other shards, and those that were undone, do not matter');
sql($hub, 'DROP VIEW her_sales');

sql($east, 'CREATE TABLE lone (n int); GRANT ALL ON lone TO alice');
sql($hub, q{CREATE FOREIGN TABLE lone (n int) SERVER east; GRANT SELECT ON lone TO alice; SET ROLE alice; SELECT create_view('lones', 'SELECT count(*) FROM lone')});
like(sql_error($hub, "SET statement_timeout = '60s'; BEGIN; $_; SET ROLE alice; DROP VIEW lones; RESET ROLE; TABLE lone"),
	qr/ERROR: +cannot read from server "east"/, "no wait for a table whose last view has gone: $_")
  for 'SELECT', q{ALTER FOREIGN TABLE lone OPTIONS (use_remote_estimate 'true'); COMMIT; BEGIN};
like(sql_error($hub, 'REVOKE SELECT ON lone FROM alice; SET ROLE alice; TABLE lones'), qr/ERROR: .*may no longer read all of table "lone"/,
	'a view shows nothing that its owner may no longer read');
sql($hub, 'DROP FOREIGN TABLE lone CASCADE');

# Shards that differ from the coordinator

sql($east, <<~'SQL');
	CREATE COLLATION other (provider = libc, locale = 'POSIX');
	CREATE TABLE odd (word text COLLATE other, f float4, at timestamptz, path text, fs float4[], bits bit(3));
	INSERT INTO odd VALUES ('a', 0.1, '2025-03-01 20:00+00', 'x\y');
	CREATE VIEW plain AS SELECT 1 FROM sales;
	SQL
sql($hub, 'CREATE FOREIGN TABLE odd (path text, at timestamptz, f float8, word text, fs float8[], bits int) SERVER east');
like(sql_error($hub, "SELECT create_view('no', 'SELECT $_ FROM odd')"), qr/ERROR: +shard "odd" .*(collations posix|has type (real|bit))/, "refused: $_")
  for 'max(word)', 'DISTINCT word', 'sum(f)', 'sum(fs[1])', 'sum(bits)';
like(sql_error($hub, q{BEGIN; CREATE FOREIGN TABLE plain () SERVER east; SELECT create_view('no', 'SELECT count(*) FROM plain')}),
	qr/ERROR: +shard "plain" .*is a view/, 'a shard is a table');
sql($east, 'DROP VIEW plain');
is( sql($hub, <<~'SQL'), 'a|2025-03-01', 'COLLATE settles a collation, and a backslash reaches the shard');
	SET standard_conforming_strings = off;
	SELECT FROM create_view('odds', $$SELECT max(word COLLATE "C"), at::date FROM odd WHERE path = E'x\\y' GROUP BY 2$$);
	TABLE odds;
	SQL
is(sql($hub, q{SELECT alter_view('odds', settings => '{"TimeZone": "Asia/Tokyo"}'); TABLE odds}), 'a|2025-03-02', 'a setting can be changed');

my $first_name = sql($east, q{SELECT view FROM views WHERE view ~ '^_shard_odds_'});
sql($hub, q{SELECT alter_view('odds', on_change => 'keep_history'); GRANT SELECT ON odds TO reader});
is(sql($east, "SELECT to_regclass('$first_name')"), '', 'a coordinator with the old options would find no totals');
sql($east, 'DROP TABLE odd CASCADE; CREATE TABLE odd (word text, at timestamptz, path text)');
like(sql_error($hub, 'SET ROLE reader; TABLE odds'), qr/ERROR: +shard "odd"/, 'a shard whose table was replaced is named, to any reader');
sql($hub, q{SELECT accept_view('odds')});
sql($east, q{INSERT INTO odd VALUES ('b', '2025-03-05 00:00+00', 'x\y')});
is(sql($hub, 'TABLE odds ORDER BY 1'), "a|2025-03-02\nb|2025-03-05", 'until accept_view has it follow the new one');
sql($east, 'DROP TABLE odd CASCADE');
is(sql($hub, 'DROP FOREIGN TABLE odd CASCADE; SELECT count(*) FROM odds; DROP VIEW odds'), '2', 'history stays if the shard drops its table first');

my $code = <<~'SQL';
	CREATE FUNCTION rate() RETURNS int LANGUAGE sql IMMUTABLE RETURN %d;
	CREATE FUNCTION taxed(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n * public.rate(); END';
	CREATE TYPE grade AS ENUM (%s);
	SQL
sql($east, sprintf($code, 3, q{'high', 'low', 'none'}) . q{CREATE TABLE marks (n int, grade grade, m int); INSERT INTO marks VALUES (1, 'low'), (2, 'high')});
sql($hub, sprintf($code, 2, q{'low', 'high'}) . 'CREATE FOREIGN TABLE marks (n int, grade grade, m int) SERVER east');
like(sql_error($hub, "SELECT create_view('no', 'SELECT $_ FROM marks')"), qr/ERROR: +shard "marks" .*its (function public.rate\(\)|type public.grade) differs/, "refused: $_")
  for 'sum(taxed(n))', 'min(grade)';

my $rate = 'CREATE OR REPLACE FUNCTION rate() RETURNS int LANGUAGE sql IMMUTABLE RETURN';
sql($hub, "$rate 3; " . <<~'SQL');
	ALTER TYPE grade RENAME VALUE 'low' TO 'swapped'; ALTER TYPE grade RENAME VALUE 'high' TO 'low'; ALTER TYPE grade RENAME VALUE 'swapped' TO 'high';
	SELECT create_view('taxes', 'SELECT grade, sum(taxed(n)) FROM marks GROUP BY 1'), create_view('tax', 'SELECT sum(sum) FROM taxes');
	SQL
like(sql_error($hub, $_), qr/ERROR: +shard "marks" .* differs/, "the coordinator cannot change alone: $_")
  for "$rate 4", q{ALTER TYPE grade ADD VALUE 'none' BEFORE 'low'};
sql($east, q{ALTER TYPE grade ADD VALUE 'top' BEFORE 'high'});
is(sql($hub, q{TABLE tax; ALTER TYPE grade ADD VALUE 'top' BEFORE 'high'}), '9', 'a label can be added');
sql($east, "$rate 4");
like(sql_error($hub, 'TABLE tax'), qr/ERROR: +shard "marks"/, 'a shard that has another function is not read');
is(sql($hub, "$rate 4; TABLE tax"), '12', 'until the coordinator has it too');

sql($hub, q{SELECT create_view('top', 'SELECT max(m) FROM marks'); UPDATE marks SET m = 8 + n});
sql($east, 'ALTER TABLE marks ALTER m TYPE text');
like(sql_error($hub, 'TABLE top'), qr/ERROR: +shard "marks"/, 'nor is one whose column has got another type');
is(sql($hub, q{SELECT rebuild_view('top'); TABLE top; DROP VIEW top}), '10', 'until a rebuild');

# The shard commits, and the coordinator does not.
my $taxes = sql($east, q{SELECT view FROM views WHERE view ~ '^_shard_taxes_'});
sql($hub, 'DROP VIEW tax');
sql($east, qq{SELECT serve_shard('{"format": "2", "action": "detach", "prefix": "@{[ substr $taxes, 0, -18 ]}", "name": "$taxes"}'); INSERT INTO marks VALUES (3, 'low')});
like(sql_error($hub, 'TABLE taxes'), qr/ERROR: +shard "marks"/, 'totals that only the shard has detached are not read');
is(sql($hub, q{SELECT rebuild_view('taxes'); SELECT sum(sum) FROM taxes; DROP VIEW taxes}), '24', 'until a rebuild');

# No change on a shard would reach a view in slices.

sql($hub, <<~'SQL');
	CREATE VIEW plain_days AS TABLE days;
	CREATE TABLE later (kind text) PARTITION BY LIST (kind);
	SELECT create_view('sliced', 'SELECT kind FROM kinds UNION SELECT kind FROM later');
	SQL
like(sql_error($hub, "SELECT create_view('no', 'SELECT label FROM kinds UNION SELECT tenant::text FROM $_')"), qr/ERROR: .*(is sharded|sharded view)/s, "$_ is no input of slices")
  for qw(sales days plain_days);
like(sql_error($hub, q{CREATE FOREIGN TABLE later_a PARTITION OF later FOR VALUES IN ('a') SERVER east OPTIONS (table_name 'sales')}),
	qr/ERROR: .*view "sliced" reads what is sharded/s, 'nor can an input be sharded later');
sql($hub, 'DROP VIEW sliced, plain_days');

# History

sql($hub, <<~'SQL');
	SELECT create_view('kept', 'SELECT tenant, count(*) AS n, max(amount) FROM sales GROUP BY 1', on_change => 'keep_history');
	SELECT create_view('kept_total', 'SELECT sum(n) AS n FROM kept');
	SELECT create_view('recent', $$SELECT at::date AS day, count(*) FROM sales GROUP BY 1$$, ttl => $$day + interval '1 day'$$);
	CREATE TABLE before AS TABLE kept;
	SQL
is(sql($hub, 'SELECT count(day) FROM recent'), '0', 'groups expire');
sql($east, 'TRUNCATE sales');
sql($hub, <<~'SQL');
	DROP TABLE sales_here;
	ALTER TABLE sales DETACH PARTITION sales_west;
	SQL
all_agree('maintained views lose what the table does');
is_same_rows($hub, 'TABLE kept', 'TABLE before', 'and keep_history keeps it');
sql($hub, <<~'SQL');
	ALTER TABLE sales ATTACH PARTITION sales_west FOR VALUES FROM (10) TO (20);
	SELECT alter_view('kept', query => 'SELECT tenant, count(*) AS n, max(amount) FROM sales WHERE tenant <> 99 GROUP BY 1');
	INSERT INTO sales (tenant) VALUES (1), (11);
	UPDATE before SET n = n + 1 WHERE tenant IN (1, 11);
	SQL
is_same_rows($hub, 'TABLE kept', 'TABLE before', 'a shard that returns counts once');
is_same_rows($hub, 'SELECT n FROM kept WHERE tenant = 25 UNION ALL TABLE kept_total',
	'SELECT n FROM before WHERE tenant = 25 UNION ALL SELECT sum(n) FROM before', 'history is not pruned, and is rolled up');
like(sql_error($hub, q{ALTER FOREIGN TABLE sales_east OPTIONS (SET table_name 'copy')}), qr/ERROR: .*"sales_east".*does not have the history/,
	'history is not left behind');
for my $names ([qw(sales renamed)], [qw(renamed sales)])
{
	sql($east, "ALTER TABLE $names->[0] RENAME TO $names->[1]");
	sql($hub, "ALTER FOREIGN TABLE sales_east OPTIONS (SET table_name '$names->[1]')");
	is_same_rows($hub, 'TABLE kept', 'TABLE before', 'but follows a table that is renamed');
}
like(sql_error($hub, $_), qr/ERROR: .*(history|have left)/s, "refused: $_")
  for q{SELECT rebuild_view('kept')}, q{SELECT alter_view('kept', on_change => 'maintain')}, 'DROP SERVER east CASCADE',
  'DROP EXTENSION postgres_fdw CASCADE';

is( sql($hub, <<~'SQL'), 't', 'a new WHERE does not prune the history of the old one');
	BEGIN;
	SELECT FROM create_view('narrowed', 'SELECT count(*) AS n FROM sales', on_change => 'ignore');
	SELECT FROM alter_view('narrowed', query => 'SELECT count(*) AS n FROM sales WHERE tenant = 1');
	SELECT n = (SELECT count(*) FROM sales) FROM narrowed;
	ROLLBACK;
	SQL

sql($east, 'CREATE TABLE old (n int); CREATE TABLE new (n int)');
is( sql($hub, <<~'SQL'), "1\n3", 'nor does a CHECK constraint, and DROP OWNED loses none');
	BEGIN;
	CREATE TABLE ages (n int) PARTITION BY RANGE (n);
	CREATE FOREIGN TABLE old PARTITION OF ages FOR VALUES FROM (0) TO (10) SERVER east;
	CREATE FOREIGN TABLE new PARTITION OF ages FOR VALUES FROM (10) TO (20) SERVER east;
	CREATE TABLE here PARTITION OF ages DEFAULT;
	INSERT INTO ages VALUES (1), (11), (21);
	SELECT FROM create_view('aged', 'SELECT n, count(*) FROM ages GROUP BY 1', on_change => 'keep_history');
	TRUNCATE new;
	ALTER TABLE new ADD CHECK (n > 15);
	SELECT count FROM aged WHERE n = 11;
	CREATE ROLE leaver;
	ALTER TABLE old OWNER TO leaver;
	DROP OWNED BY leaver;
	SELECT sum(count) FROM aged;
	COMMIT;
	SQL
like(sql_error($hub, q{CREATE FUNCTION aged() RETURNS int LANGUAGE sql AS 'SELECT count(*) FROM aged'; INSERT INTO ages SELECT 30 + aged() FROM generate_series(1, 2)}),
	qr/ERROR: +shard "here" of view "aged": .*while a statement is writing/, 'history is not read without the rows of a running statement');
sql($hub, 'DROP VIEW aged; DROP TABLE ages');

# Dump and restore

my $dump = $hub->basedir . '/dump.sql';
like(sql_error($hub, 'CREATE TABLE sales_new PARTITION OF sales FOR VALUES FROM (60) TO (70)'), qr/WARNING: +shard "sales_new".*permission denied/,
	'a view waits for the grant of a new local partition');
sql($hub, "INSERT INTO sales @{[ rows(61, 5) ]}; GRANT ALL ON sales_new TO alice; CREATE DATABASE restored");
$hub->command_ok([ 'pg_dump', '-f', $dump, 'postgres' ], 'the coordinator is dumped');
$hub->command_ok([ 'psql', '-qX', '-v', 'ON_ERROR_STOP=1', '-f', $dump, 'restored' ], 'and restored');
is(sql($hub, 'TABLE kept ORDER BY 1', 'restored'), sql($hub, 'TABLE kept ORDER BY 1'), 'with its history');
sql($hub, 'INSERT INTO sales (tenant) VALUES (2), (62)', 'restored');
all_agree('and its views go on', 'restored');

my $history = sql($hub, 'SELECT sum(n) FROM kept');
like(sql_error($hub, $_, 'restored'), qr/ERROR: .*another copy of this database/, "a copy cannot: $_")
  for q{SELECT rebuild_view('kept', 'true')}, q{SELECT alter_view('large', query => '')}, 'DROP FOREIGN TABLE sales_east';
is(sql($hub, q{SELECT accept_view('kept'); SELECT rebuild_view('kept', 'tenant = 99')}, 'restored'), '', 'until it takes the view over');
sql($hub, q{SELECT accept_view('kept')});
like(sql_error($hub, 'DROP VIEW kept CASCADE', 'restored'), qr/WARNING: .*another copy.*is left as it is/s, 'it drops only what is its own');
is(sql($hub, 'SELECT sum(n) FROM kept'), $history, 'so the original has its history');

sql($hub, q{SELECT rebuild_view('kept', 'true')});
is(sql($hub, q{SELECT * FROM check_view('kept') UNION ALL SELECT n::text, NULL FROM kept_total WHERE n <> (SELECT count(*) FROM sales)}), '', 'history can be discarded');

# A table that gets its first shard, and a column that gets another type

sql($east, 'CREATE TABLE visits (site int, n int); INSERT INTO visits VALUES (2, 20)');
is( sql($hub, <<~'SQL'), "1|10\n2|20\n30\n33.5", 'its views move to the shards');
	CREATE TABLE visits (site int, n int) PARTITION BY LIST (site);
	CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
	INSERT INTO visits VALUES (1, 10);
	DO $$ BEGIN
		PERFORM create_view('sites', 'SELECT site, sum(n) AS n FROM visits GROUP BY 1');
		PERFORM create_view('all_sites', 'SELECT sum(n) FROM sites');
	END $$;
	CREATE FOREIGN TABLE visits_2 PARTITION OF visits FOR VALUES IN (2) SERVER east OPTIONS (table_name 'visits');
	TABLE sites ORDER BY 1;
	TABLE all_sites;
	ALTER TABLE visits ALTER n TYPE numeric;
	INSERT INTO visits VALUES (1, 3.5);
	TABLE all_sites;
	SQL
sql($east, 'ALTER TABLE visits ALTER n TYPE float8');
is(sql($hub, 'ALTER TABLE visits ALTER n TYPE float8; INSERT INTO visits VALUES (2, 0.25); SELECT sum, pg_typeof(sum) FROM all_sites; DROP VIEW all_sites'),
	'33.75|double precision', 'and follow a type that changes on the shards first');
like(sql_error($hub, q{BEGIN; SELECT alter_view('sites', on_change => 'keep_history'); ALTER TABLE visits ALTER n TYPE numeric}),
	qr/cannot alter type .*\nDETAIL: .* holds history/, 'unless they hold history');
like(sql_error($hub, q{SELECT create_view('no', 'SELECT count(*) FROM sales JOIN visits ON site = tenant')}), qr/"visits", which is not colocated/,
	'a join of tables that are sharded apart is refused');

my ($host, $port) = ($hub->host, $hub->port);
like(sql_error($west, <<~"SQL"), qr/ERROR: +shard "visits" .*sharded in its turn/, 'a shard cannot have shards');
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER hub FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
	CREATE USER MAPPING FOR PUBLIC SERVER hub;
	CREATE FOREIGN TABLE visits (site int) SERVER hub;
	SELECT create_view('no', 'SELECT count(*) FROM visits');
	SQL
like(sql_error($hub, 'TABLE _mv_sites_totals'), qr/together with its children/, 'and totals are never read twice');

sql($hub, q{SELECT alter_view('sites', on_change => 'keep_history'); DROP TABLE visits CASCADE});
is(sql($hub, 'SELECT sum(n) FROM sites; DROP VIEW sites'), '33.75', 'history outlives the table');

# Dropping

sql($hub, <<~'SQL');
	CREATE SCHEMA doomed;
	SELECT create_view('doomed.v', 'SELECT count(*) FROM sales');
	DROP SCHEMA doomed CASCADE;
	DROP VIEW kept, kept_total, recent;
	DROP SERVER west CASCADE;
	SQL
all_agree('views outlive a server');
sql($hub, 'DROP OWNED BY alice; DROP TABLE sales CASCADE');
is(count_views(), '0,0,0', 'and leave nothing on the shards when they go');
is(sql($hub, q{SELECT count(*) FROM pg_class WHERE relname ~ '^_mv_'}), '0', 'or here');

sql($east, 'CREATE TABLE last (n int); GRANT ALL ON last TO reader');
sql($hub, <<~'SQL');
	CREATE FOREIGN TABLE last (n int) SERVER east;
	SELECT create_view('a', 'SELECT n, count(*) FROM last GROUP BY 1'), create_view('b', 'SELECT count(*) FROM last');
	SELECT create_view('c', 'SELECT sum(count) FROM a'), create_view('d', 'SELECT max(n) FROM last');
	SQL
sql($east, 'ALTER VIEW ' . sql($east, q{SELECT relation FROM views WHERE view ~ '^_shard_d_'}) . ' OWNER TO reader');
like(sql_error($hub, 'DROP VIEW d'), qr/WARNING: .*another role.*is left as it is/s, 'a view that cannot be dropped on a shard is named');
sql($hub, 'DROP EXTENSION matview_ch CASCADE');
is(sql($east, q{SELECT string_agg(left(view, 8), ' ') FROM views}), '_shard_d', 'the others go with the extension');

done_testing();
