"""Speed, error and size of uniq and quantile."""

import math
from functools import partial

from harness import (BASELINE, CONTROL, Bench, Figure, Server, Table, WrongAnswer, benchmark,
                     by_column, timed)

SETTINGS = {"max_parallel_workers_per_gather": "0"}

# Sketches of the peers, by the extension that has them.
HLL = "hll_add_agg(hll_hash_bigint(visitor), 14)"
TDIGEST = "tdigest(ms, 100)"


def server_with_peers(bench: Bench) -> tuple[Server, set[str]]:
    server = bench.server(SETTINGS)
    peers = {name for name in ("hll", "tdigest") if server.has_extension(name)}
    for name in peers:
        server.sql(f"CREATE EXTENSION {name}")
    return server, peers


def load(server: Server, rows: int, groups: int = 1000) -> None:
    server.sql(f"""
        SELECT setseed(0.25);
        CREATE TABLE hits AS
        SELECT i % {groups} AS page, (random() * 1e6)::bigint AS visitor,
               exp(3 + sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())) AS ms
        FROM generate_series(1, {rows}) i""")
    server.sql("VACUUM ANALYZE hits")


def kilobytes(size: float) -> Figure:
    return Figure([size / 1024], "KB")


def require_close(server: Server, got: str, expected: str, tolerance: float) -> None:
    worst = server.value(f"""SELECT max(abs(got / expected - 1)) FROM (
        SELECT {got}::float8 AS got, {expected} AS expected FROM hits GROUP BY page) pages""")
    if not worst <= tolerance:
        raise WrongAnswer(f"{got} is off by {worst:.2%}")


@timed
def speed(bench: Bench) -> Table:
    """Aggregating values.

    500,000 values in 100 groups, with no parallelism: visitors are uniform over a million, and
    times are log-normal. `hll` has 16,384 registers, as `uniq` does, and `tdigest` a compression of
    100. The figures are our sketch's time, and the others' over that.
    """
    server, peers = server_with_peers(bench)
    load(server, bench.size(500_000), 100)
    percentile = "percentile_cont(0.99) WITHIN GROUP (ORDER BY ms)"
    require_close(server, "uniq(visitor)", "count(DISTINCT visitor)", 0.04)
    require_close(server, "quantile(ms, 0.99)", percentile, 0.01)

    columns = {"Distinct values": ("uniq(visitor)", "count(DISTINCT visitor)", "hll",
                                   f"hll_cardinality({HLL})"),
               "99th percentile": ("quantile(ms, 0.99)", percentile, "tdigest",
                                   "tdigest_percentile(ms, 100, 0.99)")}
    comparisons = {}
    for label, (ours, exact, peer, theirs) in columns.items():
        calls = {BASELINE: ours, CONTROL: ours, "PostgreSQL's exact aggregate": exact}
        calls |= {f"`{peer}`": theirs} if peer in peers else {}
        comparisons[label] = bench.compare({
            name: partial(server.seconds, f"SELECT {call} FROM hits GROUP BY page")
            for name, call in calls.items()}, 6)
    return by_column(comparisons, "`uniq`, `quantile`")


