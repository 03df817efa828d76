-- windowFunnel, retention, minMap and maxMap in PostgreSQL's own SQL.
SET search_path = public, matview_ch;
SET TimeZone = 'UTC';
CREATE TABLE clicks (person int, at timestamptz, page text);
SELECT $$
SELECT person, windowFunnel(at, ARRAY[page = 'list', page = 'cart', page = 'pay'], 60.5) AS steps,
	retention(ARRAY[page = 'list', page = 'pay']) AS kept
FROM clicks GROUP BY person$$ AS query \gset
SELECT create_view('funnel', :'query');

INSERT INTO clicks SELECT person, '2025-01-01'::timestamptz + seconds * interval '1 s', page FROM (VALUES
	(1, 60.5, 'pay'), (1, 0, 'list'), (2, 0, 'list'), (2, 1, 'cart'), (2, 60.500001, 'pay'),
	(3, 0, 'cart'), (3, 1, 'pay'), (4, 0, NULL), (5, NULL, 'list')) AS v (person, seconds, page);
SELECT optimize('funnel');
INSERT INTO clicks VALUES (1, '2025-01-01 00:00:30', 'cart');
SELECT * FROM funnel ORDER BY person;

DELETE FROM clicks WHERE page = 'cart' AND person = 2;
SELECT count(*) AS differences FROM ((TABLE funnel EXCEPT :query) UNION ALL (:query EXCEPT TABLE funnel)) AS d;

-- The window is chosen on reading.
SELECT windowFunnelMerge(s, 9) AS short, windowFunnelMerge(s, 10) AS long,
	finalizeAggregation(merge_states(s)) AS endless
FROM (SELECT windowFunnelState(n, ARRAY[n = 0, n = 10]) AS s FROM generate_series(0, 10) n GROUP BY n % 3) AS q;
SELECT minMap(m), maxMap(m) FROM (VALUES ('{"a": 1, "b": -2}'::jsonb), ('{"a": 0.5}'), (NULL)) AS v (m);

SELECT windowFunnel(1, ARRAY[true], -1);
SELECT retention(array_fill(true, ARRAY[33]));
SELECT windowFunnelMerge(s, 1)
FROM (SELECT windowFunnelState(1, ARRAY[true]) UNION ALL SELECT windowFunnelState(now(), ARRAY[true])) AS q (s);

DROP VIEW funnel;
DROP TABLE clicks;
