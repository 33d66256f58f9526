"""One review queue: its progress, the current run, and the finished runs."""

import math
from dataclasses import replace

import streamlit as st

from atlas_core.api.review import Entry, Progress
from atlas_core.errors import UsageError
from atlas_core.reports.formats import markdown_text
from atlas_core.taxonomy import QUESTION_PREFIX
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.corrected import corrected_by
from pages.widgets.links import link, link_here
from pages.widgets.lists import PAGE_SIZE
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.review_events import current_run, save_events
from pages.widgets.review_form import show_review_form
from pages.widgets.reviewer import reviewer_name
from pages.widgets.view import View


def _heading(view: View, progress: Progress) -> None:
    queue, saw_others = progress.queue, sum(entry.saw_others for entry in progress.entries if entry.done)
    notes = [f"{queue.title} · {queue.taxonomy}."]
    if queue.kind != "random":
        notes.append("Not a random sample, so no rate is corrected.")
    elif saw_others:
        notes.append(f"{saw_others:,} reviewed after seeing others' answers.")
    if progress.waiting:
        notes.append(f"{counted(progress.waiting, 'review')} will join the sample once the runs before are finished.")
    show(
        tag("b", f"{progress.done:,} of {queue.size:,} reviewed"),
        " as ",
        tag("b", progress.reviewer),
        tag("progress", value=str(progress.done), max=str(queue.size)),
        tag("span", " ".join(notes), " ", link(view, "All queues", "Review"), css="quiet"),
    )


def _answer(entry: Entry, taxonomy: str) -> str:
    if not entry.done:
        return f"not finished: {entry.marks}" if entry.marks else "skipped"
    if entry.judged and taxonomy.startswith(QUESTION_PREFIX):
        return "yes" if entry.marks else "no"
    return entry.marks or "nothing wrong" if entry.judged else "cannot judge"


def _result_links(view: View, progress: Progress) -> list[Html]:
    """Only those that lead to this reviewer's own results: another page would fall back on someone else's."""
    reviewer, other, links = progress.reviewer, progress.compared_with, []
    if other:
        links.append(link(view, "Agreement with other labellers", "Divergence", a=reviewer, b=other))
    if any(entry.counts for entry in progress.entries):
        if other:
            taxonomy = progress.queue.taxonomy
            question = taxonomy.removeprefix(QUESTION_PREFIX) if taxonomy.startswith(QUESTION_PREFIX) else None
            page = "Ask" if question else "Failure signatures"
            links.append(link(view, "Corrected rates", page, question=question, labeller=other, reference=reviewer))
        if progress.queue.taxonomy in view.atlas.browse.gate_taxonomies() and view.request.among != "failed":
            links.append(link(view, "Corrected corrupt successes", "Corrupt success", reference=reviewer))
    return links


def _reviewed_runs(view: View, progress: Progress, has_taxonomy: bool) -> None:
    touched = [(n, e) for n, e in enumerate(progress.entries, start=1) if e.done or e.marks or e.skipped][::-1]
    if not touched:
        return
    show(tag("h4", "Your labels"), Html(" · ".join(_result_links(view, progress) if has_taxonomy else ())))
    start = (url.page_number("page", math.ceil(len(touched) / PAGE_SIZE)) - 1) * PAGE_SIZE
    rows = [
        [
            link_here(view, f"Run {n}", run=entry.run_id) if has_taxonomy else f"Run {n}",
            *(entry.model, entry.task_id, _answer(entry, progress.queue.taxonomy), entry.note),
        ]
        for n, entry in touched[start : start + PAGE_SIZE]
    ]
    show(table(["Reopen", "Model", "Task", "Your answer", "Your note"], rows), css="reviewed")


def _queue_finished(view: View, progress: Progress) -> None:
    queue, remaining = progress.queue, progress.queue.population - progress.queue.size
    st.success("This queue is finished. Every label is saved.")
    if remaining:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            more = st.number_input("More runs", 1, remaining, min(20, remaining), width=150)
            if st.button("Extend the sample", type="primary"):
                view.atlas.review.extend(queue.number, more, beyond=queue.size)
                st.rerun()
    if progress.compared_with and any(entry.counts for entry in progress.entries):
        corrected_by(view.with_options(labeller=progress.compared_with), "corrected-signatures", progress.reviewer)


def show_queue(view: View, number: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="desk"):
        reviewer = reviewer_name(view, "Your labels are saved under it", "Type your name and press Enter to begin.")
        if not reviewer:
            return
        save_events(view.atlas, reviewer, number)
        view = replace(view, revision=view.atlas.revision())
        try:
            progress = view.lookup(view.atlas.review.progress, number, reviewer)
        except UsageError:
            show(f"There is no queue {number}. Its runs may have been removed. ", link(view, "All queues", "Review"))
            return
        of_queue = view.with_options(**progress.filters, taxonomy=progress.queue.taxonomy)
        _heading(of_queue, progress)
    taxonomy = view.lookup(view.atlas.browse.taxonomies).get(progress.queue.taxonomy)
    if taxonomy:
        run_id = current_run(progress)
        show_review_form(view, progress, taxonomy, run_id)
        if not run_id:
            _queue_finished(of_queue, progress)
    else:
        removed = f"The categories of this queue ({progress.queue.taxonomy}) were removed."
        st.info(markdown_text(f"{removed} Its labels are kept, and it goes on once they are added again."))
    _reviewed_runs(of_queue, progress, taxonomy is not None)
