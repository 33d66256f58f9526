"""The judge that answers the user's own yes-or-no question."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from atlas_core.annotation.judges.base import Judgement
from atlas_core.annotation.judges.chat import Answer, BadReply
from atlas_core.annotation.judges.findings import StepJudge
from atlas_core.annotation.judges.parts import Part
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.shortening import shortened
from atlas_core.question import Question
from atlas_core.records import Run
from atlas_core.store.questions import put_question
from atlas_core.store.research import put_analyses
from atlas_core.taxonomy import QUESTION_PREFIX, Taxonomy

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection


class _Citation(Answer, frozen=True):
    step: int
    quote: str
    explanation: str


class _Answer(Answer, frozen=True):
    findings: list[_Citation]
    reason: str
    answer: Literal["yes", "no", "cannot_tell"]


def _check(answer: _Answer, part: Part) -> None:
    if answer.answer == "yes" and not answer.findings:
        raise BadReply("incomplete: a yes needs a step that shows it")


class QuestionJudge(StepJudge):
    name = "ask"
    summary = "Answers a yes-or-no question of yours, and quotes the step that shows a yes."

    def __init__(self, settings: Settings, known: Mapping[str, Taxonomy]) -> None:
        name = settings.taxonomy.removeprefix(QUESTION_PREFIX)
        self.question = Question(name, settings.question, settings.question_version)
        super().__init__(settings, {settings.taxonomy: self.question.as_taxonomy()})
        self.labeller = self.question.as_labeller(settings.model)
        self._system = self.prompt_text(self.name, record=self.prompt_text("record"), question=settings.question)

    def register(self, connection: "Connection") -> None:
        put_question(connection, self.question, self.settings.model)

    def parts(self, run: Run, max_tokens: int) -> list[Part]:
        """One part, since the answers of parts do not add up: none alone can tell that a run never did something."""
        part = shortened(run, max_tokens)
        quotable = dict(part.steps)
        for index, message in enumerate(run.messages):
            if message.role == "user":
                step = next((step for step in run.steps if step.message > index), run.steps[-1])
                if step.number in quotable:
                    quotable[step.number] += f"\n{message.content}"
        return [replace(part, steps=quotable)]

    def judge(self, run: Run, requester: Requester) -> Judgement:
        answers, failed = self.judge_parts(run, requester, self._system, _Answer, _check)
        if failed or not answers:
            return Judgement(failed=True)
        answer: _Answer = answers[0][0]
        if answer.answer == "cannot_tell":
            raise BadReply("cannot tell: the answer turns on what the record leaves out; raise --context")
        steps, question = {step.number: step for step in run.steps}, self.question
        labels = [
            self.label(
                run, question.taxonomy, question.code, steps[x.step], None, x.explanation.strip(), x.quote.strip()
            )
            for x in answer.findings
            if answer.answer == "yes"
        ]
        return Judgement(labels, extra=answer.reason.strip())

    def store(self, connection: "Connection", judgements: Mapping[int, Judgement]) -> None:
        """A no has no label to hold its reason."""
        put_analyses(connection, [(key, self.labeller.name, x.extra or "") for key, x in judgements.items()])
