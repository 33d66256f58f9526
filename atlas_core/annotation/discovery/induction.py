"""From descriptions to categories: a model proposes them from a sample, then sorts every description into them.

Where descriptions that it had not seen fit nowhere, it does both once more with those left over. Like a judge, this is
run again from its start whenever work resumes, so it must ask the same things given the same replies.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from atlas_core.annotation.judges.base import category_list, prompt_template
from atlas_core.annotation.judges.blind import mapping_request
from atlas_core.annotation.judges.chat import Answer, BadReply, Prompt, Reply, estimate_tokens
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import UsageError
from atlas_core.records import digest
from atlas_core.taxonomy import NO_LABEL, UNEXPLAINED, Category, Taxonomy
from atlas_core.text import one_line

UNGROUPED = "ungrouped"
_MOST_CATEGORIES, _MOST_ADDED = 20, 8
_MOST_SHOWN = 600  # descriptions from which categories are proposed; models skim a longer list
_MOST_SORTED = 100  # in one request; over more, models lose count
_LEAST_LEFT_OVER = 10  # unseen and ungrouped, for a second proposal
_LONGEST = 600  # characters of a description
_CATEGORY_TOKENS, _ITEM_TOKENS, _ENVELOPE_TOKENS = 70, 40, 40

Asking = tuple[Prompt, Callable[[Reply], Any]]  # a request, and what reads its reply
# Gives what was read from each reply, or None where that failed. It raises ReplyPending until all have come.
AskAll = Callable[[Sequence[Asking]], list[Any]]


class _Proposed(Answer, frozen=True):
    name: str
    definition: str


class _Proposal(Answer, frozen=True):
    categories: list[_Proposed]


@dataclass
class Induced:
    categories: list[Category] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)  # of each description
    unsorted: list[str] = field(default_factory=list)  # those whose request failed


def new_code(name: str, taken: Sequence[str]) -> str:
    code = "_".join(re.findall(r"[^\W_]+", name.casefold()))[:40].strip("_") or "group"
    while code in (*taken, UNGROUPED, NO_LABEL, *UNEXPLAINED):
        code += "_2"
    return code


def _menu(categories: Sequence[Category]) -> Taxonomy:
    return Taxonomy("discovered", "", tuple(categories))


def _first_fitting(texts: Sequence[str], most: int, tokens: int) -> Sequence[str]:
    for n, text in enumerate(texts[:most]):
        if (tokens := tokens - estimate_tokens(text[:_LONGEST]) - 2) < 0:
            if not n:
                raise UsageError("The instructions leave no room for a description. Raise --context.")
            return texts[:n]
    return texts[:most]


def _proposing(settings: Settings, texts: Sequence[str], known: Sequence[Category]) -> tuple[Asking, int]:
    """The request for new categories, and how many of the first texts it shows."""
    most = _MOST_ADDED if known else _MOST_CATEGORIES
    listed = prompt_template("discover-more-v1").substitute(menu=category_list(_menu(known))) if known else ""
    system = prompt_template("discover-v1").substitute(most=most, known=listed).strip()
    shown = _first_fitting(texts, _MOST_SHOWN, settings.max_prompt_tokens - estimate_tokens(system) - _ENVELOPE_TOKENS)

    def read(reply: Reply) -> list[Category]:
        proposed, categories = reply.parsed(_Proposal).categories, list(known)
        if len(proposed) > 2 * most or not (proposed or known):
            raise BadReply(f"incomplete: it must give from 1 to {most} categories")
        for each in proposed:
            name, definition = (" ".join(one_line(text).split()) for text in (each.name, each.definition))
            if not (name and definition):
                raise BadReply("incomplete: a category has no name, or no definition")
            if name.casefold() in (category.name.casefold() for category in categories):
                raise BadReply(f"contradictory: two categories are named {name!r}")
            categories.append(Category(new_code(name, [category.code for category in categories]), name, definition))
        return categories[len(known) :]

    user = "\n".join(f"- {one_line(text[:_LONGEST])}" for text in shown)
    return (Prompt.of(system, user, _Proposal, most * _CATEGORY_TOKENS), read), len(shown)


def _sorting(
    settings: Settings, texts: Sequence[str], categories: Sequence[Category]
) -> list[tuple[Asking, Sequence[str]]]:
    request = partial(mapping_request, _menu(categories))
    room = settings.max_prompt_tokens - request([])[0].tokens
    most, batches = max(1, min(_MOST_SORTED, settings.reply_tokens // _ITEM_TOKENS)), []
    while texts:
        batch = _first_fitting(texts, most, room)
        batches.append((request([text[:_LONGEST] for text in batch]), batch))
        texts = texts[len(batch) :]
    return batches


def _in_random_order(texts: Sequence[str]) -> list[str]:
    return sorted(set(texts), key=lambda text: digest(text, 16))


def induce(settings: Settings, descriptions: Sequence[str], ask_all: AskAll) -> Induced | None:
    """Every description gets a code, or UNGROUPED. None if no categories were proposed."""
    left = _in_random_order(descriptions)
    found = Induced(codes=dict.fromkeys(left, UNGROUPED))
    for _ in range(2):
        asking, shown = _proposing(settings, left, found.categories)
        (proposed,) = ask_all([asking])
        if not proposed:
            break
        found.categories += proposed
        batches = _sorting(settings, left, proposed)
        for (_, batch), codes in zip(batches, ask_all([request for request, _ in batches]), strict=True):
            if codes is None:
                found.unsorted += batch
            else:
                found.codes |= {text: code for text, code in zip(batch, codes, strict=True) if code != NO_LABEL}
        seen, failed = set(left[:shown]), set(found.unsorted)
        left = [text for text in left if found.codes[text] == UNGROUPED and text not in failed]
        if len(set(left) - seen) < _LEAST_LEFT_OVER:
            break
    return found if found.categories else None


def likely_sorting(settings: Settings, descriptions: Sequence[str]) -> list[Prompt]:
    """Requests of the size of those that will sort the descriptions, to price them before any category is known."""
    stand_ins = [Category(f"category_{n}", "name " * 4, "word " * 30) for n in range(_MOST_CATEGORIES)]
    return [prompt for (prompt, _), _ in _sorting(settings, _in_random_order(descriptions), stand_ins)]
