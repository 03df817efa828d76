"""Real data: loading flights under a roll-up, and a dashboard's queries on it."""

import lzma
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import load_flights
from harness import (BASELINE, CONTROL, Bench, Comparison, Figure, Server, Table, WrongAnswer,
                     by_column, clickhouse, timed)

SLICES = 15
TABLE = f"CREATE TABLE flights ({load_flights.COLUMNS}); CREATE INDEX ON flights (departed_at);"
TOTALS = "origin, count(*) AS flights, count(delay) AS timed, avg(delay) AS delay"
SKETCHES = ", uniqState(destination) AS routes, quantileState(delay) AS delays"
ROLLUP = f"SELECT departed_at::date AS day, {TOTALS}{{}} FROM flights GROUP BY 1, 2"

# Each gives a key and a number.  What stands in braces differs between systems.
QUERIES = {
    "Flights by day": "SELECT {day} AS d, {count} FROM daily GROUP BY d",
    "Mean delay by airport": "SELECT origin, {mean} FROM daily GROUP BY origin",
    "One airport, one month": """
        SELECT {day} AS d, {mean} FROM daily
        WHERE origin = 'SFO' AND day >= '2001-03-01' AND day < '2001-04-01' GROUP BY d""",
}
WORDS = {"day": "day", "count": "sum(flights)",
         "mean": "sum(delay * timed) / nullif(sum(timed), 0)"}

# July has a handful of flights, over which the systems define a percentile differently.
SKETCH_QUERIES = {
    "Routes by airport": "SELECT origin, {routes} FROM {source} GROUP BY origin",
    "95th percentile by month": """
        SELECT CAST(date_trunc('month', {day}) AS date) AS m, {p95} FROM {source}
        WHERE {day} < CAST('2001-07-01' AS date) GROUP BY m""",
}
RAW = {"source": "flights", "day": "departed_at", "routes": "count(DISTINCT destination)",
       "p95": "percentile_cont(0.95) WITHIN GROUP (ORDER BY delay)"}
MERGED = {"source": "daily", "day": "day", "routes": "uniqMerge(routes)",
          "p95": "quantileMerge(delays, 0.95)"}


@dataclass
class Postgres:
    server: Server
    words: dict[str, str]
    create: str = ""
    catch_up: str = ""
    size: str = ""

    def start(self) -> None:
        self.server.sql(TABLE + self.create)

    def load(self, files: Iterator[Path]) -> float:
        seconds = self.server.seconds(f"COPY flights FROM '{next(files)}' (FORMAT csv)")
        return seconds + (self.server.seconds(self.catch_up) if self.catch_up else 0)

    def settle(self) -> float:
        """Finishes background work, and gives the roll-up's bytes."""
        self.server.settle()
        return float(self.server.value(self.size))


@dataclass
class ClickHouse:
    server: clickhouse.ClickHouse
    words: dict[str, str]
    create: str = ""
    columns = """departed_at DateTime, delay Nullable(Int32), distance Nullable(Int32),
                 origin LowCardinality(String), destination LowCardinality(String)"""

    def start(self) -> None:
        self.server.rows(f"""
            CREATE DATABASE bench ENGINE = Atomic; USE bench;
            CREATE TABLE flights ({self.columns}) ENGINE = MergeTree ORDER BY departed_at;
            {self.create}""")

    def load(self, files: Iterator[Path]) -> float:
        return self.server.seconds(
            f"INSERT INTO flights SELECT * FROM file('{next(files)}', CSV, '{self.columns}')")

    def settle(self) -> float:
        self.server.rows("OPTIMIZE TABLE daily FINAL")
        return float(self.server.rows(
            "SELECT total_bytes FROM system.tables WHERE name = 'daily'")[0][0])


System = Postgres | ClickHouse


def contenders(bench: Bench, server: Server) -> dict[str, System]:
    def live(words: dict[str, str], more: str) -> Postgres:
        return Postgres(server.database(), words,
                        f"SELECT create_view('daily', $${ROLLUP.format(more)}$$, wait => true)",
                        "SELECT optimize('daily')", "SELECT total_bytes FROM views")

    found: dict[str, System] = {
        BASELINE: Postgres(server.database(), WORDS), CONTROL: Postgres(server.database(), WORDS),
        "Live view": live(WORDS, ""), "Live view with sketches": live(MERGED, SKETCHES)}
    if name := server.peer_name("pg_ivm"):
        found[name] = Postgres(server.database("pg_ivm"), WORDS,
                               f"SELECT pgivm.create_immv('daily', $${ROLLUP.format('')}$$)",
                               size="SELECT pg_total_relation_size('daily')")
    if name := server.peer_name("timescaledb"):
        found[name] = Postgres(server.database("timescaledb"), WORDS, f"""
            SELECT create_hypertable('flights', 'departed_at', create_default_indexes => false);
            CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS
            SELECT time_bucket('1 day', departed_at) AS day, {TOTALS}
            FROM flights GROUP BY 1, 2 WITH NO DATA""",
                               "CALL refresh_continuous_aggregate('daily', NULL, NULL)",
                               "SELECT hypertable_size('daily')")
    if not clickhouse.is_installed(bench.peers):
        print("chdb is not installed, so ClickHouse is left out", flush=True)
        return found

    plain, sketched = (clickhouse.ClickHouse(bench.cleanup, bench.peers) for _ in range(2))
    name = "ClickHouse " + ".".join(plain.rows("SELECT version()")[0][0].split(".")[:2])
    view = """CREATE MATERIALIZED VIEW daily ENGINE = AggregatingMergeTree ORDER BY (day, origin) AS
              SELECT toDate(departed_at) AS day, origin, countState() AS n,
                     avgState(delay) AS mean {} FROM flights GROUP BY day, origin"""
    found[name] = ClickHouse(plain, {**WORDS, "count": "countMerge(n)", "mean": "avgMerge(mean)"},
                             view.format(""))
    found[f"{name} with sketches"] = ClickHouse(
        sketched, {**MERGED, "p95": "quantileTDigestMerge(0.95)(delays)"}, view.format(
            ", uniqState(destination) AS routes, quantileTDigestState(0.95)(delay) AS delays"))
    return found


