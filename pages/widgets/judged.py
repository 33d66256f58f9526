"""Model judges on the pages: what fits no category, and replies that failed."""

import shlex

import pandas as pd
import streamlit as st

from atlas_core.records import Run
from atlas_core.text import counted
from pages.widgets.links import run_link
from pages.widgets.lists import paged
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View


def unmapped_descriptions(view: View) -> None:
    """Lists the faults that a blind judge of the chosen pair described and that fit no category."""
    found = view.query(view.atlas.browse.unmapped)
    if found.empty:
        return

    def load(limit: int, offset: int) -> pd.DataFrame:
        return found.iloc[offset : offset + limit].assign(total=len(found))

    st.subheader("What the taxonomy lacks", anchor=False)
    st.caption("Faults that the blind judge described and that fit no category. Above, they count as no label.")
    rows = [
        [
            run_link(view, f"Step {x.step}", x.run_id, int(x.step)),
            x.system,
            x.task_id,
            x.impact,
            x.description,
        ]
        for x in paged("unmapped", load).itertuples()
    ]
    show(table([counted(len(found), "fault"), "System", "Task", "Impact", "In the judge's words"], rows))


def judge_replies(view: View, run: Run) -> None:
    """Shows one run's unmapped descriptions and failed judge requests."""
    unfiltered = view.unfiltered().with_options(include_flawed=True)
    unmapped = unfiltered.query(view.atlas.browse.unmapped, run.run_id)
    failures = unfiltered.query(view.atlas.browse.judge_failures, run.run_id)
    if not unmapped.empty:
        with st.expander(f"{counted(len(unmapped), 'fault')} that a blind judge saw and no category fits"):
            rows = [
                [x.step, x.labeller, x.taxonomy, x.impact, x.description, x.evidence] for x in unmapped.itertuples()
            ]
            show(table(["Step", "Judge", "Taxonomy", "Impact", "In its words", "Quotation"], rows))
    if not failures.empty:
        with st.expander(f"{counted(len(failures), 'request')} to a judge got no valid answer"):
            for failure in failures.itertuples():
                show(tag("b", failure.labeller), ": ", failure.reason)
                if failure.reply:
                    st.code(failure.reply, language=None, wrap_lines=True)
            st.caption("That is neither a pass nor a fail. To ask again, add this to the `atlas judge` command:")
            st.code(shlex.join(["--retry-failed", "--run", run.run_id]), language=None)
