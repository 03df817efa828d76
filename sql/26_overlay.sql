-- What live views and state tables are read through: see src/overlay/overlay.h.

CREATE FUNCTION matview_ch.overlaid_support(internal) RETURNS internal
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_overlaid_support';
COMMENT ON FUNCTION matview_ch.overlaid_support IS 'internal: planner support for overlaid';

CREATE FUNCTION matview_ch.overlaid(provider text, VARIADIC keys "any") RETURNS boolean
	LANGUAGE c STABLE PARALLEL SAFE SUPPORT matview_ch.overlaid_support
	AS 'MODULE_PATHNAME', 'matview_ch_overlaid';
COMMENT ON FUNCTION matview_ch.overlaid IS 'internal: has a table read as if it were merged';

CREATE FUNCTION matview_ch.mean_of(total bigint, count bigint) RETURNS numeric
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_mean_of';
COMMENT ON FUNCTION matview_ch.mean_of IS 'internal: total::numeric / count, but sooner';
