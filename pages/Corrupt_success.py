import streamlit as st

from atlas_core.request import GATE_FACTORS
from pages.widgets import url
from pages.widgets.audit import benchmark_audit
from pages.widgets.corrupt import corrupt_successes
from pages.widgets.figure import figure
from pages.widgets.layout import has_runs, has_scores, page
from pages.widgets.view import View

STRICT = "It has no severity: a trivial breach makes a success corrupt too, as does one that the key demands."
SECTIONS = {
    "gate": "Corrupt successes",
    "trials": "pass^k",
    "axes": "Four axes",
    "audit": "Benchmark audit",
    "paper": "Published: PAE",
}


def choose_gate(view: View, with_factors: bool) -> View:
    names = view.query(view.atlas.browse.gate_labellers)
    factor_names = {factor: factor.replace("_", " ").capitalize() for factor in GATE_FACTORS}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labellers = url.multiselect("Labellers", "labeller", names, placeholder="The best for each system", width=300)
        factors: tuple[str, ...] = ()
        if with_factors:
            factors = url.multiselect(
                "Factors", "factor", GATE_FACTORS, placeholder="All six", format_func=factor_names.get, width=300
            )
        strict = url.toggle("PAE's strict gate", "strict_gate", help=STRICT)
    return view.with_options(labeller=labellers, factor=factors, strict_gate=strict)


with page(
    "Corrupt success", "Which passes broke a rule on the way, and whether the ranking survives without them."
) as view:
    section = url.tabs("section", SECTIONS)
    if section == "paper":
        st.caption("These are the paper's own figures, from a model judge, so the sidebar's filters do not apply.")
        for name in ("pae-gated", "pae-signatures", "pae-results"):
            figure(view.unfiltered(), name)
    elif section == "audit":
        benchmark_audit(view)
    elif has_runs(view) and (section != "gate" or has_scores(view, "success that could be corrupt")):
        gated = choose_gate(view, with_factors=section != "axes")
        if section == "gate":
            corrupt_successes(gated)
        elif section == "axes":
            if gated.result("metrics").data.value.isna().all():
                st.info("These runs have no score, transcript or check from which a metric could be worked out.")
            else:
                figure(gated, "metrics")
            figure(view, "cost")
        elif gated.result("reliability").data.empty:
            st.info("None of these runs was scored, so there is no pass^k.")
        else:
            figure(gated, "reliability")
