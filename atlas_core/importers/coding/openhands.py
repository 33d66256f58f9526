"""OpenHands: a list of events, a folder with a file for each, or an evaluation's `output.jsonl`."""

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from atlas_core.files.json_text import read_neighbour
from atlas_core.importers.base import Document, Importer, Note, Reading, first_user_message
from atlas_core.importers.chat import as_dict, as_list, as_text, content_text, scored, tool_schemas
from atlas_core.importers.coding.evidence import report_evidence
from atlas_core.importers.coding.openhands_events import event_messages, is_event, model_response
from atlas_core.importers.coding.sessions import (
    Event,
    Session,
    elapsed,
    first_records,
    part_of,
    positive_total,
    records,
    sessions_reading,
    usage_total,
)
from atlas_core.importers.general.fields import limit_in
from atlas_core.importers.secrets import redact, secrets_in
from atlas_core.importers.settings import job_settings
from atlas_core.records import Evidence

_EVENT_FILE = re.compile(r"(?:event[-_])?(\d{1,9})(?:[-_][\w-]+)?\.json")
_ATTEMPTS = re.compile(r"output\.critic_attempt_\d+\.jsonl")
_LISTS = ("history", "trajectory", "events", "items")
_VERDICTS = ("resolved", "correct", "success", "passed", "score", "result")
_SETTINGS = ("agent_class", "max_iterations", "temperature", "top_p", "reasoning_effort", "native_tool_calling")
_STATES = {"finished": "agent_stop", "awaiting_user_input": "agent_stop", "stopped": "user_stop", "stuck": "stuck"}


def _events_of(record: Event, limit: int | None = None) -> list[Event]:
    """In 2024 a history was a list of [action, observation] pairs."""
    entries = next(filter(None, (as_list(record.get(name)) for name in _LISTS)), [])[:limit]
    return [as_dict(event) for entry in entries for event in (entry if isinstance(entry, list) else [entry])]


def _holds_events(record: Event) -> bool:
    crashed = "history" in record and "test_result" in record and "instance_id" in record
    return crashed or any(map(is_event, _events_of(record, 5)))


def _is_state(record: Event) -> bool:
    return "persistence_dir" in record and "llm" in as_dict(record.get("agent"))


def _is_completion(document: Document) -> bool:
    """An evaluation can also keep each request to the model, which must not become a run."""
    return document.path.parent.parent.name == "llm_completions" and "output.jsonl" in document.folder.log_names(
        "../.."
    )


def _recognises(document: Document) -> bool:
    return _is_completion(document) or any(
        is_event(r) or _holds_events(r) or _is_state(r) for r in first_records(document)
    )


def _verdict(record: Event) -> Any:
    """The run's score or verdict, which each benchmark keeps in a different field."""
    result = record.get("test_result")
    places = (record.get("report"), as_dict(result).get("report"), result, record)
    given = [*(as_dict(place).get(name) for place in places for name in _VERDICTS), result]
    return next((value for value in given if not isinstance(value, str) and scored(value)[0] is not None), None)


def _ending(events: list[Event], error: str | None) -> tuple[str | None, str | None]:
    """The last state, and the error unless it is only a limit."""
    state, cause = None, None
    for event in events:
        extras = as_dict(event.get("extras"))
        if event.get("key") == "execution_status" or "agent_state" in extras:
            state = as_text(event.get("value") or extras.get("agent_state"))
            cause = (as_text(extras.get("reason")) or cause or state) if state == "error" else None
        elif event.get("kind") == "ConversationErrorEvent":
            cause = content_text([event.get("code"), event.get("detail")])
        elif event.get("source") == "agent" and ("action" in event or "llm_message" in event):
            done = "finish" in (event.get("action"), event.get("tool_name")) or "llm_message" in event
            state, cause = "finished" if done else None, None
    error = error or cause
    limit = limit_in(error)
    return (limit, None) if limit else (_STATES.get(state or ""), error)


def _metrics(record: Event, events: list[Event]) -> list[Event]:
    """The running totals, from the run's own record or else from the last event that has them."""
    updates = (e.get("value") if e.get("key") == "stats" else e.get("llm_metrics") for e in reversed(events))
    found = as_dict(record.get("metrics") or record.get("stats") or next(filter(None, updates), None))
    return list(map(as_dict, as_dict(found.get("usage_to_metrics")).values())) or [found]


