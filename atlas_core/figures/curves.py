"""pass^k and pass@k against k, a small plot for each system."""

import itertools
import math
from functools import partial

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import SYMBOL_WIDTH, Canvas
from atlas_core.figures.intervals import NO_INTERVAL_NOTE
from atlas_core.figures.rows import panels, rate_text
from atlas_core.figures.text_metrics import wrap
from atlas_core.request import Request
from atlas_core.text import counted, percent

_HEIGHT = 58.0
_MIN_WIDTH = 105.0
_SAME_TASKS = 0.9
_SERIES = {  # column: name, colour, shape, hollow, sideways shift
    "pass_at_k": ("pass@k", theme.INK, "triangle-up", False, -4.5),
    "gated_pass_at_k": ("gated pass@k", theme.ORANGE, "triangle-up", True, -1.5),
    "pass_hat_k": ("pass^k", theme.INK, "circle", False, 1.5),
    "gated_pass_hat_k": ("gated pass^k", theme.ORANGE, "square", True, 4.5),
}


def _plot(canvas: Canvas, curve: pd.DataFrame, left: float, top: float, width: float, most_k: int) -> None:
    step = width / most_k
    squeeze = min(1.0, step / 16)

    def y(rate: float) -> float:
        return top + (1 - rate) * _HEIGHT

    for tick in (0.0, 0.5, 1.0):
        canvas.line(left, y(tick), left + width, y(tick), theme.GRID, 0.4)
        canvas.text(left - 2, y(tick), f"{tick * 100:.0f}", "right", theme.MUTED)
    for k in range(1, most_k + 1, math.ceil(20 / step)):
        canvas.text(left + (k - 0.5) * step, y(0) + 7, f"k={k}", "center", theme.MUTED)
    for column, (name, colour, shape, hollow, shift) in _SERIES.items():
        rows = curve[["k", column, f"{column}_low", f"{column}_high", "tasks"]].dropna(subset=column).to_numpy(float)
        at_most = column.startswith("gated") and curve.lower_bound.iloc[0]
        points = [(left + (k - 0.5) * step + shift * squeeze, y(rate)) for k, rate, *_ in rows]
        for start, end in itertools.pairwise(points):
            canvas.line(*start, *end, colour, 0.7, dashed=shape == "triangle-up")
        for (x, middle), (k, rate, low, high, tasks) in zip(points, rows, strict=True):
            if pd.isna(high):
                canvas.notes.append(NO_INTERVAL_NOTE)
            elif not at_most:
                canvas.line(x, y(low), x, y(high), colour, 0.4)
            canvas.point(x, middle, colour, shape, hollow)
            value = f"at most {percent(rate)}" if at_most else rate_text(rate, low, high)
            canvas.hover_area(x - 2, middle - 3, 4, 6, f"{name}, k={k:.0f}: {value}, {tasks:.0f} tasks")


def _label(curve: pd.DataFrame, name: str) -> str:
    most, least = curve.tasks.max(), curve.tasks.min()
    tasks = counted(most, "task") + (f", falling to {least}" if least < most else "")
    if curve.gated_pass_hat_k.isna().all():
        return f"{name}, {tasks}; not all successes checked"
    return f"{name}, {tasks}" + "; gated: at most" * bool(curve.lower_bound.iloc[0])


def draw_curves(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    # A line through means over different tasks would show a trend that is not there.
    comparable = table.tasks >= _SAME_TASKS * (table.tasks + table.tasks_short)
    if not comparable.all():
        canvas.notes.append(f"A curve stops where under {_SAME_TASKS:.0%} of its tasks have k trials.")
    table = table[comparable]
    across = int((canvas.right - canvas.left) / _MIN_WIDTH)
    width = (canvas.right - canvas.left) / across
    room = width - 6 - SYMBOL_WIDTH
    for part in panels(canvas, table):
        curves = list(part.groupby("system", sort=False))
        for start in range(0, len(curves), across):
            row = curves[start : start + across]
            labels = [
                wrap(_label(curve, request.short_names.get(name, name)), room)
                + [line for line in wrap(canvas.headings.get(name, ""), room) if line]
                for name, curve in row
            ]
            top = canvas.y + max(map(len, labels)) * theme.LINE + 9
            for n, ((system, curve), lines) in enumerate(zip(row, labels, strict=True)):
                canvas.symbol(canvas.left + n * width + 3, canvas.y + 7, system)
                for line, text in enumerate(lines):
                    canvas.text(canvas.left + n * width + SYMBOL_WIDTH, canvas.y + 7 + line * theme.LINE, text)
                _plot(canvas, curve, canvas.left + n * width + 15, top, width - 22, int(part.k.max()))
            canvas.y = top + _HEIGHT + 12
    canvas.legend([(partial(canvas.point, colour=c, shape=s, hollow=h), name) for name, c, s, h, _ in _SERIES.values()])
