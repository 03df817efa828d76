-- Refreshing.

-- Written only by the library, and not dumped.  See src/refreshable/orphans.c.
CREATE TABLE matview_ch_run.swap_files (
	system_identifier bigint NOT NULL,
	tablespace oid NOT NULL,
	filenode oid NOT NULL
) USING heap;
ALTER TABLE matview_ch_run.swap_files REPLICA IDENTITY FULL;
COMMENT ON TABLE matview_ch_run.swap_files IS 'internal: the files of swaps that have not committed';

CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON matview_ch_run.swap_files
	FOR EACH ROW EXECUTE FUNCTION matview_ch.guard_table();
ALTER TABLE matview_ch_run.swap_files ENABLE ALWAYS TRIGGER guard;

CREATE FUNCTION matview_ch.was_updated(oid, tid) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10 AS 'MODULE_PATHNAME', 'matview_ch_was_updated';
COMMENT ON FUNCTION matview_ch.was_updated IS 'internal: whether an UPDATE wrote this version of a row';

