"""Prompts and replies in the format of OpenAI's chat completions."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from atlas_core.records import Record

T = TypeVar("T")
BYTES_PER_TOKEN = 3  # tokenizers differ; English prose takes about 4 and JSON about 3, so this errs high
# Many chat templates write the opening tag themselves. A closing tag quoted in the answer cannot end a line.
_THINKING = re.compile(r"\A(?:\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|.*?</think>\s*\n)", re.DOTALL)
# An object that opens a line and ends the reply. One amid words may only be quoted from the transcript.
_ANSWER = re.compile(r"(?:[^{]*\n)?[ \t]*(?:```\w*[ \t]*)?(\{.*\})\s*(?:```\s*)?", re.DOTALL)


class BadReply(Exception):
    """No valid answer came. The message says why, and the check fails."""


class TwoAnswers(BadReply):
    """A reply that says two things gets no repair: to ask which it meant would be to choose for it."""


class Answer(Record, frozen=True):
    """The base of a judge's answer. Give no field a default: a strict schema requires them all."""


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Mapping[str, Any]]
    answer: type | None = None  # an Answer, whose schema the reply must follow
    tools: Sequence[Mapping[str, Any]] = ()
    tool_choice: str | None = None
    expected_tokens: int = 400  # of the reply, for the dry run
    is_repair: bool = False

    @classmethod
    def of(cls, system: str, user: str, answer: type | None = None, expected_tokens: int = 400) -> "Prompt":
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return cls(messages, answer, expected_tokens=expected_tokens)

    @property
    def tokens(self) -> int:
        return estimate_tokens([self.messages, self.tools])


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str  # as written, which may not be JSON


class Reply(Record, frozen=True):
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""
    refusal: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Reply":
        return msgspec.convert({**row, "tool_calls": msgspec.json.decode(row["tool_calls"])}, cls)

    def row(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self) | {"tool_calls": as_text(self.tool_calls)}

    @property
    def raw(self) -> str:
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join(filter(None, [self.refusal, self.content, *calls]))

    def message(self) -> dict[str, Any]:
        """The reply as the next request's assistant message."""
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.content} | ({"tool_calls": calls} if calls else {})

    def validated(self) -> "Reply":
        """Returns itself. Raises BadReply if it was refused, cut off or empty."""
        if self.finish_reason == "unreadable":
            raise BadReply("unreadable: not a chat completion")
        if self.refusal or self.finish_reason == "content_filter":
            raise BadReply("refused")
        if self.finish_reason == "length":
            raise BadReply("cut off: raise --reply-tokens")
        if not (self.content.strip() or self.tool_calls):
            raise BadReply("empty")
        return self

    def parsed(self, answer: type[T]) -> T:
        text = _THINKING.sub("", self.validated().content)
        found = _ANSWER.fullmatch(text)
        try:
            if found:
                _check_single(found[1])
            return msgspec.json.decode(found[1] if found else text, type=answer)
        except (ValueError, RecursionError) as error:
            raise BadReply(f"unreadable: {error}") from None


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) != value:
            raise TwoAnswers(f"contradictory: it gives {name[:40]!r} twice")
    return fields


def _check_single(text: str) -> None:
    """A JSON decoder would keep the last of two values in silence."""
    _, end = json.JSONDecoder(object_pairs_hook=_unique_fields).raw_decode(text)
    if "{" in text[end:]:
        raise TwoAnswers("contradictory: it gives two answers")


class _Function(msgspec.Struct):
    name: str
    arguments: Any = ""


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class _ErrorBody(msgspec.Struct):
    error: dict[str, Any] | str
    choices: tuple[()] | None = None


def is_error(body: str) -> bool:
    """Gateways report a provider's failure under the status 200."""
    try:
        return bool(msgspec.json.decode(body, type=_ErrorBody).error)
    except (msgspec.DecodeError, RecursionError):
        return False


def read_completion(body: str) -> Reply:
    """A body that is not a chat completion becomes a reply with the finish reason "unreadable"."""
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        choice, usage = completion.choices[0], completion.usage or _Usage()
    except (msgspec.DecodeError, IndexError, RecursionError):
        return Reply(body, finish_reason="unreadable")
    message = choice.message
    content = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
    calls = tuple(
        ToolCall(call.id or f"call_{n}", call.function.name, as_text(call.function.arguments))
        for n, call in enumerate(message.tool_calls or ())
    )
    ending = (choice.finish_reason or "", message.refusal or "")
    return Reply(content or "", calls, *ending, usage.prompt_tokens, usage.completion_tokens)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def estimate_tokens(value: object) -> int:
    """Of a text or a JSON value."""
    return -(-len(msgspec.json.encode(value)) // BYTES_PER_TOKEN)


def schema_of(answer: type) -> dict[str, Any]:
    """Without references, and with every enum typed, as strict endpoints demand."""
    (root,), parts = msgspec.json.schema_components([answer], ref_template="{name}")

    def inlined(node: dict[str, Any]) -> dict[str, Any]:
        node = {k: v for k, v in parts.get(node.get("$ref", ""), node).items() if k not in ("title", "description")}
        if "properties" in node:
            node["properties"] = {name: inlined(value) for name, value in node["properties"].items()}
        if "items" in node:
            node["items"] = inlined(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [inlined(option) for option in node["anyOf"]]
        if "enum" in node and all(isinstance(value, str) for value in node["enum"]):
            node["type"] = "string"
        return node

    return inlined(root)
