"""A report's figure, with its one export control."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from atlas_core.errors import UsageError
from atlas_core.figures.canvas import PICK
from atlas_core.figures.export import FILE_TYPES, figure_bytes
from atlas_core.reports.formats import formatted, markdown_text
from atlas_core.reports.latex import latex_text
from atlas_core.reports.registry import report_named
from atlas_core.request import COLUMN_INCHES
from pages.widgets import url
from pages.widgets.confirm import confirmed
from pages.widgets.links import download
from pages.widgets.markup import show, tag
from pages.widgets.messages import show_error
from pages.widgets.view import View

SCREEN_ZOOM = 2.0
_FILES = {**FILE_TYPES, "csv": "text/csv"}


def draw(spec: dict[str, Any], key: str, clickable: bool) -> Mapping[str, str] | None:
    """Returns what was clicked, if anything."""
    if not (clickable and "params" in spec):  # a figure may have nothing to click
        st.vega_lite_chart(spec, width="content", theme=None)
        return None
    # A chart remembers its selection. A new key makes the click count once, so that Back does not repeat it.
    clicks = st.session_state.get("clicks", 0)
    key = f"{key}.{clicks}"
    event = st.vega_lite_chart(spec, width="content", theme=None, key=key, on_select="rerun", selection_mode=PICK)
    picked = [point[PICK] for point in event["selection"].get(PICK, []) if point.get(PICK)]
    st.session_state["clicks"] = clicks + len(picked)
    return json.loads(picked[0]) if picked else None


def _short_names() -> dict[str, str]:
    """They are in the URL, and every figure shares them."""
    return {old: new for old, _, new in (pair.rpartition("=") for pair in url.read("rename")) if old}


def _ask_for(name: str, action: str) -> None:
    """Notes a click until it is acted on, since the rerun for a text field that it ended may cut its own short."""
    st.session_state.setdefault(f"asked.{name}", set()).add(action)


def _asked(name: str) -> set[str]:
    return set(st.session_state.get(f"asked.{name}", ()))


def _keep_typed(name: str, systems: Sequence[str], action: str = "") -> None:
    """Notes the text fields as URL parameters. A click straight after typing still comes with the older URL."""
    typed = {system: st.session_state[f"rename.{name}.{system}"].replace("=", " ").strip() for system in systems}
    st.session_state[f"typed.{name}"] = {
        "rename": [f"{old}={new}" for old, new in (_short_names() | typed).items() if new],
        f"{name}.title": list(filter(None, [st.session_state[f"url.{name}.title"]])),
    }
    _write_typed(name)
    if action:
        _ask_for(name, action)


def _write_typed(name: str) -> None:
    typed = st.session_state.get(f"typed.{name}", {})
    if any(url.read(parameter) != values for parameter, values in typed.items()):
        url.update(typed)


def with_chosen_systems(view: View, name: str) -> View:
    """The systems of runs are chosen for the whole page, and so are in the view. A paper's are chosen by figure."""
    if report_named(name).is_on_runs or not (chosen := url.read(f"{name}.system")):
        return view
    return view.with_options(system=[each for each in chosen if each in set(view.result(name).data.system)])


def _choose_systems(view: View, name: str) -> None:
    on_runs, key, chosen = report_named(name).is_on_runs, f"systems.{name}", view.request.system
    parameter = "system" if on_runs else f"{name}.system"
    st.session_state[key] = list(chosen)
    st.multiselect(
        "Systems, in order",
        list(dict.fromkeys([*view.with_options(system=()).result(name).data.system, *chosen])),
        key=key,
        placeholder="All",
        help="For every figure and table of these runs. The sidebar then lists them." if on_runs else None,
        on_change=lambda: url.update({parameter: st.session_state[key], "page": ()}),
    )


def _style_controls(view: View, name: str) -> tuple[View, Callable[[str], None]]:
    """Returns the styled view, and the callback by which a button asks for an action on what was typed."""
    result, names = view.result(name), _short_names()
    systems = list(result.data.system.unique()) if "system" in result.data else []
    keep_typed = partial(_keep_typed, name, systems)
    st.session_state[key := f"url.{name}.title"] = url.first(f"{name}.title") or ""
    title = st.text_input("Title", key=key, placeholder=result.title, on_change=keep_typed)
    if systems:
        _choose_systems(view, name)
        with st.expander("Short names"):
            for system in systems:
                st.session_state[key := f"rename.{name}.{system}"] = names.get(system, "")
                st.text_input(markdown_text(system), key=key, on_change=keep_typed)
        view = view.with_options(rename={system: names[system] for system in systems if system in names})
    widths = {width: f"{width.capitalize()} column, {inches} in" for width, inches in COLUMN_INCHES.items()}
    width = url.selectbox("Width", f"{name}.width", widths, "double")
    return view.with_options(title=title, width=width), keep_typed


