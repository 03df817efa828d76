"""Writes a benchmark's tables into docs/performance.md.

It owns the text between "<!-- bench NAME -->" and "<!-- end -->", and leaves
the rest of the page alone.  A benchmark that has no such place is not published.
"""

import os
import platform
import re
from pathlib import Path

from harness.figures import Table
from harness.runner import Bench, Benchmark
from harness.server import ROOT

PAGE = ROOT / "docs/performance.md"


def conditions(bench: Bench) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    version = bench.servers[0].value("SHOW server_version").split()[0]
    return (f"PostgreSQL {version}; {len(os.sched_getaffinity(0))} cores of "
            f"{models[0] if models else platform.machine()}, {memory:.0f} GB")


def publish(benchmark: Benchmark, bench: Bench, tables: list[Table]) -> None:
    start, end = f"<!-- bench {benchmark.name} -->\n", "<!-- end -->\n"
    before, found, rest = PAGE.read_text().partition(start)
    if not found:
        return
    parts = [f"### {benchmark.title}", benchmark.method, *(table.markdown() for table in tables),
             f"`make bench BENCH={benchmark.name}`; {conditions(bench)}."]
    PAGE.write_text(before + start + "\n\n".join(parts) + "\n" + end + rest.partition(end)[2])
