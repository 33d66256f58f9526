"""mini-swe-agent's trajectories. Commands are tool calls from version 2 on, and fenced blocks before."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

from msgspec.structs import replace

from atlas_core.importers.base import Document, Importer, Loose, Reading, checked, first_user_message
from atlas_core.importers.chat import as_dict, as_list, as_number, as_text, content_text
from atlas_core.importers.coding.evidence import submitted_patch
from atlas_core.importers.coding.sessions import (
    Event,
    Session,
    elapsed,
    first_records,
    merge_reply,
    positive_total,
    records,
    rejected,
    sessions_reading,
    stable_task_name,
    usage_total,
)
from atlas_core.importers.general.openai_messages import chat_message
from atlas_core.importers.general.responses_items import responses_messages
from atlas_core.importers.secrets import redact, safe_error, secrets_in
from atlas_core.importers.settings import job_settings
from atlas_core.records import Call, Evidence, Message
from atlas_core.transcript import with_exit_code

# A block that is never closed matches too, with no end, so that the rest is not searched once for each opening.
_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\r?\n(.*?)(\r?\n```|\Z)", re.DOTALL)
_SUBMIT_WORD = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|M(?:INI|ICRO)_SWE_AGENT_FINAL_OUTPUT")
_COMPLAINT = "Please always provide EXACTLY ONE action"
_ENDINGS = {  # any other status is the name of an exception
    "Submitted": "agent_stop",
    "LimitsExceeded": "max_steps",  # or the cost: see `_ending`
    "TimeExceeded": "time_limit",
    "ContextWindowExceededError": "context_limit",
    "RepeatedFormatError": "format_errors",
    "UserInterruption": "user_stop",
}
_DEFAULT_FILES = ("last_mini_run", "last_swebench_single_run", "trajectory", "mini-swe-agent.trajectory")


class _Log(Loose):
    messages: list[Event]
    info: Event | None = None


def _is_log(record: Event) -> bool:
    return str(record.get("trajectory_format")).startswith("mini-swe-agent") or (
        "messages" in record and "mini_version" in as_dict(record.get("info"))
    )


def _is_bare_list(document: Document) -> bool:
    first = first_records(document)
    if not isinstance(document.value, list) or not first or "role" not in first[0]:
        return False
    return any(_SUBMIT_WORD.search(content_text(message.get("content"))) for message in first[:2]) or any(
        message.get("role") == "user" and content_text(message.get("content")).startswith("<returncode>")
        for message in first
    )


def _with_commands(reply: Message, extra: Event) -> Message:
    """The agent runs a reply's block only if there is exactly one."""
    blocks = [block for block, end in _BLOCK.findall(reply.content) if end]
    commands = [as_dict(action).get("command") for action in as_list(extra.get("actions"))]
    if "actions" not in extra and len(blocks) == 1:
        commands = [blocks[0].strip()]
    if not commands:
        return reply
    calls = tuple(Call("bash", {"command": command}) for command in commands)
    content = _BLOCK.sub(lambda block: "" if block[2] else block[0], reply.content)
    return replace(reply, content=content.strip(), tool_calls=calls)


def _unkept_reply(extra: Event, place: str) -> Message:
    """From version 2 on a rejected reply is no message. The complaint holds it, if anything does."""
    response = as_dict(extra.get("response"))
    if choices := as_list(response.get("choices")):
        return chat_message({**as_dict(as_dict(choices[0]).get("message")), "role": "assistant"}, place)
    parts = [m for m in responses_messages(as_list(response.get("output")), place) if m.role == "assistant"]
    return reduce(merge_reply, parts) if parts else Message("assistant", content_text(extra.get("model_response")))


def _complaints(raw: list[Event], config: Event) -> set[int]:
    """The numbers of the messages that reject the reply before them. Version 1 marks them only by their wording."""
    template = content_text(as_dict(config.get("agent")).get("format_error_template"))
    opening = template.partition("{")[0].strip() or _COMPLAINT
    return {
        n
        for n, (reply, answer) in enumerate(pairwise(raw), start=2)
        if (reply.get("role"), answer.get("role")) == ("assistant", "user")
        and "interrupt_type" not in as_dict(answer.get("extra"))
        and content_text(answer.get("content")).lstrip().startswith(opening)
    }


