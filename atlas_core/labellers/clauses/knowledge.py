"""What a run has shown so far: the calls that worked, and the records in their results."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from atlas_core.labellers.view import RunView
from atlas_core.procedure import Records
from atlas_core.transcript import Action


class Call:
    """A call as expressions see it. One that only the answer key makes has no action."""

    def __init__(self, tool: str, args: Any, action: Action | None = None) -> None:
        self.tool = tool
        self.args: dict[str, Any] = args if isinstance(args, dict) else {}
        self.action = action

    @cached_property
    def result(self) -> Any:
        if not self.action or not self.action.result:
            return None
        text = self.action.result.content
        try:
            return msgspec.json.decode(text) if text.lstrip()[:1] in ("{", "[") else text
        except (ValueError, RecursionError):
            return text

    def objects(self, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each object in the result that has this id field. A result that lacks it takes it from the arguments."""
        stack = [self.result]
        if isinstance(self.result, dict) and key not in self.result and key in self.args:
            stack = [{key: self.args[key], **self.result}]
        while stack:
            item = stack.pop()
            if isinstance(item, list):
                stack += reversed(item)
            elif isinstance(item, dict):
                if isinstance(item.get(key), str | int):
                    yield item[key], item
                else:
                    stack += reversed(item.values())


@lru_cache(maxsize=1)
def answered_calls(view: RunView) -> list[Call]:
    """The agent's and the user's calls that worked, in the order of their results."""
    actions = [step.action for step in view.calls if step.worked]
    actions += [action for action in view.user_calls if action.result and not action.failed]
    actions.sort(key=lambda action: action.result_index or 0)
    return [Call(action.call.name, action.call.arguments, action) for action in actions if action.call]


def known_records(calls: list[Call], records: Records) -> dict[str, dict[str, Any]]:
    """Later results update a record's fields. So do the plain arguments of a call that only the key makes."""
    known: dict[str, dict[str, Any]] = {}
    for call in calls:
        if call.tool not in records.tools:
            continue
        for name, fields in call.objects(records.key):
            known[name] = known.get(name, {}) | fields
        if not call.action and isinstance(named := call.args.get(records.key), str | int) and named in known:
            known[named] = known[named] | {k: v for k, v in call.args.items() if not isinstance(v, dict | list)}
    return known


def before_any_change(view: RunView) -> list[Call]:
    """The look-ups that show the world as the task set it up: those of records that no write had yet named."""
    changed: set[str] = set()
    calls = []
    for call in answered_calls(view):
        named = {
            value for name, value in call.args.items() if isinstance(value, str) and name not in view.procedure.identity
        }
        if view.procedure.tool(call.tool).kind == "write":
            changed |= named
        elif not named & changed:
            calls.append(call)
    return calls
