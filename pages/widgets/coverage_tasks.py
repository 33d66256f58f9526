"""The Coverage page's section on the hierarchy, the map and the examples."""

import streamlit as st

from atlas_core.figures.coverage_explore import hierarchy_treemap, task_scatter
from atlas_core.reports import hierarchy_text
from pages.widgets import url
from pages.widgets.coverage_suite import attribution
from pages.widgets.figure import figure
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View

_PLOTLY = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}


def _grouped(view: View) -> View:
    groupings = {"operations": "Operations", "clusters": "Groups found by clustering"}
    return view.with_options(grouping=url.selectbox("Sort tasks into", "grouping", groupings, width=260))


def _hierarchy(view: View) -> None:
    result = view.result("hierarchy")
    show("Click a group to open it. ", view.query(view.atlas.coverage.corpus)["hierarchy_method"], css="quiet")
    st.plotly_chart(hierarchy_treemap(result.data), config=_PLOTLY)
    with st.expander("As a text tree"):
        st.code(hierarchy_text.tree(result), language=None)
    figure(view, "hierarchy")


def _map(view: View) -> None:
    view = _grouped(view)
    if url.toggle("Show the figure for export", "paper"):
        figure(view, "task-map")
        return
    result = view.result("task-map")
    show(f"{result.subtitle} Double-click a legend entry to see it alone. {result.source}", css="quiet")
    st.plotly_chart(view.cached("task scatter", lambda: task_scatter(result.data)), config=_PLOTLY)


def _examples(view: View) -> None:
    view = _grouped(view)
    if url.toggle("Show the figure for export", "paper"):
        figure(view, "examples")
        return
    result = view.result("examples")
    with st.container(horizontal=True):
        for label, ending in (("Markdown", "md"), ("LaTeX", "tex")):
            content = hierarchy_text.examples_table(result, label.lower())
            st.download_button(f"Table as {label}", content, f"examples.{ending}", "text/plain", on_click="ignore")
    rows = [
        (tag("span", "■", style=f"color:{colour}"), name, count, tag("div", *(tag("div", task) for task in examples)))
        for colour, name, count, examples in hierarchy_text.example_rows(result.data)
    ]
    show(
        tag("p", f"{result.subtitle} {result.source}", css="quiet"), table(["", "Operation", "Tasks", "Examples"], rows)
    )


def tasks(view: View) -> None:
    with st.sidebar:
        view = view.with_options(
            corpus=url.selectbox("Corpus of work", "corpus", view.lookup(view.atlas.coverage.corpora_with_hierarchy))
        )
    parts = {"hierarchy": ("Hierarchy", _hierarchy), "map": ("Map", _map), "examples": ("Examples", _examples)}
    parts[url.tabs("part", {name: label for name, (label, _) in parts.items()})][1](view)
    attribution(view)
