"""tau-bench result files: a list of runs, bare or under `results`."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import (
    Document,
    Importer,
    Loose,
    Note,
    Reading,
    checked,
    first_user_message,
    has_record_with,
    identified,
    unknown_model,
)
from atlas_core.importers.chat import call_arguments, content_text, reward_outcome, split_thinking
from atlas_core.importers.secrets import safe_details, safe_error
from atlas_core.importers.tau_domain import domain_of
from atlas_core.importers.tau_grading import grading_of
from atlas_core.records import Call, ExpectedAction, Message, Role, Run, Task, digest

_FILE_NAME = re.compile(
    r"(?P<agent>tool-calling|few-shot|react|act)-(?P<model>.{1,255})-\d+(?:\.\d+)?_range_"
    r"(?:.{0,255}?_user-(?P<simulator>.{1,255})-(?P<strategy>[a-z]+)_\d+)?"
)
_HISTORICAL_NAME = re.compile(r"(?P<model>.+)-(?:airline|retail)")
_TEXT_RESULT = "API output:"
_ERROR_PREFIXES = ("Error", "Unknown action")


class _Function(Loose):
    name: str | None = None
    arguments: Any = None


class _Call(Loose):
    function: _Function
    id: str | None = None


class _Message(Loose):
    role: Role
    content: Any = None
    reasoning_content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _Action(Loose):
    name: str
    kwargs: dict[str, Any] = msgspec.field(default_factory=dict)


class _Task(Loose):
    instruction: str = ""
    actions: list[_Action] | None = None
    outputs: list[str] | None = None


class _Info(Loose):
    task: _Task | None = None
    error: Any = None
    source: str | None = None
    reward_info: dict[str, Any] | msgspec.UnsetType | None = msgspec.UNSET


class _Result(Loose):
    task_id: int | str
    traj: list[_Message]
    reward: float | None
    info: _Info | None = None
    trial: int | None = None


def _records(document: Document) -> Any:
    value = document.value
    if isinstance(value, dict):
        return value.get("results", [value])
    return value


def _message(raw: _Message) -> Message:
    text = content_text(raw.content)
    if raw.role == "tool":
        return Message("tool", text, tool_call_id=raw.tool_call_id, error=text.startswith(_ERROR_PREFIXES))
    if raw.role == "system":
        return Message("system", text)
    text, thinking = split_thinking(text)
    calls = tuple(
        Call(call.function.name or "", call_arguments(call.function.arguments), call.id)
        for call in raw.tool_calls or ()
    )
    return Message(raw.role, text, thinking or content_text(raw.reasoning_content), calls)


def _from_text_protocol(message: Message) -> Message:
    """Reads the act and ReAct agents as the benchmark does: what is not an action is a reply."""
    if message.role == "user" and message.content.startswith(_TEXT_RESULT):
        result = message.content.removeprefix(_TEXT_RESULT).removeprefix(" ")
        return Message("tool", result, error=result.startswith(_ERROR_PREFIXES))
    if message.role != "assistant" or message.tool_calls:
        return message
    thought, _, action_text = message.content.rpartition("Action:")
    reasoning = "\n\n".join(filter(None, [message.reasoning, thought.strip()]))
    action = loads_or_text(action_text.strip())
    if not (isinstance(action, dict) and isinstance(action.get("name"), str)):
        return Message("assistant", action_text.strip(), reasoning)
    arguments = call_arguments(action.get("arguments"))
    if action["name"] == "respond":
        reply = arguments.get("content") if isinstance(arguments, dict) else arguments
        return Message("assistant", content_text(reply), reasoning)
    return Message("assistant", "", reasoning, (Call(action["name"], arguments),))


def _system_prompt(messages: Sequence[Message]) -> str:
    return messages[0].content if messages and messages[0].role == "system" else ""


def _agent_from_content(messages: Sequence[Message]) -> str:
    prompt = _system_prompt(messages)
    called = any(message.tool_calls for message in messages)
    answered_in_text = any(m.role == "user" and m.content.startswith(_TEXT_RESULT) for m in messages)
    if not called and (answered_in_text or "\nAction:\n" in prompt):
        return "react" if "\nThought:" in prompt else "act"
    return "few-shot" if "\nExample 1:\n" in prompt else "tool-calling"


def _termination(info: _Info) -> str | None:
    if info.error is not None:
        return "error"
    if info.reward_info is None:  # only the step limit ends a run before it is scored
        return "max_steps"
    return {None: None, "user": "user_stop"}.get(info.source, "agent_stop")


def _run(result: _Result) -> Run:
    messages = tuple(map(_message, result.traj))
    agent = _agent_from_content(messages)
    if agent in ("act", "react"):
        messages = tuple(map(_from_text_protocol, messages))
    info = result.info or _Info()
    task = Task()
    if info.task:
        actions = info.task.actions
        expected = None if actions is None else tuple(ExpectedAction(a.name, a.kwargs) for a in actions)
        task = Task(info.task.instruction, expected, tuple(info.task.outputs or ()))
    reward_info = info.reward_info or {}
    details = {
        "error": None if info.error is None else safe_error(info.error),  # tracebacks show private paths
        "verdicts": reward_info.get("info"),
        "reward_components": reward_info.get("components"),
    }
    return Run(
        benchmark="tau-bench",
        model="",
        agent=agent,
        task_id=str(result.task_id),
        trial=result.trial,
        outcome="error" if info.error is not None else reward_outcome(result.reward),
        score=result.reward,
        termination=_termination(info),
        task_version=digest(task, 8) if info.task else None,
        details=safe_details({name: value for name, value in details.items() if value}),
        grading=grading_of(details["verdicts"]),
        task=task,
        messages=messages,
    )


def _names(document: Document, runs: Sequence[Run]) -> tuple[dict[str, Any], list[Note]]:
    """Infers the model, agent, simulator and domain, none of which the file states."""
    sample = next((run for run in runs if run.messages), runs[0])
    suite, suite_note = domain_of(_system_prompt(sample.messages), runs, document)
    names: dict[str, Any] = {"suite": suite, "agent": sample.agent}
    agent_note = Note(f"agent {sample.agent}, from the prompt (--agent overrides)", "agent")
    if match := _FILE_NAME.search(document.stem):
        simulator = "human" if match["strategy"] == "human" else match["simulator"]
        names.update(model=match["model"], agent=match["agent"], simulator=simulator)
        agent_note = Note(f"agent {match['agent']}, from the file's name (--agent overrides)", "agent")
    elif match := _HISTORICAL_NAME.fullmatch(document.stem):
        names["model"] = match["model"]
    if match:
        model_note = f"model {names['model']}, from the file's name (--model overrides)"
    else:
        names["model"] = unknown_model(document.stem, document.path)
        model_note = f"nothing names the model, so it is shown as {names['model']}; set it with --model"
    return names, [Note(model_note, "model"), agent_note, suite_note]


def _with_graded_condition(runs: list[Run], composite: bool, notes: list[Note]) -> list[Run]:
    """Rewards between 0 and 1 come from a changed benchmark, which must not rank beside the real one."""
    if composite:
        notes.append(
            Note(
                "the rewards are composite scores of a modified benchmark, with no pass mark: "
                "the runs keep their score, count as unscored, and have the condition `graded`"
            )
        )
        runs = [run if run.outcome == "error" else replace(run, outcome="unscored") for run in runs]
    elif any(run.outcome == "failure" and run.score for run in runs):
        notes.append(Note("some rewards are not 0 or 1: only 1 is a success, and the condition is `graded`"))
    else:
        return runs
    return [replace(run, condition="graded") for run in runs]


def _read(document: Document) -> Reading:
    records = _records(document)
    results = [checked(record, _Result, document.place(n)) for n, record in enumerate(records)]
    runs = list(map(_run, results))
    composite = any((result.info.reward_info or {}).get("components") for result in results if result.info)
    names, notes = _names(document, runs)
    runs = _with_graded_condition([replace(run, **names) for run in runs], composite, notes)
    stable_facts = [("tau-bench", run.task_id, run.trial, first_user_message(run.messages)) for run in runs]
    return Reading(identified(zip(runs, records, stable_facts, strict=True), document.earlier_records), notes)


def _recognises(document: Document) -> bool:
    return any(has_record_with(_records(document), "traj", key) for key in ("task_id", "info"))


IMPORTER = Importer("tau-bench", _recognises, _read, lambda _: True)
