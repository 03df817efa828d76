# However rows are split into states, and those are merged, the answer is that
# of one pass over the rows.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node rounds seed);
use Test::More;

my $node = start_node('main', preload => '', conf => "search_path = 'public, matview_ch'");
seed();

# How the state "got" must compare with the one-pass state "want".
my $same_bytes = 'got = want';
my $same_result = 'finalizeAggregation(got)::text = finalizeAggregation(want)::text';
my $rounded = 'abs(finalizeAggregation(got) - finalizeAggregation(want)) <= '
  . '1e-9 * abs(finalizeAggregation(want))';
my $same_values = <<~'SQL';
	ARRAY(SELECT unnest(finalizeAggregation(got)) ORDER BY 1) =
	ARRAY(SELECT unnest(finalizeAggregation(want)) ORDER BY 1)
	SQL
my $some_word = 'finalizeAggregation(got) IN (SELECT word FROM sample)';
my $common_words = <<~'SQL';
	finalizeAggregation(got, 1000) @> ARRAY(SELECT word FROM sample WHERE word IS NOT NULL
		GROUP BY word HAVING count(*) > (SELECT count(word) FROM sample) / 1000)
	SQL

my @cases = (
	[ count => 'n', $same_bytes ],
	[ sum => 'n', $same_bytes ],
	[ sum => 'n::int8 << 42', $same_result ],
	[ sum => 'n / 100.0', $same_result ],
	[ sum => 'abs(x)', $rounded ],
	[ avg => 'n', $same_bytes ],
	[ avg => "n * interval '1 s'", $same_bytes ],
	[ min => 'word', $same_bytes ],
	[ max => 'x', $same_bytes ],
	[ varPop => 'x', $rounded ],
	[ varSamp => 'n', $rounded ],
	[ stddevPop => 'n', $rounded ],
	[ stddevSamp => 'x', $rounded ],
	[ groupBitOr => 'abs(n)', $same_bytes ],
	[ any => 'word', $some_word ],
	[ anyLast => 'word', $some_word ],
	[ argMin => 'word, n % 10', $same_bytes ],
	[ argMax => 'x, word', $same_bytes ],
	[ uniq => 'n', $same_bytes ],
	[ uniq => 'word', $same_bytes ],
	[ uniqExact => 'word', $same_bytes ],
	[ quantile => 'x', $same_bytes ],
	[ quantile => 'n', $same_bytes ],
	[ quantileExact => 'x', $same_result ],
	[ groupArray => 'n', $same_values ],
	[ groupUniqArray => 'word', $same_bytes ],
	[ groupUniqArrayArray => 'ARRAY[n, n + 1]', $same_bytes ],
	[ topK => 'n % 400', $same_bytes ],
	[ topK => 'word', $common_words ],
	[ sumMap => 'jsonb_build_object(coalesce(n % 20, 0), n)', $same_bytes ],
);

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

# Rows go to leaves of uneven size, leaves to branches, and branches to the root.
sub check_case
{
	my ($name, $arguments, $rule) = @_;
	return <<~"SQL";
		SELECT \$\$$name($arguments)\$\$
		FROM (SELECT ${name}State($arguments) FROM sample) one_pass (want),
			(SELECT merge_states(branch ORDER BY random()) FROM (
				SELECT ${name}MergeState(leaf ORDER BY random()) FROM (
					SELECT ${name}State($arguments), random() FROM sample GROUP BY part
				) leaves (leaf, r) GROUP BY floor(r * r * 6)
			) branches (branch)) merged (got)
		WHERE ($rule) IS NOT TRUE;
		SQL
}

# Sizes on both sides of where the sketches stop being exact.
my @sizes = (20, 1150, 2500, 9000);
for my $round (1 .. rounds(8, 400))
{
	my $rows = $sizes[ $round % @sizes ];
	my $parts = pick(2, 7, 60, 5000);
	my $distinct = pick(30, 1030, 1_000_000);
	my $decades = pick(0.001, 3, 60);
	my $split = pick("floor(random() ^ 3 * $parts)", "floor(u * $parts)");
	my $draw = rand;

	my $wrong = $node->safe_psql('postgres', <<~"SQL" . join '', map { check_case(@$_) } @cases);
		DO 'BEGIN PERFORM setseed($draw); END';
		CREATE TEMP TABLE sample AS
		SELECT $split AS part,
			CASE WHEN random() < 0.9 THEN ((u - 0.3) * $distinct)::int END AS n,
			CASE WHEN random() < 0.9 THEN sign(random() - 0.2) * 10 ^ (u * $decades) END AS x,
			CASE WHEN random() < 0.9 THEN 'word ' || floor($distinct ^ random()) END AS word
		FROM (SELECT random() AS u FROM generate_series(1, $rows)) draws;
		SQL
	is($wrong, '', "$rows rows of $distinct values over $decades decades, split by $split");
}

done_testing();
