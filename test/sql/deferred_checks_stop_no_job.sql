-- A check that waits for the commit stops no job in its transaction, and is still made.
SET search_path = public, matview_ch;
CREATE TABLE shops (shop int PRIMARY KEY);
CREATE TABLE orders (shop int REFERENCES shops ON DELETE CASCADE INITIALLY DEFERRED, amount int);
CREATE TABLE sums (shop int REFERENCES shops INITIALLY DEFERRED, amount int);
SELECT set_engine('sums', 'summing', order_by => 'shop'),
	   create_view('summed', 'SELECT shop, sum(amount) AS amount FROM orders GROUP BY 1', target => 'sums'),
	   create_view('peaks', 'SELECT shop, max(amount) FROM orders GROUP BY 1'),
	   create_view('batches', 'TABLE orders', refresh => 'MANUAL APPEND INCREMENTAL', populate => false);
INSERT INTO shops VALUES (1);

-- On the source
BEGIN;
INSERT INTO orders VALUES (1, 10), (1, 20);
DELETE FROM orders WHERE amount = 20;
SELECT optimize('peaks'), rebuild_view('peaks'), rebuild_view('summed', 'true'), refresh_view('batches');
COMMIT;
SELECT * FROM peaks, summed, batches;

-- On the table that the job writes, where it would fail until later in the transaction
BEGIN;
INSERT INTO sums VALUES (2, 1), (2, 2);
SELECT optimize('sums');
INSERT INTO shops VALUES (2);
COMMIT;
SELECT * FROM sums ORDER BY shop;

\set VERBOSITY terse
BEGIN;
INSERT INTO sums VALUES (3, 1), (3, 2);
SELECT optimize('sums');
COMMIT;

-- On a table that refers to it
CREATE TABLE known (shop int PRIMARY KEY);
CREATE TABLE visits (shop int REFERENCES known INITIALLY DEFERRED);
SELECT create_view('knows', 'TABLE shops', refresh => 'MANUAL', target => 'known');
BEGIN;
INSERT INTO visits VALUES (4);
INSERT INTO shops VALUES (4);
SELECT refresh_view('knows');
COMMIT;

-- Another role's code never gets to run at the caller's commit.
CREATE ROLE regress_deferrer;
ALTER TABLE sums OWNER TO regress_deferrer;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE NOTICE 'checked as %', current_user;
	RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER tell AFTER UPDATE ON sums INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tell();
BEGIN;
INSERT INTO sums VALUES (2, 1);
SELECT optimize('sums');
COMMIT;

-- Rows that a cascade has removed, and the view has yet to hear of, still stop a rebuild.
CREATE FUNCTION rebuild() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	PERFORM rebuild_view('peaks');
	RETURN NULL;
END $$;
CREATE TRIGGER rebuild AFTER DELETE ON shops FOR EACH ROW EXECUTE FUNCTION rebuild();
DELETE FROM shops WHERE shop = 1;

SET client_min_messages = warning;
DROP VIEW summed, peaks, batches, knows;
DROP TABLE shops, orders, sums, known, visits;
DROP FUNCTION tell, rebuild;
DROP ROLE regress_deferrer;
