package ToolTest;

# What the tests of other people's tools share.

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use IPC::Run;
use List::Util qw(first);
use Test::More;

our @EXPORT_OK = qw(find_program write_files run_tool);

sub find_program
{
	my ($name) = @_;

	return first { -x } map { "$_/$name" } split /:/x, $ENV{PATH};
}

# write_files(DIRECTORY, PATH => TEXT, ...)
sub write_files
{
	my ($directory, %files) = @_;

	for my $path (keys %files)
	{
		make_path(dirname("$directory/$path"));
		open my $file, '>', "$directory/$path" or croak "$path: $!";
		print {$file} $files{$path};
		close $file or croak "$path: $!";
	}
	return;
}

# run_tool(NODE, DIRECTORY, TEST_NAME, COMMAND...) passes if the command succeeds, and gives its
# output.  The database has the directory's name.  No tool is to report on its use.
sub run_tool
{
	my ($node, $directory, $name, @command) = @_;
	my $output;

	local @ENV{qw(PGHOST PGPORT PGUSER PGDATABASE HOME)} =
	  ($node->host, $node->port, scalar getpwuid $<, $directory =~ s{.*/}{}rx, $directory);
	local @ENV{qw(DO_NOT_TRACK DBT_SEND_ANONYMOUS_USAGE_STATS)} = (1, 'false');
	Test::More->builder->ok(
		IPC::Run::run(\@command, '<', \undef, '>&', \$output, init => sub { chdir $directory }), $name)
	  or diag($output);
	return $output;
}

1;
