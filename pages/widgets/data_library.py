"""Managing what is stored: collections, names, taxonomies and procedures, and downloads."""

import gzip
import io
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from atlas_core.errors import InputError, UsageError
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets.confirm import agreed, confirmed
from pages.widgets.markup import show, table, tag
from pages.widgets.messages import show_error
from pages.widgets.procedure_trial import show_trial
from pages.widgets.table_import import export_labels
from pages.widgets.view import View


def _rerun_with_message(message: str) -> None:
    """Draws the page again, from the changed database."""
    st.session_state["data.message"] = message
    st.rerun()


def show_last_message() -> None:
    if message := st.session_state.pop("data.message", None):
        st.success(markdown_text(message))


def _show_table(rows: pd.DataFrame, *header: str) -> None:
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows.itertuples(index=False)]
    show(table(header, cells))


def collections(view: View) -> None:
    found = view.cached("collections", view.atlas.library.collections)
    if found.empty:
        st.info("There are no collections yet. Importing makes one.")
        return
    kinds = found.origin + found.bundled.map({True: ", bundled", False: ""})
    rows = found.assign(origin=kinds).drop(columns="bundled")
    _show_table(rows, "Collection", "Kind", "Runs", "With a transcript", "Human labels")
    if view.atlas.read_only:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Collection", list(found.collection), width=260)
        new = st.text_input("New name", key=f"new name {name}", width=260)
        rename, remove = st.button("Rename"), st.button("Remove")
    library = view.atlas.library
    if rename and new.strip():
        library.rename_collection(name, new)
        _rerun_with_message(f"{name} is now {new}.")
    # The counts are part of the question, so a click never agrees to more than was shown.
    removal = view.lookup(library.removal, name)
    consequence = f"Remove {name}? {removal} This cannot be undone. To keep a copy, first save one under Download."
    if agreed(("collection", name), remove, consequence, "Remove for good"):
        _rerun_with_message(f"Removed {name} and {counted(library.remove_collection(name).runs, 'run')}.")


def _rename_form(rows: pd.DataFrame, what: str, rename: Callable[..., int]) -> None:
    """The first two columns are the names, and `rename` is the library's method for them."""
    pairs, part = [(row[0], row[1]) for row in rows.itertuples(index=False)], rows.columns[1]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        old = st.selectbox(what, pairs, format_func=" · ".join, width=360)
        new = tuple(
            st.text_input(f"New {field} name", name, key=f"{field} {old}", width=220).strip()
            for field, name in zip(rows.columns, old, strict=False)
        )
        pressed = st.button("Rename", f"rename {what}") and new != old

    def act(yes: bool) -> int:
        return rename(old[0], new[0], **{part: old[1], f"new_{part}": new[1]}, yes=yes)

    if renamed := confirmed((what, old, new), pressed, act, "Merge for good"):
        _rerun_with_message(f"Renamed {counted(renamed, 'run')}.")


def names(view: View) -> None:
    library = view.atlas.library
    systems, aliases = view.cached("systems", library.systems), view.cached("aliases", library.aliases)
    if systems.empty:
        st.info("There are no runs yet.")
        return
    if not view.atlas.read_only:
        st.caption("Give a system another's names to merge the two. Later imports follow each correction.")
        _rename_form(systems, "System", library.rename_system)
        _rename_form(view.cached("suites", library.suites), "Suite", library.rename_benchmark)
    for alias in aliases.itertuples():
        old = f"{alias.old_name} · {alias.old_part}"
        with st.container(horizontal=True, vertical_alignment="center"):
            show(f"Imports read {old} as {alias.new_name} · {alias.new_part}")
            pressed = not view.atlas.read_only and st.button("Forget", f"forget {alias[1:]}")
        if agreed(
            alias[1:], pressed, f"Later imports would keep the name {old}. Stored runs do not change.", "Forget it"
        ):
            library.forget_alias(alias.old_name, alias.old_part)
            _rerun_with_message(f"Later imports keep the name {old}.")
    _show_table(systems, "Model", "Agent", "Runs", "Benchmarks")


_LAYOUTS = {"taxonomy": "docs/format.md", "procedure": "docs/procedures.md"}


def _upload_definition(what: str, add: Callable[..., Any], can_try: bool = False) -> UploadedFile | None:
    """Returns the file if the user asked to try it."""
    if not (file := st.file_uploader(f"A {what} file", type="toml", help=f"TOML, as {_LAYOUTS[what]} shows.")):
        return None
    with st.container(horizontal=True):
        trying = can_try and st.button("Try it on the stored runs")
        pressed = st.button(f"Load the {what}", type="primary")

    def load(yes: bool) -> Any:
        with st.spinner("Loading", show_time=True):
            return add(file.name, file.getvalue(), replace=yes)

    try:
        added = confirmed(file.file_id, pressed, load, "Replace it")
    except InputError as error:
        show_error(error)
        return None
    if added:
        _rerun_with_message(f"Stored the {what} {added.name}.")
    return file if trying else None


def definitions(view: View) -> None:
    writable, tried = not view.atlas.read_only, None
    left, right = st.columns(2, gap="large")
    with left:
        rows = [[t.name, len(t.categories)] for t in view.lookup(view.atlas.browse.taxonomies).values()]
        show(tag("h4", "Taxonomies"), table(["Name", "Categories"], rows))
        if writable:
            _upload_definition("taxonomy", view.atlas.add_taxonomy)
    with right:
        own = [[p.name, ", ".join(p.applies_to) or "every run"] for p in view.lookup(view.atlas.library.procedures)]
        show(tag("h4", "Your procedures"), table(["Name", "Applies to"], own) if own else "None yet.")
        if writable:
            tried = _upload_definition("procedure", view.atlas.add_procedure, can_try=True)
            st.caption("It applies to the stored runs that it fits, and to later imports.")
            if st.button("Apply the rules to stored runs"):
                with st.spinner("Labelling", show_time=True):
                    counts = view.atlas.label()
                labelled = counted(counts["changed"] + counts["unchanged"], "run")
                _rerun_with_message(
                    f"Labelled {labelled}: {counts['changed']:,} changed. People's and judges' labels stay."
                )
    if tried:
        show_trial(view, tried.name, tried.getvalue())


def downloads(view: View) -> None:
    facets = view.lookup(view.atlas.browse.facets)
    with st.container(horizontal=True):
        chosen: dict[str, Any] = {
            name: st.multiselect(name.capitalize(), sorted(set(facets[name])), placeholder="All")
            for name in ("collection", "benchmark", "model")
        }
    try:
        view.atlas.check_selection(**chosen)
    except UsageError as error:
        st.info(markdown_text(str(error)))
        return

    def lines(packed: bool) -> bytes:
        out = io.BytesIO()
        with gzip.GzipFile(fileobj=out, mode="wb", compresslevel=3) if packed else nullcontext(out) as stream:
            stream.writelines(view.atlas.export_lines(**chosen))
        return out.getvalue()

    with st.container(horizontal=True):
        st.download_button("Runs as JSON Lines", lambda: lines(False), "runs.jsonl", "application/jsonl")
        st.download_button("The same, gzipped", lambda: lines(True), "runs.jsonl.gz", "application/gzip")
    st.caption(
        "With their transcripts, labels, reviews, samples, flawed tasks and procedures. "
        "Importing them elsewhere gives the same numbers."
    )
    st.subheader("Labels", anchor=False)
    export_labels(view.atlas, **chosen)
