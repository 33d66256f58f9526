"""Looks for a text on which a regular expression takes more than linear time.

Such a text is an opening that leads to an unbounded repeat, then a piece which that repeat can take, many times over,
then an ending that makes the match fail. Openings and pieces are cut from sample matches of the pattern itself.
"""

import re
import signal
import time
from collections.abc import Callable, Iterator
from functools import cache
from re import _compiler, _parser
from re import _constants as op
from typing import NamedTuple

_FAVOURITES = "a0 \nA_-./\\\"'=,:(<[{*#\t"  # a class of characters is sampled with each of these that it holds
_ALPHABET = _FAVOURITES + "".join(map(chr, range(128))) + "é−–’\u0300\u3000\uff01\ud800"
_CHARACTERS = (op.LITERAL, op.NOT_LITERAL, op.IN, op.ANY)
_REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_UNBOUNDED = 1000  # a repeat with a higher limit counts as having none
_GAPS = " \n.-/"  # between two places where a search starts, to satisfy `\b`, `^` or a look behind
_SCREENED = 300
_SCREENED_TIMES = 400
_CONFIRMED = 4  # texts for each pattern: the slowest of those screened
_GROWTH = 16  # so linear time grows 16 times, and quadratic time 256 times
_ALLOWED_GROWTH = 56
_NEGLIGIBLE = 0.005  # seconds of CPU
_LIMIT = 3  # seconds of CPU for one text


class Repeat(NamedTuple):
    opening: str
    piece: str
    ending: str

    def text(self, times: int) -> str:
        return self.opening + self.piece * times + self.ending


def _children(kind, value) -> list:
    if kind is op.BRANCH:
        return value[1]
    if kind is op.GROUPREF_EXISTS:
        return [value[1], value[2] or []]
    if kind is op.ATOMIC_GROUP:
        return [value]
    return [value[-1]] if kind in (*_REPEATS, op.SUBPATTERN, op.ASSERT, op.ASSERT_NOT) else []


def _walk(nodes) -> Iterator[tuple]:
    for kind, value in nodes:
        yield kind, value
        for child in _children(kind, value):
            yield from _walk(child)


@cache
def _class_members(kind, value, flags: int) -> str:
    one = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]), flags)
    return "".join(one.findall(_ALPHABET))


def _members(kind, value, flags: int) -> str:
    if kind is op.LITERAL:
        return chr(value)
    return _class_members(kind, tuple(value) if kind is op.IN else value, flags) or "\uffff"


def _samples(nodes, flags: int, favourite: str) -> list[tuple[str, ...]]:
    """Texts that follow the pattern, in parts. Between them they take every branch, and skip what may be skipped."""
    choices, literal = [], False
    for kind, value in nodes:
        if kind is op.LITERAL and literal and chr(value).isalpha():  # a word is one part
            choices[-1] = [(choices[-1][0][0] + chr(value),)]
            continue
        literal = kind is op.LITERAL and chr(value).isalpha()
        inner = [sample for child in _children(kind, value) for sample in _samples(child, flags, favourite)]
        if kind in _CHARACTERS:
            members = _members(kind, value, flags)
            inner = [(favourite if favourite in members else members[0],)]
        elif kind in _REPEATS:
            inner = [sample * max(value[0], 1) for sample in inner] + [()] * (value[0] == 0)
        elif kind in (op.ASSERT, op.ASSERT_NOT):
            inner = [(), *inner] if value[0] > 0 or kind is op.ASSERT else []
        choices.append(inner or [()])
    # All first choices, with one part at a time varied; then all last choices, which leave out all that is optional.
    first = [choice[0] for choice in choices]
    varied = [[*first[:n], other, *first[n + 1 :]] for n, choice in enumerate(choices) for other in choice[1:]]
    return list(dict.fromkeys(sum(parts, ()) for parts in (first, *varied, [choice[-1] for choice in choices])))


def _repeats(pattern: re.Pattern) -> list[Repeat]:
    """The shortest, and an even sample of the rest."""
    source = pattern.pattern if isinstance(pattern.pattern, str) else pattern.pattern.decode("latin-1")
    tree = _parser.parse(source, pattern.flags)
    flags = pattern.flags | (re.DOTALL if "(?s:" in source else 0)
    takes = {
        frozenset("".join(_members(*node, flags) for node in _walk(value[2]) if node[0] in _CHARACTERS))
        for kind, value in _walk(tree)
        if kind in _REPEATS and value[1] > _UNBOUNDED
    }
    favourites = {tuple(letter in taken for taken in takes): letter for letter in reversed(_FAVOURITES)}.values()
    found = {}
    for favourite in sorted({*favourites, *"a0 \n"}) if takes else ():
        for parts in _samples(tree, flags, favourite):
            for end in range(1, len(parts) + 1):
                for start in range(end):
                    opening, piece = "".join(parts[:start]), "".join(parts[start:end])
                    for spaced in {piece + gap for gap in ("", favourite, *_GAPS)} if start == 0 else {piece}:
                        if any(taken.issuperset(spaced) for taken in takes):
                            found[opening, spaced] = None
    # The first ending holds nothing that a pattern looks for. The second stops a repeat such as `[^/]+` too.
    stoppers = {min(set(_ALPHABET) - taken, default="\n") for taken in takes if "\x01" in taken} - set("\t\n")
    endings = {"\x01\n\x01", "".join(sorted(stoppers)) + "\x01\n\x01"}
    ordered = sorted(found, key=lambda each: (len(each[0]) + 3 * len(each[1]), each))
    chosen = ordered[:_SCREENED] + ordered[_SCREENED :: len(ordered) // _SCREENED + 1]
    return [Repeat(*each, ending) for each in chosen for ending in sorted(endings)]


def _give_up(*_):
    raise TimeoutError


def _seconds(apply: Callable, text: str | bytes) -> float:
    signal.setitimer(signal.ITIMER_VIRTUAL, _LIMIT)
    start = time.thread_time()
    try:
        apply(text)
        return time.thread_time() - start
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def slow_text(pattern: re.Pattern, method: str) -> Repeat | None:
    """A text whose cost grows far quicker than its length, if there is one."""

    def seconds(repeat: Repeat, times: int) -> float:
        text = repeat.text(times)
        given = text if isinstance(pattern.pattern, str) else text.encode("latin-1")
        return _seconds(getattr(pattern, method), given)

    def grows(repeat: Repeat) -> bool:
        times = max(_UNBOUNDED // len(repeat.piece), _SCREENED_TIMES)
        return seconds(repeat, times * _GROWTH) > max(_ALLOWED_GROWTH * seconds(repeat, times), _NEGLIGIBLE)

    signal.signal(signal.SIGVTALRM, _give_up)
    costs = {}
    try:
        for repeat in _repeats(pattern):
            costs[repeat] = seconds(repeat, _SCREENED_TIMES) / len(repeat.piece)
        for repeat in sorted(costs, key=costs.get, reverse=True)[:_CONFIRMED]:
            if all(grows(repeat) for _ in range(3)):
                return repeat
    except TimeoutError:
        return repeat
    return None
