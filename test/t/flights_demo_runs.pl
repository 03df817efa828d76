# What "make demo" and "make verify" run, on a sample of their flights; and the
# loader's answers to files that are saved in other ways.
use strict;
use warnings;

use lib 'test/lib';
use MatviewTest qw(start_node);
use PostgreSQL::Test::Utils qw(append_to_file run_command);
use Test::More;

my $python = $ENV{PYTHON} // '/usr/bin/python3';
plan skip_all => 'psycopg is not installed' if system $python, '-c', 'import psycopg';

my $node = start_node('main', conf => "search_path = 'public, matview_ch'\nmatview_ch.rewrite = on");
local @ENV{qw(PGHOST PGPORT PGDATABASE)} = ($node->host, $node->port, 'postgres');
my $files = 0;

# Loads a file with this content into an empty schema, and returns any complaint.
sub load
{
	my ($content) = @_;
	my $file = $node->basedir . '/' . ++$files . '.csv';

	append_to_file($file, $content);
	$node->safe_psql('postgres', 'DROP SCHEMA public CASCADE; CREATE SCHEMA public');
	return (run_command([ $python, '-B', 'examples/flights/load_flights.py', $file ]))[1];
}

my $header = "departed_at,delay,distance,origin,destination\n";
is( load(
		"\xEF\xBB\xBFFlights of 2001\r\n\r\nOrigin;Destination;Departed At;Distance;Delay;Note\r\n"
		  . "sfo;JFK;2001/01/31 17:05;2586,0;n/a;\"a;b\"\r\n;;;;;\r\n"),
	'', "a spreadsheet's file loads");
is($node->safe_psql('postgres', 'TABLE flights'), '2001-01-31 17:05:00||2586|SFO|JFK', 'with its values');
like(load("${header}01/02/2001 10:00,1,2,SFO,JFK\n"), qr/line 2: departed_at is '01.02.2001/, 'an unclear date');
like(load("${header}2001-01-02 10:00,1,1.250,SFO,JFK\n"), qr/line 2: distance is '1\.250'/, 'an unclear number');
like(load($header), qr/no flights/, 'no rows');
is($node->safe_psql('postgres', q{SELECT to_regclass('flights')}), '', 'a failed load leaves nothing');

my ($extract) = run_command(
	[ $python, '-c', 'import lzma; print(*list(lzma.open("examples/flights/flights.csv.xz", "rt"))[::20], sep="")' ]);
is(load($extract), '', 'the sample loads');
my $tour = $node->safe_psql('postgres', '\i examples/flights/tour.sql');
like($tour, qr/FROM check_view.*\n0$/m, 'the live view equals its query');
like($tour, qr/^[^|]+\|\w+\|NEW\|\d+$/m, 'a worker refreshes');
like($tour, qr/Scan on _mv_flights_totals_rows/, 'a query on the table uses the view that was proposed for it');
my ($january) = $tour =~ /^(2001-01-01\|.*)$/m;
like($tour, qr/raw_rows.*\n0\n.*\n\Q$january\E$/m, "a dropped month's totals and routes stay");

load($extract);
$node->safe_psql('postgres', 'ALTER DATABASE postgres SET matview_ch.background = off');
my @verdicts = $node->safe_psql('postgres', '\i examples/flights/verify.sql') =~ /equals its query/g;
is(scalar @verdicts, 14, 'each view equals its query, before and after merging');

done_testing();
