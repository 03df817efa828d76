# A view is made or changed while its writers and readers go on.  It must end as its twin does,
# which gets the same in place.  pauses() holds up the work, and objects to any that is left for
# when writers are locked out.

setup
{
	SET client_min_messages = warning;
	CREATE SCHEMA fills;
	SET search_path = fills, matview_ch;
	CREATE TABLE events (part int, k text, shop text, v int, note text) PARTITION BY LIST (part);
	CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE events_2 (note text, v int, shop text, k text, part int);
	ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2);
	CREATE FUNCTION pauses(value text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF current_setting('test.view', true) = 'totals' THEN
			PERFORM pg_advisory_xact_lock_shared(1);
			IF value IN ('3', 'gone') AND EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid()
				AND mode = 'ShareRowExclusiveLock' AND relation = 'fills.events'::regclass) THEN
				RAISE WARNING 'an old row is read in place';
			END IF;
		END IF;
		RETURN true;
	END $$;
	CREATE FUNCTION query(keys text DEFAULT 'k', rest text DEFAULT 'events WHERE v > 0', more text DEFAULT 'max(v)') RETURNS text
		RETURN format('SELECT count(*) AS n, sum(v), %s, matview_ch.quantile(v), %s FROM %s AND pauses(v::text) GROUP BY %2$s', more, keys, rest);

	-- "@" is the view's name, and "?" whether to wait.
	CREATE PROCEDURE run(view text, call text) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM set_config('test.view', view, true);
		EXECUTE replace(replace(call, '@', view), '?', (view = 'twin')::text);
		PERFORM set_config('test.view', '', true);
	END $$;
	CREATE PROCEDURE both_get(call text) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE replace(call, '@', 'totals');
		EXECUTE replace(call, '@', 'twin');
	END $$;

	-- The twin commits first, so that writers are free.
	CREATE PROCEDURE change(call text) LANGUAGE plpgsql AS $$
	BEGIN
		CALL run('twin', call);
		COMMIT;
		CALL run('totals', call);
	END $$;
	CREATE FUNCTION differences(suffix text) RETURNS SETOF text LANGUAGE plpgsql AS $$
	BEGIN
		RETURN QUERY EXECUTE format('SELECT d::text FROM ((TABLE totals%s EXCEPT ALL TABLE twin%1$s) UNION ALL (TABLE twin%1$s EXCEPT ALL TABLE totals%1$s)) d', suffix);
	END $$;

	CALL both_get($$SELECT create_view('@', query(), on_change => 'keep_history')$$);
	INSERT INTO events VALUES (1, 'gone', 'x', 5), (1, 'same', 'x', 9), (1, 'mixed', 'x', 7), (2, 'same', 'x', 2),
		(2, 'mixed', 'x', -1), (2, 'mixed', 'y', 3), (2, 'here', 'x', 60), (2, 'here', 'y', -4), (2, 'left', 'x', -8);
	CREATE TABLE copy (LIKE events) PARTITION BY LIST (part);
	CREATE TABLE copy_2 PARTITION OF copy FOR VALUES IN (2);
	INSERT INTO copy SELECT * FROM events WHERE part = 2;
}

teardown
{
	SET client_min_messages = warning;
	DROP SCHEMA fills CASCADE;
}

session admin
setup			{ SET client_min_messages = warning; SET search_path = fills, matview_ch; }
step age		{ TRUNCATE events_1; }
step index		{ CALL both_get($$SELECT create_index('@', '(pauses(k))')$$); }
step roll_up	{ CALL both_get($$SELECT create_view('@_up', 'SELECT length(k), sum(n) AS n, max(max) FROM @ GROUP BY 1', on_change => 'keep_history')$$); }
step detach		{ CALL both_get($$SELECT alter_view('@', query => '')$$); }
step ignore		{ CALL both_get($$SELECT alter_view('@', on_change => 'ignore')$$); }
step maintain	{ CALL both_get($$SELECT alter_view('@', on_change => 'maintain')$$); }
step expire		{ CALL both_get($$SELECT alter_view('@', ttl => 'to_timestamp(length(k))'), optimize('@')$$); }
step drop		{ DROP VIEW totals, twin; }
step enlarge	{ ALTER TABLE events_1 SET (fillfactor = 10); INSERT INTO events SELECT 1, 'big', 'x', NULL, repeat('x', 500) FROM generate_series(1, 600); }

