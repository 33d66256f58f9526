"""What an uploaded procedure would find, before it is stored."""

import pandas as pd
import streamlit as st

from atlas_core.errors import InputError, UsageError
from atlas_core.text import counted
from pages.widgets.links import run_link
from pages.widgets.log_text import printable
from pages.widgets.markup import show, table, tag
from pages.widgets.messages import show_error
from pages.widgets.view import View

_HITS_LISTED = 10  # of each clause


def show_trial(view: View, name: str, content: bytes) -> None:
    try:
        with st.spinner("Trying", show_time=True):
            trial = view.atlas.try_procedure(name, content)
    except (InputError, UsageError) as error:
        show_error(error)
        return
    found = f"Tried on {counted(trial.runs, 'run')}: {counted(len(trial.hits), 'hit')}."
    show(tag("strong", found), "Nothing was stored.", css="headline")
    if not trial.clauses.empty:
        counts = trial.clauses.drop(columns="why_not_checked")
        header = [column.replace("_", " ").capitalize() for column in counts]
        show(table(header, counts.itertuples(index=False)))
    for line in (*trial.doubts, *trial.unconfirmed):
        show(printable(line), css="quiet")
    rows = []
    for hit in trial.hits.groupby("clause").head(_HITS_LISTED).itertuples():
        step = None if pd.isna(hit.step) else int(hit.step)
        place = run_link(view, f"Step {step}" if step else "The answer key", hit.run_id, step)
        rows.append([hit.clause, hit.task_id, hit.outcome, place, printable(hit.evidence)])
    if rows:
        show(table(["Clause", "Task", "Outcome", "Open", "Evidence"], rows))
    if len(rows) < len(trial.hits):
        st.caption(f"These are the first {_HITS_LISTED} hits of each clause.")
