"""What a benchmark reports."""

from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    rounds: list[float]
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        middle, digits = median(self.rounds), 2 if max(self.rounds) < 10 else 0
        line = f"{self.name:<52} {middle:>10,.{digits}f} {self.unit:<10}"
        line += f"({', '.join(f'{value:,.{digits}f}' for value in self.rounds)})"
        if self.at_least is not None:
            line += f"  target {self.at_least:g} or more: {'met' if middle >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            line += f"  target {self.at_most:g} or less: {'met' if middle <= self.at_most else 'MISSED'}"
        return line


def ratios(ours: list[float], peers: list[float]) -> list[float]:
    return [mine / theirs for mine, theirs in zip(ours, peers, strict=True)]
