"""Removes what a harness says of its own settings and errors, which is never stored whatever the options.

Run ids and stored messages of earlier releases rest on these patterns. masking.py masks the runs' own text.
"""

import re
from collections.abc import Iterator
from typing import Any

REMOVED = "[removed]"
_SECRET_NAME = re.compile(
    r"(api|access|secret|private|subscription|master|openai|anthropic)[-_]?key|(^|[-_]|auth|access|api|bearer)token$"
    r"|^key$|(secrets?|passw(or)?d|credentials?|authorization|cookie|[-_]auth)$",
    re.IGNORECASE,
)
_KEY_LIKE = re.compile(
    r"\b(?:sk|xai|gsk|hf|pk)[-_](?=[\w.-]{0,500}?(?:[a-z0-9]{16}|\*))[\w*.-]+|\bAIza[\w-]{20,}|\bAKIA[A-Z0-9]{12,}"
    r"|(?:(?<=bearer )|(?<=key=)|(?<=token=))[\w.~+/-]{8,}|(?<=://)[^/\s:@]+:[^/\s@]+(?=@)",
    re.IGNORECASE,
)
_RANDOM_LOOKING = re.compile(r"(?<![\w-])[\w-]*?(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)[A-Za-z0-9]{16}[\w-]*")
_HOME = re.compile(r"(?:/home/|/Users/|[A-Z]:\\Users\\)[^/\\\s\"']+")
_SHORTEST_SECRET = 12  # shorter values are placeholders such as "EMPTY", and ordinary words


def secrets_in(settings: Any, inside_secret: bool = False) -> Iterator[str]:
    """The values that a file's settings hold under names such as `api_key`, or that look like a key."""
    if isinstance(settings, dict):
        for name, value in settings.items():
            yield from secrets_in(value, inside_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(settings, list):
        for value in settings:
            yield from secrets_in(value, inside_secret)
    elif isinstance(settings, str) and len(settings) >= _SHORTEST_SECRET:
        yield from [settings.removeprefix("Bearer ")] if inside_secret else _RANDOM_LOOKING.findall(settings[:2000])


def redact(value: Any, secrets: set[str]) -> Any:
    """The value with every occurrence of these secrets removed, as in a provider's error message."""
    if not secrets:
        return value
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, REMOVED)
    elif isinstance(value, list):
        return [redact(item, secrets) for item in value]
    elif isinstance(value, dict):
        return {name: redact(item, secrets) for name, item in value.items()}
    return value


def safe_error(message: object) -> str:
    return _HOME.sub("~", _KEY_LIKE.sub(REMOVED, str(message)))


def safe_details(details: Any) -> Any:
    """Free-form details, without anything stored under a secret's name or shaped like a key."""
    if isinstance(details, dict):
        return {
            name: REMOVED if _SECRET_NAME.search(name) and not _is_plain(value) else safe_details(value)
            for name, value in details.items()
        }
    if isinstance(details, list):
        return [safe_details(item) for item in details]
    return _KEY_LIKE.sub(REMOVED, details) if isinstance(details, str) else details


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, int | float)


def plain_settings(settings: dict[str, Any] | None) -> dict[str, Any]:
    """Keeps only numbers, booleans and the reasoning effort, which cannot hold an API key."""
    return {
        name: value
        for name, value in (settings or {}).items()
        if (_is_plain(value) and not _SECRET_NAME.search(name)) or name == "reasoning_effort"
    }
