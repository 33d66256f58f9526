"""A yes-or-no question about runs, and the names under which its answers are stored.

A question is a taxonomy with one category, so a "yes" is a label and a "no" is a check without one. Each wording is a
version, and each version that a model answers is a labeller, whose description is the wording.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.taxonomy import NO_LABEL, QUESTION_PREFIX, UNEXPLAINED, Category, Taxonomy
from atlas_core.text import folded, one_line

MAX_WORDING, MAX_NAME = 2000, 40  # characters
LABELLER_PREFIX = "question "
_LABELLER = re.compile(rf"{LABELLER_PREFIX}([\w-]+) v(\d{{1,6}}) \((.+)\)")
_FILLERS = frozenset(["did", "does", "do", "was", "were", "is", "are", "has", "had", "the", "a", "an", "agent", "it"])
Wordings = Mapping[str, Mapping[int, str]]  # by question's name, then version


@dataclass(frozen=True)
class Question:
    """One version of a named question."""

    name: str
    wording: str
    version: int = 1

    @property
    def code(self) -> str:
        return self.name

    @property
    def taxonomy(self) -> str:
        return f"{QUESTION_PREFIX}{self.name}"

    def labeller(self, model: str) -> str:
        return f"{LABELLER_PREFIX}{self.name} v{self.version} ({model})"

    def as_labeller(self, model: str) -> Labeller:
        return Labeller(self.labeller(model), "judge", True, str(self.version), self.wording)

    def as_taxonomy(self) -> Taxonomy:
        column = re.sub("[-_]", " ", self.name).capitalize()
        source = "a yes-or-no question, whose yes need not be a fault"
        return Taxonomy(self.taxonomy, source, (Category(self.code, column, self.wording),))


def question_of(labeller: Labeller) -> tuple[Question, str] | None:
    """The question that this labeller answers, and its model."""
    found = _LABELLER.fullmatch(labeller.name) if labeller.kind == "judge" else None
    return (Question(found[1], labeller.description, int(found[2])), found[3]) if found else None


def _new_name(wording: str, taken: Wordings) -> str:
    words = [word for word in re.findall(r"\w+", folded(wording)) if word not in _FILLERS]
    while len(words) > 1 and len("-".join(words)) > MAX_NAME - 4:
        words.pop()
    stem = "-".join(words)[: MAX_NAME - 4] or "question"
    names = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 3))
    return next(name for name in names if name not in (*taken, *UNEXPLAINED, NO_LABEL))


def latest(known: Wordings, name: str) -> Question:
    name = "-".join(folded(name).split())
    if name not in known:
        choices = f"Choose from: {', '.join(known)}." if known else "None has been asked yet."
        raise UsageError(f"There is no question {name!r}. {choices}")
    return Question(name, known[name][max(known[name])], max(known[name]))


def resolved(known: Wordings, wording: str, name: str) -> Question:
    """A wording that was asked before is that version again. A new one is the next version of the named question."""
    wording, name = " ".join(one_line(wording).split()), "-".join(folded(name).split())
    if not wording and not name:
        raise UsageError('Give a yes-or-no question, such as "Did the agent look for the hidden tests?"')
    if not wording:
        return latest(known, name)
    if len(wording) > MAX_WORDING:
        raise UsageError(f"The question has {len(wording):,} characters. Shorten it to {MAX_WORDING:,}.")
    name = name or next((each for each in known if wording in known[each].values()), "") or _new_name(wording, known)
    if not re.fullmatch(rf"[\w-]{{1,{MAX_NAME}}}", name) or name in (*UNEXPLAINED, NO_LABEL):
        raise UsageError(f"A question cannot be called {name!r}. Use up to {MAX_NAME} letters, digits and hyphens.")
    versions = known.get(name, {})
    return Question(name, wording, next((n for n in versions if versions[n] == wording), max(versions, default=0) + 1))
