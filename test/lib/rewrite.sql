-- What the tests of rewriting share.  Include it with \i, and end with CALL clean_up().
\set ECHO none
\set SHOW_CONTEXT never
CREATE SCHEMA rewriting;
GRANT USAGE ON SCHEMA rewriting TO PUBLIC;
SET search_path = rewriting, matview_ch;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
SET client_min_messages = warning;
SET jit = off;
SET matview_ch.rewrite = on;

-- As text, so that a lost digit or another scale shows, and with the types.
CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	r record;
	rows text[];
BEGIN
	FOR r IN EXECUTE query LOOP
		rows := rows || (r::text || row_to_json(r));
	END LOOP;
	RETURN ARRAY(SELECT unnest(rows) ORDER BY 1)::text;
EXCEPTION WHEN OTHERS THEN
	RETURN SQLERRM;
END $$;

-- PostgreSQL's own indexes lose rows if a timestamp that the clock skips is compared with a timestamptz.
CREATE FUNCTION answer_without_indexes(query text) RETURNS text
	SET matview_ch.rewrite = off SET enable_indexscan = off SET enable_bitmapscan = off
	RETURN answer(query);

-- The views that a statement reads, and whether it also reads other tables.
CREATE FUNCTION reads(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
	RETURN (SELECT coalesce(string_agg(DISTINCT view, ', ' ORDER BY view) ||
							coalesce(' and ' || string_agg(DISTINCT other, ', ' ORDER BY other), ''), 'no view')
			FROM jsonb_path_query(plan, 'strict $.** ? (@."Actual Loops" > 0)."Relation Name"', silent => true) AS j,
				 btrim(j::text, '"') AS name, substring(name FROM '^_mv_(.*)_[a-z]+$') AS view,
				 LATERAL (SELECT CASE WHEN view IS NULL THEN substring(name FROM '^[^_]*') END) AS o (other));
END $$;

-- Compares the answers with rewriting on and off, and says what was read.
CREATE FUNCTION served(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	got text := answer(query);
	expected text;
	read text;
BEGIN
	SET LOCAL matview_ch.rewrite = off;
	expected := answer(query);
	SET LOCAL matview_ch.rewrite = on;
	IF got <> expected AND got <> answer_without_indexes(query) THEN
		RETURN format('WRONG: %s instead of %s', left(got, 300), left(expected, 300));
	ELSIF got !~ '^\{' THEN
		RETURN 'fails: ' || got;
	END IF;
	read := reads(query);
	IF read = 'no view' AND query ~ '^(SELECT|WITH)' THEN
		read := read || coalesce((SELECT ', though one fits' FROM explain_statement(query, current_user::regrole)
								  WHERE detail ~ '^It could' LIMIT 1), '');
	END IF;
	RETURN read || CASE got WHEN '{}' THEN ', no rows' ELSE '' END;
END $$;

CREATE PROCEDURE clean_up() LANGUAGE sql AS 'DROP SCHEMA rewriting CASCADE';
\pset format unaligned
\pset tuples_only on
\set ECHO all
