
-- Views over several servers.  But for the view "shards", none of it is for calling by hand.

-- By their locales, since "default" differs between databases.  Only a view's rule has those of its
-- expressions, and the catalogs' columns differ between versions.
CREATE FUNCTION matview_ch.collations_of(totals regclass, block text) RETURNS text
	LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
	WITH used (oid) AS (
		SELECT attcollation FROM pg_attribute WHERE attrelid = totals AND attname ^@ 'key_'
		UNION
		SELECT (regexp_matches(block, ':inputcollid ([0-9]+)', 'g'))[1]::oid)
	SELECT string_agg(DISTINCT translate(lower(locale COLLATE "C"), '-', ''), ', ')
	FROM used JOIN pg_collation AS c USING (oid), to_jsonb(c) AS named,
		 pg_database AS d, to_jsonb(d) AS db,
		 concat(CASE WHEN collprovider = 'd'
					 THEN coalesce(db ->> 'daticulocale', db ->> 'datlocale', datcollate || '/' || datctype)
					 ELSE coalesce(named ->> 'colliculocale', named ->> 'colllocale', collcollate || '/' || collctype) END,
				CASE WHEN NOT collisdeterministic THEN ' (nondeterministic)' END) AS locale
	WHERE datname = current_database()
$$;
COMMENT ON FUNCTION matview_ch.collations_of IS 'internal: the collations on which a view''s totals depend';

-- By name, and in text that is the same on every server.
CREATE FUNCTION matview_ch.code_of(functions oid[], enums oid[]) RETURNS jsonb
	LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
	SET standard_conforming_strings = on SET TimeZone = 'UTC' SET DateStyle = ISO
	SET IntervalStyle = postgres SET extra_float_digits = 1
AS $$
	SELECT coalesce(jsonb_object_agg(name, code), '{}') FROM (
		SELECT 'function ' || oid::regprocedure,
			   to_jsonb(md5(ROW(prosrc, pg_get_function_sqlbody(oid), pg_get_expr(proargdefaults, 0),
								prorettype::regtype, proisstrict, proconfig, aggtransfn, aggcombinefn,
								aggfinalfn, agginitval)::text))
		FROM pg_proc LEFT JOIN pg_aggregate ON aggfnoid = oid WHERE oid = ANY (functions)
		UNION ALL
		SELECT 'type ' || enumtypid::regtype, jsonb_agg(enumlabel ORDER BY enumsortorder)
		FROM pg_enum WHERE enumtypid = ANY (enums) GROUP BY enumtypid) AS _ (name, code)
$$;
COMMENT ON FUNCTION matview_ch.code_of IS 'internal: the definitions of functions and the labels of enums';

-- On a shard: does for the views of a coordinator what a user would do by hand, with the
-- caller's rights.  The names of a view's shard views all start with its prefix, and end in _x
-- once the shard has changed what they read.  The comment on each names its coordinator, since a
-- restored copy of that has the same prefix.
CREATE FUNCTION matview_ch.serve_shard(request jsonb) RETURNS text
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning
	SET standard_conforming_strings = on
AS $$
DECLARE
	r record;
	holder regrole;
	kin regclass[];
	subject regclass;
	former text;
	odd text;
