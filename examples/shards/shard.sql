-- Run on each shard, which needs only the extension and its table.
CREATE TABLE orders (
	placed_at timestamptz NOT NULL,
	country text NOT NULL,
	customer bigint NOT NULL,
	amount numeric NOT NULL
);
