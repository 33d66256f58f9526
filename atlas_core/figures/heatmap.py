"""A grid of rates with their values printed, which wraps into bands where it cannot fit."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Row, interval_text, label_width, labelled_rows, percent_digits
from atlas_core.figures.text_metrics import text_width, wrap

_SMALLEST_CELL = 12.0
_DETAILED_CELL = 25.0  # room for "95–100"
_WIDEST_CELL = 72.0
_GAP = 3.0  # before the columns that stand apart


@dataclass(frozen=True)
class Column:
    key: str
    name: str
    apart: bool = False


@dataclass(frozen=True)
class Cell:
    rate: float  # NaN where there is no value
    low: float = math.nan
    high: float = math.nan
    own_n: int | None = None  # where it differs from the row's
    thin: bool = False
    blank: str = "–"
    text: str | None = None  # printed in place of the percentage
    details: tuple[str, ...] = ()  # always printed under the value, in place of the interval and n
    tip: str = ""
    pick: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Lead:
    """A panel between the labels and the grid, on the same rows."""

    width: float
    head: Callable[[float, float], None]  # (left, bottom of the header)
    row: Callable[[Row, float, float, float], None]  # (row, left, top, height)
    least_height: float = 0.0


Cells = Mapping[tuple[str, str], Cell]


def _lines(cell: Cell, detailed: bool) -> list[str]:
    if pd.isna(cell.rate):
        return [cell.blank]
    value = cell.text or percent_digits(cell.rate)
    if cell.details or not detailed:
        return [value, *cell.details]
    return list(
        filter(None, [value, interval_text(cell.low, cell.high), "" if cell.own_n is None else f"n={cell.own_n}"])
    )


def _draw_cell(canvas: Canvas, cell: Cell, x: float, y: float, width: float, height: float, detailed: bool) -> None:
    box = (x + 0.3, y + 0.3, width - 0.6, height - 0.6)
    blank = pd.isna(cell.rate)
    ink = theme.MUTED if blank else theme.ink_on(cell.rate)
    canvas.rect(*box, theme.EMPTY if blank else theme.shade(cell.rate))
    if blank or cell.thin:
        canvas.hatch(*box)
    lines = _lines(cell, detailed)
    for n, line in enumerate(lines):
        middle = y + height / 2 + (n - (len(lines) - 1) / 2) * 7.4
        canvas.text(x + width / 2, middle, line, "center", ink, bold=detailed and n == 0 and not blank)
    canvas.target(*box, cell.tip, cell.pick)


def _draw_header(canvas: Canvas, columns: Sequence[Column], centres: Sequence[float], width: float) -> None:
    """Level names where their words fit the column, else upright ones."""
    level = all(text_width(word) <= width - 2 for c in columns for word in c.name.replace("-", "- ").split())
    if level:
        names = [wrap(column.name, width - 2) for column in columns]
        height = max(map(len, names)) * theme.LINE
    else:
        fitting, height = max(1, int((width - 2) / theme.LINE)), 36.0
        while any(len(wrap(c.name, height)) > fitting for c in columns) or (
            height < 70 and any(text_width(word) > height for c in columns for word in c.name.split())
        ):
            height += 2
        names = [wrap(column.name, height) for column in columns]
    canvas.y += max(height, 2 * theme.LINE) + 3
    for lines, centre in zip(names, centres, strict=True):
        for n, line in enumerate(lines):
            if level:
                canvas.text(centre, canvas.y - 1.5 - (len(lines) - n - 0.5) * theme.LINE, line, "center")
            else:
                canvas.text(centre + (n - (len(lines) - 1) / 2) * 7.6, canvas.y - 2, line, angle=270)


def _note_what_was_left_out(canvas: Canvas, columns: Sequence[Column], cells: Cells) -> None:
    reaches = [max(c.high - c.rate, c.rate - c.low) for c in cells.values() if pd.notna(c.low)]
    if reaches:
        canvas.notes.append(f"Cells' 95% intervals reach up to ±{math.ceil(max(reaches) * 100)} points.")
    smaller = []
    for column in columns:
        sizes = [c.own_n for (_, key), c in cells.items() if key == column.key and c.own_n and pd.notna(c.rate)]
        if sizes:
            smaller.append(f"{column.name.lower()} {'–'.join(map(str, sorted({min(sizes), max(sizes)})))}")
    if smaller:
        canvas.notes.append(f"n, where it is not the row's: {'; '.join(smaller)}.")


def heatmap(
    canvas: Canvas,
    rows: Sequence[Row],
    columns: Sequence[Column],
    cells: Cells,
    lead: Lead | None = None,
    label_share: float = 0.22,
    terse: bool = False,
) -> None:
    """Cells also print their interval and own n, unless `terse` or too narrow; then a note gives those."""
    labels = label_width(canvas, rows, label_share)
    if canvas.width < NARROW and not terse and any(text_width(row.name) > labels - 4 for row in rows):
        labels = 0.0
    lead_width = lead.width if lead else 0.0
    room = canvas.right - canvas.left - labels - lead_width - _GAP * any(c.apart for c in columns)
    smallest = max(
        [_SMALLEST_CELL, *(text_width(line) + 3 for c in cells.values() for line in (c.text, *c.details) if line)]
    )
    bands = math.ceil(len(columns) / max(1, int(room / smallest)))
    per_band = math.ceil(len(columns) / bands)
    width = min(room / per_band, _WIDEST_CELL)
    widest = max(text_width(line) for cell in cells.values() for line in _lines(cell, True))
    detailed = not terse and width >= max(_DETAILED_CELL, widest + 1.5)
    if detailed and any(pd.notna(cell.low) for cell in cells.values()):
        canvas.notes.append("Under each cell's value: its 95% interval, and its n where that is not the row's.")
    elif not detailed:
        _note_what_was_left_out(canvas, columns, cells)
    height = max(len(_lines(cell, detailed)) for cell in cells.values()) * 7.4 + 3.6
    for start in range(0, len(columns), per_band):
        band = columns[start : start + per_band]
        left = canvas.left + labels + lead_width
        xs = [left + n * width + _GAP * any(c.apart for c in band[: n + 1]) for n in range(len(band))]
        _draw_header(canvas, band, [x + width / 2 for x in xs], width)
        leading = lead if start == 0 else None
        if leading:
            leading.head(canvas.left + labels, canvas.y)
        for row, top, tall in labelled_rows(canvas, rows, labels, max(height, lead.least_height if lead else 0)):
            if leading:
                leading.row(row, canvas.left + labels, top, tall)
            for column, x in zip(band, xs, strict=True):
                _draw_cell(canvas, cells[row.key, column.key], x, top, width, tall, detailed)
        canvas.y += 3


def heatmap_legend(canvas: Canvas, blanks: Sequence[str] = (), thin: bool = False) -> None:
    entries = [(canvas.swatch(theme.shade(rate)), f"{rate:.0%}") for rate in (0, 0.05, 0.25, 0.5, 1)]
    if thin:
        entries.append((canvas.swatch(theme.shade(0.05), hatched=True), "too few tasks for an interval"))
    canvas.legend(entries + [(canvas.swatch(theme.EMPTY, hatched=True), blank) for blank in blanks])
