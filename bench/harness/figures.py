"""Measurements, and the tables that show them."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass, field

# How far from 1 a control may be.
TOLERANCE = 0.05


def decimals(value: float) -> int:
    """Two for ratios near 1, otherwise enough for about three significant digits."""
    if value == 0 or not math.isfinite(value):
        return 0
    digits = math.floor(math.log10(abs(value))) + 1
    return max(0, 3 - digits) if digits > 0 else 2 - digits


@dataclass(frozen=True)
class Figure:
    """One measurement for each round.  A control compares a thing with its own copy."""

    samples: list[float]
    unit: str = ""
    is_control: bool = False

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def margin(self) -> float:
        """Half of the median's 95% confidence interval, which holds for any distribution."""
        ordered, count = sorted(self.samples), len(self.samples)
        outside = max(0, math.floor((count - 1.96 * math.sqrt(count)) / 2 - 0.5))
        return (ordered[-1 - outside] - ordered[outside]) / 2

    @property
    def is_sound(self) -> bool:
        return not self.is_control or abs(self.median - 1) <= TOLERANCE

    def __truediv__(self, other: Figure) -> Figure:
        """Divides round by round, so that the machine's drift cancels."""
        return Figure([a / b for a, b in zip(self.samples, other.samples, strict=True)])

    def scaled(self, factor: float, unit: str = "") -> Figure:
        return Figure([sample * factor for sample in self.samples], unit)

    def __str__(self) -> str:
        places = decimals(self.median)
        margin = f" ± {self.margin:,.{places}f}" if len(self.samples) > 1 else ""
        return f"{self.median:,.{places}f}{margin} {self.unit}".strip()


Cell = Figure | str | None


@dataclass
class Table:
    columns: list[str]
    rows: dict[str, list[Cell]] = field(default_factory=dict)

    def add(self, label: str, *cells: Cell) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"row {label!r} does not have {len(self.columns)} cells")
        self.rows[label] = list(cells)

    @property
    def is_sound(self) -> bool:
        return all(cell.is_sound for cells in self.rows.values() for cell in cells
                   if isinstance(cell, Figure))

    def markdown(self) -> str:
        lines = [["", *self.columns]]
        lines += [[label, *("" if cell is None else str(cell) for cell in cells)]
                  for label, cells in self.rows.items()]
        widths = [max(3, *map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
