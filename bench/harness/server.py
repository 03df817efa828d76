"""A throw-away server, and ways to time and check work on it."""

import os
import re
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg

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

Row = tuple[Any, ...]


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
    def __init__(self, name: str, settings: Mapping[str, str], wrapper: str) -> None:
        self._environment = {**os.environ, "SERVER": name, "SERVER_WRAPPER": wrapper}
        self._control("start", *(f"{k}={v}" for k, v in {**SETTINGS, **settings}.items()))
        # The server can read and write files here.
        self.directory = Path(self._control("run", "printenv", "PGHOST").strip())
        self.connection = self.connect()

    def _control(self, *arguments: str, text: str = "") -> str:
        return subprocess.run([str(ROOT / "scripts/server"), *arguments], env=self._environment,
                              input=text, stdout=subprocess.PIPE, text=True, check=True).stdout

    def stop(self) -> None:
        self.connection.close()
        self._control("stop")

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(host=str(self.directory), port=5432, user="postgres",
                               dbname="postgres", autocommit=True, prepare_threshold=None)

    def sql(self, statements: str, *parameters: object) -> None:
        """Runs statements in one transaction; with parameters (%s), only one statement."""
        self.connection.execute(statements.encode(), parameters or None)

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self.connection.execute(query.encode(), parameters or None).fetchall()

    def value(self, query: str, *parameters: object) -> Any:
        return self.rows(query, *parameters)[0][0]

    def has_extension(self, name: str) -> bool:
        return bool(self.rows("SELECT FROM pg_available_extensions WHERE name = %s", name))

    def version_of(self, extension: str) -> str:
        return str(self.value("SELECT extversion FROM pg_extension WHERE extname = %s", extension))

    def seconds(self, statements: str) -> float:
        start = time.perf_counter()
        self.sql(statements)
        return time.perf_counter() - start

    def pgbench(self, script: str, *options: str) -> float:
        """Transactions a second; `options` are pgbench's, and include -T or -t."""
        output = self._control("run", "pgbench", "-n", "-f", "-", *options, text=script)
        return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])

    def milliseconds(self, query: str, patience: float = 0.5) -> float:
        """A query's mean time, planning included, over about `patience` seconds of runs."""
        self.sql(query)
        runs = max(1, round(patience / self.seconds(query)))

        # Straight through libpq, in a session that has run the query before.
        text, start = query.encode(), time.perf_counter()
        for _ in range(runs):
            if self.connection.pgconn.exec_(text).status != psycopg.pq.ExecStatus.TUPLES_OK:
                raise WrongAnswer(f"{query} failed")
        return 1000 * (time.perf_counter() - start) / runs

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
