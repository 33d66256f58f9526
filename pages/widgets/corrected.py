"""Corrected rates, under the raw ones."""

from typing import Any

import pandas as pd
import streamlit as st

from atlas_core.figures.rows import interval_text
from atlas_core.reports.summaries import sample_misses_an_outcome, sample_summary
from pages.widgets import url
from pages.widgets.figure import figure
from pages.widgets.links import link
from pages.widgets.lists import estimate
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View

_WIDTHS = {"0.05": "5 points", "0.1": "10 points", "0.2": "20 points", "0.3": "30 points"}
_PAE_ADVICE = (
    " Review them in the taxonomy pae; other taxonomies do not say what is corrupt. If the gate checks question "
    "fulfilment, review the same runs in pae-metrics too, or leave that factor out."
)


def _how_to_review(view: View, runs: str, advice: str = "") -> None:
    text = f"Review a random sample of {runs}"
    needed = view.atlas.review.min_tasks
    ending = f" to correct these rates for the labeller's errors. That takes {needed} tasks of a system."
    show(text if view.atlas.read_only else link(view, text, "Review"), ending, advice, css="quiet")


def _more_runs(runs: Any) -> str:
    return "needs more tasks" if pd.isna(runs) else f"{runs:,}" if runs else "none"


def _sample_counts(rows: pd.DataFrame) -> None:
    header = ["System", "Category", "Reviewed", "Found", "Missed", "False alarms", "Sample alone", "Corrected"]
    header += ["These very runs", "More runs, for these runs", "More runs, for tasks like these"]
    lines = [
        [
            *(r.system, r.name, r.reviewed, *("–" if pd.isna(n) else n for n in (r.found, r.missed, r.false_alarms))),
            *(estimate(r.sample_rate, r.sample_low, r.sample_high), estimate(r.rate, r.low, r.high)),
            *(interval_text(r.fixed_low, r.fixed_high) or "–", _more_runs(r.fixed_more_runs), _more_runs(r.more_runs)),
        ]
        for r in rows.itertuples()
    ]
    with st.expander("The sample's counts, and how many more runs to review"):
        show(table(header, lines))


def _section(view: View, report: str) -> None:
    references, not_models = view.query(view.atlas.browse.references, report)
    if (wanted := url.first("reference")) and wanted not in references:
        instead = " The rates below are corrected by another reference." if not_models else ""
        show(f"{wanted} has no random sample that corrects these labels on these runs.{instead}", css="quiet")
    if not references:
        return
    st.subheader("Corrected rates", anchor=False)
    offered = {name: name for name in references}
    if not not_models:
        offered = {"": "None"} | offered
    with st.container(horizontal=True):
        reference = url.selectbox("Reference", "reference", offered, width=260, help="Samples are never merged.")
        if not reference:
            st.caption("Only a model judge has a random sample here. Choose it to correct by it; its errors remain.")
            return
        width = url.selectbox("Wanted width of interval", "interval_width", _WIDTHS, "0.1", width=190)
    corrected_by(view, report, reference, width)


def corrected_by(view: View, report: str, reference: str, width: str = "0.1") -> None:
    """The sample's size, the figure of the corrected rates, and the sample's counts."""
    view = view.with_options(reference=reference, interval_width=width)
    data = view.result(report).data
    rows = data[data.sample_rate.notna()]
    if rows.empty:
        message = f"No corrected rate: {'; '.join(data.note.unique())}."
        if report == "corrected-signatures" and sample_misses_an_outcome(data):
            message += " If it was drawn from failed or successful runs alone, choose those under Runs."
        show(message)
        return
    size, advice = sample_summary(rows, reference, _WIDTHS[width])
    show(tag("strong", size), advice, css="headline")
    if rows.rate.notna().any():
        figure(view, report)
    _sample_counts(rows)


def corrected_signatures(view: View) -> None:
    """The corrected rates for the heatmap's labeller and taxonomy."""
    _section(view.with_options(measure="rate"), "corrected-signatures")
    _how_to_review(view, "these runs" if view.request.among == "all" else f"{view.request.among} runs")


def corrected_corruption(view: View) -> None:
    """The corrected rates for the gate's labellers and factors."""
    _section(view, "corrected-corrupt")
    successes = view.with_options(taxonomy="pae", among="successful", labeller=None)
    _how_to_review(successes, "successful runs", _PAE_ADVICE)
