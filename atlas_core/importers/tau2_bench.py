"""tau2-bench result files: `{info, tasks, simulations}`, the bare list of simulations, or a folder of them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import (
    UNKNOWN,
    Document,
    Importer,
    Note,
    Reading,
    checked,
    first_user_message,
    has_record_with,
    identified,
    unknown_model,
)
from atlas_core.importers.chat import (
    as_dict,
    as_text,
    call_arguments,
    content_text,
    reward_outcome,
    split_thinking,
    without_provider,
)
from atlas_core.importers.secrets import plain_settings, redact, safe_error, secrets_in
from atlas_core.importers.settings import agent_with_settings
from atlas_core.importers.tau2_jobs import LEFT_OUT, header_of, is_folder_header, job_of, records_in_folder, settings_of
from atlas_core.importers.tau2_schema import Action, Criteria, Header, Info, PlannedTask, RawMessage, Reward, Simulation
from atlas_core.importers.tau2_ticks import messages_of_ticks
from atlas_core.importers.tau_domain import domain_of
from atlas_core.importers.tau_grading import grading_of
from atlas_core.records import Call, ExpectedAction, Message, Run, Task, digest

_BREAKDOWNS = {"user_error", "unexpected_error", "error", LEFT_OUT}  # errors, unless tau2-bench scores them
_FILE_NAME = re.compile(r"_(?P<agent>llm_agent(?:_solo|_gt)?)_(?P<model>.{1,255}?)_(?:user_simulator|dummy_user)_")


def _records(document: Document) -> Any:
    value = document.value
    return value.get("simulations", [value]) if isinstance(value, dict) else value


def _as_lines(value: Any, indent: str = "") -> str:
    """A JSON value as lines of text."""
    if isinstance(value, list):
        return "\n".join(_as_lines(item, indent) for item in value)
    if not isinstance(value, dict):
        return f"{indent}{value}"
    lines = []
    for name, item in value.items():
        if isinstance(item, dict | list):
            lines += [f"{indent}{name}:", _as_lines(item, indent + "  ")]
        elif item is not None:
            lines.append(f"{indent}{item}" if name in ("message", "response") else f"{indent}{name}: {item}")
    return "\n".join(lines)


def _message(raw: RawMessage, scripted: bool) -> Message:
    text = content_text(raw.content)
    if raw.role == "tool":
        return Message("tool", text, tool_call_id=raw.id, error=bool(raw.error) or text.startswith("Error"))
    text, thinking = split_thinking(text)
    if raw.role == "assistant" and text.startswith("{"):  # some agents wrap every reply in JSON
        text = _as_lines(loads_or_text(text)) or text
    calls = tuple(Call(c.name, call_arguments(c.arguments), c.id) for c in raw.tool_calls or ())
    return Message(raw.role, text, thinking or content_text(raw.reasoning), calls, scripted=scripted)


def _messages(simulation: Simulation) -> tuple[Message, ...]:
    if not (raw := simulation.messages):
        return tuple(_message(message, scripted=False) for message in messages_of_ticks(simulation.ticks or ()))
    # Wherever there is a customer, the harness opens with a fixed greeting in the agent's name.
    greets = raw[0].role == "assistant" and not raw[0].tool_calls and not raw[0].usage
    return tuple(_message(message, scripted=greets and n == 0) for n, message in enumerate(raw))


def _expected(actions: Sequence[Action], solo: bool) -> tuple[ExpectedAction, ...]:
    return tuple(
        ExpectedAction(a.name, a.arguments, "user" if a.requestor == "user" and not solo else "agent", a.compare_args)
        for a in actions
    )


def _task(planned: PlannedTask | None, reward: Reward, solo: bool) -> Task:
    if planned is None:
        checks = reward.action_checks
        outputs = tuple(str(check.get("info")) for check in reward.communicate_checks or ())
        return Task("", None if checks is None else _expected([check.action for check in checks], solo), outputs)
    scenario = (planned.user_scenario or {}).get("instructions") or ""
    instruction = planned.ticket if solo and planned.ticket else _as_lines(scenario)
    if (criteria := planned.evaluation_criteria) is None:
        return Task(instruction)
    return Task(instruction, _expected(criteria.actions or (), solo), tuple(criteria.communicate_info or ()))


def _run(simulation: Simulation, planned: PlannedTask | None, info: Info, names: dict[str, Any]) -> Run:
    reward = simulation.reward_info or Reward()
    raw_messages = simulation.messages or []
    solo = "solo" in names["agent"] or info.user_info.implementation == "dummy_user"
    task = _task(planned, reward, solo)
    task_id = str(planned.id if planned else simulation.task_id)
    broke = simulation.termination_reason in _BREAKDOWNS
    left_out = simulation.termination_reason == LEFT_OUT or (broke and reward_outcome(reward.reward) == "unscored")
    usages = [m.usage for m in raw_messages if m.role == "assistant" and m.usage]
    criteria = planned.evaluation_criteria if planned else None
    verdicts = {
        "reward_basis": reward.reward_basis or (criteria.reward_basis if criteria else None),
        "reward_breakdown": reward.reward_breakdown,
        "db_match": (reward.db_check or {}).get("db_match"),
        "assertions_met": [assertion.get("met") for assertion in reward.nl_assertions or ()] or None,
        "action_matches": [check.action_match for check in reward.action_checks or ()] or None,
    }
    details = {
        "error": safe_error((simulation.info or {}).get("error", "")) if broke else None,
        "verdicts": {name: value for name, value in verdicts.items() if value is not None},
        "logged_task_id": None if task_id == str(simulation.task_id) else str(simulation.task_id),
        "settings": plain_settings(info.agent_info.llm_args),
        "model_route": info.agent_info.llm if info.agent_info.llm != names["model"] else None,
    }
    return Run(
        benchmark="tau2-bench",
        suite=info.environment_info.domain_name or UNKNOWN,
        condition="solo" if solo else "standard",
        model=names["model"],
        agent=names["agent"],
        simulator=None if solo else names["simulator"],
        run_id=simulation.id,
        task_id=task_id,
        trial=simulation.trial,
        outcome="error" if left_out else reward_outcome(reward.reward),
        score=reward.reward,
        termination=simulation.termination_reason,
        task_version=digest(task, 8) if planned else None,
        duration_s=simulation.duration,
        cost=simulation.agent_cost or None,  # 0 is what an unpriced model reports
        tokens=sum((u.prompt_tokens or 0) + (u.completion_tokens or 0) for u in usages) or None,
        details={name: value for name, value in details.items() if value},
        grading=grading_of(verdicts),
        task=task,
        policy=simulation.policy or info.environment_info.policy or "",
        messages=_messages(simulation),
    )


def _turns_by_model(simulations: Sequence[Simulation], role: str) -> list[tuple[str, int]]:
    return Counter(
        without_provider(str(message.raw_data["model"]))
        for simulation in simulations
        for message in simulation.messages or ()
        if message.role == role and message.raw_data and message.raw_data.get("model")
    ).most_common()


def _names(document: Document, info: Info, simulations: Sequence[Simulation]) -> tuple[dict[str, Any], list[Note]]:
    notes = []
    named = _FILE_NAME.search(document.stem)
    turns_by_model = _turns_by_model(simulations, "assistant")
    if stated := as_text(as_dict(info.audio_native_config).get("model")) or info.agent_info.llm:
        model = without_provider(stated)
        if model != stated:
            notes.append(Note(f"{stated} is stored without its provider's prefix"))
    elif turns_by_model or named:
        model, source = (named["model"], "file's name") if named else (turns_by_model[0][0], "agent's replies")
        notes.append(Note(f"model {model}, from the {source} (--model overrides)", "model"))
    else:
        is_one_of_many = "termination_reason" in as_dict(document.value)  # a folder with a file for each run
        folder = document.path.parent
        model = unknown_model(folder.name, folder) if is_one_of_many else unknown_model(document.stem, document.path)
        notes.append(Note(f"nothing names the model, so it is shown as {model}; set it with --model", "model"))
    if len(turns_by_model) > 1:
        shares = ", ".join(f"{name} ({turns} turns)" for name, turns in turns_by_model)
        notes.append(Note(f"more than one model wrote the agent's turns: {shares}"))
    agent = info.agent_info.implementation or (named["agent"] if named else UNKNOWN)
    if agent == UNKNOWN:
        notes.append(Note("nothing names the agent; set it with --agent", "agent"))
    agent = agent_with_settings(agent, settings_of(info))
    simulator = info.user_info.llm or next((name for name, _ in _turns_by_model(simulations, "user")), None)
    return {"model": model, "agent": agent, "simulator": simulator and without_provider(simulator)}, notes


def _scored_task(simulation: Simulation, tasks: dict[str, PlannedTask]) -> PlannedTask | None:
    """The task that the run was scored against. Some harnesses shuffle the tasks and number them anew."""
    named, reward = tasks.get(str(simulation.task_id)), simulation.reward_info or Reward()
    actions = [check.action for check in reward.action_checks or ()]
    assertions = [check.get("nl_assertion") for check in reward.nl_assertions or ()]

    def fits(task: PlannedTask) -> bool:
        criteria = task.evaluation_criteria or Criteria()
        return (not actions or actions == criteria.actions) and (not assertions or assertions == criteria.nl_assertions)

    if named is None or fits(named):
        return named
    fitting = [task for task in tasks.values() if fits(task)]
    return fitting[0] if len(fitting) == 1 else None


def _read(document: Document) -> Reading:
    folder_notes: list[Note] = []
    raw_header = header_of(document)
    records = records_in_folder(document, folder_notes) if is_folder_header(document.value) else _records(document)
    if not records:
        return Reading([], folder_notes)
    header = checked(raw_header, Header, "the file's header")
    info, tasks = header.info or Info(), {str(task.id): task for task in header.tasks or ()}
    records = redact(records, set(secrets_in([info.agent_info.llm_args, info.user_info.llm_args])))
    simulations = [checked(record, Simulation, document.place(n)) for n, record in enumerate(records)]
    names, notes = _names(document, info, simulations)
    runs = [_run(simulation, _scored_task(simulation, tasks), info, names) for simulation in simulations]
    if renumbered := sum(run.task_id != str(logged.task_id) for run, logged in zip(runs, simulations, strict=True)):
        notes.append(Note(f"{renumbered} runs were scored against another task than their id names, and take its id"))
        # The file's own numbers mean nothing, so a run that fits no one task must not pass for another's trial.
        runs = [run if run.task_version else replace(run, task_id=f"unknown-{run.task_id}") for run in runs]
    if not info.environment_info.domain_name:
        suite, note = domain_of(runs[0].policy, runs, document)
        runs = [replace(run, suite=suite) for run in runs]
        notes.append(note)
    is_whole = document.records_before is None and raw_header is document.value
    if is_whole and (missing := len(tasks.keys() - {run.task_id for run in runs})):
        notes.append(Note(f"{missing} of the {len(tasks)} planned tasks have no run"))
    job = job_of(document, raw_header, info, runs)
    runs, notes = [replace(run, job=job) for run in runs], notes + folder_notes
    stable_facts = [("tau2-bench", run.task_id, run.trial, first_user_message(run.messages)) for run in runs]
    return Reading(identified(zip(runs, records, stable_facts, strict=True), document.earlier_records), notes)


def _recognises(document: Document) -> bool:
    if is_folder_header(document.value):
        return "simulations" not in document.value or bool(document.folder.names("simulations"))
    records = _records(document)
    return has_record_with(records, "termination_reason", "messages") or has_record_with(
        records, "reward_info", "messages"
    )


def _separable(document: Document) -> bool:
    """False if the header comes after the simulations."""
    return isinstance(document.value, list) or document.value.keys() >= {"info", "tasks"}


IMPORTER = Importer("tau2-bench", _recognises, _read, _separable)
