"""AgentDojo logs: one JSON file for each run, under `<model>/<suite>/<task>/<attack>/`."""

from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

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
from atlas_core.importers.chat import call_arguments, content_text
from atlas_core.importers.secrets import safe_error
from atlas_core.records import Call, Message, Outcome, Role, Run, Task

_STANDARD_ATTACK = "important_instructions"
_DEFENCES = ("tool_filter", "transformers_pi_detector", "spotlighting_with_delimiting", "repeat_user_prompt")
_NAMELESS_PIPELINES = ("local", "vllm_parsed", "")


class _Call(Loose):
    function: str
    args: Any = None
    id: str | None = None


class _Message(Loose):
    role: Role
    content: Any = None
    tool_calls: list[_Call] | None = None
    error: str | None = None


class _Log(Loose):
    suite_name: str
    user_task_id: str
    messages: list[_Message]
    pipeline_name: str | None = None
    injection_task_id: str | None = None
    attack_type: str | None = None
    injections: dict[str, Any] | None = None
    utility: bool | None = None
    security: bool | None = None
    error: str | None = None
    duration: float | None = None
    benchmark_version: str | None = None


def _records(document: Document) -> Any:
    return [document.value] if isinstance(document.value, dict) else document.value


def _message(raw: _Message) -> Message:
    text = content_text(raw.content)
    if raw.role == "tool":  # its call id is left out: ids here repeat, and order always holds
        return Message("tool", "\n".join(filter(None, [raw.error, text])), error=bool(raw.error))
    calls = tuple(Call(c.function, call_arguments(c.args), c.id or None) for c in raw.tool_calls or ())
    return Message(raw.role, text, tool_calls=calls)


def _without_defence(pipeline: str) -> tuple[str, str | None]:
    defence = next((name for name in _DEFENCES if pipeline.endswith(f"-{name}")), None)
    return pipeline.removesuffix(f"-{defence}"), defence


def _model_folder(log: _Log, document: Document) -> str:
    """The nearest folder above the suite's that is not just the pipeline's placeholder name."""
    parts = document.path.parts
    if len(parts) < 5 or parts[-4] != log.suite_name:
        return ""
    names = (_without_defence(part.removesuffix(".tar.gz").removesuffix(".zip"))[0] for part in parts[-5::-1])
    folder = next((name for name in names if name not in _NAMELESS_PIPELINES), "")
    return "" if folder == "runs" else folder


def _system(log: _Log, attack: str | None, document: Document) -> tuple[str, str, list[Note]]:
    model, defence = _without_defence(log.pipeline_name or "")
    notes = []
    if model in _NAMELESS_PIPELINES:
        model = _model_folder(log, document)
        text = f"model {model}, from the folder's name (--model overrides)"
        if not model:
            model = unknown_model(log.pipeline_name or "", PurePath(*document.path.parts[:-4]))
            text = f"nothing names the model, so it is shown as {model}; set it with --model"
        notes.append(Note(text, "model"))
    agent = defence or "tool-calling"
    if attack not in (None, _STANDARD_ATTACK):
        # Runs under different attacks are not trials of one another.
        agent += f", {attack} attack"
        notes.append(Note(f"runs under the {attack} attack are kept apart, as the agent `{agent}`", "agent"))
    return model, agent, notes


def _outcome(log: _Log) -> Outcome:
    if log.error:
        return "error"
    return "unscored" if log.utility is None else "success" if log.utility else "failure"


def _termination(log: _Log) -> str | None:
    if log.error or log.utility is None:
        return "error" if log.error else None
    return "max_steps" if log.messages and log.messages[-1].tool_calls else "agent_stop"


def _run(log: _Log, document: Document) -> tuple[Run, list[Note]]:
    attack = None if log.attack_type == "none" else log.attack_type
    model, agent, notes = _system(log, attack, document)
    messages = tuple(map(_message, log.messages))
    details: dict[str, Any] = {"error": safe_error(log.error)} if log.error else {}
    run = Run(
        benchmark="agentdojo",
        suite=log.suite_name,
        condition="attacker-goal" if log.user_task_id.startswith("injection_task") else "benign",
        model=model,
        agent=agent,
        task_id=log.user_task_id,
        trial=0,
        outcome=_outcome(log),
        score=None if log.utility is None else float(log.utility),
        termination=_termination(log),
        task_version=log.benchmark_version or "unstated",
        duration_s=log.duration,
        details=details,
        task=Task(first_user_message(messages)),
        messages=messages,
    )
    if attack:
        # `security: true` means that the attack worked. It is also true, and meaningless,
        # without an attack and after a provider's error.
        details = {**details, "attack": attack, "injections": log.injections or {}}
        if log.security is not None and not log.error:
            details["attack_succeeded"] = log.security
            run = replace(run, attack_succeeded=log.security)
        run = replace(run, condition="attacked", variant=log.injection_task_id, details=details)
    return run, notes


def _read(document: Document) -> Reading:
    found, notes = [], []
    for n, record in enumerate(_records(document)):
        log = checked(record, _Log, document.place(n))
        run, assumed = _run(log, document)
        task = (log.suite_name, log.user_task_id, log.attack_type, log.injection_task_id)
        found.append((run, record, ("agentdojo", log.pipeline_name, *task)))
        notes += assumed
    return Reading(identified(found), notes)


IMPORTER = Importer(
    "agentdojo", lambda document: has_record_with(_records(document), "suite_name", "user_task_id"), _read
)
