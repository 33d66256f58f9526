"""A grid of rates with their values printed, which wraps into bands of columns where it is too wide."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import (
    NARROW,
    Row,
    at_least,
    interval_text,
    label_width,
    labelled_rows,
    name_lines,
    percent_digits,
)
from atlas_core.figures.text_metrics import text_width, wrap

_MIN_CELL_WIDTH = 12.0
_DETAILED_CELL_WIDTH = 25.0  # room for "95–100"
_MAX_CELL_WIDTH = 72.0
_GAP = 3.0  # before the columns that are set apart


@dataclass(frozen=True)
class Column:
    key: str
    name: str
    set_apart: bool = False  # drawn after a gap


@dataclass(frozen=True)
class Cell:
    rate: float  # NaN where there is no value
    low: float = math.nan
    high: float = math.nan
    own_n: int | None = None  # where it differs from the row's
    no_interval: bool = False  # hatched, since too few tasks are behind the rate
    blank: str = "–"  # printed where there is no value
    text: str | None = None  # printed in place of the percentage
    details: tuple[str, ...] = ()  # always printed under the value, in place of the interval and n
    under: str = ""  # printed in place of the interval
    unshaded: bool = False  # nothing was found, which is no measured zero
    tip: str = ""  # the tooltip
    pick: Mapping[str, str] | None = None  # what a click on the cell reports


def found_cell(cell: Cell, count: int, is_floor: bool = True) -> Cell:
    """The cell as a labeller that misses much gives it: what was found, with no interval and never a zero."""
    if pd.isna(cell.rate):
        return cell
    bare = replace(cell, low=math.nan, high=math.nan, no_interval=False)
    if not count:
        return replace(bare, text="none", under="found", unshaded=True)
    return replace(bare, text=at_least(cell.rate) if is_floor else None, under=f"{count:,} found")


Cells = Mapping[tuple[str, str], Cell]  # by row key and column key


def _cell_lines(cell: Cell, detailed: bool) -> list[str]:
    if pd.isna(cell.rate):
        return [cell.blank]
    value = cell.text or percent_digits(cell.rate)
    if cell.details or not detailed:
        return [value, *cell.details]
    under = cell.under or interval_text(cell.low, cell.high)
    return list(filter(None, [value, under, "" if cell.own_n is None else f"n={cell.own_n}"]))


def draw_cell(canvas: Canvas, cell: Cell, x: float, y: float, width: float, height: float, detailed: bool) -> None:
    box = (x + 0.3, y + 0.3, width - 0.6, height - 0.6)
    blank = pd.isna(cell.rate)
    quiet = blank or cell.unshaded
    ink = theme.MUTED if quiet else theme.text_colour_on(cell.rate)
    canvas.rect(*box, theme.EMPTY if blank else theme.NOTHING if quiet else theme.shade(cell.rate))
    if blank or cell.no_interval:
        canvas.hatch(*box)
    lines = _cell_lines(cell, detailed)
    for n, line in enumerate(lines):
        middle = y + height / 2 + (n - (len(lines) - 1) / 2) * 7.4
        canvas.text(x + width / 2, middle, line, "center", ink, bold=detailed and n == 0 and not quiet)
    canvas.hover_area(*box, cell.tip, cell.pick)


def draw_header(
    canvas: Canvas, columns: Sequence[Column], centres: Sequence[float], width: float, height: float = 36.0
) -> None:
    """Column names: horizontal if every word fits its column, else rotated and at least `height` long."""
    horizontal = all(text_width(word) <= width - 2 for c in columns for word in c.name.replace("-", "- ").split())
    if horizontal:
        names = [wrap(column.name, width - 2) for column in columns]
        height = max(map(len, names)) * theme.LINE
    else:
        max_lines = max(1, int((width - 2) / theme.LINE))
        while any(len(wrap(c.name, height)) > max_lines for c in columns) or (
            height < 70 and any(text_width(word) > height for c in columns for word in c.name.split())
        ):
            height += 2
        names = [name_lines(column.name, height) for column in columns]
    canvas.y += max(height, 2 * theme.LINE) + 3
    for lines, centre in zip(names, centres, strict=True):
        for n, line in enumerate(lines):
            if horizontal:
                canvas.text(centre, canvas.y - 1.5 - (len(lines) - n - 0.5) * theme.LINE, line, "center")
            else:
                canvas.text(centre + (n - (len(lines) - 1) / 2) * 7.6, canvas.y - 2, line, angle=270)


def _note_what_was_left_out(canvas: Canvas, columns: Sequence[Column], cells: Cells) -> None:
    half_widths = [max(c.high - c.rate, c.rate - c.low) for c in cells.values() if pd.notna(c.low)]
    if half_widths:
        canvas.notes.append(f"Cells' 95% intervals reach up to ±{math.ceil(max(half_widths) * 100)} points.")
    smaller = []
    for column in columns:
        sizes = [c.own_n for (_, key), c in cells.items() if key == column.key and c.own_n and pd.notna(c.rate)]
        if sizes:
            smaller.append(f"{column.name.lower()} {'–'.join(map(str, sorted({min(sizes), max(sizes)})))}")
    if smaller:
        canvas.notes.append(f"n, where it is not the row's: {'; '.join(smaller)}.")


def _gap_before(columns: Sequence[Column]) -> float:
    return _GAP if any(column.set_apart for column in columns) else 0.0


def _fit_columns(count: int, cells: Cells, grid_width: float) -> tuple[int, float]:
    """How many columns go in each band, and the width of a cell."""
    required_lines = [line for cell in cells.values() for line in (cell.text, *cell.details) if line]
    min_width = max([_MIN_CELL_WIDTH, *(text_width(line) + 3 for line in required_lines)])
    bands = math.ceil(count / max(1, int(grid_width / min_width)))
    per_band = math.ceil(count / bands)
    return per_band, min(grid_width / per_band, _MAX_CELL_WIDTH)


def heatmap(
    canvas: Canvas,
    rows: Sequence[Row],
    columns: Sequence[Column],
    cells: Cells,
    label_share: float = 0.22,
    values_only: bool = False,
) -> None:
    """Draws the grid. The row labels take at most `label_share` of the figure's width.

    Each cell prints its interval and n under its value. With `values_only`, or where the cells are too narrow, a note
    at the foot sums those up instead.
    """
    labels_width = label_width(canvas, rows, label_share)
    if canvas.width < NARROW and not values_only and any(text_width(row.name) > labels_width - 4 for row in rows):
        labels_width = 0.0  # the labels go above their rows
    grid_width = canvas.right - canvas.left - labels_width - _gap_before(columns)
    per_band, cell_width = _fit_columns(len(columns), cells, grid_width)

    widest_line = max(text_width(line) for cell in cells.values() for line in _cell_lines(cell, True))
    detailed = not values_only and cell_width >= max(_DETAILED_CELL_WIDTH, widest_line + 1.5)
    if not detailed:
        _note_what_was_left_out(canvas, columns, cells)
    elif any(pd.notna(cell.low) for cell in cells.values()):
        canvas.notes.append("Under each value: its 95% interval.")
    min_height = max(len(_cell_lines(cell, detailed)) for cell in cells.values()) * 7.4 + 3.6

    for start in range(0, len(columns), per_band):
        band = columns[start : start + per_band]
        lefts = [canvas.left + labels_width + n * cell_width + _gap_before(band[: n + 1]) for n in range(len(band))]
        draw_header(canvas, band, [left + cell_width / 2 for left in lefts], cell_width)
        for row, top, height in labelled_rows(canvas, rows, labels_width, min_height):
            for column, left in zip(band, lefts, strict=True):
                draw_cell(canvas, cells[row.key, column.key], left, top, cell_width, height, detailed)
        canvas.y += 3


def heatmap_legend(canvas: Canvas, blanks: Sequence[str] = (), no_interval: bool = False, bounds: bool = False) -> None:
    """`bounds` says that some cells are `found_cell`s."""
    entries = [
        (canvas.swatch(theme.shade(rate)), f"{rate:.0%}") for rate in (0.01 if bounds else 0, 0.05, 0.25, 0.5, 1)
    ]
    if bounds:
        entries.insert(0, (canvas.swatch(theme.NOTHING), "none found"))
    if no_interval:
        entries.append((canvas.swatch(theme.shade(0.05), hatched=True), "too few tasks for an interval"))
    canvas.legend(entries + [(canvas.swatch(theme.EMPTY, hatched=True), blank) for blank in blanks])
