"""One figure of a bundle, drawn to fit a page, with its caption, data and table."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import svg_and_pdf
from atlas_core.publishing.plan import PUBLISHED
from atlas_core.publishing.tables import Table
from atlas_core.reports import Report, Result
from atlas_core.request import Request

PAGE_POINTS = 540  # what a page leaves above a long caption
_CATEGORIES_ACROSS, _MOST_CUTS = 18, 40


@dataclass(frozen=True)
class Picture:
    stem: str
    svg: bytes
    pdf: bytes
    height: float


@dataclass(frozen=True)
class Exhibit:
    stem: str  # its files' path, without an ending
    report: str
    request: Request
    result: Result
    pictures: tuple[Picture, ...]
    table: Table | None = None

    @property
    def caption(self) -> str:
        return self.result.caption(self.request)

    @property
    def title(self) -> str:
        return (self.request.title or self.result.title).rstrip(".")

    @property
    def table_caption(self) -> str:
        """Without the words on how the figure is drawn."""
        reading = self.result.reading.replace("Bars: 95% intervals.", "").strip()
        note = self.table.note if self.table else ""
        return replace(self.result, reading=f"{reading} {note}".strip()).caption(self.request)


def _cut(data: pd.DataFrame, column: str, count: int) -> list[pd.DataFrame]:
    values = list(data[column].unique())
    size = math.ceil(len(values) / count)
    return [data[data[column].isin(values[n : n + size])] for n in range(0, len(values), size)]


def _parts(report: Report, result: Result, request: Request) -> list[Canvas]:
    """A tall figure is cut between its systems or labellers, and its many categories, if that makes the parts fit."""
    whole, data = report.canvas(result, request), result.data
    column = "labeller" if report.name == "agreement-by-category" else "system"
    if whole.y <= PAGE_POINTS or column not in data or report.name in (*PUBLISHED, "ranking"):
        return [whole]
    bands = [data]
    if report.name in ("signatures", "overview"):
        bands = _cut(data, "code", math.ceil(data.code.nunique() / _CATEGORIES_ACROSS))
    for count in range(1, min(data[column].nunique(), _MOST_CUTS) + 1):
        groups = [group for band in bands for group in _cut(band, column, count)]
        parts = []
        for n, group in enumerate(groups, 1):
            titled = replace(request, title=f"{request.title or result.title}, part {n} of {len(groups)}")
            parts.append(report.canvas(replace(result, data=group), titled))
            if parts[-1].y > PAGE_POINTS:
                break
        else:
            return parts
    return [whole]


def pictures(stem: str, report: Report, result: Result, request: Request, cut: bool = True) -> tuple[Picture, ...]:
    parts = _parts(report, result, request) if cut else [report.canvas(result, request)]
    return tuple(
        Picture(stem + f"-{n}" * (n > 1), *svg_and_pdf(canvas.spec()), canvas.y) for n, canvas in enumerate(parts, 1)
    )
