"""The sidebar's filters. They live in the URL and travel from page to page."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from atlas_core.request import SIDEBAR_FILTERS
from pages.widgets import url
from pages.widgets.data import View

_SWITCHES = {
    "errors_as_failures": ("Count errored runs as failures", "As many leaderboards do. Otherwise they are left out."),
    "pool_suites": ("Pool a benchmark's suites", "As AgentDojo's own table does."),
    "shared_tasks": ("Only tasks that all systems ran", "For a like-for-like comparison."),
}
_EVERYTHING = "all"  # in the URL: no filter, as against no choice made yet
_CARRIED = (*SIDEBAR_FILTERS, *_SWITCHES, _EVERYTHING, "rename", "reviewer")
Chosen = Mapping[str, tuple[str, ...]]


def carried() -> dict[str, list[str]]:
    """The part of the URL that every page shares."""
    return {name: values for name in _CARRIED if (values := url.read(name))}


def _offered(facets: pd.DataFrame, chosen: Chosen, name: str) -> list[str]:
    """What has runs under the filters above this one."""
    for above in SIDEBAR_FILTERS[: SIDEBAR_FILTERS.index(name)]:
        if chosen.get(above):
            facets = facets[facets[above].isin(chosen[above])]
    return sorted(facets[name].unique(), key=str.casefold)


def _slices(facets: pd.DataFrame, chosen: Chosen) -> int:
    """In the chosen collections."""
    if chosen.get("collection"):
        facets = facets[facets.collection.isin(chosen["collection"])]
    return len(facets[["benchmark", "suite", "condition"]].drop_duplicates())


def _changed(facets: pd.DataFrame, name: str) -> None:
    """Drops what the change has made pointless below it: a suite that would hide a chosen benchmark, say."""
    chosen = {each: tuple(st.session_state[f"filter.{each}"]) for each in SIDEBAR_FILTERS}
    for below in SIDEBAR_FILTERS[SIDEBAR_FILTERS.index(name) + 1 :]:
        kept = tuple(value for value in chosen[below] if value in _offered(facets, chosen, below))
        still_shown = set(facets[name][facets[below].isin(kept)])
        cleared_benchmark = name == "benchmark" and not chosen[name] and below in ("suite", "condition")
        chosen[below] = () if cleared_benchmark or not still_shown.issuperset(chosen[name]) else kept
    everything = {_EVERYTHING: [] if any(chosen.values()) else ["1"]}
    url.update({**chosen, **everything, **dict.fromkeys(("run", "step", "cell", "task", "page"), ())})


def sidebar_filters(view: View) -> View:
    facets = view.lookup(view.atlas.browse.facets)
    chosen: Chosen = {name: tuple(dict.fromkeys(url.read(name))) for name in SIDEBAR_FILTERS}
    note = st.empty()  # always there, so that an open list stays open when the note goes
    if not any(chosen.values()) and not url.read(_EVERYTHING):
        chosen = view.lookup(view.atlas.browse.default_filters)
        if (slices := _slices(facets, chosen)) > 1:
            note.caption(f"Showing 1 of {slices:,} slices. Clear Benchmark to see all.")
    for name in SIDEBAR_FILTERS:
        values = list(chosen.get(name, ()))
        st.session_state[f"filter.{name}"] = values
        options = list(dict.fromkeys([*_offered(facets, chosen, name), *values]))
        st.multiselect(
            name.capitalize(), options, key=f"filter.{name}", placeholder="All", on_change=_changed, args=(facets, name)
        )
    switches = {name: url.switch(label, name, help=why) for name, (label, why) in _SWITCHES.items()}
    return view.asking(**chosen, **switches)