@benchmark
def merging(bench: Bench) -> Table:
    """Merging stored states.

    The same values, as 1,000 states of 3,000 values each and as states of a single value. Figures
    are the mean size of a state and the time to merge one more into a total.
    """
    server, peers = server_with_peers(bench)
    load(server, bench.size(3_000_000))
    server.sql(f"CREATE TABLE few AS SELECT * FROM hits LIMIT {bench.size(20_000)}")
    distinct, middle = "count(DISTINCT visitor)", "percentile_cont(0.5) WITHIN GROUP (ORDER BY ms)"
    sketches = {
        "uniq": ("uniqState(visitor)", "uniqMerge(state)", distinct),
        "hll": (HLL, "hll_cardinality(hll_union_agg(state))", distinct),
        "quantile": ("quantileState(ms)", "quantileMerge(state, 0.5)", middle),
        "tdigest": (TDIGEST, "tdigest_percentile(state, 0.5)", middle),
    }

    def measure(make: str, merge: str, exact: str, rows: str, key: str) -> list[Figure]:
        server.sql(f"CREATE TABLE states AS SELECT {make} AS state FROM {rows} GROUP BY {key}")
        truth = f"SELECT {exact} FROM {rows}"
        count: int = server.value("SELECT count(*) FROM states")
        size = server.value("SELECT avg(pg_column_size(state)) FROM states")
        if server.value(f"SELECT abs({merge}::float8 / ({truth}) - 1) FROM states") > 0.1:
            raise WrongAnswer(f"{merge} is far from {truth}")
        time = bench.interleave(
            {"merge": lambda: 1e6 * server.seconds(f"SELECT {merge} FROM states") / count}, "µs")
        server.sql("DROP TABLE states")
        return [Figure([float(size)], "B"), time["merge"]]

    table = Table(["Large state", "Merging it", "One-value state", "Merging that"])
    for name, calls in sketches.items():
        if name not in {"uniq", "quantile", *peers}:
            continue
        large, small = measure(*calls, "hits", "page"), measure(*calls, "few", "ctid")
        large[0] = large[0].scaled(1 / 1024, "KB")
        table.add(f"`{name}`", *large, *small)
    return table


@benchmark
def uniq_error(bench: Bench) -> Table:
    """The error of uniq.

    The root mean square of the relative error over 200 disjoint sets of each size.
    """
    server = bench.server(SETTINGS)
    sets = bench.size(200)
    table = Table(["Standard error", "Largest state"])
    for size in (1000, 2000, 10_000, 40_000, 200_000):
        variance, largest = server.rows(f"""
            SELECT avg((finalizeAggregation(state) / {size}::float8 - 1) ^ 2),
                   max(pg_column_size(state))
            FROM generate_series(1, {sets}) s, LATERAL (
                SELECT uniqState(s * {size} + v) AS state
                FROM (SELECT generate_series(1, {size}) AS v) v) one""")[0]
        error = Figure([100 * math.sqrt(variance)], "%")
        table.add(f"{size:,} values", error, kilobytes(largest))
    return table


@benchmark
def quantile_error(bench: Bench) -> Table:
    """The error of quantile.

    The worst error relative to `percentile_cont`, over the levels 0.001, 0.01, 0.1, 0.25, 0.5,
    0.75, 0.9, 0.99 and 0.999 of 1M values.
    """
    server, peers = server_with_peers(bench)
    normal = "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"
    shapes = {"Uniform": "1000 * random()", "Log-normal": f"exp(3 + {normal})",
              "Normal about zero": normal, "Pareto": "(1 - random()) ^ -2",
              "Twenty decades": "10 ^ (20 * random())", "Whole numbers": "ceil(500 * random())",
              "A day of Unix times": "1.7e9 + 86400 * random()"}
    levels = "'{0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999}'::float8[]"

    def worst(call: str) -> Figure:
        return Figure([100 * server.value(f"""
            SELECT max(abs(got / expected - 1))
            FROM (SELECT {call} AS estimates,
                         percentile_cont({levels}) WITHIN GROUP (ORDER BY x) AS truths FROM xs) q,
                 unnest(estimates, truths) pairs (got, expected)""")], "%")

    table = Table(["`quantile`", "Its state", "`tdigest`"])
    for label, value in shapes.items():
        server.sql(f"""SELECT setseed(0.25); CREATE TABLE xs AS
                       SELECT {value} AS x FROM generate_series(1, {bench.size(1_000_000)})""")
        size = server.value("SELECT pg_column_size(quantileState(x)) FROM xs")
        table.add(label, worst(f"quantiles(x, {levels})"),
                  kilobytes(size),
                  worst(f"tdigest_percentile(x, 100, {levels})") if "tdigest" in peers else None)
        server.sql("DROP TABLE xs")
    return table
