"""Compiles and runs a clause's expressions. They are in CEL, which has no loops, files or access to Python."""

import importlib.util
import logging
import pickle
import re
import sys
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from typing import Any

LONGEST = 2000  # characters; the library's parser and evaluator recurse
WRONG_TYPE = "values of the wrong type, such as text for a number, or a whole number times a decimal"
Functions = Mapping[str, Callable[..., Any]]
FUNCTIONS: Functions = {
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
    r"""|'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?"""
)
_NAME = r"[A-Za-z_]\w*+"
_FIELD = re.compile(rf"\.({_NAME})(?!\s*\()|\[(['\"])\x00++\2\]")
_PATH = re.compile(rf"(?<![\w.]){_NAME}(?!\s*\()(?:\.{_NAME}(?!\s*\())*")
_BOUND = re.compile(rf"\.(?:all|exists|exists_one|map|filter)\(\s*({_NAME})\s*,")
_GUARDED = re.compile(rf"\bhas\([^()]*\.({_NAME})\s*\)")
_PATTERN = re.compile(r"\.matches\(\s*(['\"]\x00*+['\"])\s*\)")
_WORD = re.compile(rf"(?<!\w)({_NAME})(?=\.({_NAME})(?!\s*\()|\[({_NAME}(?:\.{_NAME})*+)\]|)")
_LOOKUP = re.compile(rf"({_NAME})\[({_NAME}(?:\.{_NAME})*+)\]")
_INDEX = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]"
_CHAIN = re.compile(rf"(?<![\w.])(?:last\(([\w.]++)\)|({_NAME}))(?:\.{_NAME}(?!\s*\()|{_INDEX})++")
_OTHER_SYNTAX = re.compile(r"\b(?:and|or|not)\b|(?<![=!<>])=(?!=)", re.IGNORECASE)
_ROOT = re.compile(rf"(?<![\w.])({_NAME})\Z")


class Unknown(Exception):
    """An expression has no value, as when it needs a fact that the run never showed."""


@cache
def _library() -> Any:
    """The library's compiled module. The package around it also loads a terminal program, in 0.4 s a process."""
    logging.getLogger("cel").setLevel(logging.ERROR)  # it warns of each `last([])`
    package = importlib.util.find_spec("cel")
    spec = package and PathFinder.find_spec("cel.cel", package.submodule_search_locations)
    if not (spec and spec.loader) or spec.name in sys.modules:
        return importlib.import_module("cel")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Expression:
    """Raises ValueError, with the cause, for text that is no expression."""

    def __init__(self, source: str, longest: int | None = LONGEST) -> None:
        if longest and len(source) > longest:
            raise ValueError(f"it is longer than {LONGEST:,} characters; name parts of it under [facts]")
        try:
            self._program = _library().compile(source)
        except ValueError as error:
            place = re.search(r"<input>:(\d+):(\d+): (.{1,60})", str(error))
            where = f" at line {place[1]}, column {place[2]} ({place[3].split(' expecting')[0]})" if place else ""
            is_other = _OTHER_SYNTAX.search(_TEXT.sub("", source))
            fix = "write && for and, || for or, ! for not, and == for equals" if is_other else "correct it"
            raise ValueError(f"it is not valid CEL{where}; {fix}") from None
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
        self._functions = {name: FUNCTIONS[name] for name in self._program.functions() if name in FUNCTIONS}
        lookup = _LOOKUP.fullmatch(self._code)
        self._lookup = lookup and [path.split(".") for path in lookup.groups()]
        # For each name that is only ever read as `name.field` or `name[other.path]`: those fields and paths.
        self._parts: dict[str, tuple[set[str], list[list[str]]]] = {name: (set(), []) for name in self.names}
        for name, field, index in _WORD.findall(self._code):
            if name in self._parts and field:
                self._parts[name][0].add(field)
            elif name in self._parts and index.partition(".")[0] in self.names:
                self._parts[name][1].append(index.split("."))
            else:
                self._parts.pop(name, None)

    @cached_property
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

    @cached_property
    def picked(self) -> list[str]:
        """What it picks out of a map or list, as written: `orders[args.order_id].age`, or `last(items).price`."""
        return [
            self.source[slice(*chain.span())]
            for chain in _CHAIN.finditer(self._code)
            if (chain[1] or "[" in chain[0]) and (chain[1] or chain[2]).partition(".")[0] in self.names
        ]

    def bad_patterns(self) -> list[str]:
        """The regular expressions, as written, that would fail on every text."""
        bad = []
        for match in _PATTERN.finditer(self._code):
            try:
                Expression(f"''.matches({self.source[slice(*match.span(1))]})").value({})
            except Unknown:
                bad.append(self.source[slice(*match.span(1))])
        return bad

    def value(self, variables: Mapping[str, Any], more_functions: Functions | None = None) -> Any:
        """A variable that is left out has no value."""
        if self._lookup:  # the commonest fact, as in `orders[args.order_id]`, which is not worth converting twice
            records, key = (_at(variables, path) for path in self._lookup)
            if isinstance(records, dict) and isinstance(key, str) and isinstance(records.get(key), dict):
                return records[key]
        parts = {name: self._part_read(name, variables) for name in variables}
        try:
            value = self._execute(parts, more_functions) if more_functions else _cached(self, pickle.dumps(parts))
        except RecursionError:  # too deep to pickle
            value = self._execute(parts)
        if isinstance(value, Unknown):
            raise Unknown(str(value))
        return value

    def _execute(self, variables: Mapping[str, Any], more_functions: Functions | None = None) -> Any:
        """Returns an Unknown, so that it can be cached like any value."""
        context, unreadable = _library().Context(functions={**self._functions, **(more_functions or {})}), {}
        for name, value in variables.items():
            try:
                context.add_variable(name, value)
            except (ValueError, RecursionError):
                unreadable[no_value(name)] = f"{name}: it cannot be read"
        try:
            return self._program.execute(context)
        except (LookupError, RuntimeError, TypeError, ValueError, ArithmeticError) as error:
            cause = _cause(error)
            return Unknown(unreadable.get(cause, cause))

    def _part_read(self, name: str, variables: Mapping[str, Any]) -> Any:
        """A map without the entries that this cannot read. Handing a value to the library costs more than using it."""
        value = variables[name]
        if name not in self._parts or not isinstance(value, dict):
            return value
        fields, paths = self._parts[name]
        part = {field: value[field] for field in fields if field in value}
        for path in paths:
            if not isinstance(key := _at(variables, path), str):
                return value
            if key in value:
                part[key] = value[key]
        return part


def _at(value: Any, path: list[str]) -> Any:
    for field in path:
        value = value.get(field) if isinstance(value, dict) else None
    return value


@lru_cache(maxsize=128)
def _cached(found: Expression, variables: bytes) -> Any:
    """A run's calls ask much the same of the same records, and the library compiles a pattern anew at each use.

    The key is a pickle because that tells 1 from 1.0 and True, as CEL does.
    """
    return found._execute(pickle.loads(variables))


def no_value(name: str) -> str:
    return f"`{name}` has no value"


def _blank(text: str) -> str:
    return " " * len(text) if text.startswith("//") else f"{text[-1]}{chr(0) * (len(text) - 2)}{text[-1]}"


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"no {error} was shown"
    if isinstance(error, TypeError):
        return WRONG_TYPE
    if undefined := re.search(r"Undefined variable or function: '(\w+)'", str(error)):
        return no_value(undefined[1])
    return " ".join(str(error).removesuffix(". Check function arguments and their types.").split())[:200]


@lru_cache(maxsize=4096)
def expression(source: str) -> Expression:
    return Expression(source)
