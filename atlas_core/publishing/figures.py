"""One figure of a bundle, drawn to fit a page, with its caption, data and table."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import figure_bytes
from atlas_core.publishing.sections import PUBLISHED
from atlas_core.publishing.tables import PaperTable
from atlas_core.reports.base import Report, Result
from atlas_core.request import Request
from atlas_core.scoring.research_patterns import STAGE

PAGE_POINTS = 540  # the height left for a figure above a long caption
_MAX_CATEGORIES, _MAX_PARTS = 18, 40


@dataclass(frozen=True)
class FigurePart:
    stem: str
    svg: bytes
    pdf: bytes
    height: float


@dataclass(frozen=True)
class BundleFigure:
    stem: str  # its files' path, without a suffix
    report: str
    request: Request
    result: Result
    parts: tuple[FigurePart, ...]
    table: PaperTable | None = None

    @property
    def caption(self) -> str:
        return self.result.caption(self.request)

    @property
    def title(self) -> str:
        return (self.request.title or self.result.title).rstrip(".")

    @property
    def table_caption(self) -> str:
        """The caption without the sentence on the figure's bars."""
        subtitle = self.result.subtitle.replace("Bars: 95% intervals.", "").strip()
        note = self.table.note if self.table else ""
        return replace(self.result, subtitle=f"{subtitle} {note}".strip()).caption(self.request)


def _split_by(data: pd.DataFrame, column: str, count: int) -> list[pd.DataFrame]:
    values = list(data[column].unique())
    size = math.ceil(len(values) / count)
    return [data[data[column].isin(values[n : n + size])] for n in range(0, len(values), size)]


def _canvases(report: Report, result: Result, request: Request) -> list[Canvas]:
    """Splits a figure that is too tall by system or labeller, and by category, if the parts then fit a page."""
    whole, data = report.canvas(result, request), result.data
    column = "labeller" if report.name == "agreement-by-category" else "system"
    if whole.y <= PAGE_POINTS or column not in data or report.name in (*PUBLISHED, "ranking"):
        return [whole]
    if STAGE in data:  # its systems are columns, and its totals are of all its rows
        return [whole]
    category_groups = [data]
    if report.name in ("signatures", "overview"):
        category_groups = _split_by(data, "code", math.ceil(data.code.nunique() / _MAX_CATEGORIES))
    for count in range(1, min(data[column].nunique(), _MAX_PARTS) + 1):
        groups = [group for category_group in category_groups for group in _split_by(category_group, column, count)]
        parts = []
        for n, group in enumerate(groups, 1):
            titled = replace(request, title=f"{request.title or result.title}, part {n} of {len(groups)}")
            parts.append(report.canvas(replace(result, data=group), titled))
            if parts[-1].y > PAGE_POINTS:
                break
        else:
            return parts
    return [whole]


def draw_parts(
    stem: str, report: Report, result: Result, request: Request, split: bool = True
) -> tuple[FigurePart, ...]:
    parts = _canvases(report, result, request) if split else [report.canvas(result, request)]
    return tuple(
        FigurePart(f"{stem}-{n}" if n > 1 else stem, figure_bytes(spec, "svg"), figure_bytes(spec, "pdf"), canvas.y)
        for n, canvas in enumerate(parts, 1)
        for spec in [canvas.spec()]
    )
