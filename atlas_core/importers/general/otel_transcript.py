"""One transcript from a trace's spans, where a call can appear as a model's output, as a span and in later inputs."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from atlas_core.importers.chat import as_dict, as_text, call_arguments, data_text
from atlas_core.importers.general.fields import error_text
from atlas_core.importers.general.otel_messages import input_messages, output_messages
from atlas_core.importers.general.otel_spans import Span
from atlas_core.records import Call, Message

_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.tool.arguments", "gen_ai.tool.input", "tool_arguments"),
    *("gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "input.value", "traceloop.entity.input"),
)
_RESULTS = (
    *("gen_ai.tool.call.result", "gen_ai.tool.result", "gen_ai.tool.output", "gen_ai.output", "tool_response"),
    *("gcp.vertex.agent.tool_response", "ai.toolCall.result", "output.value", "traceloop.entity.output"),
)


def tool_name(span: Span) -> str:
    named = span.get("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
    return as_text(named) or span.name.removeprefix("execute_tool ") or "tool"


@dataclass
class _TrackedCall:
    """A call, and what has been seen of it."""

    call: Call
    result: Message | None = None
    ran: bool = False  # it has a span
    result_seen: bool = False  # its result came back in an input


def _message_key(message: Message) -> object:
    """What stays the same when a message is repeated in a later input."""
    if message.tool_calls:
        return tuple(call.name for call in message.tool_calls)
    return message.role, message.tool_call_id, message.content.strip()


@dataclass
class Transcript:
    turns: list[tuple[Message, list[_TrackedCall]]] = field(default_factory=list)
    call_ids: set[str | None] = field(default_factory=set)
    # Calls leave these once they have their result or their span, so that a long trace is not searched for each.
    unanswered: list[_TrackedCall] = field(default_factory=list)
    not_run: list[_TrackedCall] = field(default_factory=list)
    seen: Counter[object] = field(default_factory=Counter)
    output_missing: bool = False  # the last model call's output was not recorded

    def add(self, message: Message) -> list[_TrackedCall]:
        tracked = [_TrackedCall(call, ran=message.scripted) for call in message.tool_calls]
        self.turns.append((message, tracked))
        self.call_ids.update(call.id for call in message.tool_calls)
        self.unanswered += tracked
        self.not_run += tracked
        return tracked

    def _add_result(self, result: Message) -> None:
        waiting = self.unanswered = [entry for entry in self.unanswered if not entry.result_seen]
        matching = [entry for entry in waiting if entry.call.id == result.tool_call_id]
        matching = matching or [entry for entry in waiting if not (entry.call.id and result.tool_call_id)]
        if matching:
            entry, known = matching[0], matching[0].result
            entry.result_seen = True
            entry.result = known if known and known.content else replace(result, error=(known or result).error)
        elif result.tool_call_id not in self.call_ids:
            self.add(result)

    def _add_input(self, message: Message) -> None:
        """Adds a message first seen in an input. A reply is scripted, unless the last output was not recorded."""
        ran = [entry.call for entry in self.unanswered if not entry.result_seen] if message.tool_calls else []
        if message.tool_calls and all(any(_is_same(call, other) for other in ran) for call in message.tool_calls):
            return
        self.add(replace(message, scripted=message.role == "assistant" and not self.output_missing))

    def model_call(self, span: Span) -> None:
        counts: Counter[object] = Counter()
        for message in input_messages(span):
            counts[key := _message_key(message)] += 1
            if counts[key] > self.seen[key]:
                (self._add_result if message.role == "tool" else self._add_input)(message)
        self.seen.update({key: n - self.seen[key] for key, n in counts.items() if n > self.seen[key]})
        outputs = output_messages(span)
        self.output_missing = not outputs
        for message in outputs:
            self.seen[_message_key(message)] += 1
            (self._add_result if message.role == "tool" else self.add)(message)

    def tool_call(self, span: Span) -> None:
        call_id = as_text(span.get("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"))
        call = Call(tool_name(span), call_arguments(span.get(*_ARGUMENTS)), call_id)
        waiting = self.not_run = [entry for entry in self.not_run if not entry.ran and not entry.result_seen]
        matching = [entry for entry in waiting if call_id and entry.call.id == call_id]
        if not matching:  # frameworks often give the span an id of their own
            named = [entry for entry in waiting if entry.call.name == call.name]
            matching = [entry for entry in named if entry.call.arguments == call.arguments] or named
        entry = (matching or self.add(Message("assistant", tool_calls=(call,))))[0]
        output = span.get(*_RESULTS)
        if "tool_call_id" in as_dict(output):  # LangChain's whole message
            output = output.get("content")
        text = data_text(output) or error_text(span.error or "")
        entry.ran, entry.result = True, Message("tool", text, error=span.error is not None)

    def messages(self) -> list[Message]:
        found = []
        for n, (message, tracked) in enumerate(self.turns):
            # Ids are given where there are none, since parallel calls do not all get an answer.
            calls = [replace(entry.call, id=entry.call.id or f"call-{n}-{k}") for k, entry in enumerate(tracked)]
            found.append(replace(message, tool_calls=tuple(calls)))
            found += [replace(s.result, tool_call_id=c.id) for s, c in zip(tracked, calls, strict=True) if s.result]
        return found


def _is_same(call: Call, other: Call) -> bool:
    return call.id == other.id if call.id and other.id else call.name == other.name
