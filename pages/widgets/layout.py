"""The layout that every page starts from: menu, filters, title and errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from atlas_core.api.atlas import Atlas
from atlas_core.errors import AtlasError
from atlas_core.request import Request
from pages.widgets.filters import adopt_figure_systems, menu_params, sidebar_filters
from pages.widgets.links import MENU, PAGES
from pages.widgets.messages import show_error
from pages.widgets.view import View


def _open(atlas: Atlas) -> View:
    with st.spinner("Building the database. This happens once and takes a few seconds."):
        return View(atlas, atlas.revision(), Request())


@contextmanager
def page(title: str, sentence: str, filters: bool = True) -> Iterator[View]:
    st.set_page_config(f"{title} · Agent Atlas", page_icon="🧭", layout="wide")
    st.session_state["page"] = title
    adopt_figure_systems()
    for sheet in ("style.css", "viewer.css"):
        st.html(Path(__file__).with_name(sheet))
    with st.sidebar.container(gap=None, key="menu"):
        st.html("<h3>Agent Atlas</h3>")
        for heading, names in MENU.items():
            st.html(f'<div class="menu-heading">{heading}</div>')
            with st.container(horizontal=True, gap=None):
                for name in names:
                    st.page_link(PAGES[name], label=name, query_params=menu_params(name))
    st.title(title, anchor=False)
    st.markdown(sentence)
    notice = st.empty()
    try:
        atlas = Atlas()
        with atlas.read_session() as session:
            view = _open(atlas)
            if filters:
                with st.sidebar:
                    view = sidebar_filters(view)
            yield view
            if session.was_interrupted and atlas.revision() != view.revision:
                notice.warning("The database changed while this page was drawn, so its parts may not agree. Reload it.")
    except AtlasError as error:
        show_error(error)
        st.stop()  # also where the page's own body was never reached


def has_outcomes(view: View) -> bool:
    """False if every selected run is unscored, as research runs mostly are."""
    return view.query(view.atlas.browse.has_outcomes)


def has_scores(view: View, lacking: str) -> bool:
    """True unless every selected run is unscored. Then it tells the user that there is no `lacking`."""
    if has_outcomes(view):
        return True
    st.info(
        f"None of these runs was scored, so there is no {lacking}. Failure signatures shows what was found in them. "
        "Where runs have a score, `atlas import --threshold` makes it a success or a failure."
    )
    return False


def has_runs(view: View) -> bool:
    """True if the filters select any run. If not, tells the user what to do."""
    if view.query(view.atlas.browse.systems):
        return True
    if view.lookup(view.atlas.browse.facets).empty:
        st.info("This database has no runs yet. Add yours on the Data page, or with `atlas import PATH`.")
    elif view.with_options(shared_tasks=False).query(view.atlas.browse.systems):
        st.info("These systems share no scored task. Choose fewer, or turn off “Only tasks that all systems ran”.")
    else:
        st.info("No run matches these filters. Remove one in the sidebar, or add runs on the Data page.")
    return False
