"""ClickHouse itself, embedded in Node.js by the npm package chdb."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.comparison import Trial, paced


def is_installed(prefix: Path) -> bool:
    return (prefix / "node_modules/chdb").exists()


class ClickHouse:
    def __init__(self, cleanup: ExitStack, prefix: Path) -> None:
        directory = cleanup.enter_context(TemporaryDirectory())
        self._process = cleanup.enter_context(subprocess.Popen(
            ["node", Path(__file__).with_suffix(".cjs"), f"{directory}/data"],
            env={**os.environ, "NODE_PATH": f"{prefix}/node_modules", "TZ": "UTC"},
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

    def reading(self, query: str) -> Trial:
        return paced(lambda runs: sum(self.seconds(query) for _ in range(runs)) / runs, 0.01)
