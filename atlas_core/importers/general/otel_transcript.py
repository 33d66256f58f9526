"""One transcript from a trace's spans, where a call can appear as a model's output, as a span and in later inputs."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from atlas_core.importers.chat import as_text, call_arguments, content_text
from atlas_core.importers.general.otel_messages import given_messages, made_messages
from atlas_core.importers.general.otel_spans import Span
from atlas_core.importers.general.stated import error_text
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
class _Slot:
    """A call, and what has been seen of it."""

    call: Call
    result: Message | None = None
    ran: bool = False  # it has a span
    echoed: bool = False  # its result came back in an input


def _mark(message: Message) -> object:
    """What stays the same when a message is repeated in a later input."""
    if message.tool_calls:
        return tuple(call.name for call in message.tool_calls)
    return message.role, message.tool_call_id, message.content.strip()


@dataclass
class Transcript:
    turns: list[tuple[Message, list[_Slot]]] = field(default_factory=list)
    slots: list[_Slot] = field(default_factory=list)
    seen: Counter[object] = field(default_factory=Counter)
    unheard: bool = False  # the last model call's output was not recorded

    def add(self, message: Message) -> list[_Slot]:
        slots = [_Slot(call, ran=message.scripted) for call in message.tool_calls]
        self.turns.append((message, slots))
        self.slots += slots
        return slots

    def _echo(self, result: Message) -> None:
        waiting = [slot for slot in self.slots if not slot.echoed]
        fitting = [slot for slot in waiting if slot.call.id == result.tool_call_id]
        fitting = fitting or [slot for slot in waiting if not (slot.call.id and result.tool_call_id)]
        if fitting:
            slot, known = fitting[0], fitting[0].result
            slot.echoed = True
            slot.result = known if known and known.content else replace(result, error=(known or result).error)
        elif not any(slot.call.id == result.tool_call_id for slot in self.slots):
            self.add(result)

    def _history(self, message: Message) -> None:
        """An assistant's message that no span made was given, unless its span hid the output."""
        ran = [slot.call for slot in self.slots if not slot.echoed]
        if message.tool_calls and all(any(_is_same(call, other) for other in ran) for call in message.tool_calls):
            return
        self.add(replace(message, scripted=message.role == "assistant" and not self.unheard))

    def model_call(self, span: Span) -> None:
        counts: Counter[object] = Counter()
        for message in given_messages(span):
            counts[mark := _mark(message)] += 1
            if counts[mark] > self.seen[mark]:
                (self._echo if message.role == "tool" else self._history)(message)
        self.seen |= counts
        made = made_messages(span)
        self.unheard = not made
        for message in made:
            self.seen[_mark(message)] += 1
            (self._echo if message.role == "tool" else self.add)(message)

    def tool_call(self, span: Span) -> None:
        call_id = as_text(span.get("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"))
        call = Call(tool_name(span), call_arguments(span.get(*_ARGUMENTS)), call_id)
        waiting = [slot for slot in self.slots if not slot.ran and not slot.echoed]
        fitting = [slot for slot in waiting if call_id and slot.call.id == call_id]
        if not fitting:  # frameworks often give the span an id of their own
            named = [slot for slot in waiting if slot.call.name == call.name]
            fitting = [slot for slot in named if slot.call.arguments == call.arguments] or named
        slot = (fitting or self.add(Message("assistant", tool_calls=(call,))))[0]
        text = content_text(span.get(*_RESULTS)) or error_text(span.error or "")
        slot.ran, slot.result = True, Message("tool", text, error=span.error is not None)

    def messages(self) -> list[Message]:
        found = []
        for n, (message, slots) in enumerate(self.turns):
            # Ids are given where there are none, since parallel calls do not all get an answer.
            calls = [replace(slot.call, id=slot.call.id or f"call-{n}-{k}") for k, slot in enumerate(slots)]
            found.append(replace(message, tool_calls=tuple(calls)))
            found += [replace(s.result, tool_call_id=c.id) for s, c in zip(slots, calls, strict=True) if s.result]
        return found


def _is_same(call: Call, other: Call) -> bool:
    return call.id == other.id if call.id and other.id else call.name == other.name
