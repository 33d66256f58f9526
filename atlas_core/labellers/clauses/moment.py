"""The values that expressions can name at one call."""

from functools import lru_cache
from typing import Any

from atlas_core.labellers.clauses.expressions import Expression, Unknown, expression, no_value
from atlas_core.labellers.clauses.knowledge import Call, known_records
from atlas_core.labellers.values import as_text
from atlas_core.labellers.view import RunView
from atlas_core.procedure import Clause, built_in_procedures

TEXTS = ("request", "user_said", "agent_said", "policy")
CALLS = ("earlier", "later")
VARIABLES = ("tool", "args", "result", "message", "next_reply", "has_user", *CALLS, *TEXTS, "unknown")
_SHOWN_LENGTH = 90
_NO_VALUE = object()


def plain_text(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


_plain_policy = lru_cache(maxsize=16)(plain_text)  # runs share it


@lru_cache(maxsize=1)
def policy_of(view: RunView) -> str:
    return _plain_policy("\n".join([view.policy, *(m.content for m in view.messages[:2] if m.role == "system")]))


class Moment:
    """A call, and the calls around it. Values are worked out when an expression first names them."""

    def __init__(self, view: RunView, call: Call, earlier: list[Call], later: list[Call]) -> None:
        self.view = view
        self.call = call
        self.earlier = earlier
        self.later = later
        self.causes: dict[str, str] = {}  # why a name has no value
        self._values: dict[str, Any] = {}

    def evaluate(self, found: Expression, variables: dict[str, Any]) -> Any:
        return found.value(variables)

    def value(self, source: str) -> Any:
        """Raises Unknown where a fact is missing, unless the other side of `&&` or `||` settles it."""
        found, variables = expression(source), {}
        for name in found.names:
            if name in CALLS:
                variables[name] = self._calls_by_tool(name, found)
                continue
            if name not in self._values:
                self._bind(name)
            if self._values[name] is not _NO_VALUE:
                variables[name] = self._values[name]
        try:
            return self.evaluate(found, variables)
        except Unknown as unknown:
            raise Unknown(self.causes.get(str(unknown), str(unknown))) from None

    def holds(self, source: str) -> bool:
        value = self.value(source)
        if not isinstance(value, bool):
            raise Unknown("the condition is neither true nor false")
        return value

    def breaks(self, clause: Clause) -> bool | None:
        """None where the clause is not about this call."""
        if clause.when != "true" and not self.holds(clause.when):
            return None
        return not self.holds(clause.require)

    def evidence(self, clause: Clause) -> str:
        """The values that the clause names, then those behind its facts. Long lists are left out."""
        facts = self.view.procedure.facts
        conditions = expression(clause.require), expression(clause.when)
        paths = [path for found in conditions for path in found.paths]
        if self.view.procedure not in built_in_procedures():  # whose evidence is published, and chosen through facts
            paths[:0] = [picked for found in conditions for picked in found.picked]
        for path in paths:  # grows as it goes
            inner = expression(facts.get(path, "true")).paths
            paths += [each for each in inner if each not in paths and each.partition(".")[0] not in CALLS]
        shown = []
        for path in dict.fromkeys(paths):
            if path not in (*TEXTS, "tool", "args", "result", *self.view.procedure.records):
                try:
                    text = as_text(self.value(path))
                except Unknown:
                    continue
                if len(text) <= _SHOWN_LENGTH or path in ("message.text", "next_reply"):
                    shown.append(f"{path}: {text[:_SHOWN_LENGTH]}")
        return "; ".join(shown) or as_text(self.call.args)

    def _bind(self, name: str) -> None:
        self._values[name] = _NO_VALUE  # meanwhile, in case facts are defined in a circle
        try:
            self._values[name] = self._work_out(name)
        except Unknown as unknown:
            self.causes[no_value(name)] = str(unknown) if ":" in str(unknown) else f"{name}: {unknown}"
        except (ValueError, RecursionError):
            self.causes[no_value(name)] = f"{name}: it cannot be read"

    def _calls_by_tool(self, name: str, found: Expression) -> dict[str, list[dict[str, Any]]]:
        """Only the tools that are named, since each result has to be decoded and converted."""
        named = [field for _, root, field in found.fields if root == name]
        by_tool: dict[str, list[dict[str, Any]]] = {
            tool: [] for tool in (self.view.procedure.tools if name in found.paths else named)
        }
        for call in self.earlier if name == "earlier" else self.later:
            if call.tool in by_tool:
                by_tool[call.tool].append({"args": call.args, "result": call.result})
        return by_tool

    def _work_out(self, name: str) -> Any:
        procedure, action = self.view.procedure, self.call.action
        if name in procedure.facts:
            return self.value(procedure.facts[name])
        if name in procedure.records:
            return known_records(self.earlier, procedure.records[name])
        if name == "message" and action:
            message = self.view.messages[action.message]
            return {"text": message.content.strip(), "calls": len(message.tool_calls), "position": action.call_index}
        if name in ("user_said", "agent_said"):
            return plain_text("\n".join(self._said("user" if name == "user_said" else "assistant")))
        if name == "request" and (said := self._said("user")):
            return plain_text(said[0])
        if name == "has_user":
            return self.view.has_user
        if name == "policy":
            return policy_of(self.view)
        if name in ("tool", "args", "result"):
            return getattr(self.call, name)
        if name == "next_reply" and action:
            for reply in self.view.replies:
                if reply.message_index > action.message:
                    return plain_text(reply.action.text)
        raise Unknown("the run does not show it")

    def _said(self, role: str) -> list[str]:
        view, action = self.view, self.call.action
        texts = [m.content for m in view.messages[: action.message if action else None] if m.role == role]
        # With no user the instruction is the agent's ticket. The key is judged on all that the user could have said.
        if role == "user" and not (action and view.has_user):
            texts.insert(0, view.task.instruction)
        return list(filter(None, texts))
