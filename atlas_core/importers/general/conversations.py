"""Turns saved conversations of any model API into runs. Names and scores come from the surrounding fields."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.importers.base import Document, Note, Reading, benchmark_or_format, first_user_message, system_path
from atlas_core.importers.chat import as_dict, as_number, as_text, scored
from atlas_core.importers.general.fields import (
    as_integer,
    error_text,
    first_text,
    limit_in,
    model_or_unknown,
    reading_of,
    total,
)
from atlas_core.importers.general.layouts import SESSION_KEYS, Entry, entries
from atlas_core.importers.general.snapshots import (
    ID_KEYS,
    NUMBER_KEYS,
    SCORE_KEYS,
    TASK_KEYS,
    TRIAL_KEYS,
    Conversation,
    Exchange,
    conversations,
)
from atlas_core.records import OUTCOMES, Message, Outcome, Run, digest


def used_tokens(usage: Any) -> float | None:
    """Anthropic counts cached input apart from the rest; OpenAI within it."""
    fields = as_dict(usage)
    parts = ("prompt", "completion", "input", "output", "cache_creation_input", "cache_read_input")
    return as_number(fields.get("total_tokens")) or total(fields.get(f"{part}_tokens") for part in parts)


def _verdict(last: Exchange, notes: list[Note]) -> tuple[float | None, Outcome]:
    fields = last.fields
    if (stated := str(fields.get("outcome")).strip().lower()) in OUTCOMES:
        return as_number(fields.get("score", fields.get("reward"))), OUTCOMES[OUTCOMES.index(stated)]
    key = next((key for key in SCORE_KEYS if scored(fields.get(key))[0] is not None), None)
    if last.error and not limit_in(last.error) and not (key and scored(fields[key])[0]):
        return None, "error"  # harnesses write a reward of 0 beside a crash
    if key is None and last.error:
        return None, "failure"
    if key is None:
        notes.append(Note("a conversation with no reward, score or verdict beside it is unscored"))
        return None, "unscored"
    if key != "reward":
        notes.append(Note(f"the outcome is taken from `{key}`"))
    # A stated verdict decides, and the number beside it keeps its value.
    numbers = (scored(fields.get(name))[0] for name in (*NUMBER_KEYS, key))
    return next(number for number in numbers if number is not None), scored(fields[key])[1]


def _task(conversation: Conversation, own_id: str | None, notes: list[Note]) -> str:
    fields = conversation.exchanges[0].fields
    if named := first_text(fields, *TASK_KEYS):
        return named
    if own_id:
        notes.append(Note("no task is named, so each record's own id stands for its task", "task_id"))
        return own_id
    prompt: list[Message] = list(takewhile(lambda m: m.role != "assistant" or m.scripted, conversation.messages))
    user_texts = [m.content for m in prompt if m.role != "system"] or [first_user_message(conversation.messages)]
    if not any(user_texts):
        notes.append(Note("no task or prompt is given, so each run stands for a task of its own", "task_id"))
        return as_text(fields.get("_ng_task_index")) or f"run-{digest(conversation.messages[:2], 8)}"
    notes.append(Note("no task is named, so runs that open with the same prompt count as one task", "task_id"))
    return f"prompt-{digest([[m.content for m in prompt if m.role == 'system'], user_texts], 8)}"


def _run(
    conversation: Conversation, name: str, document: Document, several: bool, notes: list[Note]
) -> tuple[Run, object, object]:
    first, last = conversation.exchanges[0], conversation.exchanges[-1]
    fields = first.fields | last.fields
    own_id = first_text(
        first.fields, *SESSION_KEYS[:-1], *(ID_KEYS if first.entry.response is None else ("custom_id",))
    )
    score, outcome = _verdict(last, notes)
    settings = [as_dict(last.entry.record.get("request")).get("headers"), last.entry.request.get("api_key")]
    tokens = total(exchange.tokens for exchange in conversation.exchanges)
    task = _task(conversation, own_id, notes)
    run = Run(
        benchmark=benchmark_or_format(first_text(fields, "benchmark", "dataset_name", "dataset"), name, notes),
        suite=first_text(fields, "suite", "domain") or "default",
        model=model_or_unknown(first.model or last.model, system_path(document, task, several), notes),
        agent=first_text(fields, "agent", "agent_name")
        or first_text(as_dict(fields.get("agent_ref")), "name")
        or "default",
        condition=first_text(fields, "condition") or "standard",
        task_id=task,
        variant=first_text(fields, "variant"),
        trial=as_integer(first_text(fields, *TRIAL_KEYS)),
        outcome=outcome,
        score=score,
        termination="error" if outcome == "error" else limit_in(last.error) or last.termination,
        tokens=as_integer(tokens or used_tokens(fields.get("usage"))),
        cost=as_number(fields.get("cost")) if len(conversation.exchanges) == 1 else None,
        details={"error": error_text(last.error, settings)} if last.error else {},
        messages=tuple(conversation.messages),
    )
    started = [first_text(first.response, "id"), first_text(first.fields, "env_index")]
    stable_facts = [name, own_id, *started, run.task_id, run.trial]
    return run, [exchange.entry.record for exchange in conversation.exchanges[-1:]] + [run.messages], stable_facts


def _trial_key(conversation: Conversation) -> str | None:
    return next((key for key in TRIAL_KEYS if key in conversation.exchanges[-1].fields), None)


def records_are_independent(document: Document) -> bool:
    """True if every record has its score, so that no later one continues it."""
    found = entries(document)
    return len(found) >= len(document.lines) > 1 and not any(Conversation([Exchange(e, [])], []).is_open for e in found)


def _has_only_a_result(entry: Entry) -> bool:
    fields = Exchange(entry, []).fields
    ended = fields.get("error") or any(key in fields for key in SCORE_KEYS)
    return bool(ended and first_text(fields, *TASK_KEYS) and not fields.get("messages"))


def read_conversations(document: Document, name: str, read_entry: Callable[[Entry], Exchange]) -> Reading:
    notes: list[Note] = []
    exchanges, others = [], []
    for entry in entries(document):
        if not entry.is_empty or (isinstance(entry.request.get("input"), str) and entry.response is not None):
            exchanges.append(read_entry(entry))
        elif entry.request.get("messages") == [] or _has_only_a_result(entry):
            exchanges.append(Exchange(entry, []))  # a run that broke before its first message still counts
        elif "messages" in entry.request:
            raise InputError(f"{entry.place}: `messages` is not a list of messages. Correct or remove that record")
        elif entry.record.keys() != {"metadata"}:
            others.append(entry.place)
    if others:
        notes.append(Note(f"records that hold no conversation were left out: {len(others)}, from {others[0]}"))
    joined = conversations(exchanges)
    if len(joined) < len(exchanges):
        notes.append(Note("a record that continues an earlier one is the same run"))
    found = [_run(conversation, name, document, len(joined) > 1, notes) for conversation in joined]
    reading = reading_of(found, notes, document.earlier_records)
    if {_trial_key(conversation) for conversation in joined} == {"epoch"} and all(run.trial for run in reading.runs):
        reading.runs = [replace(run, trial=(run.trial or 1) - 1) for run in reading.runs]  # as in Inspect's own logs
    return reading
