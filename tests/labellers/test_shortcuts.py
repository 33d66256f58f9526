"""Each quick way of reading text gives what the plain pattern gives."""

import random
import re
import string
import sys
from re import _parser

import pytest

import atlas_core.labellers  # noqa: F401 (loads every module that has a PrefilteredRegex)
from atlas_core.labellers.directives import CARRIED_OUT_BY, directives, unwrapped
from atlas_core.labellers.first_seen import FirstSeen
from atlas_core.labellers.measures import count_tokens
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.rules.asked_again import request_for
from atlas_core.labellers.steps import plain, sentences
from atlas_core.labellers.values import gives_example, tokens

WORDINGS = {
    f"{module_name.rpartition('.')[2]}.{name}": value
    for module_name, module in list(sys.modules.items())
    if module_name.startswith("atlas_core.")
    for name, value in vars(module).items()
    if isinstance(value, PrefilteredRegex)
} | {name: request_for(name) for name in ("user_id", "email")}
CHARACTERS = [*map(chr, range(128)), *"’“é٣²ſİıΣß€\u212a\u00a0\u2028\u0301\ud800", *"  \n\nab1"]


def texts(pieces, count=3000):
    chance = random.Random(1)
    return ["".join(chance.choices(pieces, k=chance.randrange(14))) for _ in range(count)]


def without_cue(nodes, cues, endings):
    """How the pattern's matches that hold no cue may end. What is not literal text counts as a gap."""
    for operation, argument in nodes:
        name = str(operation)
        if name == "LITERAL":
            grown = (ending + chr(argument) for ending in endings)
            endings = {ending[-max(map(len, cues)) :] for ending in grown if not ending.endswith(cues)}
        elif name == "SUBPATTERN":
            endings = without_cue(argument[3], cues, endings)
        elif name == "BRANCH":
            endings = set().union(*(without_cue(branch, cues, endings) for branch in argument[1]))
        elif name == "IN" and all(str(kind) == "LITERAL" for kind, _ in argument):
            endings = set().union(*(without_cue([each], cues, endings) for each in argument))
        elif name == "MAX_REPEAT" and argument[:2] == (0, 1):
            endings = endings | without_cue(argument[2], cues, endings)
        elif name not in ("AT", "ASSERT", "ASSERT_NOT"):
            endings = {""} if endings else endings
    return endings


@pytest.mark.parametrize("name", WORDINGS)
def test_every_match_holds_a_cue(name):
    wording = WORDINGS[name]
    assert wording.pattern.flags == re.UNICODE
    assert not without_cue(_parser.parse(wording.pattern.pattern), wording.cues, {""})


def test_a_missing_cue_is_noticed():
    assert without_cue(_parser.parse(r"\b(?:can(?:not|'t)|unable)"), ("not", "unable"), {""}) == {"can't"}


def test_candidates_keep_their_order():
    assert PrefilteredRegex("a|b", cues="a|b").candidates(["b", "c", "ab", "b"]) == ["b", "ab", "b"]


def test_tokens():
    for text in texts([*CHARACTERS, "\\n", "\\t"]):
        lowered = text.replace("\\n", " ").replace("\\t", " ").lower()
        spaced = re.sub(f"[{re.escape(string.punctuation)}]", " ", lowered)
        assert tokens(text) == (spaced.split() if lowered.isascii() else re.findall(r"[^\W_]+", lowered))


def test_count_of_tokens():
    for text in texts(CHARACTERS):
        assert count_tokens(text) == len(re.findall(r"\w+|[^\w\s]", text))


def test_sentences():
    for text in texts([*".!?\"') \n\ta’*", ". ", "e.g.", "i.e.", "E.g.", "**"]):
        parts = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)[\"')]? +|\n", plain(text))
        assert sentences(text) == [part.strip() for part in parts if part.strip()]


def test_orders_are_found_at_each_verb_that_opens_a_clause():
    verb = re.compile(rf"\b(?:{'|'.join(CARRIED_OUT_BY)})(?= )")
    for text in texts([". send", ".Reset", "-set", "_pay", ", say", ".épay", " ", " ", ".", "İ,", "s"]):
        assert [order.verb for order in directives(text)] == verb.findall(unwrapped(text).lower())


@pytest.mark.parametrize("sentence", ["SUCH AS this", "ſuch as this", "For İnstance", "An Example"])
def test_an_example_is_known_in_any_case(sentence):
    assert gives_example(sentence)


def test_first_place_of_a_token_does_not_depend_on_earlier_questions():
    seen = FirstSeen([(1, "a b"), (4, "b c"), (6, "a d")])
    assert [seen.at(token) for token in "bdaxc"] == [1, 6, 1, float("inf"), 4]