BEGIN
	SELECT * INTO r FROM jsonb_to_record(request) AS _ (
		format text, action text, prefix text, schema name, name name, stem text, source text,
		query text, columns text, on_change text, ttl text, settings text, populate boolean,
		wait boolean, must_exist boolean, scope text, discard_history boolean, timeout interval,
		owner name, heir name, outputs text, collations text, code text, discreet boolean,
		coordinator text);
	IF r.format IS DISTINCT FROM '2' THEN
		RAISE 'its matview_ch has format 2, and that of the coordinator has format %', r.format
			USING ERRCODE = 'feature_not_supported', HINT = 'Install one release on all servers.';
	END IF;

	holder := quote_ident(coalesce(r.owner, current_user));
	kin := ARRAY(SELECT oid FROM pg_class
				 WHERE relname > (r.prefix || '_')::name AND relname < (r.prefix || '_~')::name
				   AND r.prefix ~ '_[0-9a-f]{8}$'
				   AND relkind = 'v' AND relowner = holder);
	subject := (SELECT oid FROM pg_class WHERE oid = ANY (kin) AND relname = r.name LIMIT 1);

	SELECT home INTO odd FROM unnest(kin) AS oid, obj_description(oid, 'pg_class') AS home
	WHERE home <> r.coordinator AND r.action IN ('keep', 'detach', 'drop', 'give', 'rebuild');
	IF FOUND THEN
		RAISE 'its view is kept for another copy of this database, until accept_view() takes it over'
			USING ERRCODE = 'object_in_use', DETAIL = format('That is %s.', odd);
	END IF;

	IF r.action = 'detach' AND subject IS NULL THEN
		subject := (SELECT oid FROM pg_class WHERE oid = ANY (kin) AND relname = r.name || '_x' LIMIT 1);
	END IF;

	IF r.action = 'whoami' THEN
		RETURN current_user;
	ELSIF r.action = 'may be' THEN
		RETURN pg_has_role(session_user, holder, CASE WHEN current_setting('server_version_num')::int < 160000
													  THEN 'MEMBER' ELSE 'SET' END);
	ELSIF r.action = 'claim' THEN
		FOREACH subject IN ARRAY kin LOOP
			EXECUTE format('COMMENT ON VIEW %s IS %L', subject, r.coordinator);
		END LOOP;
	ELSIF r.action = 'keep' THEN
		-- A function that is missing here is not called, or will be missed.  An enum may have further labels.
		SELECT key INTO odd
		FROM jsonb_each(r.code::jsonb) AS theirs JOIN jsonb_each(matview_ch.code_of(
				 ARRAY(SELECT oid FROM pg_proc WHERE oid >= 16384 AND r.code::jsonb ? ('function ' || oid::regprocedure)),
				 ARRAY(SELECT enumtypid FROM pg_enum WHERE r.code::jsonb ? ('type ' || enumtypid::regtype)))) AS ours USING (key)
		WHERE r.code <> '{}' AND theirs.value <> CASE WHEN key ^@ 'function' THEN ours.value
			ELSE jsonb_path_query_array(ours.value, '$[*] ? (@ == $labels[*])', jsonb_build_object('labels', theirs.value)) END;
		IF FOUND THEN
			RAISE 'its % differs from the coordinator''s', odd
				USING ERRCODE = 'invalid_object_definition',
				HINT = 'Make the same change on each shard first, and then on the coordinator.';
		END IF;

		-- postgres_fdw reads a value as text, from which a cast of any other type can differ.
		SELECT format('column "%s" has type %s', attname, atttypid::regtype) INTO odd
		FROM pg_attribute JOIN pg_type AS t ON t.oid = atttypid
			 JOIN pg_type AS base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
			 JOIN pg_type AS element ON element.oid = CASE WHEN base.typoutput = 'array_out'::regproc THEN base.typelem ELSE base.oid END
		WHERE attrelid = r.source::regclass AND (SELECT proname FROM pg_proc WHERE oid = element.typoutput) <> r.outputs::jsonb ->> attname
		  AND element.typoutput::text !~ '^(int[248]|numeric_|text|varchar|enum_|uuid_|jsonb?_|date_|timestamp_)out$';
		IF FOUND THEN
			RAISE 'its %, and the coordinator''s has another', odd
				USING ERRCODE = 'datatype_mismatch', HINT = 'Give both the same type.';
		END IF;

		-- Its name changes with its query and its table's name, and its history must stay.
		SELECT oid, relname INTO subject, former FROM pg_class
		WHERE oid = ANY (kin) AND (SELECT r.source::regclass = ANY (sources) OR
										  (sources = '{}' AND relname ^@ r.stem)
								   FROM matview_ch.views WHERE view = relname AND relation = oid)
		LIMIT 1;
		IF subject IS NULL AND r.must_exist THEN
			RAISE 'it does not have the history that the view kept there'
				USING ERRCODE = 'object_not_in_prerequisite_state',
				HINT = 'Move the shard together with its views, or call rebuild_view() with discard_history => true.';
		ELSIF subject IS NULL THEN
			PERFORM matview_ch.serve_shard(request || jsonb_build_object('action', 'drop', 'name', r.name || '_x'));
		ELSE
			IF former <> r.name THEN
				EXECUTE format('ALTER VIEW %s RENAME TO %I', subject, r.name);
			END IF;
			IF (SELECT relnamespace FROM pg_class WHERE oid = subject) <> quote_ident(r.schema)::regnamespace THEN
				EXECUTE format('ALTER VIEW %s SET SCHEMA %I', subject, r.schema);
			END IF;
		END IF;

		-- Only its totals are read, so its own rows need be shown to no one.  The view stores the
		-- search_path, under which nothing else here is to be resolved.
		EXECUTE format(
			'SELECT matview_ch.create_view(%L, %L, on_change => %L, ttl => %L, row_filter => ''false'',
				populate => %L, wait => %L, or_replace => %L, settings => %L)
			 FROM pg_catalog.set_config(''search_path'', %L, true)',
			format('%I.%I', r.schema, r.name), r.query, r.on_change, r.ttl, r.populate, r.wait,
			subject IS NOT NULL, r.settings::jsonb - 'search_path', r.settings::jsonb ->> 'search_path');
		SET LOCAL search_path = pg_catalog, pg_temp;
		IF r.coordinator IS NOT NULL THEN
			EXECUTE format('COMMENT ON VIEW %I.%I IS %L', r.schema, r.name, r.coordinator);
		END IF;

		subject := to_regclass(format('%I.%I', r.schema, '_mv_' || r.name || '_totals'));
		IF subject IS NULL THEN
			RAISE 'its % is a view, a partition or a child, whose totals cannot be read from here', r.source
				USING ERRCODE = 'feature_not_supported', HINT = 'Point the foreign table at a table that has no parent.';
		END IF;
		odd := matview_ch.collations_of(subject, (SELECT ev_action FROM pg_rewrite
			WHERE ev_class = format('%I.%I', r.schema, '_mv_' || r.name || '_query')::regclass));
		IF odd <> r.collations THEN
			RAISE 'it would use the collations %, and the coordinator uses %', odd, r.collations
				USING ERRCODE = 'collation_mismatch',
				HINT = 'Give the columns the same collation on both, or follow each in the query with COLLATE.';
		END IF;

		IF (SELECT relkind FROM pg_class WHERE oid = subject) = 'f' THEN
			RAISE 'its table is sharded in its turn'
				USING ERRCODE = 'feature_not_supported', HINT = 'Attach those shards to the coordinator''s table.';
		ELSIF r.columns <> (SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
							WHERE attrelid = subject AND attnum > 0 AND attname <> 'unknown') THEN
			RAISE 'it would store other totals than the coordinator reads'
				USING ERRCODE = 'feature_not_supported', HINT = 'Install one release on all servers.';
		END IF;
		RETURN regexp_replace(former, '_x$', '');
	ELSIF r.action = 'drop' THEN
		IF subject IS NULL AND EXISTS (SELECT FROM pg_class WHERE relname = r.name AND relowner <> holder) THEN
			RAISE 'its view belongs to another role than %', holder USING ERRCODE = 'insufficient_privilege';
		END IF;
		FOR subject IN SELECT oid FROM pg_class
					   WHERE oid = ANY (kin) AND coalesce(relname IN (r.name, r.name || '_x'), true) LOOP
			EXECUTE format('DROP VIEW %s CASCADE', subject);
		END LOOP;
	ELSIF r.action = 'give' THEN
		IF subject IS NOT NULL THEN
			EXECUTE format('ALTER VIEW %s OWNER TO %I', subject, r.heir);
		END IF;
	ELSIF r.action = 'status' THEN
		RETURN (SELECT ARRAY[status, status_detail, unmerged_rows::text, total_bytes::text]
				FROM matview_ch.views WHERE view = r.name AND relation = subject);
	ELSIF subject IS NULL THEN
		RAISE 'role % has no view "%" there', holder, r.name
			USING ERRCODE = 'undefined_table', HINT = 'rebuild_view() makes it again.';
	ELSE
		CASE r.action
			WHEN 'detach' THEN
				-- A coordinator that does not commit must not go on reading it.
				PERFORM matview_ch.alter_view(subject, query => '');
				odd := left(r.name, -4) || '0000';
				IF (SELECT relname FROM pg_class WHERE oid = subject) <> odd THEN
					EXECUTE format('ALTER VIEW %s RENAME TO %I', subject, odd);
				END IF;
				RETURN odd;
			WHEN 'rebuild' THEN PERFORM matview_ch.rebuild_view(subject, r.scope, r.discard_history);
			WHEN 'check' THEN RETURN (SELECT jsonb_agg(c) FROM matview_ch.check_view(subject, r.scope) AS c);
			WHEN 'accept' THEN PERFORM matview_ch.accept_view(subject);
			WHEN 'optimize' THEN PERFORM matview_ch.optimize(subject);
			WHEN 'wait' THEN
				BEGIN
					PERFORM matview_ch.wait_view(subject, r.timeout);
				EXCEPTION WHEN OTHERS THEN
					IF r.discreet AND SQLSTATE <> '55P03' THEN
						RAISE 'its work failed, and only the view''s owner can see why'
							USING ERRCODE = 'object_not_in_prerequisite_state';
					END IF;
					RAISE;
				END;
		END CASE;
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION matview_ch.serve_shard IS 'internal: acts on a shard''s view for a coordinator';

