"""Helpers for the values that chat-style logs have in common: content, arguments, names and scores."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import Note
from atlas_core.importers.unread import PARTS, unread
from atlas_core.records import Outcome, Run, ToolSchema

_THINKING = re.compile(r"\A\s*+(?:<think>)?(.*?)</think>\s*", re.DOTALL)
_VERDICTS = {
    **dict.fromkeys(("c", "correct", "true", "yes", "pass", "passed", "resolved"), 1.0),
    **dict.fromkeys(("success", "successful", "solved"), 1.0),
    **dict.fromkeys(("i", "n", "incorrect", "false", "no", "fail", "failed", "unresolved"), 0.0),
    **dict.fromkeys(("failure", "unsuccessful", "unsolved", "wrong"), 0.0),
    "p": 0.5,  # Inspect's partial credit
}
_PROVIDER = re.compile(
    r"^(?:(?:anthropic|azure|azure_ai|bedrock|deepseek|fireworks_ai|gemini|groq|hosted_vllm|litellm_proxy"
    r"|mistral|ollama|ollama_chat|openai|openrouter|together_ai|vertex_ai|xai)/)+"
)
_MEDIA = re.compile(
    r"(?:input_|output_)?(?:image|audio|video|file|document)(?:[_-](?:url|data|file|id))?"
    r"|media|blob|uri|computer_screenshot|encrypted_content"
)


def is_media(kind: object) -> bool:
    """Whether a part of this type has no text, and is shown by its type alone: `[image]`."""
    return bool(_MEDIA.fullmatch(str(kind)))


def content_text(content: Any) -> str:
    """A message's content, whether a string, null or a list of blocks."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    if isinstance(content, dict) and "type" in content:
        text = content.get("text", content.get("content", content.get("value") if content["type"] == "text" else None))
        if text is None and not is_media(content["type"]):
            unread(PARTS, content)
        return f"[{content['type']}]" if text is None else content_text(text)
    return msgspec.json.encode(content).decode()


def data_text(value: Any) -> str:
    """A tool's output: content as `content_text` gives it, or else the data whole, which may have a `type` too."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(data_text, value)))
    kind = as_dict(value).get("type")
    is_part = is_media(kind) or str(kind).endswith("text")
    if kind is None or (is_part and not value.keys() & {"name", "path", "size"}):
        return content_text(value)
    return msgspec.json.encode(value).decode()


def split_thinking(text: str) -> tuple[str, str]:
    """Splits a reply into (text, reasoning), for models that leave `<think>` in their text."""
    match = _THINKING.match(text) if "</think>" in text else None
    return (text[match.end() :], match[1].strip()) if match else (text, "")


def call_arguments(arguments: Any) -> Any:
    """Arguments as a value, also where the log holds them as a JSON string."""
    if isinstance(arguments, str):
        return loads_or_text(arguments) if arguments.strip() else {}
    return {} if arguments is None else arguments


def tool_schemas(definitions: Any) -> tuple[ToolSchema, ...]:
    """The tools that a model was offered, in any SDK's form, or as JSON text."""
    found = []
    given = call_arguments(definitions)
    for entry in map(as_dict, as_list(as_dict(given).get("tools", given))):
        entry = as_dict(entry.get("function") or entry.get("toolSpec")) or entry
        declared = as_list(entry.get("function_declarations") or entry.get("functionDeclarations"))
        for tool in map(as_dict, declared or [entry]):
            schema = call_arguments(tool.get("parameters") or tool.get("input_schema") or tool.get("inputSchema"))
            if name := as_text(tool.get("name") or tool.get("title")):
                parameters = as_dict(as_dict(schema).get("json", schema))
                found.append(ToolSchema(name, as_text(tool.get("description")) or "", parameters))
    return tuple(found)


def without_provider(model: str) -> str:
    """`azure/gpt-4o` is `gpt-4o`: the route to a model is not part of its name."""
    return _PROVIDER.sub("", model)


@lru_cache(maxsize=4096)
def same_model(one: str, other: str) -> bool:
    """True if one name is the other with more parts, such as a provider.

    SWE-bench writes `/` as `__`, and names a run by several such parts.
    """
    short, long = sorted((f"/{name.casefold().replace('__', '/')}/" for name in (one, other)), key=len)
    return short in long


def reward_outcome(reward: float | None) -> Outcome:
    """The tau benchmarks' own test: a reward within 1e-6 of 1."""
    if reward is None or not math.isfinite(reward):
        return "unscored"
    return "success" if abs(reward - 1) <= 1e-6 else "failure"


def as_dict(value: Any) -> dict[str, Any]:
    """The value if it is a dict, otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str | None:
    """A name or an id, which some logs write as a number. None where it is absent or blank."""
    if isinstance(value, float) and value.is_integer():  # pandas writes 7 as 7.0
        value = int(value)
    return str(value).strip() or None if isinstance(value, str | int) and not isinstance(value, bool) else None


def as_number(value: Any) -> float | None:
    """A finite number, also from text."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def scored(value: Any) -> tuple[float | None, Outcome]:
    """The score and outcome of a number, a boolean or a word such as `pass`. A score of 1 or more is a success."""
    score = _VERDICTS.get(value.strip().lower(), as_number(value)) if isinstance(value, str) else as_number(value)
    if score is None:
        return None, "unscored"
    return score, "success" if score >= 1 - 1e-6 else "failure"


def threshold_notes(runs: Iterable[Run]) -> list[Note]:
    """A note that states the default threshold, if any score is neither 0 nor 1."""
    if any(run.score is not None and min(abs(run.score), abs(run.score - 1)) > 1e-6 for run in runs):
        return [Note("scores other than 0 and 1: 1 or more counts as a success; --threshold sets another", "outcome")]
    return []
