-- Made-up traffic for the last half hour.  Run it as often as you like.

INSERT INTO impressions
SELECT now() - random() * interval '2 days', floor(random() * 5000),
       (ARRAY['search', 'social', 'video'])[1 + floor(random() * 3)]
FROM generate_series(1, 5000);

INSERT INTO installs
SELECT now() - random() * interval '30 minutes', floor(random() * 5000)
FROM generate_series(1, 200);
