"""The test cases that a run was shown, in any language, as the values that they hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Values = tuple[str, ...]

_LINE_LENGTH = 5000
_TOKEN = re.compile(r"""(?P<text>"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)|(?P<word>-?[\w.]+)|(?P<bracket>[()])""")
_CONSTANTS = {"true": "true", "false": "false", "none": "none", "null": "none", "nil": "none"}
_NUMBER = re.compile(r"-?\d[\d_.]*")
_ASSERTS = re.compile(
    r"assert|expect|>>>|\bcandidate\(|\bcheck\w{0,20}\(|\.should|\bshould\w{1,20}\(|\bif got :=", re.IGNORECASE
)
_ROW = re.compile(r"[\s\d→]{0,40}[(\[{][^,\n]*,.*[)\]}],?\s*")  # of a table of cases
_STRING = r"""("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_NAMED_INPUT = re.compile(rf"""(?:input|stdin)\w{{0,10}}["']? ?[=:] ?{_STRING}""")
_NAMED_OUTPUT = re.compile(rf"""(?:expected|output)\w{{0,10}}["']? ?[=:] ?{_STRING}""")
_HEADING = re.compile(r"^[\W_]{0,10}(?:sample |example )?(input|output)[\s\d:#*=-]{0,10}?(?:$|: )", re.I | re.M)
_FAILED_LINE = re.compile(r"^ *(assert .*)\n(?:[ ~^]+\n)?AssertionError", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    inputs: Values
    expected: Values  # empty where the test does not state it beside the inputs
    line: str


def words(text: str) -> list[str]:
    """A string's values, so that the input "2 3" is the same as the numbers 2 and 3."""
    return [_CONSTANTS.get(word.lower(), word) for word in re.sub(r"\\[nt]|`", " ", text).split()]


def _values_and_calls(line: str) -> tuple[list[str], list[tuple[int, int]]]:
    """A line's literal values, and the range of them within each pair of round brackets."""
    values: list[str] = []
    opened, ranges = [], []
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "text":
            values += words(token[0].strip(token[0][0]))
        elif token[0] == "(":
            opened.append(len(values))
        elif token[0] == ")" and opened:
            ranges.append((opened.pop(), len(values)))
        elif token[0].lower() in _CONSTANTS or _NUMBER.fullmatch(token[0]):
            values += words(token[0].replace("_", ""))
    return values, ranges


def values_in(text: str) -> Values:
    return tuple(_values_and_calls(text[:_LINE_LENGTH])[0])


def _line_cases(line: str, following: str) -> Iterator[Case]:
    if asserts := _ASSERTS.search(line):
        start = max(line.rfind(mark, 0, asserts.start()) for mark in "\t→:") + 1  # after a line number
        values, ranges = _values_and_calls(line[start:].partition("  #")[0])
        shown = values_in(following) if ">>>" in line and ">>>" not in following else ()
        for first, last in ranges[:20]:
            if last > first:
                yield Case(tuple(values[first:last]), (*values[:first], *values[last:], *shown), line.strip())
    elif _ROW.fullmatch(line[:400]):
        row = values_in(line.lstrip(" \t0123456789→"))
        yield from (Case(row[:split], row[split:], line.strip()) for split in range(1, min(len(row), 30)))


def failed_cases_in(text: str) -> Iterator[Case]:
    """The assertions at which Python's tracebacks end."""
    return (case for line in _FAILED_LINE.findall(text) for case in cases_in(line))


def cases_in(text: str) -> Iterator[Case]:
    """From assertions, doctests, tables of cases, named inputs and outputs, and a problem's examples."""
    lines = [line[:_LINE_LENGTH] for line in text.splitlines()]
    for number, line in enumerate(lines):
        yield from _line_cases(line, "".join(lines[number + 1 : number + 2]))
        if given := _NAMED_INPUT.search(line):
            wanted = _NAMED_OUTPUT.search("\n".join([line[given.end() :], *lines[number + 1 : number + 3]]))
            yield Case(values_in(given[1]), values_in(wanted[1]) if wanted else (), line.strip())
    parts = _HEADING.split(text)[1:]
    for kind, given_text, following, wanted_text in zip(
        parts[::2], parts[1::2], parts[2::2], parts[3::2], strict=False
    ):
        if (kind.lower(), following.lower()) == ("input", "output"):
            inputs, expected = (part.strip().partition("\n\n")[0] for part in (given_text, wanted_text))
            read = values_in if " = " in inputs else words
            yield Case(tuple(read(inputs)), tuple(read(expected)), inputs)