-- postgres_fdw calls no function, but it inserts rows, and does so in its remote transaction.
CREATE VIEW matview_ch.shard_requests AS
SELECT NULL::jsonb AS request, NULL::text AS answer, NULL::boolean AS bars_readers WHERE false;
COMMENT ON VIEW matview_ch.shard_requests IS 'internal: passes what is inserted to serve_shard';
GRANT SELECT, INSERT ON matview_ch.shard_requests TO PUBLIC;

CREATE FUNCTION matview_ch.answer_shard_request() RETURNS trigger
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '10s'
AS $$
DECLARE
	own_role text := current_setting('role');
BEGIN
	-- The coordinator holds other shards meanwhile, and no server would see a deadlock among its
	-- connections.  But these keep no writer out, and wait for a job.
	IF NEW.request ->> 'action' IN ('rebuild', 'accept', 'optimize', 'wait') THEN
		SET LOCAL lock_timeout TO DEFAULT;
	END IF;
	PERFORM set_config('role', coalesce(NEW.request ->> 'role', own_role), true);
	NEW.answer := matview_ch.serve_shard(NEW.request);
	PERFORM set_config('role', own_role, true);

	-- NULL if it does not even keep writers out.
	SELECT bool_or(mode = 'AccessExclusiveLock' AND
				   EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p') AND NOT relname ^@ '_mv_'))
	INTO NEW.bars_readers FROM pg_locks
	WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode IN ('ShareRowExclusiveLock', 'AccessExclusiveLock');
	RETURN NEW;
END $$;
COMMENT ON FUNCTION matview_ch.answer_shard_request IS 'internal: the trigger of shard_requests';
CREATE TRIGGER answer INSTEAD OF INSERT ON matview_ch.shard_requests
	FOR EACH ROW EXECUTE FUNCTION matview_ch.answer_shard_request();

CREATE FUNCTION matview_ch.shards_handler() RETURNS fdw_handler
	LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'matview_ch_shards_handler';
COMMENT ON FUNCTION matview_ch.shards_handler IS 'internal: handler of the wrapper matview_ch_shards';

CREATE FOREIGN DATA WRAPPER matview_ch_shards HANDLER matview_ch.shards_handler;
COMMENT ON FOREIGN DATA WRAPPER matview_ch_shards IS 'internal: gathers the totals of a view''s shards';
CREATE SERVER matview_ch_shards FOREIGN DATA WRAPPER matview_ch_shards;
COMMENT ON SERVER matview_ch_shards IS 'internal: gathers the totals of a view''s shards';
GRANT USAGE ON FOREIGN SERVER matview_ch_shards TO PUBLIC;

-- The next four are for Citus.

CREATE FUNCTION matview_ch.for_each_shard(request text) RETURNS text
	LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN request;
COMMENT ON FUNCTION matview_ch.for_each_shard IS 'internal: marks a view as a template of shards'' views';

-- Citus sends a function in FROM to the shards only if it is said to be immutable.
CREATE FUNCTION matview_ch.shard_totals(member regclass, prefix text, columns text, condition text)
	RETURNS SETOF record
	LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp
	SET standard_conforming_strings = on
AS $$
DECLARE
	shard regclass := coalesce(pg_partition_root(member), member);
	name name := format('_mv_%s_%s_totals', prefix, substring(shard::text FROM '(\d+)"?$'));
	totals regclass := (SELECT oid FROM pg_class
						WHERE relname = name AND relowner = quote_ident(current_user)::regrole LIMIT 1);
BEGIN
	IF totals IS NULL THEN
		RAISE 'shard % lacks its view', shard
			USING ERRCODE = 'undefined_table', HINT = 'rebuild_view() makes it again.';
	END IF;
	RETURN QUERY EXECUTE format('SELECT %s FROM %s WHERE %s', columns, totals, condition);
END $$;
COMMENT ON FUNCTION matview_ch.shard_totals IS 'internal: the totals of a Citus shard';

CREATE FUNCTION matview_ch.is_routed() RETURNS boolean
	LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'matview_ch_is_routed';
COMMENT ON FUNCTION matview_ch.is_routed IS 'internal: true, except while Citus chooses the shards to read';

-- One command for each node, since each takes a new connection.
CREATE FUNCTION matview_ch.ask_placements(source regclass, request jsonb)
	RETURNS TABLE (shard text, server text, success boolean, answer text)
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
	RETURN QUERY
	WITH nodes AS (
		SELECT nodename, nodeport, array_agg(shardid ORDER BY shardid) AS ids
		FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid)
		WHERE logicalrelid = source AND noderole = 'primary'
		GROUP BY nodename, nodeport),
	commands AS (
		SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg(format(
			$sql$SELECT jsonb_object_agg(id, matview_ch.serve_shard(%L::jsonb || jsonb_build_object('name', %L || id)))
				 FROM unnest(%L::bigint[]) AS id$sql$, request, request ->> 'prefix' || '_', ids)) AS texts
		FROM nodes)
	SELECT shard_name(source, id), nodename || ':' || nodeport, run.success,
		   CASE WHEN run.success THEN run.result::jsonb ->> id::text ELSE run.result END
	FROM commands, master_run_on_worker(names, ports, texts, true) AS run
		 JOIN nodes ON (nodename, nodeport) = (run.node_name, run.node_port), unnest(ids) AS id
	ORDER BY id, 2;
END $$;
COMMENT ON FUNCTION matview_ch.ask_placements IS 'internal: calls serve_shard for each shard of a Citus table';

CREATE FUNCTION matview_ch.shards_of(relation regclass)
	RETURNS TABLE (shard text, server text, status text, status_detail text, unmerged_rows bigint,
				   total_bytes bigint)
	LANGUAGE c STABLE STRICT COST 10000 ROWS 10 AS 'MODULE_PATHNAME', 'matview_ch_shards_of';
COMMENT ON FUNCTION matview_ch.shards_of IS 'internal: asks the shards of a view how they are';

CREATE VIEW matview_ch.shards AS
SELECT n.database, n.view, s.*, n.relation
FROM matview_ch.defined_names() AS n, matview_ch.shards_of(n.relation) AS s;
COMMENT ON VIEW matview_ch.shards IS 'the status and backlog of each shard of each sharded view';
GRANT SELECT ON matview_ch.shards TO PUBLIC;
