"""Agent Atlas's own JSON Lines: one run on each line, read and written without loss."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.importers.base import (
    Document,
    Importer,
    Reading,
    checked,
    first_user_message,
    has_record_with,
    identified,
)
from atlas_core.importers.chat import call_arguments, content_text
from atlas_core.importers.extras import FORMAT_VERSION, Extras, Header, RunExtras
from atlas_core.importers.general.openai_messages import chat_call
from atlas_core.importers.old_exports import VERSION_KEY, upgraded, version_mark
from atlas_core.importers.secrets import safe_details
from atlas_core.records import Label, Run, digest
from atlas_core.transcript import actions

# Adding labels to an exported run, or regrouping it, does not make it another run.
_EDITABLE = {"labels", "checks", "collections", "source", "seal", "extras"}
_EXPORT_ONLY = {"seal", "extras", VERSION_KEY}  # keys of a line that are no fields of Run
_TRANSCRIPT_KEYS = {"messages", "history", "steps", "response"}
_FOREIGN_KEYS = {
    *("reward", "score", "success", "resolved", "passed", "correct", "tools", "request", "response", "history"),
    *("is_correct", "is_resolved", "scores", "rewards", "metrics", "evaluation", "evaluation_result", "metadata"),
}
_OPENAI_ONLY = {"name", "refusal", "annotations", "audio"}


def _records(document: Document) -> Any:
    return [document.value] if isinstance(document.value, dict) else document.value


def _recognises(document: Document) -> bool:
    records = _records(document)
    if has_record_with(records, "atlas_format"):
        return True
    named = has_record_with(records, "benchmark", "task_id") or has_record_with(records, "model", "task_id", "outcome")
    return named and not any(map(_is_another_format, records))


def _is_another_format(record: object) -> bool:
    """Other formats' records may name a benchmark and a task too."""
    if not isinstance(record, dict) or "outcome" in record:
        return False
    keys = record.keys()
    return bool(keys & _TRANSCRIPT_KEYS and keys & _FOREIGN_KEYS) or ("messages" in keys and "model" not in keys)


def _plain_call(call: Any, exported: bool) -> Any:
    """In an export, arguments that are text were text in the run, so they stay so."""
    if isinstance(call, dict) and "function" in call:
        return msgspec.to_builtins(chat_call(call))
    if isinstance(call, dict) and not exported and isinstance(text := call.get("arguments"), str):
        return {**call, "arguments": named} if isinstance(named := call_arguments(text), dict) else call
    return call


def _plain_message(message: Any, exported: bool) -> Any:
    """Also takes a message as OpenAI's API writes it."""
    if not isinstance(message, dict):
        return message
    plain = {name: value for name, value in message.items() if value is not None and name not in _OPENAI_ONLY}
    if isinstance(plain.get("content"), list):
        plain["content"] = content_text(plain["content"])
    if isinstance(calls := plain.get("tool_calls"), list):
        plain["tool_calls"] = [_plain_call(call, exported) for call in calls]
    return plain


def _identifying_fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in _EDITABLE}


def _anchored(label: Label, anchors: list[tuple[int, int | None]], run: Run, place: str) -> Label:
    """Fills in a label's message and call from its step number, or the reverse. Step numbers can change."""
    message, call, step = label.message, label.call, label.step
    if message is None and step is not None and anchors:
        if not 1 <= step <= len(anchors):
            raise InputError(f"{place}: a label is on step {step}, but the steps are 1 to {len(anchors)}")
        message, call = anchors[step - 1]
    elif message is not None and anchors:
        if run.messages and not 0 <= message < len(run.messages):
            raise InputError(
                f"{place}: a label is on message {message}, but the messages are 0 to {len(run.messages) - 1}"
            )
        here = [n for n, anchor in enumerate(anchors, 1) if anchor in ((message, call), (message, call or 0))]
        step = here[0] if here else None
    return replace(label, message=message, call=call, step=step)


def _check_labels(run: Run, place: str) -> None:
    looked_for = {(check.labeller, check.taxonomy): check.codes for check in run.checks}
    if len(looked_for) < len(run.checks):
        raise InputError(f"{place}: two checks share a labeller and taxonomy. Join their `codes` in one")
    for label in run.labels:
        if label.code not in looked_for.get((label.labeller, label.taxonomy), ()):
            raise InputError(
                f"{place}: the label {label.code!r} by {label.labeller!r} has no check, so its rate would "
                "have no denominator. Add `checks` to every run that the labeller looked at"
            )


