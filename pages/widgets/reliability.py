"""The Overview's table of pass^k and errored runs."""

import streamlit as st

from atlas_core.figures.rows import by_setup, slice_name
from atlas_core.records import SLICE
from atlas_core.text import counted
from pages.widgets.lists import cell_link, estimate
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View

_MAX_K = 4
_SYSTEM = [*SLICE, "system", "model", "agent"]


def reliability_table(view: View) -> None:
    outcomes = view.result("outcomes").data
    curves = view.query(view.atlas.browse.pass_curves).set_index([*_SYSTEM, "k"])
    st.caption(
        "pass^k is the chance that k trials of a task all succeed, with its 95% interval. A dash means that no "
        f"task has k scored trials. `atlas report reliability` goes beyond k = {_MAX_K}."
    )
    for key, part in outcomes.groupby(SLICE, sort=False):
        rows = []
        for _, system in by_setup(part, part.setup).iterrows():
            cell = system[[*SLICE, "system"]].to_dict()
            counts = {"error": system.errors, "unscored": system.unscored}
            links = [cell_link(view, f"{n:,}", cell, outcome) if n else 0 for outcome, n in counts.items()]
            name = tag("div", cell_link(view, system.system, cell), tag("div", system.setup, css="quiet"))
            row = [name, f"{system.runs:,}", *links]
            for k in range(1, _MAX_K + 1):
                if (at := (*system[_SYSTEM], k)) in curves.index:
                    found = curves.loc[at]
                    tasks = counted(int(found.tasks), "task")
                    row.append(estimate(found.pass_hat_k, found.pass_hat_k_low, found.pass_hat_k_high, tasks))
                else:
                    row.append("–")
            rows.append(row)
        header = ["System", "Runs", "Errored", "Unscored", *(f"pass^{k}" for k in range(1, _MAX_K + 1))]
        show(tag("h4", slice_name(*key)), table(header, rows))
