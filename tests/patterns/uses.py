"""Finds every regular expression in the product's source, and the ways in which it is applied."""

import ast
import importlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from atlas_core.labellers.prefiltered_regex import PrefilteredRegex

ROOT = Path(__file__).resolve().parents[2]
# At worst, each way to apply a pattern costs what one of these four does.
_METHODS = {name: name for name in ("match", "fullmatch", "search")}
_METHODS |= dict.fromkeys(("findall", "finditer", "split", "sub", "subn"), "findall")
_HANDED_ON = "handed on"
_FLAGS_POSITION = {"compile": 1, "split": 3, "sub": 4, "subn": 4}


class Use(NamedTuple):
    place: str
    pattern: re.Pattern
    method: str


def _source_files() -> list[Path]:
    return sorted([*(ROOT / "atlas_core").rglob("*.py"), *(ROOT / "pages").rglob("*.py"), ROOT / "dashboard.py"])


def _nodes(source: str) -> list[ast.AST]:
    nodes = list(ast.walk(ast.parse(source)))
    for parent in nodes:
        for child in ast.iter_child_nodes(parent):
            child.parent = parent
    return nodes


def _methods_by_name(nodes: list[ast.AST]) -> dict[str, set[str]]:
    methods = defaultdict(set)
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            name = node.id if isinstance(node, ast.Name) else node.attr
            methods[name].add(_METHODS.get(getattr(node.parent, "attr", ""), _HANDED_ON))
    return methods


def _function(node: ast.AST) -> str | None:
    """Which function of `re` the node calls with a pattern."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("re"), name)) if name != "escape":
            return name
        case ast.Call(ast.Name("PrefilteredRegex")):
            return "compile"
        case ast.ImportFrom("re") | ast.alias("re", str()):
            raise AssertionError("Write `import re`, so that this test finds the file's patterns.")
        case ast.Attribute(ast.Name("re"), name) if name in (*_METHODS, "compile"):
            assert getattr(node.parent, "func", None) is node, f"Call re.{name}, so that this test finds its pattern."
    return None


class _EscapedAsWord(ast.NodeTransformer):
    def visit_Call(self, node):
        return ast.Constant("word") if ast.unparse(node.func) == "re.escape" else self.generic_visit(node)


def _compiled(call: ast.Call, function: str, names: dict) -> re.Pattern:
    position = _FLAGS_POSITION.get(function, 2)
    flags = [*call.args[position : position + 1], *(given.value for given in call.keywords if given.arg == "flags")]
    arguments = ", ".join(ast.unparse(_EscapedAsWord().visit(node)) for node in (call.args[0], *flags))
    return eval(f"re.compile({arguments})", {"re": re, **names})


def _patterns_in(value: object) -> Iterator[re.Pattern]:
    if isinstance(value, re.Pattern | PrefilteredRegex):
        yield value if isinstance(value, re.Pattern) else value.pattern
    elif isinstance(value, dict | tuple | list):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _patterns_in(item)


def _patterns(call: ast.Call, function: str, names: dict, samples: list[dict] | None, place: str) -> list[re.Pattern]:
    try:
        return [_compiled(call, function, names)]
    except NameError as error:
        unknown = error.name
    statement = call
    while not isinstance(statement.parent, ast.Module):
        statement = statement.parent
    if isinstance(statement, ast.Assign | ast.AnnAssign):  # a table of patterns, built as the module loads
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if table := list(_patterns_in(names[ast.unparse(target)])):
            return table
    assert samples is not None, f"{place} builds a pattern from `{unknown}`. Give it sample values in RUN_TIME_VALUES."
    return [_compiled(call, function, names | sample) for sample in samples]


def _uses(
    path: str, nodes: list[ast.AST], names: dict, samples: list[dict] | None, elsewhere: dict, handed_on: str
) -> Iterator[Use]:
    """`names` are the module's, and `elsewhere` has the methods that any module calls on each public name."""
    here = _methods_by_name(nodes)
    for call in nodes:
        if not (function := _function(call)):
            continue
        match call.parent:
            case _ if function != "compile":
                methods = {_METHODS[function]}
            case ast.Assign([ast.Name(name)]):
                methods = here[name] | elsewhere.get(name, set())
            case _:
                methods = set()
        methods = {handed_on if method == _HANDED_ON else method for method in methods} or {handed_on}
        place = f"{path}:{call.lineno}"
        for pattern in _patterns(call, function, names, samples, place):
            for method in {"findall"} if "findall" in methods else methods:
                yield Use(place, pattern, method)


def all_uses(run_time_values: dict[str, list[dict]], table_methods: dict[str, str]) -> list[Use]:
    """A pattern that is put in a table or passed on counts as applied in the costliest way, or by `table_methods`."""
    files = {path.relative_to(ROOT).as_posix(): _nodes(path.read_text("utf-8")) for path in _source_files()}
    public = defaultdict(set)
    for nodes in files.values():
        for name, methods in _methods_by_name(nodes).items():
            if name[0].isupper():
                public[name] |= methods
    uses = []
    for path, nodes in files.items():
        if any(map(_function, nodes)):
            module = importlib.import_module(path.removesuffix(".py").replace("/", "."))
            handed_on = table_methods.get(path, "findall")
            uses += _uses(path, nodes, vars(module), run_time_values.get(path), public, handed_on)
    return uses


def uses_in_source(source: str) -> list[Use]:
    exec(source, names := {})
    return list(_uses("source", _nodes(source), names, None, {}, "findall"))
