"""Two labellers side by side: how often they differ, and on what."""

import pandas as pd

from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.heatmap import Cell, Column, heatmap
from atlas_core.figures.intervals import Panel, axis_limit, interval_panels
from atlas_core.figures.rows import Row, label_width, labelled_rows, panels, records, system_rows
from atlas_core.figures.text_metrics import text_width
from atlas_core.request import Request
from atlas_core.taxonomy import ARFT_TAXONOMY, NO_LABEL
from atlas_core.text import counted


def _rate_and_kappa(canvas: Canvas, table: pd.DataFrame, rows: list[Row], whole_table: pd.DataFrame) -> None:
    highest = max(0.25, axis_limit(whole_table[["divergence", "high"]].max().max()))
    lowest = min(0.0, axis_limit(whole_table[["kappa", "kappa_low"]].min().min()))
    rate = Panel(
        f"{' or '.join(table.unit.unique() + 's').capitalize()} that differ, %",
        table[["divergence", "low", "high"]],
        high=highest,
    )
    kappa = Panel("Cohen's kappa", table[["kappa", "kappa_low", "kappa_high"]], lowest, as_percent=False)
    interval_panels(canvas, rows, [rate, kappa])
    if table.kappa.isna().any():
        canvas.notes.append("– kappa is undefined: both labellers always gave the same one label.")


def draw_divergence(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    rows = [Row(pair.a, f"{pair.a} against {pair.b}", counted(pair.n, pair.unit)) for pair in records(table)]
    _rate_and_kappa(canvas, table, rows, table)


def draw_divergence_by_system(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    for part in panels(canvas, table):
        rows = system_rows(part, list(map(counted, part.n, part.unit)), request.short_names)
        _rate_and_kappa(canvas, part, rows, table)


def draw_overlap(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    """A bar for each category that either labeller gave, the longest first."""
    first = table.iloc[0]
    parts = {
        "only_a": (theme.BLUE, theme.WHITE, f"only {first.a}"),
        "both": (theme.GRID, theme.INK, "both"),
        "only_b": (theme.TIER_COLOURS["missing"], theme.INK, f"only {first.b}"),
    }
    table = table.assign(either=table[list(parts)].sum(axis=1))
    given = table[table.either > 0].sort_values("either", ascending=False, kind="stable")
    canvas.y += 3
    if given.empty:
        canvas.paragraph(f"Neither gave any category to the {counted(table.n.max(), first.unit)} that both checked.")
        return
    canvas.legend([(canvas.swatch(fill), f"{name}: {given[part].sum():,}") for part, (fill, _, name) in parts.items()])
    coded = request.taxonomy == ARFT_TAXONOMY and not request.level
    rows = [Row(c.code, f"{c.name} {c.code}" if coded else c.name) for c in records(given)]
    labels = label_width(canvas, rows, 0.45)
    scale = (canvas.right - canvas.left - labels) / given.either.max()
    for (row, top, height), counts in zip(labelled_rows(canvas, rows, labels, 9), records(given), strict=True):
        x, middle = canvas.left + labels, top + height / 2
        for part, (fill, ink, name) in parts.items():
            if count := getattr(counts, part):
                box = (x, middle - 4.3, count * scale, 8.6)
                canvas.rect(*box, fill)
                canvas.hover_area(*box, f"{row.name}, {name}: {count:,} of {counted(counts.n, first.unit)}")
                if text_width(f"{count:,}") + 1 < count * scale:
                    canvas.text(x + count * scale / 2, middle, f"{count:,}", "center", ink)
                x += count * scale
    canvas.y += 2
    if len(given) < len(table):
        canvas.notes.append("Categories that neither gave are left out.")


def draw_confusion(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    counts = table.set_index(["code_a", "code_b"]).n
    totals = table.groupby("code_a", sort=False).n.sum()
    unit = table.unit.iloc[0]
    names = {NO_LABEL: "No finding"} | dict(zip(table.code_a, table.name_a, strict=True))
    names |= dict(zip(table.code_b, table.name_b, strict=True))
    rows = [Row(code, names[code], counted(total, unit)) for code, total in totals.items()]
    columns = [Column(code, names[code]) for code in table.sort_values("order_b").code_b.unique()]
    cells = {}
    for row in rows:
        for column in columns:
            steps = int(counts.get((row.key, column.key), 0))
            tip = f"{table.a.iloc[0]}: {row.name}; {table.b.iloc[0]}: {column.name}; {counted(steps, unit)}"
            pick = {"a": row.key, "b": column.key}
            cells[row.key, column.key] = Cell(steps / totals[row.key], text=f"{steps:,}", tip=tip, pick=pick)
    heatmap(canvas, rows, columns, cells)
