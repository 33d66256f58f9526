"""A raw rate above its corrected one."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.intervals import NO_INTERVAL_NOTE, axis_limit
from atlas_core.figures.rows import (
    Axis,
    Row,
    at_least,
    interval_text,
    label_width,
    labelled_rows,
    panels,
    rate_text,
    records,
    system_rows,
)
from atlas_core.request import Request

_VALUES_WIDTH = 62.0


def _printed(rate: float, low: float, high: float) -> str:
    if pd.isna(rate):
        return "not checked"
    return f"{rate * 100:.1f}" if pd.isna(low) else f"{rate * 100:.1f} ({interval_text(low, high)})"


def _draw_rows(canvas: Canvas, rows: Sequence[Row], table: pd.DataFrame, labels: float, highest: float) -> None:
    left = canvas.left + labels + 5
    axis = Axis(left, canvas.right - left - _VALUES_WIDTH, high=highest)
    canvas.y += 10
    axis.label(canvas, canvas.y - 4.5)
    for (row, top, height), each in zip(labelled_rows(canvas, rows, labels, 20), records(table), strict=True):
        upper, lower = top + height / 2 - 4, top + height / 2 + 4
        raw, corrected = (each.raw_rate, each.raw_low, each.raw_high), (each.rate, each.low, each.high)
        bound = pd.notna(each.raw_rate) and getattr(each, "raw_lower_bound", False)
        axis.grid(canvas, top, height)
        axis.estimate(canvas, upper, *raw, theme.MUTED, hollow=True)
        axis.estimate(canvas, lower, *corrected, theme.BLUE)
        if pd.notna(each.fixed_low):
            canvas.line(axis.x(each.fixed_low), lower, axis.x(each.fixed_high), lower, theme.BLUE, 2.8)
        else:
            canvas.notes.append(NO_INTERVAL_NOTE)
        canvas.text(canvas.right, upper, at_least(each.raw_rate, 1) if bound else _printed(*raw), "right", theme.MUTED)
        canvas.text(canvas.right, lower, _printed(*corrected), "right", bold=True)
        tip = f"raw {at_least(each.raw_rate, 1, '%') if bound else rate_text(*raw)}, corrected {rate_text(*corrected)}"
        canvas.hover_area(left, top, axis.width, height, f"{row.name}: {tip}")


def _reviewed(each: Any) -> str:
    return f"{each.reviewed:,} of {each.n:,} {each.unit}s"


def _legend_and_rows(canvas: Canvas, table: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Draws the legend. Returns the rows that have a corrected rate, and the end of their axis."""
    shown = table[table.rate.notna()]
    if shown.empty:
        canvas.paragraph(f"No corrected rate: {'; '.join(table.note.unique())}.", bold=True)
        return shown, 1.0
    canvas.legend(
        [
            (lambda x, y: canvas.point(x, y, theme.MUTED, hollow=True), "raw"),
            (lambda x, y: canvas.point(x, y, theme.BLUE), "corrected"),
            (lambda x, y: canvas.line(x - 4, y, x + 4, y, theme.BLUE, 1.1), "95% interval, for tasks like these"),
            (lambda x, y: canvas.line(x - 4, y, x + 4, y, theme.BLUE, 2.8), "for these very runs"),
        ]
    )
    canvas.notes.append("Under each name: how many were reviewed at random.")
    if len(shown) < len(table):
        canvas.notes.append(f"Left out: {'; '.join(table.note[table.rate.isna()].unique())}.")
    return shown, max(0.25, axis_limit(shown[["rate", "high", "raw_rate", "raw_high"]].max().max()))


def draw_corrected_signatures(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    shown, highest = _legend_and_rows(canvas, table)
    for part in panels(canvas, shown):
        labels = label_width(canvas, [Row(c.code, c.name, _reviewed(c)) for c in records(shown)], 0.35)
        for system, cells in part.groupby("system", sort=False):
            canvas.y += 3
            canvas.paragraph(request.short_names.get(system, system))
            _draw_rows(canvas, [Row(c.code, c.name, _reviewed(c)) for c in records(cells)], cells, labels, highest)


def draw_corrected_corruption(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    shown, highest = _legend_and_rows(canvas, table)
    for part in panels(canvas, shown):
        rows = system_rows(part, [_reviewed(each) for each in records(part)], request.short_names)
        _draw_rows(canvas, rows, part, label_width(canvas, rows, 0.35), highest)
