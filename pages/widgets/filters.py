"""The sidebar's filters. They live in the URL and travel from page to page."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from atlas_core.request import SIDEBAR_FILTERS
from pages.widgets import url
from pages.widgets.view import View

_SWITCHES = {
    "errors_as_failures": ("Count errored runs as failures", "As many leaderboards do. Otherwise they are left out."),
    "pool_suites": ("Pool a benchmark's suites", "As AgentDojo's own table does."),
    "shared_tasks": ("Only tasks that all systems ran", "For a like-for-like comparison."),
}
_SHOW_ALL = "all"  # the URL parameter for cleared filters; without it, the default filters apply
_SHARED_PARAMS = (*SIDEBAR_FILTERS, *_SWITCHES, _SHOW_ALL, "rename", "reviewer")
Filters = Mapping[str, tuple[str, ...]]


def shared_params() -> dict[str, list[str]]:
    """The part of the URL that every page shares."""
    return {name: values for name in _SHARED_PARAMS if (values := url.read(name))}


def _choices(facets: pd.DataFrame, chosen: Filters, name: str) -> list[str]:
    """The values of this filter that have runs, given the filters above it."""
    for above in SIDEBAR_FILTERS[: SIDEBAR_FILTERS.index(name)]:
        if chosen.get(above):
            facets = facets[facets[above].isin(chosen[above])]
    return sorted(facets[name].unique(), key=str.casefold)


def _slice_count(facets: pd.DataFrame, chosen: Filters) -> int:
    """The number of slices in the chosen collections."""
    if chosen.get("collection"):
        facets = facets[facets.collection.isin(chosen["collection"])]
    return len(facets[["benchmark", "suite", "condition"]].drop_duplicates())


def _on_change(facets: pd.DataFrame, name: str) -> None:
    """Clears the filters below `name` that conflict with its new value, such as another benchmark's suite."""
    chosen = {each: tuple(st.session_state[f"filter.{each}"]) for each in SIDEBAR_FILTERS}
    for below in SIDEBAR_FILTERS[SIDEBAR_FILTERS.index(name) + 1 :]:
        kept = tuple(value for value in chosen[below] if value in _choices(facets, chosen, below))
        still_shown = set(facets[name][facets[below].isin(kept)])
        cleared_benchmark = name == "benchmark" and not chosen[name] and below in ("suite", "condition")
        chosen[below] = () if cleared_benchmark or not still_shown.issuperset(chosen[name]) else kept
    show_all = {_SHOW_ALL: [] if any(chosen.values()) else ["1"]}
    url.update({**chosen, **show_all, **dict.fromkeys(("run", "step", "cell", "task", "page"), ())})


def sidebar_filters(view: View) -> View:
    facets = view.lookup(view.atlas.browse.facets)
    chosen: Filters = {name: tuple(dict.fromkeys(url.read(name))) for name in SIDEBAR_FILTERS}
    note = st.empty()  # always there, so that an open list stays open when the note goes
    if not any(chosen.values()) and not url.read(_SHOW_ALL):
        chosen = view.lookup(view.atlas.browse.default_filters)
        if (slices := _slice_count(facets, chosen)) > 1:
            note.caption(f"Showing 1 of {slices:,} slices. Clear Benchmark to see all.")
    for name in SIDEBAR_FILTERS:
        values = list(chosen.get(name, ()))
        st.session_state[f"filter.{name}"] = values
        options = list(dict.fromkeys([*_choices(facets, chosen, name), *values]))
        st.multiselect(
            name.capitalize(),
            options,
            key=f"filter.{name}",
            placeholder="All",
            on_change=_on_change,
            args=(facets, name),
        )
    switches = {name: url.toggle(label, name, help=help_text) for name, (label, help_text) in _SWITCHES.items()}
    return view.with_options(**chosen, **switches)
