"""Benchmarks against the operations that their scored units aim at."""

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, heatmap
from atlas_core.figures.rows import Row
from atlas_core.request import Request
from atlas_core.text import counted


def draw_units(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    """`table.attrs["names"]` has each operation's name under its id."""
    labelled = table[table.labelled_by != "not labelled"]
    aims = labelled.assign(operation=labelled.operations.str.split(";")).explode("operation", ignore_index=True)
    operations = aims.operation[aims.operation != ""].value_counts().index
    if operations.empty:
        canvas.paragraph("No unit aims at an operation of this set. Import labels for it with `atlas coverage import`.")
        return
    counts = pd.crosstab(aims.benchmark, aims.operation)
    rows = []
    for name, units in labelled.groupby("benchmark", sort=False):
        others = sorted(set(units.labelled_by) - {"published"})
        rows.append(Row(name, f"{name} ({', '.join(others)})" if others else name))
    columns = [Column(operation, table.attrs["names"][operation]) for operation in operations]
    cells = {
        (row.key, column.key): Cell(
            min(count, 4) / 4, text=str(count or "·"), tip=f"{row.key}, {column.name}: {counted(count, 'unit')}"
        )
        for row in rows
        for column in columns
        for count in [int(counts.loc[row.key, column.key])]
    }
    heatmap(canvas, rows, columns, cells, label_share=0.42, values_only=True)
