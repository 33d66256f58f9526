"""The Divergence page's sections on a reference, and on all labellers."""

import pandas as pd
import streamlit as st

from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.figure import figure
from pages.widgets.links import go
from pages.widgets.lists import estimate
from pages.widgets.markup import show, tag
from pages.widgets.view import View


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    interval = "too few tasks" if pd.isna(low) else f"{low:.{digits}f} to {high:.{digits}f}"
    return "undefined" if pd.isna(value) else f"{value:.{digits}f} ({interval})"


def undefined_reasons(note: str) -> str:
    """Why a coefficient is undefined, or necessarily 0."""
    return "".join(f" {part.capitalize()}." for part in note.split("; ") if ":" in part)


def _aware_against_blind(view: View) -> None:
    reference = view.request.reference
    pairs = [pair for pair in view.query(view.atlas.browse.aware_and_blind) if reference not in pair]
    if not pairs:
        return
    st.subheader("Aware against blind", anchor=False)
    names = {f"{a} against {b}": (a, b) for a, b in pairs}
    a, b = names[url.selectbox("Pair", "drop", list(names), width=520)] if len(pairs) > 1 else pairs[0]
    view = view.with_options(a=a, b=b)
    for row in view.result("aware-blind-drop").data.itertuples():
        if row.n:
            points = with_interval(row.drop_points, row.drop_points_low, row.drop_points_high, 1)
            show(tag("strong", f"Drop in accuracy without the taxonomy, in points: {points}."), css="headline")
            figure(view, "aware-blind-drop")
        else:
            show(f"{reference} answered nothing that both {a} and {b} did.", css="quiet")


def against_reference(view: View) -> None:
    view = view.with_options(
        reference=url.selectbox("Reference", "reference", view.query(view.atlas.browse.comparable_labellers), width=260)
    )
    ranked = view.result("agreement").data
    if ranked.empty:
        st.info("No other labeller answered what this one did.")
        return
    best = next(ranked.itertuples())
    show(
        tag("strong", f"Closest to {best.reference}: {best.labeller}."),
        f"On {counted(best.n, best.unit)} they agree on ",
        estimate(best.agreement, best.agreement_low, best.agreement_high),
        f", with kappa {with_interval(best.kappa, best.kappa_low, best.kappa_high)}.{undefined_reasons(best.note)}",
        css="headline",
    )
    figure(view, "agreement")
    st.subheader("By category", anchor=False)
    figure(
        view.with_options(labeller=url.selectbox("Labeller", "of", list(ranked.labeller), width=320)),
        "agreement-by-category",
    )
    _aware_against_blind(view)


def all_labellers(view: View) -> None:
    chosen = url.multiselect(
        "Labellers", "labeller", view.query(view.atlas.browse.comparable_labellers), placeholder="All"
    )
    if len(chosen) == 1:
        st.info("Choose at least two labellers, or none for all.")
        return
    view = view.with_options(labeller=chosen)
    if view.result("agreement-alpha").data.empty:
        st.info("No two of these labellers answered the same thing.")
        return
    for row in view.result("agreement-alpha").data.itertuples():
        show(
            tag("strong", f"Krippendorff's alpha is {with_interval(row.alpha, row.alpha_low, row.alpha_high)}."),
            f"Over {row.labellers} labellers and {counted(row.n, row.unit)}.{undefined_reasons(row.note)}",
            css="headline",
        )
    if pair := figure(view, "agreement-matrix", clickable=True):
        unit = view.result("agreement-matrix").data.unit.iloc[0]  # the two alone might be compared by another
        go(view, "Divergence", section="pair", a=pair["a"], b=pair["b"], unit=unit, labeller=None)
    st.caption("Click a cell to compare those two.")
    figure(view, "agreement-alpha")
