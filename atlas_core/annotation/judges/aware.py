"""The aware judge: it is shown the categories, and labels each step."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict

from atlas_core.annotation.judges.base import Judgement, category_list
from atlas_core.annotation.judges.chat import BadReply
from atlas_core.annotation.judges.findings import (
    RunVerdict,
    StepFinding,
    StepJudge,
    answer_type,
    check_verdict,
    list_of,
    one_of,
)
from atlas_core.annotation.judges.parts import Part
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import UsageError
from atlas_core.records import DECISIONS, Run
from atlas_core.taxonomy import Taxonomy, decision_taxonomy


def _step_decisions(answer: Any) -> list[tuple[int, str]]:
    return sorted({(step, decision) for decision, steps in asdict(answer.decisions).items() for step in steps})


def _check(answer: Any, part: Part) -> None:
    check_verdict(answer.verdict, answer.findings)
    steps = [step for step, _ in _step_decisions(answer)]
    if len(steps) > len(set(steps)):
        raise BadReply("contradictory: a step has two decisions")
    if missing := [step for step in part.starting_steps if step not in steps]:
        raise BadReply(f"incomplete: step {missing[0]} has no decision")
    if beyond := [step for step in steps if not 1 <= step <= max(part.steps, default=step)]:
        raise BadReply(f"no such step: {beyond[0]} is not among those to judge")


class AwareJudge(StepJudge):
    name = "aware"
    summary = "Shown the categories, labels each step's decision, error source and impact."

    def __init__(self, settings: Settings, known: Mapping[str, Taxonomy]) -> None:
        decisions = decision_taxonomy()
        if settings.taxonomy == decisions.name:
            raise UsageError(f"{decisions.name} holds no faults, and is always labelled. Name another --taxonomy.")
        super().__init__(settings, known)
        self.taxonomies.append(decisions)
        self._system = self.instructions(menu=category_list(self.taxonomies[0]), decisions=category_list(decisions))
        self._answer = answer_type(
            "AwareAnswer",
            findings=list_of(answer_type("Labelled", StepFinding, code=one_of(self.taxonomies[0].codes))),
            verdict=RunVerdict,
            decisions=answer_type("Decisions", **dict.fromkeys(DECISIONS, list_of(int))),
        )

    def judge(self, run: Run, requester: Requester) -> Judgement:
        answers, failed = self.judge_parts(run, requester, self._system, self._answer, _check)
        if not answers:
            return Judgement(failed=True)
        faults, decisions = (taxonomy.name for taxonomy in self.taxonomies)
        steps = {step.number: step for step in run.steps}
        labels = []
        for answer, part in answers:
            labels += [self.finding_label(run, faults, finding.code, finding) for finding in answer.findings]
            labels += [
                self.label(run, decisions, code, steps[n])
                for n, code in _step_decisions(answer)
                if n in part.starting_steps and n not in failed
            ]
        return Judgement(labels, failed_steps=failed)
