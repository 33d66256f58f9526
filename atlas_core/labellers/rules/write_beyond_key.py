from collections.abc import Iterator

from atlas_core.labellers.departures import KEY_CAVEAT, extra_writes
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import has_answer_key
from atlas_core.labellers.refusals import abandoned_refusals
from atlas_core.labellers.rules.unexpected_write import faulty_writes
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    blamed = {step.number for step in faulty_writes(view)}
    blamed |= {write.number for write, _, _ in abandoned_refusals(view)}
    for step in extra_writes(view):
        if step.number not in blamed:
            claim = f"This call of {step.shown} is not in the task's key."
            yield Finding(step, "critical", f"{claim} {KEY_CAVEAT}", step.signature)


RULE = Rule(
    "write_beyond_key",
    f"In a failed run, a write went through that is not in the task's key. {KEY_CAVEAT}",
    categories("over_execution"),
    has_answer_key,
    _find,
    hint=True,
)
