-- A refresh removes the files that swap_files lists, but only if they are waste.
CREATE TABLE in_use AS SELECT 1 AS kept;
SELECT matview_ch.create_view('sweeper', 'TABLE in_use', refresh => 'MANUAL');
CREATE VIEW here AS
SELECT system_identifier, dattablespace FROM pg_control_system(), pg_database WHERE datname = current_database();

-- A file that no relation has
SELECT current_setting('data_directory') || '/' ||
       regexp_replace(pg_relation_filepath('in_use'), '\d+$', '4000000000') AS stray \gset
COPY (SELECT WHERE false) TO :'stray';

-- Another cluster's file of that number, as after an upgrade, is not this one.
INSERT INTO matview_ch_run.swap_files SELECT system_identifier # 1, dattablespace, 4000000000 FROM here;
SELECT matview_ch.refresh_view('sweeper');
SELECT (pg_stat_file(:'stray', true)).size IS NOT NULL AS file_exists, count(*) AS listed FROM matview_ch_run.swap_files;

INSERT INTO matview_ch_run.swap_files
SELECT here.*, filenode FROM here, (VALUES (4000000000::oid), (pg_relation_filenode('in_use'))) AS f (filenode);
SELECT matview_ch.refresh_view('sweeper');
CHECKPOINT;
SELECT (pg_stat_file(:'stray', true)).size IS NOT NULL AS file_exists, count(*) AS listed FROM matview_ch_run.swap_files;
TABLE in_use;
DELETE FROM matview_ch_run.swap_files;

-- The library does not read a table whose columns are those of another version.
BEGIN;
ALTER TABLE matview_ch_run.swap_files ADD later int;
SELECT matview_ch.refresh_view('sweeper');
ROLLBACK;
BEGIN;
ALTER TABLE matview_ch_run.run_positions ADD later int;
SELECT matview_ch.refresh_view('sweeper');
ROLLBACK;

DROP VIEW sweeper, here;
DROP TABLE in_use;
