"""Compiles and runs a clause's expressions. They are in CEL, which has no loops, files or access to Python."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import cel

LONGEST = 2000  # characters; the library's parser and evaluator recurse
WRONG_TYPE = "values of the wrong type, such as text for a number, or a whole number times a decimal"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "sorted": sorted,  # of a map, its keys, which otherwise come in no fixed order
    "lower": str.lower,
    "last": lambda items: items[-1],
    "distinct": lambda items: [item for n, item in enumerate(items) if item not in items[:n]],
}
_CEL_FUNCTIONS = {"size", "contains", "startsWith", "endsWith", "matches", "timestamp", "duration", "type", "dyn"}
_CEL_FUNCTIONS |= {"int", "uint", "double", "string", "bytes"}
_CEL_FUNCTIONS |= {f"get{part}" for part in ("FullYear", "Month", "Date", "DayOfWeek", "Hours", "Minutes", "Seconds")}
_CEL_TYPES = {"bool", "int", "uint", "double", "string", "bytes", "list", "map", "null_type"}

# The library does not show its syntax tree, so names are read from the text, with its strings blanked.
_TEXT = re.compile(
    r"""//.*|\b[rR](?:'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|'[^']*'|"[^"]*")"""
    r"""|'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
)
_NAME = r"[A-Za-z_]\w*+"
_FIELD = re.compile(rf"\.({_NAME})(?!\s*\()|\[(['\"])\x00++\2\]")
_PATH = re.compile(rf"(?<![\w.]){_NAME}(?!\s*\()(?:\.{_NAME}(?!\s*\())*")
_BOUND = re.compile(rf"\.(?:all|exists|exists_one|map|filter)\(\s*({_NAME})\s*,")
_GUARDED = re.compile(rf"\bhas\([^()]*\.({_NAME})\s*\)")
_PATTERN = re.compile(r"\.matches\(\s*(['\"]\x00*+['\"])\s*\)")
_ROOT = re.compile(rf"(?<![\w.])({_NAME})\Z")


class Unknown(Exception):
    """An expression has no value, as when it needs a fact that the run never showed."""


class Expression:
    """Raises ValueError, with the cause, for text that is no expression."""

    def __init__(self, source: str, longest: int | None = LONGEST) -> None:
        import cel  # slow to import, and most runs have no clauses

        logging.getLogger("cel").setLevel(logging.ERROR)  # it warns of each `last([])`
        if longest and len(source) > longest:
            raise ValueError(f"it is longer than {LONGEST:,} characters; name parts of it under [facts]")
        try:
            self._program = cel.compile(source)
        except ValueError as error:
            place = re.search(r"<input>:(\d+):(\d+): (.{1,60})", str(error))
            where = f" at line {place[1]}, column {place[2]} ({place[3].split(' expecting')[0]})" if place else ""
            raise ValueError(f"it is not valid CEL{where}; correct it") from None
        self.source = source
        self._code = _TEXT.sub(lambda text: _blank(text[0]), source)
        self.names = sorted(set(self._program.variables()) - set(_BOUND.findall(self._code)) - _CEL_TYPES)
        self.bound = set(_BOUND.findall(self._code))
        self.strange_functions = [
            name
            for name in self._program.functions()
            if name[0].isalpha() and name not in FUNCTIONS and name not in _CEL_FUNCTIONS
        ]
        self.paths = [path for path in _PATH.findall(self._code) if path.partition(".")[0] in self.names]
        self.guarded = set(_GUARDED.findall(self._code))

    def fields(self) -> list[tuple[int, str, str]]:
        """Each field that it reads: the position, the variable that it is read from (if directly) and its name."""
        found = []
        for match in _FIELD.finditer(self._code):
            before = self._code[: match.start()]
            if match[1] or (re.search(r"[\w)\]]\Z", before) and not re.search(r"\bin\Z", before)):  # else a list
                root = _ROOT.search(before)
                name = match[1] or self.source[match.start() + 2 : match.end() - 2]
                found.append((match.start(), root[1] if root else "", name))
        return found

    def bad_patterns(self) -> list[str]:
        """The regular expressions, as written, that would fail on every text."""
        bad = []
        for match in _PATTERN.finditer(self._code):
            try:
                Expression(f"''.matches({self.source[slice(*match.span(1))]})").value(new_context({}))
            except Unknown:
                bad.append(self.source[slice(*match.span(1))])
        return bad

    def value(self, context: "cel.Context") -> Any:
        try:
            return self._program.execute(context)
        except (LookupError, RuntimeError, TypeError, ValueError, ArithmeticError) as error:
            raise Unknown(_cause(error)) from None


def _blank(text: str) -> str:
    return " " * len(text) if text.startswith("//") else f"{text[-1]}{chr(0) * (len(text) - 2)}{text[-1]}"


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"no {error} was shown"
    if isinstance(error, TypeError):
        return WRONG_TYPE
    if undefined := re.search(r"Undefined variable or function: '(\w+)'", str(error)):
        return f"`{undefined[1]}` has no value"
    return " ".join(str(error).removesuffix(". Check function arguments and their types.").split())[:200]


@lru_cache(maxsize=4096)
def expression(source: str) -> Expression:
    return Expression(source)


def new_context(more_functions: Mapping[str, Callable[..., Any]]) -> "cel.Context":
    import cel

    return cel.Context(functions={**FUNCTIONS, **more_functions})
