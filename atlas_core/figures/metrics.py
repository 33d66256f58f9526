"""PAE's metrics as a table for each axis, and cost against success."""

import math
from functools import partial
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, heatmap
from atlas_core.figures.intervals import NO_INTERVAL_NOTE
from atlas_core.figures.rows import Row, interval_text, panels, percent_digits, rate_text, records, system_rows
from atlas_core.request import Request
from atlas_core.text import counted

Spot = tuple[float, float]
_DIRECTIONS = ((1, -1), (1, 1), (-1, -1), (-1, 1), (0.4, -1.3), (0.4, 1.3), (1.3, -0.4), (1.3, 0.4))


def _mean_text(value: float) -> str:
    return f"{value:.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def _cell(found: Any) -> Cell:
    """Means have no common scale, so only rates are shaded."""
    low, high, n = (getattr(found, name, math.nan) for name in ("low", "high", "n"))
    if pd.isna(found.value):
        return Cell(math.nan, blank="–" if found.kind == "judged" else "?", tip=f"{found.name}: {found.note}")
    if getattr(found, "lower_bound", False):  # of the violations, so the share of runs without one is an upper bound
        violations = round((1 - found.value) * n)
        bound = f"≤{percent_digits(found.value)}" if violations else "no violation"
        tip = f"{found.system}, {found.name}: violations found in {violations:,} of {counted(int(n), 'run')}"
        return Cell(0.0, text=bound, details=("found",) * (not violations) + (f"n={n}",) * (n != found.runs), tip=tip)
    mean = found.unit == "mean"
    details = [] if pd.isna(low) else [f"{_mean_text(low)}–{_mean_text(high)}" if mean else interval_text(low, high)]
    if pd.notna(k := getattr(found, "k", None)):
        details.append(f"k={k}")
    elif pd.notna(n) and n != found.runs:
        details.append(f"n={n}")
    text = None if not mean else f"{found.value:g}" if found.origin == "published" else _mean_text(found.value)
    tip = f"{found.system}, {found.name}: {text or rate_text(found.value, low, high)}"
    no_interval = pd.notna(n) and pd.isna(low)
    return Cell(0.0 if mean else found.value, text=text, details=tuple(details), no_interval=no_interval, tip=tip)


def _heading(metric: Any) -> str:
    unit = "%" if metric.unit == "rate" else {"avg_duration_s": "s", "avg_tokens_k": "k"}.get(metric.metric)
    return f"{metric.name}, {unit}" if unit else str(metric.name)


def _draw_axis_tables(canvas: Canvas, table: pd.DataFrame, rows: list[Row]) -> None:
    for axis, part in table.groupby("axis", sort=False):
        canvas.y += 2
        canvas.paragraph(axis, theme.BLUE, bold=True)
        columns = [Column(m.metric, _heading(m)) for m in records(part.drop_duplicates("metric"))]
        heatmap(canvas, rows, columns, {(found.system, found.metric): _cell(found) for found in records(part)})


