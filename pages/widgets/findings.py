"""A run's findings, each with a click to confirm or reject it, and the tally of those clicks."""

import math
from collections.abc import Callable, Sequence

import streamlit as st

from atlas_core.records import Label, Run
from atlas_core.taxonomy import ARFT_TAXONOMY, holds_findings
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.lists import estimate
from pages.widgets.markup import Html, badge, show, table, tag
from pages.widgets.reviewer import reviewer_name
from pages.widgets.transcript import step_linker
from pages.widgets.view import View

_FINDINGS_PER_PAGE = 20
_LIST_HEIGHT = 380  # pixels


def _vote_buttons(view: View, run: Run, label: Label, reviewer: str | None, own_vote: bool | None) -> None:
    """Each button sets the vote and keeps its place, so that a second click changes nothing."""
    buttons: list[tuple[bool | None, str, str]] = [(True, "Confirm", "Confirmed"), (False, "Reject", "Rejected")]
    if own_vote is not None:
        buttons.append((None, "Take back", ""))
    pressed = []
    with st.container(horizontal=True, gap="xsmall"):
        for vote, verb, participle in buttons:
            chosen, key = own_vote is vote, f"{verb} {run.run_id} {label.labeller} {label.finding_id}"
            if st.button(participle if chosen else verb, key, type="primary" if chosen else "secondary", width=104):
                pressed.append(vote)
    if pressed and reviewer:
        view.atlas.review.confirm(reviewer, run.run_id, label, pressed[0])
        st.rerun()
    elif pressed:
        st.warning("Not saved. Give your name under the findings, then click again.")


def _gravest_first(label: Label) -> tuple[bool, ...]:
    """ARFT's labels have no step to order them: hits come before partials, and a judge's before a hint."""
    arft = label.taxonomy == ARFT_TAXONOMY
    return label.impact == "benign", not arft, arft and label.impact != "critical", arft and label.labeller == "hints"


def show_findings(view: View, run: Run, labels: Sequence[Label], describe: Callable[..., Html]) -> None:
    for name, note in view.lookup(view.atlas.review.notes, run.run_id):
        show(tag("b", f"Note by {name}: "), note, css="words")
    findings = [label for label in labels if holds_findings(label.taxonomy)]
    others = [label for label in labels if not holds_findings(label.taxonomy)]  # answers, matches, whose fault
    if not findings:
        why = "an errored run is not counted against the agent" if run.outcome == "error" else "no labeller has read it"
        checked = any(holds_findings(check.taxonomy) for check in run.checks)
        show(tag("div", "None found." if checked else f"Not checked: {why}."))
    if not labels:
        return
    reviewer, link = None, step_linker(view)
    listed = st.container(
        height=_LIST_HEIGHT if len(labels) > 3 else "content", border=False, gap="xsmall", key="findings"
    )
    if view.atlas.read_only:
        st.caption("This dashboard only reads, so findings cannot be confirmed here.")
    elif run.messages:
        with st.container(key="voter"):
            reviewer = reviewer_name(view, "To confirm or reject findings")
    votes = view.lookup(view.atlas.review.votes, run.run_id)
    start = (url.page_number("findings", math.ceil(len(labels) / _FINDINGS_PER_PAGE)) - 1) * _FINDINGS_PER_PAGE
    harmful_first = sorted(findings, key=_gravest_first)
    for place, label in enumerate([*harmful_first, *others][start : start + _FINDINGS_PER_PAGE], start):
        votes_on_label = votes.get((label.labeller, label.finding_id), {})
        anchor = link(f"Step {label.step}", label.step) if label.step else "The run as a whole"
        badges = [badge(f"{'confirmed' if yes else 'rejected'} by {name}") for name, yes in votes_on_label.items()]
        with listed:
            if place == max(len(findings), start):
                show(tag("h4", "Other labels"), css="verdict")
            show(describe(label, tag("b", anchor, " "), *badges))
            if run.messages and not view.atlas.read_only and reviewer != label.labeller:
                _vote_buttons(view, run, label, reviewer, votes_on_label.get(reviewer or ""))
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
