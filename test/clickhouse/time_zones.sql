-- Rides kept in a city's own zone, across both changes of the clocks.
CREATE TABLE rides (picked_up DateTime('America/New_York'), dropped_off DateTime('America/New_York'), fare Float32)
ENGINE = MergeTree PARTITION BY toYYYYMM(picked_up) ORDER BY picked_up;
CREATE MATERIALIZED VIEW by_day ENGINE = SummingMergeTree ORDER BY (day, shift) AS
SELECT toStartOfDay(picked_up) AS day, toStartOfInterval(picked_up, INTERVAL 8 HOUR) AS shift, count() AS n,
       sum(dateDiff('minute', picked_up, dropped_off)) AS minutes
FROM rides GROUP BY day, shift;
INSERT INTO rides VALUES ('2025-03-08 23:30:00', '2025-03-09 00:10:00', 12.5), ('2025-03-09 01:50:00', '2025-03-09 03:05:00', 8.25),
    ('2025-03-09 09:00:00', '2025-03-09 09:30:00', 20), ('2025-11-02 01:30:00', '2025-11-02 02:00:00', 7);
SELECT *, toUnixTimestamp(day) FROM by_day FINAL ORDER BY shift;
SELECT toDate(picked_up), toDate(picked_up, 'UTC'), toHour(picked_up), toString(picked_up, 'Asia/Kolkata'), toStartOfHour(picked_up, 'Asia/Kolkata'),
       picked_up + INTERVAL 1 DAY, picked_up + INTERVAL 24 HOUR, toMonday(picked_up), toStartOfWeek(picked_up)
FROM rides ORDER BY picked_up;
SELECT countIf(picked_up >= '2025-03-09 00:00:00'), countIf(picked_up < toDate('2025-03-09')), countIf(toDate(picked_up) = '2025-03-09') FROM rides;
SET session_timezone = 'Europe/Berlin';
SELECT toDateTime(1751371200), toStartOfDay(toDateTime(1751410800)), toDate(toDateTime(1751410800)), min(picked_up) FROM rides;
