-- The event triggers leave DDL alone where there is no view.
CREATE TABLE parent (a int) PARTITION BY RANGE (a);
CREATE TABLE child PARTITION OF parent FOR VALUES FROM (0) TO (10);
CREATE INDEX ON parent (a);
ALTER TABLE parent DETACH PARTITION child;
ALTER TABLE child RENAME TO renamed;
ALTER TABLE parent ATTACH PARTITION renamed FOR VALUES FROM (0) TO (10);
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid IN ('parent'::regclass, 'renamed'::regclass);
DROP TABLE parent;
DROP TABLE IF EXISTS absent, no_schema.absent;
