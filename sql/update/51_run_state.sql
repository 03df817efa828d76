-- Jobs and their run state.

CREATE FUNCTION matview_ch.guard_table() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_guard_table';
COMMENT ON FUNCTION matview_ch.guard_table
	IS 'internal: lets only its owner write a table of the extension';

CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch.run_positions
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch.run_positions ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch.run_commands
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch.run_commands ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch.run_outcomes
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch.run_outcomes ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch.run_log
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch.run_log ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch.swap_files
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch.swap_files ENABLE ALWAYS TRIGGER guard;

-- Until now, a member of pg_write_all_data could list any file here.
DELETE FROM matview_ch.swap_files;

ALTER TABLE matview_ch.run_positions SET (vacuum_truncate = off);
ALTER TABLE matview_ch.run_commands SET (vacuum_truncate = off);
ALTER TABLE matview_ch.run_outcomes SET (vacuum_truncate = off);
ALTER TABLE matview_ch.run_log SET (vacuum_truncate = off);

CREATE SCHEMA matview_ch_run;
GRANT USAGE ON SCHEMA matview_ch_run TO PUBLIC;
COMMENT ON SCHEMA matview_ch_run IS 'internal: the tables of matview_ch';
ALTER TABLE matview_ch.run_positions SET SCHEMA matview_ch_run;
COMMENT ON TABLE matview_ch.run_commands IS 'internal: stops (s), queued refreshes (r) and restores (d)';
ALTER TABLE matview_ch.run_commands SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.run_outcomes SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.run_log SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.swap_files SET SCHEMA matview_ch_run;
