"""Each optimised text function gives the same result as the plain regular expression."""

import random
import re
import string
import sys
from re import _parser

import pytest

import atlas_core.labellers  # noqa: F401 (loads every module that has a PrefilteredRegex)
from atlas_core.labellers.directives import TOOL_VERBS, directives, unwrap_text
from atlas_core.labellers.first_seen import FirstSeen
from atlas_core.labellers.measures import count_tokens
from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.rules.asked_again import request_for
from atlas_core.labellers.steps import plain, sentences
from atlas_core.labellers.values import gives_example, tokens

REGEXES = {
    f"{module_name.rpartition('.')[2]}.{name}": value
    for module_name, module in list(sys.modules.items())
    if module_name.startswith("atlas_core.")
    for name, value in vars(module).items()
    if isinstance(value, PrefilteredRegex)
} | {name: request_for(name) for name in ("user_id", "email")}
CHARACTERS = [*map(chr, range(128)), *"’“é٣²ſİıΣß€\u212a\u00a0\u2028\u0301\ud800", *"  \n\nab1"]


def texts(pieces, count=3000):
    generator = random.Random(1)
    return ["".join(generator.choices(pieces, k=generator.randrange(14))) for _ in range(count)]


def without_literal(nodes, literals, endings):
    """How the pattern's matches that contain none of the literals may end. What is not literal text counts as a gap."""
    for operation, argument in nodes:
        name = str(operation)
        if name == "LITERAL":
            grown = (ending + chr(argument) for ending in endings)
            endings = {ending[-max(map(len, literals)) :] for ending in grown if not ending.endswith(literals)}
        elif name == "SUBPATTERN":
            endings = without_literal(argument[3], literals, endings)
        elif name == "BRANCH":
            endings = set().union(*(without_literal(branch, literals, endings) for branch in argument[1]))
        elif name == "IN" and all(str(kind) == "LITERAL" for kind, _ in argument):
            endings = set().union(*(without_literal([each], literals, endings) for each in argument))
        elif name == "MAX_REPEAT" and argument[:2] == (0, 1):
            endings = endings | without_literal(argument[2], literals, endings)
        elif name not in ("AT", "ASSERT", "ASSERT_NOT"):
            endings = {""} if endings else endings
    return endings


@pytest.mark.parametrize("name", REGEXES)
def test_every_match_contains_a_literal(name):
    regex = REGEXES[name]
    assert regex.pattern.flags == re.UNICODE
    assert not without_literal(_parser.parse(regex.pattern.pattern), regex.literals, {""})


def test_a_missing_literal_is_noticed():
    assert without_literal(_parser.parse(r"\b(?:can(?:not|'t)|unable)"), ("not", "unable"), {""}) == {"can't"}


def test_candidates_keep_their_order():
    assert PrefilteredRegex("a|b", literals="a|b").candidates(["b", "c", "ab", "b"]) == ["b", "ab", "b"]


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


def test_directives_are_found_at_each_verb_that_opens_a_clause():
    verb = re.compile(rf"\b(?:{'|'.join(TOOL_VERBS)})(?= )")
    for text in texts([". send", ".Reset", "-set", "_pay", ", say", ".épay", " ", " ", ".", "İ,", "s"]):
        assert [directive.verb for directive in directives(text)] == verb.findall(unwrap_text(text).lower())


@pytest.mark.parametrize("sentence", ["SUCH AS this", "ſuch as this", "For İnstance", "An Example"])
def test_an_example_is_known_in_any_case(sentence):
    assert gives_example(sentence)


def test_first_index_of_a_token_does_not_depend_on_earlier_lookups():
    seen = FirstSeen([(1, "a b"), (4, "b c"), (6, "a d")])
    assert [seen.index(token) for token in "bdaxc"] == [1, 6, 1, float("inf"), 4]
