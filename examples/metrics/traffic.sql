-- Three days of made-up requests, in ten inserts that each cover the whole period.
SELECT format($$
	INSERT INTO requests
	SELECT now() - i * interval '13 seconds', (ARRAY['api', 'search', 'login'])[1 + i %% 3],
		   i * 7919 %% 900, CASE WHEN i %% 97 = 0 THEN 503 ELSE 200 END, 5 + i * 104729::bigint %% 400
	FROM generate_series(%s, 19999, 10) AS i $$, part)
FROM generate_series(0, 9) AS part
\gexec
