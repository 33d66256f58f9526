"""A question's stored answers: their share by system, each with its quotation, and how far people agree."""

from typing import Any

import pandas as pd
import streamlit as st

from atlas_core.question import Question
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.corrected import corrected_signatures
from pages.widgets.figure import figure
from pages.widgets.judging import AMONG, filters_of
from pages.widgets.links import link, run_link
from pages.widgets.lists import PAGE_SIZE, open_cell, paged
from pages.widgets.log_text import printable
from pages.widgets.markup import badge, show, table, tag
from pages.widgets.messages import for_page
from pages.widgets.reviewer import reviewer_name
from pages.widgets.view import View

_PER_PAGE = 6
_OUTCOMES = {"failed": "failure", "successful": "success"}


def _vote(view: View, name: str, row: Any, reviewer: str | None) -> None:
    """`row.people` is the reviewer's own answer."""
    own = None if not reviewer or pd.isna(row.people) else row.people == row.answer
    buttons: list[tuple[bool | None, str, str]] = [(True, "Confirm", "Confirmed"), (False, "Reject", "Rejected")]
    for agrees, verb, participle in buttons + ([] if own is None else [(None, "Take back", "")]):
        label, key = participle if own is agrees else verb, f"{verb} {row.run_id}"
        kind: Any = "primary" if own is agrees else "secondary"
        if st.button(label, key, type=kind, disabled=not reviewer, width=104) and reviewer:
            yes = None if agrees is None else agrees == (row.answer == "yes")
            view.atlas.questions.answer(name, reviewer, row.run_id, yes)
            st.rerun()


def _answer_list(view: View, name: str, labeller: str) -> None:
    st.subheader("The answers", anchor=False)
    st.caption("Yes and no take turns, in a random order: checking only the yeses would hide what the model misses.")
    reviewer = None
    if not view.atlas.read_only:
        with st.container(key="voter"):
            reviewer = reviewer_name(view, "To confirm or reject answers")
    chosen = (name, labeller, reviewer or "")
    answers = view.cached(("answers", chosen), lambda: view.atlas.questions.answers(*chosen, **filters_of(view)))
    if view.request.among in _OUTCOMES:
        answers = answers[answers.outcome == _OUTCOMES[view.request.among]]
    answers = answers.assign(total=len(answers))
    with st.container(key="findings", gap="xsmall"):
        for row in paged("page", lambda limit, offset: answers.iloc[offset : offset + limit], _PER_PAGE).itertuples():
            step = None if pd.isna(row.step) else int(row.step)
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                show(
                    badge(row.answer.capitalize(), "done" if row.answer == "yes" else ""),
                    tag("b", run_link(view, f"Step {step}" if step else "Open the run", row.run_id, step), " "),
                    None if reviewer or pd.isna(row.people) else badge(f"people: {row.people}"),
                    printable(row.explanation),
                    None if pd.isna(row.quote) else tag("q", printable(row.quote)),
                    tag("div", f"{row.system}, task {row.task_id}, {row.outcome}", css="quiet"),
                    css="answer",
                )
                if not view.atlas.read_only:
                    with st.container(horizontal=True, gap="xsmall", width=330):  # a second click hits the same button
                        _vote(view, name, row, reviewer)


def _failures(view: View) -> None:
    failures = view.query(view.atlas.browse.judge_failures)
    failures = failures[failures.labeller.isin(view.request.labeller)]
    if not failures.empty:
        with st.expander(f"{counted(len(failures), 'request')} got no valid answer, which is neither yes nor no"):
            rows = [
                [run_link(view, "The run and the reply", x.run_id), x.labeller, for_page(x.reason)]
                for x in failures.head(PAGE_SIZE).itertuples()
            ]
            show(table([f"The first {len(rows)}" if len(failures) > len(rows) else "", "Version", "Why"], rows))


def _agreement(versions: pd.DataFrame) -> None:
    st.subheader("Agreement with people", anchor=False)
    if not versions.compared.any():
        st.caption("Once people have confirmed or rejected a few answers, each wording is measured against them here.")
    elif change := versions.change.iloc[-1]:
        show(tag("strong", change), css="headline")
    rows = [
        [
            *(x.labeller, x.question, f"{x.yes:,} of {x.answered:,}", f"{x.failed:,}"),
            f"{x.agreed} of {x.compared}: {x.agreed_yes} of their {x.people_yes} yes, {x.agreed_no} of their "
            f"{x.people_no} no{f'; they differ on {x.disputed} more' if x.disputed else ''}. {x.change}"
            if x.compared
            else "Not compared",
        ]
        for x in versions.itertuples()
    ]
    note = f"On all stored runs, whatever the filters. {versions.attrs['note'] if versions.compared.any() else ''}"
    show(table(["Version", "Wording", "Yes", "Failed checks", "Agrees on"], rows), tag("p", note, css="quiet"))


def show_answers(view: View, question: Question) -> None:
    versions = view.lookup(view.atlas.questions.versions, question.name)
    answered = versions[versions.answered > 0].set_index("labeller")
    if answered.empty:
        _failures(view.with_options(labeller=list(versions.labeller)))
        return
    labeller = answered.sort_values(["version", "answered"]).index[-1]
    if len(answered) > 1:
        labeller = url.selectbox("Version", "labeller", list(answered.index), labeller, width=420)
    among = url.first("among")
    view = view.with_options(labeller=labeller, taxonomy=question.taxonomy, among=among if among in AMONG else "all")
    show(tag("strong", answered.question[labeller]), css="headline")
    open_cell(view, figure(view, "signatures", clickable=True))
    show(
        *("Its column is also in ", link(view, "the heatmap", "Failure signatures"), ", "),
        *(link(view, "Compare", "Compare", among=None), " and ", link(view, "Review", "Review"), "."),
    )
    corrected_signatures(view)
    _answer_list(view, question.name, labeller)
    _failures(view.with_options(labeller=list(versions.labeller)))
    _agreement(versions)
