"""Figures, their targets, and the table that shows them."""

import operator
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    suffix: str
    size: float  # In the base unit: seconds, bytes, or a plain number.
    decimals: int

    def number(self, value: float) -> str:
        return f"{value / self.size:,.{self.decimals}f}"

    def show(self, value: float) -> str:
        return self.number(value) + self.suffix


SECONDS = Unit(" s", 1, 2)
MILLISECONDS = Unit(" ms", 1e-3, 0)
MICROSECONDS = Unit(" us", 1e-6, 2)
MEGABYTES = Unit(" MB", 1e6, 1)
PERCENT = Unit("%", 0.01, 1)
TIMES = Unit("x", 1, 2)
COUNT = Unit("", 1, 0)


class Figure:
    """One quantity over several runs."""

    def __init__(self, values: Iterable[float], unit: Unit) -> None:
        self.values = sorted(values)
        self.unit = unit
        self.median = statistics.median(self.values)

    def __str__(self) -> str:
        least, greatest = self.unit.number(self.values[0]), self.unit.number(self.values[-1])
        spread = f" [{least}, {greatest}]" if least != greatest else ""
        return self.unit.show(self.median) + spread

    def beside(self, name: str, ours: "Figure") -> str:
        """A peer's cell, with its ratio to our figure. Shares speak for themselves."""
        if self.unit == PERCENT or ours.median <= 0:
            return f"{name} {self}"
        return f"{name} {self} = {TIMES.show(self.median / ours.median)}"


def ratios(ours: Iterable[float], theirs: Iterable[float]) -> Figure:
    """Round by round, since the machine's speed changes more than the tools differ."""
    return Figure((own / other for own, other in zip(ours, theirs, strict=True)), TIMES)


@dataclass(frozen=True)
class Target:
    """A bound on a figure's median, in the base unit."""

    sign: str
    holds: Callable[[float, float], bool]
    bound: float


def at_most(bound: float) -> Target:
    return Target("<=", operator.le, bound)


def at_least(bound: float) -> Target:
    return Target(">=", operator.ge, bound)


def above(bound: float) -> Target:
    return Target(">", operator.gt, bound)


@dataclass(frozen=True)
class Row:
    measure: str
    measured: Figure
    target: Target | None = None
    peer: str = ""

    @property
    def missed(self) -> bool:
        target = self.target
        return target is not None and not target.holds(self.measured.median, target.bound)

    def cells(self) -> tuple[str, ...]:
        target = verdict = ""
        if self.target:
            target = f"{self.target.sign} {self.measured.unit.show(self.target.bound)}"
            verdict = "MISSED" if self.missed else "met"
        return self.measure, target, str(self.measured), self.peer, verdict


def render(rows: Sequence[Row]) -> str:
    lines = [("Measure", "Target", "Measured", "Peer", "Result"), *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
