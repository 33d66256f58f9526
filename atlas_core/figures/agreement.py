"""Labellers against a reference, and against each other."""

import math
from typing import Any

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, heatmap
from atlas_core.figures.intervals import Panel, axis_limit, interval_panels
from atlas_core.figures.rows import Row, records
from atlas_core.request import Request
from atlas_core.text import counted

_MAX_DETAILED_LABELLERS = 5


def _estimates(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[[name, f"{name}_low", f"{name}_high"]]


def _coefficient(title: str, table: pd.DataFrame, name: str) -> Panel:
    estimates = _estimates(table, name)
    return Panel(title, estimates, min(0.0, axis_limit(estimates.min().min())), as_percent=False)


def _explain_blanks(canvas: Canvas, table: pd.DataFrame) -> None:
    reasons = [reason for note in table.note for reason in note.split("; ")]
    canvas.notes += [f"– {reason}." for reason in reasons if "undefined" in reason or reason.startswith("no ")]


def draw_agreement(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [Row(each.labeller, each.labeller, counted(each.n, each.unit)) for each in records(table)]
    raw = Panel("Raw agreement, %", _estimates(table, "agreement"))
    interval_panels(canvas, rows, [raw, _coefficient("Cohen's kappa", table, "kappa")])
    _explain_blanks(canvas, table)


def draw_by_category(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    titles = {"precision": "Precision, %", "recall": "Recall, %", "f1": "F1, %"}
    for labeller, part in table.groupby("labeller", sort=False):
        canvas.y += 5
        canvas.paragraph(f"{labeller}, {counted(part.n.max(), part.unit.iloc[0])}", bold=True)
        used = part[(part.by_reference + part.by_labeller > 0) | (part.index == part.index[0])]
        if len(used) < len(part):
            canvas.notes.append("Categories that neither gave are left out.")
        own_n = {n: f" of {n:,}" if n < part.n.max() else "" for n in used.n}
        rows = [
            Row(c.code, c.name, f"{c.by_labeller:,} given, {c.by_reference:,} due{own_n[c.n]}") for c in records(used)
        ]
        interval_panels(canvas, rows, [Panel(title, _estimates(used, name)) for name, title in titles.items()])
        _explain_blanks(canvas, used)
    canvas.notes.append("Given: by the labeller. Due: by the reference.")


def draw_alpha(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [
        Row(
            "all",
            counted(each.labellers, "labeller"),
            f"{counted(each.n, each.unit)}, {each.missing:,} answers missing",
        )
        for each in records(table)
    ]
    interval_panels(canvas, rows, [_coefficient("Krippendorff's alpha", table, "alpha")])
    _explain_blanks(canvas, table)


def draw_drop(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    found = table.iloc[0]
    if not found.n:
        canvas.paragraph(f"Not measured: {found.note}. It takes a third labeller, such as a person.", bold=True)
        return
    size = counted(found.n, found.unit)
    rows = [Row(side, found[side], f"{side}, {size}") for side in ("aware", "blind")]
    accuracies = pd.DataFrame([_estimates(table, f"{row.key}_accuracy").to_numpy()[0] for row in rows])
    drop = _estimates(table, "drop_points") / 100
    reach = max(0.25, axis_limit(drop.abs().max().max()))
    rows.append(Row("drop", "Aware less blind"))
    blank = pd.DataFrame([[math.nan] * 3])
    panels = [
        Panel("Accuracy, %", pd.concat([accuracies, blank]), blank=""),
        Panel("Drop, points", pd.concat([blank, blank, drop.set_axis(blank.columns, axis=1)]), -reach, reach, blank=""),
    ]
    interval_panels(canvas, rows, panels)


def _kappa_text(kappa: float) -> str:
    return f"{round(kappa, 2) + 0:.2f}".replace("0.", ".")


def _pair_cell(pair: Any, detailed: bool) -> Cell:
    size, pick = counted(pair.n, pair.unit), {"a": pair.a, "b": pair.b}
    tip = f"{pair.a} and {pair.b}: agree on {pair.agreement:.1%} of {size}"
    if pd.isna(pair.kappa):
        return Cell(math.nan, tip=f"{tip}; {pair.note}", pick=pick)
    bounds = (
        "no interval" if pd.isna(pair.kappa_low) else f"{_kappa_text(pair.kappa_low)} to {_kappa_text(pair.kappa_high)}"
    )
    return Cell(
        max(pair.kappa, 0),
        no_interval=pd.isna(pair.kappa_low),
        text=_kappa_text(pair.kappa),
        details=(bounds, f"n={pair.n:,}") if detailed else (),
        tip=f"{tip}; kappa {pair.kappa:.3f} ({bounds})",
        pick=pick,
    )


def draw_matrix(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    """Labellers are sorted by their kappa with the first. Where there are many, columns are numbered to fit."""
    names = list(dict.fromkeys([*table.a, *table.b]))
    with_first = table[table.a == names[0]].sort_values("kappa", ascending=False, kind="stable")
    names = list(dict.fromkeys([names[0], *with_first.b, *names]))
    detailed = len(names) <= _MAX_DETAILED_LABELLERS
    rows = [Row(name, name if detailed else f"{name} ({n})") for n, name in enumerate(names, 1)]
    columns = [Column(name, name if detailed else str(n)) for n, name in enumerate(names, 1)]
    cells = {(a, b): Cell(math.nan, blank="", tip="nothing to compare") for a in names for b in names}
    for pair in records(table):
        cells[pair.a, pair.b] = cells[pair.b, pair.a] = _pair_cell(pair, detailed)
    heatmap(canvas, rows, columns, cells, label_share=0.27, values_only=True)
    if not detailed:
        sizes = "–".join(f"{n:,}" for n in sorted({table.n.min(), table.n.max()}))
        canvas.notes.append(f"Columns are numbered as the rows are. Each pair shares {sizes} {table.unit.iloc[0]}s.")
        reach = pd.concat([table.kappa_high - table.kappa, table.kappa - table.kappa_low]).max()
        if pd.notna(reach):
            canvas.notes.append(f"95% intervals reach up to ±{math.ceil(reach * 100) / 100:.2f}.")
    canvas.notes.append("Hatched: nothing to compare, or too few tasks for an interval.")
    _explain_blanks(canvas, table)
