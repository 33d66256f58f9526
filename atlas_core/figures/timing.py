"""A grid of system by category, where each cell is a run from its start to its end."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Axis, Row, label_width, labelled_rows, panels, records
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.request import Request
from atlas_core.text import counted, percent

_MIN_CELL_WIDTH, _MAX_CELL_WIDTH = 46.0, 110.0
_BLANKS = {"not found": "none found", "no step named": "no step", "not applicable": "n/a"}


def _words(cell: Any) -> str:
    return f"at {percent(cell.median)}, n={cell.n}" if cell.n else str(_BLANKS.get(cell.note, cell.note))


def _draw_cell(canvas: Canvas, cell: Any, axis: Axis, top: float, height: float) -> None:
    middle, tip = top + height / 2, f"{cell.system}, {cell.name}: "
    if not cell.n:
        canvas.text(axis.x(0.5), middle, _words(cell), "center", theme.MUTED)
        return
    canvas.rect(axis.left, middle - 6.5, axis.width, 5, theme.EMPTY)
    canvas.rect(
        axis.x(cell.first_quartile),
        middle - 6.5,
        axis.x(cell.third_quartile) - axis.x(cell.first_quartile),
        5,
        theme.shade(0.3),
    )
    canvas.point(axis.x(cell.median), middle - 4, theme.BLUE, hollow=bool(cell.note))
    canvas.text(axis.x(0.5), middle + 4, _words(cell), "center")
    tip += f"median {percent(cell.median)} of the way, step {cell.median_step:g}, in {counted(cell.n, 'run')}"
    canvas.hover_area(axis.left, top, axis.width, height, tip)


def _draw_grid(canvas: Canvas, rows: Sequence[Row], names: Mapping[str, str], cells: pd.DataFrame) -> None:
    labels = label_width(canvas, rows)
    if canvas.width < NARROW and any(text_width(row.name) > labels - 4 for row in rows):
        labels = 0.0
    room, codes = canvas.right - canvas.left - labels, list(names)
    unbroken = [*map(_words, records(cells)), *" ".join(names.values()).replace("-", "- ").split()]
    smallest = min(max(_MIN_CELL_WIDTH, *(text_width(words) + 3.1 for words in unbroken)), _MAX_CELL_WIDTH)
    per_band = math.ceil(len(codes) / math.ceil(len(codes) / max(1, int(room / smallest))))
    width = min(room / per_band, _MAX_CELL_WIDTH)
    placed = {(cell.system, cell.code): cell for cell in records(cells)}
    for start in range(0, len(codes), per_band):
        band = codes[start : start + per_band]
        axes = [Axis(canvas.left + labels + n * width + 4, width - 8) for n in range(len(band))]
        headings = [wrap(names[code], width - 3) for code in band]
        canvas.y += max(map(len, headings)) * theme.LINE + 4
        for axis, lines in zip(axes, headings, strict=True):
            for n, line in enumerate(reversed(lines)):
                canvas.text(axis.x(0.5), canvas.y - 5 - n * theme.LINE, line, "center")
        for row, top, height in labelled_rows(canvas, rows, labels, 19):
            for code, axis in zip(band, axes, strict=True):
                _draw_cell(canvas, placed[row.key, code], axis, top, height)


def draw_timing(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        shown = part[part.code.isin(part.code[part.n > 0])]
        if shown.empty:
            checked = (part.checked > 0).any()
            canvas.paragraph("No label here names a step." if checked else "Not checked.", theme.MUTED)
            continue
        rows = [Row(system, request.short_names.get(system, system)) for system in shown.system.unique()]
        _draw_grid(canvas, rows, dict(zip(shown.code, shown["name"], strict=True)), shown)
        if len(shown) < len(part):
            canvas.notes.append("Categories with no label on a step are not drawn.")
    canvas.y += 2
    canvas.legend(
        [
            (lambda x, y: canvas.point(x, y, theme.BLUE), "median"),
            (lambda x, y: canvas.point(x, y, theme.BLUE, hollow=True), "median of under 10 tasks"),
            (canvas.swatch(theme.shade(0.3)), "middle half of the runs"),
        ]
    )
