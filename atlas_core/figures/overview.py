"""Success with its interval, alone or beside each system's failure heatmap."""

from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas, Glyph
from atlas_core.figures.heatmap import SidePanel
from atlas_core.figures.intervals import NO_INTERVAL_NOTE
from atlas_core.figures.rows import (
    NARROW,
    Axis,
    Row,
    label_width,
    labelled_rows,
    panels,
    percent_digits,
    rate_text,
    system_rows,
)
from atlas_core.figures.signatures import category_heatmaps
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.text import counted

_VALUE_WIDTH = 19.0


def _has_do_nothing_tasks(table: pd.DataFrame) -> bool:
    return bool((table.do_nothing_rate > 0).any())


def _success_row(canvas: Canvas, axis: Axis, system: Any, top: float, height: float, split: bool) -> None:
    middle, edge = top + height / 2, axis.left + axis.width + _VALUE_WIDTH - 3
    axis.grid(canvas, top, height)
    canvas.line(axis.left, top + height, axis.left + axis.width, top + height, theme.GRID, 0.3)
    if pd.isna(system.success_rate):
        canvas.text(axis.left + 2, middle, "unscored", colour=theme.MUTED)
        return
    tip = f"{system.system}: {rate_text(system.success_rate, system.success_low, system.success_high)}"
    y = middle - 4.2 if split else middle
    axis.estimate(canvas, y, system.success_rate, system.success_low, system.success_high, theme.INK)
    canvas.text(edge, y, percent_digits(system.success_rate), "right", bold=True)
    if split and pd.notna(system.do_nothing_rate):
        x = axis.x(system.do_nothing_rate)
        canvas.line(x, top, x, top + height, theme.INK, 0.7, dashed=True)
        tip += f"; doing nothing scores {percent_digits(system.do_nothing_rate)}%"
    if split and pd.notna(system.action_rate):
        estimate = (system.action_rate, system.action_low, system.action_high)
        axis.estimate(canvas, middle + 4.2, *estimate, theme.ORANGE, shape="diamond", hollow=True)
        canvas.text(edge, middle + 4.2, percent_digits(system.action_rate), "right", theme.ORANGE)
        tip += f"; on the {system.action_tasks:.0f} tasks that need action, {rate_text(*estimate)}"
    canvas.hover_area(axis.left, top, axis.width, height, tip)


def _success_panel(canvas: Canvas, systems: pd.DataFrame, width: float) -> SidePanel:
    by_name = {system.system: system for system in systems.itertuples()}
    split = _has_do_nothing_tasks(systems)

    def axis(left: float) -> Axis:
        return Axis(left + 3, width - _VALUE_WIDTH - 3)

    def head(left: float, bottom: float) -> None:
        canvas.text(axis(left).x(0.5), bottom - 13, "Success, %", "center")
        axis(left).label(canvas, bottom - 4.5)

    def row(row: Row, left: float, top: float, height: float) -> None:
        _success_row(canvas, axis(left), by_name[row.key], top, height, split)

    return SidePanel(width, head, row, min_height=18 if split else 0)


def _success_legend(canvas: Canvas, table: pd.DataFrame) -> None:
    systems = table.drop_duplicates([*SLICE, "system"])

    def tasks(counts: pd.Series) -> str:
        sizes = sorted({int(counts.min()), int(counts.max())})
        return f"{sizes[0]}–{sizes[1]} tasks" if len(sizes) > 1 else counted(sizes[0], "task")

    entries: list[tuple[Glyph, str]] = [
        (lambda x, y: canvas.point(x, y, theme.INK), f"success, 95% interval ({tasks(systems.success_tasks)})")
    ]
    if _has_do_nothing_tasks(table):
        if systems.action_tasks.notna().any():
            label = f"on tasks that need action ({tasks(systems.action_tasks)})"
            entries.append((lambda x, y: canvas.point(x, y, theme.ORANGE, "diamond", hollow=True), label))
        entries.append(
            (lambda x, y: canvas.line(x, y - 4, x, y + 4, theme.INK, 0.7, dashed=True), "score for doing nothing")
        )
    canvas.legend(entries)
    if (systems.success_rate.notna() & systems.success_low.isna()).any():
        canvas.notes.append(NO_INTERVAL_NOTE)


def draw_overview(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    width = 66.0 if canvas.width < NARROW else canvas.width * 0.19
    category_heatmaps(canvas, table, request, "run", lambda systems: _success_panel(canvas, systems, width))
    _success_legend(canvas, table)


def draw_outcomes(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    table = table.rename(columns={name: f"success_{name}" for name in ("low", "high", "tasks")})
    for part in panels(canvas, table):
        rows = system_rows(part, [counted(n, "scored run") for n in part.scored], request.short_names)
        labels = label_width(canvas, rows, 0.45)
        side_panel = _success_panel(canvas, part, canvas.right - canvas.left - labels)
        canvas.y += 19
        side_panel.head(canvas.left + labels, canvas.y)
        for row, top, height in labelled_rows(canvas, rows, labels, side_panel.min_height):
            side_panel.row(row, canvas.left + labels, top, height)
    canvas.y += 3
    _success_legend(canvas, table)
