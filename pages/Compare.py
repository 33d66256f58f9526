from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from atlas_core.records import Run
from atlas_core.reports.comparison import pair_name
from atlas_core.reports.summaries import comparison_summary
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.fetching import offer_transcripts
from pages.widgets.figure import figure
from pages.widgets.labels import choose_labeller
from pages.widgets.layout import has_runs, has_scores, page
from pages.widgets.links import link_here, run_link
from pages.widgets.lists import open_cell, paged
from pages.widgets.markup import badge, show, table, tag
from pages.widgets.run import describer
from pages.widgets.transcript import show_transcript, step_linker
from pages.widgets.verdict import failure_mode, folded_evidence
from pages.widgets.view import View


def choose_sides(view: View) -> View:
    named = view.query(view.atlas.browse.sides)
    choices = {
        name: side.name if side.kind == "system" else f"{side.kind.capitalize()}: {side.name}"
        for name, side in named.items()
    }
    with st.container(horizontal=True):
        default, _ = view.query(view.atlas.browse.closest_pair) or (None, None)
        baseline = url.selectbox("Baseline", "baseline", choices, default)
        partner = (view.query(view.atlas.browse.closest_pair, baseline) or (baseline, baseline))[1]
        help_text = "Choose the baseline again to compare two halves of its trials, which shows what chance alone does."
        candidate = url.selectbox("Candidate", "candidate", choices, partner, help=help_text)
        selected = choose_labeller(view).with_options(baseline=baseline, candidate=candidate, rename=url.read("rename"))
    # Naming the rules would take the benchmark's own verdicts out of the gate.
    return selected.with_options(labeller=()) if selected.request.labeller == ("rules",) else selected


def verdicts(view: View) -> None:
    summary = comparison_summary(view.result("compare"))
    show(
        *(
            tag("div", tag("strong", verdict), numbers, tag("div", where, css="quiet"))
            for verdict, numbers, where in summary.success
        ),
        *(tag("div", line) for line in summary.other_measures),
        *(tag("div", tag("b", warning)) for warning in summary.warnings),
        css="headline",
    )


def flip_row(view: View, flip: Any, show_slice: bool) -> list[object]:
    task = flip.task_id if pd.isna(flip.variant) else f"{flip.task_id} with {flip.variant}"
    chosen = {name: getattr(view.request, name) for name in ("baseline", "candidate", "labeller", "taxonomy")}
    return [
        tag("div", task, tag("div", pair_name(flip), css="quiet") if show_slice else None),
        badge(flip.change, "failure" if flip.difference < 0 else "success"),
        f"{flip.baseline_successes} of {flip.baseline_runs}",
        f"{flip.candidate_successes} of {flip.candidate_runs}",
        link_here(view, "Side by side", left=flip.baseline_run, right=flip.candidate_run, **chosen),
    ]


def flipped_tasks(view: View) -> None:
    st.subheader("Tasks that flipped", anchor=False)
    flips = paged("page", lambda limit, offset: view.query(view.atlas.browse.flips, limit, offset))
    if flips.empty:
        st.caption("None: no shared task was passed more often by one side.")
        return
    st.caption("The largest changes first. A single flip is often chance; the intervals above allow for that.")
    show_slice = view.request.pool_suites or comparison_summary(view.result("compare")).comparisons > 1
    header = [counted(flips.total.iloc[0], "task"), "Change", "Baseline passed", "Candidate passed", "Runs"]
    show(table(header, [flip_row(view, flip, show_slice) for flip in flips.itertuples()]))


def one_side(view: View, role: str, run: Run, step: int | None, places: Sequence[DeltaGenerator]) -> None:
    """The verdict and the transcript each have their place, so that both transcripts start at one height."""
    parameter = f"{role.lower()}_step"
    step = min(url.requested_page(parameter) if url.first(parameter) else step or 1, len(run.steps)) or None
    trial = "" if run.trial is None else f", trial {run.trial}"
    job = f", job {run.job.name}" if run.job and run.job.name else ""
    name = tag("b", f"{role}: {run.model}"), f" ({run.agent}){job}{trial} ", badge(run.outcome, run.outcome)
    with places[0]:
        evidence = folded_evidence(view, run, step_linker(view, parameter))
        show(tag("div", *name, run_link(view, "Open", run.run_id, step)), failure_mode(run), *evidence, css="verdict")
    labeller, taxonomy = (*view.request.labeller, "rules")[0], view.request.taxonomy
    chosen = (x for x in run.labels if x.labeller == labeller and taxonomy in ("", x.taxonomy))
    labels = view.atlas.browse.findings(chosen, taxonomy)
    with places[1]:
        if run.steps or run.messages:
            show_transcript(view, run, labels, describer(view, labels), step, parameter)
        else:
            st.caption("This run has neither a transcript nor steps.")


def side_by_side(view: View, baseline: Run, candidate: Run) -> None:
    difference = view.atlas.browse.first_difference(baseline, candidate)
    title = f"Task {baseline.task_id}" + (f": they part at step {difference.step}" if difference.step else "")
    show(link_here(view, "← Back to the comparison", left=None, right=None, baseline_step=None, candidate_step=None))
    show(tag("strong", title), difference.reason, css="headline")
    if not view.atlas.read_only:
        offer_transcripts(view, [run.source for run in (baseline, candidate) if not run.messages], whole_sources=False)
    sides = zip(("Baseline", "Candidate"), (baseline, candidate), st.columns(2), st.columns(2), strict=True)
    for role, run, *places in sides:
        one_side(view, role, run, difference.step, places)


with page("Compare", "Whether two systems, collections or jobs really differ, on the tasks that they share.") as view:
    if (left := url.first("left")) and (right := url.first("right")):
        labelled = view.with_options(labeller=url.first("labeller"), taxonomy=url.first("taxonomy"))
        side_by_side(labelled, view.atlas.run(left), view.atlas.run(right))
    elif has_runs(view):
        view = choose_sides(view)
        verdicts(view)
        figure(view, "compare")
        if has_scores(view, "failure mode, and no task that flipped"):
            open_cell(view, figure(view, "failure-modes", clickable=True))
            flipped_tasks(view)
