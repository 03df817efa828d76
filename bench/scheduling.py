"""How promptly workers start refreshes, how many they keep up with, and what that costs."""

from harness import Bench, Figure, Server, Table, WrongAnswer, benchmark
from harness.server import private_kilobytes

SOURCE = "CREATE TABLE numbers AS SELECT generate_series(1, 100) AS n"


def create_views(server: Server, count: int, refresh: str, query: str = "sum(n)") -> None:
    for number in range(count):
        server.sql("SELECT create_view(%s, %s, %s, populate => false)",
                   f"view{number}", f"SELECT {query} AS n FROM numbers", refresh)


def delay_ms(server: Server, period: int, fraction: float, since: object) -> Figure:
    """From a slot to the start of its refresh."""
    return Figure([1000 * float(server.value(f"""
        SELECT percentile_disc({fraction}) WITHIN GROUP
               (ORDER BY mod(extract(epoch FROM start_time), {period}))
        FROM refresh_history WHERE start_time >= %s""", since))], "ms")


def check_no_failure(server: Server) -> None:
    if failures := server.rows("SELECT * FROM refresh_history WHERE status = 'failed' LIMIT 1"):
        raise WrongAnswer(f"a refresh failed: {failures}")


@benchmark
def promptness(bench: Bench) -> Table:
    """Starting on time.

    One view at `EVERY 1 SECOND` on an idle server, for 100 slots.  The delay is
    from the slot to the `start_time` in `refresh_history`.
    """
    server = bench.server()
    server.sql(SOURCE)
    since = server.value("SELECT now()")
    create_views(server, 1, "EVERY 1 SECOND")
    server.wait_until(f"SELECT count(*) >= {bench.size(100)} FROM refresh_history")
    check_no_failure(server)

    table = Table(["Median", "99th percentile"])
    table.add("Delay", delay_ms(server, 1, 0.5, since),
              delay_ms(server, 1, 0.99, since))
    return table


@benchmark
def many_views(bench: Bench) -> Table:
    """Many views.

    1,000 views at `EVERY 30 SECOND`, each a sum over 100 rows, with the default
    of four workers, for three slots.  They all fall due at the same moment.
    """
    views, period, slots = bench.size(1000), 30 if bench.scale >= 1 else 5, 3
    server = bench.server({"synchronous_commit": "on"})
    server.sql(SOURCE)
    refresh = f"EVERY {period} SECOND"
    create_views(server, views, refresh)

    since = server.value("SELECT next_refresh(%s, now())", refresh)
    server.sql("SELECT pg_sleep_until(%s + %s * interval '1 s')", since, period * slots)
    check_no_failure(server)
    met = server.value(f"""
        SELECT count(DISTINCT (view, floor(extract(epoch FROM start_time) / {period})))
        FROM refresh_history
        WHERE start_time >= %s AND start_time < %s + interval '{period * slots} s'""", since, since)

    table = Table(["Slots missed", "Median delay", "Last start"])
    table.add(f"{views:,} views", Figure([views * slots - met]),
              delay_ms(server, period, 0.5, since), delay_ms(server, period, 1, since))
    return table


def private_kb(server: Server, kind: str) -> tuple[int, int]:
    """The worker's pid, and its private memory."""
    pid = server.value("SELECT pid FROM pg_stat_activity WHERE backend_type = %s",
                       f"matview_ch {kind}")
    return pid, private_kilobytes(pid)


@benchmark
def memory(bench: Bench) -> Table:
    """A worker's memory.

    One runner does 11,000 refreshes of ten views at `AFTER 0 SECOND`, whose
    result changes each time and of which one in ten fails.  The figures are the
    private resident memory of the same processes after 1,000 and after all.
    """
    server = bench.server({"matview_ch.max_workers": "1", "log_min_messages": "error"})
    server.sql(f"{SOURCE}; CREATE SEQUENCE jobs")
    create_views(server, 10, "AFTER 0 SECOND SETTINGS refresh_retry_initial_backoff_ms = 0",
                 "sum(n) / (nextval('jobs') % 10)")

    def after(jobs: int) -> dict[str, tuple[int, int]]:
        server.wait_until(f"SELECT last_value >= {jobs} FROM jobs")
        return {kind: private_kb(server, kind) for kind in ("runner", "scheduler")}

    start = server.value("SELECT last_value FROM jobs") + bench.size(1000)
    before, later = after(start), after(start + bench.size(10_000))
    table = Table(["At first", "10,000 jobs later", "Ratio"])
    for kind, (pid, first) in before.items():
        if later[kind][0] != pid:
            raise WrongAnswer(f"the {kind} was replaced")
        sizes = Figure([first], "kB"), Figure([later[kind][1]], "kB")
        table.add(kind.capitalize(), *sizes, sizes[1] / sizes[0])
    return table
