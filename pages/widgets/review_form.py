"""The review form: one run's transcript beside the reviewer's labels, driven from the keyboard.

review_form.js moves between steps without asking the server. What changes a label goes to review_events.py.
"""

from pathlib import Path
from typing import Any

import streamlit as st

from atlas_core.api.review import Progress
from atlas_core.figures.rows import slice_name
from atlas_core.records import IMPACTS, Label, Run, digest
from atlas_core.taxonomy import QUESTION_PREFIX, Taxonomy
from pages.widgets.log_text import shortened
from pages.widgets.markup import Html, badge, tag
from pages.widgets.review_events import tab_state
from pages.widgets.reviewer import typed_name
from pages.widgets.run import describer
from pages.widgets.transcript import transcript_parts
from pages.widgets.verdict import failure_mode, folded_evidence, summary_of
from pages.widgets.view import View

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_CATEGORY_KEYS = "1234567890"


def _button(text: object, act: str, key: str = "", css: str = "", title: str = "", **data: object) -> Html:
    attributes = {f"data-{name}": str(value) for name, value in {"act": act, "key": key.lower(), **data}.items()}
    shown_key = tag("kbd", key, **{"aria-hidden": "true"}) if key else None
    return tag("button", shown_key, text, css=css, title=title, type="button", **attributes)


def _form(taxonomy: Taxonomy) -> Html:
    """The inputs. They are not redrawn when labels change, so typing is never interrupted."""
    asked = taxonomy.categories[0].definition if taxonomy.name.startswith(QUESTION_PREFIX) else ""
    categories = [
        _button("Yes" if asked else c.name, "mark", _CATEGORY_KEYS[n : n + 1], title=c.definition, code=c.code)
        for n, c in enumerate(taxonomy.categories)
    ]
    step = Html('<input class="step" type="number" min="0" placeholder="whole run" aria-label="Step">')
    note = Html('<input class="note" placeholder="Note (N)" aria-label="Note">')
    navigation = (_button("Back", "back", "K"), _button("Next", "next", "J"), _button("Whole run", "whole", "W"))
    impacts = [_button(impact, "impact", impact=impact) for impact in IMPACTS]
    return tag(
        "div",
        tag("p", tag("b", asked), " For a yes, press 1 and then Enter. For a no, only Enter.") if asked else None,
        tag("div", tag("b", "Step"), step, *navigation, css="row"),
        tag("div", *categories, css="categories"),
        None if asked else tag("div", tag("b", "Impact"), tag("kbd", "I"), *impacts, css="row"),
        note,
    )


def _label_row(label: Label, taxonomy: Taxonomy) -> Html:
    name = next((c.name for c in taxonomy.categories if c.code == label.code), label.code)
    target: dict[str, Any] = {"code": label.code, "step": label.step or 0}
    text = tag(
        "span",
        tag("b", f"Step {label.step} " if label.step else "Whole run "),
        badge(name, label.impact or ""),
        tag("span", " · ".join(filter(None, [label.impact, label.explanation])), css="quiet"),
    )
    amend = _button(text, "amend", css="plain", **target)
    return tag("div", amend, _button("Remove", "unmark", **target), css="row own-label")


def _undo_button(progress: Progress) -> Html | None:
    last = {"unmark": "removal", "pass": "“cannot judge”"}.get(progress.last_action or "", progress.last_action)
    return _button(f"Undo {last}", "undo", "U") if last else None


