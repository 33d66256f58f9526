"""Estimates with their intervals, in panels that share their rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import Axis, Row, label_width, labelled_rows
from atlas_core.figures.text_metrics import wrap

NO_INTERVAL_NOTE = "A point without a bar has too few tasks for an interval."
_VALUE_WIDTH = 23.0


@dataclass(frozen=True)
class Panel:
    title: str
    estimates: pd.DataFrame  # value, low and high, a row for each row of the figure
    low: float = 0.0
    high: float = 1.0
    as_percent: bool = True
    blank: str = "–"

    def printed(self, value: float) -> str:
        return self.blank if pd.isna(value) else f"{value * 100:.1f}" if self.as_percent else f"{value:.2f}"


def axis_limit(value: float) -> float:
    """The end of an axis: the next quarter away from zero."""
    return 0.0 if pd.isna(value) else math.copysign(math.ceil(abs(value) * 4) / 4, value)


def interval_panels(canvas: Canvas, rows: Sequence[Row], panels: Sequence[Panel]) -> None:
    labels = label_width(canvas, rows, 0.3)
    width = (canvas.right - canvas.left - labels) / len(panels)
    axes = [
        Axis(canvas.left + labels + n * width + 5, width - _VALUE_WIDTH - 5 - width * 0.06, panel.low, panel.high)
        for n, panel in enumerate(panels)
    ]
    titles = [wrap(panel.title, width - 6) for panel in panels]
    canvas.y += max(map(len, titles)) * theme.LINE + 12
    for axis, panel, lines in zip(axes, panels, titles, strict=True):
        for n, line in enumerate(reversed(lines)):
            canvas.text(axis.left - 2, canvas.y - 13 - n * theme.LINE, line)
        axis.label(canvas, canvas.y - 4.5, panel.as_percent)
    for n, (row, top, height) in enumerate(labelled_rows(canvas, rows, labels, 14)):
        for axis, panel in zip(axes, panels, strict=True):
            value, low, high = panel.estimates.iloc[n].astype(float)
            axis.grid(canvas, top, height)
            axis.estimate(canvas, top + height / 2, value, low, high, theme.BLUE)
            edge = axis.left + axis.width + _VALUE_WIDTH - 2
            canvas.text(edge, top + height / 2, panel.printed(value), "right", bold=True)
            tip = f"{row.name}, {panel.title}: {panel.printed(value)}"
            if pd.notna(low):
                tip += f" (95% interval {panel.printed(low)} to {panel.printed(high)})"
            elif pd.notna(value):
                canvas.notes.append(NO_INTERVAL_NOTE)
            canvas.hover_area(axis.left, top, axis.width, height, tip)
    canvas.y += 3
