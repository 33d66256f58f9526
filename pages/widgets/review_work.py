"""Working through one queue: how far it is, the run in hand, and what has been finished."""

from dataclasses import replace

import streamlit as st

from atlas_core.api.review import Entry, Progress
from atlas_core.errors import UsageError
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.findings import reviewer_name
from pages.widgets.lists import PAGE_SIZE
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.review_desk import save_actions, show_desk, undo


def _link(words: str, page: str, found: Progress, **params: str) -> Html:
    kept = {**found.filters, "reviewer": found.reviewer, "taxonomy": found.queue.taxonomy}
    return tag("a", words, href=url.link(page, {**kept, **params}))


def _heading(found: Progress) -> None:
    queue, saw = found.queue, sum(entry.saw_others for entry in found.entries if entry.done)
    notes = [f"{queue.title} · {queue.taxonomy} · as {found.reviewer}."]
    if queue.kind != "random":
        notes.append("No random sample, so it corrects no rate.")
    elif saw:
        notes.append(f"{saw:,} reviewed after seeing others' answers.")
    if found.waiting:
        notes.append(f"{counted(found.waiting, 'review')} will join the sample once the runs before are finished.")
    show(
        tag("b", f"{found.done:,} of {queue.size:,} reviewed"),
        tag("progress", value=str(found.done), max=str(queue.size)),
        tag("span", " ".join(notes), " ", _link("All queues", "Review", found), css="quiet"),
    )


def _answer(entry: Entry) -> str:
    if not entry.done:
        return f"not finished: {entry.marks}" if entry.marks else "skipped"
    return entry.marks or "nothing wrong" if entry.judged else "cannot judge"


def _reviewed(view: View, found: Progress) -> None:
    touched = [(n, e) for n, e in enumerate(found.entries, start=1) if e.done or e.marks or e.skipped][::-1]
    if not touched:
        return
    links = [_link("Agreement with other labellers", "Divergence", found, a=found.reviewer, b="rules")]
    if found.queue.kind == "random":
        links += [Html(" · "), _link("Corrected rates", "Failure_signatures", found)]
        if found.queue.taxonomy in view.atlas.browse.gate_taxonomies():
            links += [Html(" · "), _link("Corrected corrupt successes", "Corrupt_success", found)]
    show(tag("h4", "Your labels"), *links)
    start = (url.page_number("page", -(-len(touched) // PAGE_SIZE)) - 1) * PAGE_SIZE
    rows = [
        [
            _link(f"Run {n}", "Review", found, queue=str(found.queue.number), run=entry.run_id),
            *(entry.model, entry.task_id, _answer(entry)),
        ]
        for n, entry in touched[start : start + PAGE_SIZE]
    ]
    show(table(["Reopen", "Model", "Task", "Your answer"], rows), css="reviewed")


def _finished(view: View, found: Progress) -> None:
    queue, left = found.queue, found.queue.population - found.queue.size
    st.success("This queue is finished. Every label is saved.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if left:
            more = st.number_input("More runs", 1, left, min(20, left), width=150)
            if st.button("Extend the sample", type="primary"):
                view.atlas.review.extend(queue.number, more)
                st.rerun()
        if found.last_action and st.button("Undo", shortcut="U"):
            undo(view.atlas, found.reviewer, queue.number)
            st.rerun()


def work_through(view: View, number: int) -> None:
    typed = url.first("reviewer") or ""
    try:
        view.lookup(view.atlas.review.reviewer, typed)
    except UsageError:
        reviewer_name(view, "Your labels are saved under it")
        return
    save_actions(view.atlas, typed, number)
    view = replace(view, revision=view.atlas.revision())
    found = view.lookup(view.atlas.review.progress, number, typed)
    _heading(found)
    asked = url.first("run")
    if run_id := asked if any(entry.run_id == asked for entry in found.entries) else found.next_run:
        show_desk(view, found, run_id)
    else:
        _finished(view, found)
    _reviewed(view, found)
