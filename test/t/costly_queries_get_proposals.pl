# proposed_views lists what pg_stat_statements has seen, until it has its view.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node has_extension sql sql_error);
use Test::More;

plan skip_all => 'pg_stat_statements is not installed' if !has_extension('pg_stat_statements');

my $node = start_node('main', preload => 'matview_ch, pg_stat_statements', conf => 'matview_ch.rewrite = on');
my @queries = (
	q{SELECT date_trunc('day', at), sum(ms) FROM hits WHERE site = 1 GROUP BY date_trunc('day', at)},
	q{SELECT extract(dow FROM at), max(ms) FROM hits WHERE at > now() - interval '99 years' GROUP BY 1 LIMIT 7},
	q{SELECT count(DISTINCT ms) FROM hits WHERE site IN (0, 1) AND at >= date '2024-01-02'});

sql($node, <<~'SQL');
	CREATE EXTENSION pg_stat_statements;
	CREATE ROLE stranger;
	CREATE TABLE hits AS
	SELECT timestamptz '2024-01-01' + i * interval '20 s' AS at, i % 2 AS site, i % 9 AS ms FROM generate_series(1, 20000) i;
	CREATE INDEX ON hits (at);
	CREATE TABLE gone ();
	ANALYZE hits;
	SELECT count(*) FROM gone;
	DROP TABLE gone;
	SELECT * FROM hits LIMIT 1;
	SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) FROM hits;
	SQL
my @answers = map { sql($node, "SELECT * FROM ($_) AS q ORDER BY 1") } @queries;

my $list = 'SELECT count(*) FROM matview_ch.proposed_views';
is(sql($node, $list), scalar @queries, 'each query that a view would serve is listed, and no other');
is(sql($node, "SET ROLE stranger; $list"), 0, "but not to a role that may not see others' queries");

sql($node, 'SELECT statement FROM matview_ch.proposed_views LIMIT 1 \gexec') for @queries;
is(sql($node, $list), 0, 'none is left once their statements have been run');
for my $i (0 .. $#queries)
{
	like(sql($node, "EXPLAIN $queries[$i]"), qr/_mv_hits_totals/, "query $i uses a view");
	is(sql($node, "SELECT * FROM ($queries[$i]) AS q ORDER BY 1"), $answers[$i], 'and has its answer');
}

# Looking at a query folds its constants.
sql($node, <<~'SQL');
	GRANT CREATE ON SCHEMA public TO stranger;
	GRANT SELECT ON hits TO stranger;
	SET ROLE stranger;
	CREATE FUNCTION who() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE WARNING 'run by %', current_user; RETURN 1; END $$;
	SELECT min(ms) FROM hits WHERE ms > who();
	SQL
my %runners = map { $_ => 1 } sql_error($node, $list) =~ /run\ by\ (\w+)/gx;
is(join(',', keys %runners), 'stranger', "a query's functions run with its own role's rights");
like(sql_error($node, q{SET ROLE stranger; SELECT matview_ch.explain_statement('SELECT', session_user::regrole)}),
	qr/must have the privileges of role/, 'and no one can borrow a role for that');

done_testing();
