\echo Use "ALTER EXTENSION matview_ch UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

-- Aggregates and their states.

-- Views and state tables.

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

CREATE FUNCTION matview_ch.unbroken(gaps regclass) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_unbroken';
COMMENT ON FUNCTION matview_ch.unbroken IS 'internal: refuses to read a view that has missed changes';

CREATE FUNCTION matview_ch.has_expired(anyelement, delay interval, zone text) RETURNS boolean
	LANGUAGE c STABLE PARALLEL SAFE SUPPORT matview_ch.has_unmerged_support
	AS 'MODULE_PATHNAME', 'matview_ch_has_expired';
COMMENT ON FUNCTION matview_ch.has_expired IS 'internal: whether a time and a delay have passed';

CREATE FUNCTION matview_ch.check_pass(matview_ch.key_set) RETURNS boolean
	LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'matview_ch_check_pass';
COMMENT ON FUNCTION matview_ch.check_pass
	IS 'internal: refuses a call of a helper that does not come from its view';

DROP FUNCTION matview_ch.create_view;
CREATE FUNCTION matview_ch.create_view(
	name text, query text, refresh text DEFAULT NULL, target regclass DEFAULT NULL,
	populate boolean DEFAULT NULL, on_change text DEFAULT NULL, scope text DEFAULT NULL,
	ttl text DEFAULT NULL, row_filter text DEFAULT NULL, wait boolean DEFAULT true,
	or_replace boolean DEFAULT false, settings jsonb DEFAULT NULL) RETURNS regclass
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_create_view';
COMMENT ON FUNCTION matview_ch.create_view
	IS 'creates a view: refreshable with refresh, else incremental with target, else live';

DROP FUNCTION matview_ch.rebuild_view;
CREATE FUNCTION matview_ch.rebuild_view(
	view regclass, scope text DEFAULT NULL, discard_history boolean DEFAULT NULL) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_rebuild_view';
COMMENT ON FUNCTION matview_ch.rebuild_view
	IS 'recomputes a live or incremental view from its sources while writers carry on';

CREATE FUNCTION matview_ch.accept_view(view regclass) RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_accept_view';
COMMENT ON FUNCTION matview_ch.accept_view
	IS 'lets a view that may have missed changes be read again, with its history as it is';

CREATE FUNCTION matview_ch.migrate() RETURNS void
	LANGUAGE c AS 'MODULE_PATHNAME', 'matview_ch_migrate';
COMMENT ON FUNCTION matview_ch.migrate
	IS 'brings those of the caller''s views that an update or restore could not to the current format';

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
ALTER TABLE matview_ch.run_commands SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.run_outcomes SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.run_log SET SCHEMA matview_ch_run;
ALTER TABLE matview_ch.swap_files SET SCHEMA matview_ch_run;

-- The names under which a dump of format 1 loads its run state.

CREATE FUNCTION matview_ch.load_run_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE pg_catalog.format('INSERT INTO matview_ch_run.%I SELECT ($1).*', TG_TABLE_NAME) USING NEW;
	RETURN NEW;
END $$;
COMMENT ON FUNCTION matview_ch.load_run_state IS 'internal: passes on a row of a dump of format 1';

CREATE VIEW matview_ch.run_positions WITH (security_invoker) AS TABLE matview_ch_run.run_positions;
CREATE TRIGGER load INSTEAD OF INSERT ON matview_ch.run_positions
	FOR EACH ROW EXECUTE FUNCTION matview_ch.load_run_state();
COMMENT ON VIEW matview_ch.run_positions IS 'internal: for dumps of format 1';

CREATE VIEW matview_ch.run_commands WITH (security_invoker) AS TABLE matview_ch_run.run_commands;
CREATE TRIGGER load INSTEAD OF INSERT ON matview_ch.run_commands
	FOR EACH ROW EXECUTE FUNCTION matview_ch.load_run_state();
COMMENT ON VIEW matview_ch.run_commands IS 'internal: for dumps of format 1';

CREATE FUNCTION matview_ch.catch_up(sequence regclass, number bigint) RETURNS text
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_catch_up';
COMMENT ON FUNCTION matview_ch.catch_up IS 'internal: moves a sequence past a number, and returns NULL';

CREATE FUNCTION matview_ch.was_updated(oid, tid) RETURNS boolean
	LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10 AS 'MODULE_PATHNAME', 'matview_ch_was_updated';
COMMENT ON FUNCTION matview_ch.was_updated IS 'internal: whether an UPDATE wrote this version of a row';

-- ClickHouse's dialect.

