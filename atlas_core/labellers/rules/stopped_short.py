from collections.abc import Iterator

from atlas_core.labellers.clauses.verdicts import forbidden_in_key
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import describe_expected, has_answer_key, untried_writes
from atlas_core.labellers.values import display_name
from atlas_core.labellers.view import RunView


def _find(view: RunView) -> Iterator[Finding]:
    if untried := [expected for expected in untried_writes(view) if expected not in forbidden_in_key(view)]:
        yield Finding(
            view.steps[-1],
            "critical",
            f"The agent ended the run without ever trying an expected action ({display_name(untried[0].name)}).",
            describe_expected(untried[0]),
        )


RULE = Rule(
    "stopped_short",
    "In a failed run, the agent closed the run itself without having tried an expected write.",
    categories("premature_stop"),
    has_answer_key,
    _find,
)
