"""What every Import button shares: one import for any number of clicks, the question before a rename, and undo."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from atlas_core.api.atlas import LastImport
from atlas_core.api.library import ImportSummary
from atlas_core.errors import AtlasError, ConfirmationNeeded
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets.confirm import agreed
from pages.widgets.links import link
from pages.widgets.markup import show, tag
from pages.widgets.messages import show_error
from pages.widgets.view import View

_LINKS = {"See the heatmap": "Overview", "Failure signatures": "Failure signatures", "Runs": "Runs"}


@dataclass
class Job:
    """One import or undo. It has a thread of its own, since Streamlit stops a page's script at the next click."""

    uploads: tuple[str, ...] = ()  # their ids
    options: dict[str, Any] = field(default_factory=dict)
    progress: tuple[float, str] = (0.0, "")
    future: Future[ImportSummary | LastImport] = field(init=False)
    asked: bool = False  # its question has been put
    drawn: bool = False  # the page has been drawn again since it ended

    def start(self, work: Callable[[], ImportSummary | LastImport], words: str) -> "Job":
        pool = ThreadPoolExecutor(1)
        self.progress, self.drawn, self.future = (0.0, words), False, pool.submit(work)
        pool.shutdown(wait=False)
        return self

    def start_import(self, work: Callable[..., ImportSummary], yes: bool) -> "Job":
        def advance(done: float, name: str) -> None:
            self.progress = min(done, 1.0), f"Importing {name}"

        return self.start(partial(work, progress=advance, yes=yes, **self.options), "Importing")


def _jobs() -> list[Job]:
    """This browser's jobs, the latest last. If one is running, waits for it."""
    jobs: list[Job] = st.session_state.setdefault("import.jobs", [])
    if running := [job for job in jobs if not job.future.done()]:
        bar = st.empty()
        while wait([job.future for job in running], 0.2).not_done:
            bar.progress(running[-1].progress[0], markdown_text(running[-1].progress[1]))
        bar.empty()
    return jobs


def redraw_after_jobs() -> None:
    """Draws the page again if a job has ended. Call it last: a rerun resets the controls that were not yet drawn."""
    if ended := [job for job in _jobs() if not job.drawn]:
        for job in ended:
            job.drawn = True
        st.rerun()


def imported() -> list[tuple[Job, ImportSummary]]:
    """This browser's finished imports that have not been undone, the latest last."""
    found: list[tuple[Job, ImportSummary]] = []
    for job in (job for job in _jobs() if not job.future.exception()):
        if isinstance(result := job.future.result(), ImportSummary):
            found.append((job, result))
        else:
            found = [pair for pair in found if pair[1].import_id not in (None, result.import_id)]
    return found


def import_button(
    label: str,
    key: str,
    work: Callable[..., ImportSummary],
    uploads: tuple[str, ...],
    options: dict[str, Any],
    primary: bool = True,
    disabled: bool = False,
) -> None:
    """On a click, calls `work(progress=, yes=, **options)`, asking first if need be. `imported` then has the result."""
    # A click is noted before the script runs, so that it outlasts a script that is stopped before it gets here.
    clicks, jobs = st.session_state.setdefault("import.clicks", {}), _jobs()
    st.button(
        label,
        key,
        on_click=clicks.__setitem__,
        args=[key, len(jobs)],
        type="primary" if primary else "secondary",
        disabled=disabled,
    )
    if clicks.pop(key, None) == len(jobs):  # or it is the second half of a double click
        jobs.append(Job(uploads, options).start_import(work, yes=False))
        _jobs()
    if not (jobs and jobs[-1].drawn and (jobs[-1].uploads, jobs[-1].options) == (uploads, options)):
        return
    job, error = jobs[-1], jobs[-1].future.exception()
    if isinstance(error, ConfirmationNeeded):
        if agreed((key, len(jobs)), not job.asked, error.consequence, "Rename them and import"):
            job.start_import(work, yes=True)
            _jobs()
        job.asked = True
    elif isinstance(error, AtlasError):
        show_error(error)
    elif error:
        raise error


def show_imported(view: View, summary: ImportSummary) -> None:
    """The count, with links that show the runs of this import."""
    if not summary.runs:
        show(tag("strong", "No run was imported."), css="headline")
        return
    of_runs = view.unfiltered().with_options(**view.atlas.library.filters_for(summary))
    links = (link(of_runs, words, page, unchosen="collection") for words, page in _LINKS.items())
    headline = f"Imported {counted(summary.runs, 'run')}: {summary.changes_text}."
    show(tag("strong", headline), *(tag("span", each, " \N{EM SPACE}") for each in links), css="headline")


def undo_button(view: View, last: LastImport, label: str, key: str, **button: Any) -> None:
    """Asks, and undoes that import. Its files are offered again if they are still on the page."""
    jobs = _jobs()
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(label, key, **button)
        st.caption(markdown_text(last.title))
    if agreed((key, last.import_id), pressed, last.consequence, "Undo the import"):
        jobs.append(Job().start(partial(view.atlas.undo_import, yes=True, shown=last), "Undoing the import"))
        _jobs()


def show_undone() -> None:
    """What came of an undo, until the next import."""
    if (jobs := _jobs()) and not jobs[-1].uploads:
        if isinstance(error := jobs[-1].future.exception(), AtlasError):
            show_error(error)
        elif isinstance(undone := jobs[-1].future.result(), LastImport):
            st.success(markdown_text(f"Undid the import of {undone.title}."))
