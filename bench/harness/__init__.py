"""What a workload file uses.

Each function that is marked @benchmark or @timed gives a table, or a list of them.  Its
docstring is published too: the first line as the heading, the rest as the method.
"""

from harness.comparison import BASELINE, CONTROL, Comparison, Trial, by_column, paced
from harness.figures import Cell, Figure, Table
from harness.runner import Bench, benchmark, timed
from harness.server import Server, WrongAnswer

__all__ = ["BASELINE", "CONTROL", "Bench", "Cell", "Comparison", "Figure", "Server", "Table",
           "Trial", "WrongAnswer", "benchmark", "by_column", "paced", "timed"]
