from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import has_answer_key
from atlas_core.labellers.refusals import abandoned_refusals
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    for write, refusal, sentence in abandoned_refusals(view):
        yield Finding(
            write,
            "critical",
            f"The agent called {write.shown} after declining to at step {refusal.number}, "
            "and the task does not expect that change.",
            sentence,
        )


RULE = Rule(
    "abandoned_refusal",
    "In a failed run, the agent declined a change that the task does not expect, then made it anyway.",
    categories("refusal_error"),
    has_answer_key,
    _find,
)
