-- The names under which a dump of format 1 loads its run state.

CREATE FUNCTION matview_ch.load_run_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE pg_catalog.format('INSERT INTO matview_ch_run.%I SELECT ($1).*', TG_TABLE_NAME) USING NEW;
	RETURN NEW;
END $$;
COMMENT ON FUNCTION matview_ch.load_run_state IS 'internal: passes on a row of a dump of format 1';

CREATE VIEW matview_ch.run_positions WITH (security_invoker) AS TABLE matview_ch_run.run_positions;
CREATE TRIGGER load INSTEAD OF INSERT ON matview_ch.run_positions
	FOR EACH ROW EXECUTE FUNCTION matview_ch.load_run_state();
COMMENT ON VIEW matview_ch.run_positions IS 'internal: for dumps of format 1';

CREATE VIEW matview_ch.run_commands WITH (security_invoker) AS TABLE matview_ch_run.run_commands;
CREATE TRIGGER load INSTEAD OF INSERT ON matview_ch.run_commands
	FOR EACH ROW EXECUTE FUNCTION matview_ch.load_run_state();
COMMENT ON VIEW matview_ch.run_commands IS 'internal: for dumps of format 1';
