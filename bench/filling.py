"""How long others wait while a view is created or changed."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from harness import Bench, Figure, Server, Table, benchmark

SUMS = "SELECT shop, count(*) AS n, sum(amount) AS total FROM sales {} GROUP BY 1"
JOINED = """SELECT region, count(*) AS n, sum(amount) AS total
            FROM sales JOIN shops USING (shop) {} GROUP BY 1"""
ALL, SOME = SUMS.format(""), SUMS.format("WHERE amount > 9")
HISTORY = ", on_change => 'keep_history'"
REFRESH = ", refresh => 'MANUAL'"
TARGET = ", target => 'summed', populate => true"


class Case(NamedTuple):
    options: str
    before: str | None
    after: str


CASES = {
    "Create a live view": Case("", None, ALL),
    "Create one that joins": Case("", None, JOINED.format("")),
    "Create one with history": Case(HISTORY, None, ALL),
    "Create a refreshable view": Case(REFRESH, None, ALL),
    "Create and populate an incremental view": Case(TARGET, None, ALL),
    "New `WHERE`, live": Case("", ALL, SOME),
    "New `WHERE`, joining": Case("", JOINED.format(""), JOINED.format("WHERE amount > 9")),
    "New `WHERE`, with history": Case(HISTORY, ALL, SOME),
    "New key, with history": Case(HISTORY, ALL, ALL.replace("shop,", "shop, amount > 9,") + ", 2"),
    "New aggregate, with history": Case(HISTORY, ALL, ALL.replace(" FROM", ", max(amount) FROM")),
    "New column, refreshable": Case(REFRESH, ALL, ALL.replace(" FROM", ", max(amount) FROM")),
}


@contextmanager
def repeating(server: Server, statement: str, longest: list[float]) -> Iterator[None]:
    """Runs a statement every 2 ms, and adds the longest run's seconds to `longest`."""
    done = threading.Event()
    waits = [0.0]

    def run() -> None:
        while not done.wait(0.002):
            start = time.perf_counter()
            connection.execute(statement.encode())
            waits.append(time.perf_counter() - start)

    with server.connect() as connection:
        connection.execute(statement.encode())
        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
    longest.append(max(waits))


def give(server: Server, case: Case, query: str, wait: bool) -> float:
    return server.seconds(f"""SELECT create_view('totals', $${query}$${case.options},
                                                 or_replace => true, wait => {wait})""")


@benchmark
def waiting(bench: Bench) -> Table:
    """Waiting for a fill.

    A view of 5 million rows in 1,000 groups is created, or given a new query. The fill is the time
    that this takes with `wait => true`. Then it is done with `wait => false`, while one session
    inserts a row and another opens the view every 2 ms, until the worker has finished. The figures
    are their longest statements, as shares of the fill.
    """
    server = bench.server()
    server.sql(f"""
        CREATE TABLE shops AS SELECT i AS shop, i % 20 AS region FROM generate_series(0, 999) i;
        ALTER TABLE shops ADD PRIMARY KEY (shop);
        CREATE TABLE summed (shop int, n bigint, total bigint);
        SELECT set_engine('summed', 'summing', order_by => 'shop');
        CREATE TABLE sales AS SELECT i % 1000 AS shop, i % 97 AS amount
        FROM generate_series(1, {bench.size(5_000_000)}) i""")
    server.sql("VACUUM ANALYZE")

    table = Table(["Fill", "Longest write", "Longest wait of a reader"])
    for label, case in CASES.items():
        fills: list[float] = []
        writes: list[float] = []
        reads: list[float] = []
        for wait in (True, False) * bench.repeats:
            server.sql("DROP VIEW IF EXISTS totals; TRUNCATE summed")
            if case.before:
                give(server, case, case.before, True)
            if wait:
                fills.append(give(server, case, case.after, True))
                continue
            with (repeating(server, "INSERT INTO sales VALUES (1, 50)", writes),
                  repeating(server, "TABLE totals LIMIT 0" if case.before else "SELECT", reads)):
                give(server, case, case.after, False)
                server.sql("SELECT wait_view('totals')")
            if case.options == REFRESH:
                server.sql("SELECT refresh_view('totals')")
            server.check_same("TABLE totals", case.after)
        fill = Figure(fills, "s")
        table.add(label, fill, Figure(writes) / fill, Figure(reads) / fill if case.before else None)
    return table
