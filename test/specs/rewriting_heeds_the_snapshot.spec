# A query on a table neither fails nor waits because of a view that it might have used.

setup
{
	CREATE TABLE t (k int, v int) PARTITION BY LIST (k);
	CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
	CREATE TABLE t1 PARTITION OF t DEFAULT;
	INSERT INTO t SELECT i % 3, 1 FROM generate_series(1, 3000) i;
	ANALYZE t;
	CREATE FUNCTION reads(query text) RETURNS text LANGUAGE plpgsql AS $$
	DECLARE
		plan json;
	BEGIN
		EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
		RETURN CASE WHEN plan::text ~ '_mv_' THEN 'view' ELSE 'table' END;
	END $$;
}

teardown
{
	SET client_min_messages = warning;
	DROP TABLE t CASCADE;
	DROP FUNCTION reads;
}

session reader
setup
{
	LOAD 'matview_ch';
	SET matview_ch.rewrite = on;
	PREPARE total AS SELECT sum(v) FROM t;
}
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS begun; }
step read		{ SELECT sum(v), reads('SELECT sum(v) FROM t') FROM t; }
step prepared	{ EXECUTE total; }
step count		{ SELECT count(k), reads('SELECT count(k) FROM t') FROM t; }
step require_here	{ ALTER TABLE t ALTER k SET NOT NULL; }
step merge_here	{ SELECT FROM matview_ch.optimize('totals'); }
step done		{ COMMIT; }
teardown		{ DEALLOCATE total; }

session owner
setup			{ SET client_min_messages = warning; }
step create		{ SELECT FROM matview_ch.create_view('totals', 'SELECT k, sum(v) FROM t GROUP BY 1'); }
step insert		{ INSERT INTO t VALUES (1, 500); }
step merge		{ SELECT FROM matview_ch.optimize('totals'); }
step detach		{ DROP TABLE t0; }
step truncate	{ TRUNCATE t0; }
step change		{ BEGIN; SELECT FROM matview_ch.alter_view('totals', query => 'SELECT k, sum(v), count(*) FROM t GROUP BY 1'); }
step ungrouped	{ INSERT INTO t VALUES (NULL, 1); SELECT FROM matview_ch.create_view('total', 'SELECT count(*) FROM t'); }
step mend		{ UPDATE t SET k = 1 WHERE k IS NULL; }
step require	{ ALTER TABLE t ALTER k SET NOT NULL; }
step commit		{ COMMIT; }

# The snapshot is older than the view; than a write and its merge; than its own merge.
permutation snapshot insert create read prepared done read prepared
permutation create snapshot insert merge read done read
permutation create snapshot prepared insert merge_here read prepared done read

# PostgreSQL shows an older snapshot that rows went in these ways.
permutation create snapshot detach read done
permutation create snapshot truncate read done

permutation create read change read commit read

# The snapshot has a NULL in a column that can have none.
permutation ungrouped snapshot mend require count done count
permutation ungrouped snapshot mend require_here count done count