def _run(record: Any, place: str) -> Run:
    if isinstance(record, dict):
        exported = "seal" in record
        record = {name: value for name, value in record.items() if name not in _EXPORT_ONLY and value is not None}
        for name in ("task_id", "run_id", "variant"):
            if isinstance(record.get(name), int):
                record[name] = str(record[name])
        if isinstance(record.get("outcome"), str):
            record["outcome"] = record["outcome"].strip().lower()
        if isinstance(messages := record.get("messages"), list):
            record["messages"] = [_plain_message(message, exported) for message in messages]
    run = checked(record, Run, place, "Correct it: docs/format.md lists the fields")
    if run.failure_mode not in (None, *FAILURE_MODES):
        raise InputError(
            f"{place}: there is no failure mode {run.failure_mode!r}. Use one of {', '.join(FAILURE_MODES)}"
        )
    _check_labels(run, place)
    if run.messages:
        anchors = [(action.message, action.call_index) for action in actions(run.messages)]
    else:
        anchors = [(step.message, step.call) for step in run.steps]
        if [step.number for step in run.steps] != list(range(1, len(anchors) + 1)):
            raise InputError(f"{place}: the steps are not numbered 1, 2, 3 and so on. Number them in order")
    labels = tuple(_anchored(label, anchors, run, place) for label in run.labels)
    return replace(run, labels=labels)


def _to_identify(run: Run, raw: dict[str, Any]) -> tuple[Run, object, object]:
    # A numbered trial needs no first message to tell it apart, so its transcript can complete a bare row.
    attempt = first_user_message(run.messages) if run.trial is None else run.trial
    stable_facts = (run.benchmark, run.suite, run.condition, run.model, run.agent, run.task_id, run.variant, attempt)
    return replace(run, details=safe_details(run.details)), _identifying_fields(raw), stable_facts


def _read(document: Document) -> Reading:
    reading, extras = Reading([]), Extras()
    found: list[tuple[Run, Any]] = []
    for n, record in enumerate(_records(document)):
        if not (isinstance(record, dict) and "atlas_format" in record):
            found.append((upgraded(_run(record, document.place(n)), record), record))
            if given := record.get("extras"):
                extras.of_runs[len(found) - 1] = checked(given, RunExtras, f"{document.place(n)}, in `extras`")
            continue
        if record["atlas_format"] != FORMAT_VERSION:
            raise InputError(
                f"{document.place(n)}: format {record['atlas_format']} is not {FORMAT_VERSION}, "
                "the one that this Agent Atlas reads. Upgrade Agent Atlas"
            )
        header = checked(record, Header, document.place(n))
        extras.headers.append(header)
        reading.taxonomies += header.taxonomies
        reading.labellers += header.labellers
    # `seal` is a hash of the exported line. A run keeps its identity only while that still matches.
    sealed = [bool(run.provenance) and raw.get("seal") == digest(_identifying_fields(raw), 8) for run, raw in found]
    edited = (_to_identify(*pair) for pair, intact in zip(found, sealed, strict=True) if not intact)
    fresh = iter(identified(edited, document.earlier_records))
    reading.runs = [run if intact else next(fresh) for (run, _), intact in zip(found, sealed, strict=True)]
    extras.sealed = any(sealed)
    extras.procedures = {n: run.procedure for n, run in enumerate(reading.runs) if run.messages and run.procedure}
    if extras.sealed or extras.headers or extras.of_runs:
        reading.extras = extras
    return reading


def encode_lines(
    runs: Iterable[Run], header: Header | None = None, extras: Mapping[str, RunExtras] | None = None
) -> Iterator[bytes]:
    """`extras` are by run id."""
    yield msgspec.json.encode(header or Header(FORMAT_VERSION)) + b"\n"
    for run in runs:
        record = msgspec.to_builtins(run) | version_mark(run)
        if extras and run.run_id in extras:
            record["extras"] = extras[run.run_id]
        yield msgspec.json.encode({**record, "seal": digest(_identifying_fields(record), 8)}) + b"\n"


IMPORTER = Importer("atlas", _recognises, _read, lambda _: True)
