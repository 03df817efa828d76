-- Join tables, dictionaries in lambdas, and subqueries that read their outer row.
CREATE TABLE logins (device UInt32, person String, team Nullable(UInt8)) ENGINE = MergeTree ORDER BY device;
CREATE TABLE first_owner (device UInt32, person String DEFAULT '?', team Nullable(UInt8)) ENGINE = Join(ANY, LEFT, device);
CREATE TABLE last_owner (device UInt32, person String) ENGINE = Join(ANY, LEFT, device) SETTINGS join_any_take_last_row = 1, join_use_nulls = 1;
CREATE TABLE all_owners (device UInt32, person String) ENGINE = Join(ALL, INNER, device);
CREATE TABLE seats (site String, desk UInt8, person String) ENGINE = Join(ANY, LEFT, site, desk);
CREATE TABLE no_key (a UInt8) ENGINE = Join(ANY, LEFT); -- error
CREATE MATERIALIZED VIEW to_first TO first_owner AS SELECT * FROM logins;
CREATE MATERIALIZED VIEW to_last TO last_owner AS SELECT device, person FROM logins;
CREATE MATERIALIZED VIEW to_all TO all_owners AS SELECT device, person FROM logins;
INSERT INTO logins VALUES (1, 'ann', 5), (1, 'bob', 6), (2, 'cy', NULL);
INSERT INTO logins VALUES (1, 'di', 7);
INSERT INTO seats VALUES ('north', 1, 'ann'), ('north', 2, 'bob'), ('north', 1, 'cy');
SELECT * FROM first_owner ORDER BY device;
SELECT * FROM last_owner ORDER BY device;
SELECT * FROM all_owners ORDER BY ALL;
CREATE TABLE clicks (device UInt32, person String DEFAULT joinGet('first_owner', 'person', device)) ENGINE = MergeTree ORDER BY device;
CREATE MATERIALIZED VIEW clicks_by_last ENGINE = SummingMergeTree ORDER BY who AS
SELECT ifNull(joinGet('last_owner', 'person', device), 'nobody') AS who, count() AS n FROM clicks GROUP BY who;
INSERT INTO clicks (device) VALUES (1), (1), (2), (3);
SELECT *, joinGet(first_owner, 'team', device), joinGetOrNull('first_owner', 'person', device) FROM clicks ORDER BY device;
SELECT * FROM clicks_by_last ORDER BY who;
SELECT clicks.device, first_owner.person FROM clicks ANY LEFT JOIN first_owner USING device ORDER BY 1;
SELECT joinGet('seats', 'person', 'north', 1), joinGet('seats', 'person', 'south', 1);
SELECT joinGet('logins', 'person', toUInt32(1)); -- error
ALTER TABLE first_owner DELETE WHERE person = 'ann';
SELECT * FROM first_owner;
CREATE TABLE new_seats AS seats;
INSERT INTO new_seats VALUES ('south', 1, 'eve');
EXCHANGE TABLES seats AND new_seats;
DROP TABLE new_seats;
SELECT joinGet('seats', 'person', 'south', 1);

CREATE TABLE tags (id UInt64, label String) ENGINE = MergeTree ORDER BY id;
INSERT INTO tags VALUES (1, 'red'), (2, 'blue');
CREATE DICTIONARY labels (id UInt64, label String DEFAULT '$1') PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE tags)) LAYOUT(FLAT()) LIFETIME(0);
CREATE TABLE posts (title String, ids Array(UInt64)) ENGINE = MergeTree ORDER BY title;
CREATE MATERIALIZED VIEW labelled ENGINE = MergeTree ORDER BY title AS
SELECT title, arrayMap(id -> dictGet('labels', 'label', id) || '''$2' || title, ids) AS names FROM posts;
INSERT INTO posts VALUES ('a', [2, 9, 1]), ('b', []);
SELECT * FROM labelled ORDER BY title;
SELECT arrayFilter((id, i) -> dictHas('labels', id) AND i > 1, ids, arrayEnumerate(ids)),
    arrayMap(id -> arrayMap(n -> dictGet('labels', 'label', id + n), [0, 1]), ids) FROM posts ORDER BY title;

SELECT id, (SELECT count() FROM logins WHERE device = id + 1), (SELECT max(person) FROM logins WHERE logins.device <= tags.id) FROM tags ORDER BY id;
SELECT label FROM tags WHERE EXISTS (SELECT 1 FROM logins WHERE device = id AND team IS NULL);
SELECT label FROM tags AS t WHERE NOT EXISTS (SELECT 1 FROM tags AS u WHERE u.id > t.id);
SELECT x FROM (SELECT 1 AS x) WHERE EXISTS (SELECT 1 FROM (SELECT 1 AS y) WHERE y = x);
