-- What translated queries call, where PostgreSQL has nothing that means the same.

CREATE FUNCTION matview_ch.float_divide(a float8, b float8) RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_float_divide';
COMMENT ON FUNCTION matview_ch.float_divide IS 'a / b, with inf or nan for a zero divisor';

CREATE FUNCTION matview_ch.float_modulo(a float8, b float8) RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_float_modulo';
COMMENT ON FUNCTION matview_ch.float_modulo IS 'the remainder of a / b';

CREATE FUNCTION matview_ch.float_to_decimal(value float8, scale integer) RETURNS numeric
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_float_to_decimal';
COMMENT ON FUNCTION matview_ch.float_to_decimal(float8, integer)
	IS 'the value, cut off after so many digits';

CREATE FUNCTION matview_ch.float_to_decimal(value real, scale integer) RETURNS numeric
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_float_to_decimal';
COMMENT ON FUNCTION matview_ch.float_to_decimal(real, integer)
	IS 'the value, cut off after so many digits';

CREATE FUNCTION matview_ch.within(value bigint, low bigint, high bigint) RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_within';
COMMENT ON FUNCTION matview_ch.within IS 'the value, or an error if it is out of the range';

CREATE FUNCTION matview_ch.not_null(value anyelement) RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_not_null';
COMMENT ON FUNCTION matview_ch.not_null IS 'the value, or an error if it is NULL';

CREATE FUNCTION matview_ch.one_of(value text, labels text[]) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_one_of';
COMMENT ON FUNCTION matview_ch.one_of IS 'the value, or an error if it is none of the labels';

CREATE FUNCTION matview_ch.in_step(elements anyarray, length integer) RETURNS anyarray
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_in_step';
COMMENT ON FUNCTION matview_ch.in_step IS 'the array, or an error if it has another length';

CREATE FUNCTION matview_ch.throw_if(condition boolean, message text) RETURNS smallint
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_throw_if';
COMMENT ON FUNCTION matview_ch.throw_if IS '0, or an error if the condition holds';

CREATE FUNCTION matview_ch.from_text(value text, type text, like_this anyelement)
	RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_from_text';
COMMENT ON FUNCTION matview_ch.from_text IS 'reads the text as a value of ClickHouse''s type';

CREATE FUNCTION matview_ch.from_text_or_null(value text, type text, like_this anyelement)
	RETURNS anyelement
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_from_text_or_null';
COMMENT ON FUNCTION matview_ch.from_text_or_null
	IS 'reads the text as a value of ClickHouse''s type, or gives NULL';

