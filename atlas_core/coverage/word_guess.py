"""A first guess at the operation of an ESCO skill: naive Bayes on the words of the labelled O*NET activities."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from atlas_core.coverage.assignment import Assignment
from atlas_core.coverage.corpus import Corpus
from atlas_core.paths import DATA_DIR

WORDS_FILE = "operation_words.json"
_STEM = 6  # letters
_SMOOTHING = 0.1
_FOLDS = 10
_FILLERS = frozenset(["and", "for", "from", "other", "the", "with"])
Counts = dict[str, dict[str, int]]  # operation, then word


def _words(title: str) -> set[str]:
    """The opening verb also counts on its own, since it says most about the kind of work."""
    words = [word[:_STEM] for word in re.findall(r"[a-z]{3,}", title.casefold()) if word not in _FILLERS]
    return {*words, *(f"^{verb}" for verb in words[:1])}


def _counts(titles: Iterable[str], operations: Iterable[str]) -> Counts:
    counts: dict[str, Counter[str]] = {}
    for title, operation in zip(titles, operations, strict=True):
        counts.setdefault(operation, Counter()).update(_words(title))
    return {operation: dict(sorted(counts[operation].items())) for operation in sorted(counts)}


def _guesses(titles: Sequence[str], counts: Counts) -> list[str | None]:
    """The likeliest operation for each title, or None if it has no known word."""
    table = pd.DataFrame(counts).fillna(0)
    weights = np.log((table + _SMOOTHING) / (table + _SMOOTHING).sum())
    rows, prior = dict(zip(table.index, weights.to_numpy(), strict=True)), np.log(table.sum().to_numpy())
    known = ([rows[word] for word in sorted(_words(title)) if word in rows] for title in titles)
    return [table.columns[np.argmax(prior + np.sum(found, axis=0))] if found else None for found in known]


def learn(activities: pd.DataFrame) -> dict[str, Any]:
    """The word counts, and how often they give an unseen activity its label, by cross-validation."""
    fold, right = np.arange(len(activities)) % _FOLDS, 0
    for n in np.unique(fold):
        seen, unseen = activities[fold != n], activities[fold == n]
        right += int((unseen.operation == _guesses(list(unseen.title), _counts(seen.title, seen.operation))).sum())
    return {"activities": len(activities), "right": right, "counts": _counts(activities.title, activities.operation)}


def guessed_assignment(corpus: Corpus) -> Assignment:
    learnt = json.loads((DATA_DIR / "coverage" / WORDS_FILE).read_text(encoding="utf-8"))
    guesses = _guesses(list(corpus.links.title), learnt["counts"])
    return Assignment(
        corpus.links.assign(operation=pd.Series(guesses, corpus.links.index, object), matched_by="wording"),
        "Operations are a rough guess from each skill's English wording, which gives "
        f"{learnt['right'] / learnt['activities']:.0%} of unseen O*NET activities their model label and is "
        "unchecked on ESCO.",
    )
