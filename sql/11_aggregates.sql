-- The aggregates.  Each row of "families" gives fState, fMerge and fMergeState,
-- and the plain f unless core has it.
--
--   kind        the StateKind of src/aggregate/kind.h, which several names may share
--   types       what % stands for in the next two
--   arguments   the values that are aggregated
--   state       the state's type, without "_state"
--   parameters  what f and fMerge may take last; "" for nothing
--   plain       NULL if core has f; else f's arguments, which may be polymorphic
--   space       the memory that the planner should expect for a group
DO $do$
DECLARE
	all_types constant text[] := ARRAY(
		SELECT left(typname, -length('_array_state')) FROM pg_type
		WHERE typnamespace = 'matview_ch'::regnamespace AND typname ~ '^[^_]+_array_state$');
	ordered_types constant text[] :=
		'{int2, int4, int8, float4, float8, numeric, date, timestamp, timestamptz, interval}';
	statement text;
BEGIN
	FOR statement IN
		WITH families (name, kind, types, arguments, state, parameters, plain, space, about) AS (VALUES
			('count', 'count', '{"", "\"any\""}'::text[], '%', 'int8', '{""}'::text[], NULL, 96,
				'number of rows, or of values'),
			('sum', 'sum', '{int2, int4}', '%', 'int8', '{""}', NULL, 144, 'sum'),
			('sum', 'sum', '{int8}', '%', 'numeric', '{""}', NULL, 144, 'sum'),
			('sum', 'sum', '{numeric, float4, float8, interval, money}', '%', '%', '{""}', NULL, 144,
				'sum'),
			('avg', 'avg', '{int2, int4, int8, numeric}', '%', 'numeric', '{""}', NULL, 144, 'mean'),
			('avg', 'avg', '{float4, float8}', '%', 'float8', '{""}', NULL, 144, 'mean'),
			('avg', 'avg', '{interval}', '%', '%', '{""}', NULL, 144, 'mean'),
			('min', 'min', all_types, '%', '%', '{""}', NULL, 160, 'least value'),
			('max', 'max', all_types, '%', '%', '{""}', NULL, 160, 'greatest value'),
			('varpop', 'varpop', '{float8}', '%', '%', '{""}', '%', 144, 'population variance'),
			('varsamp', 'varsamp', '{float8}', '%', '%', '{""}', '%', 144, 'sample variance'),
			('stddevpop', 'stddevpop', '{float8}', '%', '%', '{""}', '%', 144,
				'population standard deviation'),
			('stddevsamp', 'stddevsamp', '{float8}', '%', '%', '{""}', '%', 144,
				'sample standard deviation'),
			('groupbitor', 'groupbitor', '{int2, int4, int8}', '%', '%', '{""}', '%', 96,
				'bitwise or'),
			('any', 'any', all_types, '%', '%', '{""}', 'anyelement', 160, 'first value met'),
			('anylast', 'anylast', all_types, '%', '%', '{""}', 'anyelement', 160, 'last value met'),
			('argmin', 'argmin', all_types, '%, "any"', '%', '{""}', 'anyelement, "any"', 192,
				'first argument where the second is least'),
			('argmax', 'argmax', all_types, '%, "any"', '%', '{""}', 'anyelement, "any"', 192,
				'first argument where the second is greatest'),
			('uniq', 'uniq', '{"\"any\""}', '%', 'int8', '{""}', '%', 1024,
				'approximate number of distinct values'),
			('uniqcombined', 'uniq', '{"\"any\""}', '%', 'int8', '{""}', '%', 1024,
				'approximate number of distinct values'),
			('uniqexact', 'uniqexact', '{"\"any\""}', '%', 'int8', '{""}', '%', 2048,
				'number of distinct values'),
			('quantile', 'quantile', '{float8}', '%', '%', '{"", float8}', '%', 1024,
				'approximate quantile'),
			('quantiletdigest', 'quantile', '{float8}', '%', '%', '{"", float8}', '%', 1024,
				'approximate quantile'),
			('median', 'quantile', '{float8}', '%', '%', '{""}', '%', 1024, 'approximate median'),
			('quantiles', 'quantile', '{float8}', '%', '%', '{float8[]}', '%', 1024,
				'approximate quantiles'),
			('quantilestdigest', 'quantile', '{float8}', '%', '%', '{float8[]}', '%', 1024,
				'approximate quantiles'),
			('quantileexact', 'quantileexact', ordered_types, '%', '%', '{"", float8}', '%', 2048,
				'quantile'),
			('grouparray', 'grouparray', all_types, '%', '%_array', '{""}', 'anynonarray', 2048,
				'all values'),
			('groupuniqarray', 'groupuniqarray', all_types, '%', '%_array', '{""}', 'anynonarray',
				2048, 'distinct values'),
			('groupuniqarrayarray', 'groupuniqarrayarray', all_types, '%[]', '%_array', '{""}',
				'anyarray', 2048, 'distinct elements of arrays'),
			('topk', 'topk', all_types, '%', '%_array', '{"", int4}', 'anynonarray', 2048,
				'approximately the commonest values'),
			('summap', 'summap', '{jsonb}', '%', '%', '{""}', '%', 2048,
				'sums by key of JSON objects')
		),
		signatures AS (
			SELECT name, kind, space, about, nullif(parameter, '') AS parameter,
				nullif(replace(arguments, '%', type), '') AS arguments,
				replace(plain, '%', type) AS plain,
				replace(state, '%', type) || '_state' AS state,
				replace(replace(state, '%', type), '_array', '[]') ||
					CASE parameter WHEN 'float8[]' THEN '[]' ELSE '' END AS result,
				kind IN ('count', 'uniq', 'uniqexact') AS counts
			FROM families, unnest(types) type, unnest(parameters) parameter
		),
		-- A final function goes with the type of its result, or with a kind that
		-- counts, since that has an answer for no rows.
		finals AS (
			SELECT *,
				'_' || CASE WHEN counts THEN kind
					ELSE replace(result, '[]', '_array') || '_state' END || '_finish' AS finish,
				'_' || CASE WHEN counts THEN kind ELSE state END || '_write' AS write,
				'matview_ch.' || state AS state_type,
				'_' || substring(plain FROM '^any[a-z]+') || '_finish' AS polymorphic_finish
			FROM signatures
		),
		aggregates AS (
			SELECT DISTINCT kind, space, form.*,
				CASE role WHEN 'merge' THEN regexp_replace(form.arguments, '^[^,]+', 'bytea')
					ELSE regexp_replace(form.arguments, '[^, ]+', '"any"', 'g') END AS accepts
			FROM finals, LATERAL (VALUES
				(name, concat_ws(', ', plain, parameter), 'add',
					coalesce(polymorphic_finish || ', FINALFUNC_EXTRA', finish),
					about, plain IS NOT NULL),
				(name || 'state', arguments, 'add', write, 'state of: ' || about, true),
				(name || 'merge', concat_ws(', ', state_type, parameter), 'merge', finish,
					'from states: ' || about, true),
				(name || 'mergestate', state_type, 'merge', write, 'merged state of: ' || about, true),
				(name, state_type, 'merge', finish, 'from states: ' || about, name = 'sum')
			) form (name, arguments, role, final, about, wanted)
			WHERE wanted
			UNION ALL
			-- Without an exact match, "any"(string) is read as a cast to the type "any".
			SELECT kind, space, name, string, 'add', '_anyelement_finish, FINALFUNC_EXTRA', about,
				true, '"any"'
			FROM families, unnest('{text, varchar, bpchar, name}'::text[]) string
			WHERE name = 'any'
		),
		functions (name, arguments, result, symbol, strictness, about) AS (
			SELECT format('_%s_%s', kind, role), concat_ws(', ', 'internal', accepts), 'internal',
				'state_' || role, '', 'aggregate transition function'
			FROM aggregates
			UNION
			SELECT polymorphic_finish, concat_ws(', ', 'internal', plain, parameter),
				CASE WHEN result LIKE '%[]' THEN 'anyarray' ELSE 'anyelement' END,
				'state_finish', '', 'aggregate final function'
			FROM finals WHERE polymorphic_finish IS NOT NULL
			UNION
			SELECT finish, 'internal', result, 'state_finish_count', '', 'aggregate final function'
			FROM finals WHERE counts
			UNION
			SELECT write, 'internal', state_type, 'state_write_count', '', 'aggregate final function'
			FROM finals WHERE counts
			UNION
			SELECT 'finalizeaggregation', state_type || ', ' || parameter, result, 'state_finalize',
				'STRICT', 'the result of a single state'
			FROM finals WHERE parameter IS NOT NULL
		),
		statements (step, text) AS (
			SELECT 1, format($$
				CREATE FUNCTION matview_ch.%1$I(%2$s) RETURNS %3$s
					AS 'MODULE_PATHNAME', %4$L LANGUAGE c IMMUTABLE %5$s PARALLEL SAFE;
				COMMENT ON FUNCTION matview_ch.%1$I(%2$s) IS %6$L
				$$, name, arguments, result, symbol, strictness, about)
			FROM functions
			UNION ALL
			SELECT 2, format($$
				CREATE AGGREGATE matview_ch.%1$I(%2$s) (
					STYPE = internal, SSPACE = %3$s, SFUNC = matview_ch._%4$s_%5$s,
					FINALFUNC = matview_ch.%6$s, COMBINEFUNC = matview_ch._combine,
					SERIALFUNC = matview_ch._serialize, DESERIALFUNC = matview_ch._deserialize,
					PARALLEL = SAFE);
				COMMENT ON AGGREGATE matview_ch.%1$I(%2$s) IS %7$L
				$$, name, coalesce(arguments, '*'), space, kind, role, final, about)
			FROM aggregates
		)
		SELECT text FROM statements ORDER BY step, text COLLATE "C"
	LOOP
		EXECUTE statement;
	END LOOP;
END
$do$;

