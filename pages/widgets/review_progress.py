"""One review queue: its progress, the current run, and the finished runs."""

import math
from dataclasses import replace

import streamlit as st

from atlas_core.api.review import Entry, Progress
from atlas_core.errors import UsageError
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.findings import reviewer_name
from pages.widgets.lists import PAGE_SIZE
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.review_form import save_actions, show_review_form, undo
from pages.widgets.view import View


def _link(text: str, page: str, progress: Progress, **params: str) -> Html:
    kept = {**progress.filters, "reviewer": progress.reviewer, "taxonomy": progress.queue.taxonomy}
    return tag("a", text, href=url.link(page, {**kept, **params}))


def _heading(progress: Progress) -> None:
    queue, saw_others = progress.queue, sum(entry.saw_others for entry in progress.entries if entry.done)
    notes = [f"{queue.title} · {queue.taxonomy} · as {progress.reviewer}."]
    if queue.kind != "random":
        notes.append("Not a random sample, so no rate is corrected.")
    elif saw_others:
        notes.append(f"{saw_others:,} reviewed after seeing others' answers.")
    if progress.waiting:
        notes.append(f"{counted(progress.waiting, 'review')} will join the sample once the runs before are finished.")
    show(
        tag("b", f"{progress.done:,} of {queue.size:,} reviewed"),
        tag("progress", value=str(progress.done), max=str(queue.size)),
        tag("span", " ".join(notes), " ", _link("All queues", "Review", progress), css="quiet"),
    )


def _answer(entry: Entry) -> str:
    if not entry.done:
        return f"not finished: {entry.marks}" if entry.marks else "skipped"
    return entry.marks or "nothing wrong" if entry.judged else "cannot judge"


def _reviewed_runs(view: View, progress: Progress) -> None:
    touched = [(n, e) for n, e in enumerate(progress.entries, start=1) if e.done or e.marks or e.skipped][::-1]
    if not touched:
        return
    links = [_link("Agreement with other labellers", "Divergence", progress, a=progress.reviewer, b="rules")]
    if progress.queue.kind == "random":
        links += [Html(" · "), _link("Corrected rates", "Failure_signatures", progress)]
        if progress.queue.taxonomy in view.atlas.browse.gate_taxonomies():
            links += [Html(" · "), _link("Corrected corrupt successes", "Corrupt_success", progress)]
    show(tag("h4", "Your labels"), *links)
    start = (url.page_number("page", math.ceil(len(touched) / PAGE_SIZE)) - 1) * PAGE_SIZE
    rows = [
        [
            _link(f"Run {n}", "Review", progress, queue=str(progress.queue.number), run=entry.run_id),
            *(entry.model, entry.task_id, _answer(entry)),
        ]
        for n, entry in touched[start : start + PAGE_SIZE]
    ]
    show(table(["Reopen", "Model", "Task", "Your answer"], rows), css="reviewed")


def _queue_finished(view: View, progress: Progress) -> None:
    queue, remaining = progress.queue, progress.queue.population - progress.queue.size
    st.success("This queue is finished. Every label is saved.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if remaining:
            more = st.number_input("More runs", 1, remaining, min(20, remaining), width=150)
            if st.button("Extend the sample", type="primary"):
                view.atlas.review.extend(queue.number, more)
                st.rerun()
        if progress.last_action and st.button("Undo", shortcut="U"):
            undo(view.atlas, progress.reviewer, queue.number)
            st.rerun()


def show_queue(view: View, number: int) -> None:
    typed = url.first("reviewer") or ""
    try:
        view.lookup(view.atlas.review.reviewer, typed)
    except UsageError:
        reviewer_name(view, "Your labels are saved under it")
        return
    save_actions(view.atlas, typed, number)
    view = replace(view, revision=view.atlas.revision())
    progress = view.lookup(view.atlas.review.progress, number, typed)
    _heading(progress)
    requested = url.first("run")
    if run_id := requested if any(entry.run_id == requested for entry in progress.entries) else progress.next_run:
        show_review_form(view, progress, run_id)
    else:
        _queue_finished(view, progress)
    _reviewed_runs(view, progress)
