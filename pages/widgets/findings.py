"""A run's findings, each with a click to confirm or reject it, and the tally of those clicks."""

import math
from collections.abc import Callable, Sequence

import streamlit as st

from atlas_core.errors import UsageError
from atlas_core.records import Label, Run
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.lists import estimate
from pages.widgets.markup import Html, badge, show, table, tag
from pages.widgets.transcript import step_link
from pages.widgets.view import View

_FINDINGS_PER_PAGE = 20


def reviewer_name(view: View, placeholder: str, width: int = 260) -> str | None:
    """Shows the name field. Returns None until it holds a valid name."""
    typed = url.text_input("Your name", "reviewer", placeholder=placeholder, width=width, max_chars=80)
    try:
        return view.lookup(view.atlas.review.reviewer, typed) if typed.strip() else None
    except UsageError as error:
        st.warning(markdown_text(str(error)))
        return None


def _vote_buttons(view: View, run: Run, label: Label, reviewer: str, own_vote: bool | None) -> None:
    with st.container(horizontal=True):
        for confirmed, verb, participle in ((True, "Confirm", "Confirmed"), (False, "Reject", "Rejected")):
            chosen, key = own_vote is confirmed, f"{verb} {label.labeller} {label.finding_id}"
            if st.button(participle if chosen else verb, key, type="primary" if chosen else "secondary"):
                view.atlas.review.confirm(reviewer, run.run_id, label, None if chosen else confirmed)
                st.rerun()


def show_findings(view: View, run: Run, labels: Sequence[Label], describe: Callable[[Label], Html]) -> None:
    if not labels:
        show(tag("p", "None." if run.checks else "Not checked: no labeller has checked this run."))
        return
    reviewer = None
    if view.atlas.read_only:
        st.caption("This dashboard only reads, so findings cannot be confirmed here.")
    elif run.messages:
        reviewer = reviewer_name(view, "To confirm or reject findings")
    votes = view.lookup(view.atlas.review.votes, run.run_id)
    start = (url.page_number("findings", math.ceil(len(labels) / _FINDINGS_PER_PAGE)) - 1) * _FINDINGS_PER_PAGE
    for label in labels[start : start + _FINDINGS_PER_PAGE]:
        votes_on_label = votes.get((label.labeller, label.finding_id), {})
        anchor = step_link(view, f"Step {label.step}", label.step) if label.step else "The run as a whole"
        badges = [badge(f"{'confirmed' if yes else 'rejected'} by {name}") for name, yes in votes_on_label.items()]
        show(anchor, " ", *badges, describe(label))
        if reviewer and reviewer != label.labeller:
            _vote_buttons(view, run, label, reviewer, votes_on_label.get(reviewer))
    if votes:
        show_tally(view.unfiltered())


def show_tally(view: View) -> None:
    tally = view.query(view.atlas.review.tally)
    if tally.empty:
        return
    rows = [
        [
            row.labeller + (" (synthetic runs)" if row.origin == "synthetic" else ""),
            row.reviewer,
            estimate(row.rate, row.low, row.high, f"{row.confirmed:,} of {counted(row.n, 'finding')}"),
        ]
        for row in tally.itertuples()
    ]
    warning = "People chose these findings. They are not a random sample, so no agreement or rate uses them."
    show(
        tag("h4", "Confirmed so far"),
        table(["Labeller", "Reviewer", "Confirmed"], rows),
        tag("p", warning, css="quiet"),
    )
