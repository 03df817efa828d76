"""Measurements, and the tables and charts that show them."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass, field, replace
from pathlib import Path


def rounded(value: float) -> str:
    """Two decimals for ratios, otherwise about three significant digits."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    digits = math.floor(math.log10(abs(value))) + 1
    return f"{value:,.{max(0, 3 - digits) if digits > 0 else 2 - digits}f}"


@dataclass(frozen=True)
class Figure:
    """One measurement for each round, with the bound that its median should keep."""

    samples: list[float]
    unit: str = ""
    floor: float | None = None
    ceiling: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def missed(self) -> bool:
        return (self.floor is not None and self.median < self.floor) or (
            self.ceiling is not None and self.median > self.ceiling)

    def __truediv__(self, other: Figure) -> Figure:
        """Divides round by round, so that the machine's drift cancels."""
        return Figure([a / b for a, b in zip(self.samples, other.samples, strict=True)])

    def scaled(self, factor: float, unit: str = "") -> Figure:
        return Figure([sample * factor for sample in self.samples], unit)

    def at_least(self, target: float) -> Figure:
        return replace(self, floor=target)

    def at_most(self, target: float) -> Figure:
        return replace(self, ceiling=target)

    def __str__(self) -> str:
        text = f"{rounded(self.median)} {self.unit}".strip()
        low, high = rounded(min(self.samples)), rounded(max(self.samples))
        if low != high:
            text += f" ({low}–{high})"
        for sign, bound in (("≥", self.floor), ("≤", self.ceiling)):
            if bound is not None:
                text += f"; {'**misses**' if self.missed else 'meets'} {sign} {bound:.3g}"
        return text


Cell = Figure | str | None


@dataclass
class Table:
    """`chart` names the columns to draw, each as a panel with a bar for every row."""

    columns: list[str]
    chart: list[str] = field(default_factory=list)
    log_scale: bool = False
    rows: dict[str, list[Cell]] = field(default_factory=dict)

    def add(self, label: str, *cells: Cell) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"row {label!r} does not have {len(self.columns)} cells")
        self.rows[label] = list(cells)

    def markdown(self) -> str:
        lines = [["", *self.columns]]
        lines += [[label, *("" if cell is None else str(cell) for cell in cells)]
                  for label, cells in self.rows.items()]
        widths = [max(3, *map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

    def draw(self, path: Path) -> None:
        # Only publishing needs it, and it is slow to load.
        import matplotlib.pyplot as pyplot  # type: ignore[import]

        pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9,
                                "axes.spines.top": False, "axes.spines.right": False})
        rows = {label: cells for label, cells in self.rows.items()
                if any(isinstance(cell, Figure) for cell in cells)}
        picture, panels = pyplot.subplots(
            1, len(self.chart), sharey=True, squeeze=False, layout="constrained",
            figsize=(2.5 + 2.1 * len(self.chart), 0.9 + 0.3 * len(rows)))
        for panel, column in zip(panels[0], self.chart):
            panel.set_title(column.replace("`", ""), fontsize=9)
            panel.set_xscale("log" if self.log_scale else "linear")
            for place, cells in enumerate(rows.values()):
                cell = cells[self.columns.index(column)]
                if not isinstance(cell, Figure):
                    continue
                target = cell.floor or cell.ceiling
                spread = [[cell.median - min(cell.samples)], [max(cell.samples) - cell.median]]
                bar = panel.barh(place, cell.median, xerr=spread, ecolor="#555555",
                                 color="#336791" if target else "#a9bfd2")
                panel.bar_label(bar, [rounded(cell.median)], padding=3)
                panel.set_xlabel(cell.unit)
                if target:
                    panel.vlines(target, place - 0.5, place + 0.5, color="#d1495b")
            panel.margins(x=0.25)
            panel.minorticks_off()
        panels[0][0].set_yticks(range(len(rows)), [r.replace("`", "") for r in rows])
        panels[0][0].invert_yaxis()
        picture.savefig(path, metadata={"Date": None})
        pyplot.close(picture)
