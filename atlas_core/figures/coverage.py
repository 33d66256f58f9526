"""Each operation's share of real work, coloured by how well benchmarks cover it."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.coverage.tiers import TIERS, by_tier, shares
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas, Glyph
from atlas_core.figures.rows import Axis, Row, label_width, labelled_rows, records
from atlas_core.figures.text_metrics import text_width
from atlas_core.request import Request
from atlas_core.text import counted


def tier_box(canvas: Canvas, x: float, y: float, width: float, height: float, tier: str) -> None:
    if width > 0:
        canvas.rect(x, y, width, height, theme.TIER_COLOURS[tier])
        if tier == "missing":
            canvas.hatch(x, y, width, height, theme.MUTED)


def tier_key(canvas: Canvas, tier: str, more: str = "") -> tuple[Glyph, str]:
    units = f"{TIERS[tier]} {'unit' if tier == 'weak' else 'units'}"
    return canvas.swatch(theme.TIER_COLOURS[tier], hatched=tier == "missing"), f"{tier} ({units}){more}"


def _share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _bars(canvas: Canvas, table: pd.DataFrame, names: Sequence[str], remarks: Sequence[str]) -> None:
    rows = [Row(key, name) for key, name in zip(table.operation, names, strict=True)]
    labels = label_width(canvas, rows, 0.45)
    values = [f"{_share(share)}{remark}" for share, remark in zip(shares(table), remarks, strict=True)]
    left = canvas.left + labels
    axis = Axis(left, canvas.right - left - max(map(text_width, values)) - 4, 0, shares(table).max())
    canvas.y += 20
    canvas.text(left, canvas.y - 13, f"Share {'by count' if table.salience_share.isna().all() else 'of salience'}, %")
    axis.label(canvas, canvas.y - 4.5)
    bars = zip(labelled_rows(canvas, rows, labels, 11), records(table), shares(table), values, strict=True)
    for (row, top, height), operation, share, value in bars:
        tier_box(canvas, left, top + height / 2 - 4, axis.x(share) - left, 8, operation.tier)
        canvas.text(axis.x(share) + 3, top + height / 2, value)
        tip = f"{row.name}: {operation.tier}; {operation.benchmarks or 'no benchmark'}"
        canvas.hover_area(left, top, canvas.right - left, height, tip)
    canvas.y += 4


def draw_coverage(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    _bars(canvas, table, list(table.name), [f" · {counted(n, 'unit')}" for n in table.scored_units])
    totals = by_tier(table).itertuples()
    canvas.legend([tier_key(canvas, t.Index, f": {counted(t.operations, 'operation')}, {t.share:.1%}") for t in totals])


def draw_gaps(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    names = [f"{rank}. {name}" for rank, name in zip(table["rank"], table.name, strict=True)]
    remarks = [f" → {gap.tested_share_after:.1%}" if gap.tier == "missing" else "" for gap in records(table)]
    _bars(canvas, table, names, remarks)
    canvas.legend([tier_key(canvas, tier) for tier in table.tier.unique()])


def draw_assignment(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [Row(operation.operation, operation.name) for operation in records(table)]
    labels = label_width(canvas, rows, 0.45)
    values = [f"{operation.tasks:,.0f} / {operation.published_tasks:,}" for operation in records(table)]
    left, highest = canvas.left + labels + 2, max(table.task_share.max(), table.published_share.max())
    axis = Axis(left, canvas.right - left - max(map(text_width, values)) - 8, 0, highest)
    canvas.y += 12
    axis.label(canvas, canvas.y - 4.5)
    canvas.text(canvas.right, canvas.y - 4.5, "counts", "right", theme.MUTED)
    for (_, top, height), row, value in zip(
        labelled_rows(canvas, rows, labels, 10), records(table), values, strict=True
    ):
        y = top + height / 2
        axis.grid(canvas, top, height)
        canvas.line(axis.x(row.task_share), y, axis.x(row.published_share), y, theme.HATCH, 1)
        canvas.point(axis.x(row.published_share), y, theme.ORANGE, "square", hollow=True)
        canvas.point(axis.x(row.task_share), y, theme.BLUE)
        canvas.text(canvas.right, y, value, "right")
    canvas.y += 3
    canvas.legend(
        [
            (lambda x, y: canvas.point(x, y, theme.BLUE), "here (first count)"),
            (lambda x, y: canvas.point(x, y, theme.ORANGE, "square", hollow=True), "published (second count)"),
        ]
    )