def cut_into_slices(data: Path, directory: Path) -> tuple[int, list[Path]]:
    text = lzma.decompress(data.read_bytes()) if data.suffix == ".xz" else data.read_bytes()
    header, *lines = text.splitlines(keepends=True)
    if header.strip().decode() != ",".join(load_flights.PARSERS):
        raise ValueError(f"{data} must have the columns {', '.join(load_flights.PARSERS)}")
    files = [directory / f"flights_{number}.csv" for number in range(SLICES)]
    for number, file in enumerate(files):
        file.write_bytes(b"".join(lines[len(lines) * number // SLICES:
                                        len(lines) * (number + 1) // SLICES]))
        file.chmod(0o644)
    return len(lines), files


def check(name: str, got: Sequence[Any], expected: Sequence[Any], tolerance: float) -> None:
    numbers, wanted = ({str(key).removesuffix(" 00:00:00"): float(value) for key, value in rows
                        if value not in (None, "\\N")} for rows in (got, expected))
    if not wanted or numbers.keys() != wanted.keys() or not all(
            math.isclose(numbers[key], wanted[key], rel_tol=tolerance, abs_tol=1e-9)
            for key in wanted):
        raise WrongAnswer(f"{name} gave {numbers}, not {wanted}")


def time_query(bench: Bench, systems: dict[str, System], query: str,
               expected: Sequence[Any]) -> Comparison:
    texts = {name: query.format(**system.words) for name, system in systems.items()}
    for name, text in texts.items():
        # Delays are whole minutes, so a sketch's percentile can be a step off.
        check(name, systems[name].server.rows(text), expected, 0.05 if "{p95}" in query else 1e-9)
    return bench.compare({name: systems[name].server.reading(text)
                          for name, text in texts.items()}, 3)


@timed
def dashboard(bench: Bench) -> list[Table]:
    """US domestic flights of 2001.

    The flights are copied in 15 slices, each a round, into a table that is indexed on its time.
    Every system keeps `count(*)`, `count(delay)` and `avg(delay)` by day and airport, and the
    sketches add `uniq` of the destination and `quantile` of the delay. A slice's time includes the
    live view's merge and TimescaleDB's refresh. The second table has times over those of a finished
    table with the same rows, and the third over the live view's; neither pg_ivm nor TimescaleDB has
    sketches of its own. ClickHouse is embedded, and every system may use all the cores.
    """
    server = bench.server({"matview_ch.background": "off", "autovacuum": "off"}, with_peers=True)
    systems = contenders(bench, server)
    count, files = cut_into_slices(bench.data, server.directory)
    for system in systems.values():
        system.start()
    loads = bench.compare({name: partial(system.load, iter(files))
                           for name, system in systems.items()}, 0, SLICES)
    for name in (BASELINE, CONTROL):
        systems[name].server.rows(f"""CREATE TABLE daily AS {ROLLUP.format('')} ORDER BY 1, 2;
                                      CREATE UNIQUE INDEX ON daily (day, origin)""")
        systems[name].server.rows("VACUUM ANALYZE daily")

    loading = Table([f"Loading {count:,} flights", "Size of the roll-up"])
    loading.add("No view", Figure([count / SLICES / seconds for seconds in
                                   loads.seconds[BASELINE].samples], "/s"), None)
    for name, system in systems.items():
        if system.create:
            loading.add(name, loads.speed(name), Figure([system.settle() / 2**20], "MB"))
    loading.add(CONTROL, loads.speed(CONTROL), None)

    raw, ours = systems[BASELINE].server, systems["Live view with sketches"]
    plain = {name: system for name, system in systems.items() if "count" in system.words}
    sketched = {BASELINE: ours, CONTROL: ours, **{name: system for name, system in systems.items()
                                                  if "p95" in system.words and system is not ours}}
    return [loading,
            by_column({label: time_query(bench, plain, query, raw.rows(query.format(**WORDS)))
                       for label, query in QUERIES.items()}, "Finished table"),
            by_column({label: time_query(bench, sketched, query, raw.rows(query.format(**RAW)))
                       for label, query in SKETCH_QUERIES.items()}, "Live view with sketches")]
