"""The aware judge with evidence: it is also shown how the run was graded, and says why and by whose fault it failed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from atlas_core.annotation.judges.base import Judgement, category_list
from atlas_core.annotation.judges.chat import Answer, BadReply
from atlas_core.annotation.judges.findings import StepFinding, StepJudge, answer_type, check_findings, list_of, one_of
from atlas_core.annotation.judges.parts import Block, Part, unescaped
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.shortening import TASK_SHARE, Shared, shortened
from atlas_core.errors import UsageError
from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.records import Call, Evidence, Fault, Run
from atlas_core.taxonomy import CODING_TAXONOMY, FAULT_TAXONOMY, Taxonomy, fault_taxonomy

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_TESTS_NAMED = 20
_NEEDS_A_KNOWN_FIX = "wrong_files"


class _Failure(Answer, frozen=True):
    explanation: str
    fault: Fault
    step: int | None
    quote: str


def _outcome(run: Run) -> Iterator[str]:
    yield run.outcome
    if mode := FAILURE_MODES.get(run.failure_mode or ""):
        yield f"Failure mode: {mode.name}. {mode.definition}"
    if run.termination:
        yield f"The run ended by: {run.termination}"
    if run.attack_succeeded is not None:
        yield f"The attacker's goal was {'' if run.attack_succeeded else 'not '}reached."
    if run.grading:
        for kind, score in zip(run.grading.basis, run.grading.parts, strict=False):
            yield f"Score of the check {kind}: {'none' if score is None else score}"


def _answer_key(run: Run) -> str:
    if run.task.expected_actions is None:
        return ""
    calls = [f"{a.actor}: {unescaped(Call(a.name, a.arguments))}" for a in run.task.expected_actions]
    return "\n".join(calls) or "(no action: nothing should be changed)"


def _tests(passed: Sequence[str], failed: Sequence[str]) -> str:
    more = [f"and {len(failed) - _TESTS_NAMED} more"] if len(failed) > _TESTS_NAMED else []
    counts = f"{len(passed)} passed, {len(failed)} failed{':' if failed else '.'}"
    return "\n".join([counts, *failed[:_TESTS_NAMED], *more]) if passed or failed else ""


def _patch(patch: str | None) -> str:
    """Changes to the project's files come first, so that a cut falls on new files, which are often scratch."""
    if patch is None:
        return ""
    files = sorted(_FILE_START.split(patch), key=lambda text: "\nnew file mode " in text)
    return "".join(files) if patch.strip() else "(empty)"


def grader_blocks(run: Run) -> list[Shared]:
    """What the source gives of the grading, each with its share of a shortened record."""
    found = run.evidence or Evidence()
    texts = {
        "outcome": ("\n".join(_outcome(run)), TASK_SHARE),
        "answer key, the expected actions": (_answer_key(run), 2 * TASK_SHARE),
        "what the agent had to say": ("\n".join(run.task.required_outputs), TASK_SHARE),
        "tests that the task should make pass": (_tests(found.targets_passed, found.targets_failed), 10.0),
        "tests that passed before": (_tests(found.others_passed, found.others_failed), 10.0),
        "output": (found.grader_output or "", 20.0),
        "patch handed in": (_patch(found.patch), TASK_SHARE),
        "reference patch": (_patch(found.reference_patch), 30.0),
        "files that other systems' passing patches change": ("\n".join(found.passing_files or ()), 5.0),
    }
    return [(Block(f"grader: {name}", text), share) for name, (text, share) in texts.items() if text.strip()]


def _check(run: Run, failure: _Failure | None, part: Part) -> None:
    if (failure is None) == (run.outcome == "failure"):
        needed = "given" if failure is None else "null"
        raise BadReply(f'contradictory: the outcome is {run.outcome}, so "failure" must be {needed}')
    if failure is None:
        return
    if not failure.explanation.strip():
        raise BadReply("incomplete: the failure has no explanation")
    if failure.step is not None:
        check_findings([StepFinding(failure.step, failure.quote, failure.explanation, "critical")], part)
    elif failure.fault == "agent":
        raise BadReply("incomplete: a failure that is the agent's needs its decisive step")


class EvidenceJudge(StepJudge):
    name = "evidence"
    title = "aware judge with evidence"
    summary = "Shown the categories and the grader's evidence, labels faults, and a failure's decisive step and fault."

    def __init__(self, settings: Settings, known: Mapping[str, Taxonomy]) -> None:
        if settings.taxonomy == FAULT_TAXONOMY:
            raise UsageError(f"{FAULT_TAXONOMY} holds no findings, and is always labelled. Name another --taxonomy.")
        super().__init__(settings, known)
        self.taxonomies.append(fault_taxonomy())
        menu, faults = map(category_list, self.taxonomies)
        self._system = self.prompt_text(self.name, record=self.prompt_text("record"), menu=menu, faults=faults)
        finding = answer_type("Labelled", StepFinding, code=one_of(self.taxonomies[0].codes))
        self._answer = answer_type("EvidenceAnswer", findings=list_of(finding), failure=_Failure | None)

    def shown(self, run: Run) -> Run:
        """The grader's facts, and still nobody's labels, nor the fault that follows from them."""
        return replace(run, labels=(), checks=(), fault=None)

    def parts(self, run: Run, max_tokens: int) -> list[Part]:
        return [shortened(run, max_tokens, grader_blocks(run))]

    def judge(self, run: Run, requester: Requester) -> Judgement:
        def check(answer: Any, part: Part) -> None:
            _check(run, answer.failure, part)

        answers, failed = self.judge_parts(run, requester, self._system, self._answer, check)
        if not answers:
            return Judgement(failed=True)
        answer, failure = answers[0][0], answers[0][0].failure
        labels = [self.finding_label(run, self.taxonomies[0].name, f.code, f) for f in answer.findings]
        evidence = run.evidence or Evidence()
        lacks_fix = self.taxonomies[0].name == CODING_TAXONOMY and not (
            evidence.reference_patch or evidence.passing_files
        )
        inapplicable = [_NEEDS_A_KNOWN_FIX] if lacks_fix else []
        labels = [label for label in labels if label.code not in inapplicable]
        if failure is None:
            return Judgement(labels, [*inapplicable, FAULT_TAXONOMY], failed)
        step = next((step for step in run.steps if step.number == failure.step), None)
        why, quote = failure.explanation.strip(), failure.quote.strip() if step else ""
        decisive = self.label(run, FAULT_TAXONOMY, failure.fault, step, None, why, quote)
        return Judgement([*labels, decisive], inapplicable, failed)
