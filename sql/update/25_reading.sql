-- What a live view is read through.

CREATE FUNCTION matview_ch.has_expired(anyelement, delay interval, zone text) RETURNS boolean
	LANGUAGE c STABLE PARALLEL SAFE SUPPORT matview_ch.has_unmerged_support
	AS 'MODULE_PATHNAME', 'matview_ch_has_expired';
COMMENT ON FUNCTION matview_ch.has_expired IS 'internal: whether a time and a delay have passed';

CREATE FUNCTION matview_ch.check_pass(matview_ch.key_set) RETURNS boolean
	LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'matview_ch_check_pass';
COMMENT ON FUNCTION matview_ch.check_pass
	IS 'internal: refuses a call of a helper that does not come from its view';
