"""Heatmaps of system by category. Each row of the `signatures` table becomes one `heatmap.Cell`."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, found_cell, heatmap, heatmap_legend
from atlas_core.figures.rows import is_long, panels, rate_text, records, system_rows
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.scoring.signatures import NOT_APPLICABLE, NOT_CHECKED, found_text
from atlas_core.taxonomy import UNEXPLAINED
from atlas_core.text import counted

# What a cell without a rate prints, by its note.
_BLANKS = {"not applicable": "n/a", "no violations": "0/0", "no runs": "0/0", "no successes": "0/0"}


def _cell(row: Any, row_n: int, unit: str, picked_as: str | None) -> Cell:
    pick = None
    if picked_as:
        keys = (*SLICE, "system", "name", "labeller")
        pick = {key: getattr(row, key) for key in keys if hasattr(row, key)} | {picked_as: row.code}
    value = row.note if pd.isna(row.rate) else f"{rate_text(row.rate, row.low, row.high)}, n={row.n}"
    own_n, tip = None if row.n == row_n else row.n, f"{row.system}, {row.name}: "
    cell = Cell(
        row.rate, row.low, row.high, own_n, pd.isna(row.low), _BLANKS.get(row.note, "–"), tip=tip + value, pick=pick
    )
    if pd.isna(row.rate) or not getattr(row, "lower_bound", False):
        return cell
    if row.code in UNEXPLAINED:  # a plain count of what the labeller left unexplained
        return replace(
            cell, no_interval=False, under=counted(row.flagged, "run"), tip=f"{tip}{row.flagged:,} of {row.n:,}"
        )
    cell = replace(cell, tip=f"{tip}{found_text(row.flagged)} in {counted(row.n, unit)}")
    return found_cell(cell, row.flagged, is_floor=unit == "run")


def _run_count(checked: int, runs: int) -> str:
    """A row's n. The heatmap rests on the runs that were checked."""
    if checked == runs:
        return counted(runs, "run")
    return f"{counted(checked, 'run')} checked of {runs:,}" if checked else "not checked"


def without_column(part: pd.DataFrame) -> dict[str, str]:
    """The categories that get words, each with the reason: those with no rate, and in a long taxonomy, no finding."""
    categories = part[~part.code.isin(list(UNEXPLAINED))]
    if "flagged" not in part or not categories.checked.any():
        return {}
    notes, reasons = defaultdict(set), {}
    for code, note in zip(categories.code, categories.note, strict=True):
        notes[code].add(note)
    found = set(categories.code[categories.flagged > 0] if is_long(categories.code) else notes)
    for code in notes:
        if notes[code] <= {NOT_APPLICABLE, NOT_CHECKED, "no runs", "no successes"}:
            reasons[str(code)] = "Not applicable" if NOT_APPLICABLE in notes[code] else "Not checked"
        elif code not in found:
            reasons[str(code)] = "None found in the runs checked"
    return reasons


def _bounds(table: pd.DataFrame) -> pd.Series:
    return table.get("lower_bound", pd.Series(False, table.index)).astype(bool)


def category_heatmap(
    canvas: Canvas, part: pd.DataFrame, request: Request, unit: str, picked_as: str | None = "code"
) -> pd.DataFrame:
    """Draws one slice's heatmap, and returns the rows that became cells. `unit` names what n counts.

    A click on a cell reports its code under the key `picked_as`; with None, cells cannot be clicked.
    """
    systems = part.drop_duplicates("system")
    if unit == "run":
        row_sizes = part.groupby("system", sort=False).checked.max()
        details = [_run_count(checked, runs) for checked, runs in zip(row_sizes, systems.runs, strict=True)]
    else:
        row_sizes = part[~part.code.isin(list(UNEXPLAINED))].groupby("system", sort=False).n.max()
        unchecked = part.note.eq("not checked").groupby(part.system).all()
        details = ["not checked" if unchecked[name] else counted(size, unit) for name, size in row_sizes.items()]
    rows = system_rows(systems, details, request.short_names)
    reasons = part.code.map(without_column(part))
    drawn = part[reasons.isna()]
    columns = [Column(c.code, c.name, c.code in UNEXPLAINED) for c in records(drawn.drop_duplicates("code"))]
    cells = {(c.system, c.code): _cell(c, row_sizes[c.system], unit, picked_as) for c in records(drawn)}
    if columns:
        heatmap(canvas, rows, columns, cells)
    for reason, names in sorted(part.name.groupby(reasons).unique().items()):
        canvas.paragraph(f"{reason}: {', '.join(names)}.", theme.MUTED)
    return drawn


def category_legend(canvas: Canvas, table: pd.DataFrame) -> None:
    if table.empty:
        return
    blanks = [f"{_BLANKS.get(note, '–')} {note}" for note in table.note[table.rate.isna()].unique()]
    bounds = _bounds(table)
    heatmap_legend(canvas, blanks, bool((table.rate.notna() & table.low.isna() & ~bounds).any()), bool(bounds.any()))


def category_heatmaps(
    canvas: Canvas, table: pd.DataFrame, request: Request, unit: str, picked_as: str | None = "code"
) -> None:
    """A `category_heatmap` for each slice of `table`, and their legend."""
    drawn = [category_heatmap(canvas, part, request, unit, picked_as) for part in panels(canvas, table)]
    category_legend(canvas, pd.concat(drawn))


def draw_signatures(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    category_heatmaps(canvas, table, request, "violation" if request.measure == "share" else "run")


def draw_decisions(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    category_heatmaps(canvas, table, request, "step", picked_as=None)
