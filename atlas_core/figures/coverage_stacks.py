"""Bars that divide a body of work among the four tiers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from atlas_core.coverage.tiers import TIERS, by_tier
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.coverage import tier_box, tier_key
from atlas_core.figures.rows import Axis, Row, label_width, labelled_rows, percent_digits, records
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.request import Request
from atlas_core.text import percent

_LABEL_SHARE = 0.45
_TOTAL_WIDTH = 28.0  # for the untested share, which hatching would make hard to read inside its bar


def _stacks(canvas: Canvas, rows: Sequence[Row], parts: Sequence[Mapping[str, float]]) -> None:
    labels = label_width(canvas, rows, _LABEL_SHARE)
    axis = Axis(canvas.left + labels, canvas.right - canvas.left - labels - _TOTAL_WIDTH)
    canvas.y += 11
    canvas.text(canvas.right, canvas.y - 4, "missing", "right", theme.MUTED)
    for (row, top, height), shares in zip(labelled_rows(canvas, rows, labels, 12), parts, strict=True):
        x, y = axis.left, top + height / 2
        for tier in TIERS:
            width = shares[tier] * axis.width
            tier_box(canvas, x, y - 4.75, width, 9.5, tier)
            if tier != "missing" and width >= text_width(percent_digits(shares[tier])) + 2:
                canvas.text(
                    x + width / 2,
                    y,
                    percent_digits(shares[tier]),
                    "center",
                    theme.INK if tier == "weak" else theme.WHITE,
                )
            canvas.hover_area(x, top, width, height, f"{row.name}: {shares[tier]:.1%} {tier}")
            x += width
        canvas.text(canvas.right, y, percent(shares["missing"]), "right")
    canvas.y += 3
    canvas.legend([tier_key(canvas, tier) for tier in TIERS])


def draw_families(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    families = table.to_dict("records")
    counts = {family["family"]: f"({family['tasks']:,.0f}/{family['all_tasks']:,.0f})" for family in families}
    rows = [Row(name, f"{name} {count}") for name, count in counts.items()]
    room = label_width(canvas, rows, _LABEL_SHARE) - 4
    # A line may break at a slash. If that would split any counts, they all go on lines of their own.
    if any(counts[row.key] not in wrap(row.name, room)[-1] for row in rows):
        rows = [Row(name, name, count) for name, count in counts.items()]
    _stacks(canvas, rows, [{tier: family[f"{tier}_share"] for tier in TIERS} for family in families])


def draw_what_if(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [Row("tier_before", "Whole inventory"), Row("tier", "This suite")]
    _stacks(canvas, rows, [by_tier(table, row.key).share.to_dict() for row in rows])
    moved = table[table.tier != table.tier_before]
    changes = [f"{row.name}, {row.tier_before} to {row.tier}" for row in records(moved)]
    canvas.paragraph(f"Changes of tier: {'; '.join(changes) or 'none'}.")
    canvas.y += 2
