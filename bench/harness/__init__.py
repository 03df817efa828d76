"""What a workload file uses.

Each file of bench/ is a section of docs/performance.md, and each function in
it that is marked @benchmark gives a table, or a list of them.  The function's
docstring is published too: the first line as the heading, the rest as the method.
"""

from harness.figures import Cell, Figure, Table
from harness.runner import Bench, benchmark
from harness.server import Server, WrongAnswer

__all__ = ["Bench", "Cell", "Figure", "Server", "Table", "WrongAnswer", "benchmark"]
