-- A leaderboard that is refreshed, and a history that depends on it.
CREATE TABLE scores (player String, level UInt8, points Int32, at DateTime) ENGINE = MergeTree ORDER BY (level, player);
INSERT INTO scores VALUES ('ana', 1, 50, '2025-01-01 10:00:00'), ('Bo', 1, 50, '2025-01-01 11:00:00'), ('cy', 1, 20, '2025-01-01 12:00:00'),
    ('ana', 2, 70, '2025-01-02 10:00:00'), ('ana', 2, 90, '2025-01-02 11:00:00');
CREATE MATERIALIZED VIEW board REFRESH EVERY 1 YEAR OFFSET 90 MINUTES ENGINE = MergeTree ORDER BY (level, place) AS
SELECT level, player, max(points) AS best, dense_rank() OVER (PARTITION BY level ORDER BY best DESC) AS place,
       round(best / sum(best) OVER (PARTITION BY level), 3) AS share
FROM scores GROUP BY level, player;
CREATE TABLE winners (level UInt8, names String, note String DEFAULT concat('level ', toString(level))) ENGINE = MergeTree ORDER BY level;
CREATE MATERIALIZED VIEW winners_mv REFRESH DEPENDS ON board APPEND TO winners AS
SELECT level, arrayStringConcat(arraySort(groupArray(player)), ', ') AS names FROM board WHERE place = 1 GROUP BY level;
SYSTEM WAIT VIEW board;
SYSTEM WAIT VIEW winners_mv;
INSERT INTO scores VALUES ('cy', 1, 99, '2025-01-03 10:00:00');
SYSTEM REFRESH VIEW board;
SYSTEM WAIT VIEW board;
SYSTEM WAIT VIEW winners_mv;
SELECT * FROM board ORDER BY level, place, player;
SELECT * FROM winners ORDER BY level, names;
SELECT view, status, retry, exception, toYear(last_success_time) > 2000 FROM system.view_refreshes WHERE database = currentDatabase() ORDER BY view;
