"""The Overview's index of benchmarks, suites and conditions, and the link to the figure of research runs."""

from collections.abc import Iterable

import pandas as pd

from atlas_core.request import RUN_FILTERS
from pages.widgets.links import link
from pages.widgets.markup import Html, show, tag
from pages.widgets.view import View

_LEVELS = ["benchmark", "suite", "condition"]
_MAX_SLICES = 300
_CLEARED = {name: None for name in RUN_FILTERS if name != "collection"}


def _joined(parts: Iterable[Html], separator: str) -> Html:
    return Html(separator.join(parts))


def _entry(view: View, *names: str) -> Html:
    """A link to a benchmark, one of its suites, or one of that suite's conditions. It is marked while on show."""
    chosen = dict(zip(_LEVELS, names, strict=False))
    on_show = all(name in (getattr(view.request, level) or [name]) for level, name in chosen.items())
    marked = on_show and view.request.benchmark
    return tag("span", link(view, names[-1], "Overview", **_CLEARED | chosen), css="on-show" if marked else "")


def _suite(view: View, benchmark: str, suite: str, conditions: list[str]) -> Html:
    if len(conditions) == 1:
        return tag("li", _entry(view, benchmark, suite))
    links = _joined((_entry(view, benchmark, suite, name) for name in conditions), ", ")
    return tag("li", _entry(view, benchmark, suite), tag("small", " (", links, ")"))


def _benchmark(view: View, name: str, slices: pd.DataFrame) -> Html:
    suites = [_suite(view, name, str(suite), list(part.condition)) for suite, part in slices.groupby("suite")]
    undivided = len(slices) == 1 and slices.suite.iloc[0] == "default"
    return tag("div", tag("strong", _entry(view, name)), None if undivided else tag("ul", *suites))


def slice_index(view: View) -> None:
    """Links to every slice of the chosen collections."""
    facets = view.lookup(view.atlas.browse.facets)
    if view.request.collection:
        facets = facets[facets.collection.isin(view.request.collection)]
    slices = facets[_LEVELS].drop_duplicates()
    if len(slices) < 2:
        return
    entries = [_benchmark(view, str(name), part) for name, part in slices.head(_MAX_SLICES).groupby("benchmark")]
    if len(slices) > _MAX_SLICES:
        entries.append(tag("div", f"The sidebar has {len(slices) - _MAX_SLICES:,} more slices.", css="quiet"))
    show(tag("nav", *entries, **{"aria-label": "Benchmarks"}), _research_link(view, "Overview"), css="slices")


def _research_link(view: View, page: str) -> Html | None:
    benchmarks = view.lookup(view.atlas.browse.research_benchmarks)
    if not benchmarks or set(view.request.benchmark) == set(benchmarks):
        return None
    text = "Research agents: how they fail, by ARFT stage and pattern"
    return link(view.unfiltered(), text, page, benchmark=benchmarks)


def research_link(view: View, page: str) -> None:
    """Leads to the one figure of all research runs, unless it is on show."""
    if found := _research_link(view, page):
        show(found)
