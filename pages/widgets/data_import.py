"""Dropping files: what was recognised, the names to give it, and the import."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from atlas_core.files.uploads import uploaded
from atlas_core.importers import FORMATS
from atlas_core.importers.table_file import is_table
from atlas_core.ingest.preview import Preview
from atlas_core.ingest.summary import ImportSummary
from atlas_core.records import OUTCOMES, UNNAMED
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.table_import import import_table

_MOST_LISTED = 20
_NAMES = ("model", "agent", "benchmark", "suite")
_CHANGES = {"added": "new", "completed": "given their transcript", "updated": "updated", "unchanged": "already stored"}


def _listed(heading: str, lines: Sequence[str]) -> list[Html]:
    more = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
    items = (tag("li", line) for line in [*lines[:_MOST_LISTED], *more])
    return [tag("h4", heading), tag("ul", *items)] if lines else []


def _left_out(refused: Sequence[tuple[str, str]], skipped: Sequence[str]) -> list[Html]:
    return [
        *_listed(f"Refused: {counted(len(refused), 'file')}", [f"{name}: {cause}." for name, cause in refused]),
        *_listed(f"Skipped: {counted(len(skipped), 'unrelated file')}", skipped),
    ]


def _contents(files: Sequence[UploadedFile]) -> list[tuple[str, bytes]]:
    return [(file.name, file.getvalue()) for file in files]


def _preview(view: View, files: Sequence[UploadedFile], names: Mapping[str, Any]) -> Preview:
    def read() -> Preview:
        with uploaded(_contents(files)) as (folder, target):
            return view.atlas.library.preview(target, relative_to=folder, **names)

    with st.spinner("Reading"):
        return view.cached(("preview", [file.file_id for file in files], names), read)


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


def _import(view: View, files: Sequence[UploadedFile], names: Mapping[str, Any], collection: str) -> ImportSummary:
    bar = st.progress(0.0, "Importing")

    def advance(done: float, name: str) -> None:
        bar.progress(min(done, 1.0), markdown_text(f"Importing {name}"))

    with uploaded(_contents(files)) as (folder, target):
        return view.atlas.import_runs(
            target, progress=advance, relative_to=folder, collection=collection or None, **names
        )


def _show_summary(summary: ImportSummary, found: Preview) -> None:
    changes = ", ".join(f"{count:,} {_CHANGES[change]}" for change, count in summary.changes.items())
    pages = {"See the heatmap": "./", "Failure signatures": "Failure_signatures", "Runs": "Runs"}
    filters = {"collection": sorted(summary.collections), "benchmark": sorted({g.benchmark for g in found.outcomes})}
    links = [
        tag("span", tag("a", words, href=url.link(page, filters)), " \N{EM SPACE}") for words, page in pages.items()
    ]
    said = f"Imported {counted(summary.runs, 'run')}: {changes}." if summary.runs else "No run was imported."
    show(tag("strong", said), *links * bool(summary.runs), css="headline")
    if more := [*_listed("Also", summary.said), *_left_out(summary.refused, summary.skipped)]:
        show(*more)


def import_files(view: View) -> None:
    whole_folder = st.toggle("Choose a whole folder")
    files = st.file_uploader(
        "Drop log files, tables of results or labels, or a .zip or .tar.gz of them",
        accept_multiple_files="directory" if whole_folder else True,
        help=f"Formats are found by content: {', '.join(FORMATS)}.",
    )
    if not files:
        return
    with st.container(horizontal=True):
        typed = {name: st.text_input(name.capitalize(), placeholder="As the files say").strip() for name in _NAMES}
        collection = st.text_input("Collection", placeholder="imported").strip()
    names = {name: value for name, value in typed.items() if value}
    tables = [file for file in files if not whole_folder and is_table(file.name, file.getvalue())]
    if logs := [file for file in files if file not in tables]:
        job = ([file.file_id for file in logs], names, collection)
        if (done := st.session_state.get("data.imported")) and done[0] == job:
            _show_summary(*done[1:])
        else:
            found = _preview(view, logs, names)
            _show_preview(found)
            if st.button("Import", type="primary", disabled=not (found.runs or found.tables or found.attachments)):
                st.session_state["data.imported"] = (job, _import(view, logs, names, collection), found)
                st.rerun()
    for file in {(file.name, file.getvalue()): file for file in tables}.values():
        with st.container(border=True):
            import_table(view.atlas, file.name, file.getvalue(), names, collection or None)
