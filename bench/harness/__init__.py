"""What a workload file uses.

Each file of bench/ is a section of docs/performance.md, and each function in
it that is marked @benchmark gives one table.  The function's docstring is
published with the table: the first line as its heading, the rest as its method.
"""

from harness.figures import Cell, Figure, Table
from harness.runner import Bench, benchmark
from harness.server import Server, WrongAnswer

__all__ = ["Bench", "Cell", "Figure", "Server", "Table", "WrongAnswer", "benchmark"]
