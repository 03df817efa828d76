-- Even a role that may write every table cannot steer others' jobs, or have a file removed.
SET search_path = public, matview_ch;
CREATE ROLE regress_writer IN ROLE pg_write_all_data, pg_read_all_data;
GRANT SET ON PARAMETER session_replication_role TO regress_writer;
SELECT create_view('batches', 'SELECT 1 AS n', refresh => 'EVERY 1 YEAR APPEND');
SELECT stop_view('batches');

SET ROLE regress_writer;
INSERT INTO matview_ch_run.run_commands VALUES ('public', 'batches', 'r', now());
\set VERBOSITY terse
UPDATE matview_ch_run.run_positions SET done = '-infinity';
UPDATE matview_ch_run.run_outcomes SET view_name = 'mine';
UPDATE matview_ch_run.run_log SET exception = 'forged';
INSERT INTO matview_ch_run.swap_files VALUES (0, 0, 0);
SET session_replication_role = replica;
INSERT INTO matview_ch_run.swap_files VALUES (0, 0, 0);
RESET session_replication_role;

-- A test suite that empties every table meets no error, and removes nothing.
DELETE FROM matview_ch_run.run_commands;
DELETE FROM matview_ch_run.run_positions;
SELECT status, last_success_time IS NOT NULL AS has_run FROM view_refreshes;
RESET ROLE;

-- No shared catalog is waste, whoever says so.
INSERT INTO matview_ch_run.swap_files
SELECT system_identifier, reltablespace, pg_relation_filenode(oid)
FROM pg_control_system(), pg_class WHERE relname = 'pg_shdescription';
SELECT refresh_view('batches');
SELECT pg_relation_size('pg_shdescription') > 0 AS is_there;
DELETE FROM matview_ch_run.swap_files;

DROP VIEW batches;
DROP OWNED BY regress_writer;
DROP ROLE regress_writer;
