"""Whether costs grow faster than the work."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness import Bench, Figure, Server, Table, benchmark, events


@dataclass
class Life:
    """Times the steps of one workload at one size."""

    server: Server
    milliseconds: dict[str, float] = field(default_factory=dict)

    def step(self, name: str, statement: str) -> None:
        self.milliseconds[name] = 1000 * self.server.seconds(statement)

    def look_up(self, name: str, query: str) -> None:
        self.milliseconds[name] = self.server.milliseconds(query, 0.1)


def grow(bench: Bench, workload: Callable[[Life, int], None], size: int, unit: str) -> Table:
    server = bench.server({"matview_ch.background": "off", "max_parallel_workers_per_gather": "0",
                           "max_locks_per_transaction": "1024"})
    sizes = [bench.size(size), 10 * bench.size(size)]
    lives: list[list[Life]] = [[], []]
    for _ in range(bench.repeats):
        for count, rounds in zip(sizes, lives):
            rounds.append(Life(server))
            workload(rounds[-1], count)
            events.clear(server)

    table = Table([*(f"{count:,} {unit}" for count in sizes), "Ratio"])
    for name in lives[0][0].milliseconds:
        small, large = (Figure([life.milliseconds[name] for life in rounds], "ms")
                        for rounds in lives)
        table.add(name, small, large, large / small)
    return table


def life_of_a_live_view(life: Life, rows: int) -> None:
    life.server.sql(events.TABLE + events.LIVE_VIEW)
    life.step("Insert them all", f"INSERT INTO events {events.generate(rows, per_minute=80)}")
    life.step("Read it all, unmerged", "SELECT sum(total) FROM rollup")
    life.step("Merge", "CALL run_pending()")
    # The inbox keeps room for another such burst until a later look finds that none came.
    life.server.sql("CALL run_pending()")
    life.server.sql("VACUUM ANALYZE")
    life.step("Read it all, merged", "SELECT sum(total) FROM rollup")
    life.look_up("Read one minute", f"SELECT * FROM rollup WHERE minute = {events.START}")
    life.step("Delete a fifth", "DELETE FROM events WHERE user_id % 5 = 0")
    life.step("Merge the deletes", "CALL run_pending()")
    events.check(life.server)
    life.step("`rebuild_view`", "SELECT rebuild_view('rollup')")


@benchmark
def live_view(bench: Bench) -> Table:
    """A live view at ten times the rows.

    Each group has 4 rows. Merges are by `run_pending()`, which commits each step and vacuums the
    inbox as a worker does.
    """
    return grow(bench, life_of_a_live_view, 100_000, "rows")


def life_of_other_views(life: Life, rows: int) -> None:
    server = life.server
    insert = f"INSERT INTO events {events.generate(rows // 2, per_minute=40)}"
    server.sql(events.TABLE + events.SUMMING_VIEW + insert)
    life.step("Insert half under a summing table", insert)
    life.step("Read it all through `final`", "SELECT sum(total) FROM final(NULL::totals)")
    life.step("Merge", "CALL run_pending()")
    server.sql("VACUUM ANALYZE")
    life.look_up("Read one minute through `final`",
                 f"SELECT * FROM final(NULL::totals) WHERE minute = {events.START}")
    events.check(server, "totals")
    server.sql("DROP VIEW summed")

    life.step("Create a refreshable view",
              f"SELECT create_view('rollup', $${events.rollup()}$$, 'MANUAL')")
    server.sql("UPDATE events SET value = value + 1 WHERE user_id % 100 = 0")
    life.step("Refresh it by diff", "SELECT refresh_view('rollup')")
    events.check(server)
    for call in ("uniq(ts)", "uniqExact(ts)", "quantile(value)", "quantileExact(value)",
                 "topK(url)"):
        life.step(f"`{call.partition('(')[0]}` of all", f"SELECT {call} FROM events")


@benchmark
def other_views(bench: Bench) -> Table:
    """State tables, refreshes and aggregates at ten times the rows.

    The groups are the same.
    """
    return grow(bench, life_of_other_views, 100_000, "rows")


def life_of_many_objects(life: Life, count: int) -> None:
    server = life.server
    server.sql(f"""
        CREATE TABLE events ({events.COLUMNS}) PARTITION BY RANGE (ts);
        CREATE TABLE numbers AS SELECT generate_series(1, 100) AS n;""" + "".join(
        f"""CREATE TABLE day_{day} PARTITION OF events FOR VALUES
            FROM ({events.START} + interval '{day} days')
            TO ({events.START} + interval '{day + 1} days');""" for day in range(count)))
    life.step("Create a live view over that many partitions", events.LIVE_VIEW)
    server.sql(f"INSERT INTO events {events.generate(1000)}")
    events.check(server)
    life.step("`TRUNCATE` them", "TRUNCATE events")
    life.step("Drop the view", "DROP VIEW rollup")

    life.step("Create that many refreshable views", f"""
        SELECT create_view('view_' || i, 'SELECT sum(n) FROM numbers', 'EVERY 1 HOUR')
        FROM generate_series(1, {count}) AS i""")
    server.sql("VACUUM ANALYZE")
    life.step("List them in `view_refreshes`", "SELECT max(status) FROM view_refreshes")
    life.look_up("Refresh one", "SELECT refresh_view('view_1')")
    server.check_same("TABLE view_1", "SELECT sum(n) FROM numbers")
    life.step("Drop them all", "DROP TABLE numbers CASCADE")


@benchmark
def many_objects(bench: Bench) -> Table:
    """Ten times the partitions, and the views."""
    return grow(bench, life_of_many_objects, 100, "of them")
