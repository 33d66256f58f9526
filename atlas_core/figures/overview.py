"""Success with its interval, alone or with each system's failure modes and the heatmap of its findings."""

import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.failure_modes import Bar, ModeBars
from atlas_core.figures.research_patterns import draw_research_patterns
from atlas_core.figures.rows import label_width, labelled_rows, panels, records, system_rows
from atlas_core.figures.signatures import category_heatmap, category_legend
from atlas_core.figures.success import SuccessPanel, success_legend
from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.scoring.research_patterns import STAGE
from atlas_core.taxonomy import CODING_UNEXPLAINED
from atlas_core.text import counted


def _bars(table: pd.DataFrame) -> list[Bar]:
    modes = [mode for mode in FAILURE_MODES if f"{mode}_runs" in table]
    systems = records(table.drop_duplicates([*SLICE, "system"]))
    return [Bar(x, {mode: getattr(x, f"{mode}_runs") for mode in modes}, x.failed_tasks) for x in systems]


def draw_overview(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    table = table[~table.name.isin(list(CODING_UNEXPLAINED.values()))]  # the bars say how those runs failed
    if STAGE in table and not table.scored.any():
        draw_research_patterns(canvas, table, request)
        return
    layout, checked = ModeBars(canvas, _bars(table), request), []
    for part in panels(canvas, table):
        systems, bars = part.drop_duplicates("system"), _bars(part)
        layout.draw(bars, systems)
        layout.legend(bars)
        success_legend(canvas, systems)
        canvas.y += 4
        if STAGE in table:
            continue
        if part.note.eq("not checked").all():
            canvas.paragraph("Findings: this labeller checked none of these runs.")
        else:
            canvas.paragraph("Findings", bold=True)
            checked.append(category_heatmap(canvas, part, request, "run"))
    if STAGE in table:
        draw_research_patterns(canvas, table, request)
    if checked:
        category_legend(canvas, pd.concat(checked))


def draw_outcomes(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    table = table.rename(columns={name: f"success_{name}" for name in ("low", "high", "tasks")})
    for part in panels(canvas, table):
        rows = system_rows(part, [counted(n, "scored run") for n in part.scored], request.short_names)
        labels = label_width(canvas, rows, 0.45)
        success = SuccessPanel(canvas, part, canvas.left + labels, canvas.right - canvas.left - labels)
        canvas.y += 19
        success.head()
        placed = labelled_rows(canvas, rows, labels, success.min_height)
        for (_, top, height), system in zip(placed, records(part), strict=True):
            success.row(system, top, height)
    canvas.y += 3
    success_legend(canvas, table)
