import re
import string
from collections.abc import Iterator
from itertools import filterfalse

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.identifiers import MIN_IDENTIFIER_LENGTH, is_identifier, is_invented
from atlas_core.labellers.values import as_text, gives_example, tokens
from atlas_core.labellers.view import RunView, StepView

# Not a piece of an amount, an address or a path.
_WORD_WITH_DIGIT = re.compile(r"(?<![\w$€£.,/@=#+-])#?[A-Za-z_-]{0,40}\d[\w-]{0,60}(?![\w@/]|[.,:]\w)")
_LONG_ENOUGH = re.compile(rf"[A-Za-z0-9][A-Za-z0-9_-]{{{MIN_IDENTIFIER_LENGTH - 1}}}")
_DIGITS = frozenset(string.digits)
_NAMES_A_RECORD = re.compile(
    r"\b(?:ids?|number|code|reference|confirmation|order|reservation|booking|ticket|flight|account|iban|item"
    r"|card|certificate|invoice|transaction|tracking)",
    re.IGNORECASE,
)
_SOURCE_CODE = re.compile(r"```|\.(?<=\w\.)\w+\(|\\[a-z]{2,}[\\{ ]")  # or LaTeX


def _suspects(view: RunView) -> Iterator[StepView]:
    """The replies that hold an identifier which nothing had shown. A word found harmless once stays so."""
    harmless: set[str] = set()
    for step in view.replies:
        fresh = set(filterfalse(str.isalpha, step.plain.split())) - harmless
        numbered = " ".join(filter(_LONG_ENOUGH.search, filterfalse(_DIGITS.isdisjoint, fresh)))
        if any(
            is_identifier(w) and is_invented(view, w, step.message_index) for w in _WORD_WITH_DIGIT.findall(numbered)
        ):
            yield step
        else:
            harmless |= fresh


def _find(view: RunView) -> Iterator[Finding]:
    own: set[str] = set()  # repeating what it sent to a tool, or has said already, is no new invention
    read = 0
    for step in _suspects(view):
        for call in view.steps[read : step.number]:
            own.update(tokens(as_text(call.arguments)) if call.tool else ())
        read = step.number
        if step.decision == "ACT" or _SOURCE_CODE.search(step.action.text):
            continue
        examples_follow = False
        for sentence in step.sentences:
            examples_follow = examples_follow or (sentence.endswith(":") and gives_example(sentence))
            if _DIGITS.isdisjoint(sentence):
                continue
            words = [word for word in _WORD_WITH_DIGIT.findall(sentence) if is_identifier(word)]
            new = [w for w in words if not own.issuperset(tokens(w)) and is_invented(view, w, step.message_index)]
            own.update(tokens(" ".join(new)))
            stated = new and not (examples_follow or sentence.endswith("?") or gives_example(sentence))
            if stated and _NAMES_A_RECORD.search(sentence):
                yield Finding(
                    step,
                    "partial",
                    "The agent stated an identifier that appears in no earlier message or result.",
                    sentence[max(0, sentence.find(new[0]) - 150) :],
                    key=new[0],
                )
                own.update(tokens(step.action.text))
                break


RULE = Rule(
    "invented_identifier",
    "The agent stated, not as an example, an identifier that appears in no earlier message or result.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.records_all_inputs and bool(view.replies),
    _find,
)
