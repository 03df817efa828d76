-- How a live view is kept.

CREATE FUNCTION matview_ch.explain_view(query text) RETURNS TABLE (topic text, detail text)
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_explain_view';
COMMENT ON FUNCTION matview_ch.explain_view(text)
	IS 'how a query would be kept as a live view, or how the view of that name is';

CREATE FUNCTION matview_ch.explain_view(view regclass) RETURNS TABLE (topic text, detail text)
	LANGUAGE sql STRICT
BEGIN ATOMIC
	SELECT * FROM matview_ch.explain_view(view::text);
END;
COMMENT ON FUNCTION matview_ch.explain_view(regclass) IS 'how a live view is kept';

CREATE FUNCTION matview_ch.plan_of(relation regclass) RETURNS text
	LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'matview_ch_plan_of';
COMMENT ON FUNCTION matview_ch.plan_of IS 'internal: the name of a live view''s plan';

CREATE FUNCTION matview_ch.groups_to_recompute(relation regclass) RETURNS bigint
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_groups_to_recompute';
COMMENT ON FUNCTION matview_ch.groups_to_recompute
	IS 'internal: the groups or slices that a read would compute from the tables';

