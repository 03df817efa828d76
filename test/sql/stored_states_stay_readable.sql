-- The fixtures are states as format 1 wrote them.  They must never be changed:
-- every later version has to read them, and to merge its own states with them.
SET search_path = public, matview_ch;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
SET lc_monetary = 'C';
CREATE TABLE fixtures (call text, rows int, type regtype, result text, state bytea);
\copy fixtures FROM 'test/fixtures/states_format_1.csv' CSV HEADER

CREATE FUNCTION compare(f fixtures, OUT reads boolean, OUT same_today boolean, OUT merges boolean)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT finalizeAggregation(old)::text = $2, finalizeAggregation(new)::text = $2,
			(SELECT merge_states(s) FROM (VALUES (old), (new)) v (s)) =
			(SELECT merge_states(s) FROM (VALUES (new), (new)) v (s))
		FROM (SELECT $1::%s AS old, %s AS new FROM generate_series(1, %s) i) s', f.type, f.call, f.rows)
		INTO reads, same_today, merges USING f.state, f.result;
END $$;
SELECT count(*) AS fixtures, count(*) FILTER (WHERE reads) AS read,
	count(*) FILTER (WHERE same_today) AS same_today, count(*) FILTER (WHERE merges) AS merged
FROM fixtures f, compare(f);

-- No kind is without one.
SELECT DISTINCT split_part(proname, '_', 2) AS kind FROM pg_proc
WHERE pronamespace = 'matview_ch'::regnamespace AND prosrc = 'state_add'
EXCEPT SELECT state_kind(state) FROM fixtures;

DROP FUNCTION compare;
DROP TABLE fixtures;
