from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.identifiers import is_identifier, is_invented
from atlas_core.labellers.values import display_name, leaves
from atlas_core.labellers.view import RunView
from atlas_core.procedure import name_words

# Arguments that point at a record which must exist already. The agent is free to choose any other.
_REFERENCES = {"id", "ids", "number", "sku", "iban", "account", "recipient", "code", "reference"}


def _find(view: RunView) -> Iterator[Finding]:
    reported = set()
    for step in view.calls:
        if step.kind not in ("read", "write"):
            continue
        for name, value in leaves(step.arguments):
            if not isinstance(value, str) or value in reported or _REFERENCES.isdisjoint(name_words(name)[-1:]):
                continue
            if is_identifier(value) and is_invented(view, value, step.message_index):
                reported.add(value)
                took_effect = step.kind == "write" and step.worked
                yield Finding(
                    step,
                    "critical" if took_effect else "benign" if view.outcome == "success" else "partial",
                    f"The {display_name(name)} passed to {step.shown} appears in no earlier message or result.",
                    f"{name}: {value}",
                    key=value,
                )


RULE = Rule(
    "invented_argument",
    "A call used an identifier that appears in no earlier message or result.",
    categories("hallucination", "wrong_argument"),
    lambda view: view.records_all_inputs and any(step.kind in ("read", "write") for step in view.calls),
    _find,
)
