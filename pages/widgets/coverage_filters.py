"""The Coverage page's own sidebar: which work, and which suite of benchmarks."""

import streamlit as st

from atlas_core.reports.formats import markdown_text
from pages.widgets import url
from pages.widgets.data import View

_INVENTORIES = {"working": "Working (editable)", "published": "Published 12 units", "wider": "Published wider audit"}


def choose_inventory(view: View) -> View:
    sets, names = view.lookup(view.atlas.coverage.operation_sets), view.lookup(view.atlas.coverage.inventories)
    with st.sidebar:
        operations = url.one("Operations", "operations", sets)
        inventory = url.one("Inventory", "inventory", {name: _INVENTORIES.get(name, name) for name in names})
    with st.container():
        for name, noun, shown in (("operations", "operation set", operations), ("inventory", "inventory", inventory)):
            if (asked := url.first(name)) not in (None, shown):
                st.warning(markdown_text(f"There is no {noun} {asked!r}, so this is {shown}. Choose in the sidebar."))
                url.write(name, [])
    return view.asking(operations=operations, inventory=inventory)


def choose_work(view: View) -> View:
    view = choose_inventory(view)
    offered = view.lookup(view.atlas.coverage.corpora, view.request.operations)
    with st.sidebar:
        view = view.asking(corpus=url.one("Corpus of work", "corpus", offered))
        zones, families = view.query(view.atlas.coverage.zones_and_families)
        if zones:
            why = "From 1, little preparation, to 5, extensive. Knowledge work is 3 to 5."
            view = view.asking(job_zone=url.many("Job zone", "job_zone", zones, placeholder="3 to 5", help=why))
        if families:
            view = view.asking(family=url.many("Occupation family", "family", families, placeholder="All"))
    return view


def choose_suite(view: View) -> View:
    view = choose_work(view)
    listed, spare = view.query(view.atlas.coverage.benchmarks)
    with st.sidebar:
        return view.asking(
            benchmark=url.many("Only these benchmarks", "inventory_benchmark", listed, placeholder="All"),
            drop=url.many("Drop", "drop", listed, placeholder="None"),
            add=url.many("Add from another inventory", "add", spare, placeholder="None"),
        )
