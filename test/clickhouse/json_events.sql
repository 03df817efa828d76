-- JSON messages are taken apart on arrival; bad ones give zeros.
CREATE TABLE queue (payload String) ENGINE = Null;
CREATE TABLE events (at DateTime64(3), kind LowCardinality(String), user Int64, amount Float64, first_tag String, raw_items String)
ENGINE = MergeTree ORDER BY (kind, at);
CREATE MATERIALIZED VIEW events_mv TO events AS
SELECT fromUnixTimestamp64Milli(JSONExtractInt(payload, 'ts')) AS at, JSONExtractString(payload, 'type') AS kind,
       JSONExtractInt(payload, 'user', 'id') AS user, JSONExtractFloat(payload, 'items', -1, 'price') AS amount,
       JSONExtractString(payload, 'tags', 1) AS first_tag, JSONExtractString(payload, 'items') AS raw_items
FROM queue;
INSERT INTO queue VALUES
    ('{"ts": 1735689600007, "type": "buy", "user": {"id": "17"}, "items": [{"price": 1}, {"price": 2.50}], "tags": ["caf\\u00e9"]}'),
    ('{"ts": 1735689601999, "type": "view", "type": "again", "user": {"id": 4.9}, "tags": []}'),
    ('{"ts": 1, "type": "cut off"'), ('[]');
SELECT * FROM events ORDER BY at, kind;
SELECT kind, toStartOfInterval(at, INTERVAL 500 MILLISECOND), toDateTime(at), toUnixTimestamp64Milli(at) FROM events WHERE user ORDER BY at;
