\echo Use "ALTER EXTENSION matview_ch UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

-- Aggregates and their states.

-- Views and state tables.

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

CREATE FUNCTION matview_ch.was_updated(oid, tid) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10 AS 'MODULE_PATHNAME', 'matview_ch_was_updated';
COMMENT ON FUNCTION matview_ch.was_updated IS 'internal: whether an UPDATE wrote this version of a row';

-- ClickHouse's dialect.

-- What users have stored.  This comes last, since it needs all of the above.

DO $$
DECLARE
	storage regclass;
BEGIN
	FOR storage IN
		SELECT part.oid
		FROM pg_trigger AS seal
			JOIN pg_class AS definition ON definition.oid = seal.tgrelid
			JOIN pg_class AS part USING (relnamespace, relowner)
		WHERE seal.tgname = 'matview_ch_seal' AND part.relkind = 'r'
			AND definition.relname = regexp_replace(part.relname, '_(rows|inbox)$', '_definition')
	LOOP
		EXECUTE format('ALTER TABLE %s SET (vacuum_truncate = off, toast.vacuum_truncate = off)', storage);
	END LOOP;
END $$;
