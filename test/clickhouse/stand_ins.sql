-- Dictionaries, and Merge and Buffer tables.
CREATE TABLE plans (id UInt32, name String, seats Nullable(UInt8), v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id;
CREATE DICTIONARY plan (id UInt64, name String DEFAULT 'none', seats Nullable(UInt8) DEFAULT 9, loud String EXPRESSION upper(name))
PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'plans' WHERE 'id < 100')) LAYOUT(HASHED()) LIFETIME(MIN 0 MAX 300);
INSERT INTO plans VALUES (1, 'free', 1, 0), (2, 'team', NULL, 0), (100, 'hidden', 0, 0);
SELECT number, dictGet('plan', 'name', number), dictGet(plan, 'seats', number), dictHas('plan', number), dictGetString('plan', 'loud', number) FROM numbers(4);
SELECT dictGetOrDefault('plan', 'name', 100, 'x'), dictGetOrNull('plan', 'name', 7), dictGet('plan', ('name', 'seats'), 1), dictGet('plan', 'name', cityHash64('a')), dictGet('plan', 'name', nullIf(1, 1));
SELECT id, name FROM plan ORDER BY id;
SELECT dictGet('plan', 'missing', 1); -- error
SELECT dictGet('plans', 'name', 1); -- error

CREATE TABLE signups (plan_id UInt64, plan_name String DEFAULT dictGet('plan', 'name', plan_id)) ENGINE = MergeTree ORDER BY plan_id;
CREATE MATERIALIZED VIEW by_plan ENGINE = SummingMergeTree ORDER BY loud AS
SELECT dictGet('plan', 'loud', plan_id) AS loud, count() AS n FROM signups GROUP BY loud;
INSERT INTO signups (plan_id) VALUES (1), (1), (3);
INSERT INTO plans VALUES (3, 'firm', 50, 0);
SYSTEM RELOAD DICTIONARY plan;
INSERT INTO signups (plan_id) VALUES (3);
SELECT * FROM signups ORDER BY ALL;
SELECT * FROM by_plan FINAL ORDER BY loud;
DROP DICTIONARY plan; -- error

CREATE DICTIONARY rate (land String, kind UInt8, since Date, until Nullable(Date), percent Float64)
PRIMARY KEY land, kind SOURCE(CLICKHOUSE(TABLE 'rates')) RANGE(MIN since MAX until) LAYOUT(COMPLEX_KEY_RANGE_HASHED()) LIFETIME(0);
CREATE TABLE rates (land String, kind UInt8, since Date, until Nullable(Date), percent Float64) ENGINE = MergeTree ORDER BY land;
INSERT INTO rates VALUES ('de', 1, '2020-01-01', '2020-12-31', 16), ('de', 1, '2021-01-01', NULL, 19);
CREATE VIEW taxed AS SELECT d, dictGet('rate', 'percent', ('de', 1), d) AS percent FROM (SELECT arrayJoin([toDate('2019-01-01'), toDate('2020-12-31'), toDate('2030-01-01')]) AS d);
SELECT * FROM taxed;
CREATE OR REPLACE DICTIONARY rate (land String, kind UInt8, since Date, until Nullable(Date), percent Float64 DEFAULT -1)
PRIMARY KEY land, kind SOURCE(CLICKHOUSE(TABLE 'rates')) RANGE(MIN since MAX until) LAYOUT(COMPLEX_KEY_RANGE_HASHED()) LIFETIME(0);
SELECT * FROM taxed;
DROP VIEW taxed;
DROP DICTIONARY rate;

CREATE TABLE log_a (k UInt8, n UInt8) ENGINE = SummingMergeTree ORDER BY k;
CREATE TABLE logs AS log_a ENGINE = Merge(currentDatabase(), '^log');
CREATE VIEW sizes AS SELECT _table AS name, count() AS n FROM merge('^log_') GROUP BY name;
CREATE TABLE log_b (k UInt8, n UInt8, note String) ENGINE = MergeTree ORDER BY k;
INSERT INTO log_a VALUES (1, 1);
INSERT INTO log_a VALUES (1, 2);
INSERT INTO log_b VALUES (1, 4, 'b'), (2, 8, 'b');
SELECT *, _table FROM logs FINAL ORDER BY ALL;
OPTIMIZE TABLE log_a FINAL;
SELECT * FROM merge(currentDatabase(), '^log_') ORDER BY ALL;
SELECT * FROM sizes ORDER BY name;
INSERT INTO logs VALUES (1, 1); -- error
RENAME TABLE log_b TO other;
SELECT sum(n) FROM logs;
RENAME TABLE other TO log_c;
DROP TABLE log_a;
SELECT _table, sum(n) FROM logs GROUP BY ALL;
SELECT * FROM sizes;
SELECT name, engine FROM system.tables WHERE database = currentDatabase() AND name IN ('logs', 'plan') ORDER BY name;

CREATE TABLE buffered AS log_c ENGINE = Buffer(currentDatabase(), log_c, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO buffered VALUES (3, 1, 'c');
SELECT buffered.note, count() FROM buffered GROUP BY ALL ORDER BY ALL;
DROP TABLE buffered;
SELECT count() FROM log_c;

CREATE TABLE nets (prefix String, owner String) ENGINE = MergeTree ORDER BY prefix;
INSERT INTO nets VALUES ('10.0.0.0/8', 'wide'), ('10.1.0.0/16', 'narrow'), ('10.1.2.3', 'host'), ('2001:DB8::/32', 'six'), ('::ffff:10.1.2.0/120', 'mapped');
CREATE DICTIONARY owners (prefix String, owner String DEFAULT '?') PRIMARY KEY prefix SOURCE(CLICKHOUSE(TABLE nets)) LAYOUT(IP_TRIE) LIFETIME(0);
SELECT a, dictGet('owners', 'owner', toIPv4(a)), dictGetString('owners', 'owner', tuple(IPv4StringToNum(a))), dictHas('owners', toIPv6(a))
FROM (SELECT arrayJoin(['10.0.0.1', '10.1.9.9', '10.1.2.3', '10.1.2.4', '11.0.0.0', '0.0.0.0', '255.255.255.255']) AS a) ORDER BY a;
SELECT dictGet('owners', 'owner', toIPv6('2001:db8::1')), dictGetOrNull('owners', 'owner', toIPv6('2001:db9::1'));
SELECT count() FROM dictionary('owners');
CREATE VIEW owned AS SELECT count() AS n FROM dictionary(owners);
ALTER TABLE nets ADD COLUMN since Date;
SELECT * FROM owned;
CREATE TABLE allowed (owner String) ENGINE = Set;
INSERT INTO allowed VALUES ('six'), ('six'), ('host');
SELECT prefix FROM nets WHERE owner IN allowed ORDER BY prefix;
CREATE DICTIONARY keyless (k UInt8) PRIMARY KEY () SOURCE(CLICKHOUSE(TABLE nets)) LAYOUT(FLAT()) LIFETIME(0); -- error
