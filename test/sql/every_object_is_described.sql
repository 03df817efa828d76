-- \df+, \dv+ and their kin explain everything that the extension installs.
CREATE TEMP VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS object
FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'matview_ch');

SELECT count(*) > 100 AS members_are_found FROM members;

-- Array and row types come with another object.
SELECT object AS has_no_comment FROM members
WHERE obj_description(objid, classid::regclass::name) IS NULL
  AND (classid, objid) NOT IN (SELECT tableoid, typarray FROM pg_type
							   UNION ALL SELECT 'pg_type'::regclass, reltype FROM pg_class)
ORDER BY 1;

-- Whatever is immutable can run in a parallel worker; the label is easy to forget.
SELECT object AS immutable_but_parallel_unsafe
FROM members JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
WHERE provolatile = 'i' AND proparallel = 'u'
ORDER BY 1;

-- Schema tools take a table on the search_path for the user's, and offer to drop it.
SELECT relname AS table_beside_the_functions FROM pg_class
WHERE relnamespace = 'matview_ch'::regnamespace AND relkind IN ('r', 'p', 'f');

DROP VIEW members;
