"""Writes a benchmark's table and chart into docs/performance.md.

It owns the text between "<!-- bench NAME -->" and "<!-- end -->", and leaves
the rest of the page alone.  A benchmark that has no place yet goes last.
"""

import os
import platform
import re
from pathlib import Path

from harness.figures import Table
from harness.runner import Bench, Benchmark
from harness.server import ROOT

PAGE = ROOT / "docs/performance.md"
LAST_HEADING = "## Running it yourself"


def conditions(bench: Bench) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    version = bench.servers[0].value("SHOW server_version").split()[0]
    return (f"PostgreSQL {version}; {len(os.sched_getaffinity(0))} cores of "
            f"{models[0] if models else platform.machine()}, {memory:.0f} GB")


def publish(benchmark: Benchmark, bench: Bench, tables: list[Table]) -> None:
    parts = [f"### {benchmark.title}", benchmark.method]
    for number, table in enumerate(tables, 1):
        parts.append(table.markdown())
        if table.chart:
            chart = f"charts/{benchmark.name}{f'-{number}' if len(tables) > 1 else ''}.svg"
            (PAGE.parent / "charts").mkdir(exist_ok=True)
            table.draw(PAGE.parent / chart)
            parts.append(f"![{benchmark.title}]({chart})")
    scale = f" SCALE={bench.scale:g}" if bench.scale != 1 else ""
    parts.append(f"`make bench BENCH={benchmark.name} REPEATS={bench.repeats}{scale}`; "
                 f"{conditions(bench)}.")

    start, end = f"<!-- bench {benchmark.name} -->\n", "<!-- end -->\n"
    page = PAGE.read_text()
    if start not in page:
        page = page.replace(LAST_HEADING, f"{start}{end}\n{LAST_HEADING}")
    before, _, rest = page.partition(start)
    after = rest.partition(end)[2]
    PAGE.write_text(before + start + "\n\n".join(parts) + "\n" + end + after)
