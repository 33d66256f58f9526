"""One run: its verdict first, then its transcript."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import streamlit as st

from atlas_core.figures.rows import slice_name
from atlas_core.procedure import DEFAULT_PROCEDURE
from atlas_core.records import Label, Run
from atlas_core.request import BREACHES
from atlas_core.taxonomy import ARFT_TAXONOMY, FAULT_TAXONOMY, fault_taxonomy
from atlas_core.text import counted, percent
from pages.widgets import url
from pages.widgets.excerpt import excerpt_control
from pages.widgets.fetching import offer_transcripts
from pages.widgets.findings import show_findings
from pages.widgets.judged import judge_replies
from pages.widgets.log_text import printable, shortened
from pages.widgets.markup import Html, badge, show, tag
from pages.widgets.research import analysis, show_mismatches, without_mismatch
from pages.widgets.transcript import show_transcript, step_linker
from pages.widgets.verdict import expected_actions, failure_mode, grader_output, patches, summary_of, tests
from pages.widgets.view import View


def _heading(view: View, run: Run) -> None:
    summary = summary_of(view, run)
    succeeded, steps = summary.successful_steps, summary.known_steps
    facts = [
        slice_name(run.origin, run.benchmark, run.suite, run.condition),
        f"agent {run.agent}",
        f"job {run.job.name}" if run.job and run.job.name else None,
        run.variant,
        None if run.trial is None else f"trial {run.trial}",
        None if run.score is None else f"score {run.score:g}",
        run.outcome_from and f"outcome from {PurePath(run.outcome_from).name}",
        run.termination and f"ended by {run.termination}",
        run.simulator and f"user simulated by {run.simulator}",
    ]
    corrupt = None
    if (breach := summary.breach) and run.outcome == "success":
        kind, css = ("corrupt", "wrong") if breach.kind == "material" else (BREACHES[breach.kind].lower(), "unscored")
        corrupt = badge(f"{kind}: {', '.join(breach.factors)}", css)
        facts.append(f"breach found by {' and '.join(breach.labellers)}")
    share = (
        f"{succeeded:,} of {counted(steps, 'step')} succeeded ({percent(succeeded / steps)})" if steps else "No steps"
    )
    if steps and all(str(step.outcome) == "unknown" for step in run.steps):
        share = f"{counted(steps, 'step')}, of unknown outcome"
    if run.research and run.research.log_unsplit:
        share = "Not split into steps"
    faults = {category.code: category.name for category in fault_taxonomy().categories}
    blamed = (label for label in run.labels if label.taxonomy == FAULT_TAXONOMY and label.code in faults)
    show(
        tag("strong", f"{run.model}, task {run.task_id} ", badge(run.outcome, run.outcome), corrupt),
        failure_mode(run),
        *(tag("div", f"By {label.labeller}: ", tag("b", f"{faults[label.code].lower()}.")) for label in blamed),
        shortened(f"Error: {error}", "words", 2) if (error := run.details.get("error")) else None,
        tag("span", " · ".join(filter(None, [share, *facts])), css="quiet"),
        css="headline",
    )


def describer(view: View, labels: Sequence[Label]) -> Callable[..., Html]:
    """Returns a function that renders one of these labels, after any further markup that it is given."""
    taxonomies = view.lookup(view.atlas.browse.taxonomies).values()
    names = {(t.name, c.code): c.name for t in taxonomies for c in t.categories}
    first = view.atlas.browse.first_mistake([label for label in labels if label.taxonomy != ARFT_TAXONOMY])
    precision = view.lookup(view.atlas.browse.rule_precision).set_index("rule").precision
    judges = {name for name, labeller in view.lookup(view.atlas.browse.labellers).items() if labeller.kind == "judge"}

    def describe(label: Label, *lead: Html) -> Html:
        hint = label.labeller == "hints"
        trust = None
        if label.rule and label.labeller in ("rules", "hints"):
            measured = precision.get(label.rule)
            trust = f"precision {measured}, model-labelled" if measured else "precision not measured"
        elif label.labeller in judges:
            trust = "a model's opinion" if label.taxonomy == FAULT_TAXONOMY else "model-labelled"
        return tag(
            "div",
            *lead,
            badge(
                names.get((label.taxonomy, label.code), label.code),
                "" if hint or label.fault == "task" else label.impact or "",
            ),
            badge("decisive step") if label.taxonomy == FAULT_TAXONOMY and label.step else None,
            badge("only a hint") if hint else None,
            badge("the answer key demands this") if label.fault == "task" else None,
            badge("likely first mistake") if label is first and label.impact != "benign" else None,
            printable(label.explanation),
            tag("q", printable(label.evidence)) if label.evidence else None,
            tag("div", " · ".join(filter(None, [label.labeller, label.rule, label.impact, trust])), css="quiet"),
            css="finding",
        )

    return describe


def _chosen_labels(view: View, run: Run) -> list[Label]:
    labellers = list(dict.fromkeys(check.labeller for check in run.checks))
    defaults = [name for name in labellers if name != "outcome-only"]
    chosen = url.multiselect("Labellers", "labeller", labellers, placeholder=", ".join(defaults)) or defaults
    labels = (label for label in run.labels if label.labeller in chosen)
    return view.atlas.browse.findings(labels, url.first("taxonomy") or "")


def finding_key(label: Any) -> str:
    """Names one of a run's labels in a URL."""
    return f"{label.labeller}/{label.taxonomy}/{label.code}/{label.finding_id}"


