import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.identifiers import is_identifier, is_invented
from atlas_core.labellers.values import gives_example, tokens, written
from atlas_core.labellers.view import RunView

# Not a piece of an amount, an address or a path.
_WORD_WITH_DIGIT = re.compile(r"(?<![\w$€£.,/@=#+-])#?[A-Za-z_-]{0,40}\d[\w-]{0,60}(?![\w@/]|[.,:]\w)")
_NAMES_A_RECORD = re.compile(
    r"\b(?:ids?|number|code|reference|confirmation|order|reservation|booking|ticket|flight|account|iban|item"
    r"|card|certificate|invoice|transaction|tracking)",
    re.IGNORECASE,
)
_SOURCE_CODE = re.compile(r"```|\w\.\w+\(|\\[a-z]{2,}[\\{ ]")  # or LaTeX


def _find(view: RunView) -> Iterator[Finding]:
    own: set[str] = set()  # repeating what it sent to a tool, or has said already, is no new invention
    for move in view.moves:
        if move.tool:
            own.update(tokens(written(move.arguments)))
            continue
        if move.step.decision == "ACT" or _SOURCE_CODE.search(move.action.text):
            continue
        examples_follow = False
        for sentence in move.sentences:
            example = gives_example(sentence) or sentence.endswith("?")  # a question states nothing
            examples_follow = examples_follow or (example and sentence.endswith(":"))
            words = [word for word in _WORD_WITH_DIGIT.findall(sentence) if is_identifier(word)]
            new = [w for w in words if not own.issuperset(tokens(w)) and is_invented(view, w, move.at)]
            own.update(tokens(" ".join(new)))
            if new and not example and not examples_follow and _NAMES_A_RECORD.search(sentence):
                yield Finding(
                    move,
                    "partial",
                    "The agent stated an identifier that appears in no earlier message or result.",
                    sentence[max(0, sentence.find(new[0]) - 150) :],
                    key=new[0],
                )
                own.update(tokens(move.action.text))
                break


RULE = Rule(
    "invented_identifier",
    "The agent stated, not as an example, an identifier that appears in no earlier message or result.",
    categories("hallucination", "observation_failure", "DATA_HALLUCINATION"),
    lambda view: view.shows_sources and bool(view.replies),
    _find,
)
