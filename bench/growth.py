"""Whether a live view's costs grow faster than its work."""

from harness import Bench, Figure, Server, Table, benchmark, events

# Ten times the work, and room for a sort or a deeper index.
LINEAR = 15
CONSTANT = 1.5


def life_of_a_view(server: Server, rows: int) -> dict[tuple[str, float], float]:
    """The milliseconds that each step takes, by its name and how much it may grow."""
    times = {}

    def step(name: str, growth: float, statement: str) -> None:
        times[name, growth] = 1000 * server.seconds(statement)

    server.sql(events.TABLE + events.LIVE_VIEW)
    step("Insert them all", LINEAR, f"INSERT INTO events {events.generate(rows, per_minute=80)}")
    step("Read it all, unmerged", LINEAR, "SELECT sum(total) FROM rollup")
    step("Merge", LINEAR, "SELECT optimize('rollup')")
    server.sql("VACUUM ANALYZE")
    step("Read it all, merged", LINEAR, "SELECT sum(total) FROM rollup")
    times["Read one minute", CONSTANT] = server.milliseconds(
        f"SELECT * FROM rollup WHERE minute = {events.START}", 0.1)
    step("Delete a fifth", LINEAR, "DELETE FROM events WHERE user_id % 5 = 0")
    step("Merge the deletes", LINEAR, "SELECT optimize('rollup')")
    events.check(server)
    step("`rebuild_view`", LINEAR, "SELECT rebuild_view('rollup')")
    events.clear(server)
    return times


@benchmark
def live_view(bench: Bench) -> Table:
    """Ten times the rows.

    The steps in the life of a live view with 4 rows in each group. Work on all the rows may take
    15 times as long, and a read by key 1.5 times. `SCALE=10` runs any other workload at ten times
    its size.
    """
    server = bench.server({"matview_ch.background": "off", "max_parallel_workers_per_gather": "0"})
    sizes = [bench.size(50_000), bench.size(500_000)]
    rounds = [[life_of_a_view(server, rows) for rows in sizes] for _ in range(bench.repeats)]

    table = Table([*(f"{rows:,} rows" for rows in sizes), "Ratio"])
    for name, growth in rounds[0][0]:
        small, large = (Figure([times[name, growth] for times in size], "ms")
                        for size in zip(*rounds))
        table.add(name, small, large, (large / small).at_most(growth))
    return table
