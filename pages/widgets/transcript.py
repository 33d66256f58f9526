"""A run's transcript beside its outline, as Runs, Compare and Review show it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from atlas_core.records import Label, Run, Step
from atlas_core.text import counted
from atlas_core.transcript import pair_results
from pages.widgets.links import here
from pages.widgets.log_text import with_marks
from pages.widgets.markup import Html, tag
from pages.widgets.turn import Calls, as_logged, folded_text, gist, message_turn, step_turn
from pages.widgets.view import View

Link = Callable[[object, int], Html]  # renders a link, with this content, to a step
_MAX_TURNS = 600
_MAX_CHARACTERS = 2_000_000
_MAX_OUTLINE_STEPS = 2000
_SCRIPT = f"<script>{Path(__file__).with_suffix('.js').read_text(encoding='utf-8')}</script>"


def _items(run: Run) -> list[Step | int]:
    """Each step, and the index of each message that is no part of one."""
    steps_at: dict[int, list[Step]] = defaultdict(list)
    for step in run.steps:
        steps_at[step.message].append(step)
    answered = set(pair_results(run.messages).values())
    items: list[Step | int] = []
    for index in [n for n in range(len(run.messages)) if n not in answered] or sorted(steps_at):
        items += steps_at[index] or [index]
    return items


def _window(turn: Callable[[int], Html], nearest: Sequence[int]) -> dict[int, Html]:
    """As many of the `nearest` turns as a browser can lay out quickly, in the run's order. No other is rendered."""
    kept, remaining = {}, _MAX_CHARACTERS
    for n in nearest:
        kept[n] = turn(n)
        if (remaining := remaining - len(kept[n])) < 0:
            break
    return dict(sorted(kept.items()))


def _omitted(which: str, left_out: Sequence[Step | int], link: Link) -> list[Html]:
    nearest = next((item.number for item in left_out if isinstance(item, Step)), None)
    note = f"A long run: {counted(len(left_out), f'{which} turn')} not shown. "
    return [tag("p", note, link(f"Show {which} steps", nearest) if nearest else None, css="quiet")] if left_out else []


def _outline_entry(run: Run, calls: Calls, step: Step, flagged: bool, matches: bool, link: Link) -> Html:
    states = {
        "flagged": flagged,
        "failed": step.outcome == "failure",
        "matches": matches,
        "delegated": bool(run.messages and run.messages[step.message].subagent),
    }
    words, css = gist(run, calls, step), " ".join(name for name, holds in states.items() if holds)
    content = Html(tag("b", step.number) + " " + tag("span", words))
    return tag("li", link(content, step.number), css=css, title=words, **{"data-step": str(step.number)})


def transcript_parts(
    view: View,
    run: Run,
    labels: Sequence[Label],
    describe: Callable[[Label], Html],
    opened: int | None,
    link: Link,
    query: str = "",
) -> tuple[Html, Html]:
    """The outline, and the turns around the step `opened`, with the matches of `query` marked.

    Neither says which step is open. The browser does, so that a jump redraws nothing and folds stay as they are.
    """
    calls = view.atlas.browse.readable_calls(run)
    on_step: dict[int, list[Html]] = defaultdict(list)
    on_message: dict[int | None, list[Html]] = defaultdict(list)
    for label in labels:
        (on_step[label.step] if label.step else on_message[label.message]).append(describe(label))
    items = _items(run)

    def turn(n: int) -> Html:
        if isinstance(item := items[n], Step):
            return step_turn(run, calls, item, link(f"Step {item.number}", item.number), on_step[item.number])
        return message_turn(run, calls, item, on_message[item])

    policy = tag("div", folded_text("Policy", run.policy), css="turn") if run.policy else Html()
    steps = {n: item for n, item in enumerate(items) if isinstance(item, Step)}
    centre = next((n for n, step in steps.items() if step.number == opened), 0)
    nearest = sorted(range(len(items)), key=lambda n: abs(n - centre))[:_MAX_TURNS]
    if len(steps) > _MAX_OUTLINE_STEPS:
        steps = {n: step for n, step in steps.items() if abs(n - centre) < _MAX_OUTLINE_STEPS / 2}
    marked: dict[int, Html] = {}
    if query:  # the outline says which of its steps match, so those are rendered too
        split, searched = partial(view.atlas.search.split, query), [*{*nearest, *steps}]
        policy, *turns = with_marks([policy, *map(turn, searched)], split)
        marked = dict(zip(searched, turns, strict=True))
        unmarked = {n: as_logged(run, step) for n, step in steps.items() if "<mark>" not in marked[n]}
        for n, logged in zip(unmarked, with_marks(list(unmarked.values()), split), strict=True):
            if "<mark>" in logged:  # the match is in wrapping that the turn leaves out
                marked[n] = Html(f"{marked[n].removesuffix('</div>')}{logged}</div>")
    outline = [
        _outline_entry(run, calls, step, bool(on_step[step.number]), "<mark>" in marked.get(n, ""), link)
        for n, step in steps.items()
    ]
    shown = _window(marked.__getitem__ if query else turn, nearest)
    before = _omitted("earlier", items[: min(shown, default=0)][::-1], link)
    after = _omitted("later", items[max(shown, default=-1) + 1 :], link)
    return tag("ol", *outline), Html("".join([policy, *before, *shown.values(), *after]))


def step_linker(view: View, parameter: str = "step") -> Link:
    """Makes links to this page, opened at a step. Their addresses say so, and can be sent to a colleague."""
    # They leave out the step of a transcript beside this one, or a jump there would redraw this one.
    address = here(view, **{name: None for name in st.query_params if name.endswith("step")})
    start = f"{address}{'' if address.endswith('?') else '&'}{parameter}="
    return lambda content, step: tag("a", content, href=f"{start}{step}", css="step-link")


def _match_buttons() -> Html:
    buttons = (tag("button", text, **{"data-move": move}) for text, move in (("Previous", "-1"), ("Next", "1")))
    return tag("div", tag("span", role="status"), *buttons, css="match-bar")


def show_transcript(
    view: View,
    run: Run,
    labels: Sequence[Label],
    describe: Callable[[Label], Html],
    opened: int | None,
    parameter: str = "step",
    query: str = "",
    in_view: bool = False,
) -> None:
    """`parameter` holds the opened step in this page's URL. With `in_view`, the page scrolls to the transcript."""
    outline, turns = transcript_parts(view, run, labels, describe, opened, step_linker(view, parameter), query)
    up = tag("button", "↑", tag("span", " Verdict"), css="to-verdict", title="Back to the verdict")
    parts = (tag("nav", up, outline, css="outline", **{"aria-label": "Steps"}), tag("div", turns, css="transcript"))
    viewer = tag("div", *parts, _match_buttons() if query else None, css="viewer", id=f"viewer-{parameter}")
    st.html(tag("div", viewer, css="atlas"))
    place = {"viewer": parameter, "step": opened or 0, "reveal": int(in_view), "view": hash((run.run_id, query))}
    marker = tag("div", Html(_SCRIPT), **{f"data-{name}": str(value) for name, value in place.items()})
    st.html(marker, unsafe_allow_javascript=True)
