"""Text to JSON values, with the place of any fault."""

import json
import math
import re
from pathlib import PurePath
from typing import Any

import msgspec

from atlas_core.errors import InputError
from atlas_core.importers.base import Document
from atlas_core.text import decode_text

MAX_DEPTH = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def loads(text: str) -> Any:
    """JSON as Python writes it, with NaN (read as null) and halves of emoji. Raises ValueError."""
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            value = _storable(json.loads(text))
        if text.count("[") + text.count("{") <= MAX_DEPTH or not _too_deep(value):
            return value
    except RecursionError:
        pass
    raise ValueError(f"values are nested more than {MAX_DEPTH} levels deep")


def loads_or_text(text: str) -> Any:
    """The value of a JSON text, or the text itself where a model wrote it badly."""
    try:
        return loads(text)
    except ValueError:
        return text


def _refusal(error: ValueError, line: int | None = None) -> InputError:
    fix = "If the file was cut short or edited, restore it or remove the broken record"
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return InputError(f"line {line or error.lineno}, column {error.colno}: not JSON ({cause}). {fix}")
    return InputError(f"{f'line {line}: ' if line else ''}{error}. {fix}")


def neighbour(document: Document, path: str) -> Document | None:
    """Another file of the same run, by its path from the document's folder. None where there is none."""
    raw = document.folder.read(path)
    try:
        return None if raw is None else decode_document(document.path.parent / path, raw)
    except InputError as error:
        raise InputError(f"{path}, which belongs to it: {error}") from None


def decode_document(path: PurePath, raw: bytes) -> Document:
    """One JSON value, or one on each line."""
    text = decode_text(raw).rstrip("\x1a")  # old Windows tools end a file with Ctrl-Z
    if not text.strip():
        raise InputError("the file is empty. Check that the run that wrote it finished")
    try:
        return Document(path, loads(text))
    except ValueError as error:
        whole_file_error = error
    values, lines = [], []
    # Not splitlines(): JSON strings may hold the other Unicode line separators.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = line.lstrip("\ufeff")  # joined files each bring their byte-order mark
        if not line.strip():
            continue
        try:
            values.append(loads(line))
        except ValueError as error:
            raise (_refusal(error, number) if values else _refusal(whole_file_error)) from None
        lines.append(number)
    return Document(path, values, lines)
