-- What definitions and sources refer to.  None of it is for calling by hand.

CREATE FUNCTION matview_ch.seal() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_seal';
COMMENT ON FUNCTION matview_ch.seal() IS 'internal: marks a definition as complete';

CREATE FUNCTION matview_ch.watched(source regclass) RETURNS regclass
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN source;
COMMENT ON FUNCTION matview_ch.watched(regclass) IS 'internal: names the source in a definition';

CREATE FUNCTION matview_ch.capture() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_capture';
COMMENT ON FUNCTION matview_ch.capture() IS 'internal: passes a table''s changes to its views';

CREATE FUNCTION matview_ch.guard_storage() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_guard_storage';
COMMENT ON FUNCTION matview_ch.guard_storage()
	IS 'internal: notices when a view''s own tables are written from outside';

CREATE FUNCTION matview_ch.counted() RETURNS trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_counted';
COMMENT ON FUNCTION matview_ch.counted()
	IS 'internal: says which views have the rows of a detached partition';

CREATE FUNCTION matview_ch.timeless(text) RETURNS text
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timeless';
COMMENT ON FUNCTION matview_ch.timeless IS 'internal: refuses text that names the clock';

CREATE FUNCTION matview_ch.check_known(is_unknown boolean) RETURNS boolean
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_check_known';
COMMENT ON FUNCTION matview_ch.check_known
	IS 'internal: refuses to choose or rank groups by a measure that history cannot supply';

CREATE FUNCTION matview_ch.unbroken(gaps regclass) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_unbroken';
COMMENT ON FUNCTION matview_ch.unbroken IS 'internal: refuses to read a view that has missed changes';

CREATE FUNCTION matview_ch.grant_commands(rel regclass, columns name[]) RETURNS SETOF text
	LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
	SELECT format('GRANT %s %s ON %s TO %s %s', g.privilege_type, o.column_list, rel,
				  CASE WHEN g.grantee = 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END,
				  CASE WHEN g.is_grantable THEN 'WITH GRANT OPTION' END)
	FROM (SELECT relacl, NULL FROM pg_class WHERE oid = rel
		  UNION ALL
		  SELECT attacl, format('(%I)', attname) FROM pg_attribute
		  WHERE attrelid = rel AND attname = ANY (columns)) AS o (acl, column_list),
		 aclexplode(o.acl) AS g;
END;
COMMENT ON FUNCTION matview_ch.grant_commands(regclass, name[])
	IS 'internal: the commands that would repeat a relation''s grants';

CREATE FUNCTION matview_ch.follow_ddl() RETURNS event_trigger
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_follow_ddl';
COMMENT ON FUNCTION matview_ch.follow_ddl()
	IS 'internal: follows drops, renames and changes of partitions';

