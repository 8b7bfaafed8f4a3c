"""Draws stored results as SVG. The charts have no background, and colours that show on light and dark pages."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.patches import Patch

from benchmarks.harness.figures import TIMES, Figure, Result, number
from benchmarks.harness.turns import SEAWAY

_INK, _BLUE, _ORANGE, _GREY = "#768390", "#2f81f7", "#db6d28", "#8b949e"
_SERVERS_ALPHA = 0.4
_WIDTH_IN, _ROW_IN = 8.5, 0.26
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "seaway",  # The same results then give the same file.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "savefig.transparent": True,
    "legend.frameon": False,
    "ytick.left": False,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], _INK),
}

Results = Mapping[str, Sequence[Result]]


def draw(folder: Path, targets: Results, shapes: Results) -> None:
    with matplotlib.rc_context(_STYLE):
        for name, chart in {"targets": _targets(targets), "shapes": _shapes(shapes), "costs": _costs(targets)}.items():
            if chart:
                folder.mkdir(parents=True, exist_ok=True)
                chart.savefig(folder / f"performance-{name}.svg", metadata={"Date": None, "Creator": None})


def _targets(results: Results) -> Any:
    bars = []
    for name, figure in _figures(results):
        if target := figure.at_least or figure.at_most:
            share = figure.value / target if figure.at_least else target / figure.value
            note = f"{number(figure.value)} {figure.unit} (target {target:,g})"
            bars.append((f"{name}: {figure.name}", share, note))
    return _against_one(bars, "Result against its target: past the line is better")


def _shapes(results: Results) -> Any:
    bars = [
        (result.title, figure.value, number(figure.value))
        for each in results.values()
        for result in each
        for figure in result.figures
        if figure.unit == TIMES
    ]
    return _against_one(bars, "Rate against a subscription (changes) or psql pipes (copy)")


def _against_one(bars: Sequence[tuple[str, float, str]], meaning: str) -> Any:
    if not bars:
        return None
    labels, lengths, notes = zip(*bars, strict=True)
    chart = _chart(len(bars))
    axes = chart.subplots()
    drawn = axes.barh(labels, lengths, 0.7, color=[_BLUE if length >= 1 else _ORANGE for length in lengths])
    for bar, length, note in zip(drawn, lengths, notes, strict=True):
        _note(axes, max(length, 1), bar.get_center()[1], note)
    axes.axvline(1, color=_INK, linewidth=1, linestyle="--")
    axes.set(xlabel=meaning, xlim=(0, 1.6 * max(1, *lengths)), ylim=(len(bars) - 0.5, -0.5))
    return chart


def _costs(results: Results) -> Any:
    sides = [(name, figure) for name, figure in _figures(results) if figure.costs]
    if not sides:
        return None
    chart, names = _chart(len(sides) + 3), list(dict(sides))
    places = [row + 0.5 * names.index(name) for row, (name, _) in enumerate(sides)]
    colours = [_BLUE if figure.name.startswith(SEAWAY) else _GREY for _, figure in sides]
    costs = [figure.cost for _, figure in sides]
    panels = {
        "CPU seconds": ([cost.cpu_s for cost in costs], [cost.server_cpu_s for cost in costs], ".1f"),
        "Peak memory, MB": ([cost.peak_mb for cost in costs], [cost.server_peak_mb for cost in costs], ",.0f"),
    }
    for axes, (meaning, (own, servers, form)) in zip(chart.subplots(1, 2, sharey=True), panels.items(), strict=True):
        axes.barh(places, own, 0.8, color=colours)
        axes.barh(places, servers, 0.8, left=own, color=colours, alpha=_SERVERS_ALPHA)
        for place, first, second in zip(places, own, servers, strict=True):
            _note(axes, first + second, place, f"{first:{form}} + {second:{form}}")
        axes.set(xlabel=meaning, xlim=(0, 1.6 * max(map(sum, zip(own, servers, strict=True)))))
        axes.set_ylim(places[-1] + 0.6, places[0] - 0.6)
        axes.set_yticks(places, [f"{name}: {figure.name.removesuffix(', p50')}" for name, figure in sides])
    keys = [
        Patch(color=_GREY, label="Its own processes"),
        Patch(color=_GREY, alpha=_SERVERS_ALPHA, label="The servers"),
    ]
    chart.legend(handles=keys, loc="outside upper right", ncols=2)
    return chart


def _figures(results: Results) -> list[tuple[str, Figure]]:
    """A benchmark's several results differ in their size, with which their titles end."""
    return [
        (f"{name}, {result.title.rpartition(', ')[2]}" if len(each) > 1 else name, figure)
        for name, each in results.items()
        for result in each
        for figure in result.figures
    ]


def _chart(rows: int) -> Any:
    return matplotlib.figure.Figure((_WIDTH_IN, 0.6 + rows * _ROW_IN), layout="constrained")


def _note(axes: Any, x: float, y: float, text: str) -> None:
    axes.annotate(text, (x, y), (4, 0), textcoords="offset points", va="center")
