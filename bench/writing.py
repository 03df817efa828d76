"""What a view costs the writers of its source."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import (BASELINE, CONTROL, Bench, Server, Table, Trial, benchmark, by_column, events,
                     paced, timed)
from harness.server import pg_config

# A load makes a trial that writes to a database's table of events.
Load = Callable[[Bench, Server], Trial]


def copy(bench: Bench, server: Server) -> Trial:
    rows, file = bench.size(15_000), server.directory / "events.tsv"
    if not file.exists():
        server.sql(f"COPY ({events.generate(rows, per_minute=6000)}) TO '{file}'")
    return lambda: server.seconds(f"COPY events FROM '{file}'") / rows


def single_rows(bench: Bench, server: Server) -> Trial:
    return paced(partial(server.transaction_seconds, events.insert_one()), 0.05, 50)


def batches(bench: Bench, server: Server) -> Trial:
    trial = paced(partial(server.transaction_seconds, """
        INSERT INTO events SELECT clock_timestamp(), i % 20, i * 97, i / 4.0::float8, '/page/' || i
        FROM generate_series(1, 1000) i"""), 0.05, 3)
    return lambda: trial() / 1000


def hot_keys(bench: Bench, server: Server) -> Trial:
    script = f"BEGIN;{events.insert_one(metrics=4)}\\sleep 2 ms\nCOMMIT;"
    trial = paced(lambda count: 16 * server.transaction_seconds(script, count, clients=16), 0.12, 2)
    return lambda: trial() / 16


@dataclass
class Setup:
    """A way to keep the roll-up."""

    create: str = ""
    result: str | None = None
    catch_up: str | None = None
    extension: str = "matview_ch"


def measure(bench: Bench, server: Server, setups: dict[str, Setup], loads: dict[str, Load],
            patience: float, table: str = events.TABLE) -> Table:
    setups = {BASELINE: Setup(), CONTROL: Setup(), **setups}
    databases = {name: server.database(setup.extension) for name, setup in setups.items()}
    for name, database in databases.items():
        database.sql(table + setups[name].create)
    comparisons = {
        label: bench.compare({name: load(bench, database) for name, database in databases.items()},
                             patience) for label, load in loads.items()}
    for name, setup in setups.items():
        if setup.catch_up:
            databases[name].sql(setup.catch_up)
        if setup.result:
            events.check(databases[name], setup.result)
    return by_column(comparisons, "No view", rates=True)


TRIGGER = """CREATE TRIGGER keep AFTER INSERT ON events REFERENCING NEW TABLE AS block
             FOR EACH STATEMENT EXECUTE FUNCTION keep();"""


def empty_trigger(server: Server) -> str:
    library = server.directory / "empty_trigger.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-I", pg_config("--includedir-server"),
                    "-o", library, Path(__file__).with_name("empty_trigger.c")], check=True)
    library.chmod(0o755)
    return f"""CREATE FUNCTION keep() RETURNS trigger LANGUAGE c
               AS '{library}', 'empty_trigger'; {TRIGGER}"""


def peers(server: Server) -> dict[str, Setup]:
    found = {}
    if name := server.peer_name("pg_ivm"):
        # It takes only immutable functions, which date_trunc on timestamptz is not.
        query = events.rollup(minute=f"date_bin('1 minute', ts, {events.START})")
        found[name] = Setup(f"SELECT pgivm.create_immv('rollup', $${query}$$)", "rollup",
                            extension="pg_ivm")
    if name := server.peer_name("timescaledb"):
        query = events.rollup(minute="time_bucket('1 minute', ts)")
        found[name] = Setup(f"""
            SELECT create_hypertable('events', 'ts', create_default_indexes => false);
            CREATE MATERIALIZED VIEW rollup WITH (timescaledb.continuous) AS {query} WITH NO DATA
            """, "rollup", "CALL refresh_continuous_aggregate('rollup', NULL, NULL)", "timescaledb")
    return found


@timed
def headline(bench: Bench) -> Table:
    """Inserting under one view.

    The table is `events (ts, metric, user_id, value, url)`, indexed on `ts`. The view is `count(*)`
    and `sum(value)` by minute and `metric`, which has 20 values. The figures are rows a second with
    no view, and the share of that which is kept, with the merge worker running. The loads are a
    `COPY` of 15,000 rows in 60 groups; one prepared row in each transaction; 1,000 rows in each;
    and 16 writers on 4 keys, each of which waits 2 ms before it commits. The empty trigger is in C,
    with a transition table, and is the least that any trigger costs. TimescaleDB's refresh is not
    counted, and its view is out of date until then.
    """
    server = bench.server(with_peers=True)
    setups = {"Live view": Setup(events.LIVE_VIEW, "rollup"),
              "Empty trigger": Setup(empty_trigger(server)), **peers(server)}
    return measure(bench, server, setups, {"`COPY`": copy, "Single rows": single_rows,
                                           "Batches": batches, "16 writers": hot_keys}, 11)


TRANSLATED_VIEW = """
    SELECT execute($$
        CREATE TABLE totals (minute DateTime, metric Int32, n UInt64, total Float64)
        ENGINE = SummingMergeTree ORDER BY (minute, metric);
        CREATE MATERIALIZED VIEW summed TO totals AS
        SELECT toStartOfMinute(ts) AS minute, metric, count() AS n, sum(value) AS total
        FROM events GROUP BY minute, metric $$);"""


@timed
def variations(bench: Bench) -> Table:
    """Inserting under other views.

    The table and loads are the same. The summing table holds the same totals, and is made once with
    `set_engine` and once in ClickHouse's dialect. The five live views group by minute, by hour, by
    metric, by minute and metric, and by day and `url`.
    """
    five = events.LIVE_VIEW + "".join(
        f"""SELECT create_view('view_{number}', $$
            SELECT {keys}, count(*), sum(value) FROM events GROUP BY {keys}$$);"""
        for number, keys in enumerate([events.MINUTE, "date_trunc('hour', ts)", "metric",
                                       "date_trunc('day', ts), url"]))
    setups = {"Summing table": Setup(events.SUMMING_VIEW, "summed"),
              "The same from the dialect": Setup(TRANSLATED_VIEW, "summed"),
              "Five live views": Setup(five, "rollup")}
    return measure(bench, bench.server(), setups, {"`COPY`": copy, "Single rows": single_rows}, 7)


@benchmark
def changes(bench: Bench) -> Table:
    """Updating and deleting under a live view.

    Each transaction changes one of 100,000 rows by its primary key. The second also deletes it,
    and inserts it again.
    """
    rows = bench.size(100_000)

    def load(statement: str) -> Load:
        script = f"\\set id random(1, {rows})\n{statement};\n"
        return lambda _, server: paced(partial(server.transaction_seconds, script), 0.05, 50)

    return measure(bench, bench.server(), {"Live view": Setup(events.LIVE_VIEW, "rollup")}, {
        "`UPDATE`": load("UPDATE events SET value = value + 1 WHERE id = :id"),
        "`DELETE` and `INSERT`": load("""
            WITH gone AS (DELETE FROM events WHERE id = :id RETURNING *)
            INSERT INTO events TABLE gone""")}, 10, f"""
        {events.TABLE} INSERT INTO events {events.generate(rows, per_minute=6000)};
        ALTER TABLE events ADD id serial PRIMARY KEY; ANALYZE events;""")


@benchmark
def partitions(bench: Bench) -> list[Table]:
    """Inserting into many partitions.

    Single prepared rows go through the parent of 10 daily partitions, and then of 1,000.
    """
    def load(days: int) -> Load:
        script = f"\\set day random(0, {days - 1})" + events.insert_one(
            ts=f"{events.START} + :day * interval '1 day'")
        return lambda _, server: paced(partial(server.transaction_seconds, script), 1, 1000)

    def table(days: int) -> str:
        return f"""CREATE TABLE events ({events.COLUMNS}) PARTITION BY RANGE (ts);
                   CREATE INDEX ON events (ts);""" + "".join(
            f"""CREATE TABLE day_{day} PARTITION OF events FOR VALUES
                FROM ({events.START} + interval '{day} days')
                TO ({events.START} + interval '{day + 1} days');""" for day in range(days))

    server = bench.server()
    return [measure(bench, server, {"Live view": Setup(events.LIVE_VIEW, "rollup")},
                    {f"To one of {days:,}": load(1), "To all": load(days)}, 20, table(days))
            for days in (10, max(20, bench.size(1000)))]


@benchmark
def filling(bench: Bench) -> Table:
    """Creating a view over existing rows.

    `create_view` over 2M rows, against `CREATE TABLE AS` for the same query, at the default
    `work_mem`. The view also builds an index; the table does not.
    """
    server = bench.server()

    def create_table() -> float:
        seconds = server.seconds(f"CREATE TABLE copied AS {events.rollup()}")
        server.sql("DROP TABLE copied")
        return seconds

    def create_view() -> float:
        seconds = server.seconds(events.LIVE_VIEW)
        events.check(server)
        server.sql("DROP VIEW rollup")
        return seconds

    comparisons = {}
    for label, per_minute in {"300 rows a group": 6000, "4 rows a group": 80}.items():
        server.sql(f"""{events.TABLE}
            INSERT INTO events {events.generate(bench.size(2_000_000), per_minute)}""")
        server.sql("VACUUM ANALYZE events")
        comparisons[label] = bench.compare(
            {BASELINE: create_table, CONTROL: create_table, "Live view": create_view}, 30)
        events.clear(server)
    return by_column(comparisons, "`CREATE TABLE AS`")