step where		{ CALL change($$SELECT alter_view('@', wait => ?, query => query(rest => 'events WHERE v < 50'))$$); }
step key		{ CALL change($$SELECT alter_view('@', wait => ?, query => query('shop, k'))$$); }
step swap		{ CALL change($$SELECT alter_view('@', wait => ?, query => query(more => 'min(v)'))$$); }
step edit		{ CALL run('totals', $$SELECT alter_view('@', wait => ?, query => query(more => 'max(-v)'))$$); }
step again		{ CALL change($$SELECT alter_view('@', wait => ?, query => query())$$); }
step ttl		{ CALL change($$SELECT alter_view('@', wait => ?, ttl => '')$$); }
step subtract	{ CALL change($$SELECT alter_view('@', wait => ?, on_change => 'keep_history')$$); }
step keep		{ CALL change($$SELECT alter_view('@', wait => ?, on_change => 'keep_history', query => query('k, shop'))$$); }
step where_up	{ CALL change($$SELECT alter_view('@_up', wait => ?, query => 'SELECT length(k), sum(n) AS n, max(max) FROM @ WHERE k <> ''left'' AND pauses(k) GROUP BY 1')$$); }
step create		{ CALL change($$SELECT create_view('@', query(), on_change => 'ignore', wait => nullif(?, false))$$); }
step targets	{ CALL both_get($$CREATE TABLE @ (k text, v int)$$); }
step populate	{ CALL change($$SELECT create_view('@_feed', 'SELECT k, v FROM events WHERE pauses(v::text)', target => '@', populate => true, wait => ?)$$); }
step append		{ CALL change($$SELECT create_view('@', 'SELECT k, v FROM events WHERE pauses(v::text)', refresh => 'MANUAL APPEND INCREMENTAL', wait => nullif(?, false))$$); }
step refresh	{ CALL both_get($$SELECT refresh_view('@')$$); SELECT method, written_rows FROM refresh_history WHERE view::text ~ 'totals' ORDER BY start_time; }
step source		{ CALL run('totals', $$SELECT alter_view('@', wait => ?, query => query(rest => 'copy WHERE v > 0'))$$); }
step source_too	{ CALL run('twin', $$SELECT alter_view('@', wait => ?, query => query(rest => 'copy WHERE v > 0'))$$); }
step names		{ CREATE TABLE names AS SELECT DISTINCT k FROM events; CREATE FUNCTION name_of(text) RETURNS text STABLE LANGUAGE sql AS 'SELECT k FROM fills.names WHERE k = $1'; }
step look_up	{ CALL change($$SELECT create_view('@_feed', 'SELECT name_of(k) AS k, v FROM events WHERE pauses(v::text)', target => '@', populate => true, wait => ?)$$); }
step join		{ CALL change($$SELECT create_view('@_feed', 'SELECT k, v FROM events JOIN names USING (k) WHERE pauses(v::text)', target => '@', populate => true, wait => ?)$$); }
step repeatable	{ SET default_transaction_isolation = 'repeatable read'; }
step reset		{ RESET default_transaction_isolation; }
step divide		{ DO $$ DECLARE context text; BEGIN CALL run('totals', $q$SELECT alter_view('@', wait => ?, query => query(rest => 'events WHERE 100 / (v - 4) > 0'))$q$);
				  EXCEPTION WHEN division_by_zero THEN GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT; RAISE WARNING 'names a shadow: %', context ~ 'shadow'; END $$; }
step ignore_up	{ CALL both_get($$SELECT alter_view('@_up', on_change => 'ignore')$$); }
step alone		{ CALL run('totals', $$SELECT alter_view('@', wait => ?, query => query(rest => 'events WHERE v < 50'))$$); }
step alone_too	{ CALL run('twin', $$SELECT alter_view('@', wait => ?, query => query(rest => 'events WHERE v < 50'))$$); }

