"""Renaming, merging, dropping and saving discovered groups. Edits are in the URL, so they outlast a look at a run."""

import json
from collections.abc import Callable

import streamlit as st

from atlas_core.api.discovery import DEFAULT_NAME, Groups
from atlas_core.errors import AtlasError, UsageError
from atlas_core.reports.formats import markdown_text
from pages.widgets import url
from pages.widgets.confirm import confirmed
from pages.widgets.links import download, link
from pages.widgets.markup import show
from pages.widgets.messages import show_error
from pages.widgets.view import View

_EDIT = "edit"  # a URL parameter: a JSON list of a verb, a name, a definition and the groups' codes
_VERBS: dict[str, Callable[[Groups, str, str, list[str]], Groups]] = {
    "rename": lambda groups, name, definition, codes: groups.rename(codes[0], name, definition),
    "merge": lambda groups, name, definition, codes: groups.merge(codes, name, definition),
    "drop": lambda groups, name, definition, codes: groups.drop(*codes),
}


def _applied(groups: Groups, edit: str) -> Groups:
    verb, name, definition, *codes = map(str, json.loads(edit))
    return _VERBS[verb](groups, name, definition, codes)


def edited(groups: Groups) -> Groups:
    """With the URL's edits. One that does not fit, as after a new grouping, is left out."""
    for edit in url.read(_EDIT):
        try:
            groups = _applied(groups, edit)
        except (UsageError, ValueError, LookupError, TypeError):
            st.warning("An edit in this page's address does not fit these groups, and was left out.")
    return groups


def _add(groups: Groups, verb: str, codes: list[str], name: str = "", definition: str = "") -> None:
    edit = json.dumps([verb, name, definition, *codes], ensure_ascii=False)
    try:
        _applied(groups, edit)
    except UsageError as error:
        show_error(error)
    else:
        url.write(_EDIT, [*url.read(_EDIT), edit])
        st.rerun()


def edit_controls(groups: Groups) -> None:
    rows = groups.table()[:-1].set_index("code")
    names, edits = rows["name"].to_dict(), url.read(_EDIT)
    if names:
        # Each state of the edits has its own controls, so that they close and come back empty.
        with st.popover("Rename", key=f"rename {edits}"), st.container(width=420):
            code = st.selectbox("Group", list(names), format_func=names.__getitem__)
            with st.form(f"rename {code} {edits}", border=False):
                name, definition = st.text_input("Name", names[code]), st.text_area("Definition", rows.definition[code])
                if st.form_submit_button("Rename it"):
                    _add(groups, "rename", [code], name, "" if definition == rows.definition[code] else definition)
        with st.popover("Merge", key=f"merge {edits}"), st.form(f"merging {edits}", border=False, width=420):
            codes = st.multiselect("Groups to merge", list(names), format_func=names.__getitem__)
            name = st.text_input("New name", placeholder="The first one's")
            definition = st.text_area("New definition", placeholder="All of theirs")
            if st.form_submit_button("Merge them"):
                _add(groups, "merge", codes, name, definition)
        with st.popover("Drop", key=f"drop {edits}"), st.form(f"dropping {edits}", border=False, width=420):
            st.caption("Their descriptions become ungrouped.")
            codes = st.multiselect("Groups to drop", list(names), format_func=names.__getitem__)
            if st.form_submit_button("Drop them") and codes:
                _add(groups, "drop", codes)
    if edits and st.button("Undo"):
        url.write(_EDIT, edits[:-1])
        st.rerun()


def save_controls(view: View, groups: Groups) -> None:
    with st.popover("Save as a taxonomy", type="primary"), st.container(width=420):
        with st.form("saving", border=False):
            name = st.text_input("Name of the taxonomy", DEFAULT_NAME, max_chars=60)
            with st.container(horizontal=True):
                keep = not view.atlas.read_only and st.form_submit_button("Keep in the database", type="primary")
                as_file = st.form_submit_button("Download as TOML")
        try:
            if as_file:
                download(groups.toml(name).encode(), "taxonomy.toml", "application/toml")
            save = view.atlas.discovery.save
            saved = confirmed(("taxonomy", name), keep, lambda yes: save(groups, name, yes=yes), "Replace it")
        except AtlasError as error:
            show_error(error)
            return
        if saved:
            st.success(markdown_text(f"Saved the taxonomy {saved.name}."))
            show(
                link(view, "Next, for rates: run the aware judge with it", "Judge", judge="aware", taxonomy=saved.name)
            )
