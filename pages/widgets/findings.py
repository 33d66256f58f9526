"""A run's findings, each with a click to confirm or reject it, and the tally of those clicks."""

from collections.abc import Callable, Sequence

import streamlit as st

from atlas_core.errors import UsageError
from atlas_core.records import Label, Run
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.lists import estimate
from pages.widgets.markup import Html, badge, show, table, tag
from pages.widgets.transcript import step_anchor

_FINDINGS_A_PAGE = 20


def reviewer_name(view: View, placeholder: str, width: int = 260) -> str | None:
    """Asks for it. None until there is one that may be used."""
    typed = url.text("Your name", "reviewer", placeholder=placeholder, width=width, max_chars=80)
    try:
        return view.lookup(view.atlas.review.reviewer, typed) if typed.strip() else None
    except UsageError as error:
        st.warning(markdown_text(str(error)))
        return None


def _vote_buttons(view: View, run: Run, label: Label, reviewer: str, mine: bool | None) -> None:
    with st.container(horizontal=True):
        for confirmed, asked, given in ((True, "Confirm", "Confirmed"), (False, "Reject", "Rejected")):
            chosen, key = mine is confirmed, f"{asked} {label.labeller} {label.finding_id}"
            if st.button(given if chosen else asked, key, type="primary" if chosen else "secondary"):
                view.atlas.review.confirm(reviewer, run.run_id, label, None if chosen else confirmed)
                st.rerun()


def show_findings(view: View, run: Run, labels: Sequence[Label], describe: Callable[[Label], Html]) -> None:
    if not labels:
        show(tag("p", "None." if run.checks else "Not checked: no labeller has looked at this run."))
        return
    reviewer = None
    if view.atlas.database.read_only:
        st.caption("This dashboard only reads, so findings cannot be confirmed here.")
    elif run.messages:
        reviewer = reviewer_name(view, "To confirm or reject findings")
    votes = view.lookup(view.atlas.review.votes, run.run_id)
    start = (url.page_number("findings", -(-len(labels) // _FINDINGS_A_PAGE)) - 1) * _FINDINGS_A_PAGE
    for label in labels[start : start + _FINDINGS_A_PAGE]:
        cast = votes.get((label.labeller, label.finding_id), {})
        place = step_anchor(run, label.step) if label.step else "The run as a whole"
        said = [badge(f"{'confirmed' if yes else 'rejected'} by {name}") for name, yes in cast.items()]
        show(place, " ", *said, describe(label))
        if reviewer and reviewer != label.labeller:
            _vote_buttons(view, run, label, reviewer, cast.get(reviewer))
    if votes:
        show_tally(view.unfiltered())


def show_tally(view: View) -> None:
    tally = view.query(view.atlas.review.tally)
    if tally.empty:
        return
    rows = [
        [
            row.labeller + " (synthetic runs)" * (row.origin == "synthetic"),
            row.reviewer,
            estimate(row.rate, row.low, row.high, f"{row.confirmed:,} of {counted(row.n, 'finding')}"),
        ]
        for row in tally.itertuples()
    ]
    warning = "People chose these findings. They are no random sample, and feed neither agreement nor corrected rates."
    show(
        tag("h4", "Confirmed so far"),
        table(["Labeller", "Reviewer", "Confirmed"], rows),
        tag("p", warning, css="quiet"),
    )
