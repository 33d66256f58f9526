"""The Coverage page's own sidebar: which work, and which suite of benchmarks."""

import streamlit as st

from atlas_core.reports.formats import markdown_text
from pages.widgets import url
from pages.widgets.view import View

_INVENTORIES = {"working": "Working (editable)", "published": "Published 12 units", "wider": "Published wider audit"}


def choose_inventory(view: View) -> View:
    sets, names = view.lookup(view.atlas.coverage.operation_sets), view.lookup(view.atlas.coverage.inventories)
    with st.sidebar:
        operations = url.selectbox("Operations", "operations", sets)
        inventory = url.selectbox("Inventory", "inventory", {name: _INVENTORIES.get(name, name) for name in names})
    with st.container():
        for name, noun, shown in (("operations", "operation set", operations), ("inventory", "inventory", inventory)):
            if (requested := url.first(name)) not in (None, shown):
                st.warning(
                    markdown_text(f"There is no {noun} {requested!r}, so this is {shown}. Choose in the sidebar.")
                )
                url.write(name, [])
    return view.with_options(operations=operations, inventory=inventory)


def choose_work(view: View) -> View:
    view = choose_inventory(view)
    offered = view.lookup(view.atlas.coverage.corpora, view.request.operations)
    with st.sidebar:
        view = view.with_options(corpus=url.selectbox("Corpus of work", "corpus", offered))
        zones, families = view.query(view.atlas.coverage.zones_and_families)
        if zones:
            help_text = "From 1, little preparation, to 5, extensive. Knowledge work is 3 to 5."
            view = view.with_options(
                job_zone=url.multiselect("Job zone", "job_zone", zones, placeholder="3 to 5", help=help_text)
            )
        if families:
            view = view.with_options(family=url.multiselect("Occupation family", "family", families, placeholder="All"))
    return view


def choose_suite(view: View) -> View:
    view = choose_work(view)
    included, others = view.query(view.atlas.coverage.benchmarks)
    with st.sidebar:
        return view.with_options(
            benchmark=url.multiselect("Only these benchmarks", "inventory_benchmark", included, placeholder="All"),
            drop=url.multiselect("Drop", "drop", included, placeholder="None"),
            add=url.multiselect("Add from another inventory", "add", others, placeholder="None"),
        )
