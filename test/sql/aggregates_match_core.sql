-- Each aggregate gives what PostgreSQL's own way of asking gives.
SET search_path = public, matview_ch;
SET client_min_messages = warning;
CREATE TABLE readings AS
SELECT i AS id, i % 7 AS sensor, nullif(i * 37 % 101 - 50, 3) AS n, nullif(i * 53 % 997, 0) / 8.0 AS amount,
	(i * 53 % 997) / 8::float8 AS x, 'w' || i % 23 AS word, i * interval '1 day 7 s' AS span
FROM generate_series(1, 3000) i;

-- The names of the checks that fail in any group; there should be none.
CREATE FUNCTION failing(checks text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	one text;
	holds boolean;
BEGIN
	FOREACH one IN ARRAY checks LOOP
		EXECUTE format('SELECT bool_and(ok IS TRUE) FROM (SELECT %s AS ok FROM readings GROUP BY sensor) s', one)
			INTO holds;
		IF NOT holds THEN
			RETURN NEXT one;
		END IF;
	END LOOP;
END $$;

-- Core's aggregates: the same type and the same digits.
SELECT failing(ARRAY(
	SELECT format('(SELECT a::text = b::text AND pg_typeof(a) = pg_typeof(b)
		FROM (SELECT finalizeAggregation(%1$sState(%2$s)), %1$s(%2$s)) s (a, b))', f, value)
	FROM unnest('{count, sum, avg, min, max}'::text[]) f,
		unnest('{n, n::int2, n::int8, n::int8 << 57, amount, x, x::float4, span}'::text[]) value));
SELECT failing(ARRAY[
	'finalizeAggregation(countState(*)) = count(*)',
	'finalizeAggregation(sumState(amount::money)) = sum(amount::money)',
	'finalizeAggregation(maxState(word)) = max(word)',
	'abs(varPop(x) / var_pop(x) - 1) < 1e-12',
	'abs(varSamp(x) / var_samp(x) - 1) < 1e-12',
	'abs(stddevPop(x + 1e9) / stddev_pop(x) - 1) < 1e-6',
	'abs(stddevSamp(n) / stddev_samp(n) - 1) < 1e-12',
	'groupBitOr(id) = bit_or(id) AND groupBitOr(n::int2) = bit_or(n::int2)',
	'"any"(word ORDER BY id) = (array_agg(word ORDER BY id))[1]',
	'"any"(''a''::varchar) = "any"(''a''::bpchar) AND "any"(''a''::name) = "any"(''a'') AND "any"(1) = 1',
	'anyLast(word ORDER BY id) = (array_agg(word ORDER BY id DESC))[1]',
	'argMin(id, n) = (array_agg(id ORDER BY n, id))[1]',
	'argMax(id, word) = (array_agg(id ORDER BY word DESC, id DESC))[1]',
	'argMax(ARRAY[id], (word, -id)) = ARRAY[(array_agg(id ORDER BY word DESC, id))[1]]',
	'uniq(amount) = count(DISTINCT amount) AND uniqCombined(word) = count(DISTINCT word)',
	'uniqExact((n, word)) = count(DISTINCT (n, word))',
	'quantile(x, 0.37) = percentile_cont(0.37) WITHIN GROUP (ORDER BY x)',
	'median(n) = percentile_cont(0.5) WITHIN GROUP (ORDER BY n) AND quantileTDigest(n) = median(n)',
	'quantiles(x, ''{1, NULL, 0, 0.9}'') = percentile_cont(''{1, NULL, 0, 0.9}''::float8[]) WITHIN GROUP (ORDER BY x)',
	'quantileExact(id, 0.25) = (array_agg(id ORDER BY id))[floor(count(*) * 0.25) + 1]',
	'quantileExact(span, 1) = max(span) AND quantileExact(amount, 0) = min(amount)',
	'groupArray(n ORDER BY id) = array_agg(n ORDER BY id) FILTER (WHERE n IS NOT NULL)',
	'groupUniqArray(word) = array_agg(DISTINCT word)',
	'groupUniqArrayArray(ARRAY[id, NULL, id]) = array_agg(DISTINCT id)',
	'topK(id / 1000 * id, 1) = ARRAY[mode() WITHIN GROUP (ORDER BY id / 1000 * id)]',
	'sumMap(jsonb_build_object(''a'', n, ''b'', amount)) = jsonb_build_object(''a'', sum(n), ''b'', sum(amount))',
	'uniq(word) FILTER (WHERE n > 45) = count(DISTINCT word) FILTER (WHERE n > 45)',
	'false']) AS only_the_control;

-- sum() of a sum state merges it, and ordinary calls still mean core's.
SELECT sum(n) AS n, sum(amount) AS amount, sum(x) AS x, sum(span) AS span
FROM (SELECT sumState(n) AS n, sumState(amount) AS amount, sumState(x) AS x, sumState(span) AS span
	FROM readings GROUP BY sensor) states
UNION ALL
SELECT sum(n), sum(amount), sum(x), sum(span) FROM readings;
SET search_path = matview_ch, pg_catalog, public;
CREATE DOMAIN public.score AS int;
SELECT sum(1), sum(1.5), sum(1::score), sum(1::real), count(*), min('a'::varchar), avg(2::int2);
SET search_path = public, matview_ch;

-- No rows, and rows of NULL, are the same.
SELECT uniq(x), uniqExact(x), finalizeAggregation(countState(x)) AS count,
	finalizeAggregation(uniqState(x)) AS uniq_state, finalizeAggregation(uniqExactState(x)) AS exact_state,
	num_nonnulls(sumState(x), avgState(x), minState(x), varPop(x), "any"(x), argMax(1, x), argMax(x, 1),
		quantile(x), quantileState(x), quantile(1, x), quantileExact(x), groupArray(x), topK(x)) AS others
FROM (VALUES (NULL::float8)) v (x), (VALUES (true), (false)) w (wanted), LATERAL (SELECT WHERE wanted) f;
SELECT countMerge(s), uniqMerge(s), finalizeAggregation(uniqMergeState(s)) AS uniq_state, sumMerge(s),
	sumMergeState(s), merge_states(s)
FROM (SELECT NULL::int8_state WHERE false) v (s);
SELECT varSamp(1), varPop(1), groupUniqArrayArray('{}'::int[]), sumMap('{"a": null, "b": 0}');

-- Values that are not finite.
SELECT xs, finalizeAggregation(sumState(x)) AS sum, finalizeAggregation(avgState(x::numeric)) AS avg,
	finalizeAggregation(varPopState(x)) AS var, finalizeAggregation(maxState(x)) AS max,
	finalizeAggregation(quantileState(x), '{0, 0.5, 0.9}'::float8[]) AS quantiles,
	quantileExact(x, 1) AS exact
FROM unnest(ARRAY['{NaN}', '{1, 3, NaN}', '{1, Infinity, Infinity}', '{-Infinity, 0, 4}', '{Infinity}']) xs,
	unnest(xs::float8[]) x
GROUP BY xs ORDER BY xs;
SELECT median(x) FROM unnest('{-1e308, 1e308}'::float8[]) x;

-- In windows, the state is finished for each row and then goes on.
SELECT count(*) AS rows, count(*) FILTER (WHERE ours IS DISTINCT FROM core) AS wrong
FROM (
	SELECT (uniq(word) OVER w, uniqExact(word) OVER w, median(x) OVER w, quantileExact(x, 0) OVER w,
			groupArray(word) OVER w, finalizeAggregation(sumState(amount) OVER w)) AS ours,
		array_agg(word) OVER w AS words, array_agg(x) OVER w AS xs, sum(amount) OVER w AS total
	FROM readings WHERE id <= 300
	WINDOW w AS (PARTITION BY sensor ORDER BY id ROWS BETWEEN 30 PRECEDING AND CURRENT ROW)) s,
	LATERAL (SELECT (count(DISTINCT word), count(DISTINCT word), percentile_cont(0.5) WITHIN GROUP (ORDER BY x),
		min(x), words, total) FROM unnest(words, xs) u (word, x)) c (core);
SELECT sensor, uniqMerge(s) OVER w, finalizeAggregation(merge_states(s) OVER w), topKMerge(t, 2) OVER w
FROM (SELECT sensor, uniqState(id / 5) AS s, topKState(sensor / 2) AS t FROM readings GROUP BY sensor) states
WINDOW w AS (ORDER BY sensor);

-- Parallel plans agree with serial ones, also on types that no state can store.
CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE VIEW everything AS
SELECT sensor, countState(*)::bytea AS a, sumState(amount)::bytea AS b, avgState(span)::bytea AS c,
	minState(word COLLATE "POSIX")::bytea AS d, round(varPop(x)) AS e, groupBitOr(n) AS f,
	"any"(ARRAY[sensor]) AS g, anyLast(ROW(sensor))::text AS h, argMin(word::varchar, n::score) AS i,
	argMax(id, (ARRAY['sad', 'ok', 'glad']::mood[])[id % 3 + 1]) AS j, argMax(ARRAY[word], (x, id)) AS k,
	uniq(id) AS l, uniqExactState(word)::bytea AS m, quantile(x, 0.9) AS o, quantiles(x, '{0.1, 0.2}') AS p,
	quantileExact(amount, 0.3) AS q, cardinality(groupArray(ROW(id, word))) AS r, groupUniqArray(n::score) AS s,
	groupUniqArrayArray(ARRAY[word]) AS t, topK(n, 3) AS u, sumMap(jsonb_build_object(word, n)) AS v
FROM readings GROUP BY sensor;
CREATE TABLE states AS SELECT id, sensor, uniqState(word) AS u, quantileState(x) AS q FROM readings GROUP BY 1, 2;
CREATE VIEW merged AS
SELECT sensor, uniqMerge(u) AS a, quantileMerge(q, 0.2) AS b, merge_states(q) AS c FROM states GROUP BY 1;
CREATE TABLE serial AS SELECT * FROM everything JOIN merged m (sensor, ma, mb, mc) USING (sensor);
ANALYZE readings, states;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SET enable_sort = off;
EXPLAIN (COSTS OFF) TABLE everything;
EXPLAIN (COSTS OFF) TABLE merged;
CREATE TABLE in_parallel AS SELECT * FROM everything JOIN merged m (sensor, ma, mb, mc) USING (sensor);
SELECT count(*) AS same FROM (TABLE serial INTERSECT TABLE in_parallel) s;

-- Reading a state takes no privilege on its collation's schema.
BEGIN;
CREATE SCHEMA private;
CREATE COLLATION private.bytewise FROM "C";
CREATE TABLE least_word AS SELECT minState(word COLLATE private.bytewise) AS s FROM readings;
CREATE ROLE regress_state_reader;
GRANT SELECT ON least_word TO regress_state_reader;
SET LOCAL ROLE regress_state_reader;
SELECT minMerge(s) FROM least_word;
ROLLBACK;

-- Every overload makes states that its own type accepts, and that its Merge forms finish.
CREATE TABLE examples (type regtype, value text);
INSERT INTO examples VALUES ('bool', 't'), ('int2', '-2'), ('int4', '-4'), ('int8', '8'), ('float4', '1.5'),
	('float8', '-2.5'), ('numeric', '1.50'), ('money', '3'), ('text', 'é'), ('bpchar', 'a '), ('bytea', '\x00'),
	('date', 'infinity'), ('time', '24:00'), ('timestamp', '0044-03-15 BC'), ('timestamptz', '2025-01-01'),
	('interval', '-1 mon 2 days'), ('uuid', '00000000-0000-0000-0000-0000000000ff'), ('inet', '::1/64'),
	('jsonb', '{"a": 1.0}');
DO $$
DECLARE
	a record;
	agrees boolean;
	tried int := 0;
BEGIN
	FOR a IN
		SELECT proname, regexp_replace(proname, '(first)?state$', '') AS f, prorettype::regtype AS state,
			(SELECT coalesce(string_agg(CASE WHEN t = '"any"'::regtype THEN '1'
					WHEN type = t THEN format('%L::%s', value, typname)
					ELSE format('ARRAY[%L::%s]', value, typname) END, ', ' ORDER BY o), '*')
				FROM unnest(proargtypes) WITH ORDINALITY u (t, o)
				LEFT JOIN (examples JOIN pg_type ON pg_type.oid = type) ON t IN (type, typarray)) AS arguments,
			CASE WHEN proname ~ '^quantiles(tdigest)?state' THEN ', ''{0.5}''::float8[]'
				WHEN proname = 'windowfunnelstate' THEN ', 1::float8' END AS levels
		FROM pg_proc WHERE pronamespace = 'matview_ch'::regnamespace AND prokind = 'a'
			AND proname ~ '(?<!merge)state$'
	LOOP
		EXECUTE format('SELECT %1$sMerge(s %4$s)::text = finalizeAggregation(%1$sMergeState(s) %4$s)::text
				AND %1$sMergeState(s) = merge_states(s)
			FROM (SELECT %5$s(%2$s)::text::%3$s AS s FROM generate_series(1, 4) i GROUP BY i %% 2) s',
			a.f, a.arguments, a.state, a.levels, a.proname) INTO agrees;
		ASSERT agrees, format('%s(%s)', a.proname, a.arguments);
		IF a.f IN ('min', 'max', 'any', 'anylast', 'argmin', 'argmax', 'quantileexact') THEN
			EXECUTE format('SELECT finalizeAggregation(%s(%s))::text = (%s)::text', a.proname, a.arguments,
				regexp_replace(a.arguments, ', 1$', '')) INTO agrees;
			ASSERT agrees, format('%s(%s) changes its value', a.proname, a.arguments);
		END IF;
		tried := tried + 1;
	END LOOP;
	RAISE WARNING '% overloads', tried;
END $$;

DROP TABLE readings, states, serial, in_parallel, examples CASCADE;
DROP FUNCTION failing;
DROP TYPE mood, score;
