-- What a live view's query calls.  None of it is for calling by hand.
-- has_unmerged() and the sets of keys are for views that release 0.1.0 made.

CREATE TYPE matview_ch.key_set;
CREATE FUNCTION matview_ch.key_set_in(cstring) RETURNS matview_ch.key_set
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_key_set_in';
CREATE FUNCTION matview_ch.key_set_out(matview_ch.key_set) RETURNS cstring
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_key_set_out';
CREATE TYPE matview_ch.key_set (
	input = matview_ch.key_set_in, output = matview_ch.key_set_out,
	internallength = variable, alignment = double, storage = plain);
COMMENT ON TYPE matview_ch.key_set IS 'internal: the keys in a live view''s inbox';
COMMENT ON FUNCTION matview_ch.key_set_in IS 'internal: refuses input';
COMMENT ON FUNCTION matview_ch.key_set_out IS 'internal: refuses output';

CREATE FUNCTION matview_ch.has_unmerged_support(internal) RETURNS internal
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
	AS 'MODULE_PATHNAME', 'matview_ch_has_unmerged_support';
COMMENT ON FUNCTION matview_ch.has_unmerged_support IS 'internal: planner support for has_unmerged';

-- Its low cost has it tested first, so that a reader's own conditions never see,
-- and never fail on, a total that is out of date.
CREATE FUNCTION matview_ch.has_unmerged(matview_ch.key_set, VARIADIC "any") RETURNS boolean
	LANGUAGE c STABLE PARALLEL SAFE COST 0.5 SUPPORT matview_ch.has_unmerged_support
	AS 'MODULE_PATHNAME', 'matview_ch_has_unmerged';
COMMENT ON FUNCTION matview_ch.has_unmerged IS 'internal: whether a key is in the set';

CREATE FUNCTION matview_ch.has_expired(anyelement, delay interval, zone text) RETURNS boolean
	LANGUAGE c STABLE PARALLEL SAFE SUPPORT matview_ch.has_unmerged_support
	AS 'MODULE_PATHNAME', 'matview_ch_has_expired';
COMMENT ON FUNCTION matview_ch.has_expired IS 'internal: whether a time and a delay have passed';

CREATE FUNCTION matview_ch.check_pass(matview_ch.key_set) RETURNS boolean
	LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'matview_ch_check_pass';
COMMENT ON FUNCTION matview_ch.check_pass
	IS 'internal: refuses a call of a helper that does not come from its view';

CREATE FUNCTION matview_ch.pending_handler() RETURNS fdw_handler
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_pending_handler';
COMMENT ON FUNCTION matview_ch.pending_handler IS 'internal: handler of the wrapper matview_ch';

CREATE FOREIGN DATA WRAPPER matview_ch HANDLER matview_ch.pending_handler;
COMMENT ON FOREIGN DATA WRAPPER matview_ch IS 'internal: merges a live view''s inbox for a reader';
CREATE SERVER matview_ch FOREIGN DATA WRAPPER matview_ch;
COMMENT ON SERVER matview_ch IS 'internal: merges a live view''s inbox for a reader';
GRANT USAGE ON FOREIGN SERVER matview_ch TO PUBLIC;

CREATE FUNCTION matview_ch.without_workers() RETURNS boolean
	LANGUAGE sql STABLE PARALLEL UNSAFE RETURN true;
COMMENT ON FUNCTION matview_ch.without_workers
	IS 'internal: keeps a query from running in parallel';

CREATE FUNCTION matview_ch.copies(first bigint, last bigint) RETURNS SETOF bigint
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS 'generate_series_int8';
COMMENT ON FUNCTION matview_ch.copies IS 'internal: generate_series, expected to give one row';

-- The digits are those of core's variance and stddev, which round a root to the variance's scale.
CREATE FUNCTION matview_ch.variance_of(n numeric, total numeric, squares numeric, sample boolean,
									   root boolean) RETURNS numeric
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
	SELECT CASE WHEN NOT root OR variance = 'NaN' THEN variance
				ELSE round(sqrt(round(variance, scale(variance) + 20)), scale(variance)) END
	FROM (SELECT CASE WHEN n <= sample::int THEN NULL
					  WHEN n * squares - total * total <= 0 THEN 0
					  ELSE (n * squares - total * total) / (n * (n - sample::int)) END) AS v (variance);
END;
COMMENT ON FUNCTION matview_ch.variance_of
	IS 'internal: a variance or standard deviation from exact sums';