def draw_metrics(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        systems = part.drop_duplicates("system")
        _draw_axis_tables(
            canvas, part, system_rows(systems, [counted(n, "run") for n in systems.runs], request.short_names)
        )
    hatched = canvas.swatch(theme.EMPTY, hatched=True)
    no_interval = canvas.swatch(theme.shade(0.05), hatched=True)
    if table.lower_bound.any():
        canvas.notes.append("≤ and “no violation found”: by rules, which miss many.")
    canvas.legend(
        [(hatched, "– not checked"), (hatched, "? not in the logs"), (no_interval, "too few tasks for an interval")]
    )


def draw_pae_results(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    names = table.system.map(lambda name: request.short_names.get(name, name))
    table = table.assign(system=names + ", " + table.domain)
    _draw_axis_tables(canvas, table, [Row(name, name) for name in table.system.unique()])


def _clearance(point: Spot, taken: list[Spot], spot: Spot) -> float:
    """From 0 to 1: how free a number at `spot`, and the line from `point` to it, are of everything else."""
    line = [(point[0] + (spot[0] - point[0]) * n / 6, point[1] + (spot[1] - point[1]) * n / 6) for n in range(1, 6)]
    others = [other for other in taken if other != point]
    gaps = [math.dist(spot, other) / 11 for other in others] + [math.dist(a, b) / 4 for a in line for b in others]
    return min([1.0, *gaps])


def _scatter(canvas: Canvas, systems: pd.DataFrame) -> None:
    left, top, height = canvas.left + 24, canvas.y + 8, 110.0
    width = canvas.right - left - 14
    highest = systems[["cost", "cost_high"]].max().max()
    decade = 10.0 ** math.floor(math.log10(highest))
    step = next(decade * part for part in (0.2, 0.5, 1, 2) if highest / (decade * part) <= 5.001)
    ticks = [n * step for n in range(math.ceil(highest / step) + 1)]

    def at(cost: float, rate: float) -> tuple[float, float]:
        return left + cost / ticks[-1] * width, top + (1 - rate) * height

    for rate in (0.0, 0.25, 0.5, 0.75, 1.0):
        canvas.line(*at(0, rate), *at(ticks[-1], rate), theme.GRID, 0.4)
        canvas.text(left - 2, at(0, rate)[1], f"{rate * 100:.0f}", "right", theme.MUTED)
    for tick in ticks:
        canvas.text(at(tick, 0)[0], top + height + 6, f"${tick:g}", "center", theme.MUTED)
    canvas.text(canvas.left + 4, top + height / 2, "Success, %", "center", angle=270)
    canvas.text(left + width / 2, top + height + 15, "Mean cost of a run, as logged", "center")
    points = [at(system.cost, system.success_rate) for system in records(systems)]
    taken = list(points)
    for n, ((x, y), system) in enumerate(zip(points, records(systems), strict=True), start=1):
        if pd.notna(system.low):
            canvas.line(x, at(0, system.low)[1], x, at(0, system.high)[1], canvas.colour_of(system.system), 0.4)
        if pd.notna(system.cost_low):
            canvas.line(
                at(system.cost_low, 0)[0], y, at(system.cost_high, 0)[0], y, canvas.colour_of(system.system), 0.4
            )
        if pd.isna(system.low) or pd.isna(system.cost_low):
            canvas.notes.append(NO_INTERVAL_NOTE)
        canvas.symbol(x, y, system.system)
        # The number takes the nearest spot that it, and the line to it, have to themselves.
        spots = [(x + dx * reach, y + dy * reach) for reach in (9, 15, 22, 30) for dx, dy in _DIRECTIONS]
        spots = [spot for spot in spots if left + 5 < spot[0] < canvas.right - 5 and top < spot[1] < top + height - 3]
        spot = max(spots, key=partial(_clearance, (x, y), taken))
        taken.append(spot)
        share = 1 - 5 / math.dist((x, y), spot)
        canvas.line(x, y, x + (spot[0] - x) * share, y + (spot[1] - y) * share, theme.INK, 0.5)
        canvas.text(*spot, str(n), "center", bold=True)
    canvas.y = top + height + 22


def draw_cost(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        part = part.assign(shown=part.system.map(lambda name: request.short_names.get(name, name)))
        known = part.cost.gt(0) & part.success_rate.notna()
        if known.any():
            _scatter(canvas, part[known])
        for n, system in enumerate(records(part[known]), start=1):
            success = f"{system.success_rate:.0%} over {counted(system.tasks, 'task')}"
            canvas.system_paragraph(
                system.system,
                f"{n}. {system.shown}: {success}; ${system.cost:.3g} ({counted(system.costed_runs, 'run')})",
            )
        if not known.all():
            canvas.paragraph(
                f"Not drawn, as their cost or score is unknown: {', '.join(part.shown[~known])}.", theme.MUTED
            )
