"""How many of a benchmark's tasks show each flaw."""

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Row, label_width, labelled_rows, panels
from atlas_core.figures.text_metrics import text_width
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.text import counted


def draw_audit(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    def words(found: pd.Series) -> str:
        if not found.tasks_checked:
            return "not checked"
        return f"{found.tasks} of {counted(found.tasks_checked, 'task')}, {counted(found.runs, 'run')}"

    side = max(text_width(words(found)) for _, found in table.iterrows()) + 5
    for part in panels(canvas, table):
        rows = [Row(code, name) for code, name in zip(part.finding, part["name"], strict=True)]
        labels = 0.0 if canvas.width < NARROW else label_width(canvas, rows, 0.4)
        left, width = canvas.left + labels, canvas.right - canvas.left - labels - side
        canvas.y += 2
        for (_, top, height), (_, found) in zip(labelled_rows(canvas, rows, labels, 10), part.iterrows(), strict=True):
            y = top + height / 2 - 3.5
            canvas.rect(left, y, width, 7, theme.shade(0) if found.tasks_checked else theme.EMPTY)
            if found.tasks_checked:
                canvas.rect(left, y, width * found.tasks / found.tasks_checked, 7, theme.BLUE)
            else:
                canvas.hatch(left, y, width, 7)
            canvas.text(left + width + 4, y + 3.5, words(found))
            pick = {key: found[key] for key in (*SLICE, "finding", "name")}
            canvas.hover_area(left, top, width + side, height, f"{found['name']}: {words(found)}", pick)
    canvas.y += 3
