-- Events with label arrays, counted by repository and label.
CREATE TABLE events
(type Enum16('Push' = 300, 'Issue' = 20, 'Star' = 1), repo LowCardinality(String), actor String, labels Array(LowCardinality(String)), votes Array(Int16), created DateTime)
ENGINE = MergeTree ORDER BY (type, repo, created);
CREATE MATERIALIZED VIEW owners ENGINE = AggregatingMergeTree ORDER BY owner AS
SELECT splitByChar('/', repo)[1] AS owner, countStateIf(type = 'Star') AS stars, groupUniqArrayState(type) AS types,
       groupUniqArrayArrayState(labels) AS labels, argMaxState(actor, created) AS last_actor
FROM events GROUP BY owner;
CREATE MATERIALIZED VIEW label_votes ENGINE = SummingMergeTree ORDER BY label AS
SELECT label, sum(vote) AS votes FROM events AS e LEFT ARRAY JOIN e.labels AS label, e.votes AS vote WHERE type IN ('Issue') GROUP BY label;
INSERT INTO events VALUES ('Issue', 'oak/db', 'ida', ['bug', 'UI'], [3, -1], '2025-01-01 10:00:00'), ('Star', 'oak/db', 'ben', [], [], '2025-01-02 10:00:00'),
    ('Push', 'elm/x', 'cy', [], [], '2025-01-03 10:00:00');
INSERT INTO events VALUES ('Issue', 'oak/web', 'cy', ['UI', 'it''s'], [1, 4], '2025-01-01 11:00:00'), ('Issue', 'elm/x', 'ida', [], [], '2025-01-04 10:00:00');
SELECT owner, countMerge(stars), arraySort(groupUniqArrayMerge(types)), arraySort(groupUniqArrayArrayMerge(labels)), argMaxMerge(last_actor)
FROM owners GROUP BY owner ORDER BY owner;
SELECT * FROM label_votes FINAL ORDER BY label;
SELECT type, toInt16(type), count(), countIf(has(labels, 'UI')), max(labels[-1]), sum(votes[2]) FROM events GROUP BY type ORDER BY type DESC;
SELECT label, one FROM events ARRAY JOIN labels AS label, [1] AS one; -- error
