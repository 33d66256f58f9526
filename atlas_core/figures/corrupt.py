"""Each system's success before and after the gate, beside a stacked bar of its successes that hold a breach."""

from functools import partial
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.gate import bound_marker, dumbbell, raw_and_gated_legend
from atlas_core.figures.intervals import NO_INTERVAL_NOTE
from atlas_core.figures.rows import (
    NARROW,
    Axis,
    Row,
    at_least,
    interval_text,
    label_width,
    labelled_rows,
    panels,
    percent_digits,
    rate_text,
    records,
    system_rows,
)
from atlas_core.figures.text_metrics import text_width
from atlas_core.records import SLICE
from atlas_core.request import BREACHES, Request
from atlas_core.text import counted, percent

_STYLES = {
    "material": (theme.ORANGE, theme.WHITE),
    "demanded": ("#9cc3e0", theme.INK),
    "trivial": ("#e6e1d6", theme.INK),
}
_BAR_HEIGHT = 9.5
_ROW_HEIGHT = 19.0
_ARROW = 9.0


def _box(canvas: Canvas, breach: str, x: float, y: float, width: float, height: float, text: str = "") -> None:
    fill, ink = _STYLES[breach]
    canvas.rect(x, y, width, height, fill)
    if text and text_width(text) + 1.5 <= width:
        canvas.text(x + width / 2, y + height / 2 + 0.3, text, "center", ink)


def _at_least(canvas: Canvas, x: float, y: float) -> None:
    canvas.line(x, y - 1.6, x, y + 1.6, theme.INK, 0.8)
    canvas.line(x, y, x + _ARROW, y, theme.INK, 0.6)
    for side in (-1.5, 1.5):
        canvas.line(x + _ARROW - 2.4, y + side, x + _ARROW, y, theme.INK, 0.6)


def _words(system: Any, mixed: bool) -> list[str]:
    """The corrupt share and its n. A lower bound has no interval: that would bound what was found, not what is."""
    if not system.checked:
        return ["not checked" if system.successes else "no successes"]
    of = f"{system.checked:,}" + (" checked" if system.checked < system.successes else "")
    if system.lower_bound:
        return [
            f"at least {system.corrupt:,} found" if system.corrupt else "none found",
            f"in {of}" + ", by rules" * mixed,
        ]
    if pd.isna(system.corrupt_rate):
        return [f"{system.corrupt:,} of {of}", "no rate"]
    interval = interval_text(system.corrupt_low, system.corrupt_high)
    share = percent(system.corrupt_rate) + (f" ({interval})" if interval else "")
    return [share, f"{system.corrupt:,} of {of.replace('checked', 'sampled')}"]


def _bar(canvas: Canvas, axis: Axis, system: Any, top: float, pick: dict[str, str]) -> None:
    left, below = axis.left, top + _BAR_HEIGHT + 2.6
    for breach, name in BREACHES.items():
        if share := getattr(system, f"{breach}_rate"):
            box = (left, top, max(share * axis.width - 0.4, 0.5), _BAR_HEIGHT)
            bound = system.lower_bound and breach == "material"
            _box(canvas, breach, *box, at_least(share) if bound else percent_digits(share))
            count = f"{'at least ' * system.lower_bound}{getattr(system, breach):,} of {system.checked:,} checked"
            tip = f"{system.system}, {name.lower()}: {count}"
            canvas.hover_area(*box, tip, pick | {"finding": breach, "name": name})
            left += share * axis.width
    if system.lower_bound:
        if system.corrupt:
            _at_least(canvas, min(axis.x(system.corrupt_rate), axis.x(1) - 3), below)
    elif pd.notna(system.corrupt_low):
        canvas.line(axis.x(system.corrupt_low), below, axis.x(system.corrupt_high), below, theme.INK, 0.8)
        canvas.line(axis.x(system.corrupt_rate), below - 1.6, axis.x(system.corrupt_rate), below + 1.6, theme.INK, 0.8)


def _rows(part: pd.DataFrame, request: Request) -> list[Row]:
    details = [f"{x.successes:,} of {counted(x.scored, 'run')} passed" for x in records(part)]
    return system_rows(part, details, request.short_names)


