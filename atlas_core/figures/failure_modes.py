"""Each system's success rate, beside one stacked bar of how its failed runs failed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES, UNKNOWN_MODE
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import NARROW, Row, label_width, labelled_rows, panels, percent_digits, rate_text, records
from atlas_core.figures.success import SuccessPanel, success_legend
from atlas_core.figures.text_metrics import text_width
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.text import counted

_BAR_HEIGHT = 11.0
_STRIPE_GAP = 2.6


@dataclass(frozen=True)
class Bar:
    system: Any  # its row of the table, with its names, success rate and `failed`
    runs: Mapping[str, int]  # by mode
    failed_tasks: int
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the shares, where they are known

    @property
    def has_detail(self) -> bool:
        return any(runs for mode, runs in self.runs.items() if mode != UNKNOWN_MODE)


def _box(canvas: Canvas, mode: str, x: float, y: float, width: float, height: float, text: str = "") -> None:
    """The mode's fill and pattern. The text is printed if it fits, on a patch without the pattern."""
    fill, ink, pattern = theme.MODE_STYLES[mode]
    canvas.rect(x, y, width, height, fill)
    margin = 2 + 2 * _STRIPE_GAP if pattern else 1.5  # in greyscale, the pattern is what names the mode
    room = text_width(text) + 2 if text and text_width(text) + margin <= width else 0.0
    side = (width - room) / 2
    for left, length in [(x, side), (x + side + room, side)] if room else [(x, width)]:
        if pattern == "hatch" and length > 0:
            canvas.hatch(left, y, length, height, theme.HATCH if fill == theme.EMPTY else ink)
        elif pattern == "stripes":
            for n in range(round(length / _STRIPE_GAP)):
                stripe = left + (n + 0.5) * length / round(length / _STRIPE_GAP)
                canvas.line(stripe, y, stripe, y + height, ink, 0.3)
    if room:
        canvas.text(x + width / 2, y + height / 2 + 0.3, text, "center", ink)


def _draw_bar(canvas: Canvas, bar: Bar, name: str, left: float, middle: float, width: float) -> None:
    system, top = bar.system, middle - _BAR_HEIGHT / 2
    if not system.failed:
        canvas.text(left, middle, "no failures" if system.scored else "unscored", colour=theme.MUTED)
        return
    selection = {key: getattr(system, key) for key in (*SLICE, "system", "side") if hasattr(system, key)}
    for mode, runs in ((mode, runs) for mode, runs in bar.runs.items() if runs):
        share, words = runs / system.failed, FAILURE_MODES[mode].name
        gap = min(0.6, share * width / 4)
        box = (left, top, share * width - gap, _BAR_HEIGHT)
        if bar.has_detail:
            _box(canvas, mode, *box, percent_digits(share))
        else:
            canvas.text(left, middle, "unknown: the source gives no detail", colour=theme.MUTED)
        rate = rate_text(share, *bar.intervals[mode]) if mode in bar.intervals else f"{percent_digits(share)}%"
        tip = f"{name}, {words}: {runs:,} of {counted(system.failed, 'failed run')}, {rate}"
        canvas.hover_area(*box, tip, selection | {"mode": mode, "name": words})
        left += share * width


def _row(bar: Bar, request: Request) -> Row:
    system = bar.system
    name = getattr(system, "shown_as", None) or request.short_names.get(system.system, system.system)
    detail = counted(system.success_tasks, "task") if system.scored else "no scored run"
    if system.scored != system.success_tasks:
        detail += f", {counted(system.scored, 'run')}"
    if system.grader_broke and not request.errors_as_failures:
        detail += f"; grader broke in {system.grader_broke:,} more"
    return Row(system.system, name, detail)


class ModeBars:
    """The layout of a figure's bars, which is the same in all its slices."""

    def __init__(self, canvas: Canvas, bars: Sequence[Bar], request: Request) -> None:
        self.canvas, self.request = canvas, request
        narrow = canvas.width < NARROW
        self.labels = 0.0 if narrow else label_width(canvas, [_row(bar, request) for bar in bars], 0.3)
        self.success_width = 76.0 if narrow else canvas.width * 0.22
        self.left = canvas.left + self.labels + self.success_width + 5
        counts = max(text_width(text) for text in ("failed", *(_failed(bar) for bar in bars)))
        self.width = canvas.right - self.left - counts - 4

    def draw(self, bars: Sequence[Bar], systems: pd.DataFrame, with_head: bool = True) -> None:
        """One slice's rows. `systems` has a row for each bar."""
        canvas, rows = self.canvas, [_row(bar, self.request) for bar in bars]
        success = SuccessPanel(canvas, systems, canvas.left + self.labels, self.success_width)
        canvas.y += 19 if with_head else 1
        if with_head:
            success.head()
            canvas.text(self.left, canvas.y - 4.5, "Failure modes, % of failed runs")
            canvas.text(canvas.right, canvas.y - 4.5, "failed", "right", theme.MUTED)
        placed = labelled_rows(canvas, rows, self.labels, max(success.min_height, _BAR_HEIGHT + 2))
        for (row, top, height), bar in zip(placed, bars, strict=True):
            success.row(bar.system, top, height)
            _draw_bar(canvas, bar, row.name, self.left, top + height / 2, self.width)
            canvas.text(canvas.right, top + height / 2, _failed(bar), "right", theme.MUTED)
            if _on_few_tasks(bar):
                canvas.notes.append(f"* Failures on under {MIN_TASKS} tasks, too few for intervals.")
        canvas.y += 2

    def legend(self, bars: Sequence[Bar]) -> None:
        def swatch(mode: str, x: float, y: float) -> None:
            _box(self.canvas, mode, x - 4.5, y - 3.5, 9, 7)

        if shown := [mode for mode in FAILURE_MODES if any(bar.has_detail and bar.runs.get(mode) for bar in bars)]:
            self.canvas.legend([(partial(swatch, mode), FAILURE_MODES[mode].name.lower()) for mode in shown])


def _on_few_tasks(bar: Bar) -> bool:
    return bar.has_detail and bool(bar.failed_tasks < MIN_TASKS)


def _failed(bar: Bar) -> str:
    return f"{'*' if _on_few_tasks(bar) else ''}{bar.system.failed:,}"


def _bars(table: pd.DataFrame, keys: list[str]) -> list[Bar]:
    systems = [records(rows) for _, rows in table.groupby(keys, sort=False)]
    return [
        Bar(rows[0], {x.mode: x.runs for x in rows}, rows[0].tasks, {x.mode: (x.low, x.high) for x in rows})
        for rows in systems
    ]


def draw_failure_modes(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    keys = [*SLICE, "system", *(["side"] if "side" in table else [])]
    all_bars = _bars(table, keys)
    layout = ModeBars(canvas, all_bars, request)
    for n, part in enumerate(panels(canvas, table)):
        layout.draw(_bars(part, keys), part.drop_duplicates(keys), with_head=n == 0)
    canvas.y += 2
    layout.legend(all_bars)
    success_legend(canvas, table.drop_duplicates(keys))
    drawn = table[(table.runs > 0) & ((table["mode"] != UNKNOWN_MODE) | (table.runs < table.failed))]
    if pd.notna(widest := pd.concat([drawn.high - drawn.share, drawn.share - drawn.low]).max()):
        canvas.notes.append(f"The shares' 95% intervals reach up to ±{math.ceil(widest * 100)} points.")