CREATE FUNCTION matview_ch.to_text(value anyelement, type text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_to_text';
COMMENT ON FUNCTION matview_ch.to_text IS 'the value as ClickHouse prints one of that type';

CREATE FUNCTION matview_ch.uuid_order(value uuid) RETURNS uuid
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_uuid_order';
COMMENT ON FUNCTION matview_ch.uuid_order IS 'a UUID that sorts as ClickHouse sorts the given one';

CREATE FUNCTION matview_ch.to_local(instant timestamptz, zone text) RETURNS timestamp
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_to_local';
COMMENT ON FUNCTION matview_ch.to_local IS 'the time on the clocks of a zone';

CREATE FUNCTION matview_ch.from_local(clock timestamp, zone text) RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_from_local';
COMMENT ON FUNCTION matview_ch.from_local IS 'when the clocks of a zone first show that time';

CREATE FUNCTION matview_ch.start_of_hours(instant timestamptz, hours integer, zone text)
	RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_start_of_hours';
COMMENT ON FUNCTION matview_ch.start_of_hours
	IS 'the start of a bucket of hours, counted from midnight';

CREATE FUNCTION matview_ch.format_time(instant timestamptz, format text, zone text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_format_time';
COMMENT ON FUNCTION matview_ch.format_time IS 'the time in a zone, as formatDateTime writes it';

CREATE FUNCTION matview_ch.byte_substring(whole text, start bigint, length bigint DEFAULT 9223372036854775807)
	RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_byte_substring';
COMMENT ON FUNCTION matview_ch.byte_substring IS 'a substring, counted in bytes';

CREATE FUNCTION matview_ch.byte_position(whole text, part text, start bigint DEFAULT 1)
	RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_byte_position';
COMMENT ON FUNCTION matview_ch.byte_position IS 'where a substring starts, in bytes; 0 if nowhere';

CREATE FUNCTION matview_ch.match_pattern(re2 text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_match_pattern';
COMMENT ON FUNCTION matview_ch.match_pattern IS 'an RE2 pattern as the ~ operator reads it';

CREATE FUNCTION matview_ch.url_domain(url text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_domain';
COMMENT ON FUNCTION matview_ch.url_domain IS 'the host of a URL';

CREATE FUNCTION matview_ch.url_path(url text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_path';
COMMENT ON FUNCTION matview_ch.url_path IS 'the path of a URL';

CREATE FUNCTION matview_ch.url_parameter(url text, name text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_parameter';
COMMENT ON FUNCTION matview_ch.url_parameter IS 'the value of a parameter of a URL';

CREATE FUNCTION matview_ch.json_string_at(document text, VARIADIC steps "any") RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_string_at';
COMMENT ON FUNCTION matview_ch.json_string_at
	IS 'the string at a path of keys and positions; empty if none';

CREATE FUNCTION matview_ch.json_integer_at(document text, VARIADIC steps "any") RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_integer_at';
COMMENT ON FUNCTION matview_ch.json_integer_at
	IS 'the integer at a path of keys and positions; 0 if none';

CREATE FUNCTION matview_ch.json_float_at(document text, VARIADIC steps "any") RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_float_at';
COMMENT ON FUNCTION matview_ch.json_float_at
	IS 'the number at a path of keys and positions; 0 if none';

CREATE FUNCTION matview_ch.json_unsigned_at(document text, VARIADIC steps "any") RETURNS bigint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_unsigned_at';
COMMENT ON FUNCTION matview_ch.json_unsigned_at
	IS 'the integer at a path of keys and positions; 0 if none or negative';

CREATE FUNCTION matview_ch.json_bool_at(document text, VARIADIC steps "any") RETURNS smallint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_bool_at';
COMMENT ON FUNCTION matview_ch.json_bool_at
	IS '1 if a path of keys and positions leads to true or an integer other than 0';

CREATE FUNCTION matview_ch.json_has(document text, VARIADIC steps "any") RETURNS smallint
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_has';
COMMENT ON FUNCTION matview_ch.json_has
	IS '1 if a path of keys and positions leads to anything, else 0';

CREATE FUNCTION matview_ch.json_raw_at(document text, VARIADIC steps "any") RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_raw_at';
COMMENT ON FUNCTION matview_ch.json_raw_at
	IS 'the JSON at a path of keys and positions; empty if none';

CREATE FUNCTION matview_ch.start_of_months(day date, months integer, first_year integer)
	RETURNS date
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (date_trunc('month', day::timestamp) - make_interval(months =>
		((date_part('year', day)::integer - first_year) * 12 + date_part('month', day)::integer - 1)
		% months))::date;
COMMENT ON FUNCTION matview_ch.start_of_months
	IS 'the start of a bucket of months, counted from January of a year';

CREATE FUNCTION matview_ch.array_sorted(elements anyarray) RETURNS anyarray
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	AS 'SELECT ARRAY(SELECT element FROM pg_catalog.unnest(elements) AS element ORDER BY element)';
COMMENT ON FUNCTION matview_ch.array_sorted(anyarray) IS 'the array in ascending order';

CREATE FUNCTION matview_ch.array_sorted(elements text[], labels text[]) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT element FROM unnest(elements) AS element
				 ORDER BY array_position(labels, element));
COMMENT ON FUNCTION matview_ch.array_sorted(text[], text[]) IS 'the array in the order of the labels';

CREATE FUNCTION matview_ch.map_keys(map jsonb) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT key FROM jsonb_object_keys(map) AS key ORDER BY key COLLATE "C");
COMMENT ON FUNCTION matview_ch.map_keys IS 'the keys of an object, in order';

CREATE FUNCTION matview_ch.map_values(map jsonb) RETURNS text[]
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN ARRAY(SELECT value FROM jsonb_each_text(map) ORDER BY key COLLATE "C");
COMMENT ON FUNCTION matview_ch.map_values IS 'the values of an object, in the order of their keys';


CREATE AGGREGATE matview_ch.bool_sum(boolean) (
	SFUNC = boolor_statefunc, COMBINEFUNC = boolor_statefunc, STYPE = boolean, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.bool_sum(boolean)
	IS 'bool_or, which the summing engine takes for a sum, and false for its zero';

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
