-- More that translated queries call: on numbers, bytes, URLs, JSON and states.

CREATE AGGREGATE matview_ch.bool_sum(boolean) (
	SFUNC = boolor_statefunc, COMBINEFUNC = boolor_statefunc, STYPE = boolean, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.bool_sum(boolean)
	IS 'bool_or, which the summing engine takes for a sum, and false for its zero';

DO $do$
DECLARE
	plus regproc;
BEGIN
	FOREACH plus IN ARRAY '{int2pl, int4pl, int8pl, float4pl, float8pl, numeric_add, boolor_statefunc}'::regproc[] LOOP
		EXECUTE format($$
			CREATE AGGREGATE matview_ch.nullable_sum(%1$s) (
				SFUNC = %2$s, COMBINEFUNC = %2$s, STYPE = %1$s, PARALLEL = SAFE);
			COMMENT ON AGGREGATE matview_ch.nullable_sum(%1$s)
				IS 'a sum whose zero, to the summing engine, is NULL and not 0'
			$$, (SELECT prorettype::regtype FROM pg_proc WHERE oid = plus), plus);
	END LOOP;
END
$do$;

CREATE FUNCTION matview_ch._second(anyelement, anyelement) RETURNS anyelement
	LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT $2';
COMMENT ON FUNCTION matview_ch._second IS 'aggregate transition function';

CREATE AGGREGATE matview_ch.last_given(anyelement) (
	SFUNC = matview_ch._second, STYPE = anyelement, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.last_given(anyelement) IS 'the last value, even if it is NULL';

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

CREATE FUNCTION matview_ch.without_padding(text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_without_padding';
COMMENT ON FUNCTION matview_ch.without_padding
	IS 'the string, or an error if it has the chr(1) that stands for a FixedString''s padding';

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

CREATE FUNCTION matview_ch.sip_hash128(value anyelement, type text) RETURNS bytea
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_sip_hash128';
COMMENT ON FUNCTION matview_ch.sip_hash128 IS 'ClickHouse''s sipHash128 of a value of that type';

CREATE FUNCTION matview_ch.big_endian(bytes bytea) RETURNS numeric
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT coalesce(sum(get_byte(bytes, i) * 256::numeric ^ (length(bytes) - 1 - i)), 0)::numeric(78, 0)
			FROM generate_series(0, length(bytes) - 1) AS i);
COMMENT ON FUNCTION matview_ch.big_endian IS 'the number whose bytes these are, the highest first';

CREATE FUNCTION matview_ch.little_endian(bytes bytea) RETURNS numeric
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT coalesce(sum(get_byte(bytes, i) * 256::numeric ^ i), 0)::numeric(78, 0)
			FROM generate_series(0, length(bytes) - 1) AS i);
COMMENT ON FUNCTION matview_ch.little_endian IS 'the number whose bytes these are, the lowest first';

CREATE FUNCTION matview_ch.uuid_v7() RETURNS uuid
	LANGUAGE sql PARALLEL SAFE
	RETURN (lpad(to_hex(floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint), 12, '0') || '7' ||
			right(replace(gen_random_uuid()::text, '-', ''), 19))::uuid;
COMMENT ON FUNCTION matview_ch.uuid_v7 IS 'a random UUID that starts with the time';

CREATE FUNCTION matview_ch.url_encode(text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_url_encode';
COMMENT ON FUNCTION matview_ch.url_encode IS 'the text with percent escapes';

CREATE FUNCTION matview_ch.json_raw_after(document text, key text) RETURNS text
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_raw_after';
COMMENT ON FUNCTION matview_ch.json_raw_after IS 'the JSON after the first such key, at any depth';

CREATE FUNCTION matview_ch.json_member(document jsonb, path text) RETURNS jsonb
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_member';
COMMENT ON FUNCTION matview_ch.json_member IS 'the value at a path with points in it, unless an object';

CREATE FUNCTION matview_ch.float_extreme(a float8, b float8, is_greatest boolean) RETURNS float8
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN CASE WHEN a = 'NaN' OR b = 'NaN' THEN b WHEN is_greatest THEN greatest(a, b) ELSE least(a, b) END;
COMMENT ON FUNCTION matview_ch.float_extreme IS 'the greater or the lesser; the second if either is NaN';

CREATE FUNCTION matview_ch.bytes_reversed(bytes bytea) RETURNS bytea
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT coalesce(string_agg(substr(bytes, i, 1), ''), '') FROM generate_series(length(bytes), 1, -1) AS i);
COMMENT ON FUNCTION matview_ch.bytes_reversed IS 'the bytes from last to first';

CREATE FUNCTION matview_ch.json_path_types(document jsonb, type text) RETURNS jsonb
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_json_path_types';
COMMENT ON FUNCTION matview_ch.json_path_types IS 'each path, with the type that ClickHouse gives it';

CREATE FUNCTION matview_ch.interleaved(numbers numeric[]) RETURNS numeric
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT matview_ch.wrapped(bit_or((number >> i & 1) << i * cardinality(numbers) + n::integer - 1), 64, false)
			FROM (SELECT matview_ch.wrapped(e, 64, true)::bigint, n FROM unnest(numbers) WITH ORDINALITY AS u (e, n) OFFSET 0) AS q (number, n),
				generate_series(0, 64 / cardinality(numbers) - 1) AS i);
COMMENT ON FUNCTION matview_ch.interleaved IS 'the Morton code: a bit of each number in turn';

CREATE FUNCTION matview_ch.ulid(id uuid) RETURNS text
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT string_agg(substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', mod(div(number, 32::numeric ^ i), 32)::integer + 1, 1), '')
			FROM matview_ch.big_endian(uuid_send(id)) AS number, generate_series(25, 0, -1) AS i);
COMMENT ON FUNCTION matview_ch.ulid IS 'the UUID in the 26 characters of a ULID';
