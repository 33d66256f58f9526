"""The key to the failure modes, and the table of faults."""

from collections.abc import Container
from typing import Any

import streamlit as st

from atlas_core.failure_modes import FAILURE_MODES, FAULT_NAMES
from atlas_core.figures.rows import slice_name
from atlas_core.records import SLICE, Fault
from atlas_core.taxonomy import FAULT_TAXONOMY
from pages.widgets.links import link
from pages.widgets.lists import cell_link
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.view import View


def judged_fault_links(view: View) -> None:
    """Leads to the verdicts of the judge with evidence, which is never a default labeller."""
    used = view.query(view.atlas.browse.labellers_in_use)
    for name in used.labeller[used.taxonomy == FAULT_TAXONOMY]:
        text = f"Why the runs failed, and by whose fault, in the opinion of {name}"
        show(link(view, text, "Failure signatures", labeller=name, taxonomy=FAULT_TAXONOMY, among="failed"))


def fault_table(view: View) -> None:
    result = view.result("faults")

    def count(row: Any, fault: Fault) -> Html:
        runs, name = getattr(row, f"{fault}_runs"), FAULT_NAMES[fault]
        if not runs:
            return tag("span", "none" if fault == "undetermined" else "none found", css="quiet")
        cell = {key: getattr(row, key) for key in (*SLICE, "system")} | {"whose_fault": fault}
        text = f"{runs:,}" if fault == "undetermined" else f"at least {runs:,}"
        return cell_link(view, text, cell | {"name": f"At fault: {name.lower()}"}, outcome)

    outcome = None if view.request.errors_as_failures else "failure"
    rows = [
        [slice_name(*(getattr(row, key) for key in SLICE)), row.system, f"{row.failed:,}"]
        + [count(row, fault) for fault in FAULT_NAMES]
        for row in result.data.itertuples()
        if row.failed
    ]
    if rows:
        st.subheader(result.title, anchor=False)
        st.caption(result.subtitle)
        show(table(["Slice", "System", "Failed", *FAULT_NAMES.values()], rows))
        judged_fault_links(view)


def explain_modes(shown: Container[str]) -> None:
    rows = [(mode.name, mode.definition) for code, mode in FAILURE_MODES.items() if code in shown]
    with st.expander("What the failure modes mean"):
        show(table(["Failure mode", "Definition"], rows))
