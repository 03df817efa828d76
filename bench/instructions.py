"""Which part of a cost is PostgreSQL's and which is ours, by counting instructions."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Bench, Figure, Table, benchmark, events
from reading import QUERIES, load_rollup
from writing import empty_trigger

QUIET = {"autovacuum": "off", "matview_ch.background": "off", "shared_buffers": "128MB",
         "max_parallel_workers_per_gather": "0"}


class Counted:
    """A server under callgrind."""

    def __init__(self, bench: Bench, settings: dict[str, str]) -> None:
        # Apart from the server's own files, since its processes write here even as they end.
        self.counts = Path(
            bench.cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        self.counts.chmod(0o777)
        self.server = bench.server(
            {**QUIET, **settings},
            wrapper=f"valgrind -q --tool=callgrind --callgrind-out-file={self.counts}/%p")

    def session_total(self, statement: str, runs: int, prepare: bool) -> int:
        with self.server.connect() as connection:
            file = self.counts / str(connection.info.backend_pid)
            connection.prepare_threshold = 0 if prepare else None
            for _ in range(runs):
                connection.execute(statement.encode())
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if file.exists() and (total := re.search(r"\ntotals: (\d+)\n", file.read_text())):
                return int(total[1])
            time.sleep(0.05)
        raise TimeoutError(f"callgrind wrote no {file}")

    def instructions(self, statement: str, runs: int, prepare: bool = False) -> float:
        """For one run.  What a session spends on starting and on its first runs cancels out."""
        # The first session after a VACUUM rebuilds the relation cache's file.
        self.server.connect().close()
        few, more = (self.session_total(statement, count, prepare) for count in (runs, 2 * runs))
        return (more - few) / runs


@benchmark
def writing(bench: Bench) -> Table:
    """Instructions for a write.

    The table and view are those of the first table. Callgrind counts what the backend
    executes outside the kernel, which does not depend on how busy the machine is. Merging is left
    out. An empty trigger's cost is PostgreSQL's; what a live view adds to that is ours.
    """
    unloaded = Counted(bench, {"shared_preload_libraries": ""})
    unloaded.server.sql("DROP EXTENSION matview_ch CASCADE")
    loaded = Counted(bench, {})
    cases = {"No library": (unloaded, ""), "Library loaded, no view": (loaded, ""),
             "Empty trigger": (loaded, empty_trigger(loaded.server)),
             "Live view": (loaded, events.LIVE_VIEW)}
    rows = bench.size(10_000)

    counts = {}
    for name, (counted, create) in cases.items():
        server = counted.server
        file = server.directory / "events.tsv"
        server.sql(f"""{events.TABLE} {create}
                       COPY ({events.generate(rows, per_minute=6000)}) TO '{file}'""")
        insert = "INSERT INTO events VALUES (now(), 1, 2, 3, '/page/1')"
        counts[name] = [Figure([counted.instructions(insert, bench.size(1000), prepare=True)]),
                        Figure([counted.instructions(f"COPY events FROM '{file}'", 1) / rows])]
        if create == events.LIVE_VIEW:
            events.check(server)
        events.clear(server)

    table = Table(["One-row insert", "Share kept", "A row of `COPY`", "Share kept there"])
    for name, (single, copied) in counts.items():
        kept = [base / own for base, own in zip(counts["No library"], (single, copied))]
        table.add(name, single, kept[0], copied, kept[1])
    return table


@benchmark
def reading(bench: Bench) -> Table:
    """Instructions for a small read.

    The short queries of the table above, on 20,000 groups, with the same 1,000 rows unmerged and
    then with none. What the merged view adds is mostly PostgreSQL's planning of it.
    """
    counted = Counted(bench, {})
    server = counted.server
    latest = load_rollup(server, max(2000, bench.size(20_000)), events.LIVE_VIEW)
    names = ["One metric, one hour", "Latest 20 by key", "20 rows joined by key"]

    def count(source: str) -> list[Figure]:
        queries = [QUERIES[name].format(rollup=source, latest=latest) for name in names]
        return [Figure([counted.instructions(query, 10) / 1000], "k") for query in queries]

    finished, unmerged = count("finished"), count("rollup")
    server.settle()
    events.check(server)

    table = Table(names)
    table.add("Finished table", *finished)
    table.add("Live view, merged", *count("rollup"))
    table.add("Live view, 1,000 rows unmerged", *unmerged)
    return table