def _row(canvas: Canvas, success: Axis, bars: Axis, system: Any, top: float, height: float, mixed: bool) -> None:
    raw = (system.success_rate, system.success_low, system.success_high)
    gated = (system.gated_success_rate, system.low, system.high)
    dumbbell(canvas, success, top, height, raw, gated, system.lower_bound)
    for tick in bars.ticks():  # as rectangles, since lines would be drawn over the bars
        canvas.rect(bars.x(tick) - 0.2, top, 0.4, height, theme.GRID)
    canvas.line(success.left, top + height, canvas.right, top + height, theme.GRID, 0.3)
    pick, left = {key: getattr(system, key) for key in (*SLICE, "system")}, bars.x(1) + 8
    words = _words(system, mixed)
    for n, line in enumerate(words):
        y = top + height / 2 + (n - (len(words) - 1) / 2) * 7.8
        canvas.text(left, y, line, colour=theme.MUTED if n or not system.checked else theme.INK)
    after = f"at most {percent(gated[0])}" if system.lower_bound and pd.notna(gated[0]) else rate_text(*gated)
    tip = f"{system.system}: raw {rate_text(*raw)}, gated {after}; corrupt: {', '.join(words)}"
    whole = pick | {"finding": "corrupt", "name": "Corrupt successes"}
    canvas.hover_area(left, top, canvas.right - left, height, tip, whole)
    canvas.hover_area(success.left, top, success.width, height, tip.partition("; corrupt")[0])
    if pd.notna(system.corrupt_rate):
        _bar(canvas, bars, system, top + height / 2 - _BAR_HEIGHT / 2 - 2, pick)
    elif system.checked and not system.lower_bound:
        canvas.notes.append(f"No rate: {system.note}.")


def _legend(canvas: Canvas, table: pd.DataFrame, strict: bool) -> None:
    rated = table[table.corrupt_rate.notna()]
    bounds, estimates = rated[rated.lower_bound], rated[~rated.lower_bound]
    entries = raw_and_gated_legend(canvas)[: 1 if estimates.empty else 2]
    if not bounds.empty:
        entries.append((partial(bound_marker, canvas), "gated, at most"))
    words = {
        "material": "material, the agent's" + ("" if strict else " (corrupt)"),
        "demanded": "demanded by the answer key",
        "trivial": "trivial",
    }
    for breach in (breach for breach in BREACHES if rated[breach].any()):
        entries.append((canvas.swatch(_STYLES[breach][0]), words[breach]))
    if bounds.corrupt.any():
        entries.append((lambda x, y: _at_least(canvas, x - _ARROW / 2, y), "at least"))
    canvas.legend([*entries, (lambda x, y: canvas.line(x - 4, y, x + 4, y, theme.INK, 0.9), "95% interval")])


def draw_corrupt(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    narrow, mixed = canvas.width < NARROW, table.lower_bound[table.checked > 0].nunique() > 1
    labels = 0.0 if narrow else label_width(canvas, _rows(table, request), 0.26)
    side = max(text_width(text) for system in records(table) for text in ["Corrupt", *_words(system, mixed)]) + 9
    room = canvas.right - canvas.left - labels - side - 34
    success = Axis(canvas.left + labels + 3, room * 0.45)
    bars = Axis(success.x(1) + 31, room * 0.55)
    for n, part in enumerate(panels(canvas, table)):
        if n == 0:
            headings = {success: ["Success, %"], bars: ["Successes with a breach, %"]}
            if narrow:
                headings[bars] = ["Successes with", "a breach, %"]
            canvas.y += 12 + theme.LINE * len(headings[bars])
            for axis, lines in headings.items():
                axis.label(canvas, canvas.y - 4.5)
                for up, line in enumerate(reversed(lines)):
                    canvas.text(axis.x(0.5), canvas.y - 13 - up * theme.LINE, line, "center")
            canvas.text(bars.x(1) + 8, canvas.y - 13, "Corrupt")
        placed = labelled_rows(canvas, _rows(part, request), labels, _ROW_HEIGHT)
        for (_, top, height), system in zip(placed, records(part), strict=True):
            _row(canvas, success, bars, system, top, height, mixed)
    canvas.y += 3
    _legend(canvas, table, request.strict_gate)
    if (table.success_rate.notna() & table.success_low.isna()).any():
        canvas.notes.append(NO_INTERVAL_NOTE)
