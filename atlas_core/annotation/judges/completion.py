"""Reads the body of a chat completion, or of an error, as providers write them."""

import re
from typing import Any

import msgspec

from atlas_core.annotation.judges.chat import (
    FILTERED,
    FULL_CONTEXT,
    NO_IMAGES,
    Reply,
    ToolCall,
    as_text,
    fills_a_context,
)

OLLAMA = "fp_ollama"  # the `system_fingerprint` of its every reply
# The words of Azure, OpenAI, OpenRouter, Gemini, Alibaba and DeepSeek for an input that they will not pass on.
_FILTER_WORDS = re.compile(
    r"content[ _](?:filter|policy|management)|ResponsibleAI|moderation|flagged|invalid_prompt|guardrail"
    r"|request blocked|prohibited_content|data_inspection_failed|content exists risk",
    re.IGNORECASE,
)
_FILTER_STATUSES = (200, 400, 403, 422, 451)
# The standard's own fields. Any other is the provider's, which may want it back.
_STANDARD = {"role", "content", "refusal", "tool_calls", "annotations", "id", "type", "function", "index"}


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
    message: dict[str, Any] = {}  # a filtered reply may have none
    finish_reason: str | None = None


class _Details(msgspec.Struct):
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def counts(self) -> tuple[int | None, int | None]:
        """Tokens in and out. xAI and Gemini count reasoning only in the total, and gateways may omit cached ones."""
        read, written = self.prompt_tokens or 0, self.completion_tokens or 0
        total = self.total_tokens or 0
        if (cached := (self.prompt_tokens_details or _Details()).cached_tokens or 0) > read:
            read += cached
        if (reasoning := (self.completion_tokens_details or _Details()).reasoning_tokens or 0) > written:
            written += reasoning
        return read or None, max(written, total - read if read else 0) or None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None
    system_fingerprint: Any = None


class _ErrorBody(msgspec.Struct):
    error: dict[str, Any] | str
    choices: tuple[()] | None = None


def is_error(body: str) -> bool:
    """Gateways report a provider's failure under the status 200."""
    try:
        return bool(msgspec.json.decode(body, type=_ErrorBody).error)
    except (msgspec.DecodeError, RecursionError):
        return False


def is_filtered(status: int, error: str) -> bool:
    """Whether an error is about this one input, which a content filter stopped."""
    return status in _FILTER_STATUSES and bool(_FILTER_WORDS.search(error))


def filtered_reply(error: str) -> Reply:
    """It is stored like any reply, so that no resume sends the input again."""
    return Reply(finish_reason=FILTERED, refusal=error)


def may_refuse_images(status: int, error: str) -> bool:
    """Whether this error could be due to a request's images. Not every such error names them, or has a 4xx status."""
    return status in (400, 413, 415, 422) or (status != 429 and "image" in error.lower())


def no_images_reply(error: str) -> Reply:
    """It is stored like any reply, so that a resume goes on without the images too."""
    return Reply(finish_reason=NO_IMAGES, refusal=error)


def _extra(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value and name not in _STANDARD}


def read_completion(body: str) -> Reply:
    """A body that is not a chat completion becomes a reply with the finish reason "unreadable"."""
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        choice = completion.choices[0]
        message = msgspec.convert(choice.message, _Message)
    except (msgspec.DecodeError, IndexError, RecursionError):
        return Reply(body, finish_reason="unreadable")
    content = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
    calls = tuple(
        ToolCall(call.id or f"call_{n}", call.function.name, as_text(call.function.arguments), _extra(given))
        for n, (call, given) in enumerate(
            zip(message.tool_calls or (), choice.message.get("tool_calls") or (), strict=True)
        )
    )
    read, written = (completion.usage or _Usage()).counts()
    is_full = completion.system_fingerprint == OLLAMA and fills_a_context(read or 0)
    ending = FULL_CONTEXT if is_full else choice.finish_reason or ""
    return Reply(content or "", calls, ending, message.refusal or "", read, written, _extra(choice.message))
