# APPEND INCREMENTAL reads a row once, in the first refresh after its commit.
# Each amount is a power of ten, so that a total's digits count the readings.

setup
{
	CREATE TABLE events (amount int);
	INSERT INTO events VALUES (1);
	CREATE TABLE batches (total bigint);
	CREATE FUNCTION create_it(populate bool) RETURNS regclass LANGUAGE sql
		RETURN matview_ch.create_view('v', 'SELECT sum(amount) AS total FROM events',
			refresh => 'MANUAL APPEND INCREMENTAL', target => 'batches', populate => populate);
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE events, batches CASCADE;
}

session slow
step slow_insert	{ BEGIN; INSERT INTO events VALUES (10); }
step slow_commit	{ COMMIT; }

session quick
step insert			{ INSERT INTO events VALUES (100); }
step q_refresh		{ SELECT matview_ch.refresh_view('v'); }
step show			{ TABLE batches; }

session refresher
step create			{ SELECT create_it(true); }
step create_empty	{ SELECT create_it(false); }
step snapshot		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step refresh		{ SELECT matview_ch.refresh_view('v'); }
step commit			{ COMMIT; }

# A transaction that began before one refresh and committed after it, the first or a later one.
permutation create slow_insert insert refresh slow_commit refresh refresh show
permutation create_empty slow_insert insert refresh slow_commit refresh show

# One that was open when the view was created.
permutation slow_insert snapshot create slow_commit commit insert refresh show

# A refresh holds up no writer, and two refreshes share no row.
permutation create insert snapshot refresh slow_insert slow_commit q_refresh commit show

# The caller's old snapshot does not bring back rows that another refresh has read.
permutation create insert snapshot q_refresh slow_insert slow_commit refresh commit show
