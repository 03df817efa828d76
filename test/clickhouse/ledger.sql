-- Balances from signed entries: an account that comes to zero leaves the table.
CREATE TABLE transfers (id UInt64, payer String, payee String, amount Decimal128(8), booked Date) ENGINE = MergeTree ORDER BY id;
CREATE TABLE balances (account String, balance Decimal128(8)) ENGINE = SummingMergeTree(balance) ORDER BY account;
CREATE MATERIALIZED VIEW debits TO balances AS SELECT payer AS account, -amount AS balance FROM transfers;
CREATE MATERIALIZED VIEW credits TO balances AS SELECT payee AS account, amount AS balance FROM transfers;
INSERT INTO transfers VALUES (1, 'mint', 'ann', 100000000000.12345678, '2025-01-31'), (2, 'ann', 'bob', '0.1', '2025-02-01');
INSERT INTO transfers VALUES (3, 'bob', 'cat', 0.1, '2025-02-28');
SELECT *, balance / 3, toInt64(balance), abs(balance) > 0.1 FROM balances FINAL ORDER BY account;
SELECT account, booked, sum(change) OVER (PARTITION BY account ORDER BY booked ROWS UNBOUNDED PRECEDING)
FROM (SELECT payer AS account, booked, -amount AS change FROM transfers UNION ALL SELECT payee, booked, amount FROM transfers
      UNION ALL SELECT 'ann', toDate('2025-03-01'), 1)
WHERE account != 'mint' ORDER BY account, booked;
SELECT booked + INTERVAL 1 MONTH, toStartOfInterval(booked, INTERVAL 2 MONTH), toYYYYMMDD(booked - 31) FROM transfers ORDER BY id;
