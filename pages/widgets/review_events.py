"""Applies what a reviewer did in the form.

The browser keeps each event, and sends it again until it is acknowledged. The database applies an event's id once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from atlas_core.api.atlas import Atlas
from atlas_core.api.review import AlreadyApplied, Progress, Review
from atlas_core.errors import StoreError, UsageError
from pages.widgets import url
from pages.widgets.messages import for_page

Event = Mapping[str, Any]


@dataclass
class TabState:
    handled: dict[str, str] = field(default_factory=dict)  # by event id: why it was refused, or ""
    trouble: str = ""  # why the database takes nothing just now
    revealed: tuple[str, str] | None = None  # a reviewer, and the run whose other labels they asked for
    centre: dict[str, int | None] = field(default_factory=dict)  # by run: the step that its transcript centres on
    working_on: dict[tuple[str, int], str | None] = field(default_factory=dict)  # by reviewer and queue: a run


def tab_state() -> TabState:
    state: TabState = st.session_state.setdefault("review_form.state", TabState())
    return state


def _store(review: Review, event: Event) -> str | None:
    """Returns the run that an undo changed."""
    act, reviewer, run_id, queue = event["act"], event["reviewer"], event["run"], event["queue"]
    step, note = event["step"] or None, event.get("note")
    if act == "mark":
        review.mark(reviewer, run_id, event["code"], step=step, impact=event.get("impact"), note=note, queue=queue)
    elif act == "unmark":
        review.unmark(reviewer, run_id, event["code"], step=step, queue=queue)
    elif act == "undo":
        return review.undo(reviewer, queue, expected=event.get("expected"))
    elif act == "reveal":
        review.reveal(reviewer, run_id)
    elif act == "skip":
        review.skip(reviewer, run_id, queue, note or "")
    elif act in ("finish", "pass"):
        review.finish(reviewer, run_id, judged=act == "finish", note=note or "", queue=queue)
    return None


def _follow(state: TabState, event: Event, undone: str | None) -> None:
    """Changes what the tab shows."""
    act, run_id = event["act"], event["run"]
    if act == "goto":
        state.centre = {run_id: event["step"] or None}
    elif act in ("reveal", "hide"):
        state.revealed = (event["reviewer"], run_id) if act == "reveal" else None
    moves_on = act in ("finish", "pass", "skip", "undo")
    # A run stays until this tab leaves it, even if another tab finishes it: the next keys are meant for it.
    state.working_on[event["reviewer"], event["queue"]] = None if moves_on or url.first("run") else run_id
    if moves_on and url.first("run") != undone:
        url.write("run", [undone] if undone else [])


def save_events(atlas: Atlas, reviewer: str, queue: int) -> None:
    """Call it before any read, so that the page shows their effect."""
    state = tab_state()
    state.trouble = ""
    for event in (st.session_state.get("review_form") or {}).get("events") or ():
        if event["id"] in state.handled:
            continue
        undone = None
        try:
            undone = _store(atlas.review.once(event["id"]), event)
        except AlreadyApplied:
            pass
        except UsageError as error:
            state.handled[event["id"]] = for_page(str(error))
            continue
        except StoreError as error:  # the browser sends it again
            state.trouble = for_page(str(error))
            return
        if (event["reviewer"], event["queue"]) == (reviewer, queue):
            _follow(state, event, undone)
        state.handled[event["id"]] = ""


def current_run(progress: Progress) -> str | None:
    wanted = url.first("run") or tab_state().working_on.get((progress.reviewer, progress.queue.number))
    return wanted if any(entry.run_id == wanted for entry in progress.entries) else progress.next_run
