-- A call that would fail on every row is refused before any writer meets it, in every kind of view.
SET search_path = public, matview_ch;
CREATE TABLE events (n int, words tsvector, tags tsvector[], place point, host macaddr, state float8_state);
CREATE VIEW hiding AS SELECT uniq(words) AS n FROM events;
CREATE TABLE sink (result text);

CREATE FUNCTION create_each_kind(call text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	kind text;
BEGIN
	FOREACH kind IN ARRAY ARRAY['', ', target => ''sink''', ', refresh => ''MANUAL'', populate => false'] LOOP
		BEGIN
			EXECUTE format('SELECT create_view(''v'', %L %s)', format('SELECT (%s)::text AS result FROM events', call), kind);
			RAISE 'accepted';
		EXCEPTION WHEN others THEN
			RETURN NEXT SQLERRM;
		END;
	END LOOP;
END $$;

\pset format unaligned
SELECT call, (SELECT string_agg(DISTINCT outcome, ' / ') FROM create_each_kind(call) AS outcome) AS outcome
FROM unnest(ARRAY[
	'uniq(words)', 'uniqExactState(words)', 'uniq((n, (n, words)))', 'topK(words)', 'groupUniqArrayArray(tags)',
	'argMax(n, place)', 'argMaxState(n, host)', 'argMax(n, host)', 'quantile(n, 95)', 'quantiles(n, ARRAY[0.5, -1])',
	'quantileMerge(state, 1 + 1)', 'finalizeAggregation(merge_states(state), 2)', 'topK(n, 0)',
	'uniq((n, host))', 'countState(*)', 'quantile(n, 0.95)', 'topK(n, 1000)']) AS call;
\pset format aligned

\set VERBOSITY terse
SELECT create_view('v', 'SELECT uniq(words) OVER ()::text AS result FROM events', target => 'sink');
SELECT create_view('v', 'SELECT (TABLE hiding)::text AS result FROM events', target => 'sink');
SELECT create_view('v', 'SELECT uniq(n) FROM events');
SELECT alter_view('v', query => 'SELECT uniq(words) FROM events');
SELECT set_engine('events', 'aggregating', order_by => 'n', merge_with => 'groupUniqArrayArray(tags)');

DROP VIEW v, hiding;
DROP TABLE events, sink;
DROP FUNCTION create_each_kind;
