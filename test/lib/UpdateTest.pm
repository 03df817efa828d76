package UpdateTest;

# Ways to look at a database as its users and pg_dump do, so that two can be
# compared.  Of internal objects this knows only that their names start with "_".

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use IPC::Run;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

our @EXPORT_OK = qw(client paragraphs attempt row_queries dumped_objects members is_same_set);

# client(NODE, PROGRAM, DATABASE, ARGUMENT...) gives all that the program prints.
sub client
{
	my ($node, $program, $database, @arguments) = @_;
	my $output = '';

	unshift @arguments, '-XqAt' if $program eq 'psql';
	IPC::Run::run([ $program, '-d', $node->connstr($database), @arguments ], '>&', \$output)
	  or $output .= "$program failed\n";
	return $output;
}

sub paragraphs
{
	my ($file) = @_;

	return split /\n\n/, slurp_file($file) =~ s/^--.*\n//mgr;
}

# attempt(NODE, DATABASE, SQL...) runs each as a transaction of the role "app",
# and gives for each its output or its error.
sub attempt
{
	my ($node, $database, @transactions) = @_;
	my $session = 'SET ROLE app; SET search_path = app, matview_ch; SET client_min_messages = error';
	my $output = client($node, 'psql', $database, '-c', $session,
		map { ('-c', $_, '-c', '\echo <end>') } @transactions);
	my @outputs = $output =~ /(.*?)^<end>\n/msg;

	croak "the session ended early: $output" if @outputs != @transactions;
	return @outputs;
}

# row_queries(NODE, DATABASE) gives a query for the rows of each of the users' relations.
sub row_queries
{
	my ($node, $database) = @_;

	return split /\n/, $node->safe_psql($database, <<~'SQL');
		SELECT format('SELECT r FROM (SELECT %s FROM %s) r ORDER BY r::text',
			string_agg(quote_ident(attname), ', ' ORDER BY attnum), c.oid::regclass)
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE relowner = 'app'::regrole AND relkind IN ('r', 'p', 'v', 'm') AND relname !~ '^[_.]'
		  AND attnum > 0 AND NOT attisdropped AND attname !~ '^_'
		GROUP BY c.oid ORDER BY 1
		SQL
}

# dumped_objects(NODE, DATABASE, OPTION...) gives the entries of a dump of the schema,
# less the names that we choose for indexes, and the OIDs and transaction IDs that
# --binary-upgrade adds.
sub dumped_objects
{
	my ($node, $database, @options) = @_;
	my $dump = client($node, 'pg_dump', $database, '--schema-only', @options);

	croak $dump if $dump =~ /^pg_dump/m;
	$dump =~ s/^.*(?:binary_upgrade_|relfrozenxid).*\n|^(?:\\(?:un)?restrict|WHERE oid|--(?! Name)).*\n|^\n//mg;
	$dump =~ s/^(CREATE (?:UNIQUE )?INDEX) (?:_\S+|\S+_idx|"_[^"]+")/$1/mg;

	# Format 1 did not note where its lost partitions were.
	$dump =~ s/^ +'.*'::text AS (?:vacated|recounts),\n//mg;
	return [ split /^-- Name.*\n/m, $dump ];
}

# members(NODE, DATABASE) gives what belongs to the extension, and which of it is dumped.
sub members
{
	my ($node, $database) = @_;

	return [ split /\n/, $node->safe_psql($database, <<~'SQL') ];
		SELECT pg_describe_object(classid, objid, objsubid), extversion,
			classid = 'pg_class'::regclass AND objid = ANY (extconfig)
		FROM pg_depend JOIN pg_extension e ON refclassid = e.tableoid AND refobjid = e.oid
		WHERE extname = 'matview_ch' AND deptype = 'e'
		SQL
}

# is_same_set(LIST, LIST, TEST_NAME) ignores order, and shows only what differs.
sub is_same_set
{
	my ($got, $expected, $name) = @_;
	my %surplus;

	$surplus{$_}++ for @$got;
	$surplus{$_}-- for @$expected;
	my @differences = map { ($surplus{$_} > 0 ? 'GOT ' : 'EXPECTED ') . $_ } grep { $surplus{$_} } sort keys %surplus;
	return Test::More->builder->ok(!@differences, $name) || diag join "\n", @differences;
}

1;
