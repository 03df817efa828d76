"""Finds benchmarks, and gives each one servers and rounds."""

import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from harness.comparison import Comparison, Trial, compare
from harness.figures import Figure, Table
from harness.server import PEERS, ROOT, Server, pg_config

Key = TypeVar("Key")


@dataclass
class Bench:
    """What one benchmark runs with.  Its servers stop when it ends."""

    scale: float
    repeats: int
    data: Path
    peers: Path
    patience: float
    cleanup: ExitStack = field(default_factory=ExitStack)
    servers: list[Server] = field(default_factory=list)

    def size(self, full: int) -> int:
        """A number of rows, views or seconds, at this run's scale."""
        return max(1, round(full * self.scale))

    def server(self, settings: Mapping[str, str] | None = None, wrapper: str = "",
               with_peers: bool = False) -> Server:
        """A new server with the extension preloaded and created, run under `wrapper`."""
        settings = dict(settings or {})
        if with_peers:
            paths = [pg_config("--pkglibdir"), f"{self.peers}{pg_config('--pkglibdir')}"]
            found = [name for name in PEERS
                     if any(Path(path, f"{name}.so").exists() for path in paths)]
            settings |= {"shared_preload_libraries": ",".join(["matview_ch", *found]),
                         "dynamic_library_path": f"$libdir:{paths[1]}",
                         "timescaledb.telemetry_level": "off",
                         "timescaledb.max_background_workers": "0"}
        server = Server(f"bench-{os.getpid()}-{len(self.servers)}", settings, wrapper, self.cleanup)
        self.servers.append(server)
        if with_peers:
            server.link(self.peers)
        return server

    def compare(self, trials: Mapping[str, Trial], seconds: float, rounds: int = 0) -> Comparison:
        return compare(trials, seconds * self.patience, rounds)

    def interleave(self, trials: Mapping[Key, Trial], unit: str = "") -> dict[Key, Figure]:
        """A few rounds in alternating order, with no control: for a first look."""
        samples: dict[Key, list[float]] = {key: [] for key in trials}
        order = list(trials)
        for _ in range(self.repeats):
            for key in order:
                samples[key].append(trials[key]())
            order.reverse()
        return {key: Figure(values, unit) for key, values in samples.items()}


Workload = Callable[[Bench], Table | list[Table]]


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    method: str
    workload: Workload
    is_timed: bool

    def run(self, bench: Bench) -> list[Table]:
        tables = self.workload(bench)
        return tables if isinstance(tables, list) else [tables]


_benchmarks: list[Benchmark] = []


def benchmark(function: Workload, is_timed: bool = False) -> Workload:
    title, _, method = (inspect.getdoc(function) or function.__name__).partition("\n")
    name = f"{function.__module__}.{function.__name__}"
    _benchmarks.append(Benchmark(name, title.rstrip("."), method.strip(), function, is_timed))
    return function


def timed(function: Workload) -> Workload:
    """Marks one of the comparisons that are run by default."""
    return benchmark(function, True)


def all_benchmarks() -> list[Benchmark]:
    for path in sorted((ROOT / "bench").glob("*.py")):
        importlib.import_module(path.stem)
    return _benchmarks
