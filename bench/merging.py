"""What merging a live view costs, and whether it keeps up."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import Bench, Figure, Server, Table, WrongAnswer, benchmark, events
from harness.server import private_kilobytes


@benchmark
def stored_size(bench: Bench) -> Table:
    """Merging into a small and a large live view.

    `optimize` of the same 10,000 new rows, each in a different existing group.
    """
    few = max(100, bench.size(100_000))

    def prepare(groups: int) -> Server:
        server = bench.server({"matview_ch.background": "off"})
        server.sql(f"""{events.TABLE} INSERT INTO events {events.generate(groups)};
                       {events.LIVE_VIEW} SELECT optimize('rollup')""")
        server.sql("VACUUM ANALYZE")
        return server

    def merge(server: Server) -> float:
        server.sql(f"INSERT INTO events {events.generate(few)} WHERE i % 10 = 0")
        return 1000 * server.seconds("SELECT optimize('rollup')")

    servers = {f"{groups:,} groups": prepare(groups) for groups in (few, 10 * few)}
    for server in servers.values():
        merge(server)
    small, large = bench.interleave({name: partial(merge, server)
                                     for name, server in servers.items()}, "ms").values()
    for server in servers.values():
        events.check(server)

    table = Table([*servers, "Ratio"])
    table.add("Live view", small, large, large / small)
    return table


@benchmark
def memory(bench: Bench) -> Table:
    """Memory for one huge block.

    How far the backend's private memory rises during one `COPY` of 10M rows in 5M groups, with
    `work_mem = 4MB`. It is sampled every 5 ms, in one round.
    """
    server = bench.server({"matview_ch.background": "off", "work_mem": "4MB"})
    groups = bench.size(5_000_000)
    server.sql("""
        CREATE TABLE plain (id int); CREATE TABLE viewed (id int);
        SELECT create_view('pairs',
                           'SELECT id / 2 AS pair, count(*) AS n FROM viewed GROUP BY 1')""")

    def peak(table: str) -> Figure:
        with server.connect() as connection, ThreadPoolExecutor() as pool:
            # A backend's first statement fills its caches.
            connection.execute(f"INSERT INTO {table} VALUES (0)".encode())
            pid = connection.info.backend_pid
            highest = before = private_kilobytes(pid)
            copy = pool.submit(connection.execute,
                               f"COPY {table} FROM PROGRAM 'seq {2 * groups - 1}'".encode())
            while not copy.done():
                highest = max(highest, private_kilobytes(pid))
                time.sleep(0.005)
            copy.result()
        return Figure([(highest - before) / 1024], "MB")

    plain, viewed = peak("plain"), peak("viewed")
    server.check_same("SELECT count(*), min(n), max(n) FROM pairs", f"SELECT {groups}, 2, 2")

    table = Table(["No view", "Live view"])
    table.add("Rise in memory", plain, viewed)
    return table


def watch(server: Server, seconds: float) -> tuple[Figure, Figure, Figure]:
    """Samples the view's unmerged rows, size and read time for a while."""
    backlog, size, read = [], [], []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        read.append(1000 * server.seconds("""
            SELECT metric, sum(total) FROM rollup
            WHERE minute > now() - interval '2 minutes' GROUP BY 1"""))
        unmerged, total_bytes = server.rows("SELECT unmerged_rows, total_bytes FROM views")[0]
        backlog.append(float(unmerged))
        size.append(total_bytes / 2**20)
        # Out of step with the merges, so that samples fall all through their cycle.
        time.sleep(0.37)
    return Figure(backlog), Figure(size, "MB"), Figure(read, "ms")


@benchmark
def steady_state(bench: Bench) -> Table:
    """Ten minutes at full rate.

    One client inserts single rows on 4 hot keys as fast as it can, while another samples the view
    about three times a second. The backlog is the most
    unmerged rows seen, in seconds of writing. For the eighth minute a third client holds a
    snapshot, so that nothing can be vacuumed. The last two rows divide medians.
    """
    server = bench.server()
    server.sql(events.TABLE + events.LIVE_VIEW)
    minute = bench.size(60)
    phases = {}
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(server.pgbench, events.insert_one(metrics=4),
                             "-M", "prepared", "-T", str(10 * minute))
        phases["Minute 1"] = watch(server, minute)
        phases["Minutes 2 to 4"] = early = watch(server, 3 * minute)
        phases["Minutes 5 to 7"] = late = watch(server, 3 * minute)
        with server.connect() as holder:
            holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM events LIMIT 1")
            phases["Minute 8, snapshot held"] = watch(server, minute)
        phases["Minute 9"] = watch(server, minute)
        phases["Minute 10"] = last = watch(server, minute)
        rate = writer.result()
    events.check(server)
    if not server.value("SELECT last_merge_time IS NOT NULL AND exception = '' FROM merges"):
        raise WrongAnswer(f"merging failed: {server.rows('TABLE merges')}")

    def ratio(after: Figure, before: Figure) -> Figure:
        return Figure([after.median / before.median])

    table = Table([f"Backlog at {rate:,.0f} rows/s", "Size", "Read time"])
    for label, (backlog, size, read) in phases.items():
        table.add(label, Figure([max(backlog.samples) / rate], "s"), size, read)
    table.add("Minutes 5 to 7 over 2 to 4", None, *map(ratio, late[1:], early[1:]))
    table.add("Minute 10 over 5 to 7", None, None, ratio(last[2], late[2]))
    return table
