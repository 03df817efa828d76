"""ClickHouse itself, embedded in Node.js by the npm package chdb."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.server import ROOT

MODULES = ROOT / "build/node_modules"


def is_installed() -> bool:
    return (MODULES / "chdb").exists()


class ClickHouse:
    def __init__(self, cleanup: ExitStack) -> None:
        directory = cleanup.enter_context(TemporaryDirectory())
        self._process = cleanup.enter_context(subprocess.Popen(
            ["node", Path(__file__).with_suffix(".cjs"), f"{directory}/data"],
            env={**os.environ, "NODE_PATH": str(MODULES), "TZ": "UTC"},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def _run(self, statement: str) -> tuple[float, str]:
        assert self._process.stdout
        print(json.dumps(statement), file=self._process.stdin, flush=True)
        seconds, result = json.loads(self._process.stdout.readline())
        return seconds, result

    def seconds(self, statement: str) -> float:
        return self._run(statement)[0]

    def rows(self, query: str) -> list[tuple[str, ...]]:
        return [tuple(line.split("\t")) for line in self._run(query)[1].splitlines()]

    def milliseconds(self, query: str, patience: float) -> float:
        runs = max(1, round(patience / self.seconds(query)))
        return 1000 * sum(self.seconds(query) for _ in range(runs)) / runs
