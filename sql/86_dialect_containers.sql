-- Arrays, maps and tuples in translated queries.

CREATE FUNCTION matview_ch.to_nested(value anyelement) RETURNS jsonb
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_to_nested';
COMMENT ON FUNCTION matview_ch.to_nested IS 'the value as a map or a tuple holds it';

CREATE FUNCTION matview_ch.from_nested(value jsonb, like_this anyelement) RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_from_nested';
COMMENT ON FUNCTION matview_ch.from_nested IS 'the value that to_nested() was given';

CREATE FUNCTION matview_ch.tuple_of(VARIADIC elements "any") RETURNS jsonb
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_tuple_of';
COMMENT ON FUNCTION matview_ch.tuple_of IS 'a tuple';

CREATE FUNCTION matview_ch.map_of(keys text[], items anyarray) RETURNS jsonb
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_map_of';
COMMENT ON FUNCTION matview_ch.map_of IS 'a map, or an error if a key is repeated';

CREATE FUNCTION matview_ch.to_json_text(value anyelement, type text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_to_json_text';
COMMENT ON FUNCTION matview_ch.to_json_text IS 'the value as ClickHouse writes it in JSON';

CREATE FUNCTION matview_ch.fold_maps(a jsonb, b jsonb, how text) RETURNS jsonb
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_fold_maps';
COMMENT ON FUNCTION matview_ch.fold_maps
	IS 'the sum, min or max by key of two maps, or of two tuples of keys and values';

CREATE AGGREGATE matview_ch.fold_map(map jsonb, how text) (
	SFUNC = matview_ch.fold_maps, STYPE = jsonb, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.fold_map(jsonb, text) IS 'fold_maps() of all the maps';

-- An entry is a tuple: its keys, its values, and which of those two and which
-- element of that the merged column holds.
CREATE FUNCTION matview_ch._sum_nested_add(sums jsonb[], merged anyarray, entries jsonb[])
	RETURNS jsonb[]
	LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(
		SELECT jsonb_build_array(keys, jsonb_agg(total ORDER BY n), side, place)
		FROM (SELECT e[0] AS keys, e[2] AS side, e[3] AS place, n, sum(v::numeric) AS total
			  FROM unnest(sums || entries) AS e, jsonb_array_elements(e[1]) WITH ORDINALITY AS u (v, n)
			  GROUP BY 1, 2, 3, 4) AS q
		GROUP BY keys, side, place HAVING bool_or(total <> 0) ORDER BY keys) $$;
COMMENT ON FUNCTION matview_ch._sum_nested_add IS 'aggregate transition function';

CREATE FUNCTION matview_ch._sum_nested_finish(sums jsonb[], merged anyarray, entries jsonb[])
	RETURNS anyarray
	LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT matview_ch.from_nested(
		to_jsonb(ARRAY(SELECT e[e[2]::integer][e[3]::integer] FROM unnest(sums) AS e)), merged) $$;
COMMENT ON FUNCTION matview_ch._sum_nested_finish IS 'aggregate final function';

CREATE AGGREGATE matview_ch.sum_nested(merged anyarray, entries jsonb[]) (
	SFUNC = matview_ch._sum_nested_add, STYPE = jsonb[], FINALFUNC = matview_ch._sum_nested_finish,
	FINALFUNC_EXTRA, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.sum_nested(anyarray, jsonb[])
	IS 'one array of a Nested column that is summed by key';

CREATE AGGREGATE matview_ch.groupArrayArray(anycompatiblearray) (
	SFUNC = array_cat, COMBINEFUNC = array_cat, STYPE = anycompatiblearray, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.groupArrayArray(anycompatiblearray) IS 'all elements of arrays';

CREATE FUNCTION matview_ch.each_element(expression text, like_this anyarray, arrays integer,
	VARIADIC arguments "any")
	RETURNS anyarray
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_each_element';
COMMENT ON FUNCTION matview_ch.each_element
	IS 'the results of an immutable expression on $1, $2, ... for the elements of arrays';

CREATE FUNCTION matview_ch.each_element_stable(expression text, like_this anyarray, arrays integer,
	VARIADIC arguments "any")
	RETURNS anyarray
	LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_each_element';
COMMENT ON FUNCTION matview_ch.each_element_stable IS 'the same for a stable expression';

CREATE FUNCTION matview_ch.map_entries(map jsonb) RETURNS jsonb[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT matview_ch.tuple_of(key, value) FROM jsonb_each(map) ORDER BY key COLLATE "C");
COMMENT ON FUNCTION matview_ch.map_entries IS 'a map as tuples, in the order of their keys';

CREATE FUNCTION matview_ch.map_number_entries(map jsonb) RETURNS jsonb[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT matview_ch.tuple_of(key::numeric, value) FROM jsonb_each(map) ORDER BY key::numeric);
COMMENT ON FUNCTION matview_ch.map_number_entries IS 'the same for keys that are numbers';

CREATE FUNCTION matview_ch.array_where(elements anyarray, keeps boolean[]) RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(SELECT e FROM unnest(elements, keeps) AS u (e, keep) WHERE keep) $$;
COMMENT ON FUNCTION matview_ch.array_where IS 'the elements for which the other array has true';

CREATE FUNCTION matview_ch.array_by(elements anyarray, keys anycompatiblearray, descending boolean)
	RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(SELECT e FROM unnest(elements, keys) WITH ORDINALITY AS u (e, key, n)
		ORDER BY CASE WHEN descending THEN key END DESC NULLS LAST,
				 CASE WHEN NOT descending THEN key END, n) $$;
COMMENT ON FUNCTION matview_ch.array_by IS 'the elements in the order of the other array';

CREATE FUNCTION matview_ch.array_reversed(elements anyarray) RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(SELECT e FROM unnest(elements) WITH ORDINALITY AS u (e, n) ORDER BY n DESC) $$;
COMMENT ON FUNCTION matview_ch.array_reversed IS 'the elements from last to first';

CREATE FUNCTION matview_ch.array_distinct(elements anyarray) RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(SELECT e FROM unnest(elements) WITH ORDINALITY AS u (e, n)
		WHERE e IS NOT NULL GROUP BY e ORDER BY min(n)) $$;
COMMENT ON FUNCTION matview_ch.array_distinct IS 'the first of each value other than NULL';

CREATE FUNCTION matview_ch._first_elements_add(kept anyarray, more anyarray, count integer, is_set boolean)
	RETURNS anyarray
	LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT (CASE WHEN is_set THEN matview_ch.array_distinct(kept || more) ELSE kept || more END)[:count] $$;
COMMENT ON FUNCTION matview_ch._first_elements_add IS 'aggregate transition function';

CREATE AGGREGATE matview_ch.first_elements(elements anyarray, count integer, is_set boolean) (
	SFUNC = matview_ch._first_elements_add, STYPE = anyarray, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.first_elements(anyarray, integer, boolean)
	IS 'at most so many of the elements of arrays, or of the distinct ones';

CREATE FUNCTION matview_ch.array_slice(elements anyarray, start bigint, length bigint DEFAULT 2147483647)
	RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT elements[greatest(first, 1) : CASE WHEN length < 0 THEN size + length
		ELSE least(first + least(length, 2147483647) - 1, size) END]
		FROM cardinality(elements) AS size, LATERAL (SELECT CASE WHEN start < 0 THEN size + start + 1
			WHEN start = 0 THEN size + 1 ELSE least(start, size + 1) END) AS f (first) $$;
COMMENT ON FUNCTION matview_ch.array_slice IS 'part of an array, as arraySlice gives it';

CREATE FUNCTION matview_ch.array_sum(elements anyarray) RETURNS anyelement
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT coalesce(sum(e), '0') FROM unnest(elements) AS e $$;
COMMENT ON FUNCTION matview_ch.array_sum IS 'the sum of the elements';

CREATE FUNCTION matview_ch.array_running_sum(elements anyarray) RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
	AS $$ SELECT ARRAY(SELECT sum(e) OVER (ORDER BY n) FROM unnest(elements) WITH ORDINALITY AS u (e, n)) $$;
COMMENT ON FUNCTION matview_ch.array_running_sum IS 'the sum up to each element';

CREATE FUNCTION matview_ch.array_flattened(arrays jsonb[]) RETURNS jsonb
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN matview_ch.to_nested(ARRAY(SELECT jsonb_array_elements(a) FROM unnest(arrays) AS a));
COMMENT ON FUNCTION matview_ch.array_flattened IS 'the elements of all the arrays';

CREATE FUNCTION matview_ch.number_range(first bigint, stop bigint, step bigint DEFAULT 1)
	RETURNS bigint[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT generate_series(first, stop - sign(step)::bigint, step));
COMMENT ON FUNCTION matview_ch.number_range
	IS 'the numbers from the first up to, but without, the stop';

CREATE FUNCTION matview_ch.all_matches(whole text, pattern text) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT coalesce(found[1], '') FROM regexp_matches(whole COLLATE "C", pattern, 'g') AS found);
COMMENT ON FUNCTION matview_ch.all_matches IS 'the first group, or else the whole, of each match';

CREATE FUNCTION matview_ch.character_substring(whole text, start bigint, length bigint DEFAULT 2147483647)
	RETURNS text
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN array_to_string(matview_ch.array_slice(string_to_array(whole, NULL), start, length), '');
COMMENT ON FUNCTION matview_ch.character_substring IS 'a substring, counted in characters';

CREATE FUNCTION matview_ch.nested_from_text(value text, type text) RETURNS jsonb
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_nested_from_text';
COMMENT ON FUNCTION matview_ch.nested_from_text
	IS 'reads ClickHouse''s text of an array, a map or a tuple, with its values as strings';

CREATE FUNCTION matview_ch.rejoined(parts text[], count integer, separator text) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN CASE WHEN cardinality(parts) <= count THEN parts
		ELSE parts[:count - 1] || array_to_string(parts[count:], separator) END;
COMMENT ON FUNCTION matview_ch.rejoined
	IS 'at most so many parts, the last of which takes the rest';
