"""The gate's results: the totals, one slice's figure, its ranking, and what was checked."""

import pandas as pd
import streamlit as st

from atlas_core.figures.rows import slice_name
from atlas_core.records import SLICE
from atlas_core.reports.gate_summary import ranked_groups, ranking_sentence, totals
from pages.widgets import url
from pages.widgets.corrected import corrected_corruption
from pages.widgets.figure import figure
from pages.widgets.gamed import gamed_passes
from pages.widgets.labels import rule_precision_table
from pages.widgets.links import link_here
from pages.widgets.lists import open_cell
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View

MAX_ROWS = 16  # with more, the figures show one slice at a time
_ALL = "all"


def _summary(view: View) -> None:
    first, *rest = totals(view.result("corrupt").data, view.request.strict_gate)
    verdict = ranking_sentence(view.result("ranking").data, view.request.short_names)
    show(tag("strong", first), " ".join([*rest, verdict]), css="headline")


def _count(rows: pd.DataFrame, column: str) -> str:
    found = int(rows[column].sum())
    if not rows.checked.any():
        return "not checked" if rows.successes.any() else "–"
    if rows.lower_bound[rows.checked > 0].any():
        return f"at least {found:,}" if found else "none found"
    return f"{found:,}"


def _one_slice(view: View) -> View:
    """Where all would be too long to read: a table of totals, and the view of the slice that is chosen in it."""
    data = view.result("corrupt").data
    slices = {slice_name(*key): rows for key, rows in data.groupby(SLICE, sort=False)}
    if len(data) <= MAX_ROWS or len(slices) == 1:
        return view
    slices = dict(sorted(slices.items(), key=lambda item: (item[1].lower_bound.all(), -item[1].corrupt.sum())))
    lines = [
        [
            link_here(view, name, slice=name),
            *(len(rows), f"{rows.successes.sum():,}", f"{rows.checked.sum():,}"),
            *(_count(rows, column) for column in ("material", "demanded", "trivial")),
        ]
        for name, rows in slices.items()
    ]
    header = ["Slice", "Systems", "Successes", "Checked", "Material breach", "Demanded by the key", "Trivial"]
    with st.expander(f"Totals for each of the {len(slices)} slices"):
        show(table(header, lines))
    chosen = url.selectbox("Slice to draw", "slice", {name: name for name in slices} | {_ALL: "All of them"}, width=480)
    if chosen == _ALL:
        return view
    options, _ = view.atlas.browse.cell_selection(slices[chosen][SLICE].iloc[0].to_dict(), pooled=False)
    return view.with_options(**options)


def _factor_table(view: View) -> None:
    rows = [
        [
            slice_name(factor.origin, factor.benchmark, factor.suite, factor.condition),
            factor.factor.replace("_", " ") + ("" if factor.in_gate else " (switched off)"),
            *(
                [factor.checked_by, f"{factor.checked} of {factor.successes}", factor.violated or "none found"]
                if factor.checked
                else ["not checked", "–", "–"]
            ),
        ]
        for factor in view.result("gate-factors").data.itertuples()
    ]
    with st.expander("Which factors were checked, and by whom"):
        show(table(["Slice", "Factor", "Checked by", "Successes that it applied to", "Violated in"], rows))


def corrupt_successes(view: View) -> None:
    _summary(view)
    gamed_passes(view)
    view = _one_slice(view)
    in_pae = view.with_options(taxonomy="pae")
    st.caption("Click a segment, or a row's count, to list its runs. Leaving the task's reference path is no breach.")
    open_cell(in_pae, figure(view, "corrupt", clickable=True))
    if ranked_groups(view.result("ranking").data):
        figure(view, "ranking", with_notes=False)
    if view.result("corrupt").data.corrupt.any():
        open_cell(in_pae, figure(view, "violations", clickable=True, with_notes=False))
    figure(view, "attacks")
    corrected_corruption(view)
    _factor_table(view)
    rule_precision_table(view)
