"""A report: its options, its query, the caption that explains its numbers, and its figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.figures import theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.rows import with_plain_text
from atlas_core.reports.options import Options
from atlas_core.request import Request, given_options
from atlas_core.scoring.defaults import with_taxonomy
from atlas_core.scoring.lookup import labeller_named, rolled_up, taxonomy_named
from atlas_core.scoring.scope import Scope


@dataclass(frozen=True)
class Result:
    """A report's rows, and the parts of its caption."""

    data: pd.DataFrame
    title: str
    subtitle: str  # what the numbers mean; drawn under the title
    source: str
    notes: tuple[str, ...] = ()
    method: str = ""  # in the caption only
    slices: str = ""  # the slices and their n, for the caption; the panels show them
    empty_reason: str = "Nothing matches these filters. `atlas report outcomes` lists what is stored."
    regressions: tuple[str, ...] = ()  # what `--fail-on-regression` fails on
    symbols: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # each system's colour and shape
    setups: Mapping[tuple[str, ...], str] = field(default_factory=dict)  # by slice and system, where they differ
    slice_notes: Mapping[tuple[str, ...], str] = field(default_factory=dict)  # such as each slice's own labeller
    foot: tuple[str, ...] | None = None  # the notes that are drawn in the figure. None: all, and the source

    @property
    def drawn_notes(self) -> tuple[str, ...]:
        return (*self.notes, self.source) if self.foot is None else self.foot

    def with_slices_in_subtitle(self) -> "Result":
        """For figures that have no panel to name the slices."""
        return replace(self, subtitle=f"{self.slices} {self.subtitle}", slices="")

    def caption(self, request: Request) -> str:
        title = (request.title or self.title).rstrip(".")
        return " ".join(filter(None, [f"{title}.", self.slices, self.subtitle, self.method, *self.notes, self.source]))


@dataclass(frozen=True)
class Report:
    name: str
    summary: str
    options: Options
    query: Callable[[Scope], Result]  # call it through `run`
    draw: Callable[[Canvas, pd.DataFrame, Request], None] | None = None

    @property
    def is_on_runs(self) -> bool:
        """False for a paper's tables and for coverage, whose models and benchmarks are not those of stored runs."""
        return "collection" in self.options.names

    def request(self, options: Mapping[str, Any], *, figure: bool = False) -> Request:
        """The request for a user's options. Raises UsageError for one that the report or figure would ignore."""
        given = given_options(options)
        self.options.check(self.name, given, figure)
        return Request.of(**{name: options[name] for name in given})

    def narrow(self, request: Request) -> Request:
        """Drops the options that the report does not use. For callers that pass one request to many reports."""
        changed = request.changed()
        return Request(**{name: changed[name] for name in self.options.used(changed)})

    def run(self, scope: Scope) -> Result:
        """Raises UsageError for an option that would be ignored, or an unknown labeller, taxonomy or level."""
        request = scope.request
        self.options.check(self.name, request.changed(), figure=True)
        labellers = [*request.labeller, request.reference]
        if "baseline" not in self.options.names:  # in a comparison of systems, --a and --b name its sides
            labellers += [request.a, request.b]
        for name in filter(None, labellers):
            labeller_named(scope, name)
        if "taxonomy" in self.options.names:
            scope = with_taxonomy(scope)
            rolled_up(taxonomy_named(scope, scope.request.taxonomy), request.level)
        return self.query(scope)

    def canvas(self, result: Result, request: Request) -> Canvas:
        if self.draw is None:
            raise UsageError(f"{self.name} is a table, with no figure. Use `atlas report {self.name}`.")
        if result.data.empty:
            raise UsageError(result.empty_reason)
        canvas = Canvas(round(request.inches * theme.POINTS_PER_INCH), result.symbols)
        canvas.setups, canvas.keeps_order = result.setups, bool(request.system)
        canvas.slice_notes = result.slice_notes
        canvas.paragraph(request.title or result.title, size=theme.TITLE, bold=True)
        canvas.paragraph(result.subtitle, theme.MUTED)
        self.draw(canvas, with_plain_text(result.data), request)
        canvas.y += 1
        canvas.paragraph(" ".join([*dict.fromkeys(canvas.notes), *result.drawn_notes]), theme.MUTED)
        return canvas
