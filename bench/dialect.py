"""What ClickHouse's dialect costs."""

from functools import partial

from harness import Bench, Server, Table, benchmark

ROWS_TABLE = """CREATE TABLE hits (at DateTime, site UInt32, url String, seconds Float64)
                ENGINE = MergeTree ORDER BY at"""


def store_script(server: Server, rows: int) -> None:
    server.sql(f"""
        INSERT INTO scripts
        SELECT {rows}, 'INSERT INTO hits VALUES ' || string_agg(
            format('(%L, %s, %L, %s)', timestamp '2025-01-01' + i * interval '1 s', i % 1000,
                   '/page/' || i, i / 4.0::float8), ',')
        FROM generate_series(1, {rows}) i""")


def run_script(server: Server, function: str, rows: int) -> float:
    server.sql("TRUNCATE hits")
    seconds = server.seconds(f"""
        SELECT count(result) FROM scripts, matview_ch.{function}(script) AS result
        WHERE size = {rows}""")
    server.check_same("SELECT count(*) FROM hits", f"SELECT {rows if function == 'execute' else 0}")
    return 1000 * seconds


@benchmark
def long_insert(bench: Bench) -> Table:
    """One `INSERT … VALUES` of many rows.

    Each row has a time, an integer, a string and a float. `execute` also plans the statement and
    inserts the rows, into a table with one index.
    """
    server = bench.server()
    sizes = [bench.size(25_000), bench.size(100_000)]
    server.sql(f"SELECT execute($${ROWS_TABLE}$$); CREATE TABLE scripts (size int, script text)")
    for rows in sizes:
        store_script(server, rows)

    table = Table([f"{rows:,} rows" for rows in sizes])
    for function in ("translate", "execute"):
        small, large = bench.interleave(
            {rows: partial(run_script, server, function, rows) for rows in sizes}, "ms").values()
        table.add(f"`{function}`", small, large)
    return table
