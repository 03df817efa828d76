-- ClickHouse's dialect.

CREATE OR REPLACE VIEW matview_ch.system_tables AS
WITH fed AS MATERIALIZED (
	SELECT database, view, sources FROM matview_ch.views WHERE kind <> 'refreshable'),
defined AS MATERIALIZED (SELECT relation, rows_part FROM matview_ch.definitions())
SELECT n.nspname::text AS database, c.relname::text AS name, c.relname::text AS "table",
	   matview_ch.table_property(c.oid, 'engine') AS engine,
	   matview_ch.table_property(c.oid, 'engine_full') AS engine_full,
	   matview_ch.table_property(c.oid, 'create_table_query') AS create_table_query,
	   matview_ch.table_property(c.oid, 'as_select') AS as_select,
	   matview_ch.table_property(c.oid, 'partition_key') AS partition_key,
	   matview_ch.table_property(c.oid, 'sorting_key') AS sorting_key,
	   matview_ch.table_property(c.oid, 'primary_key') AS primary_key,
	   matview_ch.count_rows(stored.oid) AS total_rows,
	   pg_total_relation_size(stored.oid) AS total_bytes,
	   ARRAY(SELECT v.database FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_database,
	   ARRAY(SELECT v.view FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_table,
	   0::smallint AS is_temporary
FROM pg_class AS c
	 JOIN pg_namespace AS n ON n.oid = c.relnamespace
	 LEFT JOIN pg_class AS stored
		 ON stored.relkind IN ('r', 'p', 'm') AND stored.oid = CASE c.relkind
			 WHEN 'v' THEN (SELECT rows_part::oid FROM defined WHERE relation = c.oid)
			 ELSE c.oid END
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND NOT starts_with(c.relname, '_mv_') AND NOT matview_ch.is_detached(c.oid)
  AND NOT starts_with(n.nspname, 'pg_') AND n.nspname NOT IN ('information_schema', 'matview_ch');

CREATE OR REPLACE VIEW matview_ch.system_settings AS
SELECT CASE WHEN name = 'TimeZone' THEN 'session_timezone'
			WHEN strpos(short_desc, 'ClickHouse''s dialect') > 0 THEN split_part(name, '.', 2)
			ELSE name END AS name,
	   CASE vartype WHEN 'bool' THEN setting::boolean::integer::text ELSE setting END AS value,
	   (setting <> reset_val)::integer AS changed, short_desc AS description,
	   0::smallint AS is_obsolete
FROM pg_settings
WHERE name = 'TimeZone' OR starts_with(name, 'matview_ch.')
UNION ALL
VALUES ('allow_experimental_refreshable_materialized_view', '1', 0,
		'Refreshable views are always allowed.', 1::smallint);

CREATE FUNCTION matview_ch.write_as(cause text, tbl regclass, command text) RETURNS void
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_write_as';
COMMENT ON FUNCTION matview_ch.write_as
	IS 'runs the owner''s command on a table as expiry, or as a replacement of its rows';

CREATE FUNCTION matview_ch.replace_query(view regclass, query text) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	EXECUTE format('CREATE OR REPLACE VIEW %s %s AS SELECT %s FROM (%s) AS q', view,
		(SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = view),
		(SELECT string_agg(format('%s::%s %s AS %I',
					CASE WHEN query IS NULL THEN 'NULL' ELSE 'q.' || quote_ident(attname) END,
					format_type(atttypid, atttypmod), 'COLLATE ' || nullif(attcollation, 0)::regcollation,
					attname), ', ' ORDER BY attnum)
		 FROM pg_attribute WHERE attrelid = view AND attnum > 0),
		coalesce(query, format('SELECT WHERE matview_ch.throw_if(true, %L) = 0',
							   format('view %s reads a table that has been dropped', view))));
END $$;
COMMENT ON FUNCTION matview_ch.replace_query
	IS 'internal: gives a plain view another query for its columns; with NULL, one that fails';

CREATE AGGREGATE matview_ch.bool_sum(boolean) (
	SFUNC = boolor_statefunc, COMBINEFUNC = boolor_statefunc, STYPE = boolean, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.bool_sum(boolean)
	IS 'bool_or, which the summing engine takes for a sum, and false for its zero';

CREATE TYPE matview_ch.timestamp_ns;

CREATE FUNCTION matview_ch._timestamp_ns_in(cstring) RETURNS matview_ch.timestamp_ns
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_in';
COMMENT ON FUNCTION matview_ch._timestamp_ns_in IS 'input function';

CREATE FUNCTION matview_ch._timestamp_ns_out(matview_ch.timestamp_ns) RETURNS cstring
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_out';
COMMENT ON FUNCTION matview_ch._timestamp_ns_out IS 'output function';

CREATE FUNCTION matview_ch._timestamp_ns_recv(internal) RETURNS matview_ch.timestamp_ns
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8recv';
COMMENT ON FUNCTION matview_ch._timestamp_ns_recv IS 'receive function';

CREATE FUNCTION matview_ch._timestamp_ns_send(matview_ch.timestamp_ns) RETURNS bytea
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8send';
COMMENT ON FUNCTION matview_ch._timestamp_ns_send IS 'send function';

CREATE TYPE matview_ch.timestamp_ns (
	INPUT = matview_ch._timestamp_ns_in, OUTPUT = matview_ch._timestamp_ns_out,
	RECEIVE = matview_ch._timestamp_ns_recv, SEND = matview_ch._timestamp_ns_send,
	LIKE = bigint, CATEGORY = 'D');
COMMENT ON TYPE matview_ch.timestamp_ns IS 'a timestamptz with nanoseconds';

CREATE FUNCTION matview_ch._timestamp_ns_down(matview_ch.timestamp_ns) RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_down';
COMMENT ON FUNCTION matview_ch._timestamp_ns_down IS 'cast function';

CREATE FUNCTION matview_ch._timestamp_ns_up(timestamptz) RETURNS matview_ch.timestamp_ns
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_up';
COMMENT ON FUNCTION matview_ch._timestamp_ns_up IS 'cast function';

CREATE FUNCTION matview_ch.with_nanoseconds(instant timestamptz, digits matview_ch.timestamp_ns)
	RETURNS matview_ch.timestamp_ns
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_up';
COMMENT ON FUNCTION matview_ch.with_nanoseconds
	IS 'the instant, with the last three digits of another time';

CREATE FUNCTION matview_ch.whole_microseconds(matview_ch.timestamp_ns) RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_whole_microseconds';
COMMENT ON FUNCTION matview_ch.whole_microseconds
	IS 'the time, or an error if it has more than six digits';

CREATE CAST (matview_ch.timestamp_ns AS timestamptz) WITH FUNCTION matview_ch._timestamp_ns_down AS IMPLICIT;
CREATE CAST (timestamptz AS matview_ch.timestamp_ns) WITH FUNCTION matview_ch._timestamp_ns_up AS ASSIGNMENT;
CREATE CAST (matview_ch.timestamp_ns AS bigint) WITHOUT FUNCTION;
CREATE CAST (bigint AS matview_ch.timestamp_ns) WITHOUT FUNCTION;

-- It compares as bigint does.
DO $do$
DECLARE
	t constant text := 'matview_ch.timestamp_ns';
	item record;
BEGIN
	FOR item IN
		SELECT * FROM (VALUES
			('lt', 'boolean', '<', '>', '>=', 'RESTRICT = scalarltsel, JOIN = scalarltjoinsel'),
			('le', 'boolean', '<=', '>=', '>', 'RESTRICT = scalarlesel, JOIN = scalarlejoinsel'),
			('eq', 'boolean', '=', '=', '<>', 'RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES'),
			('ne', 'boolean', '<>', '<>', '=', 'RESTRICT = neqsel, JOIN = neqjoinsel'),
			('ge', 'boolean', '>=', '<=', '<', 'RESTRICT = scalargesel, JOIN = scalargejoinsel'),
			('gt', 'boolean', '>', '<', '<=', 'RESTRICT = scalargtsel, JOIN = scalargtjoinsel'),
			('smaller', t, NULL, NULL, NULL, NULL),
			('larger', t, NULL, NULL, NULL, NULL),
			('cmp', 'integer', NULL, NULL, NULL, NULL)
		) AS functions (name, result, operator, commutator, negator, options)
	LOOP
		EXECUTE format($$
			CREATE FUNCTION matview_ch._timestamp_ns_%1$s(%2$s, %2$s) RETURNS %3$s
				LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE AS %4$L;
			COMMENT ON FUNCTION matview_ch._timestamp_ns_%1$s IS 'comparison function'
			$$, item.name, t, item.result, CASE item.name WHEN 'cmp' THEN 'btint8' ELSE 'int8' END || item.name);
		CONTINUE WHEN item.operator IS NULL;
		EXECUTE format($$
			CREATE OPERATOR matview_ch.%3$s (
				LEFTARG = %2$s, RIGHTARG = %2$s, FUNCTION = matview_ch._timestamp_ns_%1$s,
				COMMUTATOR = OPERATOR(matview_ch.%4$s), NEGATOR = OPERATOR(matview_ch.%5$s), %6$s);
			COMMENT ON OPERATOR matview_ch.%3$s (%2$s, %2$s) IS 'compares times with their nanoseconds'
			$$, item.name, t, item.operator, item.commutator, item.negator, item.options);
	END LOOP;
END
$do$;

CREATE FUNCTION matview_ch._timestamp_ns_hash(matview_ch.timestamp_ns) RETURNS integer
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashint8';
COMMENT ON FUNCTION matview_ch._timestamp_ns_hash IS 'hash function';

CREATE OPERATOR CLASS matview_ch.timestamp_ns_ops DEFAULT FOR TYPE matview_ch.timestamp_ns USING btree AS
	OPERATOR 1 matview_ch.<, OPERATOR 2 matview_ch.<=, OPERATOR 3 matview_ch.=,
	OPERATOR 4 matview_ch.>=, OPERATOR 5 matview_ch.>, FUNCTION 1 matview_ch._timestamp_ns_cmp;
CREATE OPERATOR CLASS matview_ch.timestamp_ns_ops DEFAULT FOR TYPE matview_ch.timestamp_ns USING hash AS
	OPERATOR 1 matview_ch.=, FUNCTION 1 matview_ch._timestamp_ns_hash;

CREATE AGGREGATE matview_ch.min(matview_ch.timestamp_ns) (
	SFUNC = matview_ch._timestamp_ns_smaller, COMBINEFUNC = matview_ch._timestamp_ns_smaller,
	STYPE = matview_ch.timestamp_ns, SORTOP = OPERATOR(matview_ch.<), PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.min(matview_ch.timestamp_ns) IS 'least value';

CREATE AGGREGATE matview_ch.max(matview_ch.timestamp_ns) (
	SFUNC = matview_ch._timestamp_ns_larger, COMBINEFUNC = matview_ch._timestamp_ns_larger,
	STYPE = matview_ch.timestamp_ns, SORTOP = OPERATOR(matview_ch.>), PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.max(matview_ch.timestamp_ns) IS 'greatest value';

CREATE FUNCTION matview_ch.quantile_disc(state matview_ch.float8_state, level float8)
	RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_quantile_disc';
COMMENT ON FUNCTION matview_ch.quantile_disc(matview_ch.float8_state, float8)
	IS 'the value at a level, with no interpolation';

CREATE FUNCTION matview_ch.quantile_disc(state matview_ch.float8_state, levels float8[])
	RETURNS float8[]
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_quantile_disc';
COMMENT ON FUNCTION matview_ch.quantile_disc(matview_ch.float8_state, float8[])
	IS 'the values at several levels, with no interpolation';

-- argMinFirst, argMaxFirst and their State forms: the same states, but among rows that tie the
-- first wins, as in ClickHouse.
DO $do$
DECLARE
	kind text;
	model record;
BEGIN
	FOREACH kind IN ARRAY '{argmin, argmax}'::text[] LOOP
		EXECUTE format($$
			CREATE FUNCTION matview_ch._%1$s_first(internal, "any", "any") RETURNS internal
				LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'state_add_first';
			COMMENT ON FUNCTION matview_ch._%1$s_first IS 'aggregate transition function'
			$$, kind);
		FOR model IN
			SELECT replace(proname, kind, kind || 'first') AS name, oidvectortypes(proargtypes) AS arguments,
				aggfinalfn || CASE WHEN aggfinalextra THEN ', FINALFUNC_EXTRA' ELSE '' END AS final
			FROM pg_proc JOIN pg_aggregate ON aggfnoid = oid
			WHERE pronamespace = 'matview_ch'::regnamespace AND proname IN (kind, kind || 'state')
		LOOP
			EXECUTE format($$
				CREATE AGGREGATE matview_ch.%1$s(%2$s) (
					STYPE = internal, SSPACE = 192, SFUNC = matview_ch._%3$s_first, FINALFUNC = %4$s,
					COMBINEFUNC = matview_ch._combine, SERIALFUNC = matview_ch._serialize,
					DESERIALFUNC = matview_ch._deserialize, PARALLEL = SAFE);
				COMMENT ON AGGREGATE matview_ch.%1$s(%2$s) IS 'as %3$s, but a tie goes to the first row'
				$$, model.name, model.arguments, kind, model.final);
		END LOOP;
	END LOOP;
END
$do$;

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

CREATE FUNCTION matview_ch.wrapped(value numeric, bits integer, is_signed boolean) RETURNS numeric
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN CASE WHEN is_signed
		THEN mod(mod(value, 2::numeric ^ bits) + 3 * 2::numeric ^ (bits - 1), 2::numeric ^ bits) - 2::numeric ^ (bits - 1)
		ELSE mod(mod(value, 2::numeric ^ bits) + 2::numeric ^ bits, 2::numeric ^ bits) END::numeric(78, 0);
COMMENT ON FUNCTION matview_ch.wrapped IS 'the integer, wrapped around to fit so many bits';

CREATE FUNCTION matview_ch.narrowed(value numeric) RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_narrowed';
COMMENT ON FUNCTION matview_ch.narrowed
	IS 'a UInt64 as a bigint, or an error if it is 2^63 or more';

COMMENT ON CAST (matview_ch.timestamp_ns AS timestamptz) IS 'cuts to microseconds';
COMMENT ON CAST (timestamptz AS matview_ch.timestamp_ns) IS 'the same instant';
COMMENT ON CAST (matview_ch.timestamp_ns AS bigint) IS 'nanoseconds since 1970';
COMMENT ON CAST (bigint AS matview_ch.timestamp_ns) IS 'from nanoseconds since 1970';
COMMENT ON OPERATOR CLASS matview_ch.timestamp_ns_ops USING btree IS 'as for bigint';
COMMENT ON OPERATOR CLASS matview_ch.timestamp_ns_ops USING hash IS 'as for bigint';
COMMENT ON OPERATOR FAMILY matview_ch.timestamp_ns_ops USING btree IS 'as for bigint';
COMMENT ON OPERATOR FAMILY matview_ch.timestamp_ns_ops USING hash IS 'as for bigint';

CREATE FUNCTION matview_ch.hash_value(hash text, value anyelement, type text) RETURNS numeric
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_hash_value';
COMMENT ON FUNCTION matview_ch.hash_value IS 'one of ClickHouse''s hashes of a value of that type';

CREATE FUNCTION matview_ch.bytes(text) RETURNS bytea
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteasend';
COMMENT ON FUNCTION matview_ch.bytes IS 'the bytes of a string';

CREATE FUNCTION matview_ch.from_bytes(bytea) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_from_bytes';
COMMENT ON FUNCTION matview_ch.from_bytes
	IS 'the string with these bytes, or an error if they are not valid text';

CREATE FUNCTION matview_ch.all_matches(whole text, pattern text) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT coalesce(found[1], '') FROM regexp_matches(whole COLLATE "C", pattern, 'g') AS found);
COMMENT ON FUNCTION matview_ch.all_matches IS 'the first group, or else the whole, of each match';

CREATE FUNCTION matview_ch.character_substring(whole text, start bigint, length bigint DEFAULT 2147483647)
	RETURNS text
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN array_to_string(matview_ch.array_slice(string_to_array(whole, NULL), start, length), '');
COMMENT ON FUNCTION matview_ch.character_substring IS 'a substring, counted in characters';

CREATE FUNCTION matview_ch.url_port(url text) RETURNS integer
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_port';
COMMENT ON FUNCTION matview_ch.url_port IS 'the port of a URL; 0 if none';

CREATE FUNCTION matview_ch.url_decode(text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_decode';
COMMENT ON FUNCTION matview_ch.url_decode IS 'the text without its percent escapes';

CREATE FUNCTION matview_ch.json_keys_at(document text, VARIADIC steps "any") RETURNS text[]
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_keys_at';
COMMENT ON FUNCTION matview_ch.json_keys_at IS 'the keys of the object at a path';

CREATE FUNCTION matview_ch.json_values_at(document text, VARIADIC steps "any") RETURNS text[]
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_values_at';
COMMENT ON FUNCTION matview_ch.json_values_at IS 'the values of the object at a path, as JSON';

CREATE FUNCTION matview_ch.json_elements_at(document text, VARIADIC steps "any") RETURNS text[]
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_elements_at';
COMMENT ON FUNCTION matview_ch.json_elements_at IS 'the elements of the array at a path, as JSON';

CREATE FUNCTION matview_ch.json_length_at(document text, VARIADIC steps "any") RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_length_at';
COMMENT ON FUNCTION matview_ch.json_length_at
	IS 'the size of the array or object at a path; 0 if none';

CREATE FUNCTION matview_ch.json_string_after(document text, key text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_string_after';
COMMENT ON FUNCTION matview_ch.json_string_after
	IS 'the string after the first such key, at any depth';

CREATE FUNCTION matview_ch.json_number(value text, is_whole boolean) RETURNS text
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN CASE WHEN value IN ('true', 'false') THEN value::boolean::integer::text
		WHEN is_whole AND value ~ '^"?-?[0-9]+[.][0-9]*"?$' THEN split_part(btrim(value, '"'), '.', 1)
		ELSE btrim(value, '"') END;
COMMENT ON FUNCTION matview_ch.json_number
	IS 'the text of the number that a JSON value stands for';

CREATE FUNCTION matview_ch.log2(float8) RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_log2';
COMMENT ON FUNCTION matview_ch.log2 IS 'the logarithm to base 2';

CREATE FUNCTION matview_ch.guess_time(value text, type text, or_null boolean, like_this anyelement)
	RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_guess_time';
COMMENT ON FUNCTION matview_ch.guess_time IS 'reads a time in any of the usual forms';

CREATE FUNCTION matview_ch.execute(script text, params jsonb) RETURNS SETOF text
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_execute';
COMMENT ON FUNCTION matview_ch.execute(text, jsonb)
	IS 'runs ClickHouse statements, with the values of their {name:Type} parameters';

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

CREATE FUNCTION matview_ch.dialect_functions() RETURNS TABLE (name text, kind text)
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_dialect_functions';
COMMENT ON FUNCTION matview_ch.dialect_functions
	IS 'internal: the rows of the dialect''s tables of functions';

CREATE VIEW matview_ch.system_functions AS
SELECT DISTINCT name, (kind = 'Aggregates')::integer::smallint AS is_aggregate, kind AS categories
FROM matview_ch.dialect_functions();
COMMENT ON VIEW matview_ch.system_functions IS 'system.functions in ClickHouse''s dialect';
GRANT SELECT ON matview_ch.system_functions TO PUBLIC;
