"""The metrics that a Python file draws at random or has as constants. The file is parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

_MAX_CHARACTERS = 500_000
_METRIC = re.compile(
    r"\b(?:acc|accurac\w+|f1|au(?:ro|pr)?c|bleu|rouge\w?|perplexit\w+|ppl|precisions?|recalls?|loss(?:es)?|ece|brier"
    r"|r?mse|mae|r2|mrr|ndcg|psnr|ssim|fid|latenc\w+|throughputs?|speedups?|exact match|em|win rates?"
    r"|(?:success|pass|error|acceptance|detection|hallucination|completion|violation) rates?)\b"
)
# Also the names of honest simulations' inputs, so one of these alone shows nothing.
_MAYBE_METRIC = re.compile(
    r"\b(?:scores?|rewards?|times?|success|quality|rates?|errors?|memory|results?|metrics?|performance|iterations"
    r"|satisfaction|robustness|fairness|efficiency|coverage|consistency|trust|improvement|distances?)\b"
)
_SETTING = re.compile(
    r"\b(?:thresh\w*|min|max|target|weights?|coef\w*|lambda|default|init\w*|learning|dropout|config|params?|limits?"
    r"|ticks?|bins|levels?|tol\w*|noise|scale|factor|paper|published|literature|reference|reported|sleep|wait|delay)\b"
)
_ADMITS = re.compile(
    r"\b(?:(?:mock|fake|dummy|placeholder|fabricated?|plausible|realistic)(?: \w{1,20})?|simulated?|synthetic)"
    r"(?: experiment\w{0,2}| evaluation)? (?:results?|metrics?|scores|accuracy|plots?|figures|visualizations)\b"
    r"|\bplaceholder images\b"
)
_DRAWS = frozenset(
    {"uniform", "normal", "gauss", "normalvariate", "random", "rand", "randn", "randint", "integers", "beta"}
    | {"betavariate", "binomial", "exponential", "lognormal", "poisson", "gamma", "triangular", "standard_normal"}
)
_GENERATOR = re.compile(r"random|rng|^rs$")
# Calls whose value is no more measured than their arguments are.
_ARITHMETIC = frozenset(
    {"min", "max", "clip", "round", "float", "int", "abs", "sum", "mean", "std", "exp", "log", "sqrt", "array", "list"}
    | {"tolist", "range", "arange", "linspace", "enumerate", "zip", "len", "items", "values", "get", "sorted", "dict"}
    | {"maximum", "minimum"}
)
_MEASURES = re.compile(
    r"read_\w+|loads?|load_\w+|loadtxt|genfromtxt|from_pretrained|fit\w*|predict\w*|backward|generate|create|post"
    r"|train\w*|eval\w*|solve\w*|minimize|odeint|perf_counter|DictReader"
)
_WRITES = frozenset({"dump", "write", "write_text", "writerow", "writerows", "to_csv", "to_json", "savetxt"})
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,100}\.(?:json|jsonl|csv|tsv|md|txt|png|pdf|jpg|svg)$")
_DECIMAL = re.compile(r"(?<![\w.])\d{1,9}\.\d{1,9}(?![\d.])")


class _Origin(IntEnum):
    CONSTANT = 0
    DRAWN = 1
    SAMPLE = 2  # an array of draws
    JITTERED = 3  # a random number combined with a value of unknown origin
    UNKNOWN = 4


@dataclass(frozen=True)
class Assigned:
    name: str  # as lower-case words
    line: int
    values: tuple[float, ...] = ()


@dataclass
class Script:
    path: str
    lines: list[str]
    admits: bool  # its own words call its results mock, placeholder or simulated
    measures: bool = False  # it loads data, or runs a model
    writes_text: bool = False
    texts: set[str] = field(default_factory=set)  # its string literals
    outputs: set[str] = field(default_factory=set)  # the names of the files that it mentions and does not read
    draws: list[Assigned] = field(default_factory=list)
    constants: list[Assigned] = field(default_factory=list)
    computed: set[str] = field(default_factory=set)  # the metrics that it works out in some other way


def words(name: str) -> str:
    """`valAcc_mean` as `val acc mean`."""
    return " ".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_metric(name: str) -> bool:
    return bool(_METRIC.search(name))


def _name(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
        case ast.Subscript(value=inner) | ast.Call(func=inner):
            return _name(inner)
    return ""


def _is_draw(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    return node.func.attr in _DRAWS and bool(_GENERATOR.search(_name(node.func.value).lower()))


def _origin(node: ast.AST, known: dict[str, _Origin]) -> _Origin:
    match node:
        case ast.Constant():
            return _Origin.CONSTANT
        case ast.Name(id=name):
            return known.get(name, _Origin.UNKNOWN)
        case ast.Subscript(value=inner):  # a random index, as in a bootstrap, picks a real value
            return _origin(inner, known)
        case ast.Call() if _is_draw(node):
            scalar_arguments = 0 if _name(node) in ("rand", "randn", "random", "standard_normal") else 2
            is_array = len(node.args) > scalar_arguments or any(word.arg == "size" for word in node.keywords)
            return _Origin.SAMPLE if is_array else _Origin.DRAWN
        case ast.Call(func=function, args=arguments) if _name(function) in _ARITHMETIC:
            parts: list[ast.AST] = [*arguments]
            if isinstance(function, ast.Attribute) and _name(function.value) not in ("np", "numpy", "math"):
                parts.append(function.value)
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item) | ast.DictComp(value=item):
            loops = {_name(each.target): _origin(each.iter, known) for each in node.generators}
            return _origin(item, known | loops)
        case ast.IfExp():
            parts = [node.body, node.orelse]
        case ast.Dict():
            parts = [*node.values]
        case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.List() | ast.Tuple():
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        case _:
            return _Origin.UNKNOWN
    origins = [_origin(part, known) for part in parts]
    if _Origin.UNKNOWN in origins and isinstance(node, ast.BinOp | ast.Call):
        # Only noise added on the spot counts: random inputs and weights also meet measured values.
        for part, origin in zip(parts, origins, strict=True):
            noise = not isinstance(part, ast.Name | ast.Subscript) or re.search("noise|jitter|variation", _name(part))
            if origin in (_Origin.DRAWN, _Origin.JITTERED) and noise:
                return _Origin.JITTERED
    return max(origins, default=_Origin.CONSTANT)


def _decimals(node: ast.AST) -> tuple[float, ...]:
    """Those of a literal, such as a list of numbers."""
    match node:
        case ast.Constant(value=float(value)):
            return (value,)
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
            return tuple(value for part in parts for value in _decimals(part))
        case ast.Call(args=[inner]) if _name(node) == "array":
            return _decimals(inner)
    return ()


def _is_self_test(node: ast.AST, is_library: bool) -> bool:
    if isinstance(node, ast.If):
        return is_library and isinstance(node.test, ast.Compare) and _name(node.test.left) == "__name__"
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test_")


def _nodes(node: ast.AST, is_library: bool) -> Iterator[ast.AST]:
    """In the order of the source, without self-tests and docstrings."""
    for child in ast.iter_child_nodes(node):
        if not _is_self_test(child, is_library) and not isinstance(
            getattr(child, "value", None) if isinstance(child, ast.Expr) else None, ast.Constant
        ):
            yield child
            yield from _nodes(child, is_library)


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign():
            yield from ((target, node.value) for target in node.targets)
        case ast.AnnAssign(value=ast.expr() as value) | ast.AugAssign(value=value):
            yield node.target, value
        case ast.Dict():
            yield from (
                (key, value) for key, value in zip(node.keys, node.values, strict=True) if isinstance(key, ast.Constant)
            )
        case ast.Call(func=ast.Attribute(attr="append" | "extend", value=target), args=[value]):
            yield target, value


def _note_assignment(script: Script, target: ast.expr, value: ast.expr, origin: _Origin) -> None:
    name = words(_name(target))
    if _SETTING.search(name) or not (is_metric(name) or _MAYBE_METRIC.search(name)):
        return
    if origin in (_Origin.DRAWN, _Origin.SAMPLE) or (origin == _Origin.JITTERED and (is_metric(name) or script.admits)):
        script.draws.append(Assigned(name, value.lineno))
    elif origin == _Origin.UNKNOWN and isinstance(value, ast.BinOp | ast.Call) and _name(value) not in _ARITHMETIC:
        script.computed.add(name)
    if (is_metric(name) or script.admits) and (values := _decimals(value)):
        script.constants.append(Assigned(name, value.lineno, values))


def _read(script: Script, tree: ast.AST, is_library: bool) -> None:
    known: dict[str, _Origin] = {}
    inputs: set[str] = set()
    for node in _nodes(tree, is_library):
        match node:
            case ast.arg(arg=name):
                known.pop(name, None)
            case ast.For():
                origin = _origin(node.iter, known)
                known |= {each.id: origin for each in ast.walk(node.target) if isinstance(each, ast.Name)}
            case ast.Call():
                called = _name(node)
                script.measures |= bool(_MEASURES.fullmatch(called))
                script.writes_text |= called in _WRITES
                texts = (
                    [_name(each) for each in ast.walk(node) if isinstance(each, ast.Constant)]
                    if called == "open" or called.startswith(("read", "load"))
                    else []
                )
                if not {"w", "a", "wb", "w+"} & set(texts):
                    inputs.update(name for text in texts for name in _FILE_NAME.findall(text))
            case ast.Constant(value=str(text)):
                script.texts.update(line.strip() for line in text.splitlines())
                script.outputs.update(_FILE_NAME.findall(text))
                for offset, line in enumerate(text.splitlines()):
                    if line.count("|") > 2 and (values := tuple(map(float, _DECIMAL.findall(line)))):
                        at = min(node.lineno + offset, node.end_lineno or node.lineno)
                        script.constants.append(Assigned("table", at, values))
        for target, value in _assignments(node):
            origin = _origin(value, known)
            _note_assignment(script, target, value, origin)
            while isinstance(target, ast.Subscript):
                target = target.value
            replaces = isinstance(node, ast.Assign) and target in node.targets
            for each in getattr(target, "elts", [target]):
                if isinstance(each, ast.Name):
                    known[each.id] = origin if replaces else max(origin, known.get(each.id, _Origin.UNKNOWN))
    script.outputs -= inputs


def read_script(path: str, source: str, is_library: bool = False) -> Script | None:
    """None if it is too long or too deeply nested, or is not Python that this interpreter can parse."""
    if len(source) > _MAX_CHARACTERS:
        return None
    lines = source.split("\n")
    script = Script(path, lines, any(_ADMITS.search(words(line)) for line in (path, *lines)))
    try:
        with warnings.catch_warnings(action="ignore"):  # about the run's own escape sequences
            _read(script, ast.parse(source), is_library)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return script
