-- The type of DateTime64(7) to (9).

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

COMMENT ON CAST (matview_ch.timestamp_ns AS timestamptz) IS 'cuts to microseconds';
COMMENT ON CAST (timestamptz AS matview_ch.timestamp_ns) IS 'the same instant';
COMMENT ON CAST (matview_ch.timestamp_ns AS bigint) IS 'nanoseconds since 1970';
COMMENT ON CAST (bigint AS matview_ch.timestamp_ns) IS 'from nanoseconds since 1970';
COMMENT ON OPERATOR CLASS matview_ch.timestamp_ns_ops USING btree IS 'as for bigint';
COMMENT ON OPERATOR CLASS matview_ch.timestamp_ns_ops USING hash IS 'as for bigint';
COMMENT ON OPERATOR FAMILY matview_ch.timestamp_ns_ops USING btree IS 'as for bigint';
COMMENT ON OPERATOR FAMILY matview_ch.timestamp_ns_ops USING hash IS 'as for bigint';
