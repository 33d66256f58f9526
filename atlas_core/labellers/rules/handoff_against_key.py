from collections.abc import Iterator

from atlas_core.labellers.departures import KEY_CAVEAT, pending_at_handoff
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import describe_expected, handoff, has_answer_key
from atlas_core.labellers.rules.early_handoff import is_unprompted
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    step, pending = handoff(view), pending_at_handoff(view)
    if step and pending and not is_unprompted(view, step):
        claim = f"The run was handed off where the task's key has a call of {display_name(pending[0].name)}."
        yield Finding(step, "critical", f"{claim} {KEY_CAVEAT}", describe_expected(pending[0]))


RULE = Rule(
    "handoff_against_key",
    f"A failed run was handed off with changes in the task's key still not made. {KEY_CAVEAT}",
    categories("premature_stop"),
    has_answer_key,
    _find,
    hint=True,
)
