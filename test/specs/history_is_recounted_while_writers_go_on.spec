# Without wait, a view with history gets a new WHERE, key or source while its writers go on.
# It must end as its twin does, which gets the same query later, in place.

setup
{
	SET client_min_messages = warning;
	CREATE TABLE events (part int, k text, shop text, v int) PARTITION BY LIST (part);
	CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE events_2 (v int, shop text, k text, part int);
	ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2);
	CREATE FUNCTION pauses(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
	CREATE PROCEDURE give(view text, keys text, rest text, wait boolean) LANGUAGE sql AS $$
		SELECT matview_ch.create_view(view, or_replace => true, on_change => 'keep_history', wait => wait,
			query => format('SELECT count(*) AS n, sum(v), max(v), matview_ch.quantile(v), %s FROM %s GROUP BY %1$s', keys, rest)) $$;
	CALL give('totals', 'k', 'events WHERE v > 0', true);
	CALL give('twin', 'k', 'events WHERE v > 0', true);
	INSERT INTO events VALUES (1, 'gone', 'x', 5), (1, 'same', 'x', 9), (1, 'mixed', 'x', 7), (2, 'same', 'x', 2),
		(2, 'mixed', 'x', -1), (2, 'mixed', 'y', 3), (2, 'here', 'x', 60), (2, 'here', 'y', -4), (2, 'left', 'x', -8);
	TRUNCATE events_1;
	CREATE TABLE copy (LIKE events) PARTITION BY LIST (part);
	CREATE TABLE copy_2 PARTITION OF copy FOR VALUES IN (2);
	INSERT INTO copy TABLE events;
}

teardown
{
	SET client_min_messages = warning;
	DROP VIEW totals, twin;
	DROP TABLE events, copy;
	DROP ROUTINE pauses, give;
}

session admin
setup			{ SET client_min_messages = warning; }
step where		{ CALL give('totals', 'k', 'events WHERE v < 50 AND pauses(v)', false); }
step key		{ CALL give('totals', 'k, shop', 'events WHERE v > 0 AND pauses(v)', false); }
step source		{ CALL give('totals', 'k', 'copy WHERE v > 0 AND pauses(v)', false); }
step where_too	{ CALL give('twin', 'k', 'events WHERE v < 50', true); }
step key_too	{ CALL give('twin', 'k, shop', 'events WHERE v > 0', true); }
step source_too	{ CALL give('twin', 'k', 'copy WHERE v > 0', true); }
step compare	{ (TABLE totals EXCEPT TABLE twin) UNION ALL (TABLE twin EXCEPT TABLE totals); }
step lose		{ DO $$ BEGIN PERFORM matview_ch.optimize('totals'); END $$; TRUNCATE events, copy; }
step show		{ SELECT * FROM totals ORDER BY k, n, sum; }

session holder
step hold		{ DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step release	{ DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }

session writer
step begin		{ BEGIN; }
step write
{
	INSERT INTO events VALUES (2, 'same', 'y', 4), (2, 'mixed', 'x', -20), (2, 'new', 'x', -6), (1, 'new', 'y', 70);
	UPDATE events SET v = -v WHERE k = 'here';
	DELETE FROM events WHERE k = 'left';
}
step commit		{ COMMIT; }
step write_both	{ INSERT INTO events VALUES (2, 'same', 'y', 4); INSERT INTO copy VALUES (2, 'same', 'y', 4), (2, 'new', 'x', 1); }
step attach		{ CREATE TABLE copy_3 AS SELECT 3 AS part, 'late' AS k, 'x' AS shop, 1 AS v; ALTER TABLE copy ATTACH PARTITION copy_3 FOR VALUES IN (3); }
step read		{ SELECT sum(n) FROM totals; }

permutation hold where write read release where_too compare lose compare show
permutation hold key write release key_too compare lose compare show
permutation hold source write_both release source_too compare lose compare show

# A writer that began before it, and a partition that comes with its rows
permutation begin write where commit where_too compare
permutation hold source attach release source_too compare
