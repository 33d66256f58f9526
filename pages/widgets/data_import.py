"""Uploading files: a preview of what they hold, the options, and the import."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from atlas_core.api.library import ImportSummary, Preview
from atlas_core.records import OUTCOMES, UNNAMED
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.table_import import import_table
from pages.widgets.view import View

_MOST_LISTED = 20
_NAMES = ("model", "agent", "benchmark", "suite")


def _listed(heading: str, lines: Sequence[str]) -> list[Html]:
    shown = list(lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        shown.append(f"and {len(lines) - _MOST_LISTED:,} more")
    return [tag("h4", heading), tag("ul", *(tag("li", line) for line in shown))] if lines else []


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
        tag("h4", heading if rows else "No runs were recognised."),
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


def _import(view: View, files: Sequence[UploadedFile], options: Mapping[str, Any], collection: str) -> ImportSummary:
    bar = st.progress(0.0, "Importing")

    def advance(done: float, name: str) -> None:
        bar.progress(min(done, 1.0), markdown_text(f"Importing {name}"))

    return view.atlas.import_uploads(_contents(files), progress=advance, collection=collection or None, **options)


def _show_summary(summary: ImportSummary, found: Preview) -> None:
    pages = {"See the heatmap": "./", "Failure signatures": "Failure_signatures", "Runs": "Runs"}
    filters = {"collection": sorted(summary.collections), "benchmark": sorted({g.benchmark for g in found.outcomes})}
    links = [
        tag("span", tag("a", words, href=url.link(page, filters)), " \N{EM SPACE}") for words, page in pages.items()
    ]
    headline = (
        f"Imported {counted(summary.runs, 'run')}: {summary.changes_text}." if summary.runs else "No run was imported."
    )
    show(tag("strong", headline), *(links if summary.runs else []), css="headline")
    if more := [*_listed("Also", summary.lines), *_left_out(summary.refused, summary.skipped)]:
        show(*more)


def import_files(view: View) -> None:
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
        asked = ([file.file_id for file in logs], options, collection)
        if (done := st.session_state.get("data.imported")) and done[0] == asked:
            _show_summary(*done[1:])
        else:
            found = _preview(view, logs, options)
            _show_preview(found)
            if st.button("Import", type="primary", disabled=not (found.runs or found.tables or found.attachments)):
                st.session_state["data.imported"] = (asked, _import(view, logs, options, collection), found)
                st.rerun()
    for file in {(file.name, file.getvalue()): file for file in tables}.values():
        with st.container(border=True):
            import_table(view.atlas, file.name, file.getvalue(), options, collection or None)
