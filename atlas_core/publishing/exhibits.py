"""One figure of a bundle, drawn to fit a page, with its caption, data and table."""

import math
from dataclasses import dataclass, replace

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import svg_and_pdf
from atlas_core.publishing.plan import OF_A_SLICE
from atlas_core.publishing.tables import Table
from atlas_core.reports import Report, Result
from atlas_core.request import Request

PAGE_POINTS = 540  # what a page leaves above a long caption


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
        reading = self.result.reading
        for drawn in (" Bars: 95% intervals.", "Bars: 95% intervals."):
            reading = reading.replace(drawn, "")
        note = self.table.note if self.table else ""
        return replace(self.result, reading=f"{reading} {note}".strip()).caption(self.request)


def _parts(report: Report, result: Result, request: Request) -> list[Canvas]:
    """A figure of too many systems is cut between them, if that makes the parts fit."""
    whole = report.drawn(result, request)
    if whole.y <= PAGE_POINTS or report.name not in OF_A_SLICE or report.name == "ranking":
        return [whole]
    systems = list(result.data.system.unique()) if "system" in result.data else []
    counts = range(math.ceil(whole.y / PAGE_POINTS), len(systems) + 1)
    for size in dict.fromkeys(math.ceil(len(systems) / count) for count in counts):
        groups = [systems[n : n + size] for n in range(0, len(systems), size)]
        parts = []
        for n, group in enumerate(groups, 1):
            titled = replace(request, title=f"{request.title or result.title}, part {n} of {len(groups)}")
            parts.append(report.drawn(replace(result, data=result.data[result.data.system.isin(group)]), titled))
            if parts[-1].y > PAGE_POINTS:
                break
        else:
            return parts
    return [whole]


def pictures(stem: str, report: Report, result: Result, request: Request, cut: bool = True) -> tuple[Picture, ...]:
    parts = _parts(report, result, request) if cut else [report.drawn(result, request)]
    return tuple(
        Picture(stem + f"-{n}" * (n > 1), *svg_and_pdf(canvas.chart()), canvas.y) for n, canvas in enumerate(parts, 1)
    )
