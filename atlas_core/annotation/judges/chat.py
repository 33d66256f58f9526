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
# No tokenizer joins two of these pieces, so a text has at least as many tokens.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]{2,}|\n+")
_SURELY_CUT = 0.85  # of those pieces
_LIKELY_CUT = 0.7  # of the estimate, where the count is also the size of a context
_LEAST_COUNT = 64  # a gateway's placeholder, if lower
_REASONING_TEXT = ("reasoning", "reasoning_content")  # wanted back between tool calls, and by some refused elsewhere
FILTERED, FULL_CONTEXT, NO_IMAGES = "content_filter", "full_context", "no_images"  # finish reasons
IMAGE_PIXELS = 1024  # the longer side of an image that is sent
IMAGE_TOKENS = 1400  # for a square of that size, at one token for each patch of 28 pixels
CUT_SHORT = "prompt cut short"


class BadReply(Exception):
    """No valid answer came. The message says why, and the check fails."""


class TwoAnswers(BadReply):
    """A reply that says two things gets no repair: to ask which it meant would be to choose for it."""


class ImagesRefused(BadReply):
    """The endpoint would not take a request with images. The judge may ask again without them."""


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
        texts = [{**message, "content": text_of(message)} for message in self.messages]
        return estimate_tokens([texts, self.tools]) + IMAGE_TOKENS * count_images(self.messages)

    def was_cut_for(self, reply: "Reply") -> bool:
        """Whether the server read only a part of it, as Ollama does without an error. Its count of tokens tells."""
        read = reply.prompt_tokens or 0
        if reply.finish_reason == FULL_CONTEXT or (fills_a_context(read) and read < self.tokens * _LIKELY_CUT):
            return True
        if not _LEAST_COUNT <= read < self.tokens:
            return False
        return read < _SURELY_CUT * sum(len(_PIECE.findall(text_of(message))) for message in self.messages)


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str  # as written, which may not be JSON
    extra: dict[str, Any] = msgspec.field(default_factory=dict)  # the provider's, such as a thought signature


class Reply(Record, frozen=True):
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""
    refusal: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None  # with any reasoning
    extra: dict[str, Any] = msgspec.field(default_factory=dict)  # the provider's own fields of the message

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Reply":
        return msgspec.convert(
            {**row, **{name: msgspec.json.decode(row[name]) for name in ("tool_calls", "extra")}}, cls
        )

    def row(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self) | {"tool_calls": as_text(self.tool_calls), "extra": as_text(self.extra)}

    @property
    def raw(self) -> str:
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join(filter(None, [self.refusal, self.content, *calls]))

    def message(self) -> dict[str, Any]:
        """The reply as the next request's assistant message."""
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            | call.extra
            for call in self.tool_calls
        ]
        extra = {name: value for name, value in self.extra.items() if calls or name not in _REASONING_TEXT}
        return {"role": "assistant", "content": self.content} | ({"tool_calls": calls} if calls else {}) | extra

    def validated(self) -> "Reply":
        """Returns itself. Raises BadReply if it was refused, cut off or empty."""
        if self.finish_reason == "unreadable":
            raise BadReply("unreadable: not a chat completion")
        if self.finish_reason.startswith(FILTERED):
            raise BadReply("refused: the provider's content filter stopped it")
        if self.finish_reason == NO_IMAGES:
            raise ImagesRefused(f"refused: the endpoint would not take its images: {self.refusal}")
        if self.refusal:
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


def fills_a_context(tokens: int) -> bool:
    return tokens > 2000 and tokens % 1024 in (0, 1023)


def text_of(message: Mapping[str, Any]) -> str:
    """A message's content, without its images."""
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def count_images(messages: Sequence[Mapping[str, Any]]) -> int:
    contents = (message["content"] for message in messages if not isinstance(message["content"], str))
    return sum(part["type"] == "image_url" for content in contents for part in content)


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
