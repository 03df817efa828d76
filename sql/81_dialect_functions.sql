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
