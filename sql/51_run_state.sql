-- Run state.  Rows name their view, so that they outlive a dump, and are written
-- only by the library.  No index is unique: a restore or a subscription that
-- brings a second row for a view must not fail.

-- Apart from the functions, since schema tools take any table on the search_path for the user's.
CREATE SCHEMA matview_ch_run;
GRANT USAGE ON SCHEMA matview_ch_run TO PUBLIC;
COMMENT ON SCHEMA matview_ch_run IS 'internal: the tables of matview_ch';

-- pg_dump carries these two, so whoever dumps must be able to read them.

CREATE TABLE matview_ch_run.run_positions (
	schema_name name NOT NULL,
	view_name name NOT NULL,
	done timestamptz NOT NULL,
	jitter float8 NOT NULL,
	unmet_since timestamptz NOT NULL,
	retry bigint NOT NULL,
	retry_time timestamptz NOT NULL,
	filled boolean NOT NULL,
	success_id bigint NOT NULL,
	success_start timestamptz NOT NULL,
	success_end timestamptz NOT NULL,
	seen bigint[] NOT NULL,
	fresh_since timestamptz NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX run_positions_key ON matview_ch_run.run_positions (schema_name, view_name);
COMMENT ON TABLE matview_ch_run.run_positions IS 'internal: where each view stands in its schedule';

CREATE TABLE matview_ch_run.run_commands (
	schema_name name NOT NULL,
	view_name name NOT NULL,
	command "char" NOT NULL,
	issued timestamptz NOT NULL
);
CREATE INDEX run_commands_key ON matview_ch_run.run_commands (schema_name, view_name);
COMMENT ON TABLE matview_ch_run.run_commands IS 'internal: stops (s), queued refreshes (r) and restores (d)';

SELECT pg_extension_config_dump('matview_ch_run.run_positions', '');
SELECT pg_extension_config_dump('matview_ch_run.run_commands', '');
GRANT SELECT ON matview_ch_run.run_positions, matview_ch_run.run_commands TO PUBLIC;

-- These two hold error texts, so they are private, and no schedule depends on them.

CREATE TABLE matview_ch_run.run_outcomes (
	schema_name name NOT NULL,
	view_name name NOT NULL,
	job "char" NOT NULL,
	log_id bigint NOT NULL,
	start_time timestamptz NOT NULL,
	end_time timestamptz NOT NULL,
	sqlstate text,
	exception text,
	read_rows bigint NOT NULL,
	total_rows bigint NOT NULL,
	written_rows bigint NOT NULL,
	complete boolean NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX run_outcomes_key ON matview_ch_run.run_outcomes (schema_name, view_name);
COMMENT ON TABLE matview_ch_run.run_outcomes
	IS 'internal: the last refresh (r), merge (m) and expiry (e) of each relation';

CREATE TABLE matview_ch_run.run_log (
	log_id bigint NOT NULL,
	end_time timestamptz NOT NULL,
	start_time timestamptz NOT NULL,
	cause text NOT NULL,
	retry bigint NOT NULL,
	method text,
	exception text,
	read_rows bigint NOT NULL,
	written_rows bigint NOT NULL,
	pid integer NOT NULL
);
CREATE INDEX run_log_key ON matview_ch_run.run_log (log_id, end_time);
COMMENT ON TABLE matview_ch_run.run_log IS 'internal: the rows of refresh_history';

-- A publication FOR ALL TABLES includes them.
ALTER TABLE matview_ch_run.run_positions REPLICA IDENTITY FULL;
ALTER TABLE matview_ch_run.run_commands REPLICA IDENTITY FULL;
ALTER TABLE matview_ch_run.run_outcomes REPLICA IDENTITY FULL;
ALTER TABLE matview_ch_run.run_log REPLICA IDENTITY FULL;

-- VACUUM's truncation would cancel a standby's readers of the monitoring views.
ALTER TABLE matview_ch_run.run_positions SET (vacuum_truncate = off);
ALTER TABLE matview_ch_run.run_commands SET (vacuum_truncate = off);
ALTER TABLE matview_ch_run.run_outcomes SET (vacuum_truncate = off);
ALTER TABLE matview_ch_run.run_log SET (vacuum_truncate = off);

-- No REVOKE keeps pg_write_all_data out, and row-level security would stop pg_dump.
CREATE FUNCTION matview_ch.guard_table() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_guard_table';
COMMENT ON FUNCTION matview_ch.guard_table
	IS 'internal: lets only its owner write a table of the extension';

CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch_run.run_positions
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch_run.run_positions ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch_run.run_commands
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch_run.run_commands ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch_run.run_outcomes
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch_run.run_outcomes ENABLE ALWAYS TRIGGER guard;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch_run.run_log
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch_run.run_log ENABLE ALWAYS TRIGGER guard;

