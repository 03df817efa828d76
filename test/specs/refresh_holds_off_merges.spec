# A state table is not merged between a replacing refresh's snapshot and its
# writes: the merged row would outlive the rows that it was made from.

setup
{
	CREATE TABLE src AS SELECT 1 AS k, generate_series(1, 2) AS amount;
	CREATE TABLE sums (k int, amount bigint);
	SELECT FROM matview_ch.set_engine('sums', 'summing', order_by => 'k');
	SELECT FROM matview_ch.create_view('v', refresh => 'MANUAL', target => 'sums',
		query => 'SELECT src.* FROM pg_advisory_xact_lock_shared(1), src');
	UPDATE src SET amount = 10 * amount;
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE src, sums CASCADE;
}

session gate
step close		{ SELECT FROM pg_advisory_lock(1); }
step open		{ SELECT FROM pg_advisory_unlock(1); }

session refresher
step refresh	{ SELECT FROM matview_ch.refresh_view('v'); }

session merger
step merge		{ SELECT FROM matview_ch.optimize('sums'); }
step show		{ TABLE sums; }

permutation close refresh merge(refresh) open show
