"""Paired differences, each with its interval about a line at zero."""

import math
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Axis, Row, at_least, is_long, label_width, labelled_rows, panels, records
from atlas_core.figures.text_metrics import text_width
from atlas_core.request import Request
from atlas_core.stats.paired import MIN_PLANNED_DIFFERENCE, POWER
from atlas_core.text import counted

_TASKS_NEEDED_NOTE = (
    f"Tasks to settle: how many in all would show the difference seen, or {MIN_PLANNED_DIFFERENCE * 100:g} points "
    f"if that is more, {POWER:.0%} of the time."
)
_BOUNDS_HEADING = "Bounds from rules, which give no difference between the systems. Bars run from 0 to 100%."
_STYLES: dict[str, dict[str, Any]] = {
    "better": {"colour": theme.BLUE, "shape": "square"},
    "worse": {"colour": theme.ORANGE, "shape": "diamond"},
    "differs": {"colour": theme.INK},
    "no clear difference": {"colour": theme.MUTED, "hollow": True},
    "too few tasks": {"colour": theme.HATCH, "shape": "cross"},
}


def points(difference: float) -> str:
    return "0.0" if difference == 0 else f"{difference * 100:+.1f}".replace("-", "−")


def _bounds(row: Any) -> str:
    return "no interval" if pd.isna(row.low) else f"{points(row.low)} to {points(row.high)}"


def side_rate(row: Any, rate: float, unit: str = "") -> str:
    """One side's rate in per cent, as a bound where it rests on a labeller that misses much."""
    if row.lower_bound and row.measure == "category":
        return at_least(rate, 1, unit)
    return f"≤{math.ceil(round(rate * 1000, 6)) / 10:.1f}{unit}" if row.lower_bound else f"{rate * 100:.1f}{unit}"


def _difference(row: Any) -> list[str]:
    return ["–"] if row.lower_bound else [points(row.difference), _bounds(row)]


def _columns(narrow: bool) -> dict[str, Any]:
    """Each column's heading, and a function from a row to the lines printed under it."""
    if narrow:
        return {
            "Rates, %": lambda r: [f"{side_rate(r, r.baseline_rate)} to", side_rate(r, r.candidate_rate)],
            "Difference": _difference,
        }
    return {
        "Baseline": lambda r: [side_rate(r, r.baseline_rate, "%")],
        "Candidate": lambda r: [side_rate(r, r.candidate_rate, "%")],
        "Difference": _difference,
        "Verdict": lambda r: [r.verdict, *filter(None, [_tasks_needed_text(r)])],
    }


def _tasks_needed_text(row: Any) -> str:
    if pd.isna(row.tasks_needed):
        return ""
    return f"{row.tasks_needed:,} tasks to settle" if row.tasks_needed > row.tasks else "enough tasks"


def _axis(left: float, width: float, table: pd.DataFrame) -> Axis:
    reach = table[~table.lower_bound][["difference", "low", "high"]].abs().max().max()
    end = next(end for end in (0.1, 0.2, 0.5, 1.0) if not end < reach)
    return Axis(left, width, -end, end)


