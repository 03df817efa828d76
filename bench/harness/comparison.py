"""Timing things against a baseline, and the baseline against a copy of itself."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.figures import Figure, Table

# Does a little work, and gives the seconds that one unit of it took.
Trial = Callable[[], float]

BASELINE = "baseline"
CONTROL = "Control"

FEWEST_ROUNDS = 5
SUFFICIENT_ROUNDS = 12
SUFFICIENT_MARGIN = 0.02


@dataclass
class Comparison:
    seconds: dict[str, Figure]

    def cost(self, name: str) -> Figure:
        """Its time over the baseline's."""
        return Figure((self.seconds[name] / self.seconds[BASELINE]).samples, "", name == CONTROL)

    def speed(self, name: str) -> Figure:
        return Figure((self.seconds[BASELINE] / self.seconds[name]).samples, "", name == CONTROL)

    def milliseconds(self, name: str = BASELINE) -> Figure:
        return self.seconds[name].scaled(1000, "ms")

    def rate(self) -> Figure:
        return Figure([1 / sample for sample in self.seconds[BASELINE].samples], "/s")

    @property
    def is_narrow(self) -> bool:
        return all(ratio.margin <= SUFFICIENT_MARGIN * ratio.median
                   for ratio in map(self.cost, self.seconds))


def compare(trials: Mapping[str, Trial], patience: float, rounds: int = 0) -> Comparison:
    """Runs rounds, each in an order of its own, until the intervals are narrow or time is up.

    A control that is off gets as long again.  `rounds` asks for just so many.
    """
    result = Comparison({name: Figure([]) for name in trials})
    start = time.monotonic()
    done = 0

    def is_enough() -> bool:
        if rounds or done < FEWEST_ROUNDS:
            return done == rounds > 0
        spent = time.monotonic() - start
        if not result.cost(CONTROL).is_sound:
            return spent > 2 * patience
        return spent > patience or (done >= SUFFICIENT_ROUNDS and result.is_narrow)

    while not is_enough():
        for name in random.sample(list(trials), len(trials)):
            result.seconds[name].samples.append(trials[name]())
        done += 1
    return result


def paced(work: Callable[[int], float], seconds: float, count: int = 1) -> Trial:
    """A trial that lasts about so long.  `work` does some units, and gives the time of one."""
    work(count)
    each = work(count)

    def trial() -> float:
        nonlocal each
        each = work(max(1, round(seconds / each)))
        return each

    return trial


def by_column(comparisons: Mapping[str, Comparison], baseline: str, rates: bool = False) -> Table:
    """The baseline's times or rates, and under them the others' ratios to those."""
    columns = list(comparisons.values())
    names = dict.fromkeys(name for column in columns for name in column.seconds)
    table = Table(list(comparisons))
    table.add(baseline, *(column.rate() if rates else column.milliseconds() for column in columns))
    for name in [*(name for name in names if name not in (BASELINE, CONTROL)), CONTROL]:
        table.add(name, *((column.speed(name) if rates else column.cost(name))
                          if name in column.seconds else None for column in columns))
    return table
