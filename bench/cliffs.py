"""The cases in which a view is likeliest to be slow, each at two sizes."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from harness import BASELINE, CONTROL, Bench, Comparison, Server, Table, Trial, events, timed
from reading import QUERIES, QUIET, SUMMING_TABLE, against_finished, load_rollup, make_finished

VIEW = "view"
PATIENCE = 1.2

# Takes an empty database and a size, and gives labels with their comparisons.
Case = Callable[[Bench, Server, int], Iterator[tuple[str, Comparison]]]


def against(bench: Bench, baseline: Trial, view: Trial) -> Comparison:
    return bench.compare({BASELINE: baseline, CONTROL: baseline, VIEW: view}, PATIENCE)


def backlog(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    groups, query = 30 * size, "SELECT k, count(*) AS n, sum(v) AS total FROM sales GROUP BY k"
    server.sql(f"""
        CREATE TABLE sales AS SELECT k, k * 7919::bigint % 1000003 AS v
                              FROM generate_series(1, {groups}) AS k;
        CREATE TABLE wanted AS SELECT i * {groups // 21} AS k FROM generate_series(1, 20) AS i;
        SELECT create_view('totals', $${query}$$, wait => true)""")
    server.settle()

    def read(text: str) -> Comparison:
        return against_finished(bench, server, text, {VIEW: "totals"}, PATIENCE)

    make_finished(server, query, "k")
    yield "20 rows joined by key, all merged", read("SELECT n FROM wanted JOIN {rollup} USING (k)")

    server.sql(f"INSERT INTO sales SELECT k, 1 FROM generate_series(10, {groups}, 10) AS k")
    make_finished(server, query, "k")
    for label, keys in {"One key": "k = 20", "Two keys with `OR`": "k = 20 OR k = 31",
                        "Five keys with `IN`": "k IN (20, 31, 50, 61, 70)"}.items():
        yield f"{label}, a tenth unmerged", read(f"SELECT * FROM {{rollup}} WHERE {keys}")

    server.sql(f"INSERT INTO sales SELECT k, 1 FROM generate_series(1, {groups}) AS k")
    server.sql("ANALYZE sales")
    whole = "SELECT sum(n), max(total) FROM {}"
    server.check_same(whole.format("totals"), whole.format(f"({query}) AS q"))
    yield "All keys, all unmerged, against the query", against(
        bench, server.reading(whole.format(f"({query}) AS q")),
        server.reading(whole.format("totals")))


def top_ten(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    query = "SELECT k, sum(v) AS total FROM sales GROUP BY k"
    rows = "SELECT k, k * 7919::bigint % 1000003 AS v FROM generate_series(1, {}) AS k"
    server.sql(f"""CREATE TABLE sales AS {rows.format(30 * size)};
                   SELECT create_view('totals', $${query}$$, wait => true);
                   SELECT create_index('totals', 'total')""")
    server.settle()
    server.sql(f"INSERT INTO sales {rows.format(100)}")
    make_finished(server, query, "k")
    server.sql("CREATE INDEX ON finished (total); CREATE INDEX ON twin (total)")
    yield "Top 10 by an indexed total, 100 unmerged", against_finished(
        bench, server, "SELECT total FROM {rollup} ORDER BY total DESC LIMIT 10", {VIEW: "totals"},
        PATIENCE)


def summing(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    load_rollup(server, max(2000, 30 * size), SUMMING_TABLE)
    for label in ("Latest 20 by key", "20 rows joined by key"):
        yield f"{label}, of a summing table with 1,000 rows unmerged", against_finished(
            bench, server, QUERIES[label],
            {VIEW: "final(NULL::totals)"}, PATIENCE)


def one_transaction(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    server.sql("""
        CREATE TABLE plain (k int, v int); CREATE INDEX ON plain (k);
        CREATE TABLE viewed (LIKE plain INCLUDING ALL);
        SELECT create_view('totals', 'SELECT k, sum(v) AS total FROM viewed GROUP BY k')""")

    def loop(body: str) -> float:
        seconds = server.seconds(f"""
            DO $$ DECLARE got bigint; BEGIN FOR i IN 1..{size} LOOP {body}; END LOOP; END $$""")
        server.sql("TRUNCATE plain, viewed")
        return seconds

    write_and_read = "INSERT INTO {} VALUES (i, i); got := {} WHERE k = i; ASSERT got = i"
    yield "A write and a read for each row, against the query", against(
        bench, partial(loop, write_and_read.format("plain", "sum(v) FROM plain")),
        partial(loop, write_and_read.format("viewed", "total FROM totals")))
    guarded = "BEGIN INSERT INTO {} VALUES (i, i); EXCEPTION WHEN unique_violation THEN END"
    yield "A subtransaction for each row, against no view", against(
        bench, partial(loop, guarded.format("plain")), partial(loop, guarded.format("viewed")))


def corrections(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    rows = 30 * size
    server.sql(f"""
        CREATE TABLE hits (id int PRIMARY KEY, day date, visitor int, amount int);
        INSERT INTO hits SELECT i, date '2025-01-01' + 31 * (i - 1) / {rows},
                                hashint4(i) % {rows // 20}, 1 FROM generate_series(1, {rows}) AS i;
        CREATE INDEX ON hits (day); CREATE TABLE copied AS TABLE hits""")
    query = """SELECT date_trunc('month', day::timestamp) AS month, sum(amount),
                      uniq(visitor) AS visitors FROM {} GROUP BY 1"""
    server.sql(f"""SELECT create_view('months', $${query.format("hits")}$$, wait => true),
                          create_view('merged', $${query.format("copied")}$$, wait => true),
                          create_view('newest', 'SELECT max(id) FROM hits', wait => true)""")
    server.settle()

    def update(column: str) -> None:
        server.sql(f"""UPDATE hits SET {column} = {column} + 1
                       WHERE id = (SELECT 1 + (random() * {rows - 2})::int)""")

    def under_updates() -> float:
        """The mean of a read every 10 ms.  Between those, the session is kept warm."""
        start, reads = time.monotonic(), []
        for tick in range(max(20, bench.size(100))):
            if tick % 20 == 0:
                update("visitor")
            while time.monotonic() < start + tick / 100:
                server.query_seconds("TABLE merged", 1)
            reads.append(server.query_seconds("TABLE months", 1))
        return sum(reads) / len(reads)

    def after_updates(column: str) -> float:
        for _ in range(5):
            update(column)
        seconds = server.milliseconds("TABLE months", 0.01) / 1000
        server.sql("SELECT optimize('months')")
        return seconds

    merged = server.reading("TABLE merged")
    for label, column in {"another column": "amount", "its own column": "visitor"}.items():
        yield f"`uniq` after five updates of {label}, against the merged view", against(
            bench, merged, partial(after_updates, column))
        server.check_same("TABLE months", query.format("hits"))

    server.sql("ALTER DATABASE postgres SET matview_ch.background = on")
    yield "The same under five such updates a second, with the workers running", against(
        bench, merged, under_updates)
    server.check_same("TABLE months", query.format("hits"))
    server.sql("ALTER DATABASE postgres RESET matview_ch.background")
    server.wait_until("SELECT count(*) = 0 FROM pg_stat_activity"
                      " WHERE backend_type ~ '^matview_ch' AND datname IS NOT NULL")

    server.settle()
    server.sql(f"DELETE FROM hits WHERE id = {rows}")
    server.check_same("TABLE newest", "SELECT max(id) FROM hits")
    yield "`max` after its row is deleted, against the query", against(
        bench, server.reading("SELECT max(id) FROM hits"), server.reading("TABLE newest"))


def unhashable_keys(bench: Bench, server: Server, size: int) -> Iterator[tuple[str, Comparison]]:
    def life(kind: str) -> float:
        seconds = server.seconds(f"""
            INSERT INTO by_{kind} SELECT ('w' || i)::{kind} FROM generate_series(1, {size}) AS i;
            SELECT sum(n) FROM counts_{kind}; SELECT optimize('counts_{kind}')""")
        server.check_same(f"SELECT count(*) FROM counts_{kind}", f"SELECT {size}")
        server.sql(f"TRUNCATE by_{kind}")
        return seconds

    for kind in ("text", "tsvector"):
        server.sql(f"""CREATE TABLE by_{kind} (k {kind}); SELECT create_view('counts_{kind}',
                       'SELECT k, count(*) AS n FROM by_{kind} GROUP BY k')""")
    yield "Writing, reading and merging keys of `tsvector`, against `text`", against(
        bench, partial(life, "text"), partial(life, "tsvector"))


CASES: list[Case] = [backlog, top_ten, summing, one_transaction, corrections, unhashable_keys]


@timed
def worst_cases(bench: Bench) -> Table:
    """Backlogs and corrections.

    Each figure is a live view's time over that of a finished table with the same index, unless its
    row names something else. The small size has 30,000 groups, or for `uniq` and `max` 30,000 rows
    in one month, with about ten for each visitor. Its transactions write 1,000 rows, and so many
    keys are of `tsvector`, which has no hash function. The large size is ten times that.
    """
    server = bench.server(QUIET)
    found: dict[str, list[Comparison]] = {}
    for case in CASES:
        for size in (1000, 10_000):
            for label, comparison in case(bench, server, max(size // 20, bench.size(size))):
                found.setdefault(label, []).append(comparison)
            events.clear(server)

    table = Table(["Small", "Large", "Control, small", "Control, large"])
    for label, sizes in found.items():
        table.add(label, *(size.cost(name) for name in (VIEW, CONTROL) for size in sizes))
    return table
