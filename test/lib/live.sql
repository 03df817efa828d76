-- What the tests of live views share.  Include it with \i, and end with CALL clean_up().
\set ECHO none
\set SHOW_CONTEXT never
CREATE SCHEMA live;
CREATE SCHEMA harness;
GRANT USAGE ON SCHEMA live, harness TO PUBLIC;
\i test/lib/live_session.sql

CREATE TABLE harness.queries (name text PRIMARY KEY, query text, position serial);

-- Creates a live view, and remembers the text that it must agree with.
CREATE PROCEDURE harness.keep(name text, query text, on_change text DEFAULT NULL) LANGUAGE sql
BEGIN ATOMIC
	INSERT INTO queries VALUES (name, query);
	SELECT matview_ch.create_view(name, query, on_change => on_change);
END;

-- The same under a name of its own, and without notices.
CREATE FUNCTION harness.keep_quietly(query text) RETURNS boolean LANGUAGE plpgsql
SET client_min_messages = warning AS $$
DECLARE
	name text := 'kept_' || count(*) FROM harness.queries;
BEGIN
	CALL harness.keep(name, query);
	RETURN true;
END $$;

CREATE FUNCTION harness.columns_of(rel regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(format('%I %s %s', attname, format_type(atttypid, atttypmod), attcollation),
						  ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = rel AND attnum > 0);

-- Rows are compared as text, so that a lost digit or another scale shows.
CREATE FUNCTION harness.differences() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	q record;
BEGIN
	FOR q IN SELECT * FROM queries WHERE to_regclass(name) IS NOT NULL ORDER BY position LOOP
		RETURN QUERY EXECUTE format($q$
			WITH got AS (SELECT ROW(v.*)::text AS v FROM %s AS v), expected AS (SELECT ROW(q.*)::text AS q FROM (%s) AS q)
			SELECT %1$L || ' has an extra ' || v FROM (TABLE got EXCEPT ALL TABLE expected) AS extra
			UNION ALL
			SELECT %1$L || ' lacks ' || q FROM (TABLE expected EXCEPT ALL TABLE got) AS missing$q$,
			q.name, q.query);
	END LOOP;
END $$;

-- Compares each view with its query, before and after merging.
CREATE FUNCTION harness.verify() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	problems text[] := ARRAY(SELECT harness.differences());
	q record;
	checked int := 0;
BEGIN
	FOR q IN SELECT * FROM queries WHERE to_regclass(name) IS NOT NULL ORDER BY position LOOP
		PERFORM matview_ch.optimize(q.name);
		EXECUTE format('CREATE TEMP VIEW plain AS %s', q.query);
		IF harness.columns_of('plain') <> harness.columns_of(q.name::regclass) THEN
			problems := problems || format('%s has columns %s', q.name, harness.columns_of(q.name::regclass));
		END IF;
		DROP VIEW plain;
		checked := checked + 1;
	END LOOP;
	problems := problems || ARRAY(SELECT 'merged: ' || harness.differences());
	RETURN coalesce(nullif(array_to_string(problems, E'\n'), ''), checked || ' views agree');
END $$;

-- Tries to create a view, and says why it was refused.
CREATE FUNCTION harness.refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM matview_ch.create_view('refused', query);
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ': ' || SQLERRM;
END $$;

CREATE PROCEDURE harness.clean_up() LANGUAGE sql AS 'DROP SCHEMA live, harness CASCADE';
\pset format unaligned
\pset tuples_only on
\set ECHO all