def _actions(progress: Progress, run_id: str, own_labels: list[Label], taxonomy: Taxonomy, revealed: bool) -> Html:
    note = next(entry.note for entry in progress.entries if entry.run_id == run_id)
    is_question = taxonomy.name.startswith(QUESTION_PREFIX)
    unmarked, marked = ("Done: no", "Done: yes") if is_question else ("Nothing wrong", "Done: nothing else is wrong")
    verb, act = ("Hide", "hide") if revealed else ("Show", "reveal")
    return tag(
        "div",
        tag(
            "div",
            _button(marked if own_labels else unmarked, "finish", "Enter", "primary"),
            _undo_button(progress),
            css="row",
        ),
        tag(
            "div",
            _button("Skip", "skip", "S", title="It comes back at the end of the queue."),
            _button("Cannot judge", "pass", title="It is left out of every rate."),
            _button(f"{verb} others' answers", act, "O", title="This is recorded."),
            css="row",
        ),
        tag("div", tag("span", tag("b", "Your note on this run: "), note), css="row own-label") if note else None,
        *(_label_row(label, taxonomy) for label in own_labels),
    )


def _anchor(content: object, step: int) -> Html:
    return tag("a", content, href=f"#step-{step}")


def _run_header(view: View, run: Run, revealed: bool) -> Html:
    """The task, the outcome and the grader's evidence. A failure mode sorts the run, so it counts as an answer."""
    place = slice_name(run.origin, run.benchmark, run.suite, run.condition)
    head = (
        tag("b", f"{run.model}, task {run.task_id} "),
        badge(run.outcome, run.outcome),
        tag("span", place, css="quiet"),
    )
    task = shortened(run.task.instruction, "words", 4 if summary_of(view, run).coding else 30)
    mode = failure_mode(run) if revealed else None
    return tag("div", tag("div", *head), mode, task, *folded_evidence(view, run, _anchor), css="turn")


def _run_parts(view: View, progress: Progress, taxonomy: Taxonomy, run_id: str) -> dict[str, Any]:
    state = tab_state()
    run, revealed = view.atlas.run(run_id), state.revealed == (progress.reviewer, run_id)
    own_labels = [x for x in run.labels if (x.labeller, x.taxonomy) == (progress.reviewer, taxonomy.name)]
    others = view.atlas.browse.findings(
        (x for x in run.labels if revealed and x.labeller != progress.reviewer), taxonomy.name
    )
    describe, answers = describer(view, others), []
    if revealed:
        links = [_button(f"Step {n}", "goto", step=n) for n in dict.fromkeys(x.step for x in others) if n]
        who = ", ".join(sorted({check.labeller for check in run.checks} - {progress.reviewer})) or "nobody else"
        answers = [tag("div", f"Checked by {who}.", "" if others else " No findings.", css="quiet")]
        answers += [tag("div", *links[:40], css="row"), *(describe(x) for x in others if x.message is None)]
    outline, turns = transcript_parts(view, run, others, describe, state.centre.get(run_id), _anchor)
    return {
        "steps": len(run.steps),
        "labels": [
            {"code": x.code, "step": x.step or 0, "impact": x.impact, "note": x.explanation} for x in own_labels
        ],
        "outline": str(outline),
        "transcript": _run_header(view, run, revealed) + turns,
        "form": str(_form(taxonomy)),
        "actions": "".join([_actions(progress, run_id, own_labels, taxonomy, revealed), *answers]),
    }


def show_review_form(view: View, progress: Progress, taxonomy: Taxonomy, run_id: str | None) -> None:
    """With no run left, it still offers Undo, and delivers and acknowledges the last events."""
    state = tab_state()
    empty = {"steps": 0, "labels": [], "outline": "", "transcript": "", "form": ""}
    empty["actions"] = str(_undo_button(progress) or "")
    data = {
        "database": digest(str(view.atlas.path), 12),
        "queue": progress.queue.number,
        "reviewer": progress.reviewer,
        "typed": typed_name(),
        "run": run_id,
        "last": progress.last_action_id,
        "lastNote": progress.last_note,
        "handled": dict(list(state.handled.items())[-500:]),
        "trouble": state.trouble,
        **(_run_parts(view, progress, taxonomy, run_id) if run_id else empty),
    }
    component = st.components.v2.component("review_form", js=_SCRIPT, isolate_styles=False)
    component(key="review_form", data=data, on_events_change=lambda: None)
