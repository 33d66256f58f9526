"""The hierarchy and the map of tasks, for exploring."""

from html import escape

import pandas as pd
import plotly.graph_objects as go

from atlas_core.coverage.hierarchy.stored import MIXED
from atlas_core.figures import theme
from atlas_core.figures.rows import records
from atlas_core.figures.text_metrics import wrap

_LAYOUT = {"margin": dict.fromkeys("tlrb", 4), "font": {"family": theme.FONT, "size": 13}}


def _text(text: str, width: float = 220) -> str:
    """Plotly reads some HTML, and these words may come from a user's files."""
    return "<br>".join(escape(line, quote=False) for line in wrap(text, width))


def hierarchy_treemap(table: pd.DataFrame) -> go.Figure:
    """From the `hierarchy` report."""
    groups = table.groupby(["group_id", "group_name", "colour"], as_index=False).tasks.sum()
    group_ids = [f"group {n}" for n in groups.group_id]
    figure = go.Figure(
        go.Treemap(
            ids=["all", *group_ids, *(f"cluster {n}" for n in table.cluster_id)],
            parents=["", *["all"] * len(groups), *(f"group {n}" for n in table.group_id)],
            labels=["All tasks", *map(_text, groups.group_name), *(_text(name, 45) for name in table.name)],
            values=[table.tasks.sum(), *groups.tasks, *table.tasks],
            customdata=["", *[""] * len(groups), *(f"<br>For example: {_text(task)}" for task in table.example)],
            marker={"colors": [theme.WHITE, *groups.colour, *[theme.shade(0)] * len(table)]},
            hovertemplate="%{label}<br>%{value:,} tasks, %{percentRoot:.1%} of all%{customdata}<extra></extra>",
            branchvalues="total",
        )
    )
    return figure.update_layout(height=720, **_LAYOUT)


def task_scatter(table: pd.DataFrame) -> go.Figure:
    """From the `task-map` report."""
    figure, clusters = go.Figure(), {name: _text(name) for name in table.cluster.unique()}
    for (name, colour), tasks in sorted(
        table.groupby(["name", "colour"]), key=lambda g: (g[0][0] != MIXED, -len(g[1]))
    ):
        tips = [
            f"Task {task.task_id} · {clusters[task.cluster]}"
            + (f"<br>{_text(task.task)}" if pd.notna(task.task) else "")
            for task in records(tasks)
        ]
        marker = {"color": colour, "size": 4}
        figure.add_scatter(x=tasks.x, y=tasks.y, name=_text(name), text=tips, mode="markers", marker=marker)
    hidden = {"visible": False}
    figure.update_traces(hovertemplate="%{text}")
    return figure.update_layout(height=680, xaxis=hidden, yaxis=hidden, legend={"itemsizing": "constant"}, **_LAYOUT)
