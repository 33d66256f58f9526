"""What a log states about a run, and what is assumed where it is silent."""

from collections.abc import Iterable
from typing import Any

from atlas_core.importers.base import Document, Note, Reading, identified, unknown_model
from atlas_core.importers.chat import as_dict, as_number, as_text, content_text, threshold_notes, without_provider
from atlas_core.importers.secrets import safe_error, secrets_in, without
from atlas_core.records import Run

_LONGEST_ERROR = 2000


def first_text(fields: dict[str, Any], *names: str) -> str | None:
    return next(filter(None, (as_text(fields.get(name)) for name in names)), None)


def total(numbers: Iterable[Any]) -> float | None:
    """None where no number is given, since unknown is not zero."""
    known = [number for number in map(as_number, numbers) if number is not None]
    return as_number(sum(known)) if known else None


def whole(number: Any) -> int | None:
    value = as_number(number)
    return None if value is None else int(value)


def model_or_unknown(stated: str | None, document: Document, notes: list[Note]) -> str:
    """The unnamed runs of one folder are one system."""
    if stated:
        return without_provider(stated) or stated
    notes.append(Note("no model is named, so this folder's unnamed runs count as one; --model names it", "model"))
    return unknown_model(document.path.parent.name, document.path.parent)


def benchmark_or_format(stated: str | None, format_name: str, notes: list[Note]) -> str:
    if not stated:
        notes.append(Note(f"no benchmark is named, so it is called {format_name}; --benchmark names it", "benchmark"))
    return stated or format_name


def error_text(error: Any, settings: Any = None) -> str:
    """An error's message, less any key that it echoes from the settings."""
    text = content_text(as_dict(error).get("message") or error)
    return safe_error(without(text, set(secrets_in(settings))))[:_LONGEST_ERROR]


def reading_of(found: Iterable[tuple[Run, object, object]], notes: list[Note]) -> Reading:
    runs = identified(found)
    return Reading(runs, list(dict.fromkeys([*notes, *threshold_notes(runs)])))
