-- Views find their tables and columns by name, whatever happens to those.
CREATE TABLE orders (id Int32, shop Int32) ENGINE = MergeTree ORDER BY id;
CREATE TABLE copies (id Int32, shop Int32) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW copier TO copies AS SELECT * FROM orders;
ALTER TABLE orders ADD COLUMN note String;
INSERT INTO orders VALUES (1, 1, 'too early');
ALTER TABLE copies ADD COLUMN note String;
INSERT INTO orders VALUES (2, 1, 'kept');
ALTER TABLE copies ADD COLUMN paid UInt8;
ALTER TABLE orders ADD COLUMN paid UInt8 FIRST;
INSERT INTO orders VALUES (1, 3, 2, 'both');
SELECT * FROM copies ORDER BY id;
ALTER TABLE copies DROP COLUMN note;
INSERT INTO orders VALUES (0, 4, 2, 'no place');
SELECT * FROM copies ORDER BY id;

-- A plain view keeps its columns, and does not hold its table up.
CREATE TABLE shops (shop Int32, name String, opened DateTime, v Int32) ENGINE = ReplacingMergeTree(v) ORDER BY shop;
CREATE VIEW latest AS SELECT shop, name, opened FROM shops FINAL;
CREATE VIEW names AS SELECT name FROM latest;
INSERT INTO shops VALUES (1, 'old', '2025-01-01 00:00:00', 1), (1, 'north', '2025-01-02 00:00:00', 2);
ALTER TABLE shops ADD COLUMN city String DEFAULT 'Oslo';
SELECT * FROM latest;
ALTER TABLE shops DROP COLUMN city;
SELECT * FROM names;

-- Reloads by swapping names.
CREATE TABLE labelled (id Int32, name String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE feed (id Int32, shop Int32) ENGINE = Null;
CREATE MATERIALIZED VIEW labeller TO labelled AS SELECT id, name FROM feed LEFT JOIN shops USING shop;
CREATE TABLE shops_next AS shops;
CREATE TABLE labelled_next AS labelled;
INSERT INTO shops_next VALUES (1, 'south', '2025-02-01 00:00:00', 1);
RENAME TABLE shops TO shops_before, shops_next TO shops, labelled TO labelled_before, labelled_next TO labelled;
INSERT INTO feed VALUES (5, 1);
SELECT * FROM labelled;
SELECT count() FROM labelled_before;
SELECT * FROM names;
EXCHANGE TABLES labelled AND labelled_before;
INSERT INTO feed VALUES (6, 1);
SELECT * FROM labelled;
SELECT * FROM labeller;
EXCHANGE TABLES shops AND shops_before;
SELECT * FROM names;
RENAME TABLE IF EXISTS missing TO found;
EXCHANGE TABLES shops AND shops_before;

-- A table that is made again takes the place of the old one.
CREATE OR REPLACE TABLE feed (id Int32, shop Int32, extra Int8) ENGINE = Null;
CREATE OR REPLACE TABLE labelled (name String, id Int64) ENGINE = MergeTree ORDER BY id;
INSERT INTO feed VALUES (7, 1, 0);
SELECT * FROM labelled;
DROP TABLE orders;
CREATE TABLE orders (id Int32, shop Int32, paid UInt8) ENGINE = Null;
INSERT INTO orders VALUES (8, 3, 1);
SELECT * FROM copies WHERE id = 8;
CREATE TABLE brief (n Int32) ENGINE = Memory;
CREATE VIEW doubled AS SELECT n * 2 AS n FROM brief;
DROP TABLE brief;
SELECT * FROM doubled; -- error
CREATE TABLE brief (n Int32) ENGINE = Memory;
INSERT INTO brief VALUES (21);
SELECT * FROM doubled;

-- A declared list gives a view its columns and their order.
CREATE TABLE points (x Int32, y Int32) ENGINE = MergeTree ORDER BY x;
CREATE TABLE flipped (y Int32, x Int32, z Int32 DEFAULT x + y) ENGINE = MergeTree ORDER BY x;
CREATE MATERIALIZED VIEW own (y Int32, tag String DEFAULT 'none', x Int32, total Int32 DEFAULT x + y)
ENGINE = MergeTree ORDER BY x AS SELECT x, y FROM points;
CREATE MATERIALIZED VIEW lent TO flipped (y Int32, x Int32) AS SELECT DISTINCT x, y FROM points;
CREATE VIEW narrowed (y Int64) AS SELECT x, y FROM points;
INSERT INTO points VALUES (1, 2);
INSERT INTO lent VALUES (20, 10);
SELECT * FROM own;
SELECT * FROM lent ORDER BY x;
SELECT * FROM flipped ORDER BY x;
SELECT * FROM narrowed;

-- A view waits for a target that was dropped, and a new query may be ahead of its target.
CREATE TABLE inbox (n Int32, note String) ENGINE = Null;
CREATE TABLE a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql (n Int32) ENGINE = Memory;
CREATE MATERIALIZED VIEW patient TO a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql AS SELECT n FROM inbox;
DROP TABLE a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql;
SELECT * FROM patient; -- error
CREATE TABLE a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql (n Int32, m Int32 MATERIALIZED n * 2) ENGINE = Memory;
INSERT INTO inbox VALUES (1, 'lost');
ALTER TABLE patient MODIFY QUERY SELECT n, note, n * 100 AS m FROM inbox;
ALTER TABLE a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql ADD COLUMN note String;
INSERT INTO inbox VALUES (2, 'kept');
SELECT n, m, note FROM a_target_whose_name_is_longer_than_the_sixty_three_bytes_of_postgresql ORDER BY n;
CREATE TABLE wide (a Int8, b Int8) ENGINE = MergeTree ORDER BY a;
CREATE VIEW everything AS SELECT * FROM wide;
INSERT INTO wide VALUES (1, 2);
ALTER TABLE wide DROP COLUMN b;
SELECT a FROM everything;
