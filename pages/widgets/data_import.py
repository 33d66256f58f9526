"""Uploading files: a preview of what they hold, the options, and the import."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress, islice
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from atlas_core.api.library import ImportSummary, Preview
from atlas_core.records import OUTCOMES, UNNAMED
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets.importing import import_button, imported, redraw_after_jobs, show_imported, show_undone, undo_button
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.messages import for_page
from pages.widgets.table_import import import_table
from pages.widgets.view import View

_MOST_LISTED = 20
_NAMES = ("model", "agent", "benchmark", "suite")
_COLUMNS = ["Format", "Benchmark", "Suite", "Model", "Agent", "Tasks", "Runs", "Outcomes"]
_LAYOUT_HELP = "Takes names from the end of each log's path: model, agent, benchmark, suite, task, trial or job."


def _listed(heading: str, lines: Sequence[str]) -> list[Html]:
    shown = list(lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        shown.append(f"and {len(lines) - _MOST_LISTED:,} more")
    return [tag("h4", heading), tag("ul", *(tag("li", for_page(line)) for line in shown))] if lines else []


def _left_out(refused: Sequence[tuple[str, str]], skipped: Sequence[str]) -> list[Html]:
    return [
        *_listed(f"Refused: {counted(len(refused), 'file')}", [f"{name}: {cause}." for name, cause in refused]),
        *_listed(f"Skipped: {counted(len(skipped), 'unrelated file')}", skipped),
    ]


def _contents(files: Sequence[UploadedFile]) -> list[tuple[str, bytes]]:
    return [(file.name, file.getvalue()) for file in files]


def _preview(view: View, files: Sequence[UploadedFile], options: Mapping[str, Any]) -> Preview:
    def read() -> Preview:
        return view.atlas.library.preview_uploads(_contents(files), **options)

    with st.spinner("Reading"):
        return view.cached(("preview", [file.file_id for file in files], options), read)


def _tasks(tasks: Collection[str]) -> str:
    return f"{len(tasks):,}, such as {min(tasks)[:40]}" if len(tasks) > 1 else min(tasks)[:40]


def _ask(questions: Iterable[str]) -> None:
    for question in islice(questions, _MOST_LISTED):
        st.warning(markdown_text(for_page(question)))


def _show_preview(found: Preview) -> None:
    _ask(f"Ambiguous: {question}." for question in found.questions)
    rows = [
        [
            *group,
            _tasks(found.tasks[group]),
            f"{counts.total():,}",
            ", ".join(f"{counts[o]:,} {o}" for o in OUTCOMES if counts[o]),
        ]
        for group, counts in found.outcomes.items()
    ]
    heading = f"Recognised {counted(found.runs, 'run')} in {counted(found.files, 'file')}. Nothing is stored yet."
    show(
        tag("h4", heading) if rows else None,
        tag("h4", "No runs were recognised.") if not (rows or found.tables or found.attachments) else None,
        table(_COLUMNS, rows[:200]) if rows else None,
        tag("p", f"{counted(found.attachments, 'analysis', 'analyses')} to join to runs.")
        if found.attachments
        else None,
        *_listed("Names from the paths", found.examples),
        *_listed("Assumed", [f"{note}." for note in found.notes if note not in (*found.examples, *found.questions)]),
        *_listed("Tables, whose columns will be guessed (drop one by itself to correct the guess)", found.tables),
        *_left_out(found.refused, found.skipped),
    )
    if any(group.model.startswith(UNNAMED) for group in found.outcomes):
        st.warning("Some of these files do not name their model. Type it above, or correct it later under Names.")


def _show_summary(view: View, summary: ImportSummary) -> None:
    show_imported(view, summary)
    _ask(summary.questions)
    checks = _listed("Jobs", summary.job_lines)
    also = _listed("Also", [line for line in summary.lines if line not in (*summary.job_lines, *summary.questions)])
    notes = _listed("Assumed", [f"{files}: {note}." for note, files in summary.noted_files.items()])
    if more := [*checks, *also, *notes, *_left_out(summary.refused, summary.skipped)]:
        show(*more)
    if summary.skipped_report_text:
        show(summary.skipped_report_text, css="quiet")
    named = {name for name, _ in (*summary.refused, *summary.notes)}
    if any(view.atlas.library.table_uploads([(name, b"") for name in named])):
        st.info("To choose a table's columns, constants and values, unpack it and drop it by itself.")


def _open_to_names(files: Sequence[UploadedFile]) -> list[UploadedFile]:
    """Typed names apply to the files that have not been imported yet. If there are none, they correct the latest."""
    latest = {upload: n for n, (job, _) in enumerate(imported()) for upload in job.uploads}
    if waiting := [file for file in files if file.file_id not in latest]:
        return waiting
    last = max(latest[file.file_id] for file in files)
    return [file for file in files if latest[file.file_id] == last]


def _import_logs(
    view: View,
    logs: Sequence[UploadedFile],
    waiting: Sequence[UploadedFile],
    options: dict[str, Any],
    collection: str | None,
) -> None:
    """`waiting` are those of the `logs` that the options apply to."""
    done = [(job, summary) for job, summary in imported() if any(file.file_id in job.uploads for file in logs)]
    asked = options | {"collection": collection}
    if done and all(file.file_id in done[-1][0].uploads for file in waiting):
        latest, summary = done[-1]
        _show_summary(view, summary)
        if latest.options == asked or not waiting:
            return
        st.caption("Add files to import with these settings, or import the same ones again to correct them.")
    elif earlier := [file.name for file in logs if file not in waiting]:
        names = ", ".join(earlier) if len(earlier) <= 3 else counted(len(earlier), "file")
        st.caption(markdown_text(f"Not imported again: {names}."))
    # Above the preview, which must not move the button while a click on it commits a typed name.
    work = partial(view.atlas.import_uploads, _contents(waiting))
    import_button("Import", "data.import", work, tuple(file.file_id for file in waiting), asked)
    _show_preview(_preview(view, waiting, options))


def _import_uploads(view: View) -> None:
    whole_folder = st.toggle("Choose a whole folder")
    files = st.file_uploader(
        "Drop log files, tables of results or labels, or a .zip or .tar.gz of them",
        accept_multiple_files="directory" if whole_folder else True,
        help=f"Formats are found by content: {', '.join(view.lookup(view.atlas.library.formats))}.",
    )
    if not files:
        return
    with st.container(horizontal=True):
        typed = {name: st.text_input(name.capitalize(), placeholder="As the files say").strip() for name in _NAMES}
        collection = st.text_input("Collection", placeholder="imported").strip()
        typed["encoding"] = st.text_input("Encoding", placeholder="Detected").strip()
    options: dict[str, Any] = {name: value for name, value in typed.items() if value}
    if st.checkbox("Keep secrets", help="Keys, tokens and passwords are masked, unless you tick this."):
        options["keep_secrets"] = True
    tables = []
    if not whole_folder:
        is_table = view.atlas.library.table_uploads(_contents(files), options.get("encoding"))
        tables = list(compress(files, is_table))
    logs = [file for file in files if file not in tables]
    tables = list({(file.name, file.getvalue()): file for file in tables}.values())
    open_files = _open_to_names([*logs, *tables])
    if logs:
        with st.container(horizontal=True):
            layout = st.text_input(
                "Layout of the paths", placeholder="{model}/{task}/trial-{trial}/*", help=_LAYOUT_HELP
            )
            score = st.text_input("Score that decides", placeholder="The job's own", width=240)
            threshold = st.number_input("Least score that is a success", value=None, placeholder="1", width=240)
        for_logs = {"layout": layout.strip() or None, "score": score.strip() or None, "threshold": threshold}
        waiting = [file for file in logs if file in open_files]
        _import_logs(view, logs, waiting, options | for_logs, collection or None)
    for file in tables:
        given = options | {"collection": collection}
        if file not in open_files:  # it keeps the names that it was imported with
            used = [job.options for job, _ in imported() if file.file_id in job.uploads][-1]
            given = {name: used.get(name) for name in (*typed, "collection", "keep_secrets")}
        with st.container(border=True):
            import_table(view, file, given)


def import_files(view: View) -> None:
    with st.container():  # always there, so that what follows keeps its place
        show_undone()
        if last := view.cached("last import", view.atlas.last_import):
            undo_button(view, last, "Undo the last import", "data.undo")
    _import_uploads(view)
    redraw_after_jobs()
