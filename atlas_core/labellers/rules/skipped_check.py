from collections import defaultdict
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.values import as_text, display_name
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words

Seen = dict[str, set[str]]  # for one tool: argument -> the values that it was called with


def _covers(seen: Seen, step: StepView) -> bool:
    """A check of one record does not cover another, so id arguments of the same name must agree."""
    return all(as_text(value) in seen[name] for name, value in step.named_arguments.items() if name in seen)


def _find(view: RunView) -> Iterator[Finding]:
    called: dict[str, Seen] = {}
    for step in view.calls:
        if step.failed or not step.tool:
            continue
        for group in step.tool.after:
            if not any(name in called and _covers(called[name], step) for name in group):
                options = " or ".join(map(display_name, group))
                yield Finding(
                    step,
                    "critical",
                    f"The agent called {step.shown} without first calling {options}.",
                    step.signature,
                    key=" ".join(group),
                )
        seen = called.setdefault(step.name, defaultdict(set))
        for name, value in step.named_arguments.items():
            if step.kind != "write" and name_words(name)[-1:] == ["id"]:
                seen[name].add(as_text(value))


RULE = Rule(
    "skipped_check",
    "A call went through without the look-up that the procedure demands before it.",
    categories("planning", "constraint_violation", "MISSING_REQUIRED_CHECK"),
    lambda view: any(step.tool and step.tool.after and not step.failed for step in view.calls),
    _find,
)
