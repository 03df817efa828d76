-- Definitions as SHOW CREATE and migration tools print them.
create table if not exists `page views` (`site id` UInt32, "order" String, `select` DateTime default toDateTime(0), `end` Float32 comment 'a; b', n UInt8 NULL, Min Int8)
engine = MergeTree() primary key `site id` order by (`site id`, `select`) settings index_granularity = 8192;
CREATE MATERIALIZED VIEW by_site
(
    `site id` UInt32,
    `count()` UInt64,
    `max(end)` Float64
)
ENGINE = MergeTree
ORDER BY `site id`
SETTINGS index_granularity = 8192
AS SELECT
    `site id`,
    count(),
    max(`end`)
FROM `page views`
GROUP BY `site id`;
CREATE VIEW recent
(
    `order` String,
    `quarter` Date
)
AS (SELECT `order`, toStartOfQuarter(`select`) AS quarter FROM `page views` WHERE (`select` >= (toDateTime('2025-06-01 00:00:00') - toIntervalDay(30))) AND (NOT (n IS NULL)));
insert into `page views` values (1, '$$ -- not a comment', '2025-05-20 00:00:00', 0.1, 1, -127) (2, 'tab\there', 0, 1e10, NULL, 127);
Select * From by_site Order By `site id` Format TSV;
SELECT * FROM recent;
SELECT Min - 1, -Min, Min * Min, n ? 'yes' : 'no', length(`order`), EXTRACT(YEAR FROM `select`) FROM `page views` PREWHERE `site id` > 0 ORDER BY `site id`;
-- What guides ask first.
SELECT name, value, is_obsolete FROM system.settings WHERE name = 'allow_experimental_refreshable_materialized_view';
SET allow_experimental_refreshable_materialized_view = 1;
SELECT toTypeName(CAST('2025-01-01' AS DateTime(3))), uniqCombined64(number % 3) FROM numbers(10);
