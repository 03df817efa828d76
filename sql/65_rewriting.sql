-- Queries that use live views by themselves.

CREATE FUNCTION matview_ch.bucket_bound(
	bound timestamptz, strategy bigint, months bigint, width bigint, origin bigint, zone text)
	RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_bucket_bound';
COMMENT ON FUNCTION matview_ch.bucket_bound(timestamptz, bigint, bigint, bigint, bigint, text)
	IS 'internal: a bound of a range, moved inwards to the nearest bucket';

CREATE FUNCTION matview_ch.bucket_bound(
	bound timestamp, strategy bigint, months bigint, width bigint, origin bigint, zone text)
	RETURNS timestamp
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_bucket_bound';
COMMENT ON FUNCTION matview_ch.bucket_bound(timestamp, bigint, bigint, bigint, bigint, text)
	IS 'internal: a bound of a range, moved inwards to the nearest bucket';

CREATE FUNCTION matview_ch.near_bound(bound anyelement, upwards boolean) RETURNS anyelement
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_near_bound';
COMMENT ON FUNCTION matview_ch.near_bound
	IS 'internal: the nearest date or timestamp, in one direction, that any time zone can show';

CREATE FUNCTION matview_ch.explain_statement(query text, author regrole)
	RETURNS TABLE (topic text, detail text)
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_explain_statement';
COMMENT ON FUNCTION matview_ch.explain_statement
	IS 'internal: why a role''s query, which may have parameters, uses no view, and the view that it would';

-- pg_stat_statements puts a parameter in the place of every constant, also where the grammar takes
-- none.  A unit of time is taken to be one that the text still has, or else the hour.
CREATE FUNCTION matview_ch.proposals_for(query text, author regrole) RETURNS SETOF text
	LANGUAGE plpgsql STRICT AS $$
DECLARE
	unit text := coalesce((pg_catalog.regexp_match(query, 'date_trunc\s*\(\s*(''\w+'')', 'i'))[1], '''hour''');
BEGIN
	query := pg_catalog.regexp_replace(query, '(date_trunc\s*\(\s*)\$\d+', '\1' || unit, 'gi');
	query := pg_catalog.regexp_replace(query, '((?:extract|date_part)\s*\(\s*)\$\d+', '\1''hour''', 'gi');
	query := pg_catalog.regexp_replace(query, '\m(interval|date|timestamptz|timestamp)\s+(\$\d+)', '\2::\1', 'gi');
	RETURN QUERY SELECT detail FROM matview_ch.explain_statement(query, author) WHERE topic = 'proposal';
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported
	OR invalid_schema_name THEN
	RETURN;
END $$;
COMMENT ON FUNCTION matview_ch.proposals_for
	IS 'internal: the statements that create the views which a query of pg_stat_statements lacks';

CREATE FUNCTION matview_ch.costly_queries()
	RETURNS TABLE (queryid bigint, "role" regrole, query text, calls bigint, total_exec_time float8)
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	home regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'pg_stat_statements');
BEGIN
	IF home IS NOT NULL THEN
		RETURN QUERY EXECUTE format($q$
			SELECT queryid, userid::regrole, min(query), sum(calls)::bigint, sum(total_exec_time)
			FROM %s.pg_stat_statements
			WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
			  AND userid IN (SELECT oid FROM pg_roles WHERE pg_has_role(oid, 'USAGE')) AND query ~* '\mselect\M'
			GROUP BY 1, 2 ORDER BY 5 DESC LIMIT 500$q$, home);
	END IF;
END $$;
COMMENT ON FUNCTION matview_ch.costly_queries
	IS 'internal: the costliest queries of the roles whose privileges the caller has, by pg_stat_statements';

CREATE VIEW matview_ch.proposed_views AS
SELECT costly.*, statement
FROM matview_ch.costly_queries() AS costly,
	 matview_ch.proposals_for(costly.query, costly.role) AS statement
ORDER BY costly.total_exec_time DESC;
COMMENT ON VIEW matview_ch.proposed_views
	IS 'the costliest queries that a new live view would serve, each with the statement that creates it';
GRANT SELECT ON matview_ch.proposed_views TO PUBLIC;
