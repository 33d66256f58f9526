"""The Overview page. Start it with `streamlit run dashboard.py`."""

import streamlit as st

import pages  # noqa: F401  # first, since it makes loading the rest quicker
from atlas_core.reports.headline import Headline, broken_grader_warning, do_nothing_warning, headline
from pages.widgets.failure_modes import explain_modes, judged_fault_links
from pages.widgets.figure import figure
from pages.widgets.labels import explain_categories
from pages.widgets.layout import has_outcomes, has_runs, page
from pages.widgets.links import link
from pages.widgets.lists import open_cell
from pages.widgets.markup import show, tag
from pages.widgets.reliability import reliability_table
from pages.widgets.slices import slice_index


def show_headline(found: Headline | None) -> None:
    if found:
        show(tag("strong", found.text), tag("span", found.basis, css="quiet"), css="headline")


with page("Overview", "Each system's success rate, beside the failures that the rate hides.") as view:
    if has_runs(view):
        slice_index(view)
        headlines = st.container()
        with headlines:
            show_headline(broken_grader_warning(view.result("overview").data, view.request.errors_as_failures))
            show_headline(headline(view.result("overview").data))
        open_cell(view, figure(view, "overview", clickable=True))
        with headlines:  # after the figure, which need not wait for pass^k
            show_headline(do_nothing_warning(view.result("outcomes").data, view.query(view.atlas.browse.pass_curves)))
        scored = has_outcomes(view)
        clickable = "a segment or a cell" if scored else "a cell"
        st.caption(f"Click {clickable} to list its runs. Other labellers are under Failure signatures.")
        if scored:
            show(link(view, "The failure modes alone, as a figure to export", "Failure signatures", source="modes"))
            judged_fault_links(view)
            explain_modes({column.removesuffix("_runs") for column in view.result("overview").data.columns})
        explain_categories(view)
        figure(view, "attacks")
        if scored:
            st.subheader("Reliability and errored runs", anchor=False)
            reliability_table(view)
