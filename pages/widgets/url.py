"""Widgets whose value lives in the URL, so that any view can be reloaded or sent to a colleague.

Streamlit's own `bind` cannot do this for defaults that depend on the data.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import streamlit as st

Params = Mapping[str, Sequence[str] | str]


def read(name: str) -> list[str]:
    return [value for value in st.query_params.get_all(name) if value]


def first(name: str) -> str | None:
    return next(iter(read(name)), None)


def update(changes: Mapping[str, Sequence[str]]) -> None:
    """All at once, so that the browser's history gains one entry."""
    params = {name: st.query_params.get_all(name) for name in st.query_params} | dict(changes)
    st.query_params.from_dict({name: list(values) for name, values in params.items() if values})


def write(name: str, values: Sequence[str]) -> None:
    update({name: values})


def pairs(params: Params) -> list[tuple[str, str]]:
    return [(name, v) for name, value in params.items() for v in ([value] if isinstance(value, str) else value)]


def link(page: str, params: Params) -> str:
    return f"{page}?{urlencode(pairs(params))}"


def _bound(name: str, value: Any, encode: Callable[[Any], Sequence[str]]) -> dict[str, Any]:
    key = f"url.{name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: write(name, encode(st.session_state[key]))}


def one(
    label: str, name: str, options: Sequence[str] | Mapping[str, str], default: str | None = None, **more: Any
) -> str:
    """A select box. A mapping gives each option the words to show for it."""
    words = dict(options) if isinstance(options, Mapping) else {option: option for option in options}
    value = next(v for v in (*st.query_params.get_all(name), default, *words) if v in words)
    return str(
        st.selectbox(label, list(words), format_func=words.__getitem__, **_bound(name, value, lambda v: [v]), **more)
    )


def many(label: str, name: str, options: Sequence[str], **more: Any) -> tuple[str, ...]:
    chosen = [value for value in dict.fromkeys(read(name)) if value in options]
    return tuple(st.multiselect(label, options, **_bound(name, chosen, list), **more))


def switch(label: str, name: str, **more: Any) -> bool:
    return st.toggle(label, **_bound(name, first(name) == "1", lambda on: ["1"] * on), **more)


def text(label: str, name: str, **more: Any) -> str:
    return str(st.text_input(label, **_bound(name, first(name) or "", lambda v: [v] * bool(v)), **more))


def page_number(name: str, pages: int) -> int:
    """From 1. Draws a control only where there is more than one page."""
    value = min(asked_page(name), pages)
    if pages > 1:
        label = "Page of tasks" if name == "tasks" else "Page"
        st.number_input(f"{label} (of {pages:,})", 1, pages, width=170, **_bound(name, value, lambda v: [str(v)]))
    return value


def asked_page(name: str) -> int:
    asked = first(name) or ""
    return max(1, int(asked)) if asked.isdecimal() and len(asked) < 10 else 1


def tabs(name: str, options: Mapping[str, str]) -> str:
    """Unlike Streamlit's tabs, only the chosen one is computed."""
    value = next(v for v in (*read(name), *options) if v in options)
    bound = _bound(name, value, lambda v: [v or value])
    st.segmented_control(name, list(options), format_func=options.__getitem__, label_visibility="collapsed", **bound)
    return value
