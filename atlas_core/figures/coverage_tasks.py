"""The hierarchy, the map of tasks and the examples, for a paper."""

import pandas as pd

from atlas_core.coverage.hierarchy.stored import MIXED
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Axis, Row, label_width, labelled_rows, records
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.request import Request
from atlas_core.text import counted

_MAX_ROWS_WITH_TWO_EXAMPLES = 20  # operations
# The frame holds all but this share of tasks on each side, with a margin, so that a far island cannot shrink the rest.
_OUTLIERS, _MARGIN = 0.01, 0.06


def draw_hierarchy(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    groups = [group for _, group in table.groupby("group_id")]
    rows = [Row(str(n), group.group_name.iloc[0]) for n, group in enumerate(groups)]
    labels, largest = label_width(canvas, rows, 0.62), max(group.tasks.sum() for group in groups)
    axis = Axis(canvas.left + labels, canvas.right - canvas.left - labels - text_width(f"{largest:,}") - 4, 0, largest)
    canvas.y += 4
    for (_, top, height), group in zip(labelled_rows(canvas, rows, labels, 9), groups, strict=True):
        x = axis.left
        for cluster in records(group):
            width = axis.x(cluster.tasks) - axis.left
            canvas.rect(x, top + height / 2 - 3.5, max(width - 0.5, 0.3), 7, cluster.colour)
            canvas.hover_area(x, top, width, height, f"{cluster.name}: {counted(cluster.tasks, 'task')}")
            x += width
        canvas.text(x + 3, top + height / 2, f"{group.tasks.sum():,}")
    canvas.y += 2


def draw_task_map(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    width, top = canvas.right - canvas.left, canvas.y + 4
    height, dot = width * 0.72, max(0.8, width / 400)
    low, high = (table[["x", "y"]].quantile(share) for share in (_OUTLIERS, 1 - _OUTLIERS))
    placed = (table[["x", "y"]] - low) / (high - low) * (1 - 2 * _MARGIN) + _MARGIN
    inside = placed.x.between(0, 1) & placed.y.between(0, 1)
    dots = table.assign(x=placed.x, y=placed.y)[inside].sort_values(
        "name", key=lambda name: name != MIXED, kind="stable"
    )
    for task in records(dots):
        canvas.rect(canvas.left + task.x * (width - dot), top + (1 - task.y) * (height - dot), dot, dot, task.colour)
    if not inside.all():
        canvas.notes.append(f"Beyond the frame: {counted((~inside).sum(), 'outlying task')}.")
    canvas.y = top + height + 4
    canvas.legend([(canvas.swatch(colour), name) for name, colour in table.value_counts(["name", "colour"]).index])


def draw_examples(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    most = 1 if canvas.width < NARROW or table.operation.nunique() > _MAX_ROWS_WITH_TWO_EXAMPLES else 2
    canvas.notes.append(f"To fit a page, up to {counted(most, 'example')} of each.")
    for _, rows in table.groupby("operation").head(most).groupby("operation", sort=False):
        first = rows.iloc[0]
        canvas.y += 3
        canvas.swatch(first.colour)(canvas.left + 4.5, canvas.y + 4.2)
        lines = [
            (line, True)
            for line in wrap(f"{first['name']} ({counted(first.tasks, 'task')})", canvas.right - 16, bold=True)
        ]
        for example in filter(None, rows.example):
            lines += [(line, False) for line in wrap(f"– {example}", canvas.right - 16)]
        for line, bold in lines:
            canvas.text(canvas.left + 12, canvas.y + 4.2, line, bold=bold)
            canvas.y += theme.LINE
    canvas.y += 3
