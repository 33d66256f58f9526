"""Heatmaps of the tables that papers print."""

from typing import Any

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, heatmap, heatmap_legend
from atlas_core.figures.rows import NARROW, Row, rate_text, records, system_rows
from atlas_core.request import Request
from atlas_core.scoring.published import ALL_MODELS, with_all_models
from atlas_core.text import counted


def _cell(row: Any, text: str | None = None) -> Cell:
    tip = f"{row.system}, {row.name}: {row.hits:,} of {row.n:,}, {rate_text(row.rate, row.low, row.high)}"
    return Cell(row.rate, row.low, row.high, text=text, tip=tip)


def _shares(canvas: Canvas, table: pd.DataFrame, request: Request, unit: str) -> None:
    systems = table.drop_duplicates("system")
    rows = system_rows(systems, [counted(n, unit) for n in systems.n], request.short_names)
    columns = [Column(c.code, c.name) for c in records(table.drop_duplicates("code"))]
    heatmap(canvas, rows, columns, {(c.system, c.code): _cell(c, f"{c.rate * 100:.1f}") for c in records(table)})
    heatmap_legend(canvas)


def draw_arft(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    models = table.system.nunique()
    total = f"These {models} models" if request.system or request.model else ALL_MODELS
    if models > 1:
        table = with_all_models(table, total)
    if request.level:
        _shares(canvas, table, request, "hit")
        return
    # Forty-five patterns fit a page only as rows. In one column, only their codes do.
    narrow = canvas.width < NARROW
    rows = [Row(c.code, c.code if narrow else f"{c.name} {c.code}") for c in records(table.drop_duplicates("code"))]
    columns = [Column(s, request.short_names.get(s, s), s == total) for s in table.system.unique()]
    cells = {(c.code, c.system): _cell(c, f"{c.rate * 100:.1f}" if c.system == total else None) for c in records(table)}
    heatmap(canvas, rows, columns, cells, label_share=0.48, values_only=True)
    heatmap_legend(canvas)


def draw_pae_signatures(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    _shares(canvas, table, request, "violation")
