"""Uploading files: a preview of what they hold, the options, and the import."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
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


def _show_preview(found: Preview) -> None:
    rows = [
        [*group, f"{counts.total():,}", ", ".join(f"{counts[o]:,} {o}" for o in OUTCOMES if counts[o])]
        for group, counts in found.outcomes.items()
    ]
    heading = f"Recognised {counted(found.runs, 'run')} in {counted(found.files, 'file')}. Nothing is stored yet."
    show(
        tag("h4", heading) if rows else None,
        tag("h4", "No runs were recognised.") if not (rows or found.tables or found.attachments) else None,
        table(["Format", "Benchmark", "Suite", "Model", "Agent", "Runs", "Outcomes"], rows[:200]) if rows else None,
        tag("p", f"{counted(found.attachments, 'analysis', 'analyses')} to join to runs.")
        if found.attachments
        else None,
        *_listed("Assumed", [f"{note}." for note in found.notes]),
        *_listed("Tables, whose columns will be guessed (drop one by itself to correct the guess)", found.tables),
        *_left_out(found.refused, found.skipped),
    )
    if any(group.model.startswith(UNNAMED) for group in found.outcomes):
        st.warning("Some of these files do not name their model. Type it above, or correct it later under Names.")


def _show_summary(view: View, summary: ImportSummary) -> None:
    show_imported(view, summary)
    notes = _listed("Assumed", [f"{note}." for note in dict.fromkeys(note for _, note in summary.notes)])
    if more := [*_listed("Also", summary.lines), *notes, *_left_out(summary.refused, summary.skipped)]:
        show(*more)


def _import_logs(view: View, logs: Sequence[UploadedFile], options: dict[str, Any], collection: str | None) -> None:
    """Names apply to the files that have not been imported yet. If there are none, they correct the latest import."""
    done = [(job, summary) for job, summary in imported() if any(file.file_id in job.uploads for file in logs)]
    waiting = [file for file in logs if not any(file.file_id in job.uploads for job, _ in done)]
    asked = options | {"collection": collection}
    if not waiting:
        latest, summary = done[-1]
        _show_summary(view, summary)
        if latest.options == asked:
            return
        waiting = [file for file in logs if file.file_id in latest.uploads]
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
    if logs := [file for file in files if file not in tables]:
        threshold = st.number_input("Least score that is a success", value=None, placeholder="1", width=240)
        _import_logs(view, logs, options | {"threshold": threshold}, collection or None)
    for file in {(file.name, file.getvalue()): file for file in tables}.values():
        with st.container(border=True):
            import_table(view, file, options | {"collection": collection})


def import_files(view: View) -> None:
    with st.container():  # always there, so that what follows keeps its place
        show_undone()
        if last := view.cached("last import", view.atlas.last_import):
            undo_button(view, last, "Undo the last import", "data.undo")
    _import_uploads(view)
    redraw_after_jobs()