def file_buttons(name: str, ask_for: Callable[[str], None] | None = None) -> None:
    """They only ask for a file, since a download button would send it before the server has seen what was typed."""
    with st.container(horizontal=True):
        for kind in _FILES:
            st.button(kind.upper(), f"{name}.{kind}", on_click=ask_for or partial(_ask_for, name), args=(kind,))


def send_files(view: View, name: str, stem: str) -> None:
    """Makes the files that `file_buttons` asked for, and has the browser download them."""
    for kind in sorted(_asked(name) & _FILES.keys()):
        result = view.result(name)
        try:
            if kind == "csv":
                content = formatted(result.data, kind).encode()
            else:
                content = figure_bytes(report_named(name).canvas(result, view.request).spec(), kind)
            download(content, f"{stem}.{kind}", _FILES[kind])
        except UsageError as error:  # too large for the memory that the server may use
            show_error(error)
        st.session_state[f"asked.{name}"].discard(kind)


def _save(view: View, name: str, keep_typed: Callable[[str], None]) -> None:
    if view.atlas.read_only:
        st.caption("This database is open read-only, so the figure cannot be saved by name.")
        return
    publishing, request, pinned = view.atlas.publishing, view.request, True
    with st.form(f"save.{name}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            saved_name = st.text_input("Keep it under a name", key=f"save.{name}.name")
            st.form_submit_button("Save", key=f"save.{name}.button", on_click=keep_typed, args=("save",))
        if request.collection:
            pinned = st.checkbox(
                markdown_text(f"Keep it to the collection {' or '.join(request.collection)}"),
                "collection" not in view.unchosen,
                help="Otherwise it takes the matching runs of all your collections, and of later imports.",
                key=f"save.{name}.pinned.{request.collection}.{view.unchosen}",
            )

    def save(yes: bool) -> bool:
        publishing.save(saved_name, name, yes=yes, **(request if pinned else publishing.unpinned(request)).changed())
        return True

    try:
        if confirmed(("save", name, saved_name), "save" in _asked(name), save, "Replace it"):
            st.success("Saved. The Publish page draws it from the newest runs.")
    except UsageError as error:
        show_error(error)
    st.session_state[f"asked.{name}"] = _asked(name) - {"save"}


def db_flag(view: View) -> str:
    """Makes a printed command read this database. A read-only dashboard does not tell its folder."""
    return shlex.join(["--db", view.atlas.path.name if view.atlas.read_only else str(view.atlas.path)])


def _texts(view: View, name: str) -> None:
    result, request = view.result(name), view.request
    caption = result.caption(request)
    command = f"atlas figure {name} -o {name}.pdf {request.flags()} {db_flag(view)}"
    texts = {"Caption": caption, "LaTeX caption": f"\\caption{{{latex_text(caption)}}}", "Command": command}
    for tab, text in zip(st.tabs(list(texts)), texts.values(), strict=True):
        tab.code(text, language=None, wrap_lines=True)


def chart_spec(view: View, name: str) -> dict[str, Any]:
    def spec() -> dict[str, Any]:
        return report_named(name).canvas(view.result(name), view.request).spec(SCREEN_ZOOM, clickable=True)

    return view.cached(("chart", name), spec)


def figure(view: View, name: str, clickable: bool = False, with_notes: bool = True) -> Mapping[str, str] | None:
    """Draws the report as it will be exported, and returns what was clicked. Its caption's notes go under it."""
    view = with_chosen_systems(view, name)
    if view.result(name).data.empty:
        return None
    _write_typed(name)
    picture = st.container()
    with st.popover("Export", key=f"export.{name}"), st.container(width=520):
        styled, keep_typed = _style_controls(view, name)
        styled = styled.for_report(name)
        file_buttons(name, keep_typed)
        _save(styled, name, keep_typed)
        _texts(styled, name)
    with picture:
        clicked = draw(chart_spec(styled.with_options(width=None), name), f"chart.{name}", clickable)
        result = styled.result(name)
        notes = [note for note in (*result.notes, result.source) if note and note not in result.drawn_notes]
        if notes and with_notes:
            show(tag("div", " ".join(notes), css="quiet"))
        send_files(styled, name, name)
    st.session_state.pop(f"typed.{name}", None)
    return clicked
