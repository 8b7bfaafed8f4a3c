"""What a benchmark reports."""

from statistics import median
from typing import Annotated

from pydantic import BaseModel, PlainSerializer

TIMES = "times"

_Measured = Annotated[float, PlainSerializer(lambda value: round(value, 3))]


class Cost(BaseModel):
    """Of one side's own processes, and of the servers that it reads and writes. A native replica runs inside those."""

    cpu_s: _Measured
    server_cpu_s: _Measured
    peak_mb: _Measured
    """Proportional set size."""
    server_peak_mb: _Measured
    """Private memory only, which leaves out PostgreSQL's shared buffers but not MySQL's pool."""

    def __str__(self) -> str:
        own = f"{self.cpu_s:.1f} s of CPU" + f" and {self.peak_mb:,.0f} MB" * bool(self.peak_mb)
        servers = f"; in the servers {self.server_cpu_s:.1f} s and {self.server_peak_mb:,.0f} MB"
        return own + servers * bool(self.server_peak_mb)


class Figure(BaseModel):
    name: str
    unit: str
    rounds: list[_Measured]
    at_least: float | None = None
    at_most: float | None = None
    costs: list[Cost] = []

    @property
    def value(self) -> float:
        return median(self.rounds)

    @property
    def cost(self) -> Cost:
        return Cost(**{name: median(getattr(cost, name) for cost in self.costs) for name in Cost.model_fields})

    @property
    def is_met(self) -> bool:
        is_enough = self.at_least is None or self.value >= self.at_least
        return is_enough and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        line = f"  {self.name:<50} {number(self.value):>10} {self.unit:<12}({', '.join(map(number, self.rounds))})"
        bounds = {"or more": self.at_least, "or less": self.at_most}
        if targets := [f"{bound:,g} {side}" for side, bound in bounds.items() if bound is not None]:
            line += f"  target {' and '.join(targets)}: {'met' if self.is_met else 'MISSED'}"
        return f"{line}\n      {self.cost}" if self.costs else line


class Result(BaseModel):
    title: str
    figures: list[Figure]

    def __str__(self) -> str:
        return "\n".join([self.title, *map(str, self.figures)])


def figure(name: str, unit: str, *rounds: float, at_least: float | None = None, at_most: float | None = None) -> Figure:
    return Figure(name=name, unit=unit, rounds=list(rounds), at_least=at_least, at_most=at_most)


def result(title: str, *figures: Figure) -> Result:
    return Result(title=title, figures=list(figures))


def ratio(
    name: str, ours: Figure, theirs: Figure, at_least: float | None = None, at_most: float | None = None
) -> Figure:
    """Round by round, since the machine's speed drifts."""
    each = (mine / other for mine, other in zip(ours.rounds, theirs.rounds, strict=True))
    return figure(name, TIMES, *each, at_least=at_least, at_most=at_most)


def number(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
