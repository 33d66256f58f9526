import pandas as pd
import streamlit as st

from atlas_core.scoring import browse, divergence
from atlas_core.taxonomy import DEFAULT_TAXONOMY
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.figure import figure
from pages.widgets.frame import has_runs, page
from pages.widgets.judged import unmapped_descriptions
from pages.widgets.lists import estimate, paged, runs_link
from pages.widgets.markup import show, table, tag


def choose_pair(view: View) -> View | None:
    used = view.ask(browse.labellers_in_use)
    with st.container(horizontal=True):
        taxonomy = url.one("Taxonomy", "taxonomy", list(view.ask(browse.taxonomies)), DEFAULT_TAXONOMY, width=190)
        pairs = view.asking(taxonomy=taxonomy).ask(divergence.pairs)
        if not pairs:
            return None
        names = list(used.labeller[used.taxonomy == taxonomy])
        a = url.one("Labeller A", "a", names, pairs[0][0], width=190)
        b = url.one("Labeller B", "b", [name for name in names if name != a], pairs[0][1], width=190)
    return view.asking(taxonomy=taxonomy, a=a, b=b)


def summary(view: View) -> None:
    for found in view.result("divergence").data.itertuples():
        interval = "too few tasks" if pd.isna(found.kappa_low) else f"{found.kappa_low:.2f} to {found.kappa_high:.2f}"
        kappa = "undefined" if pd.isna(found.kappa) else f"{found.kappa:.2f} ({interval})"
        show(
            tag("strong", f"They differ on {found.differing:,} of {counted(found.n, found.unit)} ({found.origin})."),
            "That is ",
            estimate(found.divergence, found.low, found.high),
            f", with kappa {kappa}. Over the {counted(found.flagged_n, found.unit)} that either flagged: ",
            estimate(found.flagged_divergence, found.flagged_low, found.flagged_high),
            css="headline",
        )


def disagreements(view: View, answers: tuple[str, str] | None) -> None:
    a, b = view.request.a, view.request.b
    st.subheader("What that cell counts" if answers else "Where they differ", anchor=False)
    found = paged("page", lambda limit, offset: view.ask(divergence.disagreements, (a, b), answers, limit, offset))
    if found.empty:
        st.info("There is nothing to list.")
        return
    rows = []
    for s in found.astype({"decision": object, "tool": object}).fillna({"decision": "", "tool": ""}).itertuples():
        place = {"run": s.run_id, "step": str(s.step), "labeller": [a, b], "taxonomy": view.request.taxonomy}
        link = runs_link(f"Step {s.step}" if s.step else "Run", place)
        rows.append([link, f"{s.benchmark} {s.suite}", s.system, s.task_id, s.decision, s.tool, s.a, s.b])
    show(table([counted(found.total[0], found.unit[0]), "Slice", "System", "Task", "Decision", "Tool", a, b], rows))


with page("Divergence", "Whether two labellers see the same failures, step by step.") as view:
    if has_runs(view):
        pair = choose_pair(view)
        if pair is None or pair.result("divergence").data.empty:
            st.info(
                "No run here was checked by two such labellers in this taxonomy. `rules` and `outcome-only` "
                f"both use `{DEFAULT_TAXONOMY}`, on runs that were imported with their transcripts."
            )
        else:
            known = view.ask(browse.labellers)
            about = [known[name] for name in (pair.request.a, pair.request.b)]
            show(*(tag("div", tag("b", each.name), ": ", each.description or each.kind) for each in about), css="quiet")
            summary(pair)
            figure(pair, "divergence-by-system")
            cell = figure(pair, "confusion", clickable=True)
            st.caption("Click a cell to list its steps below.")
            disagreements(pair, (cell["a"], cell["b"]) if cell else None)
            unmapped_descriptions(pair)
