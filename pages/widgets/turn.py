"""One turn of a transcript as HTML: a step of the agent, or anybody else's message."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from atlas_core.api.browse import ReadableCall
from atlas_core.records import DECISIONS, Message, Run, Step
from pages.widgets.diffs import file_diff
from pages.widgets.log_text import block, first_words, folded, shortened
from pages.widgets.markup import Html, badge, tag

Calls = Mapping[tuple[int, int], ReadableCall]
_LEADING_CD = re.compile(r"\Acd \S+ && ")  # some agents start every command with it
_SPEAKERS = {"system": "System", "user": "User", "assistant": "Harness (scripted)", "tool": "A result with no call"}


def arguments_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def folded_text(name: str, text: str) -> Html:
    return folded(Html(tag("b", name) + " " + tag("span", first_words(text))), block(text, "words"))


def _message_text(message: Message, lines: int) -> list[Html | None]:
    reasoning = folded_text("Reasoning", message.reasoning) if message.reasoning else None
    return [reasoning, shortened(message.content, "words", lines)]


def _arguments(call: ReadableCall) -> list[Html | None]:
    """A text of several lines gets a block of its own, where JSON would escape it."""
    secondary = call.command is not None or bool(call.edits)
    if not isinstance(call.arguments, dict):
        text = arguments_text(call.arguments)
        return [folded("As logged", block(text, "code")) if secondary else shortened(text, "code", 20)]
    long = {name: value for name, value in call.arguments.items() if isinstance(value, str) and "\n" in value}
    short = {name: value for name, value in call.arguments.items() if name not in long}
    line = " · ".join(f"{k}: {arguments_text(v)}" for k, v in short.items()) if secondary else arguments_text(short)
    inline = shortened(line, "code quiet" if secondary else "code", 8) if short else None
    return [
        folded(first_words(", ".join(short)), block(line, "code quiet")) if secondary and len(line) > 100 else inline,
        *(tag("div", block(name, "code quiet"), shortened(text, "code argument", 12)) for name, text in long.items()),
    ]


def _call(calls: Calls, message: int, index: int) -> list[Html | None]:
    call, later = calls[message, index], calls.get((message, index + 1))
    output: Html | None
    if call.output is not None:
        output = shortened(call.output, "code result", 5, 4) or tag("div", "(empty result)", css="quiet")
    else:  # a terminal shows its screen once, after the last of the commands that were sent together
        shared = call.command is not None and later is not None and later.tool == call.tool
        output = tag("div", "(its output is with a later one)" if shared else "(no result was recorded)", css="quiet")
    command = None
    if call.command is not None:
        command = shortened(call.command, "code command", 24) or tag("div", "(nothing typed)", css="quiet")
    return [command, *map(file_diff, call.edits), *_arguments(call), output]


def _subagent(message: Message) -> Html | None:
    return badge(f"Subagent {first_words(message.subagent, 24)}", "subagent") if message.subagent else None


def gist(run: Run, calls: Calls, step: Step) -> str:
    """A few words that tell a step from the others."""
    if not run.messages:
        return step.tool or ("(a message)" if step.decision in DECISIONS else "")
    message = run.messages[step.message]
    if step.call is None:
        return "Rejected reply" if message.error else first_words(message.content, 80) or "(an empty message)"
    call = calls[step.message, step.call]
    if call.edits:
        return first_words("Edit " + ", ".join(edit.path.rpartition("/")[2] for edit in call.edits), 80)
    values = call.arguments.values() if isinstance(call.arguments, dict) else ()
    subject = next((value for value in values if isinstance(value, str)), "")
    return first_words(_LEADING_CD.sub("", call.command or ""), 80) or first_words(f"{call.tool} {subject}", 80)


def step_turn(run: Run, calls: Calls, step: Step, link: Html, findings: Sequence[Html]) -> Html:
    known = step.decision in DECISIONS  # a table of labels gives only the steps' numbers
    message = run.messages[step.message] if run.messages else Message("assistant")
    call = None if step.call is None else calls.get((step.message, step.call))
    head = [
        tag("b", link),
        _subagent(message),
        block(step.tool, "code tool") if step.tool else None,
        badge(step.decision) if known else None,
        badge(step.outcome, step.outcome) if known and step.outcome != "success" and not message.error else None,
        badge("Reply rejected by the harness", "failure") if message.error else None,
        badge(f"exit code {call.exit_code}", "partial") if call and call.exit_code else None,
    ]
    body = [] if step.call else _message_text(message, 6 if message.error else 30)
    if message.error and not (message.content or call):
        body.append(tag("div", "(the log does not keep its text)", css="quiet"))
    if call:
        body += _call(calls, step.message, step.call or 0)
    css = "turn step" + (" flagged" if findings else "") + (" delegated" if message.subagent else "")
    return tag("div", tag("div", *head, css="head"), *findings, *body, css=css, id=f"step-{step.number}")


def as_logged(run: Run, step: Step) -> Html:
    """A call and its result in the log's own form, which is what a search reads."""
    if step.call is None or not run.messages:
        return Html()
    call = run.messages[step.message].tool_calls[step.call]
    result = None if step.result is None else block(run.messages[step.result].content, "code result")
    return folded("As logged", block(f"{call.name} {arguments_text(call.arguments)}", "code"), result)


def message_turn(run: Run, calls: Calls, index: int, findings: Sequence[Html]) -> Html:
    message = run.messages[index]
    speaker = "Harness" if message.scripted and message.role == "user" else _SPEAKERS[message.role]
    if message.role == "system":
        body = [_subagent(message), folded_text("Instructions" if message.subagent else speaker, message.content)]
    else:
        head = tag("div", tag("b", speaker), _subagent(message), css="head")
        body = [head, *_message_text(message, 3 if message.scripted else 6)]
    for n, call in enumerate(message.tool_calls):
        body += [block(call.name, "code tool"), *_call(calls, index, n)]
    return tag("div", *body, *findings, css="turn delegated" if message.subagent else "turn")