step compare	{ SELECT differences(''); }
step compare_up	{ SELECT differences('_up'); }
step lose		{ CALL both_get($$SELECT optimize('@')$$); TRUNCATE events, copy; }
step show		{ SELECT * FROM totals ORDER BY k, n, sum; }
step show_up	{ SELECT * FROM totals_up ORDER BY 1; }
step count		{ SELECT count(*), sum(v) FROM totals; }
step exact		{ SELECT (SELECT count(*) FROM totals) = count(*) AS is_exact FROM events; }
step leftovers	{ SELECT relname FROM pg_class WHERE relname ~ 'shadow|retired|present' AND relnamespace = 'fills'::regnamespace; }

session holder
step hold		{ DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step release	{ DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }

session writer
setup			{ SET search_path = fills, matview_ch; }
step begin		{ BEGIN; }
step write		{ INSERT INTO events VALUES (2, 'same', 'y', 4), (2, 'mixed', 'x', -20), (2, 'new', 'x', -6), (1, 'new', 'y', 70), (2, 'brief', 'x', 8); }
step correct	{ UPDATE events SET v = -v WHERE k = 'here'; UPDATE events SET note = 'seen' WHERE v IN (2, 4); DELETE FROM events WHERE k IN ('left', 'brief'); }
step undo		{ BEGIN; INSERT INTO events VALUES (2, 'never', 'x', 1); DELETE FROM events WHERE k = 'same'; ROLLBACK; }
step move		{ UPDATE events SET part = 1 WHERE k = 'here'; }
step commit		{ COMMIT; }
step name		{ INSERT INTO names VALUES ('new'), ('brief'); }
step write_copy	{ INSERT INTO copy VALUES (2, 'same', 'y', 4), (2, 'new', 'x', 1); }
step write_old	{ INSERT INTO events VALUES (2, 'same', 'y', 4); }
step attach		{ CREATE TABLE copy_3 AS SELECT 3 AS part, 'late' AS k, 'x' AS shop, 1 AS v, '' AS note; ALTER TABLE copy ATTACH PARTITION copy_3 FOR VALUES IN (3); }
step read		{ SELECT sum(n) FROM totals; }

session old
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step read_old	{ SELECT sum(n) FROM fills.totals; }
step end		{ END; }

permutation age index hold where write correct undo read release compare lose compare show leftovers
permutation age hold key write correct move release compare lose compare show
permutation age hold swap write correct release compare show
permutation age edit
permutation age detach hold again write correct release compare show
permutation expire hold ttl write correct release compare show
permutation ignore snapshot hold subtract write correct release compare show read_old end
permutation maintain hold keep write correct release lose compare show

# In a chain, at either end
permutation roll_up age hold where write correct release compare compare_up lose compare_up show_up leftovers
permutation roll_up age hold key write correct release compare compare_up show_up
permutation roll_up age hold where_up write correct release compare compare_up show_up
permutation roll_up maintain hold where write correct release compare compare_up show_up

# Views that take only insertions
permutation drop enlarge hold create write correct undo release compare show
permutation drop targets hold populate write correct undo release compare count
permutation drop enlarge hold append write correct undo release compare count write_old refresh compare count

# New rows find what came with them, whatever the caller's snapshot.
permutation drop targets names hold look_up name write release compare
permutation drop targets names repeatable hold join name write release reset compare

# A new row that the new query cannot take
permutation hold divide write release compare leftovers

# A writer that began before it, and a new source
permutation age begin write alone commit alone_too compare
permutation age source_too hold source write_copy release compare lose compare show

# What cannot be told afterwards is done again in place.
permutation age hold source write_copy write_old release source_too compare leftovers
permutation roll_up maintain ignore_up hold source write_old release source_too compare_up
permutation age hold source attach release source_too compare
permutation drop targets hold populate move release compare exact
permutation drop enlarge hold append move release refresh compare count
