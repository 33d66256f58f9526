"""Messages in the shape of Anthropic's Messages API, where calls and results are content blocks."""

from collections.abc import Iterator
from typing import Any

from atlas_core.errors import InputError
from atlas_core.importers.chat import as_dict, as_text, content_text
from atlas_core.importers.general.openai_messages import ROLES, chat_call, chat_message, text_and_reasoning
from atlas_core.records import Call, Message, Role


def block_type(block: Any) -> str:
    return as_text(as_dict(block).get("type")) or ""


def _result_text(content: Any) -> str:
    """Server tools answer with objects of their own, such as `stdout` or a page's title and address."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_result_text, content)))
    if block_type(content).endswith(("_result", "_error")):
        return content_text({k: v for k, v in content.items() if k != "type" and not k.startswith("encrypted")})
    return content_text(content)


def _result(block: dict[str, Any]) -> Message:
    content = block.get("content")
    failed = bool(block.get("is_error")) or block_type(content).endswith("_error")
    return Message("tool", _result_text(content), tool_call_id=as_text(block.get("tool_use_id")), error=failed)


def _assistant(blocks: list[Any]) -> Iterator[Message]:
    """A server tool's result lies inside the reply, which is then split around it."""
    text_blocks: list[Any] = []
    server_calls: list[Call] = []
    calls: list[Call] = []
    for block in blocks:
        kind = block_type(block)
        if kind.endswith("tool_use"):
            (calls if kind == "tool_use" else server_calls).append(chat_call(block))
        elif kind.endswith("tool_result"):
            if server_calls:
                yield Message("assistant", *text_and_reasoning(text_blocks), tuple(server_calls))
                text_blocks, server_calls = [], []
            yield _result(block)
        else:
            text_blocks.append(block)
    if text_blocks or server_calls or calls or not blocks:
        yield Message("assistant", *text_and_reasoning(text_blocks), (*server_calls, *calls))


def _other(role: Role, blocks: list[Any]) -> Iterator[Message]:
    yield from (_result(block) for block in blocks if block_type(block).endswith("tool_result"))
    text_blocks = [block for block in blocks if not block_type(block).endswith("tool_result")]
    if text_blocks or not blocks:
        yield Message(role, content_text(text_blocks))


def anthropic_messages(raw: list[Any], place: str) -> list[Message]:
    """Each result becomes a message of its own, so there may be more than were given."""
    messages: list[Message] = []
    for n, message in enumerate(raw, start=1):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise InputError(f"{place}, message {n}: a message must be an object with a `role`. Correct or remove it")
        role, content = ROLES.get(message["role"].strip().lower(), "system"), message.get("content")
        if not isinstance(content, list) or message.get("tool_calls") or message.get("tool_call_id"):
            messages.append(chat_message(message, place))
        else:
            messages += _assistant(content) if role == "assistant" else _other(role, content)
    return messages
