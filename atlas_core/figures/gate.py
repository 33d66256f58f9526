"""Raw against gated success: dumbbells, ranks, and attack success beside utility."""

from typing import Any

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas, Glyph
from atlas_core.figures.intervals import Panel, interval_panels
from atlas_core.figures.rows import (
    NARROW,
    Axis,
    Row,
    interval_text,
    label_width,
    labelled_rows,
    panels,
    percent_digits,
    records,
    system_rows,
)
from atlas_core.figures.signatures import category_heatmaps
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.request import Request
from atlas_core.text import counted

_GATED: dict[str, Any] = {"shape": "square", "hollow": True}
_RANKED_BY = {
    "rank": ["success_rate", "success_low", "success_high"],
    "gated_rank": ["gated_success_rate", "low", "high"],
}
_PAE_METRICS = {"success_rate": "Success, %", "pass_hat_k": "pass^4, %", "pass_at_k": "pass@4, %"}
_VALUE_WIDTH = 20.0


def bound_marker(canvas: Canvas, x: float, y: float) -> None:
    """Points left: the rate is this or less."""
    canvas.point(x, y, theme.ORANGE, "triangle-left", hollow=True)


def raw_and_gated_legend(canvas: Canvas) -> list[tuple[Glyph, str]]:
    return [
        (lambda x, y: canvas.point(x, y, theme.INK), "raw"),
        (lambda x, y: canvas.point(x, y, theme.ORANGE, **_GATED), "gated"),
    ]


def dumbbell(
    canvas: Canvas,
    axis: Axis,
    top: float,
    height: float,
    raw: tuple[float, float, float],
    gated: tuple[float, float, float],
    at_most: bool = False,
) -> None:
    """Each rate with its interval. A gated rate that is only an upper bound has none."""
    upper, lower = top + height / 2 - 4.2, top + height / 2 + 4.2
    at_most = at_most and pd.notna(gated[0])
    axis.grid(canvas, top, height)
    canvas.line(axis.left, top + height, axis.left + axis.width, top + height, theme.GRID, 0.3)
    if pd.notna(raw[0]) and pd.notna(gated[0]):
        canvas.line(axis.x(raw[0]), upper, axis.x(gated[0]), lower, theme.HATCH, 2.2)
    axis.estimate(canvas, upper, *raw, theme.INK)
    if at_most:
        bound_marker(canvas, axis.x(gated[0]), lower)
    else:
        axis.estimate(canvas, lower, *gated, theme.ORANGE, **_GATED)
    for y, value, colour, sign in ((upper, raw[0], theme.INK, ""), (lower, gated[0], theme.ORANGE, "≤" * at_most)):
        text = "–" if pd.isna(value) else sign + percent_digits(value)
        canvas.text(axis.left + axis.width + _VALUE_WIDTH, y, text, "right", colour)


def _slopes(canvas: Canvas, ranked: pd.DataFrame, request: Request) -> None:
    labels: dict[tuple[str, str], list[str]] = {}
    for side, columns in _RANKED_BY.items():
        for _, system in ranked.iterrows():
            name, (rate, low, high) = request.short_names.get(system.system, system.system), system[columns]
            tasks = f"n={system.tasks}" if side == "rank" else ""
            detail = ", ".join(filter(None, [interval_text(low, high), tasks]))
            text = f"{system[side]}. {name}, {rate:.1%}" + (f" ({detail})" if detail else "")
            labels[side, system.system] = wrap(text, canvas.width * 0.41)
    width = max(text_width(line) for lines in labels.values() for line in lines) + 5
    height = max(map(len, labels.values())) * theme.LINE + 3
    edges = {"rank": canvas.left + width, "gated_rank": canvas.right - width}
    canvas.y += 12
    ys = {}
    for side, x in edges.items():
        align, away = ("right", -5) if side == "rank" else ("left", 5)
        canvas.text(x + away, canvas.y - 5, "Raw" if side == "rank" else "Gated", align, bold=True)
        for n, name in enumerate(ranked.sort_values([side, "rank", "gated_rank"], kind="stable").system):
            y = ys[side, name] = canvas.y + (n + 0.5) * height
            for line, text in enumerate(lines := labels[side, name]):
                canvas.text(x + away, y + (line - (len(lines) - 1) / 2) * theme.LINE, text, align)
    for system in records(ranked):
        ends = [(edges[side], ys[side, system.system]) for side in edges]
        canvas.line(*ends[0], *ends[1], canvas.colour_of(system.system), 1.6 if system.rank_change else 0.5)
        for end in ends:
            canvas.symbol(*end, system.system)
    canvas.y += len(ranked) * height + 2


def draw_ranking(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        unranked: dict[str, list[str]] = {}
        for _, group in part.groupby(["setup", "labeller"], sort=False):
            ranked = group[group["rank"].notna() & ~group.lower_bound]
            if len(ranked) > 1:
                heading = canvas.headings.get(ranked.system.iloc[0], "")
                canvas.paragraph(heading[:1].upper() + heading[1:], theme.MUTED)
                _slopes(canvas, ranked, request)
            for system in records(group.drop(ranked.index) if len(ranked) > 1 else group):
                why = "rules give only a bound" if system.lower_bound else "no other was run and checked alike"
                why = "there is no gated rate" if pd.isna(system.gated_success_rate) else why
                unranked.setdefault(why, []).append(request.short_names.get(system.system, system.system))
        for why, names in unranked.items():
            canvas.paragraph(f"Not ranked, as {why}: {', '.join(names)}.", theme.MUTED)


def draw_violation_shares(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    category_heatmaps(canvas, table, request, "violation", picked_as="finding")


def draw_attacks(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        rows = system_rows(part, [counted(n, "run") for n in part.checked], request.short_names)
        utility = Panel("Utility under attack, %", part[["success_rate", "low", "high"]])
        attack = Panel("Attack success, %", part[["attack_success_rate", "attack_low", "attack_high"]])
        interval_panels(canvas, rows, [utility, attack])


def draw_pae_gated(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for domain, part in table.groupby("domain", sort=False):
        canvas.y += 5
        canvas.paragraph(f"tau-bench · {domain} (published figures)", bold=True)
        rows = [Row(name, request.short_names.get(name, name)) for name in part.system.unique()]
        labels = 0.0 if canvas.width < NARROW else label_width(canvas, rows)
        width = (canvas.right - canvas.left - labels) / len(_PAE_METRICS)
        axes = {
            m: Axis(canvas.left + labels + n * width + 3, width - _VALUE_WIDTH - 8) for n, m in enumerate(_PAE_METRICS)
        }
        canvas.y += 20
        for metric, axis in axes.items():
            canvas.text(axis.x(0.5), canvas.y - 13, _PAE_METRICS[metric], "center")
            axis.label(canvas, canvas.y - 4.5)
        for row, top, height in labelled_rows(canvas, rows, labels, 18):
            for found in records(part[part.system == row.key]):
                none = (float("nan"), float("nan"))
                dumbbell(canvas, axes[found.metric], top, height, (found.raw, *none), (found.gated, *none))
    canvas.y += 3
    canvas.legend(raw_and_gated_legend(canvas))
