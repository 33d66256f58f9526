"""What the judges that read a transcript share: findings that cite a step and quote it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from atlas_core.annotation.judges.base import Judge
from atlas_core.annotation.judges.chat import Answer, BadReply, Prompt, estimate_tokens
from atlas_core.annotation.judges.parts import Part, quoted, split
from atlas_core.annotation.judges.requester import Requester
from atlas_core.records import Impact, Label, Run

T = TypeVar("T")
RunVerdict = Literal["faulty", "clean"]
_ENVELOPE_TOKENS = 40  # the JSON around a request's two messages


class StepFinding(Answer, frozen=True):
    step: int
    quote: str
    explanation: str
    impact: Impact


def answer_type(name: str, base: type = Answer, **fields: Any) -> Any:
    """An answer whose fields depend on the taxonomy."""
    return msgspec.defstruct(name, list(fields.items()), bases=(base,), frozen=True)


def one_of(choices: Sequence[str]) -> Any:
    return Literal[tuple(choices)]


def list_of(item: Any) -> Any:
    return list[item]


def check_findings(findings: Sequence[StepFinding], part: Part) -> None:
    for finding in findings:
        if finding.step not in part.steps:
            raise BadReply(f"no such step: {finding.step} is not among those to judge")
        if not quoted(finding.quote, part.steps[finding.step]):
            raise BadReply(f"false quotation: step {finding.step} does not hold the words cited")
        if not finding.explanation.strip():
            raise BadReply(f"incomplete: the finding on step {finding.step} has no explanation")


def check_verdict(verdict: RunVerdict, findings: Sequence[StepFinding]) -> None:
    if (verdict == "faulty") != bool(findings):
        raise BadReply(f"contradictory: the verdict is {verdict}, with {len(findings) or 'no'} findings")


class StepJudge(Judge):
    def instructions(self, **values: str) -> str:
        return self.prompt_text(self.name, reading=self.prompt_text("reading"), **values)

    def parts(self, run: Run, max_tokens: int) -> list[Part]:
        return split(run, max_tokens)

    def judge_parts(
        self, run: Run, requester: Requester, system: str, answer: Any, check: Callable[[Any, Part], None]
    ) -> tuple[list[tuple[Any, Part]], list[int]]:
        """The valid answers, each with its part, and the steps of the parts that got none."""
        parts = self.parts(run, self.settings.max_prompt_tokens - estimate_tokens(system) - _ENVELOPE_TOKENS)

        def valid(n: int, reply: Any) -> Any:
            found = reply.parsed(answer)
            check_findings(found.findings, parts[n])
            check(found, parts[n])
            return found

        answers = list(
            zip(requester.send_all([Prompt.of(system, p.text, answer) for p in parts], valid), parts, strict=True)
        )
        failed = sorted({step for found, part in answers if found is None for step in part.steps})
        return [(found, part) for found, part in answers if found is not None], failed

    def finding_label(self, run: Run, taxonomy: str, code: str, finding: StepFinding) -> Label:
        step = next(step for step in run.steps if step.number == finding.step)
        return self.label(run, taxonomy, code, step, finding.impact, finding.explanation.strip(), finding.quote.strip())
