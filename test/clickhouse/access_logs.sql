-- Raw log lines go into a Null table, and a view parses them.
CREATE TABLE lines (message String) ENGINE = Null;
CREATE TABLE requests (address IPv4, at DateTime, method LowCardinality(String), route String, status UInt16, bytes UInt64, took Float32)
ENGINE = MergeTree ORDER BY (status, at);
CREATE MATERIALIZED VIEW requests_mv TO requests AS
WITH splitByChar(' ', message) AS part
SELECT part[1] AS address, toDateTime(part[2]) AS at, extract(message, '"(GET|POST|PUT) ') AS method,
       replaceRegexpAll(extract(message, '"\\w+ (.*?)[? ]'), '/\\d+\\b', '/:id') AS route,
       toUInt16(part[-3]) AS status, toUInt64OrZero(part[-2]) AS bytes, toFloat64OrZero(part[-1]) AS took
FROM lines WHERE NOT startsWith(message, '#') AND notEmpty(message);
CREATE MATERIALIZED VIEW by_status ENGINE = SummingMergeTree ORDER BY (slot, class) AS
SELECT toStartOfFiveMinutes(at) AS slot, concat(substring(toString(status), 1, 1), 'xx') AS class, count() AS n, sum(bytes) AS bytes
FROM requests GROUP BY slot, class;
INSERT INTO lines VALUES ('# rotated'), (''),
    ('192.0.2.10 2025-02-01T10:04:59 "GET /users/41/orders/7?page=2 HTTP/1.1" 200 512 0.25'),
    ('192.0.2.9 2025-02-01T10:05:00 "POST /v2x/9a HTTP/1.1" 502 - 1.5'),
    ('198.51.100.1 2025-02-01T11:05:01+01:00 "HEAD / HTTP/1.1" 204 0 -');
INSERT INTO lines VALUES ('nonsense'); -- error
SELECT * FROM requests ORDER BY address;
SELECT * FROM by_status FINAL ORDER BY slot, class;
SELECT countIf(address < '192.0.2.10'), countIf(route LIKE '/users/%'), countIf(method NOT IN ('GET', 'POST')), sum(took) FROM requests;
