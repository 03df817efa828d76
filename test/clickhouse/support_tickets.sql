-- Nullable columns through conditions, sorting and grouping.
CREATE TABLE tickets (id UInt32, subject String, agent Nullable(String), opened DateTime, closed Nullable(DateTime), stars Nullable(UInt8))
ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW agents ENGINE = AggregatingMergeTree ORDER BY agent POPULATE AS
SELECT coalesce(agent, '-') AS agent, sumState(closed - opened) AS seconds, minState(stars) AS worst, countState(closed) AS done FROM tickets GROUP BY agent;
INSERT INTO tickets VALUES (1, 'Écran noir', 'zoe', '2025-01-01 09:00:00', '2025-01-01 09:45:00', 5), (2, '100% CPU_load', NULL, '2025-01-01 10:00:00', NULL, NULL),
    (3, 'c:\\temp is full', 'Abe', '2025-01-02 10:00:00', '2025-01-03 09:00:00', 0), (4, '', 'Abe', '2025-01-02 11:00:00', NULL, NULL);
SELECT agent, sumMerge(seconds), minMerge(worst), countMerge(done) FROM agents GROUP BY agent ORDER BY agent;
SELECT id, stars > 3, NOT stars, stars IN (0, NULL), stars NOT IN (5), stars > 3 OR id = 2, if(stars, 'rated', 'no'), greatest(stars, 1),
       concat(agent, '#', id), toDate(closed), dateDiff('hour', opened, closed), length(agent), toString(stars)
FROM tickets ORDER BY closed DESC, id;
SELECT length(subject), upper(subject), position(subject, 'n'), subject LIKE '%0\\% CPU\\_%', subject LIKE 'c:\\t%', subject ILIKE '%NOIR' FROM tickets ORDER BY subject;
SELECT DISTINCT agent FROM tickets ORDER BY agent DESC;
SELECT CAST(stars AS UInt8) FROM tickets; -- error
