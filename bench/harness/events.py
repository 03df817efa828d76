"""The table of events, and the roll-up of it, that several workloads share.

Values are multiples of a quarter, so that sums are exact in any order and
answers can be compared without a tolerance.
"""

from harness.server import Server

COLUMNS = "ts timestamptz NOT NULL, metric int, user_id bigint, value float8, url text"
TABLE = f"CREATE TABLE events ({COLUMNS}); CREATE INDEX ON events (ts);"
START = "timestamptz '2025-01-01 00:00+00'"
MINUTE = "date_trunc('minute', ts)"


def rollup(source: str = "events", minute: str = MINUTE) -> str:
    return f"""SELECT {minute} AS minute, metric, count(*) AS n, sum(value) AS total
               FROM {source} GROUP BY 1, 2"""


LIVE_VIEW = f"SELECT create_view('rollup', $${rollup()}$$, wait => true);"

SUMMING_VIEW = f"""
    CREATE TABLE totals (minute timestamptz, metric int, n bigint, total float8);
    SELECT set_engine('totals', 'summing', order_by => 'minute, metric');
    SELECT create_view('summed', $${rollup()}$$, target => 'totals', populate => true);"""


def generate(count: int, per_minute: int = 20, first: int = 0) -> str:
    """A query for events in time order.  At 20 a minute, each is a group of its own."""
    return f"""
        SELECT {START} + i / {per_minute} * interval '1 minute'
                       + i % {per_minute} * interval '1 minute' / {per_minute},
               i % 20, i * 7919 % 100000, i * 104729 % 1000003 / 4.0::float8, '/page/' || i % 1000
        FROM generate_series({first}::bigint, {first + count - 1}) i"""


def insert_one(metrics: int = 20, ts: str = "now()") -> str:
    """A pgbench script."""
    return rf"""
        \set metric random(0, {metrics - 1})
        \set user random(1, 100000)
        \set value random(1, 4000) / 4.0
        INSERT INTO events VALUES ({ts}, :metric, :user, :value, '/page/1');
        """


def check(server: Server, view: str = "rollup") -> None:
    server.check_same(f"SELECT minute, metric, n, total FROM {view}", rollup())


def clear(server: Server) -> None:
    """Drops what a trial made, so that the next starts from the same state."""
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    server.sql("CHECKPOINT")
