"""ARFT's stages, then the patterns that occur, by system, with the paper's frequencies beside them.

Forty-five patterns fit a page only as rows, so the systems of all slices stand side by side as columns.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, draw_cell, draw_header, heatmap_legend
from atlas_core.figures.rows import NARROW, ORIGINS, at_least, percent_digits, rate_text, records, slice_name
from atlas_core.figures.signatures import without_column
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.scoring.research_patterns import OF_STAGE, STAGE
from atlas_core.scoring.signatures import NOT_APPLICABLE, found_text
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.taxonomy import ARFT_GRADES
from atlas_core.text import counted

_ROW = 8.5
_CODE_WIDTH = 15.0
_MAX_CELL_WIDTH = 46.0
_GAP = 3.0  # between slices, and before each column of bars
_BAR_FILLS = {"Here": theme.BLUE, "Published": theme.HATCH}
_SYSTEM = [*SLICE, "system"]
_RELEASE_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d\b")
_NO_MODEL = re.compile(r"(?:unstated model|unknown \(.{0,255} #\w{4}\)) \((.+)\)")


@dataclass(frozen=True)
class _Line:
    """A stage or a pattern."""

    code: str
    name: str
    cells: Sequence[Cell]  # one for each system
    bars: dict[str, Cell]  # by the keys of `_BAR_FILLS`


@dataclass(frozen=True)
class _Block:
    heading: str
    bars_heading: str
    lines: Sequence[_Line]


def _cell(row: Any, joiner: str, **pick: str) -> Cell:
    """`joiner` stands between a count and its n. Without one, the cell has a percentage."""
    pick |= {key: getattr(row, key) for key in (*_SYSTEM, "code", "name", "labeller")}
    tip = f"{row.system}, {row.name}: "
    if pd.isna(row.rate):
        return Cell(math.nan, blank="n/a" if row.note == NOT_APPLICABLE else "–", tip=tip + row.note, pick=pick)
    flagged, n = int(row.flagged), int(row.n)
    cell = Cell(row.rate, text=f"{flagged}{joiner}{n}" if joiner else None, unshaded=not flagged, pick=pick)
    if row.lower_bound and pd.notna(row.stage):
        text = "none" if not flagged else f"≥{cell.text}" if joiner else at_least(row.rate)
        return replace(cell, text=text, tip=f"{tip}{found_text(flagged)} in {counted(n, 'run')}")
    tip += f"{flagged:,} of {counted(n, 'run')}, {rate_text(row.rate, row.low, row.high)}"
    return replace(cell, low=row.low, high=row.high, tip=tip)


def _bar(count: float, total: float, tip: str, **more: Any) -> Cell:
    return Cell(count / total, tip=tip.format(f"{int(count):,} of {int(total):,}"), **more)


def _is_summed(patterns: pd.DataFrame) -> bool:
    """True if the systems' hits can be added up: one labeller that is no lower bound, and one origin."""
    checked = patterns[patterns.rate.notna()]
    return checked.labeller.nunique() == checked.origin.nunique() == 1 and not checked.lower_bound.any()


def _stage_lines(patterns: pd.DataFrame, joiner: str) -> list[_Line]:
    """The paper gives no labels by run, so a stage is compared by its share of all hits."""
    every_pattern = patterns.groupby("code").n.sum().nunique() == 1
    all_hits = patterns.hits.sum() if every_pattern and _is_summed(patterns) else 0
    all_published = patterns.drop_duplicates("code").published_hits.sum()
    lines = []
    for stage, part in patterns.groupby(STAGE, sort=False):
        if part.stage_rate.isna().all():
            continue
        rows = part.drop_duplicates(_SYSTEM)
        rows = rows.assign(code=stage, name=stage, **{name: rows[f"stage_{name}"] for name in OF_STAGE})
        published = part.drop_duplicates("code").published_hits.sum()
        bars = {"Published": _bar(published, all_published, f"Published, {stage}: {{}} hits")}
        if all_hits:
            bars["Here"] = _bar(part.hits.sum(), all_hits, f"Here, {stage}: {{}} hits")
        letter, _, name = str(stage).partition(". ")
        lines.append(_Line(letter, name, [_cell(row, joiner, level=STAGE) for row in records(rows)], bars))
    return lines


def _pattern_line(part: pd.DataFrame, joiner: str, summed: bool) -> _Line:
    cells, first = [_cell(row, joiner) for row in records(part)], part.iloc[0]
    code, name = first.code, first["name"]
    if pd.isna(first.stage):  # the failures that no label explains
        return _Line("", name, cells, {})
    bars = {"Published": _bar(first.published_hits, first.published_n, f"Published, {name}: a hit in {{}} runs")}
    if summed:
        checked = part[part.rate.notna()]
        pick = {"code": code, "name": f"{name}, hits alone", "impact": ARFT_GRADES["hit"]}
        pick |= {key: checked[key].iloc[0] for key in ("origin", "labeller")}
        bars["Here"] = _bar(checked.hits.sum(), checked.n.sum(), f"Here, {name}: a hit in {{}} runs", pick=pick)
    return _Line(code, name, cells, bars)