def _opening_step(view: View, run: Run, labels: Sequence[Label], counted_label: Label | None) -> int:
    """That of the label which a cell counted, or the step before it. Without one, the first mistake."""
    if counted_label:
        earlier = [step.number for step in run.steps if step.message <= (counted_label.message or 0)]
        return counted_label.step or max(earlier, default=1)
    first = view.atlas.browse.first_mistake(labels)
    return (first and first.step) or next((label.step for label in labels if label.step), 1)


def _show_verdict(view: View, run: Run, labels: Sequence[Label], describe: Callable[..., Html]) -> None:
    """The grader's evidence and the findings. Beside a patch they share a column; otherwise each has its own."""
    task = shortened(run.task.instruction, "words quiet", 4)
    expected, diffs = expected_actions(view, run, step_linker(view)), patches(view, run)
    evidence = [*tests(run), *grader_output(run)]
    if task and not (diffs and run.messages):  # a patch needs the room, and the transcript starts with the task
        evidence += [tag("h4", "Task"), task]
    if expected:
        evidence += [tag("h4", "Expected against actual actions"), tag("div", *expected, css="key")]
    widths = [2, 3] if diffs else [1, 1]
    left, right = st.columns(widths, gap="medium") if evidence or diffs else (st.container(), st.container())
    if evidence:
        with left:
            show(*evidence, css="verdict")
    with (left if diffs or not evidence else right).container(gap="xsmall"):
        show(tag("h4", "Findings"), css="verdict")
        show_findings(view, run, labels, describe)
    if diffs:
        with right:
            show(*diffs, css="verdict")


def show_run(view: View, run_id: str) -> None:
    run = view.atlas.run(run_id)
    _heading(view, run)
    counted_label = next((label for label in run.labels if finding_key(label) == url.first("finding")), None)
    verdict = st.container()
    if not run.messages and run.research:
        bundled = "The bundled runs come without their text. `data/README.md` says where this one's folder is."
        st.caption("This run came without a log." if run.research.report else bundled)
    elif not run.messages and not offer_transcripts(view, [run.source], whole_sources=False):
        st.caption(
            "This run has no transcript. Importing its log adds the text, with any patch and tests. "
            "`data/README.md` names the sources of the bundled runs."
        )
    if run.procedure == DEFAULT_PROCEDURE.name and not (run.research or summary_of(view, run).coding):
        st.caption("No procedure file fits this run, so tools' roles were guessed. `atlas procedure` drafts one.")
    analysis(view, run)
    judge_replies(view, run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limit = view.atlas.search.max_length
        query = url.text_input("Find in this run", "q", max_chars=limit).strip()[:limit] if run.messages else ""
        labels = _chosen_labels(view, run)
        asked = url.requested_page("step") if url.first("step") else None
        opened = min(asked or _opening_step(view, run, labels, counted_label), len(run.steps)) or None
        excerpt_control(view, run, opened)
    describe = describer(view, labels)
    with verdict:
        if counted_label:
            show(tag("b", "The cell counted this run for"), describe(counted_label), css="counted")
        show_mismatches(labels, describe)
        _show_verdict(view, run, labels, without_mismatch(describe))
    if run.messages or run.steps:
        show_transcript(view, run, labels, describe, opened, query=query, in_view=bool(asked or query))
    outcome = f", with its outcome from {run.outcome_from}" if run.outcome_from else ""
    show(tag("p", f"Run {run.run_id}, from {run.source}{outcome}", css="quiet"))
