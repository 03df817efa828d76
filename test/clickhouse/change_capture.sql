-- Rows copied from another database, with versions and deletions, partitioned by a column that can change.
CREATE TABLE accounts (id Int64, email Nullable(String), updated DateTime, _version UInt64, _deleted UInt8 DEFAULT 0)
ENGINE = ReplacingMergeTree(_version, _deleted) PARTITION BY toYYYYMM(updated) PRIMARY KEY id ORDER BY id;
CREATE VIEW current_accounts AS SELECT id, ifNull(email, '(none)') AS email FROM accounts FINAL;
INSERT INTO accounts VALUES (1, 'a@example.com', '2025-01-10', 1, 0), (2, NULL, '2025-01-11', 1, 0), (3, 'c@example.com', '2025-01-12', 1, 0);
INSERT INTO accounts VALUES (1, 'A@example.com', '2025-02-10', 2, 0), (3, NULL, '2025-02-12', 2, 1);
INSERT INTO accounts (id, email, updated, _version) VALUES (2, 'b@example.com', '2025-01-20', 1);
SELECT * FROM current_accounts ORDER BY email;
SELECT id, argMax(email, _version), max(_deleted) FROM accounts GROUP BY id HAVING id != 2 ORDER BY id;
OPTIMIZE TABLE accounts FINAL;
SELECT id, _version FROM accounts ORDER BY id, _version;
SELECT count() FROM accounts SETTINGS final = 1;
ALTER TABLE accounts ADD COLUMN plan String DEFAULT 'basic' AFTER id;
INSERT INTO accounts VALUES (4, 'pro', NULL, '2025-03-01', 1, 0);
DELETE FROM accounts WHERE id = 2;
SELECT * FROM accounts FINAL ORDER BY id;
