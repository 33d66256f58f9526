"""A report's figure, with its one export control."""

import json
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from atlas_core.errors import UsageError
from atlas_core.figures.canvas import PICK
from atlas_core.figures.export import FILE_TYPES, chart_bytes
from atlas_core.reports import Result, report_named
from atlas_core.reports.formats import formatted, markdown_text
from atlas_core.reports.latex import latex_text
from atlas_core.request import COLUMN_INCHES, Request
from pages.widgets import url
from pages.widgets.view import View

SCREEN_ZOOM = 2.0


def draw(spec: dict[str, Any], key: str, clickable: bool) -> Mapping[str, str] | None:
    """Returns what was clicked, if anything."""
    if not clickable:
        st.vega_lite_chart(spec, width="content", theme=None)
        return None
    # A chart remembers its selection. A new key makes the click count once, so that Back does not repeat it.
    clicks = st.session_state.get("clicks", 0)
    key = f"{key}.{clicks}"
    event = st.vega_lite_chart(spec, width="content", theme=None, key=key, on_select="rerun", selection_mode=PICK)
    picked = [point[PICK] for point in event["selection"].get(PICK, []) if point.get(PICK)]
    st.session_state["clicks"] = clicks + len(picked)
    return json.loads(picked[0]) if picked else None


def _short_names(name: str, systems: Sequence[str]) -> list[str]:
    """Fields for the systems' short names, which every figure shares. Returns OLD=NEW pairs."""
    names = {old: new for old, _, new in (pair.rpartition("=") for pair in url.read("rename")) if old}

    def changed(system: str, key: str) -> None:
        renamed = names | {system: st.session_state[key].replace("=", " ").strip()}
        url.write("rename", [f"{old}={new}" for old, new in renamed.items() if new])

    with st.expander("Short names"):
        for system in systems:
            key = f"rename.{name}.{system}"
            st.session_state[key] = names.get(system, "")
            st.text_input(markdown_text(system), key=key, on_change=changed, args=(system, key))
    return [f"{system}={names[system]}" for system in systems if system in names]


def _style_controls(view: View, name: str) -> View:
    result = view.result(name)
    style: dict[str, Any] = {"title": url.text_input("Title", f"{name}.title", placeholder=result.title)}
    if "system" in result.data:
        systems = list(result.data.system.unique())
        chosen = url.multiselect("Systems, in order", f"{name}.system", systems, placeholder="All")
        style |= {"system": chosen or view.request.system, "rename": _short_names(name, chosen or systems)}
    return view.with_options(**style)


def file_buttons(name: str, result: Result, request: Request, stem: str) -> None:
    def saved_as(file_type: str) -> bytes:
        return chart_bytes(report_named(name).chart(result, request), file_type)

    files: dict[str, tuple[Any, str]] = {kind: (partial(saved_as, kind), mime) for kind, mime in FILE_TYPES.items()}
    files["csv"] = (partial(formatted, result.data, "csv"), "text/csv")
    with st.container(horizontal=True):
        for kind, (content, mime) in files.items():
            st.download_button(kind.upper(), content, f"{stem}.{kind}", mime, key=f"{name}.{kind}", on_click="ignore")


def _save(view: View, name: str, request: Request) -> None:
    if view.atlas.read_only:
        st.caption("This database is open read-only, so the figure cannot be saved by name.")
        return
    with st.form(f"save.{name}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        saved_name = st.text_input(
            "Keep it under a name", key=f"save.{name}.name", help="In place of any of that name."
        )
        submitted = st.form_submit_button("Save", key=f"save.{name}.button")
    if submitted:
        try:
            view.atlas.publishing.save(saved_name, name, **request.changed())
        except UsageError as error:
            st.error(markdown_text(str(error)))
        else:
            st.success("Saved. The Publish page draws it from the newest runs.")


def _downloads(view: View, name: str) -> None:
    widths = {width: f"{width.capitalize()} column, {inches} in" for width, inches in COLUMN_INCHES.items()}
    result = view.result(name)
    request = (
        view.with_options(width=url.selectbox("Width", f"{name}.width", widths, "double")).for_report(name).request
    )
    file_buttons(name, result, request, name)
    _save(view, name, request)
    caption = result.caption(request)
    database = view.atlas.path.name if view.atlas.read_only else str(view.atlas.path)
    command = f"atlas figure {name} -o {name}.pdf {request.flags()} --db {shlex.quote(database)}"
    texts = {"Caption": caption, "LaTeX caption": f"\\caption{{{latex_text(caption)}}}", "Command": command}
    for tab, text in zip(st.tabs(list(texts)), texts.values(), strict=True):
        tab.code(text, language=None, wrap_lines=True)


def chart_spec(view: View, name: str) -> dict[str, Any]:
    def spec() -> dict[str, Any]:
        return report_named(name).canvas(view.result(name), view.request).spec(SCREEN_ZOOM, clickable=True)

    return view.cached(("chart", name), spec)


def figure(view: View, name: str, clickable: bool = False) -> Mapping[str, str] | None:
    """Draws the report as it will be exported, and returns what was clicked."""
    if view.result(name).data.empty:
        return None
    picture = st.container()
    with st.popover("Export", key=f"export.{name}"), st.container(width=520):
        view = _style_controls(view, name)
        _downloads(view, name)
    with picture:
        return draw(chart_spec(view, name), f"chart.{name}", clickable)
