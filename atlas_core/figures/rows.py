"""What row-by-row figures share: panels for slices, labelled rows and a percentage axis."""

import math
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import SYMBOL_WIDTH, Canvas
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.records import SLICE
from atlas_core.text import percent

ORIGINS = {"measured": "measured on runs", "synthetic": "synthetic example", "published": "published figures"}
NARROW = 330.0  # points; below this a figure takes its single-column layout


@dataclass(frozen=True)
class Row:
    key: str
    name: str
    detail: str = ""  # its n, in grey under the name


def with_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Figures select rows for each slice and system. That is far quicker where all text is in one block of objects."""
    return table.astype({name: object for name, kind in table.dtypes.items() if kind == "str"}).copy()


@lru_cache
def _record_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Record", columns, rename=True)


def records(table: pd.DataFrame) -> list[Any]:
    """Its rows as named tuples. `itertuples` spends milliseconds on a wide table, however short."""
    return list(map(_record_type(tuple(table.columns))._make, table.to_numpy(object).tolist()))


def slice_name(origin: str, benchmark: str, suite: str, condition: str) -> str:
    parts = [benchmark, *([suite] if suite != "default" else []), *([condition] if condition != "standard" else [])]
    return f"{' · '.join(parts)} ({ORIGINS[origin]})"


def panels(canvas: Canvas, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Draws each slice's heading and yields its rows. Slices are never ranked together, nor are setups."""
    for key, part in table.groupby(SLICE, sort=False):
        canvas.y += 5
        canvas.paragraph(slice_name(*key), bold=True)
        canvas.paragraph(canvas.slice_notes.get(key, ""), theme.MUTED)
        if "system" in part and canvas.setups:
            canvas.headings = {system: canvas.setups.get((*key, system), "") for system in part.system.unique()}
            if not canvas.keeps_order and "side" not in part:
                part = by_setup(part, part.system.map(canvas.headings))
        yield part


def by_setup(table: pd.DataFrame, setups: pd.Series) -> pd.DataFrame:
    """The rows with those of one setup together, and otherwise in their order."""
    return table.iloc[setups.factorize()[0].argsort(kind="stable")]


def _group_heading(canvas: Canvas, text: str) -> None:
    canvas.y += 2.5
    canvas.line(canvas.left, canvas.y - 1, canvas.right, canvas.y - 1, theme.HATCH, 0.4)
    canvas.paragraph(text[0].upper() + text[1:], theme.MUTED)
    canvas.y += 0.5


def is_long(codes: pd.Series) -> bool:
    """True for a taxonomy with so many categories that a figure names the empty ones instead of drawing them."""
    return len(set(codes)) > 12


def system_rows(table: pd.DataFrame, details: Sequence[str], short_names: Mapping[str, str]) -> list[Row]:
    return [
        Row(system, short_names.get(system, system), detail)
        for system, detail in zip(table.system, details, strict=True)
    ]


def label_width(canvas: Canvas, rows: Sequence[Row], share: float = 0.22) -> float:
    """Room for the labels: what they need, up to a share of the figure."""
    needed = max(text_width(text) for row in rows for text in (row.name, row.detail))
    symbol_width = SYMBOL_WIDTH if any(row.key in canvas.symbols for row in rows) else 0.0
    return min(needed + 0.1, canvas.width * share) + 4 + symbol_width


def name_lines(name: str, room: float) -> list[str]:
    """Breaks a system's name between its model and its agent, where that takes no more lines."""
    model, bracket, agent = name.partition(" (")
    lines, apart = wrap(name, room), [*wrap(model, room), *wrap(f"({agent}", room)]
    return apart if bracket and len(apart) <= len(lines) else lines


def labelled_rows(
    canvas: Canvas, rows: Sequence[Row], width: float, min_height: float
) -> Iterator[tuple[Row, float, float]]:
    """Draws each label, and yields its row with the row's top and height. With no width, labels go above."""
    above = ""
    for row in rows:
        if (heading := canvas.headings.get(row.key, "")) and heading != above:
            _group_heading(canvas, above := heading)
        if not width:
            canvas.y += 1.5
            canvas.system_paragraph(row.key, f"{row.name}, {row.detail}" if row.detail else row.name)
            yield row, canvas.y, min_height
            canvas.y += min_height
            continue
        room = width - 4 - (SYMBOL_WIDTH if row.key in canvas.symbols else 0.0)
        lines = [(line, theme.INK) for line in name_lines(row.name, room)]
        lines += [(line, theme.MUTED) for line in wrap(row.detail, room) if line]
        height = max(min_height, len(lines) * theme.LINE + 2.5)
        for n, (line, colour) in enumerate(lines):
            y = canvas.y + height / 2 + (n - (len(lines) - 1) / 2) * theme.LINE
            canvas.text(canvas.left + room, y, line, "right", colour)
        if row.key in canvas.symbols:
            canvas.symbol(canvas.left + room + 6, canvas.y + height / 2, row.key)
        yield row, canvas.y, height
        canvas.y += height


def percent_digits(rate: float) -> str:
    return percent(rate).removesuffix("%")


def at_least(rate: float, digits: int = 0, unit: str = "") -> str:
    """A lower bound in per cent. It is rounded down, so that it stays true."""
    digits = digits if rate >= 0.01 else 1
    floor = math.floor(round(rate * 10 ** (2 + digits), 6)) / 10**digits
    return f"≥{floor:.{digits}f}{unit}" if floor else f">0{unit}" if rate else "none found"


def interval_text(low: float, high: float) -> str:
    """An interval in whole per cent, or with one decimal if both ends would round to the same number."""
    if pd.isna(low) or pd.isna(high):
        return ""
    digits = int(round(low * 100) == round(high * 100))
    return "–".join(f"{round(bound * 100, digits):g}" for bound in (low, high))


def rate_text(rate: Any, low: Any, high: Any) -> str:
    if pd.isna(rate):
        return "no value"
    return f"{percent(rate)} ({f'95% interval {interval_text(low, high)}' if pd.notna(high) else 'no interval'})"


@dataclass(frozen=True)
class Axis:
    """A horizontal scale, from `low` at `left` to `high` at `left + width`."""

    left: float
    width: float
    low: float = 0.0
    high: float = 1.0

    def x(self, value: float) -> float:
        return self.left + (value - self.low) / (self.high - self.low) * self.width

    def ticks(self) -> list[float]:
        steps = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0)
        step = next((s for s in steps if s / (self.high - self.low) * self.width >= 17), 1.0)
        return [
            n * step for n in range(-round(1 / step), round(1 / step) + 1) if self.low <= n * step <= self.high + 1e-9
        ]

    def label(self, canvas: Canvas, y: float, as_percent: bool = True) -> None:
        for tick in self.ticks():
            canvas.text(self.x(tick), y, f"{tick * 100:.0f}" if as_percent else f"{tick:g}", "center", theme.MUTED)

    def grid(self, canvas: Canvas, top: float, height: float) -> None:
        for tick in self.ticks():
            canvas.line(self.x(tick), top, self.x(tick), top + height, theme.GRID, 0.4)

    def estimate(
        self, canvas: Canvas, y: float, value: float, low: float, high: float, colour: str, **style: Any
    ) -> None:
        """A point with its interval."""
        if pd.notna(low) and pd.notna(high):
            canvas.line(self.x(max(low, self.low)), y, self.x(min(high, self.high)), y, colour, 1.1)
        if pd.notna(value):
            canvas.point(self.x(value), y, colour, **style)
