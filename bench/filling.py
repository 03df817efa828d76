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
KEYED = ALL.replace("shop,", "shop, amount > 9,") + ", 2"
MORE = ALL.replace(" FROM", ", max(amount) FROM")
HISTORY = ", on_change => 'keep_history'"
IGNORE = ", on_change => 'ignore'"
REFRESH = ", refresh => 'MANUAL'"
APPEND = ", refresh => 'MANUAL APPEND INCREMENTAL'"
APPENDED = "SELECT shop, sum(n)::bigint, sum(total)::bigint FROM totals GROUP BY 1"
TARGET = ", target => 'summed', populate => true"
EXPIRING = ", ttl => $$to_timestamp(4e9 + shop)$$"
ROLL_UP = f"SELECT create_view('overall', 'SELECT sum(n) FROM totals'{HISTORY}, wait => true)"
DETACH = "SELECT alter_view('totals', query => '')"


class Case(NamedTuple):
    options: str
    before: str | None
    after: str
    options_before: str | None = None
    then: str = "SELECT"


def by_buyer(query: str) -> str:
    return query.replace("shop,", "buyer,")


CASES = {
    "Create a live view": Case("", None, ALL),
    "Create one that joins": Case("", None, JOINED.format("")),
    "Create one with history": Case(HISTORY, None, ALL),
    "Create one under `ignore`": Case(IGNORE, None, ALL),
    "Create a refreshable view": Case(REFRESH, None, ALL),
    "The same with `APPEND INCREMENTAL`": Case(APPEND, None, ALL),
    "Create and populate an incremental view": Case(TARGET, None, ALL),
    "New `WHERE`, live": Case("", ALL, SOME),
    "New `WHERE`, joining": Case("", JOINED.format(""), JOINED.format("WHERE amount > 9")),
    "New `WHERE`, with history": Case(HISTORY, ALL, SOME),
    "The same with 500,000 groups": Case(HISTORY, by_buyer(ALL), by_buyer(SOME)),
    "The same under a roll-up with history": Case(HISTORY, ALL, SOME, then=ROLL_UP),
    "New key, with history": Case(HISTORY, ALL, KEYED),
    "New aggregate, with history": Case(HISTORY, ALL, MORE),
    "Another aggregate, with history": Case(HISTORY, MORE, MORE.replace("max", "min")),
    "No more `ttl`, with history": Case(HISTORY, ALL, ALL, HISTORY + EXPIRING),
    "A query for a detached view with history": Case(HISTORY, ALL, ALL, then=DETACH),
    "From `ignore` to `keep_history`": Case(HISTORY, ALL, ALL, IGNORE),
    "New column, refreshable": Case(REFRESH, ALL, MORE),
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


def give(server: Server, options: str, query: str, wait: bool) -> float:
    # Under 'ignore', a view that is told not to wait is left to a worker.
    given = "NULL" if options == IGNORE and not wait else wait
    return server.seconds(f"""SELECT create_view('totals', $q${query}$q${options},
                                                 or_replace => true, wait => {given})""")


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
        CREATE TABLE sales AS SELECT i % 1000 AS shop, i % 500000 AS buyer, i % 97 AS amount
        FROM generate_series(1, {bench.size(5_000_000)}) i""")
    server.sql("VACUUM ANALYZE")

    table = Table(["Fill", "Longest write", "Longest wait of a reader"])
    for label, case in CASES.items():
        fills: list[float] = []
        writes: list[float] = []
        reads: list[float] = []
        for wait in (True, False) * bench.repeats:
            server.sql("DROP VIEW IF EXISTS overall, totals; TRUNCATE summed")
            if case.before:
                give(server, case.options_before or case.options, case.before, True)
                server.sql(case.then)
            if wait:
                fills.append(give(server, case.options, case.after, True))
                continue
            with (repeating(server, "INSERT INTO sales VALUES (1, 1, 50)", writes),
                  repeating(server, "TABLE totals LIMIT 0" if case.before else "SELECT", reads)):
                give(server, case.options, case.after, False)
                server.sql("SELECT wait_view('totals')")
            if case.options in (REFRESH, APPEND):
                server.sql("SELECT refresh_view('totals')")
            server.check_same(APPENDED if case.options == APPEND else "TABLE totals", case.after)
        fill = Figure(fills, "s")
        table.add(label, fill, Figure(writes) / fill, Figure(reads) / fill if case.before else None)
    return table
