-- The types of aggregate states: <t>_state for a result of type t, and
-- <t>_array_state for an array of t.  src/aggregate/value.c lists the same types.

CREATE FUNCTION matview_ch._merge(internal, bytea) RETURNS internal
	AS 'MODULE_PATHNAME', 'state_merge_any' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION matview_ch._merge IS 'aggregate transition function';

CREATE FUNCTION matview_ch._combine(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'state_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION matview_ch._combine IS 'aggregate combine function';

CREATE FUNCTION matview_ch._serialize(internal) RETURNS bytea
	AS 'MODULE_PATHNAME', 'state_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION matview_ch._serialize IS 'aggregate serial function';

CREATE FUNCTION matview_ch._deserialize(bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'state_deserialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION matview_ch._deserialize IS 'aggregate deserial function';

CREATE FUNCTION matview_ch.state_kind(state bytea) RETURNS text
	AS 'MODULE_PATHNAME', 'state_kind' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION matview_ch.state_kind IS 'the aggregate that a state belongs to';

-- The implicit cast to bytea lends a state bytea's equality and operator
-- classes, without which logical replication could not find a row that has one.
DO $do$
DECLARE
	element text;
	is_array boolean;
BEGIN
	FOREACH element IN ARRAY '{bool, int2, int4, int8, float4, float8, numeric, money, text, bpchar,
		bytea, date, time, timestamp, timestamptz, interval, uuid, inet, jsonb}'::text[]
	LOOP
		FOREACH is_array IN ARRAY ARRAY[false, true] LOOP
			EXECUTE format($$
				CREATE TYPE matview_ch.%1$s;
				CREATE FUNCTION matview_ch._%1$s_in(cstring) RETURNS matview_ch.%1$s
					AS 'MODULE_PATHNAME', 'state_in' %4$s;
				CREATE FUNCTION matview_ch._%1$s_out(matview_ch.%1$s) RETURNS cstring
					AS 'MODULE_PATHNAME', 'state_out' %4$s;
				CREATE FUNCTION matview_ch._%1$s_recv(internal) RETURNS matview_ch.%1$s
					AS 'MODULE_PATHNAME', 'state_recv' %4$s;
				CREATE FUNCTION matview_ch._%1$s_send(matview_ch.%1$s) RETURNS bytea
					AS 'MODULE_PATHNAME', 'state_send' %4$s;
				CREATE TYPE matview_ch.%1$s (
					INPUT = matview_ch._%1$s_in, OUTPUT = matview_ch._%1$s_out,
					RECEIVE = matview_ch._%1$s_recv, SEND = matview_ch._%1$s_send,
					STORAGE = external, COLLATABLE = %3$L);

				CREATE FUNCTION matview_ch._%1$s_from(bytea) RETURNS matview_ch.%1$s
					AS 'MODULE_PATHNAME', 'state_from_bytea' %4$s;
				CREATE CAST (bytea AS matview_ch.%1$s)
					WITH FUNCTION matview_ch._%1$s_from AS ASSIGNMENT;
				CREATE CAST (matview_ch.%1$s AS bytea) WITHOUT FUNCTION AS IMPLICIT;
				COMMENT ON CAST (bytea AS matview_ch.%1$s) IS 'checks the bytes of a state';
				COMMENT ON CAST (matview_ch.%1$s AS bytea) IS 'the bytes of a state';

				CREATE FUNCTION matview_ch.finalizeAggregation(matview_ch.%1$s) RETURNS %2$s
					AS 'MODULE_PATHNAME', 'state_finalize' %4$s;
				CREATE FUNCTION matview_ch._%1$s_finish(internal) RETURNS %2$s
					AS 'MODULE_PATHNAME', 'state_finish' LANGUAGE c IMMUTABLE PARALLEL SAFE;
				CREATE FUNCTION matview_ch._%1$s_write(internal) RETURNS matview_ch.%1$s
					AS 'MODULE_PATHNAME', 'state_write' LANGUAGE c IMMUTABLE PARALLEL SAFE;
				CREATE AGGREGATE matview_ch.merge_states(matview_ch.%1$s) (
					STYPE = internal, SSPACE = 256, SFUNC = matview_ch._merge,
					FINALFUNC = matview_ch._%1$s_write, COMBINEFUNC = matview_ch._combine,
					SERIALFUNC = matview_ch._serialize, DESERIALFUNC = matview_ch._deserialize,
					PARALLEL = SAFE);

				COMMENT ON TYPE matview_ch.%1$s IS 'state of an aggregate that returns %2$s';
				COMMENT ON FUNCTION matview_ch._%1$s_in IS 'I/O';
				COMMENT ON FUNCTION matview_ch._%1$s_out IS 'I/O';
				COMMENT ON FUNCTION matview_ch._%1$s_recv IS 'I/O';
				COMMENT ON FUNCTION matview_ch._%1$s_send IS 'I/O';
				COMMENT ON FUNCTION matview_ch._%1$s_from IS 'check bytes and make them a state';
				COMMENT ON FUNCTION matview_ch._%1$s_finish IS 'aggregate final function';
				COMMENT ON FUNCTION matview_ch._%1$s_write IS 'aggregate final function';
				COMMENT ON FUNCTION matview_ch.finalizeAggregation(matview_ch.%1$s)
					IS 'the result of a single state';
				COMMENT ON AGGREGATE matview_ch.merge_states(matview_ch.%1$s)
					IS 'merge states of one kind, whichever it is, into a state';
				$$,
				element || CASE WHEN is_array THEN '_array_state' ELSE '_state' END,
				element || CASE WHEN is_array THEN '[]' ELSE '' END,
				(element IN ('text', 'bpchar'))::text,
				'LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE');
		END LOOP;
	END LOOP;
END
$do$;

