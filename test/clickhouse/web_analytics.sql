-- Page views rolled up by day, with sessions, referrers and campaign parameters.
CREATE DATABASE web;
CREATE TABLE web.hits
(
    timestamp DateTime, session_id UUID, url String, referrer String, user_agent String,
    country LowCardinality(FixedString(2)), load_ms Nullable(UInt16),
    pathname String MATERIALIZED path(url)
)
ENGINE = MergeTree PARTITION BY toYYYYMM(timestamp) ORDER BY (toDate(timestamp), session_id);
CREATE TABLE web.pages
(date Date, device String, pathname String, visits AggregateFunction(uniq, UUID), hits AggregateFunction(count),
 load AggregateFunction(avg, Nullable(UInt16)))
ENGINE = AggregatingMergeTree PARTITION BY toYYYYMM(date) ORDER BY (date, device, pathname);
CREATE MATERIALIZED VIEW web.pages_mv TO web.pages AS
WITH lower(user_agent) AS ua
SELECT toDate(timestamp) AS date,
       CASE WHEN match(ua, 'bot|crawler|curl') THEN 'bot' WHEN match(ua, 'android|iphone') THEN 'mobile' ELSE 'desktop' END AS device,
       pathname, uniqState(session_id) AS visits, countState() AS hits, avgState(load_ms) AS load
FROM web.hits GROUP BY date, device, pathname;
CREATE MATERIALIZED VIEW web.sources ENGINE = SummingMergeTree ORDER BY (source, campaign) AS
SELECT if(empty(referrer), '(direct)', replaceRegexpAll(domain(referrer), '^www\\.', '')) AS source,
       extractURLParameter(url, 'utm_campaign') AS campaign, count() AS n
FROM web.hits GROUP BY ALL;
INSERT INTO web.hits VALUES
    ('2025-03-31 23:59:00', '11111111-0000-4000-9000-000000000001', 'https://a.example/?utm_campaign=spring', 'https://www.search.example/q', 'iPhone OS', 'DE', 120),
    ('2025-04-01 00:01:00', '11111111-0000-4000-9000-000000000001', 'https://a.example/pricing#top', '', 'iPhone OS', 'DE', NULL),
    ('2025-04-01 08:00:00', '22222222-0000-4000-8000-000000000002', 'https://a.example/pricing', 'news.example/item', 'Firefox', 'US', 300);
INSERT INTO web.hits VALUES
    ('2025-04-01 09:00:00', '22222222-0000-4000-8000-000000000002', 'https://a.example/pricing?x=1', '', 'Firefox', 'US', 101),
    ('2025-04-01 09:30:00', '33333333-0000-4000-a000-000000000003', 'https://a.example', '', 'Curl/8', 'US', 5);
SELECT date, device, pathname, uniqMerge(visits), countMerge(hits), avgMerge(load) FROM web.pages GROUP BY ALL ORDER BY ALL;
SELECT * FROM web.sources FINAL ORDER BY n DESC, source;
SELECT session_id, max(timestamp) - min(timestamp) AS seconds, argMin(pathname, timestamp), count() = 1 AS bounced
FROM web.hits GROUP BY session_id ORDER BY session_id;
SELECT country, length(country), round(100 * countIf(load_ms > 110) / count(), 1) FROM web.hits GROUP BY country ORDER BY 1;