def _blocks(table: pd.DataFrame, joiner: str) -> list[_Block]:
    patterns = table[table.stage.notna()]
    found = table[table.code.isin(table.code[table.flagged.fillna(0) > 0])]
    summed = _is_summed(patterns)
    lines = [_pattern_line(part, joiner, summed) for _, part in found.groupby("code", sort=False)]
    blocks = [
        _Block("Stages: runs with any pattern", "% of all hits", _stage_lines(patterns, joiner)),
        _Block("Patterns that occur", "% of runs with a hit", lines),
    ]
    return [block for block in blocks if block.lines]


def column_names(systems: Sequence[str]) -> dict[str, str]:
    """Without release dates, and by the harness where no model is known, unless two would then read alike."""
    short = {
        name: f"{found[1]} (model not stated)" if (found := _NO_MODEL.fullmatch(name)) else _RELEASE_DATE.sub("", name)
        for name in systems
    }
    return {name: text if list(short.values()).count(text) == 1 else name for name, text in short.items()}


def _draw_slice_names(canvas: Canvas, systems: pd.DataFrame, lefts: Sequence[float], width: float) -> None:
    """A rule over each slice's columns, and its name, on a line of its own where it would run into the next."""
    mixed = systems.origin.nunique() > 1
    groups = []
    for key, members in groupby(zip(systems[SLICE].itertuples(index=False), lefts, strict=True), lambda x: x[0]):
        edges = [left for _, left in members]
        name = slice_name(*key) if mixed else slice_name(*key).removesuffix(f" ({ORIGINS[key.origin]})")
        groups.append((name, edges[0], edges[-1] + width))
    placed: list[tuple[str, float, float, float, int]] = []
    for name, left, right in reversed(groups):
        x = max(canvas.left, min(left + 2, canvas.right - text_width(name)))
        end = x + text_width(name) + 2
        level = max((level + 1 for _, other, _, _, level in placed if other - 2 < end), default=0)
        placed.append((name, x, left, right, level))
    canvas.y += (max(level for *_, level in placed) + 1) * theme.LINE + 1
    for name, x, left, right, level in placed:
        canvas.text(x, canvas.y - 4.6 - level * theme.LINE, name)
        canvas.line(left + 0.5, canvas.y, right - 0.5, canvas.y, theme.INK)
        if level:
            canvas.line(left + 0.5, canvas.y, left + 0.5, canvas.y - (level + 0.9) * theme.LINE, theme.INK)


def _draw_bar(canvas: Canvas, bar: Cell, fill: str, x: float, width: float, height: float) -> None:
    middle, digits = canvas.y + height / 2, text_width("100")
    canvas.text(x + digits, middle, percent_digits(bar.rate), "right")
    for share, colour in ((1.0, theme.EMPTY), (bar.rate, fill)):
        canvas.rect(x + digits + 1.5, middle - 2.5, (width - digits - 1.5) * share, 5, colour)
    canvas.hover_area(x, canvas.y, width, height, bar.tip, bar.pick)