def _draw_pair(canvas: Canvas, table: pd.DataFrame, whole_table: pd.DataFrame) -> None:
    found = records(table)
    rows = [Row(r.code, r.name, ", ".join(filter(None, [counted(r.tasks, "task"), r.note]))) for r in found]
    labels = label_width(canvas, rows, 0.27)
    columns = _columns(canvas.width < NARROW)
    widths = [
        6 + max(text_width(line, bold=n == 0) for r in found for n, line in [(1, title), *enumerate(lines(r))])
        for title, lines in columns.items()
    ]
    axis = _axis(canvas.left + labels + 7, canvas.right - canvas.left - labels - sum(widths) - 14, whole_table)
    edges = [canvas.right - sum(widths[n + 1 :]) for n in range(len(widths))]
    ticks = [share * axis.high for share in ((-1, -0.5, 0, 0.5, 1) if axis.width > 80 else (-1, 0, 1))]
    canvas.headings = {r.code: _BOUNDS_HEADING for r in found if r.lower_bound}
    canvas.y += 11
    for tick in ticks if axis.width > 30 else [0.0]:
        canvas.text(axis.x(tick), canvas.y - 4.5, points(tick).removesuffix(".0"), "center", theme.MUTED)
    for title, edge in zip(columns, edges, strict=True):
        canvas.text(edge, canvas.y - 4.5, title, "right", theme.MUTED)
    for r, (_, top, height) in zip(found, labelled_rows(canvas, rows, labels, 18), strict=False):
        middle, clear = top + height / 2, r.verdict in ("better", "worse", "differs")
        canvas.line(canvas.left, top, canvas.right, top, theme.GRID, 0.3)
        if r.lower_bound:
            for y, rate, fill in (
                (middle - 5, r.baseline_rate, theme.HATCH),
                (middle + 0.5, r.candidate_rate, theme.BLUE),
            ):
                canvas.rect(axis.left, y, axis.width, 4.5, theme.NOTHING)
                canvas.rect(axis.left, y, axis.width * rate, 4.5, fill)
        else:
            for tick in ticks:
                canvas.line(axis.x(tick), top, axis.x(tick), top + height, theme.GRID if tick else theme.INK, 0.4)
            axis.estimate(canvas, middle, r.difference, r.low, r.high, **_STYLES[r.verdict])
        for lines, edge in zip((lines(r) for lines in columns.values()), edges, strict=True):
            for n, line in enumerate(lines):
                y = middle + (n - (len(lines) - 1) / 2) * theme.LINE
                canvas.text(edge, y, line, "right", theme.MUTED if n else theme.INK, bold=clear and not n)
        runs = f"{r.baseline_runs:,} and {r.candidate_runs:,} runs"
        change = "" if r.lower_bound else f"{points(r.difference)} points ({_bounds(r)}), "
        tip = f"{r.name}: {change}{r.verdict}; {runs}"
        canvas.hover_area(axis.left, top, axis.width, height, tip)
    canvas.y = top + height + 2


def _found_in_neither(table: pd.DataFrame) -> pd.Series:
    """The rows of a long taxonomy, or of lower bounds, that get words in place of a mark."""
    category = table.measure == "category"
    neither = category & (table.baseline_rate == 0) & (table.candidate_rate == 0)
    return neither & (table.lower_bound | is_long(table.code[category]))


def draw_comparison(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    table = table.assign(absent=table.difference.notna() & _found_in_neither(table))
    drawn = table[table.difference.notna() & ~table.absent]
    for part in panels(canvas, table):
        for (baseline, candidate), pair in part.groupby(["baseline", "candidate"], sort=False):
            canvas.paragraph(f"Baseline: {baseline}. Candidate: {candidate}.")
            if len(marked := pair[pair.difference.notna() & ~pair.absent]):
                _draw_pair(canvas, marked, drawn)
            if pair.absent.any():
                canvas.paragraph(f"None found on either side: {', '.join(pair.name[pair.absent])}.", theme.MUTED)
            for note, left in pair[pair.difference.isna()].groupby("note", sort=False):
                names = counted(len(left), "measure") if len(left) > 6 else ", ".join(left["name"])
                canvas.paragraph(f"Not compared ({note}): {names}.", theme.MUTED)
    if canvas.width >= NARROW and drawn.tasks_needed.notna().any():
        canvas.notes.append(_TASKS_NEEDED_NOTE)
    canvas.y += 2
    canvas.legend(
        [
            (lambda x, y, style=style: canvas.point(x, y, **style), verdict)
            for verdict, style in _STYLES.items()
            if (drawn.verdict == verdict).any()
        ]
        + [(canvas.swatch(theme.HATCH), "baseline"), (canvas.swatch(theme.BLUE), "candidate")]
        * int(drawn.lower_bound.any())
    )
