"""The sidebar's filters. They live in the URL and travel from page to page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from atlas_core.request import RUN_FILTERS, SIDEBAR_FILTERS
from pages.widgets import url
from pages.widgets.view import View

_SWITCHES = {
    "errors_as_failures": ("Count errored runs as failures", "As many leaderboards do. Otherwise they are left out."),
    "pool_suites": ("Pool a benchmark's suites", "As AgentDojo's own table does."),
    "shared_tasks": ("Only tasks that all systems ran", "For a like-for-like comparison."),
    "include_flawed": ("Keep flawed tasks", "The link that led here counts them."),
}
SHOW_ALL = "all"  # the URL parameter for cleared filters; without it, the default filters apply
UNCHOSEN = "unchosen"  # the URL parameter that names the filters which the dashboard set, not the user
_SHARED_PARAMS = (*RUN_FILTERS, *_SWITCHES, SHOW_ALL, UNCHOSEN, "rename", "judge_model", "price_in", "price_out")
Filters = Mapping[str, tuple[str, ...]]


def adopt_figure_systems() -> None:
    """Links of earlier releases chose systems for one figure. They now hold for the page, unless it is a paper's."""
    names = [name for name in st.query_params if name.endswith(".system") and not name.startswith(("arft.", "pae-"))]
    if names:
        url.update({**dict.fromkeys(names, ()), "system": url.read(names[0])})


def menu_params(page: str) -> dict[str, list[str]]:
    """The part of the URL that every page shares. Data gets no default filters, since an import changes them."""
    params = {name: values for name in _SHARED_PARAMS if (values := url.read(name))}
    if page == "Data" and set(params.get(UNCHOSEN, ())) >= params.keys() & set(SIDEBAR_FILTERS):
        return {name: values for name, values in params.items() if name not in (*SIDEBAR_FILTERS, UNCHOSEN)}
    return params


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


def _on_change(facets: pd.DataFrame, name: str, unchosen: tuple[str, ...]) -> None:
    """Clears the filters below `name` that conflict with its new value, such as another benchmark's suite."""
    chosen = {each: tuple(st.session_state[f"filter.{each}"]) for each in SIDEBAR_FILTERS}
    for below in SIDEBAR_FILTERS[SIDEBAR_FILTERS.index(name) + 1 :]:
        kept = tuple(value for value in chosen[below] if value in _choices(facets, chosen, below))
        still_shown = set(facets[name][facets[below].isin(kept)])
        cleared_benchmark = name == "benchmark" and not chosen[name] and below in ("suite", "condition")
        chosen[below] = () if cleared_benchmark or not still_shown.issuperset(chosen[name]) else kept
    show_all = {SHOW_ALL: [] if any(chosen.values()) else ["1"]}
    still_unchosen = [each for each in unchosen if each != name and chosen[each]]
    cleared = dict.fromkeys(("agent", "job", "system", "run", "step", "finding", "back", "cell", "task", "page"), ())
    url.update({**chosen, **show_all, UNCHOSEN: still_unchosen, **cleared})


def _linked_filter(name: str, choices: Sequence[str] = ()) -> tuple[str, ...]:
    """A filter that has a control only while it has `choices` or is set, by a link or a figure's Export."""
    values = list(dict.fromkeys(url.read(name)))
    if options := list(dict.fromkeys([*choices, *values])):
        key = f"filter.{name}"
        st.session_state[key] = values
        st.multiselect(
            name.capitalize(),
            options,
            key=key,
            placeholder="All",
            on_change=lambda: url.write(name, st.session_state[key]),
        )
    return tuple(values)


def _job_filter(view: View) -> tuple[str, ...]:
    """It has a control only where the runs come from several jobs."""
    jobs = view.query(view.atlas.browse.jobs)
    return _linked_filter("job", jobs if len(jobs) > 1 else ())


def sidebar_filters(view: View) -> View:
    facets = view.lookup(view.atlas.browse.facets)
    chosen: Filters = {name: tuple(dict.fromkeys(url.read(name))) for name in SIDEBAR_FILTERS}
    unchosen = tuple(name for name in url.read(UNCHOSEN) if chosen.get(name))
    with st.container():  # first, where it is seen without scrolling
        linked = {name: _linked_filter(name) for name in RUN_FILTERS if name not in (*SIDEBAR_FILTERS, "job")}
    note = st.empty()  # always there, so that an open list stays open when the note goes
    if not any(chosen.values()) and not url.read(SHOW_ALL):
        chosen = view.lookup(view.atlas.browse.default_filters)
        unchosen = tuple(name for name, values in chosen.items() if values)
    if {"benchmark", "suite", "condition"} <= set(unchosen) and (slices := _slice_count(facets, chosen)) > 1:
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
            args=(facets, name, unchosen),
        )
    linked["job"] = _job_filter(view.with_options(**chosen))
    switches = {
        name: url.toggle(label, name, help=help_text)
        for name, (label, help_text) in _SWITCHES.items()
        if name != "include_flawed" or url.read(name)
    }
    return replace(view.with_options(**chosen, **linked, **switches), unchosen=unchosen)
