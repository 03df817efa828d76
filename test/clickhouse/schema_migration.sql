-- A roll-up gains a dimension and a measure, is backfilled, and takes the place of the old one.
CREATE TABLE plays (day Date, track String, country String, seconds UInt16) ENGINE = MergeTree ORDER BY (day, track);
CREATE TABLE daily (day Date, track String, plays UInt64) ENGINE = SummingMergeTree PRIMARY KEY (day, track) ORDER BY (day, track);
CREATE MATERIALIZED VIEW daily_mv TO daily AS SELECT day, track, count() AS plays FROM plays GROUP BY day, track;
INSERT INTO plays VALUES ('2025-01-01', 'one', 'NO', 100), ('2025-01-01', 'one', 'SE', 200);
ALTER TABLE daily ADD COLUMN country String AFTER track, ADD COLUMN IF NOT EXISTS seconds UInt64, MODIFY ORDER BY (day, track, country);
ALTER TABLE daily_mv MODIFY QUERY SELECT day, track, country, count() AS plays, sum(seconds) AS seconds FROM plays GROUP BY day, track, country;
INSERT INTO plays VALUES ('2025-01-01', 'one', 'NO', 50);
SELECT * FROM daily FINAL ORDER BY country;
CREATE TABLE daily_new AS daily;
INSERT INTO daily_new SELECT day, track, country, count(), sum(seconds) FROM plays GROUP BY ALL;
DROP VIEW daily_mv;
RENAME TABLE daily TO daily_old, daily_new TO daily;
CREATE MATERIALIZED VIEW daily_mv TO daily AS SELECT day, track, country, count() AS plays, sum(seconds) AS seconds FROM plays GROUP BY ALL;
DROP TABLE IF EXISTS daily_old SYNC;
DETACH TABLE daily_mv;
INSERT INTO plays VALUES ('2025-01-01', 'one', 'SE', 9999);
ATTACH TABLE daily_mv;
INSERT INTO plays VALUES ('2025-01-01', 'one', 'SE', 1);
ALTER TABLE plays DROP COLUMN seconds; -- error
SELECT * FROM daily FINAL ORDER BY country;
SELECT name, engine, sorting_key, dependencies_table FROM system.tables WHERE database = currentDatabase() ORDER BY name;
ALTER TABLE daily_mv MODIFY QUERY SELECT day, track, country, count() AS plays FROM plays GROUP BY ALL;
ALTER TABLE daily DROP COLUMN seconds;
SELECT * FROM daily_mv FINAL ORDER BY country;
