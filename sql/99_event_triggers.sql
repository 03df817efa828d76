-- Last, so that they do not fire for the rest of this script.  They must also
-- fire under session_replication_role = replica.
CREATE EVENT TRIGGER matview_ch_ddl_start ON ddl_command_start
	EXECUTE FUNCTION matview_ch.follow_ddl();
CREATE EVENT TRIGGER matview_ch_ddl_end ON ddl_command_end
	EXECUTE FUNCTION matview_ch.follow_ddl();
ALTER EVENT TRIGGER matview_ch_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER matview_ch_ddl_end ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER matview_ch_ddl_start IS 'prepares views for DDL on them or their tables';
COMMENT ON EVENT TRIGGER matview_ch_ddl_end IS 'makes views follow DDL on them or their tables';
