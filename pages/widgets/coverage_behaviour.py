"""The Coverage page's sections on agent behaviours."""

import streamlit as st

from atlas_core.api.coverage import Table
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.coverage_inventory import ChangeMessage, editor
from pages.widgets.figure import figure
from pages.widgets.labels import choose_labeller, explain_categories
from pages.widgets.layout import has_runs
from pages.widgets.markup import show, table
from pages.widgets.view import View


def scored(view: View) -> None:
    audit = view.atlas.coverage
    figure(view, "behaviour")
    with st.expander("The rubric"):
        show(
            table(
                ["Score", "Name", "Given when"], [(score, *description) for score, description in audit.scores.items()]
            ),
            table(["Decision", "The agent must"], audit.decisions.items()),
        )
    st.subheader("Reasons and sources", anchor=False)
    st.caption("Double-click a cell to edit it, or add a benchmark's scores in the last row. Then save.")
    columns = {
        "benchmark": "Benchmark",
        "decision": st.column_config.SelectboxColumn("Decision", options=list(audit.decisions)),
        "score": st.column_config.NumberColumn("Score", min_value=0, max_value=2, step=1),
        "reason": st.column_config.TextColumn("Reason", width=640),
        "source": "Source",
        "labelled_by": st.column_config.TextColumn("Labelled by", disabled=True),
    }

    def store(rows: Table, replace: bool, encoding: str | None) -> ChangeMessage:
        notes: list[str] = []
        scores = audit.import_behaviour(rows, replace=replace, encoding=encoding, on_note=notes.append)
        return f"The matrix now has {counted(scores, 'score')}.", " ".join(notes)

    editor(view, "behaviour", view.result("behaviour").data, columns, store, audit.reset_behaviour)


def measured(view: View) -> None:
    if not has_runs(view):
        return
    stored = list(view.result("decision-coverage").data.benchmark.unique())
    with st.sidebar:
        view = view.with_options(benchmark=url.multiselect("Benchmark", "run_benchmark", stored, placeholder="All"))
    figure(view, "decision-coverage")
    with st.container(horizontal=True):
        view = choose_labeller(view)
    figure(view, "error-coverage")
    explain_categories(view)
