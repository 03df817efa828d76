"""Real data: loading flights under a roll-up, and a dashboard's queries on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import load_flights
from harness import Bench, Figure, Server, Table, WrongAnswer, benchmark, clickhouse, events

TABLE = f"CREATE TABLE flights ({load_flights.COLUMNS}); CREATE INDEX ON flights (departed_at);"
TOTALS = "origin, count(*) AS flights, count(delay) AS timed, avg(delay) AS delay"
SKETCHES = "uniqState(destination) AS routes, quantileState(delay) AS delays"
MONTH = "{0} >= '2001-03-01' AND {0} < '2001-04-01'"

# Each gives a key and a number.  What stands in braces differs between sources.
QUERIES = {
    "Flights by day": "SELECT {day} AS d, {count} FROM {source} GROUP BY d",
    "Mean delay by airport": "SELECT origin, {mean} FROM {source} GROUP BY origin",
    "One airport, one month":
        "SELECT {day} AS d, {mean} FROM {source} WHERE origin = 'SFO' AND {march} GROUP BY d",
    "Routes by airport": "SELECT origin, {routes} FROM {source} GROUP BY origin",
    # July has a handful of flights, over which the systems define a percentile differently.
    "95th percentile by month":
        "SELECT CAST(date_trunc('month', {day}) AS date) AS m, {p95} FROM {source} "
        "WHERE {day} < CAST('2001-07-01' AS date) GROUP BY m",
}
RAW = {"source": "flights", "day": "CAST(departed_at AS date)", "count": "count(*)",
       "mean": "avg(delay)", "march": MONTH.format("departed_at"),
       "routes": "count(DISTINCT destination)",
       "p95": "percentile_cont(0.95) WITHIN GROUP (ORDER BY delay)"}
ROLLED_UP = {"source": "daily", "day": "CAST(day AS date)", "count": "sum(flights)",
             "mean": "sum(delay * timed) / nullif(sum(timed), 0)", "march": MONTH.format("day")}


@dataclass
class Postgres:
    server: Server
    words: dict[str, str]
    create: str = ""
    catch_up: str = ""
    size: str = ""

    def load(self, file: Path) -> float:
        events.clear(self.server)
        self.server.sql(TABLE + self.create)
        seconds = self.server.seconds(f"COPY flights FROM '{file}'")
        return seconds + (self.server.seconds(self.catch_up) if self.catch_up else 0)

    def settle(self) -> float:
        """Finishes background work, and gives the bytes stored."""
        self.server.sql("VACUUM ANALYZE")
        return float(self.server.value(self.size))


@dataclass
class ClickHouse:
    server: clickhouse.ClickHouse
    words: dict[str, str]
    create: str = ""

    def load(self, file: Path) -> float:
        columns = """departed_at DateTime, delay Nullable(Int32), distance Nullable(Int32),
                     origin LowCardinality(String), destination LowCardinality(String)"""
        self.server.rows(f"""
            DROP DATABASE IF EXISTS bench SYNC; CREATE DATABASE bench ENGINE = Atomic; USE bench;
            CREATE TABLE flights ({columns}) ENGINE = MergeTree ORDER BY departed_at;
            {self.create}""")
        return self.server.seconds(
            f"INSERT INTO flights SELECT * FROM file('{file}', TSV, '{columns}')")

    def settle(self) -> float:
        table = self.words["source"]
        self.server.rows(f"OPTIMIZE TABLE {table} FINAL")
        return float(self.server.rows(
            f"SELECT total_bytes FROM system.tables WHERE name = '{table}'")[0][0])


def contenders(bench: Bench) -> dict[str, Postgres | ClickHouse]:
    query = f"SELECT departed_at::date AS day, {TOTALS}{{}} FROM flights GROUP BY 1, 2"
    found: dict[str, Postgres | ClickHouse] = {
        "No view": Postgres(bench.server(), RAW, size="SELECT pg_total_relation_size('flights')"),
        "Live view": Postgres(
            bench.server(),
            {**ROLLED_UP, "routes": "uniqMerge(routes)", "p95": "quantileMerge(delays, 0.95)"},
            f"SELECT create_view('daily', $${query.format(', ' + SKETCHES)}$$)",
            "SELECT optimize('daily')", "SELECT total_bytes FROM views")}
    if server := bench.peer("pg_ivm"):
        found[f"pg_ivm {server.version_of('pg_ivm')}"] = Postgres(
            server, ROLLED_UP, f"SELECT pgivm.create_immv('daily', $${query.format('')}$$)",
            size="SELECT pg_total_relation_size('daily')")
    if server := bench.peer("timescaledb"):
        found[f"TimescaleDB {server.version_of('timescaledb')}"] = Postgres(
            server, ROLLED_UP, f"""
            SELECT peer.create_hypertable('flights', 'departed_at',
                                          create_default_indexes => false);
            CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS
            SELECT peer.time_bucket('1 day', departed_at) AS day, {TOTALS}
            FROM flights GROUP BY 1, 2 WITH NO DATA""",
            "CALL peer.refresh_continuous_aggregate('daily', NULL, NULL)",
            "SELECT peer.hypertable_size('daily')")
    if not clickhouse.is_installed():
        print("chdb is not installed, so ClickHouse is left out", flush=True)
        return found

    bare, viewed = (clickhouse.ClickHouse(bench.cleanup) for _ in range(2))
    name = "ClickHouse " + ".".join(bare.rows("SELECT version()")[0][0].split(".")[:2])
    found[f"{name}, no view"] = ClickHouse(
        bare, {**RAW, "routes": "uniq(destination)", "p95": "quantileTDigest(0.95)(delay)"})
    found[f"{name}, view"] = ClickHouse(
        viewed, {**ROLLED_UP, "count": "countMerge(n)", "mean": "avgMerge(mean)",
                 "routes": "uniqMerge(routes)", "p95": "quantileTDigestMerge(0.95)(delays)"}, """
        CREATE MATERIALIZED VIEW daily ENGINE = AggregatingMergeTree ORDER BY (day, origin) AS
        SELECT toDate(departed_at) AS day, origin, countState() AS n, avgState(delay) AS mean,
               uniqState(destination) AS routes, quantileTDigestState(0.95)(delay) AS delays
        FROM flights GROUP BY day, origin""")
    return found


def check(name: str, got: Sequence[Any], expected: Sequence[Any], tolerance: float) -> None:
    numbers, wanted = ({str(key): float(value) for key, value in rows if value not in (None, "\\N")}
                       for rows in (got, expected))
    if not wanted or numbers.keys() != wanted.keys() or not all(
            math.isclose(numbers[key], wanted[key], rel_tol=tolerance, abs_tol=1e-9)
            for key in wanted):
        raise WrongAnswer(f"{name} gave {numbers}, not {wanted}")


def time_query(bench: Bench, systems: dict[str, Postgres | ClickHouse],
               query: str) -> dict[str, Figure]:
    """Leaves out the systems whose roll-up cannot answer it."""
    expected = systems["No view"].server.rows(query.format(**RAW))
    trials = {}
    for name, system in systems.items():
        try:
            text = query.format(**system.words)
        except KeyError:
            continue
        if name != "No view":
            # Delays are whole minutes, so a sketch's percentile can be a step off.
            check(name, system.server.rows(text), expected, 0.05 if "{p95}" in query else 1e-9)
        trials[name] = partial(system.server.milliseconds, text, 0.15)
    return bench.interleave(trials, "ms")


@benchmark
def dashboard(bench: Bench) -> list[Table]:
    """US domestic flights of 2001.

    One `COPY` loads a table, indexed on its time, under a roll-up by day and airport of `count`,
    `avg`, `uniq` and `quantile`. The time includes the live view's merge and TimescaleDB's refresh.
    The roll-ups of pg_ivm and TimescaleDB hold only `count` and `avg`, as neither has sketches of
    its own, so they do less work and cannot answer the last two queries. ClickHouse is embedded,
    and its throughput is over its own with no view. Every system may use all the cores.
    """
    systems = contenders(bench)
    plain = bench.servers[0]
    file = plain.directory / "flights.tsv"
    plain.sql(TABLE)
    count = load_flights.copy_into(plain.connection, "flights", bench.data)
    plain.sql(f"COPY flights TO '{file}'")

    times = bench.interleave({name: partial(system.load, file)
                              for name, system in systems.items()}, "s")
    loading = Table([f"Loading {count:,} flights", "Throughput kept", "Size of what is read"])
    for name, system in systems.items():
        if not system.create:
            baseline = times[name]
        loading.add(name, times[name], baseline / times[name] if system.create else None,
                    Figure([system.settle() / 2**20], "MB"))

    reads = [time_query(bench, systems, query) for query in QUERIES.values()]
    reading = Table(list(QUERIES), chart=list(QUERIES))
    for name in systems:
        reading.add(name, *(read.get(name) for read in reads))
    reading.add("Live view's speed-up", *(str(read["No view"] / read["Live view"])
                                          for read in reads))
    return [loading, reading]
