"""A throw-away server, and ways to time and check work on it."""

from __future__ import annotations

import copy
import itertools
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import psycopg

from harness.comparison import Trial, paced

ROOT = Path(__file__).resolve().parents[2]

SETTINGS = {
    "shared_buffers": "1GB",
    "fsync": "on",
    "synchronous_commit": "off",
    "min_wal_size": "1GB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "30min",
    "max_locks_per_transaction": "256",
    "jit": "off",
    "matview_ch.rewrite": "off",  # or a view would be compared with itself
    "search_path": "public, matview_ch",
    "client_min_messages": "warning",
}

# A session's first transactions fill its caches.
WARM_UP = 2

PEERS = {"pg_ivm": "pg_ivm", "timescaledb": "TimescaleDB"}

Row = tuple[Any, ...]


@cache
def pg_config(option: str) -> str:
    return subprocess.check_output(
        ["bash", "-c", '. scripts/lib/version.sh && "$PG_CONFIG" "$0"', option],
        cwd=ROOT, text=True).strip()


def private_kilobytes(pid: int) -> int:
    """A process's resident memory, less what it shares."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])


class WrongAnswer(Exception):
    """A workload's result was wrong, so its timings mean nothing."""


class Server:
    """One database of a server, which stops with `cleanup`."""

    def __init__(self, name: str, settings: Mapping[str, str], wrapper: str,
                 cleanup: ExitStack) -> None:
        self._environment = {**os.environ, "SERVER": name, "SERVER_WRAPPER": wrapper}
        self._cleanup = cleanup
        self._numbers = itertools.count()
        self._control("start", *(f"{k}={v}" for k, v in {**SETTINGS, **settings}.items()))
        cleanup.callback(self._control, "stop")
        # The server can read and write files here.
        self.directory = Path(self._control("run", "printenv", "PGHOST").strip())
        self._dbname = "postgres"
        self.connection = cleanup.enter_context(self.connect())

    def _control(self, *arguments: str) -> str:
        return subprocess.run([str(ROOT / "scripts/server"), *arguments], env=self._environment,
                              stdout=subprocess.PIPE, text=True, check=True).stdout

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(host=str(self.directory), port=5432, user="postgres",
                               dbname=self._dbname, autocommit=True, prepare_threshold=None)

    def link(self, root: Path) -> None:
        """Adds the extensions that were installed with DESTDIR=root."""
        for directory in (pg_config("--pkglibdir"), pg_config("--sharedir") + "/extension"):
            for file in Path(f"{root}{directory}").glob("*"):
                link = Path(f"{self.directory}/stage{directory}", file.name)
                if not link.exists():
                    link.symlink_to(file)

    def database(self, extension: str = "matview_ch") -> Server:
        """A new database, with just that extension."""
        other = copy.copy(self)
        other._dbname = f"bench_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {other._dbname}")
        other.connection = self._cleanup.enter_context(other.connect())
        other.sql(f"CREATE EXTENSION {extension}")
        return other

    def peer_name(self, extension: str) -> str | None:
        """With its version; None if it is not installed."""
        versions = self.rows("SELECT default_version FROM pg_available_extensions WHERE name = %s",
                             extension)
        if not versions:
            print(f"{extension} is not installed, so it is left out", flush=True)
        return f"{PEERS[extension]} {versions[0][0]}" if versions else None

    def sql(self, statements: str, *parameters: object) -> None:
        """Runs statements in one transaction; with parameters (%s), only one statement."""
        self.connection.execute(statements.encode(), parameters or None)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        cursor = self.connection.execute(query.encode(), parameters or None)
        return cursor.fetchall() if cursor.description is not None else []

    def value(self, query: str, *parameters: object) -> Any:
        return self.rows(query, *parameters)[0][0]

    def has_extension(self, name: str) -> bool:
        return bool(self.rows("SELECT FROM pg_available_extensions WHERE name = %s", name))

    def settle(self) -> None:
        """Does what workers and autovacuum would have done by the time that all is quiet."""
        # An inbox is shrunk only once a second look finds it still empty.
        if self.value("SELECT to_regproc('run_pending') IS NOT NULL"):
            self.sql("CALL run_pending()")
            self.sql("CALL run_pending()")
        self.sql("VACUUM ANALYZE")

    def seconds(self, statements: str) -> float:
        start = time.perf_counter()
        self.sql(statements)
        return time.perf_counter() - start

    def pgbench(self, script: str, *options: str) -> float:
        """Transactions a second; `options` are pgbench's, and include -T or -t."""
        output = subprocess.run(
            [f"{pg_config('--bindir')}/pgbench", "-h", self.directory, "-p", "5432",
             "-U", "postgres", "-n", "-f", "-", *options, self._dbname],
            input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
        return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])

    @contextmanager
    def _on_one_core(self) -> Iterator[None]:
        """New clients and their backends share a core.

        Waking a process on another core can take as long as a small transaction, and varies
        more, so it would hide the cost that is being measured.
        """
        postmaster = int(self.value("SELECT pg_read_file('postmaster.pid')").split()[0])
        cores = os.sched_getaffinity(0)
        for pid in (0, postmaster):
            os.sched_setaffinity(pid, {min(cores)})
        try:
            yield
        finally:
            for pid in (0, postmaster):
                os.sched_setaffinity(pid, cores)
            # A worker that started meanwhile has inherited the one core.
            for pid, in self.rows("SELECT pid FROM pg_stat_activity"):
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(pid, cores)

    def transaction_seconds(self, script: str, count: int, clients: int = 1) -> float:
        """The time for one, when each client runs a prepared script so many times once warm."""
        with self._on_one_core() if clients == 1 else nullcontext():
            self.pgbench(script, "-M", "prepared", "-t", str(WARM_UP + count), "-c", str(clients),
                         "-j", str(min(clients, 2)), "-l", f"--log-prefix={self.directory}/ends")
        ends = []
        for file in self.directory.glob("ends.*"):
            ends += [int(fields[4]) + int(fields[5]) / 1e6
                     for fields in map(str.split, file.read_text().splitlines())]
            file.unlink()
        ends.sort()
        return (ends[-1] - ends[WARM_UP * clients - 1]) / (count * clients)

    def query_seconds(self, query: str, runs: int) -> float:
        """Straight through libpq, which adds least to it."""
        text, start = query.encode(), time.perf_counter()
        for _ in range(runs):
            if self.connection.pgconn.exec_(text).status != psycopg.pq.ExecStatus.TUPLES_OK:
                raise WrongAnswer(f"{query} failed")
        return (time.perf_counter() - start) / runs

    def reading(self, query: str, seconds: float = 0.01) -> Trial:
        """A trial of a query, planning included, in a session that has run it before."""
        return paced(partial(self.query_seconds, query), seconds)

    def milliseconds(self, query: str, patience: float = 0.5) -> float:
        return 1000 * self.reading(query, patience)()

    def wait_until(self, query: str, timeout: float = 300) -> None:
        deadline = time.monotonic() + timeout
        while not self.value(query):
            if time.monotonic() > deadline:
                raise TimeoutError(f"still false after {timeout} s: {query}")
            time.sleep(0.02)

    def check_same(self, got: str, expected: str) -> None:
        """The two queries must give the same rows, and some."""
        wrong = self.rows(f"""
            WITH got AS ({got}), expected AS ({expected})
            SELECT 'extra', r::text FROM (TABLE got EXCEPT ALL TABLE expected) r
            UNION ALL SELECT 'missing', r::text FROM (TABLE expected EXCEPT ALL TABLE got) r
            UNION ALL SELECT 'no rows', '' WHERE NOT EXISTS (TABLE expected)
            LIMIT 5""")
        if wrong:
            raise WrongAnswer(f"{got}\ndiffers from\n{expected}\n{wrong}")
