"""Discovered groups: their sizes by system, and their descriptions. A model wrote all of these words."""

import pandas as pd
import streamlit as st

from atlas_core.api.discovery import Groups
from atlas_core.text import counted
from pages.widgets.links import run_link
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.view import View

_EXAMPLES, _MOST_LISTED = 3, 30  # of a group


def group_table(groups: Groups) -> None:
    by_system = groups.by_system()
    systems = [
        tag("div", system, tag("div", f"{counted(read, 'run')} read", css="quiet"), style="font-size: 0.8rem")
        for system, read in groups.runs_read.items()
    ]
    rows = [
        [
            tag("div", tag("b", row.name), tag("div", row.definition, css="quiet"), style="min-width: 20rem"),
            tag("b", f"{row.descriptions:,}"),
            *(f"{count:,}" if count else tag("span", "0", css="quiet") for count in by_system.loc[row.code]),
        ]
        for row in groups.table().itertuples()
    ]
    show(table(["Group, and its count of descriptions", "All", *systems], rows))


def _listed(view: View, examples: pd.DataFrame) -> Html:
    def place(row: pd.Series) -> Html:
        step = None if pd.isna(row.step) else int(row.step)
        return run_link(view, f"{row.system}, task {row.task_id}{f', step {step}' if step else ''}", row.run_id, step)

    items = [tag("li", row.description, " ", tag("span", place(row), css="quiet")) for _, row in examples.iterrows()]
    return tag("ul", *items, style="margin: 0")


def group_examples(view: View, groups: Groups) -> None:
    st.subheader("In the judge's words", anchor=False)
    sections = []
    for row in groups.table().query("descriptions > 0").itertuples():
        examples = groups.examples(row.code, _MOST_LISTED)
        size = tag("span", f" {counted(row.descriptions, 'description')} in {counted(row.runs, 'run')}", css="quiet")
        sections += [tag("h4", row.name, size), _listed(view, examples[:_EXAMPLES])]
        if len(more := examples[_EXAMPLES:]):
            sections.append(tag("details", tag("summary", counted(len(more), "more run")), _listed(view, more)))
    show(*sections)
