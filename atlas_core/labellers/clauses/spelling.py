"""Checks the tools, arguments and fields that a procedure names against those that runs show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from atlas_core.labellers.clauses.expressions import WRONG_TYPE, Expression, expression
from atlas_core.labellers.clauses.knowledge import Call, answered_calls
from atlas_core.labellers.clauses.moment import CALLS, Moment
from atlas_core.labellers.clauses.names import correction, nearest, sources
from atlas_core.labellers.clauses.verdicts import judge
from atlas_core.labellers.view import RunView
from atlas_core.procedure import Clause, Procedure

_A_SLIP = (
    0.88  # how alike two names must be, as `cabn` and `cabin` are, and `reservations` and `reservation_id` are not
)
_FIELD_IN_TEXT = re.compile(r"(?<!\w)([A-Za-z_]\w*+)[\"']?\s?[:=]")
Place = tuple[str, int]  # an expression, and a position in it


@lru_cache(maxsize=4096)
def _watched(found: Expression) -> Expression:
    """The same expression, which also reports each object that it reads a field of."""
    text = found.source
    for position, root, _ in reversed(found.fields):
        if root not in CALLS:
            text = f"{text[:position]}.watch_({position}){text[position:]}"
    return Expression(text, longest=None)


class Spelling:
    """Give it runs with `add`. A name is wrong only if the runs showed the place where it should have been."""

    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        self.arguments: dict[str, set[str]] = {}  # by tool, from schemas, calls that worked and answer keys
        self.fields: set[str] = set()  # of any result
        self.answered: set[str] = set()  # the tools that gave one
        self.offered: dict[Place, set[str]] = defaultdict(set)  # the fields of the objects that were read there
        self.nested: dict[Place, dict[str, str]] = defaultdict(dict)  # those one object deeper, each with its parent
        self.record_fields: dict[str, set[str]] = defaultdict(set)  # for records of which none has been found
        self.records_found: set[str] = set()
        self.in_force: set[str] = set()
        self.decided: set[str] = set()
        self.mistyped: set[str] = set()
        self.has_schemas = True

    def add(self, view: RunView) -> None:
        self.has_schemas &= bool(view.evidence.tools)
        calls = answered_calls(view)
        named = [(tool.name, tool.parameters.get("properties") or {}) for tool in view.evidence.tools]
        named += [(step.name, step.named_arguments) for step in view.calls if not step.failed]
        named += [(call.tool, call.args) for call in calls]
        for tool, arguments in named + [(e.name, e.arguments) for e in view.task.expected_actions or ()]:
            self.arguments.setdefault(tool, set()).update(arguments)
        for call in calls:
            self._add_result(call)
        for name, verdict in judge(view, self._watching()).items():
            self.in_force.add(name)
            if verdict.kept or verdict.findings:
                self.decided.add(name)
            if any(WRONG_TYPE in cause for cause in verdict.unchecked):
                self.mistyped.add(name)

    def _add_result(self, call: Call) -> None:
        fields = set(_FIELD_IN_TEXT.findall(call.action.result.content if call.action and call.action.result else ""))
        self.fields |= fields
        self.answered.add(call.tool)
        for name, records in self.procedure.records.items():
            if call.tool in records.tools and isinstance(call.result, dict | list) and fields:
                self.record_fields[name] |= fields
                if records.key in fields or any(call.objects(records.key)):
                    self.records_found.add(name)

    def _watching(self) -> type[Moment]:
        offered, nested = self.offered, self.nested

        class Watching(Moment):
            def evaluate(self, found: Expression, variables: dict[str, Any]) -> Any:
                self.running = found.source
                return _watched(found).value(variables, {"watch_": self.watch})

            def watch(self, value: Any, position: int) -> Any:
                if isinstance(value, dict):
                    offered[self.running, position].update(map(str, value))
                    for parent, inner in value.items():
                        if isinstance(inner, dict):
                            nested[self.running, position].update(dict.fromkeys(inner, parent))
                return value

        return Watching

    def findings(self) -> tuple[list[str], list[str]]:
        """The mistakes, and the names that these runs could not confirm."""
        found = [*self._of_limits(), *self._of_records()]
        for name, clause in self.procedure.clauses.items():
            found += [(wrong, f"the clause {name}{text}") for wrong, text in self._of_clause(name, clause)]
        found = list(dict.fromkeys(found))
        return [text for wrong, text in found if wrong], [text for wrong, text in found if not wrong]

    def _of_tools(self, tools: tuple[str, ...]) -> Iterator[tuple[bool, str]]:
        unlisted = self.arguments.keys() - self.procedure.tools.keys()
        unseen = [tool for tool in tools if tool not in self.arguments]
        for tool in unseen:
            if nearest(tool, unlisted, _A_SLIP) or (self.has_schemas and len(unseen) == len(tools)):
                yield (
                    True,
                    f" names the tool `{tool}`, which these runs do not have. {correction(tool, self.arguments)}",
                )
        if tools and len(unseen) == len(tools):
            yield False, f" is about {' and '.join(tools)}, which no run calls."

    def _of_argument(self, tools: tuple[str, ...], name: str) -> Iterator[tuple[bool, str]]:
        known = {argument for tool in tools or self.arguments for argument in self.arguments.get(tool, ())}
        if name not in known and any(tool in self.arguments for tool in tools or self.arguments):
            wrong = all(tool in self.arguments for tool in tools) or bool(nearest(name, known, _A_SLIP))
            yield wrong, f" reads the argument `{name}`, which no call or schema has. {correction(name, known)}"

    def _of_limits(self) -> Iterator[tuple[bool, str]]:
        reads = {name for name, tool in self.procedure.tools.items() if tool.kind == "read"}
        for name, tool in self.procedure.tools.items():
            for argument, limit in tool.at_most.items():
                found = [*self._of_tools((name,)), *self._of_argument((name,), argument)]
                if isinstance(limit, str) and limit not in self.fields:
                    wrong = bool(nearest(limit, self.fields, _A_SLIP) or (self.fields and reads <= self.answered))
                    found.append((wrong, f" reads `{limit}`, which no result has. {correction(limit, self.fields)}"))
                yield from ((wrong, f"`at_most` of {name}{text}") for wrong, text in found)

    def _of_records(self) -> Iterator[tuple[bool, str]]:
        for name, records in self.procedure.records.items():
            yield from ((wrong, f"[records.{name}]{text}") for wrong, text in self._of_tools(records.tools))
            if name not in self.records_found and (fields := self.record_fields.get(name)):
                text = f"[records.{name}] has the key `{records.key}`, which no result of its tools has."
                wrong = set(records.tools) <= self.answered or bool(nearest(records.key, fields, _A_SLIP))
                yield wrong, f"{text} {correction(records.key, fields)}"

    def _of_clause(self, name: str, clause: Clause) -> Iterator[tuple[bool, str]]:
        yield from self._of_tools(clause.tools)
        if name not in self.in_force:
            yield False, " applies to no run: no policy has a phrase of its `in_policy`."
        if name in self.mistyped - self.decided:
            yield True, f" is never decided: it meets {WRONG_TYPE}. Convert them with int(), double() or string()."
        expressions = {expression(source): where for source, where in sources(self.procedure, clause).items()}
        optional = {field for found in expressions for field in found.guarded}
        for found, where in expressions.items():
            for position, root, field in found.fields:
                if root not in (*CALLS, "message"):
                    for wrong, text in self._of_field(clause, (found.source, position), root, field, field in optional):
                        yield wrong, where + text

    def _of_field(self, clause: Clause, at: Place, root: str, name: str, optional: bool) -> Iterator[tuple[bool, str]]:
        offered = self.offered.get(at, set())
        if name in offered:
            return
        if root == "args":
            # A fact that several clauses share may read an argument that only some of their tools have.
            shared = [c for c in self.procedure.clauses.values() if at[0] in sources(self.procedure, c)]
            tools = tuple(tool for c in shared for tool in c.tools) if all(c.tools for c in shared) else ()
            yield from ((wrong and not optional, text) for wrong, text in self._of_argument(tools, name))
        elif offered and not optional:
            hint = f"{correction(name, offered)} If it is there only at times, test for it with has()."
            if parent := self.nested[at].get(name):
                hint = f"Did you mean `{parent}.{name}`?"
            yield True, f" reads the field `{name}` of objects that never have it. {hint}"
        elif name not in (known := self.fields.union(("args", "result"), *self.arguments.values())):
            near = nearest(name, known - {f"{name}s"}, _A_SLIP)  # a list of ids is often seen before any one of them
            yield (
                bool(near),
                f" reads the field `{name}`, which no run shows." + (f" Did you mean `{near}`?" if near else ""),
            )