def _messages(raw: list[Event], config: Event, place: str) -> Iterator[Message]:
    unanswered, agent_started, complaints = 0, False, _complaints(raw, config)
    for n, entry in enumerate(raw, start=1):
        extra, where = as_dict(entry.get("extra")), f"{place}, message {n}"
        if n in complaints:
            continue
        if n + 1 in complaints or extra.get("interrupt_type") == "FormatError":
            kept = n + 1 in complaints
            reply = chat_message(entry, where) if kept else _unkept_reply(extra, where)
            yield from rejected(reply, content_text((raw[n] if kept else entry).get("content")))
            unanswered, agent_started = 0, True
            continue
        if entry.get("role") == "exit":
            text = content_text(entry.get("content"))
            yield Message("system", safe_error(text) if "traceback" in extra else text)
            continue
        items = [entry] if "type" in entry else as_list(entry.get("output"))
        for message in (
            [chat_message(entry, where)] if "role" in entry or not items else responses_messages(items, where)
        ):
            if message.role == "assistant":
                with_calls = message if message.tool_calls else _with_commands(message, extra)
                unanswered, agent_started = len(with_calls.tool_calls) - len(message.tool_calls), True
                yield with_calls
            elif message.role == "tool" or (message.role == "user" and unanswered):
                unanswered = max(unanswered - 1, 0)
                text = with_exit_code(message.content, extra.get("returncode"))
                yield replace(message, role="tool", content=text, error=bool(extra.get("exception_info")))
            else:  # after the task, messages in the user's role are the harness's warnings
                from_user = not agent_started or str(extra.get("interrupt_type")).startswith("User")
                yield message if from_user else Message("system", safe_error(message.content))


def _ending(status: str | None, stats: Event, agent: Event) -> str | None:
    """One status stands for the limits on steps and on cost, so the totals say which was reached."""

    def reached(total: str, limit: str) -> bool:
        return 0 < (as_number(agent.get(limit)) or 0) <= (as_number(stats.get(total)) or 0)

    if status == "LimitsExceeded" and reached("instance_cost", "cost_limit") and not reached("api_calls", "step_limit"):
        return "cost_limit"
    return _ENDINGS.get(status or "")


def _session(record: Event, place: str, file_task: str | None) -> Session:
    config = as_dict(as_dict(record.get("info")).get("config"))
    model, agent = as_dict(config.get("model")), as_dict(config.get("agent"))
    secrets = set(secrets_in([model.get("model_kwargs"), as_dict(config.get("environment")).get("env")]))
    log = checked(redact(record, secrets), _Log, place)
    info, messages = log.info or {}, list(_messages(log.messages, config, place))
    extras = [as_dict(message.get("extra")) for message in log.messages]
    responses = [as_dict(extra.get("response")) or message for extra, message in zip(extras, log.messages, strict=True)]
    status, task = as_text(info.get("exit_status")), as_text(record.get("instance_id"))
    first_reply = next(filter(None, (response.get("id") for response in responses)), None)
    cause = content_text(info.get("exception_str") or info.get("submission"))
    stats = as_dict(info.get("model_stats"))
    submission = info.get("submission") if status == "Submitted" else None  # else it is the error's text
    patch = submitted_patch(submission, task or file_task, first_user_message(messages))
    return Session(
        messages,
        record,
        [stable_task_name(task, file_task, messages), first_user_message(messages), first_reply],
        task=task or file_task,
        models=[
            as_text(model.get("model_name")) or next(filter(None, (as_text(r.get("model")) for r in responses)), None)
        ],
        termination=_ending(status, stats, agent),
        evidence=Evidence(patch if status and "submission" in info else None),
        error=f"{status}: {cause}".removesuffix(": ") if status and status not in _ENDINGS else None,
        settings=job_settings(model.get("model_kwargs"), {n: v for n, v in agent.items() if "_limit" in n}),
        cost=positive_total([stats.get("instance_cost")]),
        tokens=positive_total(usage_total(response.get("usage"), "total_tokens") for response in responses),
        seconds=elapsed(entry.get("timestamp") for entry in (*extras, *log.messages)),
        details={"exit_status": status, "version": as_text(info.get("mini_version"))},
    )


def _read(document: Document) -> Reading:
    logs = [{"messages": document.value}] if _is_bare_list(document) else records(document)
    stem = document.stem.removesuffix(".traj")
    task = stem if len(logs) == 1 and stem not in _DEFAULT_FILES else None
    return sessions_reading(
        "mini-swe-agent", document, (_session(log, document.place(n), task) for n, log in enumerate(logs))
    )


IMPORTER = Importer(
    "mini-swe-agent", lambda document: any(map(_is_log, first_records(document))) or _is_bare_list(document), _read
)
