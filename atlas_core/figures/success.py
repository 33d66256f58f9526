"""A panel of success rates with their intervals, which other figures set beside their rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas, Glyph
from atlas_core.figures.intervals import NO_INTERVAL_NOTE
from atlas_core.figures.rows import Axis, percent_digits, rate_text, records
from atlas_core.text import counted

_VALUE_WIDTH = 19.0
_VISIBLE_DIFFERENCE = 0.01


def _has_do_nothing_tasks(systems: pd.DataFrame) -> bool:
    return "do_nothing_rate" in systems and bool((systems.do_nothing_rate > 0).any())


def _source_differs(system: Any) -> bool:
    return bool(abs(system.source_rate - system.success_rate) >= _VISIBLE_DIFFERENCE)  # false where either is NaN


@dataclass(frozen=True)
class SuccessPanel:
    """Under a system's rate goes its rate on the tasks that need action, or else its source's rate if that differs."""

    canvas: Canvas
    systems: pd.DataFrame
    left: float
    width: float

    @property
    def _axis(self) -> Axis:
        return Axis(self.left + 3, self.width - _VALUE_WIDTH - 3)

    @property
    def min_height(self) -> float:
        two_rates = _has_do_nothing_tasks(self.systems) or any(map(_source_differs, records(self.systems)))
        return 18.0 if two_rates else 0.0

    def head(self) -> None:
        """Draws the heading above the canvas's current position."""
        self.canvas.text(self._axis.x(0.5), self.canvas.y - 13, "Success, %", "center")
        self._axis.label(self.canvas, self.canvas.y - 4.5)

    def row(self, system: Any, top: float, height: float) -> None:
        canvas, axis, split = self.canvas, self._axis, _has_do_nothing_tasks(self.systems)
        middle, edge = top + height / 2, axis.left + axis.width + _VALUE_WIDTH - 3
        axis.grid(canvas, top, height)
        canvas.line(axis.left, top + height, axis.left + axis.width, top + height, theme.GRID, 0.3)
        if pd.isna(system.success_rate):
            canvas.text(axis.left + 2, middle, "unscored", colour=theme.MUTED)
            return
        tip = f"{system.system}: {rate_text(system.success_rate, system.success_low, system.success_high)}"
        y = middle - 4.2 if split or _source_differs(system) else middle
        axis.estimate(canvas, y, system.success_rate, system.success_low, system.success_high, theme.INK)
        canvas.text(edge, y, percent_digits(system.success_rate), "right", bold=True)
        if split and pd.notna(system.do_nothing_rate):
            x = axis.x(system.do_nothing_rate)
            canvas.line(x, top, x, top + height, theme.INK, 0.7, dashed=True)
            tip += f"; doing nothing scores {percent_digits(system.do_nothing_rate)}%"
        needs_action = split and pd.notna(system.action_rate)
        if needs_action:
            estimate = (system.action_rate, system.action_low, system.action_high)
            axis.estimate(canvas, middle + 4.2, *estimate, theme.ORANGE, shape="diamond", hollow=True)
            canvas.text(edge, middle + 4.2, percent_digits(system.action_rate), "right", theme.ORANGE)
            tip += f"; on the {system.action_tasks:.0f} tasks that need action, {rate_text(*estimate)}"
        if _source_differs(system):
            canvas.point(axis.x(system.source_rate), middle + 4.2, theme.MUTED, "square", hollow=True)
            tip += f"; its source gives {percent_digits(system.source_rate)}%"
            if not needs_action:
                canvas.text(edge, middle + 4.2, percent_digits(system.source_rate), "right", theme.MUTED)
        canvas.hover_area(axis.left, top, axis.width, height, tip)


def success_legend(canvas: Canvas, systems: pd.DataFrame) -> None:
    def tasks(counts: pd.Series) -> str:
        counts = counts[counts > 0] if counts.any() else counts  # an unscored system has no mark
        sizes = sorted({int(counts.min()), int(counts.max())})
        return f"{sizes[0]}–{sizes[1]} tasks" if len(sizes) > 1 else counted(sizes[0], "task")

    entries: list[tuple[Glyph, str]] = [
        (lambda x, y: canvas.point(x, y, theme.INK), f"success, 95% interval ({tasks(systems.success_tasks)})")
    ]
    if _has_do_nothing_tasks(systems):
        if systems.action_tasks.notna().any():
            label = f"on tasks that need action ({tasks(systems.action_tasks)})"
            entries.append((lambda x, y: canvas.point(x, y, theme.ORANGE, "diamond", hollow=True), label))
        entries.append(
            (lambda x, y: canvas.line(x, y - 4, x, y + 4, theme.INK, 0.7, dashed=True), "score for doing nothing")
        )
    if any(map(_source_differs, records(systems))):
        label = "the source's own rate, where it differs"
        entries.append((lambda x, y: canvas.point(x, y, theme.MUTED, "square", hollow=True), label))
    canvas.legend(entries)
    if (abs(systems.successes / systems.scored - systems.success_rate) >= _VISIBLE_DIFFERENCE).any():
        canvas.notes.append("Success weighs each task alike.")
    if (systems.success_rate.notna() & systems.success_low.isna()).any():
        canvas.notes.append(NO_INTERVAL_NOTE)
