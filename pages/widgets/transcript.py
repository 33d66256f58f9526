"""A run's messages and steps as HTML, opened at one of them."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from atlas_core.records import DECISIONS, Call, Label, Message, Run, Step
from atlas_core.text import counted
from atlas_core.transcript import pair_results
from pages.widgets.links import here
from pages.widgets.markup import Html, badge, tag
from pages.widgets.view import View

_MAX_TEXT_LENGTH = 20_000
_MAX_TURNS = 300
_MAX_CHARACTERS = 1_000_000
_SPEAKERS = {"system": "System", "user": "User", "assistant": "Harness (scripted)", "tool": "A result with no call"}
_SCRIPT = f"<script>{Path(__file__).with_suffix('.js').read_text(encoding='utf-8')}</script>"


def clipped(text: str) -> str:
    left = len(text) - _MAX_TEXT_LENGTH
    return text if left <= 0 else f"{text[:_MAX_TEXT_LENGTH]}\n[{left:,} more characters; `atlas export` has them all]"


def arguments_text(arguments: Any) -> str:
    return clipped(arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))


def _folded(summary: str, text: str) -> Html | None:
    return tag("details", tag("summary", summary), tag("div", clipped(text), css="words")) if text else None


def _message_text(message: Message) -> list[Html | None]:
    return [_folded("Reasoning", message.reasoning), tag("div", clipped(message.content), css="words")]


def _call(call: Call, result: Message | None) -> list[Html]:
    answer = "(no result was recorded)" if result is None else clipped(result.content) or "(empty result)"
    return [
        tag("div", tag("b", call.name), " ", arguments_text(call.arguments), css="code"),
        tag("div", answer, css="code result"),
    ]


def _step(run: Run, step: Step, findings: Sequence[Html], opened: bool) -> Html:
    outcome = None if step.outcome == "success" else badge(step.outcome, step.outcome)
    known = step.decision in DECISIONS  # a table of labels gives only the steps' numbers
    body: list[Html | None] = [tag("div", step.tool or "(a message)", css="code")] if known else []
    if run.messages:
        message = run.messages[step.message]
        body = [] if step.call else _message_text(message)
        if step.call is not None:
            body += _call(message.tool_calls[step.call], None if step.result is None else run.messages[step.result])
    head = tag("div", tag("b", f"Step {step.number} "), *([badge(step.decision), outcome] if known else []))
    css = "turn step" + (" flagged" if findings else "") + (" opened" if opened else "")
    return tag("div", head, *body, *findings, css=css, id=f"step-{step.number}")


def _other_message(run: Run, index: int, answers: dict[tuple[int, int], int], findings: Sequence[Html]) -> Html:
    message = run.messages[index]
    body = [_folded("Show", message.content)] if message.role == "system" else _message_text(message)
    for n, call in enumerate(message.tool_calls):
        body += _call(call, run.messages[answers[index, n]] if (index, n) in answers else None)
    return tag("div", tag("b", _SPEAKERS[message.role]), *body, *findings, css="turn")


def _window(count: int, centre: int, draw: Callable[[int], Html]) -> dict[int, Html]:
    """The turns around `centre`, limited to what a browser can lay out quickly."""
    drawn: dict[int, Html] = {}
    remaining = _MAX_CHARACTERS
    for n in sorted(range(count), key=lambda n: abs(n - centre))[:_MAX_TURNS]:
        drawn[n] = draw(n)
        if (remaining := remaining - len(drawn[n])) < 0:
            break
    return dict(sorted(drawn.items()))


def turns(
    run: Run,
    labels: Sequence[Label],
    describe: Callable[[Label], Html],
    opened: int | None,
    link: Callable[[str, int], Html],
) -> list[Html]:
    """Renders the turns around the step `opened`. `link(text, step)` renders a link to an omitted step."""
    on_step: dict[int, list[Html]] = defaultdict(list)
    on_message: dict[int | None, list[Html]] = defaultdict(list)
    steps_at: dict[int, list[Step]] = defaultdict(list)
    for label in labels:
        (on_step[label.step] if label.step else on_message[label.message]).append(describe(label))
    for step in run.steps:
        steps_at[step.message].append(step)
    answers = pair_results(run.messages)
    answered = set(answers.values())
    indices = [n for n in range(len(run.messages)) if n not in answered] or sorted(steps_at)
    items: list[Step | int] = []  # a step, or the index of another message
    for index in indices:
        items += steps_at[index] if steps_at[index] else [index]

    def draw(n: int) -> Html:
        if isinstance(item := items[n], Step):
            return _step(run, item, on_step[item.number], item.number == opened)
        return _other_message(run, item, answers, on_message[item])

    def omitted_note(text: str, left_out: Sequence[Step | int]) -> list[Html]:
        nearest = next((item.number for item in left_out if isinstance(item, Step)), None)
        step_link = link(f"Show {text} steps", nearest) if nearest else None
        note = f"A long run: {counted(len(left_out), f'{text} turn')} not shown. "
        return [tag("p", note, step_link, css="quiet")] if left_out else []

    centre = next((n for n, item in enumerate(items) if isinstance(item, Step) and item.number == opened), 0)
    shown = _window(len(items), centre, draw)
    policy = [tag("div", tag("b", "Policy"), _folded("Show", run.policy), css="turn")] if run.policy else []
    before, after = items[: min(shown, default=0)], items[max(shown, default=0) + 1 :]
    return [*policy, *omitted_note("earlier", before[::-1]), *shown.values(), *omitted_note("later", after)]


def step_link(view: View, text: str, step: int, parameter: str = "step") -> Html:
    """A link to this page, opened at a step. Its address says so, and can be sent to a colleague."""
    return tag("a", text, href=here(view, **{parameter: step}), css="step-link")


def show_transcript(
    view: View,
    run: Run,
    labels: Sequence[Label],
    describe: Callable[[Label], Html],
    opened: int | None,
    parameter: str = "step",
) -> None:
    """`parameter` holds the opened step in this page's URL."""
    shown = turns(run, labels, describe, opened, partial(step_link, view, parameter=parameter))
    st.html(tag("div", tag("div", *shown, css="transcript"), css="atlas"))
    st.html(f'<div data-place="{opened or 0:d} {hash(run.run_id):d}">{_SCRIPT}</div>', unsafe_allow_javascript=True)
