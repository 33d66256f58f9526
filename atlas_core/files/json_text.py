"""Parses JSON and JSON Lines. Errors give the line and column."""

import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePath
from typing import Any

import msgspec

from atlas_core.errors import InputError
from atlas_core.files.document import Document
from atlas_core.files.encoding import NON_ASCII, NUL_BYTES, DecodedText, decode_text
from atlas_core.files.json_boundaries import complete_records, find_envelope
from atlas_core.files.limits import MAX_JSON_DEPTH

_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_SURROGATE = re.compile("[\ud800-\udfff]")
# An escaped backslash and a whole pair are matched first, so that only a lone half is captured.
_ESCAPED_HALF = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]))", re.IGNORECASE)


def _sanitized(value: Any) -> Any:
    """Replaces lone surrogates and non-finite numbers, which the database cannot hold."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list):
        return [_sanitized(item) for item in value]
    if isinstance(value, dict):
        return {_sanitized(key): _sanitized(item) for key, item in value.items()}
    return value


def _looks_deep(text: str) -> bool:
    """A quick test that counts all brackets, also those in strings. Walking the value takes ten times as long."""
    if len(text) <= 2 * MAX_JSON_DEPTH:
        return False
    changes = text.encode("utf-8", "replace").translate(_DEPTH_CHANGES, _NOT_BRACKETS)
    return max(accumulate(memoryview(changes).cast("b")), default=0) > MAX_JSON_DEPTH


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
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
    """Parses JSON as Python writes it, with NaN (read as null) and lone surrogates. Raises ValueError."""
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            value = _sanitized(json.loads(text))
        if not (_looks_deep(text) and _too_deep(value)):
            return value
    except RecursionError:
        pass
    raise ValueError(f"values are nested more than {MAX_JSON_DEPTH} levels deep")


def loads_or_text(text: str) -> Any:
    """The value of a JSON text, or the text itself where a model wrote it badly."""
    try:
        return loads(text)
    except ValueError:
        return text


def _syntax_error(error: ValueError, line: int | None = None) -> InputError:
    fix = "If the file was cut short or edited, restore it or remove the broken record"
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return InputError(f"line {line or error.lineno}, column {error.colno}: not JSON ({cause}). {fix}")
    return InputError(f"{f'line {line}: ' if line else ''}{error}. {fix}")


def read_neighbour(document: Document, path: str) -> Document | None:
    """Another JSON file of the same run, by its path from the document's folder. None if it does not exist."""
    raw = document.folder.read(path)
    try:
        return None if raw is None else decode_document(document.path.parent / path, raw, 0, document.given_encoding)
    except InputError as error:
        raise InputError(f"{path}, which belongs to it: {error}") from None


def is_json(raw: bytes) -> bool:
    try:
        loads(decode_text(raw).text)
    except (ValueError, InputError):
        return False
    return True


def _json_text(raw: bytes, encoding: str | None) -> DecodedText:
    """Without what a crash leaves at the end (half a character, a block of zeros), or Windows' Ctrl-Z."""
    if (written := raw.rstrip(b"\0"))[-1:] > b"\x7f":  # complete JSON ends in ASCII
        raw = written.rstrip(NON_ASCII)
    decoded = decode_text(raw, encoding)
    return replace(decoded, text=decoded.text.rstrip("\x1a\0"))


def _records_before_truncation(text: str) -> Any:
    """The complete records of a list that is never closed. None if the text has some other error."""
    raw = text.encode()
    if envelope := find_envelope(raw):
        end, count, ended = complete_records(raw[len(envelope.opening) :])
        if count and not ended:
            with suppress(ValueError):
                return loads((raw[: len(envelope.opening) + end] + envelope.closing).decode())
    return None


def _concatenated_objects(text: str) -> list[Any]:
    """Objects that were each printed over several lines, as a console exporter does. Empty for anything else."""
    with suppress(ValueError):
        if (objects := re.split(r"(?<=\n\})\s*\n(?=\{)", text))[1:]:
            return [loads(each) for each in objects]
    return []


def decode_document(path: PurePath, raw: bytes, lines_before: int = 0, encoding: str | None = None) -> Document:
    """One JSON value, or one on each line. A file that was cut short gives its complete records."""
    decoded = _json_text(raw, encoding)
    document = _parse(path, decoded.text, lines_before)
    escapes = _ESCAPED_HALF.findall(decoded.text) if "\\ud" in decoded.text or "\\uD" in decoded.text else []
    return replace(document, encoding=decoded.encoding, given_encoding=encoding, repaired=sum(map(bool, escapes)))


def _parse(path: PurePath, text: str, lines_before: int) -> Document:
    if not text or text.isspace():
        raise InputError("the file is empty. Check that the run that wrote it finished")
    if "\0" in text[:4]:
        raise InputError(NUL_BYTES)
    try:
        return Document(path, loads(text))
    except ValueError as error:
        whole_file = _syntax_error(
            error, lines_before + error.lineno if isinstance(error, json.JSONDecodeError) else None
        )
    values: list[Any] = []
    lines: list[int] = []
    # Not splitlines(): JSON strings may hold the other Unicode line separators.
    all_lines = text.rstrip().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(all_lines, start=lines_before + 1):
        line = line.lstrip("\ufeff")  # joined files each bring their byte-order mark
        if not line.strip():
            continue
        try:
            values.append(loads(line))
        except ValueError as error:
            if values and number == lines_before + len(all_lines) and _is_unfinished(line):
                return Document(path, values, lines, cut=_syntax_error(error, number))
            if not values and (whole := _records_before_truncation(text)) is not None:
                return Document(path, whole, cut=whole_file)
            if not values and (several := _concatenated_objects(text)):
                return Document(path, several)
            raise (_syntax_error(error, number) if values else whole_file) from None
        lines.append(number)
    return Document(path, values, lines)


def decode_mixed_output(path: PurePath, raw: bytes, encoding: str | None = None) -> tuple[Document, list[int]]:
    """The lines that are JSON objects, and the numbers of the other lines, such as warnings or unfinished records."""
    values, lines, others = [], [], []
    decoded = _json_text(raw, encoding)
    for number, line in enumerate(decoded.text.split("\n"), start=1):
        if line.startswith("{") and isinstance(value := loads_or_text(line), dict):
            values.append(value)
            lines.append(number)
        elif line.startswith("{") and not _is_unfinished(line):
            raise InputError(f"line {number} is a whole record, but not JSON")
        elif line.strip():
            others.append(number)
    return Document(path, values, lines, encoding=decoded.encoding, given_encoding=encoding), others


def _is_unfinished(line: str) -> bool:
    return line.lstrip()[:1] in "[{" and complete_records(line.encode())[1:] == (0, False)
