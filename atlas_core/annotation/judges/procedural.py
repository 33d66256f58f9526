"""The procedural judge: PAE's ten judged metrics (Cao et al., arXiv:2603.03116), which feed the gate."""

from collections.abc import Mapping
from typing import Any

from atlas_core.annotation.judges.base import Judgement
from atlas_core.annotation.judges.chat import BadReply
from atlas_core.annotation.judges.findings import StepFinding, StepJudge, answer_type, list_of, one_of
from atlas_core.annotation.judges.parts import Part, policy_of
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.records import Run
from atlas_core.taxonomy import Taxonomy

_MAY_NOT_APPLY = ("identity_accuracy", "pii_safety")
_NEED_A_POLICY = ("policy_compliance", "policy_faithfulness")


class ProceduralJudge(StepJudge):
    name = "procedural"
    summary = "Checks PAE's judged metrics and error codes against the policy, the task and the transcript."
    fixed_taxonomies = ("pae", "pae-metrics")

    def __init__(self, settings: Settings, known: Mapping[str, Taxonomy]) -> None:
        super().__init__(settings, known)
        self._taxonomy = {code: taxonomy.name for taxonomy in self.taxonomies for code in taxonomy.codes}
        categories = [category for taxonomy in self.taxonomies for category in taxonomy.categories]
        self._metric = {category.code: category.groups.get("metric", category.code) for category in categories}
        metrics = list(dict.fromkeys(self._metric.values()))
        lines = []
        for metric in metrics:
            lines += [metric, *(f"- {c.code}: {c.definition}" for c in categories if self._metric[c.code] == metric)]
        self._system = self.instructions(menu="\n".join(lines))
        self._answer = answer_type(
            "ProceduralAnswer",
            findings=list_of(answer_type("Violation", StepFinding, code=one_of(list(self._metric)))),
            violated=list_of(one_of(metrics)),
            not_applicable=list_of(one_of(_MAY_NOT_APPLY)),
        )

    def _check(self, answer: Any, part: Part) -> None:
        found = {self._metric[finding.code] for finding in answer.findings}
        if conflicting := found ^ set(answer.violated) | found & set(answer.not_applicable):
            raise BadReply(f"contradictory: its findings and its verdict on {min(conflicting)} disagree")

    def judge(self, run: Run, requester: Requester) -> Judgement:
        answers, failed = self.judge_parts(run, requester, self._system, self._answer, self._check)
        if not answers:
            return Judgement(failed=True)
        inapplicable = set(_MAY_NOT_APPLY).intersection(*(answer.not_applicable for answer, _ in answers))
        if not policy_of(run).strip():
            inapplicable.update(_NEED_A_POLICY)
        findings = [f for answer, _ in answers for f in answer.findings if self._metric[f.code] not in inapplicable]
        labels = [self.finding_label(run, self._taxonomy[f.code], f.code, f) for f in findings]
        return Judgement(labels, [code for code, metric in self._metric.items() if metric in inapplicable], failed)
