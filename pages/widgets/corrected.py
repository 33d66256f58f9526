"""Corrected rates, under the raw ones."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from atlas_core.figures.rows import interval_text
from atlas_core.scoring import samples
from atlas_core.scoring.corrected import OUTSIDE_FRAME, UNBALANCED_SAMPLE
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.figure import figure
from pages.widgets.filters import carried
from pages.widgets.lists import estimate
from pages.widgets.markup import show, table, tag

_WIDTHS = {"0.05": "5 points", "0.1": "10 points", "0.2": "20 points", "0.3": "30 points"}
_PAE = (
    " Review them in the taxonomy pae; other taxonomies do not say what is corrupt. If the gate checks question "
    "fulfilment, review the same runs in pae-metrics too, or leave that factor out."
)


def _how_to_review(view: View, runs: str, params: url.Params, more: str) -> None:
    words = f"Review a random sample of {runs}"
    link = tag("a", words, href=url.link("Review", {**carried(), **params}))
    ending = f" to correct these rates for the labeller's errors. An interval takes {MIN_TASKS} tasks of a system."
    show(words if view.atlas.database.read_only else link, ending, more, css="quiet")


def _more(runs: Any) -> str:
    return "needs more tasks" if pd.isna(runs) else f"{runs:,}" if runs else "none"


def _plan(rows: pd.DataFrame) -> None:
    header = ["System", "Category", "Reviewed", "Found", "Missed", "False alarms", "Sample alone", "Corrected"]
    header += ["These very runs", "More runs, for these runs", "More runs, for tasks like these"]
    lines = [
        [
            *(r.system, r.name, r.reviewed, *("–" if pd.isna(n) else n for n in (r.found, r.missed, r.false_alarms))),
            *(estimate(r.sample_rate, r.sample_low, r.sample_high), estimate(r.rate, r.low, r.high)),
            *(interval_text(r.fixed_low, r.fixed_high) or "–", _more(r.fixed_more_runs), _more(r.more_runs)),
        ]
        for r in rows.itertuples()
    ]
    with st.expander("The sample's counts, and how many more runs to review"):
        show(table(header, lines))


def _section(view: View, report: str, references: Sequence[str]) -> None:
    st.subheader("Corrected rates", anchor=False)
    offered = {name: name for name in references}
    if not view.ask(samples.trusted, references):
        offered = {"": "None"} | offered
    with st.container(horizontal=True):
        reference = url.one("Reference", "reference", offered, width=260, help="Samples are never merged.")
        if not reference:
            st.caption("Only a model judge has a random sample here. Choose it to correct by it; its errors remain.")
            return
        width = url.one("Wanted width of interval", "interval_width", _WIDTHS, "0.1", width=190)
    view = view.asking(reference=reference, interval_width=width)
    data = view.result(report).data
    rows = data[data.rate.notna()]
    if rows.empty:
        one_outcome = report == "corrected-signatures" and data.note.isin([UNBALANCED_SAMPLE, OUTSIDE_FRAME]).any()
        hint = " If it was drawn from failed or successful runs alone, choose those under Runs." * bool(one_outcome)
        show(f"No corrected rate: {'; '.join(data.note.unique())}.{hint}")
        return
    systems = rows.groupby(["benchmark", "suite", "condition", "system"])
    more = systems.fixed_more_runs.max()
    plan = f" To know these very runs' rates within an interval of {_WIDTHS[width]}, review about {more.sum():,} more."
    early = f" Under {MIN_TASKS} reviewed tasks of a system, a corrected rate is only a first look."
    show(
        tag("strong", f"{reference}: {counted(systems.reviewed_runs.max().sum(), 'run')} reviewed at random."),
        plan if more.notna().all() and more.any() else "",
        early if rows.low.isna().any() else "",
        css="headline",
    )
    figure(view, report)
    _plan(rows)


def corrected_signatures(view: View) -> None:
    """Under the heatmap, for its labeller and taxonomy."""
    request = view.request
    if references := view.ask(samples.signature_references):
        _section(view.asking(measure="rate"), "corrected-signatures", references)
    among = {"among": request.among} if request.among != "all" else {}
    _how_to_review(view, f"{among.get('among', 'these')} runs", {"taxonomy": request.taxonomy, **among}, "")


def corrected_corruption(view: View) -> None:
    """Under the gated figure, for its labellers and factors."""
    if references := view.ask(samples.corruption_references):
        _section(view, "corrected-corrupt", references)
    _how_to_review(view, "successful runs", {"taxonomy": "pae", "among": "successful"}, _PAE)
