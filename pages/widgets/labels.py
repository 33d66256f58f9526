"""Choosing whose labels to show, and in which taxonomy."""

import streamlit as st

from atlas_core.taxonomy import ARFT_TAXONOMY
from pages.widgets import url
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View


def choose_labeller(view: View, best: bool = False) -> View:
    """Offers the labellers that checked any selected run. It opens on the rules, or on a heatmap's `best` labeller."""
    browse = view.atlas.browse
    taxonomies = list(view.lookup(browse.taxonomies))
    first, opening = view.query(browse.default_labels)
    offered = {name: name for name in view.query(browse.labellers_in_use).labeller} or {first: first}
    if best:
        opening = asked if (asked := url.first("taxonomy")) in taxonomies else opening
        among = "all" if (among := url.first("among")) not in ("failed", "successful") else among
        names = set(view.with_options(taxonomy=opening, among=among).query(browse.best_labellers).labeller)
        first = names.pop() if len(names) == 1 else ""
        offered = offered if first else {"": "Best for each slice"} | offered
    labeller = url.selectbox("Labeller", "labeller", offered, first, width=220)
    default = opening if labeller == first else view.query(browse.default_labels, labeller)[1]
    taxonomy = url.selectbox("Taxonomy", "taxonomy", taxonomies, default, width=165)
    return view.with_options(labeller=labeller or (), taxonomy=taxonomy)


def explain_categories(view: View) -> None:
    name = view.request.taxonomy or view.query(view.atlas.browse.default_taxonomy)
    taxonomy = view.lookup(view.atlas.browse.taxonomies)[name]
    with st.expander("What the categories mean"):
        coded = name == ARFT_TAXONOMY  # its figure and its paper go by the codes
        rows = [(f"{c.code} {c.name}" if coded else c.name, c.definition) for c in taxonomy.categories]
        show(table(["Category", "Definition"], rows), tag("p", f"Source: {taxonomy.source}.", css="quiet"))


def rule_precision_table(view: View) -> None:
    rows = [
        [f"{r.rule} (a hint)" if r.hint else r.rule, r.summary, r.categories, r.precision or "–", r.on_successes or "–"]
        for r in view.lookup(view.atlas.browse.rule_precision).itertuples()
    ]
    with st.expander("How much each labeller finds, and how often it is right"):
        measured = view.lookup(view.atlas.browse.labeller_accuracy)
        show(table(["Labeller", "Runs", "Recall", "Precision", "Measured"], measured.to_numpy().tolist()))
        st.caption(
            "Precision is the share of a rule's random hits on published runs that a model, reading the whole run, "
            "found right, with its 95% interval. A dash means not measured. "
            "Such a rule stays out of the gate. So do hints, which also stay out of the default heatmap."
        )
        show(table(["Rule", "What it finds", "Categories", "Precision", "On successful runs"], rows))