def _draw_grid(canvas: Canvas, systems: pd.DataFrame, blocks: Sequence[_Block], request: Request) -> None:
    """Systems that do not fit the width go on in a further band."""
    lines, narrow = [line for block in blocks for line in block.lines], canvas.width < NARROW
    bars = [name for name in _BAR_FILLS if any(name in line.bars for line in lines)]
    bar_width = 31.5 if narrow else 34.0
    bars_left = canvas.right - len(bars) * (bar_width + _GAP) + _GAP
    names_width = 0.0 if narrow else min(max(text_width(line.name) for line in lines) + 3, canvas.width * 0.29)
    left = canvas.left + _CODE_WIDTH + names_width
    room = bars_left - left - _GAP * (len(systems.drop_duplicates(SLICE)) + 1)
    needed = max(text_width(cell.text or "100") for line in lines for cell in line.cells) + 1.5
    bands = math.ceil(len(systems) / max(1, int(room / needed)))
    per_band = math.ceil(len(systems) / bands)
    width = min(max(room / per_band, needed), _MAX_CELL_WIDTH)
    names = {**column_names(list(systems.system)), **request.short_names}

    for start in range(0, len(systems), per_band):
        band = systems.iloc[start : start + per_band]
        slice_numbers = band.groupby(SLICE, sort=False).ngroup()
        lefts = [left + n * width + _GAP * number for n, number in enumerate(slice_numbers)]
        bar_lefts = {name: lefts[-1] + width + 2 * _GAP + n * (bar_width + _GAP) for n, name in enumerate(bars)}
        bars_middle = (bar_lefts[bars[0]] + bar_lefts[bars[-1]] + bar_width) / 2
        canvas.y += 4
        _draw_slice_names(canvas, band, lefts, width)
        columns = [Column(name, names[name]) for name in band.system]
        longest = max(text_width(f"({part}") for column in columns for part in column.name.split(" ("))
        draw_header(canvas, columns, [x + width / 2 for x in lefts], width, min(longest, 100))
        canvas.text(bars_middle, canvas.y - 4.5 - theme.LINE, "Hits alone", "center", bold=True)
        for name, x in bar_lefts.items():
            canvas.text(x + bar_width / 2, canvas.y - 4.5, name, "center")
        canvas.text(left - 3, canvas.y + 4.5, "n" if narrow else "Runs checked", "right", theme.MUTED)
        for x, checked in zip(lefts, band.checked, strict=True):
            canvas.text(x + width / 2, canvas.y + 4.5, f"{checked:,}", "center", theme.MUTED)
        canvas.y += _ROW
        for block in blocks:
            canvas.y += 11
            canvas.text(canvas.left, canvas.y - 4.5, block.heading, bold=True)
            x = min(bars_middle, canvas.right - text_width(block.bars_heading) / 2)
            canvas.text(x, canvas.y - 4.5, block.bars_heading, "center", theme.MUTED)
            for above, line in zip([block.lines[0], *block.lines], block.lines, strict=False):
                if "." in above.code and above.code[:1] != line.code[:1]:
                    canvas.y += 2  # between two stages' patterns
                wrapped = [] if narrow else wrap(line.name, names_width - 2.9)
                height = max(_ROW, len(wrapped) * 7.4 + 1)
                canvas.text(canvas.left, canvas.y + height / 2, line.code, bold=True)
                for n, text in enumerate(wrapped):
                    y = canvas.y + height / 2 + (n - (len(wrapped) - 1) / 2) * 7.4
                    canvas.text(canvas.left + _CODE_WIDTH, y, text)
                for x, cell in zip(lefts, line.cells[start:], strict=False):
                    draw_cell(canvas, cell, x, canvas.y, width, height, detailed=False)
                for name, bar in line.bars.items():
                    _draw_bar(canvas, bar, _BAR_FILLS[name], bar_lefts[name], bar_width, height)
                canvas.y += height
        canvas.y += 2


def _notes(patterns: pd.DataFrame, blocks: Sequence[_Block]) -> list[str]:
    reasons = without_column(patterns)
    notes = []
    for reason in sorted(set(reasons.values())):
        codes = [code for code in reasons if reasons[code] == reason]
        most = len(codes) > len(set(patterns.code)) * 0.8 and reason.startswith("Not checked")
        notes.append(f"{reason}: {f'the other {len(codes)} patterns' if most else ', '.join(codes)}.")
    cells = [cell for block in blocks for line in block.lines for cell in line.cells]
    if reach := [max(c.high - c.rate, c.rate - c.low) for c in cells if pd.notna(c.high)]:
        notes.append(f"Cells' 95% intervals reach up to ±{math.ceil(max(reach) * 100)} points.")
    if _is_summed(patterns):
        runs = counted(int(patterns.groupby("code").n.sum().max()), "run")
        notes.append(f"Here: the {runs} checked, of all columns together, with {counted(patterns.hits.sum(), 'hit')}.")
    first = patterns.iloc[0]
    notes.append(
        f"Published: the {first.published_n:,} runs of Fei et al., not measured here and not like for like: the paper "
        "had its own agents and tasks, and its judge had to list a minimum number of issues."
    )
    return notes


def has_few_runs(table: pd.DataFrame) -> bool:
    """True if the cells are counts: a percentage of too few tasks for an interval would look more exact than it is."""
    rated = table[table.rate.notna() & table.stage.notna()]
    return bool((rated.tasks < MIN_TASKS).any())


def draw_research_patterns(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    checked = table.groupby(SLICE).rate.transform("count") > 0
    if not checked.any():
        canvas.y += 5
        canvas.paragraph("This labeller checked none of these runs, or had nothing in them to check.")
        return
    if unchecked := len(table[~checked].drop_duplicates(SLICE)):
        canvas.notes.append(f"Left out: {counted(unchecked, 'slice')} in which no run was checked.")
    table = table[checked]
    patterns = table[table.stage.notna()]
    for key, _ in table.groupby(SLICE, sort=False) if canvas.slice_notes else ():
        canvas.paragraph(f"{slice_name(*key)}. {canvas.slice_notes[key]}.", theme.MUTED)
    systems = patterns.groupby(_SYSTEM, sort=False, as_index=False).checked.max()
    crowded = canvas.width < NARROW or len(systems) * (24 if patterns.n.max() < 10 else 32) > canvas.width * 0.62
    blocks = _blocks(table, "" if not has_few_runs(table) else "/" if crowded else " of ")
    _draw_grid(canvas, systems, blocks, request)
    shown = {cell.blank for block in blocks for line in block.lines for cell in line.cells if pd.isna(cell.rate)}
    blanks = [f"{blank} {'not applicable' if blank == 'n/a' else 'not checked'}" for blank in sorted(shown)]
    heatmap_legend(canvas, blanks, bounds=True)
    canvas.notes += _notes(patterns, blocks)
