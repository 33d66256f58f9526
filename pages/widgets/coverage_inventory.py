"""The editable inventory, and the controls that it shares with the behaviour matrix."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from atlas_core.api.coverage import Table
from atlas_core.errors import AtlasError
from atlas_core.reports.formats import formatted, markdown_text
from pages.widgets import url
from pages.widgets.coverage_filters import choose_inventory
from pages.widgets.figure import figure
from pages.widgets.messages import for_page, show_error
from pages.widgets.view import View

ChangeMessage = tuple[str, str]  # what a change did, and a warning or ""
_MESSAGE = "coverage.message"  # survives the rerun after a change
_CHANGES = "coverage.changes"  # a count, used in widget keys so that each change resets the editor and the upload
_ROW_PIXELS, _MAX_ROWS = 35, 20


def _change(action: Callable[[], ChangeMessage], prefix: str = "") -> None:
    try:
        message, warning = action()
    except AtlasError as error:
        show_error(f"{error} Nothing was changed.")
    else:
        st.session_state[_MESSAGE] = (f"{prefix} {message}".strip(), warning)
        st.session_state[_CHANGES] = st.session_state.get(_CHANGES, 0) + 1
        st.rerun()


def last_change() -> None:
    message, warning = st.session_state.pop(_MESSAGE, ("", ""))
    with st.container():
        if message:
            st.toast(markdown_text(message), duration="long")
        if warning:
            st.warning(markdown_text(for_page(warning)))


def download(table: pd.DataFrame, name: str) -> None:
    if table.empty:
        return
    content = formatted(table, "csv").encode("utf-8-sig")
    st.download_button("Download CSV", content, f"{name}.csv", "text/csv", key=f"download.{name}", on_click="ignore")


def editor(
    view: View,
    name: str,
    shown: pd.DataFrame,
    columns: Mapping[str, Any],
    store: Callable[[Table, bool, str | None], ChangeMessage],
    reset: Callable[[], None],
    lost: str = "",
) -> None:
    """Edits the report `name`. `store` takes a table, whether that replaces every row, and its encoding.

    `lost` names what `reset` deletes, where that is more than edits.
    """
    if view.atlas.read_only:
        st.dataframe(shown, column_config=columns, hide_index=True)
        download(view.result(name).data, name)
        return
    table_id = f"{name}.{view.request.inventory}.{view.request.operations}"
    key = f"{table_id}.{st.session_state.get(_CHANGES, 0)}"
    # Edits are held by row number, so they only apply to the very table that they were made on.
    content = f"{key}.{hashlib.sha256(shown.to_csv(index=False).encode()).hexdigest()}"
    stale = st.session_state.get(f"shown.{name}", content) != content
    st.session_state[f"shown.{name}"] = content

    def undo() -> ChangeMessage:
        reset()
        return f"Deleted {lost}." if lost else "Your edits are undone.", ""

    with st.form(f"form.{name}", border=False):
        shown, height = shown.reset_index(drop=True), _ROW_PIXELS * min(len(shown) + 2, _MAX_ROWS) + 4
        edited = st.data_editor(
            shown, column_config=columns, num_rows="dynamic", hide_index=True, key=f"edit.{content}", height=height
        )
        saving = st.form_submit_button("Save changes", type="primary")
    if saving and stale:
        st.error(
            "Nothing was saved: this table was changed elsewhere while you were editing it. "
            "It now shows what is stored. Make your edits again, then save."
        )
    elif saving:
        _change(lambda: store(edited, True, None), "Saved.")
    with st.container(horizontal=True):
        download(view.result(name).data, name)
        with st.popover("Import"):
            file = st.file_uploader("A CSV file or workbook, laid out like the download", key=f"upload.{key}")
            encoding = st.text_input("Encoding", placeholder="Detected", key=f"encoding.{key}").strip() or None
            replace = st.checkbox("Drop the rows that the file lacks", key=f"replace.{key}")
            if st.button("Import the file", disabled=file is None, key=f"import.{table_id}") and file:
                _change(lambda: store((file.name, file.getvalue()), replace, encoding), "Imported.")
        with st.popover("Reset"):
            discards = "This discards all of your edits to this table."
            st.write(markdown_text(f"This deletes {lost}. It cannot be undone.") if lost else discards)
            if st.button("Delete this inventory" if lost else "Discard my edits", key=f"reset.{table_id}"):
                _change(undo)


def inventory(view: View) -> None:
    view = choose_inventory(view)
    name, operations = view.request.inventory, view.query(view.atlas.coverage.operations)
    units = view.result("inventory").data
    if not view.lookup(view.atlas.coverage.inventories)[name]:
        st.caption("This inventory stays as published. Choose the working one in the sidebar to edit.")
        st.dataframe(units.loc[:, (units != "").any()], hide_index=True)
        download(units, "inventory")
    else:
        instructions = (
            "Double-click a cell to edit it, add a unit in the last row, or select rows to delete. Then save."
        )
        st.caption("This dashboard is read-only." if view.atlas.read_only else instructions)
        columns = {column: column.replace("_", " ").capitalize() for column in units.columns} | {
            "scored_unit": st.column_config.TextColumn("Scored unit", width="large"),
            "operations": st.column_config.MultiselectColumn("Operations", options=list(operations.names), width=260),
            "labelled_by": st.column_config.TextColumn("Labelled by", disabled=True),
            "unit": st.column_config.TextColumn("Id", disabled=True),
        }
        audit = view.atlas.coverage

        def store(table: Table, replace: bool, encoding: str | None) -> ChangeMessage:
            notes: list[str] = []
            done = audit.import_inventory(
                table,
                inventory=name,
                operations=operations.name,
                replace=replace,
                encoding=encoding,
                on_note=notes.append,
            )
            return done.summary(), " ".join([*notes, done.warning()]).strip()

        def reset() -> None:
            audit.reset_inventory(name)
            url.write("inventory", [])

        editor(
            view,
            "inventory",
            units.assign(operations=[cell.split(";") if cell else [] for cell in units.operations]),
            columns,
            store,
            reset,
            audit.lost_by_reset(name),
        )
    figure(view, "inventory")
