"""Reads words, identifiers and values out of free text and out of arguments of any shape."""

import json
import re
import string
from collections.abc import Iterator
from typing import Any

from atlas_core.labellers.prefiltered_regex import PrefilteredRegex

_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_ASCII_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_OTHER_SEPARATOR = re.compile(r"[^\x00-\x7f\w]")
_JSON = json.JSONEncoder(sort_keys=True, ensure_ascii=False, default=str)
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.-]{0,63}")
_EXAMPLE = PrefilteredRegex(
    r"e\.g\.|ex[ae]mpl|ejemplo|such as|\blike\b(?! to| me)|\bformat|for instance|similar to|placeholder"
    r"|sample|hypothetical",
    literals="e.g.|mpl|such as|like|format|for instance|similar to|placeholder|hypothetical",
)
_EXAMPLE_IN_ANY_CASE = re.compile(_EXAMPLE.pattern.pattern, re.IGNORECASE)


def tokens(text: str) -> list[str]:
    """Lower-case runs of letters and digits."""
    if "\\" in text:
        text = text.replace("\\n", " ").replace("\\t", " ")
    text = text.lower()
    # Bytes translate many times faster than text.
    if text.isascii():
        return text.encode().translate(_PUNCTUATION).decode().split()
    return _OTHER_SEPARATOR.sub(" ", text).encode().translate(_ASCII_SEPARATORS).decode().split()


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Each scalar inside a JSON value, with the nearest key above it."""
    stack = [("", value)]
    while stack:
        key, item = stack.pop()
        if isinstance(item, str):
            yield key, item
        elif isinstance(item, dict):
            stack += [(str(name), inner) for name, inner in reversed(item.items())]
        elif isinstance(item, list | tuple):
            stack += [(key, inner) for inner in reversed(item)]
        elif item is not None:
            yield key, item


def as_text(value: Any) -> str:
    """A value as text that does not depend on the order of its keys."""
    return value if isinstance(value, str) else _JSON.encode(value)


def number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def display_name(name: str) -> str:
    """A tool's or argument's name for an explanation. Models sometimes put whole sentences in a name."""
    return f"`{name}`" if _PLAIN_NAME.fullmatch(name) else "(a malformed name)"


def gives_example(sentence: str) -> bool:
    # Beyond ASCII, lowering a text is not the same as ignoring its case.
    return bool(_EXAMPLE.search(sentence.lower()) if sentence.isascii() else _EXAMPLE_IN_ANY_CASE.search(sentence))
