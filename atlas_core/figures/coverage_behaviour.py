"""Benchmarks against control decisions and error sources."""

import math
from typing import Any

import pandas as pd

from atlas_core.coverage.behaviour import SCORES
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, found_cell, heatmap, heatmap_legend
from atlas_core.figures.rows import NARROW, ORIGINS, Row, rate_text, records
from atlas_core.records import DECISIONS
from atlas_core.request import Request
from atlas_core.scoring.signatures import NOT_APPLICABLE
from atlas_core.text import counted

_SHADES = {0: 0.0, 1: 0.25, 2: 0.9}


def draw_behaviour(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [Row(name, name) for name in table.benchmark.unique()]
    cells = {(row.key, str(decision)): Cell(math.nan, tip="Not scored") for row in rows for decision in DECISIONS}
    for cell in records(table):
        text = f"{cell.score}*" if cell.labelled_by == "user" else str(cell.score)
        tip = f"{cell.benchmark}, {cell.decision}: {cell.reason}"
        cells[cell.benchmark, cell.decision] = Cell(_SHADES[cell.score], text=text, tip=tip)
    heatmap(
        canvas, rows, [Column(name, name.capitalize()) for name in DECISIONS], cells, label_share=0.3, values_only=True
    )
    keys = [(canvas.swatch(theme.shade(_SHADES[score])), f"{score} {name}") for score, (name, _) in SCORES.items()]
    if len(table) < len(cells):
        keys.append((canvas.swatch(theme.EMPTY, hatched=True), "– not scored"))
    canvas.legend(keys)


def _name(row: Any) -> str:
    return str(row.benchmark) if row.condition == "standard" else f"{row.benchmark} · {row.condition}"


def _blank(note: str) -> str:
    return "n/a" if note == NOT_APPLICABLE else "–"


def _cell(row: Any) -> Cell:
    value = row.note if pd.isna(row.rate) else f"{rate_text(row.rate, row.low, row.high)}, {row.tasks_with} of {row.n}"
    own_n = None if row.n == row.tasks else row.n
    bound = getattr(row, "lower_bound", False) and pd.notna(row.rate)
    tip = f"{_name(row)}, {row.name}: {f'{row.note} in {row.n} tasks' if bound else value}"
    cell = Cell(row.rate, row.low, row.high, own_n, no_interval=pd.isna(row.low), blank=_blank(row.note), tip=tip)
    return found_cell(cell, row.tasks_with) if bound else cell


def _row(row: Any, narrow: bool) -> Row:
    if not row.runs:
        return Row(_name(row), _name(row), "not checked")
    if narrow:
        return Row(_name(row), f"{_name(row)}, n={row.tasks}")
    return Row(_name(row), _name(row), f"{counted(row.tasks, 'task')}, {counted(row.runs, 'run')}")


def draw_occurrence(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    columns = [Column(column.code, column.name) for column in records(table.drop_duplicates("code"))]
    narrow = canvas.width < NARROW  # where a row for each benchmark, with its intervals, would overrun the page
    for origin, part in table.groupby("origin"):
        canvas.y += 5
        canvas.paragraph(ORIGINS[origin].capitalize(), bold=True)
        sizes = part.groupby(["benchmark", "condition"])[["n", "checked_runs"]].transform("max")
        part = part.assign(tasks=sizes.n, runs=sizes.checked_runs)  # those that the cells rest on
        rows = [_row(row, narrow) for row in records(part.drop_duplicates(["benchmark", "condition"]))]
        cells = {(_name(row), row.code): _cell(row) for row in records(part)}
        heatmap(canvas, rows, columns, cells, label_share=0.45 if narrow else 0.22, values_only=narrow)
    blanks = [f"{_blank(note)} {note}" for note in table.note[table.rate.isna()].unique()]
    bounds = "lower_bound" in table and bool(table.lower_bound.any())
    heatmap_legend(canvas, blanks, not bounds and bool((table.rate.notna() & table.low.isna()).any()), bounds)
