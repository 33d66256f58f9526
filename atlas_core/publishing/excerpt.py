"""A range of a run's steps, with the labels that belong beside each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from atlas_core.errors import UsageError
from atlas_core.figures.rows import slice_name
from atlas_core.paths import without_home
from atlas_core.records import Call, Label, Labeller, Message, Run, Step
from atlas_core.taxonomy import CODING_TAXONOMY, DEFAULT_TAXONOMY, Taxonomy, decision_taxonomy
from atlas_core.text import counted

_KINDS = {
    "rules": "rules",
    "judge": "model-labelled",
    "person": "a person",
    "benchmark": "the benchmark's verdict",
    "paper": "published",
    "other": "imported",
}


@dataclass(frozen=True)
class Passage:
    prefix: str  # such as "Call", or a category's name
    text: str
    code: bool = False
    left_out: int = 0  # characters

    @property
    def omission(self) -> str:
        return f"[… {counted(self.left_out, 'more character')}]" if self.left_out else ""


@dataclass(frozen=True)
class Entry:
    heading: str
    passages: list[Passage]
    labels: list[Passage]


@dataclass(frozen=True)
class Excerpt:
    title: str
    entries: list[Entry]
    footer: str


def one_for_each_finding(labels: Iterable[Label], taxonomy: str) -> list[Label]:
    """One label for each finding, in step order. It is from this taxonomy if that has a category for the finding."""
    faults = (label for label in labels if label.taxonomy != decision_taxonomy().name)
    rank = {DEFAULT_TAXONOMY: 1, CODING_TAXONOMY: 2, taxonomy: 3}  # only coding runs have labels in `coding`
    findings = {(x.labeller, x.finding_id): x for x in sorted(faults, key=lambda x: rank.get(x.taxonomy, 0))}
    return sorted(findings.values(), key=lambda label: (label.step is None, label.step or 0))


def chosen_steps(run: Run, steps: str | int | tuple[int, int] | None) -> Sequence[Step]:
    if not run.messages or not run.steps:
        problem = (
            "has no steps" if run.messages else "has no transcript; `atlas fetch` brings those of the bundled runs"
        )
        raise UsageError(f"The run {run.run_id} {problem}.")
    if steps is None:
        return run.steps
    asked = "-".join(map(str, steps)) if isinstance(steps, tuple) else str(steps)
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–:]\s*(\d{1,9})\s*)?", asked)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= run.steps[-1].number:
        raise UsageError(f"--steps cannot be {asked!r}. Give a step, or FIRST-LAST, within 1-{run.steps[-1].number}.")
    return [step for step in run.steps if int(found[1]) <= step.number <= int(found[2] or found[1])]


def _passage(prefix: str, text: str, limit: int, code: bool = False) -> Passage:
    text = without_home(text).strip()
    kept = text[:limit] if limit else text
    return Passage(prefix, kept, code, len(text) - len(kept))


def _call(call: Call, limit: int) -> Passage:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments, ensure_ascii=False)
    return _passage("Call", f"{call.name} {arguments}", limit, True)


def _user_entries(messages: Sequence[Message], limit: int) -> list[Entry]:
    entries = []
    for message in messages:
        if message.role == "user":
            text = [_passage("", message.content, limit)] if message.content else []
            entries.append(Entry("User", text + [_call(call, limit) for call in message.tool_calls], []))
    return entries


def _step_passages(run: Run, step: Step, limit: int) -> list[Passage]:
    message = run.messages[step.message]
    passages = [_passage("", message.content, limit)] if message.content.strip() and not step.call else []
    if step.call is not None and step.call < len(message.tool_calls):
        passages.append(_call(message.tool_calls[step.call], limit))
    if step.result is not None:
        result = run.messages[step.result]
        passages.append(_passage("Error" if result.error else "Result", result.content, limit, True))
    return passages


def build_excerpt(
    run: Run,
    steps: Sequence[Step],
    labellers: Sequence[Labeller],
    taxonomy: str,
    taxonomies: Mapping[str, Taxonomy],
    limit: int,
) -> Excerpt:
    names = {(t.name, c.code): c.name for t in taxonomies.values() for c in t.categories}
    by = {labeller.name: labeller for labeller in labellers}
    labels = one_for_each_finding((label for label in run.labels if label.labeller in by), taxonomy)
    on_step: dict[int | None, list[Label]] = defaultdict(list)
    for label in labels:
        on_step[label.step].append(label)
    ends = accumulate((step.message + 1 for step in run.steps), max, initial=0)
    last_step_end = dict(zip((step.number for step in run.steps), ends, strict=False))

    def labels_of_step(number: int | None) -> list[Passage]:
        found = []
        for x in on_step[number]:
            facts = [x.labeller, "model-labelled" if by[x.labeller].kind == "judge" else "", x.impact]
            passage = _passage(names.get((x.taxonomy, x.code), x.code), x.explanation, limit)
            found.append(replace(passage, text=f"({', '.join(filter(None, facts))}) {passage.text}".strip()))
        return found

    entries = []
    for step in steps:
        entries += _user_entries(run.messages[last_step_end[step.number] : step.message], limit)
        entries.append(
            Entry(f"Step {step.number}, {step.decision}", _step_passages(run, step, limit), labels_of_step(step.number))
        )
    if whole := labels_of_step(None):
        entries.append(Entry("The whole run", [], whole))
    first, last = steps[0].number, steps[-1].number
    trial = "" if run.trial is None else f", trial {run.trial}"
    title = (
        f"{f'Step {first}' if first == last else f'Steps {first}–{last}'} of {len(run.steps)}: {run.model} on "
        f"{slice_name(run.origin, run.benchmark, run.suite, run.condition)}, task {run.task_id}{trial}. "
        f"Outcome: {run.outcome}."
    )
    credits = [name if name == each.kind else f"{name} ({_KINDS[each.kind]})" for name, each in by.items()]
    footer = f"Labellers: {', '.join(credits)}." if credits else "No labeller has checked this run."
    if outside := sum(label.step is not None and not first <= label.step <= last for label in labels):
        footer += f" Not shown: {counted(outside, 'label')} on other steps."
    return Excerpt(without_home(title), entries, without_home(f"{footer} Run {run.run_id}."))
