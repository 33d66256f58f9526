"""What the judges that read a transcript share: findings that cite a step and quote it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import msgspec

from atlas_core.annotation.judges.base import Judge
from atlas_core.annotation.judges.chat import Answer, BadReply, Prompt, estimate_tokens
from atlas_core.annotation.judges.parts import Part, quoted, split
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.sound_findings import FindingsReader
from atlas_core.records import Impact, Label, Run

T = TypeVar("T")
RunVerdict = Literal["faulty", "clean"]
_ENVELOPE_TOKENS = 40  # the JSON around a request's two messages
_QUOTE_SHOWN = 60  # characters; enough to tell the model which finding is meant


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


def _problem(part: Part, finding: StepFinding) -> str:
    if finding.step not in part.steps:
        return f"no such step: {finding.step} is not among those to judge"
    if not quoted(finding.quote, part.steps[finding.step]):
        return f"false quotation: step {finding.step} does not hold the words {finding.quote[:_QUOTE_SHOWN]!r}"
    if not finding.explanation.strip():
        return f"incomplete: the finding on step {finding.step} has no explanation"
    return ""


def check_findings(findings: Sequence[StepFinding], part: Part) -> None:
    if problems := [problem for finding in findings if (problem := _problem(part, finding))]:
        raise BadReply("; ".join(problems))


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
        """The answers, each with its part and only its sound findings, and the steps that got no whole answer.

        Give those as the judgement's `failed_steps`, so that the run is not counted as clean.
        """
        parts = self.parts(run, self.settings.max_prompt_tokens - estimate_tokens(system) - _ENVELOPE_TOKENS)

        def reader(part: Part) -> FindingsReader:
            return FindingsReader(
                answer,
                lambda found: check(found, part),
                partial(_problem, part),
                lambda finding: (finding.step, getattr(finding, "code", None)),
            )

        readers = [reader(part) for part in parts]
        prompts = [Prompt.of(system, part.text, answer) for part in parts]
        whole = requester.send_all(prompts, lambda n, reply: readers[n].read(reply))
        answers, failed = [], set[int]()
        for found, part, read in zip(whole, parts, readers, strict=True):
            if found is None:
                doubted = {finding.step for finding in read.unsound}
                failed |= doubted if read.standing and doubted <= part.steps.keys() else part.steps.keys()
            if found or read.standing:
                answers.append((found or read.standing, part))
        return answers, sorted(failed)

    def finding_label(self, run: Run, taxonomy: str, code: str, finding: StepFinding) -> Label:
        step = next(step for step in run.steps if step.number == finding.step)
        return self.label(run, taxonomy, code, step, finding.impact, finding.explanation.strip(), finding.quote.strip())
