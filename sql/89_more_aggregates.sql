-- windowFunnel, retention, minMap and maxMap, in the four forms; and what goes
-- into and comes out of the states of src/dialect/function/recipe.c.

DO $do$
DECLARE
	form record;
BEGIN
	FOR form IN
		SELECT DISTINCT kind, kind || suffix AS name, role, final, takes, prefix || about AS about,
			replace(takes, 'matview_ch.' || state || '_state', 'bytea') AS accepts
		FROM (VALUES
			('windowfunnel', 'timestamptz, boolean[]', 'int2', ', float8', 'steps taken within a window'),
			('windowfunnel', 'bigint, boolean[]', 'int2', ', float8', 'steps taken within a window'),
			('retention', 'boolean[]', 'bool_array', '', 'which conditions were met, if the first was'),
			('minmap', 'jsonb', 'jsonb', '', 'least numbers by key of JSON objects'),
			('maxmap', 'jsonb', 'jsonb', '', 'greatest numbers by key of JSON objects')
		) AS family (kind, arguments, state, parameter, about), LATERAL (VALUES
			('', arguments || parameter, 'add', state || '_state_finish', ''),
			('state', arguments, 'add', state || '_state_write', 'state of: '),
			('merge', format('matview_ch.%s_state%s', state, parameter), 'merge',
				state || '_state_finish', 'from states: '),
			('mergestate', format('matview_ch.%s_state', state), 'merge', state || '_state_write',
				'merged state of: ')
		) AS variant (suffix, takes, role, final, prefix)
		ORDER BY name, takes
	LOOP
		EXECUTE format($$
			CREATE OR REPLACE FUNCTION matview_ch._%1$s_%2$s(internal, %3$s) RETURNS internal
				LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'state_%2$s';
			COMMENT ON FUNCTION matview_ch._%1$s_%2$s(internal, %3$s) IS 'aggregate transition function';
			CREATE AGGREGATE matview_ch.%4$s(%5$s) (
				STYPE = internal, SSPACE = 1024, SFUNC = matview_ch._%1$s_%2$s,
				FINALFUNC = matview_ch._%6$s, COMBINEFUNC = matview_ch._combine,
				SERIALFUNC = matview_ch._serialize, DESERIALFUNC = matview_ch._deserialize,
				PARALLEL = SAFE);
			COMMENT ON AGGREGATE matview_ch.%4$s(%5$s) IS %7$L
			$$, form.kind, form.role, form.accepts, form.name, form.takes, form.final, form.about);
	END LOOP;
END
$do$;

CREATE FUNCTION matview_ch.funnel_level(state matview_ch.int2_state, within float8, modes integer) RETURNS smallint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_funnel_level';
COMMENT ON FUNCTION matview_ch.funnel_level IS 'the result of windowFunnel in ClickHouse''s strict modes';

CREATE FUNCTION matview_ch.bfloat16(value real) RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_bfloat16';
COMMENT ON FUNCTION matview_ch.bfloat16 IS 'the value, cut to eight binary digits';

CREATE FUNCTION matview_ch.ranked_values(counts matview_ch.jsonb_state, levels float8[], rounds_up boolean) RETURNS numeric[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (WITH ranked AS (
			SELECT key::numeric AS value, sum(value::numeric) OVER (ORDER BY key::numeric) AS rank,
				   sum(value::numeric) OVER () AS total
			FROM jsonb_each(matview_ch.finalizeAggregation(counts)) WHERE key <> 'NaN')
		SELECT array_agg(found ORDER BY n)
		FROM unnest(levels) WITH ORDINALITY AS l (level, n), LATERAL (
			SELECT min(value) AS found FROM ranked WHERE rank >= CASE WHEN rounds_up
				THEN ceil(level * total) ELSE least(floor(level * total) + 1, total) END) AS f
		WHERE found IS NOT NULL);
COMMENT ON FUNCTION matview_ch.ranked_values IS 'the quantiles of values, from how often each came';

CREATE FUNCTION matview_ch.moments(x numeric, y numeric) RETURNS jsonb
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN matview_ch.map_of('{n,x,y,xx,yy,xy}', ARRAY[1, x, y, x * x, y * y, x * y]);
COMMENT ON FUNCTION matview_ch.moments IS 'what from_moments() needs the sums of';

CREATE FUNCTION matview_ch.from_moments(sums matview_ch.jsonb_state, wanted text) RETURNS float8
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT CASE wanted
			WHEN 'mean' THEN matview_ch.float_divide(xy, y)
			WHEN 'covar_pop' THEN (n * xy - x * y) / (n * n)
			WHEN 'covar_samp' THEN (n * xy - x * y) / nullif(n * (n - 1), 0)
			WHEN 'corr' THEN (n * xy - x * y) / nullif(sqrt((n * xx - x * x) * (n * yy - y * y)), 0) END
		FROM jsonb_to_record(matview_ch.finalizeAggregation(sums))
			AS m (n numeric, x numeric, y numeric, xx numeric, yy numeric, xy numeric));
COMMENT ON FUNCTION matview_ch.from_moments IS 'a weighted mean, a covariance or a correlation';

CREATE FUNCTION matview_ch.sum_of_rises(readings matview_ch.jsonb_array_state) RETURNS numeric
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT sum(greatest(rise, 0))
		FROM (SELECT r[1]::numeric - lag(r[1]::numeric) OVER (ORDER BY r[0], n) AS rise
			  FROM unnest(matview_ch.finalizeAggregation(readings)) WITH ORDINALITY AS u (r, n)) AS q);
COMMENT ON FUNCTION matview_ch.sum_of_rises IS 'how much a counter rose, from tuples of time and value';

CREATE FUNCTION matview_ch.bit_counts(number bigint) RETURNS jsonb
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT jsonb_object_agg(i, 1) FROM generate_series(0, 64) AS i WHERE i = 64 OR number >> i & 1 = 1);
COMMENT ON FUNCTION matview_ch.bit_counts IS 'a 1 for each bit that is set, and for the number itself as bit 64';

CREATE FUNCTION matview_ch.from_bit_counts(sums matview_ch.jsonb_state, wants_all boolean) RETURNS bigint
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT bit_or((key <> '64' AND CASE WHEN wants_all THEN value = counts['64'] ELSE value::bigint % 2 = 1 END)::integer::bigint << key::integer)
		FROM matview_ch.finalizeAggregation(sums) AS counts, jsonb_each(counts));
COMMENT ON FUNCTION matview_ch.from_bit_counts IS 'the bits that all numbers had, or an odd count of them';
