-- Moving and widening totals, refusing writes, and more for the monitoring views.

CREATE FUNCTION matview_ch.add_history(view regclass, totals text) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_add_history';
COMMENT ON FUNCTION matview_ch.add_history
	IS 'gives a live view that holds history the older totals that a query selects';

CREATE FUNCTION matview_ch.refuse_write() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_refuse_write';
COMMENT ON FUNCTION matview_ch.refuse_write IS 'internal: refuses a write to a view';

CREATE FUNCTION matview_ch.sources_of(relation regclass) RETURNS regclass[]
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_sources_of';
COMMENT ON FUNCTION matview_ch.sources_of IS 'internal: the relations that a view''s query names';

CREATE FUNCTION matview_ch.query_of(relation regclass) RETURNS text
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_query_of';
COMMENT ON FUNCTION matview_ch.query_of IS 'internal: the text of a view''s query';

CREATE FUNCTION matview_ch.settings_of(relation regclass) RETURNS jsonb
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_settings_of';
COMMENT ON FUNCTION matview_ch.settings_of IS 'internal: the settings that a view runs under';

CREATE FUNCTION matview_ch.toll_of(relation regclass, OUT blocks bigint, OUT milliseconds float8)
	LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'matview_ch_toll_of';
COMMENT ON FUNCTION matview_ch.toll_of IS 'internal: what a view has cost its writers';

-- So that the states in a view's history can follow an integer column that is widened.
DO $do$
DECLARE
	narrow text;
	wide text;
BEGIN
	FOR narrow, wide IN
		SELECT a || suffix, b || suffix
		FROM (VALUES ('int2', 'int4'), ('int2', 'int8'), ('int4', 'int8')) AS pair (a, b),
			 unnest(ARRAY['_state', '_array_state']) AS suffix
	LOOP
		EXECUTE format($$
			CREATE FUNCTION matview_ch._%2$s_widen(matview_ch.%1$s) RETURNS matview_ch.%2$s
				AS 'MODULE_PATHNAME', 'state_widen' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
			CREATE CAST (matview_ch.%1$s AS matview_ch.%2$s)
				WITH FUNCTION matview_ch._%2$s_widen(matview_ch.%1$s);
			COMMENT ON FUNCTION matview_ch._%2$s_widen(matview_ch.%1$s) IS 'widen the integers of a state';
			COMMENT ON CAST (matview_ch.%1$s AS matview_ch.%2$s) IS 'widens the integers of a state';
			$$, narrow, wide);
	END LOOP;
END
$do$;

