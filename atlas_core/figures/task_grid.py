"""A grid of task by system, for finding runs."""

import math

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import Row, label_width, labelled_rows, panels, records
from atlas_core.figures.text_metrics import text_width
from atlas_core.records import SLICE

_MAX_TASK_NAME = 18
_FAILED = theme.TIER_COLOURS["missing"]


def _short(task_id: str) -> str:
    half = _MAX_TASK_NAME // 2
    return task_id if len(task_id) <= _MAX_TASK_NAME else f"{task_id[:half]}…{task_id[-half:]}"


def _fill(successes: int, scored: int) -> str:
    return theme.EMPTY if not scored else _FAILED if not successes else theme.shade((successes / scored) ** 2)


def draw_task_grid(canvas: Canvas, table: pd.DataFrame) -> None:
    for part in panels(canvas, table):
        rows = [Row(system, system) for system in sorted(part.system.unique())]
        labels = label_width(canvas, rows)
        tasks = part.drop_duplicates("place")
        width = min(16.0, (canvas.right - canvas.left - labels) / len(tasks))
        xs = {place: canvas.left + labels + n * width for n, place in enumerate(tasks.place)}
        canvas.y += math.ceil(max(text_width(_short(task_id)) for task_id in tasks.task_id)) + 5
        for task in records(tasks):
            canvas.text(xs[task.place] + width / 2, canvas.y - 2, _short(task.task_id), colour=theme.MUTED, angle=270)
        for row, top, height in labelled_rows(canvas, rows, labels, 11):
            for cell in records(part[part.system == row.key]):
                box = (xs[cell.place] + 0.3, top + 0.3, width - 0.6, height - 0.6)
                canvas.rect(*box, _fill(cell.successes, cell.scored))
                if not cell.scored:
                    canvas.hatch(*box)
                pick = {key: getattr(cell, key) for key in (*SLICE, "system", "task_id")} | {"suite": cell.own_suite}
                tip = f"{row.name}, task {cell.task_id}: {cell.successes} of {cell.scored} scored runs succeeded"
                canvas.hover_area(*box, tip, pick | ({"run": cell.run_id} if cell.runs == 1 else {}))
    canvas.y += 3
    fills = {"every run failed": _FAILED, "half succeeded": _fill(1, 2), "all succeeded": _fill(1, 1)}
    entries = [(canvas.swatch(fill), label) for label, fill in fills.items()]
    canvas.legend([*entries, (canvas.swatch(theme.EMPTY, hatched=True), "not scored; blank: not run")])
