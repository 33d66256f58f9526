"""The blind judge: it describes faults in its own words, and a second request maps them to categories."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from atlas_core.annotation.judges.base import Judgement, category_list, prompt_template
from atlas_core.annotation.judges.chat import Answer, BadReply, Prompt, Reply
from atlas_core.annotation.judges.findings import (
    RunVerdict,
    StepFinding,
    StepJudge,
    answer_type,
    check_verdict,
    list_of,
    one_of,
)
from atlas_core.annotation.judges.requester import Requester
from atlas_core.records import Run
from atlas_core.store.judges import replace_unmapped
from atlas_core.taxonomy import NO_LABEL, Taxonomy
from atlas_core.text import one_line

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection


class _Described(Answer, frozen=True):
    findings: list[StepFinding]
    verdict: RunVerdict


def mapping_request(taxonomy: Taxonomy, descriptions: Sequence[str]) -> tuple[Prompt, Callable[[Reply], list[str]]]:
    """The prompt that asks for each description's code, which may be NO_LABEL, and what reads its reply."""
    item = answer_type("Item", item=int, code=one_of([*taxonomy.codes, NO_LABEL]))
    answer = answer_type("Mapped", items=list_of(item))

    def read(reply: Reply) -> list[str]:
        items = sorted(reply.parsed(answer).items, key=lambda entry: entry.item)
        if [entry.item for entry in items] != list(range(1, len(descriptions) + 1)):
            raise BadReply(f"incomplete: each of the {len(descriptions)} descriptions needs exactly one entry")
        return [entry.code for entry in items]

    system = prompt_template("mapping-v1").substitute(menu=category_list(taxonomy)).strip()
    listed = "\n".join(f"{n}. {one_line(text)}" for n, text in enumerate(descriptions, start=1))
    return Prompt.of(system, listed, answer, 20 * len(descriptions)), read


class BlindJudge(StepJudge):
    name = "blind"
    summary = "Shown no categories, describes what went wrong; a separate request maps its words to them, or to none."
    aware = False
    later_requests = "Each run in which a fault is found takes one more short request, which maps it to a category."

    def _codes(self, findings: Sequence[StepFinding], requester: Requester) -> list[str]:
        """The mapper sees no transcript, so that it cannot find what the describer missed."""
        descriptions = [finding.explanation for finding in findings]
        return requester.ask(*mapping_request(self.taxonomies[0], descriptions)) if findings else []

    def judge(self, run: Run, requester: Requester) -> Judgement:
        answers, failed = self.judge_parts(
            run,
            requester,
            self.instructions(),
            _Described,
            lambda answer, _: check_verdict(answer.verdict, answer.findings),
        )
        if not answers:
            return Judgement(failed=True)
        findings = [finding for answer, _ in answers for finding in answer.findings]
        mapped = list(zip(findings, self._codes(findings, requester), strict=True))
        labels = [self.finding_label(run, self.taxonomies[0].name, code, f) for f, code in mapped if code != NO_LABEL]
        return Judgement(labels, failed_steps=failed, extra=[f for f, code in mapped if code == NO_LABEL])

    def store(self, connection: "Connection", judgements: Mapping[int, Judgement]) -> None:
        rows = {
            key: [
                {"step": f.step, "impact": f.impact, "description": f.explanation, "evidence": f.quote}
                for f in judgement.extra or ()
            ]
            for key, judgement in judgements.items()
        }
        replace_unmapped(connection, self.labeller.name, self.taxonomies[0].name, rows)