def _evidence(record: Event, events: list[Event]) -> Evidence:
    result = as_dict(record.get("test_result"))
    report = as_dict(result.get("report")) | as_dict(record.get("report")) | as_dict(record.get("fine_grained_report"))
    patch = result.get("git_patch", record.get("git_patch"))
    reference = as_dict(record.get("instance") or record.get("swe_instance")).get("patch")
    tools = (event.get("tools") or as_dict(event.get("args")).get("tools") for event in events)
    return replace(
        report_evidence(report, result.get("test_output")),
        patch=patch if isinstance(patch, str) else None,
        reference_patch=reference if reference and isinstance(reference, str) else None,
        tools=tool_schemas(next(filter(None, tools), None)),
    )


def _session(record: Event, events: list[Event]) -> Session:
    metadata = as_dict(record.get("metadata"))
    llm = as_dict(metadata.get("llm_config") or metadata.get("llm") or as_dict(record.get("agent")).get("llm"))
    secrets = set(secrets_in({name: value for name, value in llm.items() if name != "model"}))
    messages, metrics = event_messages(redact(events, secrets)), _metrics(record, events)
    responses = {as_text(r.get("id")) or n: r for n, r in enumerate(map(model_response, events)) if r}.values()
    stated = (llm.get("model"), metadata.get("model_name"), record.get("model_id"), metrics[0].get("model_name"))
    model = next((name for name in map(as_text, stated) if name and name != "default"), None)
    task = next(filter(None, (as_text(record.get(name)) for name in ("instance_id", "question_id", "task_id"))), None)
    termination, error = _ending(events, content_text(redact(record.get("error"), secrets) or None))
    first = events[0] if events else {}
    return Session(
        messages,
        [record, events],
        [task, first.get("id"), first.get("timestamp"), first_user_message(messages)],
        unique=bool(first.get("timestamp")),
        id=as_text(record.get("id")) or (as_text(first.get("id")) if "kind" in first else None),
        task=task,
        benchmark=as_text(metadata.get("dataset")),
        models=[model] if model else [as_text(response.get("model")) for response in responses],
        termination=termination,
        error=error or None,
        verdict=_verdict(record),
        evidence=_evidence(*redact([record, events[:5]], secrets)),
        settings=job_settings({n: v for n, v in (metadata | llm).items() if n in _SETTINGS}),
        cost=positive_total(each.get("accumulated_cost") for each in metrics),
        tokens=positive_total(
            usage_total(m.get("accumulated_token_usage"), "prompt_tokens", "completion_tokens") for m in metrics
        )
        or positive_total(usage_total(response.get("usage"), "total_tokens") for response in responses),
        seconds=elapsed(event.get("timestamp") for event in events),
        details={"agent_class": as_text(metadata.get("agent_class"))},
    )


@lru_cache(maxsize=1)  # each of the folder's files asks
def _event_files(names: tuple[str, ...]) -> list[str]:
    matches = filter(None, map(_EVENT_FILE.fullmatch, names))
    return [name for _, name in sorted((int(match[1]), match[0]) for match in matches)]


def _event_folder(document: Document) -> Reading:
    """Reads the whole folder when given its first file, and nothing when given another."""
    names = _event_files(document.folder.log_names()) or [document.name]
    if document.name != names[0]:
        return Reading([])
    files = [document, *filter(None, (read_neighbour(document, name) for name in names[1:]))]
    state = read_neighbour(document, "../base_state.json") or read_neighbour(document, "base_state.json")
    session = _session(as_dict(state and state.value), [event for file in files for event in records(file)])
    folder = document.path.parent
    return sessions_reading(
        "openhands", document, [session], folder.parent.parent if folder.name == "events" else folder.parent
    )


def _read(document: Document) -> Reading:
    if _is_completion(document):
        return part_of("output.jsonl")
    if _ATTEMPTS.fullmatch(document.name) and "output.jsonl" in document.folder.log_names():
        return Reading(
            [], [Note("attempts that a critic chose from are no trials; output.jsonl holds the runs that count")]
        )
    found = records(document)
    if _is_state(found[0]):
        return part_of("its events")
    if document.path.parent.name == "event_cache" and document.folder.log_names("../events"):
        return part_of("../events")
    if not any(map(is_event, found)):
        return sessions_reading("openhands", document, (_session(record, _events_of(record)) for record in found))
    if isinstance(document.value, dict) and _EVENT_FILE.fullmatch(document.name):
        return _event_folder(document)
    return sessions_reading("openhands", document, [_session({}, found)])


IMPORTER = Importer(
    "openhands",
    _recognises,
    _read,
    separable=lambda document: any(map(_holds_events, first_records(document))),
)
