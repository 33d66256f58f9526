"""A run's messages and steps as HTML, opened at one of them."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from atlas_core.records import DECISIONS, Call, Label, Message, Run, Step
from atlas_core.text import counted
from atlas_core.transcript import pair_results
from pages.widgets import url
from pages.widgets.markup import Html, badge, tag

_LONGEST_TEXT = 20_000
_MOST_TURNS = 300
_MOST_CHARACTERS = 1_000_000
_SPEAKERS = {"system": "System", "user": "User", "assistant": "Harness (scripted)", "tool": "A result with no call"}
# Scrolls the transcript's own box, not the page. It keeps watch, since Streamlit may draw the box late or
# twice, and holds nothing from the log.
_SCROLL = """<script>(function place(tries) {
  const turn = document.querySelector(".transcript .opened:not([data-placed])"), box = turn && turn.parentNode;
  if (box && box.scrollHeight > box.clientHeight) {
    box.scrollTop = turn.offsetTop - 90;
    turn.dataset.placed = "";
  }
  if (tries) setTimeout(() => place(tries - 1), 150);
})(200)</script>"""


def clipped(text: str) -> str:
    left = len(text) - _LONGEST_TEXT
    return text if left <= 0 else f"{text[:_LONGEST_TEXT]}\n[{left:,} more characters; `atlas export` has them all]"


def arguments_text(arguments: Any) -> str:
    return clipped(arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))


def _folded(summary: str, text: str) -> Html | None:
    return tag("details", tag("summary", summary), tag("div", clipped(text), css="words")) if text else None


def _words(message: Message) -> list[Html | None]:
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
    body: list[Html | None] = [tag("div", step.tool or "(a message)", css="code")] * known
    if run.messages:
        message = run.messages[step.message]
        body = [] if step.call else _words(message)
        if step.call is not None:
            body += _call(message.tool_calls[step.call], None if step.result is None else run.messages[step.result])
    head = tag("div", tag("b", f"Step {step.number} "), *[badge(step.decision), outcome] * known)
    css = f"turn step{' flagged' * bool(findings)}{' opened' * opened}"
    return tag("div", head, *body, *findings, css=css, id=f"step-{step.number}")


def _other(run: Run, index: int, answers: dict[tuple[int, int], int], findings: Sequence[Html]) -> Html:
    message = run.messages[index]
    body = [_folded("Show", message.content)] if message.role == "system" else _words(message)
    for n, call in enumerate(message.tool_calls):
        body += _call(call, run.messages[answers[index, n]] if (index, n) in answers else None)
    return tag("div", tag("b", _SPEAKERS[message.role]), *body, *findings, css="turn")


def _window(count: int, centre: int, draw: Callable[[int], Html]) -> dict[int, Html]:
    """The turns around `centre`, as many as a browser lays out at once."""
    drawn: dict[int, Html] = {}
    room = _MOST_CHARACTERS
    for n in sorted(range(count), key=lambda n: abs(n - centre))[:_MOST_TURNS]:
        drawn[n] = draw(n)
        if (room := room - len(drawn[n])) < 0:
            break
    return dict(sorted(drawn.items()))


def turns(
    run: Run,
    labels: Sequence[Label],
    describe: Callable[[Label], Html],
    opened: int | None,
    link: Callable[[str, int], Html],
) -> list[Html]:
    """`link` makes a way, with these words, to a step beyond the part of a long run that is shown."""
    on_step: dict[int, list[Html]] = defaultdict(list)
    on_message: dict[int | None, list[Html]] = defaultdict(list)
    steps_at: dict[int, list[Step]] = defaultdict(list)
    for label in labels:
        (on_step[label.step] if label.step else on_message[label.message]).append(describe(label))
    for step in run.steps:
        steps_at[step.message].append(step)
    answers = pair_results(run.messages)
    answered = set(answers.values())
    places = [n for n in range(len(run.messages)) if n not in answered] or sorted(steps_at)
    items: list[Step | int] = []  # a step, or the index of another message
    for place in places:
        items += steps_at[place] if steps_at[place] else [place]

    def draw(n: int) -> Html:
        if isinstance(item := items[n], Step):
            return _step(run, item, on_step[item.number], item.number == opened)
        return _other(run, item, answers, on_message[item])

    def beyond(words: str, left_out: Sequence[Step | int]) -> list[Html]:
        nearest = next((item.number for item in left_out if isinstance(item, Step)), None)
        way = link(f"Show {words} steps", nearest) if nearest else None
        said = f"A long run: {counted(len(left_out), f'{words} turn')} not shown. "
        return [tag("p", said, way, css="quiet")] if left_out else []

    centre = next((n for n, item in enumerate(items) if isinstance(item, Step) and item.number == opened), 0)
    shown = _window(len(items), centre, draw)
    policy = [tag("div", tag("b", "Policy"), _folded("Show", run.policy), css="turn")] if run.policy else []
    before, after = items[: min(shown, default=0)], items[max(shown, default=0) + 1 :]
    return [*policy, *beyond("earlier", before[::-1]), *shown.values(), *beyond("later", after)]


def _step_link(words: str, step: int) -> Html:
    params = {name: url.read(name) for name in st.query_params}
    return tag("a", words, href=url.link("Runs", params | {"step": [str(step)]}))


def step_anchor(run: Run, step: int) -> Html:
    """In a long run the step may not be on the page, which then opens again at it."""
    words = f"Step {step}"
    return tag("a", words, href=f"#step-{step}") if len(run.messages) <= _MOST_TURNS else _step_link(words, step)


def show_transcript(run: Run, labels: Sequence[Label], describe: Callable[[Label], Html], opened: int | None) -> None:
    st.html(tag("div", tag("div", *turns(run, labels, describe, opened, _step_link), css="transcript"), css="atlas"))
    st.html(f'<div data-place="{opened or 0:d} {hash(run.run_id):d}">{_SCROLL}</div>', unsafe_allow_javascript=True)