CREATE OR REPLACE VIEW matview_ch.system_tables AS
WITH fed AS MATERIALIZED (
	SELECT database, view, sources FROM matview_ch.views WHERE kind <> 'refreshable'),
defined AS MATERIALIZED (SELECT relation, rows_part FROM matview_ch.definitions())
SELECT n.nspname::text AS database, c.relname::text AS name, c.relname::text AS "table",
	   matview_ch.table_property(c.oid, 'engine') AS engine,
	   matview_ch.table_property(c.oid, 'engine_full') AS engine_full,
	   matview_ch.table_property(c.oid, 'create_table_query') AS create_table_query,
	   matview_ch.table_property(c.oid, 'as_select') AS as_select,
	   matview_ch.table_property(c.oid, 'partition_key') AS partition_key,
	   matview_ch.table_property(c.oid, 'sorting_key') AS sorting_key,
	   matview_ch.table_property(c.oid, 'primary_key') AS primary_key,
	   matview_ch.count_rows(stored.oid) AS total_rows,
	   pg_total_relation_size(stored.oid) AS total_bytes,
	   ARRAY(SELECT v.database FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_database,
	   ARRAY(SELECT v.view FROM fed AS v WHERE c.oid = ANY (v.sources)
			 ORDER BY v.database, v.view) AS dependencies_table,
	   0::smallint AS is_temporary
FROM pg_class AS c
	 JOIN pg_namespace AS n ON n.oid = c.relnamespace
	 LEFT JOIN pg_class AS stored
		 ON stored.relkind IN ('r', 'p', 'm') AND stored.oid = CASE c.relkind
			 WHEN 'v' THEN (SELECT rows_part::oid FROM defined WHERE relation = c.oid)
			 ELSE c.oid END
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND NOT starts_with(c.relname, '_mv_') AND NOT matview_ch.is_detached(c.oid)
  AND NOT starts_with(n.nspname, 'pg_') AND n.nspname NOT IN ('information_schema', 'matview_ch');

CREATE OR REPLACE VIEW matview_ch.system_settings AS
SELECT CASE name WHEN 'TimeZone' THEN 'session_timezone'
				 WHEN 'matview_ch.final' THEN 'final'
				 WHEN 'matview_ch.join_use_nulls' THEN 'join_use_nulls' ELSE name END AS name,
	   CASE vartype WHEN 'bool' THEN setting::boolean::integer::text ELSE setting END AS value,
	   (setting <> reset_val)::integer AS changed, short_desc AS description,
	   0::smallint AS is_obsolete
FROM pg_settings
WHERE name = 'TimeZone' OR starts_with(name, 'matview_ch.')
UNION ALL
VALUES ('allow_experimental_refreshable_materialized_view', '1', 0,
		'Refreshable views are always allowed.', 1::smallint);

CREATE FUNCTION matview_ch.write_as(cause text, tbl regclass, command text) RETURNS void
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_write_as';
COMMENT ON FUNCTION matview_ch.write_as
	IS 'runs the owner''s command on a table as expiry, or as a replacement of its rows';

CREATE FUNCTION matview_ch.replace_query(view regclass, query text) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	EXECUTE format('CREATE OR REPLACE VIEW %s %s AS SELECT %s FROM (%s) AS q', view,
		(SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = view),
		(SELECT string_agg(format('%s::%s %s AS %I',
					CASE WHEN query IS NULL THEN 'NULL' ELSE 'q.' || quote_ident(attname) END,
					format_type(atttypid, atttypmod), 'COLLATE ' || nullif(attcollation, 0)::regcollation,
					attname), ', ' ORDER BY attnum)
		 FROM pg_attribute WHERE attrelid = view AND attnum > 0),
		coalesce(query, format('SELECT WHERE matview_ch.throw_if(true, %L) = 0',
							   format('view %s reads a table that has been dropped', view))));
END $$;
COMMENT ON FUNCTION matview_ch.replace_query
	IS 'internal: gives a plain view another query for its columns; with NULL, one that fails';

CREATE AGGREGATE matview_ch.bool_sum(boolean) (
	SFUNC = boolor_statefunc, COMBINEFUNC = boolor_statefunc, STYPE = boolean, PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.bool_sum(boolean)
	IS 'bool_or, which the summing engine takes for a sum, and false for its zero';

CREATE TYPE matview_ch.timestamp_ns;

CREATE FUNCTION matview_ch._timestamp_ns_in(cstring) RETURNS matview_ch.timestamp_ns
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_in';
COMMENT ON FUNCTION matview_ch._timestamp_ns_in IS 'input function';

CREATE FUNCTION matview_ch._timestamp_ns_out(matview_ch.timestamp_ns) RETURNS cstring
	LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_out';
COMMENT ON FUNCTION matview_ch._timestamp_ns_out IS 'output function';

CREATE FUNCTION matview_ch._timestamp_ns_recv(internal) RETURNS matview_ch.timestamp_ns
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8recv';
COMMENT ON FUNCTION matview_ch._timestamp_ns_recv IS 'receive function';

CREATE FUNCTION matview_ch._timestamp_ns_send(matview_ch.timestamp_ns) RETURNS bytea
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8send';
COMMENT ON FUNCTION matview_ch._timestamp_ns_send IS 'send function';

CREATE TYPE matview_ch.timestamp_ns (
	INPUT = matview_ch._timestamp_ns_in, OUTPUT = matview_ch._timestamp_ns_out,
	RECEIVE = matview_ch._timestamp_ns_recv, SEND = matview_ch._timestamp_ns_send,
	LIKE = bigint, CATEGORY = 'D');
COMMENT ON TYPE matview_ch.timestamp_ns IS 'a timestamptz with nanoseconds';

CREATE FUNCTION matview_ch._timestamp_ns_down(matview_ch.timestamp_ns) RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_down';
COMMENT ON FUNCTION matview_ch._timestamp_ns_down IS 'cast function';

CREATE FUNCTION matview_ch._timestamp_ns_up(timestamptz) RETURNS matview_ch.timestamp_ns
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_up';
COMMENT ON FUNCTION matview_ch._timestamp_ns_up IS 'cast function';

CREATE FUNCTION matview_ch.with_nanoseconds(instant timestamptz, digits matview_ch.timestamp_ns)
	RETURNS matview_ch.timestamp_ns
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_timestamp_ns_up';
COMMENT ON FUNCTION matview_ch.with_nanoseconds
	IS 'the instant, with the last three digits of another time';

CREATE FUNCTION matview_ch.whole_microseconds(matview_ch.timestamp_ns) RETURNS timestamptz
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_whole_microseconds';
COMMENT ON FUNCTION matview_ch.whole_microseconds
	IS 'the time, or an error if it has more than six digits';

CREATE CAST (matview_ch.timestamp_ns AS timestamptz) WITH FUNCTION matview_ch._timestamp_ns_down AS IMPLICIT;
CREATE CAST (timestamptz AS matview_ch.timestamp_ns) WITH FUNCTION matview_ch._timestamp_ns_up AS ASSIGNMENT;
CREATE CAST (matview_ch.timestamp_ns AS bigint) WITHOUT FUNCTION;
CREATE CAST (bigint AS matview_ch.timestamp_ns) WITHOUT FUNCTION;

-- It compares as bigint does.
DO $do$
DECLARE
	t constant text := 'matview_ch.timestamp_ns';
	item record;
BEGIN
	FOR item IN
		SELECT * FROM (VALUES
			('lt', 'boolean', '<', '>', '>=', 'RESTRICT = scalarltsel, JOIN = scalarltjoinsel'),
			('le', 'boolean', '<=', '>=', '>', 'RESTRICT = scalarlesel, JOIN = scalarlejoinsel'),
			('eq', 'boolean', '=', '=', '<>', 'RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES'),
			('ne', 'boolean', '<>', '<>', '=', 'RESTRICT = neqsel, JOIN = neqjoinsel'),
			('ge', 'boolean', '>=', '<=', '<', 'RESTRICT = scalargesel, JOIN = scalargejoinsel'),
			('gt', 'boolean', '>', '<', '<=', 'RESTRICT = scalargtsel, JOIN = scalargtjoinsel'),
			('smaller', t, NULL, NULL, NULL, NULL),
			('larger', t, NULL, NULL, NULL, NULL),
			('cmp', 'integer', NULL, NULL, NULL, NULL)
		) AS functions (name, result, operator, commutator, negator, options)
	LOOP
		EXECUTE format($$
			CREATE FUNCTION matview_ch._timestamp_ns_%1$s(%2$s, %2$s) RETURNS %3$s
				LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE AS %4$L;
			COMMENT ON FUNCTION matview_ch._timestamp_ns_%1$s IS 'comparison function'
			$$, item.name, t, item.result, CASE item.name WHEN 'cmp' THEN 'btint8' ELSE 'int8' END || item.name);
		CONTINUE WHEN item.operator IS NULL;
		EXECUTE format($$
			CREATE OPERATOR matview_ch.%3$s (
				LEFTARG = %2$s, RIGHTARG = %2$s, FUNCTION = matview_ch._timestamp_ns_%1$s,
				COMMUTATOR = OPERATOR(matview_ch.%4$s), NEGATOR = OPERATOR(matview_ch.%5$s), %6$s);
			COMMENT ON OPERATOR matview_ch.%3$s (%2$s, %2$s) IS 'compares times with their nanoseconds'
			$$, item.name, t, item.operator, item.commutator, item.negator, item.options);
	END LOOP;
END
$do$;

CREATE FUNCTION matview_ch._timestamp_ns_hash(matview_ch.timestamp_ns) RETURNS integer
	LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashint8';
COMMENT ON FUNCTION matview_ch._timestamp_ns_hash IS 'hash function';

CREATE OPERATOR CLASS matview_ch.timestamp_ns_ops DEFAULT FOR TYPE matview_ch.timestamp_ns USING btree AS
	OPERATOR 1 matview_ch.<, OPERATOR 2 matview_ch.<=, OPERATOR 3 matview_ch.=,
	OPERATOR 4 matview_ch.>=, OPERATOR 5 matview_ch.>, FUNCTION 1 matview_ch._timestamp_ns_cmp;
CREATE OPERATOR CLASS matview_ch.timestamp_ns_ops DEFAULT FOR TYPE matview_ch.timestamp_ns USING hash AS
	OPERATOR 1 matview_ch.=, FUNCTION 1 matview_ch._timestamp_ns_hash;

CREATE AGGREGATE matview_ch.min(matview_ch.timestamp_ns) (
	SFUNC = matview_ch._timestamp_ns_smaller, COMBINEFUNC = matview_ch._timestamp_ns_smaller,
	STYPE = matview_ch.timestamp_ns, SORTOP = OPERATOR(matview_ch.<), PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.min(matview_ch.timestamp_ns) IS 'least value';

CREATE AGGREGATE matview_ch.max(matview_ch.timestamp_ns) (
	SFUNC = matview_ch._timestamp_ns_larger, COMBINEFUNC = matview_ch._timestamp_ns_larger,
	STYPE = matview_ch.timestamp_ns, SORTOP = OPERATOR(matview_ch.>), PARALLEL = SAFE);
COMMENT ON AGGREGATE matview_ch.max(matview_ch.timestamp_ns) IS 'greatest value';

CREATE FUNCTION matview_ch.quantile_disc(state matview_ch.float8_state, level float8)
	RETURNS float8
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_quantile_disc';
COMMENT ON FUNCTION matview_ch.quantile_disc(matview_ch.float8_state, float8)
	IS 'the value at a level, with no interpolation';

CREATE FUNCTION matview_ch.quantile_disc(state matview_ch.float8_state, levels float8[])
	RETURNS float8[]
	LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_quantile_disc';
COMMENT ON FUNCTION matview_ch.quantile_disc(matview_ch.float8_state, float8[])
	IS 'the values at several levels, with no interpolation';

-- argMinFirst, argMaxFirst and their State forms: the same states, but among rows that tie the
-- first wins, as in ClickHouse.
DO $do$
DECLARE
	kind text;
	model record;
BEGIN
	FOREACH kind IN ARRAY '{argmin, argmax}'::text[] LOOP
		EXECUTE format($$
			CREATE FUNCTION matview_ch._%1$s_first(internal, "any", "any") RETURNS internal
				LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'state_add_first';
			COMMENT ON FUNCTION matview_ch._%1$s_first IS 'aggregate transition function'
			$$, kind);
		FOR model IN
			SELECT replace(proname, kind, kind || 'first') AS name, oidvectortypes(proargtypes) AS arguments,
				aggfinalfn || CASE WHEN aggfinalextra THEN ', FINALFUNC_EXTRA' ELSE '' END AS final
			FROM pg_proc JOIN pg_aggregate ON aggfnoid = oid
			WHERE pronamespace = 'matview_ch'::regnamespace AND proname IN (kind, kind || 'state')
		LOOP
			EXECUTE format($$
				CREATE AGGREGATE matview_ch.%1$s(%2$s) (
					STYPE = internal, SSPACE = 192, SFUNC = matview_ch._%3$s_first, FINALFUNC = %4$s,
					COMBINEFUNC = matview_ch._combine, SERIALFUNC = matview_ch._serialize,
					DESERIALFUNC = matview_ch._deserialize, PARALLEL = SAFE);
				COMMENT ON AGGREGATE matview_ch.%1$s(%2$s) IS 'as %3$s, but a tie goes to the first row'
				$$, model.name, model.arguments, kind, model.final);
		END LOOP;
	END LOOP;
END
$do$;

-- What users have stored.  This comes last, since it needs all of the above.

SELECT matview_ch.migrate();
