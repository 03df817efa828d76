"""What a refresh costs, and what it costs the view's readers."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from harness import (BASELINE, CONTROL, Bench, Figure, Server, Table, WrongAnswer, benchmark,
                     by_column, timed)

QUERY = "SELECT day, item, count(*) AS n, sum(amount) AS total FROM sales GROUP BY 1, 2"
DAYS = 100


def sales(rows: int, first_day: int, days: int) -> str:
    """Rows in order of time, three for each day and item."""
    per_day = rows // days
    return f"""
        INSERT INTO sales
        SELECT date '2030-01-01' + {first_day} + i / {per_day}, i % {per_day} / 3, i % 97
        FROM generate_series(0, {per_day * days - 1}) i"""


def load(bench: Bench, rows: int) -> Server:
    server = bench.server()
    server.sql("CREATE TABLE sales (day date, item int, amount int)")
    server.sql(sales(rows, 0, DAYS))
    server.sql("CREATE INDEX ON sales (day); CREATE STATISTICS groups ON day, item FROM sales")
    server.sql("VACUUM (FREEZE, ANALYZE) sales")
    return server


def create_core(server: Server) -> None:
    server.sql(f"""CREATE MATERIALIZED VIEW core AS {QUERY};
                   CREATE UNIQUE INDEX ON core (day, item)""")
    server.sql("VACUUM ANALYZE core")


def create_view(server: Server, name: str, refresh: str = "MANUAL") -> None:
    server.sql("SELECT create_view(%s, %s, refresh => %s, wait => true)", name, QUERY, refresh)
    server.sql("SELECT create_index(%s, 'day, item')", name)
    server.sql(f"VACUUM ANALYZE _mv_{name}_rows")


def in_worker(server: Server, view: str, method: str) -> float:
    """Seconds from queueing a refresh until it has committed."""
    seconds = server.seconds(f"SELECT refresh_view('{view}', wait => false)")
    seconds += server.seconds(f"SELECT wait_view('{view}')")
    used = server.value("""SELECT method FROM refresh_history WHERE view = %s
                           ORDER BY end_time DESC LIMIT 1""", view)
    if used != method:
        raise WrongAnswer(f"{view} was refreshed by {used}, not {method}")
    return seconds


@contextmanager
def reader(server: Server, view: str, longest: list[float]) -> Iterator[None]:
    """Looks up a row every 5 ms, and adds the longest lookup's milliseconds to `longest`."""
    done = threading.Event()
    waits: list[float] = []

    def read() -> None:
        with server.connect() as connection:
            while not done.wait(0.005):
                start = time.perf_counter()
                connection.execute(
                    f"SELECT n FROM {view} WHERE day = '2030-01-02' AND item = 1".encode())
                waits.append(1000 * (time.perf_counter() - start))

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    longest.append(max(waits, default=0))


@timed
def replace(bench: Bench) -> list[Table]:
    """Refreshing.

    300,000 rows are grouped into 100,000, which have one index. The figures are the time of
    PostgreSQL's `REFRESH`, and ours over that. A whole result is replaced in a worker, and timed
    from being queued to its commit, while a reader looks up one row every 5 ms. Then one group in a
    hundred is changed before each refresh, which is `CONCURRENTLY` for PostgreSQL, and a diff for
    us.
    """
    server = load(bench, 300_000)
    create_core(server)
    create_view(server, "ours")
    longest: dict[str, list[float]] = {"core": [], "ours": []}

    def core() -> float:
        with reader(server, "core", longest["core"]):
            return server.seconds("REFRESH MATERIALIZED VIEW core")

    def ours() -> float:
        with reader(server, "ours", longest["ours"]):
            return in_worker(server, "ours", "swap")

    def after_changes(statement: str) -> float:
        server.sql("UPDATE sales SET amount = amount + 1 WHERE item % 100 = 0")
        return server.seconds(statement)

    whole = bench.compare({BASELINE: core, CONTROL: core, "Refreshable view": ours}, 12)
    concurrently = partial(after_changes, "REFRESH MATERIALIZED VIEW CONCURRENTLY core")
    diff = bench.compare({BASELINE: concurrently, CONTROL: concurrently, "Refreshable view":
                          partial(after_changes, "SELECT refresh_view('ours')")}, 12)
    server.sql("SELECT refresh_view('ours')")
    server.check_same("TABLE ours", QUERY)

    waits = Table(["Longest read during a whole refresh"])
    waits.add("`REFRESH`", Figure(longest["core"], "ms"))
    waits.add("Refreshable view", Figure(longest["ours"], "ms"))
    return [by_column({"Whole": whole, "A hundredth changed": diff}, "`REFRESH`"), waits]


@benchmark
def recent(bench: Bench) -> Table:
    """Refreshing only what is recent.

    Before each round one more day arrives, which is 1% of the source. Its groups are added by a
    scope on the indexed `day`, by `APPEND INCREMENTAL`, and by a full refresh, each in a worker.
    """
    server = load(bench, bench.size(3_000_000))
    views = {"whole": ("MANUAL", "swap"), "scoped": ("MANUAL", "diff"),
             "appended": ("MANUAL APPEND INCREMENTAL", "incremental")}
    for name, (refresh, _) in views.items():
        create_view(server, name, refresh)
    times: dict[str, list[float]] = {name: [] for name in views}

    for day in range(DAYS, DAYS + bench.repeats):
        server.sql(sales(bench.size(3_000_000) // DAYS, day, 1))
        server.sql("ANALYZE sales")
        server.sql("SELECT alter_view('scoped', scope => %s)", f"day >= date '2030-01-01' + {day}")
        for name, (_, method) in reversed(views.items()):
            times[name].append(in_worker(server, name, method))
    for name in views:
        server.check_same(f"TABLE {name}", QUERY)

    whole = Figure(times["whole"], "s")
    table = Table(["Time", "Against a full refresh"])
    table.add("Full refresh", whole, None)
    for label, name in (("Scope", "scoped"), ("`APPEND INCREMENTAL`", "appended")):
        part = Figure(times[name], "s")
        table.add(label, part, part / whole)
    return table
