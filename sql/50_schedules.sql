-- Schedules.

CREATE FUNCTION matview_ch.next_refresh(refresh text, after timestamptz DEFAULT now())
	RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_next_refresh';
COMMENT ON FUNCTION matview_ch.next_refresh
	IS 'the slot of a refresh clause that follows a time, without randomization';

