-- Moving totals in, refusing writes, and what the monitoring views say of a view's running.

CREATE FUNCTION matview_ch.add_history(view regclass, totals text) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_add_history';
COMMENT ON FUNCTION matview_ch.add_history
	IS 'gives a live view that holds history the older totals that a query selects';

CREATE FUNCTION matview_ch.refuse_write() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_refuse_write';
COMMENT ON FUNCTION matview_ch.refuse_write IS 'internal: refuses a write to a view';

CREATE FUNCTION matview_ch.settings_of(relation regclass) RETURNS jsonb
	LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'matview_ch_settings_of';
COMMENT ON FUNCTION matview_ch.settings_of IS 'internal: the settings that a view runs under';

CREATE FUNCTION matview_ch.toll_of(relation regclass, OUT blocks bigint, OUT milliseconds float8)
	LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'matview_ch_toll_of';
COMMENT ON FUNCTION matview_ch.toll_of IS 'internal: what a view has cost its writers';

