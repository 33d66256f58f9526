"""The one way to link to a page or go to it. Every link carries the whole view, and never a reviewer's name."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NoReturn
from urllib.parse import parse_qs, urlencode
from uuid import uuid4

import streamlit as st

from atlas_core.request import SIDEBAR_FILTERS
from pages.widgets import url
from pages.widgets.filters import SHOW_ALL, UNCHOSEN
from pages.widgets.markup import Html, tag
from pages.widgets.view import View

MENU = {
    "Results": ("Overview", "Failure signatures", "Compare", "Corrupt success", "Coverage"),
    "Read and check": ("Runs", "Search", "Review", "Divergence"),
    "Ask a model": ("Judge", "Ask", "Discover"),
    "In and out": ("Data", "Publish"),
}
PAGES = {
    name: "dashboard.py" if name == "Overview" else f"pages/{name.replace(' ', '_')}.py"
    for names in MENU.values()
    for name in names
}
_PATHS = {name: "./" if name == "Overview" else PurePath(script).stem for name, script in PAGES.items()}
# It polls, since Streamlit may draw the control late. It contains no text from a log.
_CLICK = """<script>(function click(tries) {
  const control = document.querySelector(".st-key-KEY :is(a, button)");
  control?.setAttribute("data-st-overlay-root", "true"); // or the click would close an open popover
  control ? control.click() : tries && setTimeout(() => click(tries - 1), 20);
})(500)</script>"""
Value = str | int | Sequence[str] | None  # None, False and an empty value leave the parameter out
Params = dict[str, list[str]]


def _params(values: Mapping[str, Value]) -> Params:
    """The values as a URL holds them. A switch that is on becomes 1."""
    return {
        name: [str(int(value))] if isinstance(value, int) else [value] if isinstance(value, str) else list(value)
        for name, value in values.items()
        if value and name != "reviewer"
    }


def _view_params(view: View, changes: Mapping[str, Value]) -> Params:
    request = view.request
    values = request.changed() | {"rename": url.read("rename"), "title": None, "width": None}
    if request.labeller or request.a or request.reference:
        values["taxonomy"] = request.taxonomy  # even the default, since a page's own default depends on the data
    values |= changes
    filtered = [name for name in SIDEBAR_FILTERS if values.get(name)]
    unchosen = [name for name in filtered if name in view.unchosen and name not in changes]
    return _params(values | {SHOW_ALL: not filtered, UNCHOSEN: changes.get(UNCHOSEN, unchosen)})


def _address(page: str, params: Params) -> str:
    return f"{_PATHS[page]}?{urlencode(params, doseq=True)}"


def link(view: View, text: str, page: str, /, **changes: Value) -> Html:
    """A link to one of `PAGES`, with every option of the view. `changes` add, replace or remove parameters."""
    return tag("a", text, href=_address(page, _view_params(view, changes)))


def click_in(key: str) -> None:
    """Makes the browser click the link or button in the container of this key."""
    st.html(f'<div data-click="{uuid4()}">{_CLICK.replace("KEY", key)}</div>', unsafe_allow_javascript=True)


def download(content: bytes, name: str, mime: str) -> None:
    """Has the browser download it now. Streamlit's own button would act before the server has seen what was typed."""
    with st.container(key=(key := f"download-{uuid4().hex}")):
        st.download_button("Download", content, name, mime, f"{key}.file", on_click="ignore")
        click_in(key)


def go(view: View, page: str, /, **changes: Value) -> NoReturn:
    """Goes where `link` would lead, after a click on a button or a figure."""
    params = _view_params(view, changes)
    if page == st.session_state["page"]:
        st.query_params.from_dict(params)
        st.rerun()
    # st.switch_page first puts the new parameters on the old page's address, and Back would return to that.
    with st.container(key="going"):
        st.page_link(PAGES[page], label=f"Opening {page}", query_params=params)
        click_in("going")
    st.stop()


def here(view: View, /, **changes: Value) -> str:
    """This page's address, with the sidebar's default filters written out."""
    current = {name: st.query_params.get_all(name) for name in st.query_params}
    defaults = {name: getattr(view.request, name) for name in view.unchosen if not url.read(name)}
    if defaults:
        defaults[UNCHOSEN] = view.unchosen
    return _address(st.session_state["page"], _params({**current, **defaults, **changes}))


def link_here(view: View, text: str, /, **changes: Value) -> Html:
    """A link to this page as it is now, but for `changes`."""
    return tag("a", text, href=here(view, **changes))


def run_link(view: View, text: str, run_id: str, step: int | None = None, /, **changes: Value) -> Html:
    """A link to a run, from which "Back to the list" returns to this page as it is now."""
    return link(view, text, "Runs", run=run_id, step=step, back=here(view), **changes)


def back_link(text: str) -> Html | None:
    """The link to the page that `run_link` was on. None if the URL names no page of this dashboard."""
    path, _, query = (url.first("back") or "").partition("?")
    page = next((name for name, known in _PATHS.items() if known == path), None)
    return tag("a", text, href=_address(page, _params(parse_qs(query, keep_blank_values=True)))) if page else None
