import streamlit as st

from atlas_core.failure_modes import UNKNOWN_MODE
from atlas_core.figures.sunburst import arft_sunburst
from atlas_core.records import IMPACTS
from pages.widgets import url
from pages.widgets.corrected import corrected_signatures
from pages.widgets.failure_modes import explain_modes, fault_table
from pages.widgets.figure import figure, with_chosen_systems
from pages.widgets.labels import choose_labeller, explain_categories, rule_precision_table
from pages.widgets.layout import has_runs, has_scores, page
from pages.widgets.lists import open_cell
from pages.widgets.slices import research_link
from pages.widgets.view import View


def measured(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected = choose_labeller(view, best=True)
        measure = url.selectbox(
            "Show", "measure", {"rate": "Rate of runs checked", "share": "Share of violations"}, width=190
        )
        among = url.selectbox(
            "Runs", "among", {"all": "All", "failed": "Failed", "successful": "Successful"}, width=120
        )
        impact = url.multiselect("Impact", "impact", IMPACTS, placeholder="Any", width=150)
        groups = view.lookup(view.atlas.browse.taxonomies)[selected.request.taxonomy].categories[0].groups
        levels = {"": "Category"} | {name: name.replace("_", " ").capitalize() for name in groups}
        level = url.selectbox("Roll up by", "level", levels, width=130) if groups else ""
        order = url.selectbox("Order by", "order", {"success": "Success", "similarity": "Similarity"}, width=130)
        applicable = measure == "rate" and url.toggle(
            "Only where it could apply", "where_applicable", help="Each category then has its own denominator."
        )
    selected = selected.with_options(where_applicable=applicable)
    selected = selected.with_options(measure=measure, among=among, impact=impact, level=level, order=order)
    open_cell(selected, figure(selected, "signatures", clickable=True))
    st.caption("Click a cell to list its runs. A hatched cell was not checked, or rests on too few tasks.")
    modes = view.result("failure-modes").data
    if modes.runs[modes["mode"] != UNKNOWN_MODE].any():
        open_cell(view, figure(view, "failure-modes", clickable=True))
    # The best labeller often is the sample that corrects, so unless one was chosen, the rules' rates are corrected.
    raw = selected.request.labeller if url.first("labeller") else view.query(view.atlas.browse.default_labels)[0]
    corrected_signatures(selected.with_options(labeller=raw))
    explain_categories(selected)
    rule_precision_table(view)
    figure(selected.with_options(measure="rate"), "timing")
    figure(view, "decisions")


def arft(view: View) -> None:
    levels = {"": "All 45 patterns", "stage": "Stage", "root_cause": "Root cause"}
    level = url.selectbox("Roll up by", "arft_level", levels, width=190)
    figure(view.with_options(level=level), "arft")
    st.subheader(f"Hits by {(level or 'stage').replace('_', ' ')} and pattern", anchor=False)
    hits = with_chosen_systems(view, "arft").result("arft").data
    st.plotly_chart(arft_sunburst(hits, level or "stage"), config={"displaylogo": False})


with page("Failure signatures", "How each system fails: the share of its runs that show each kind of failure.") as view:
    sources = {"runs": "Measured on runs", "modes": "Failure modes", "arft": "Published: ARFT", "pae": "Published: PAE"}
    source = url.tabs("source", sources)
    if source == "runs":
        if has_runs(view):
            research_link(view, "Failure signatures")
            measured(view)
    elif source == "modes":
        if has_runs(view) and has_scores(view, "failure mode"):
            open_cell(view, figure(view, "failure-modes", clickable=True))
            st.caption("Click a segment to list its runs.")
            explain_modes(set(view.result("failure-modes").data["mode"]))
            fault_table(view)
    else:
        st.caption("These are the paper's own figures, so the sidebar's filters do not apply.")
        if source == "arft":
            research_link(view.unfiltered(), "Failure signatures")
            arft(view.unfiltered())
        else:
            figure(view.unfiltered(), "pae-signatures")
