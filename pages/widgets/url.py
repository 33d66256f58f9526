"""Widgets whose value lives in the URL, so that any view can be reloaded or sent to a colleague.

Streamlit's own `bind` cannot do this for defaults that depend on the data.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

_PAGERS = ("page", "tasks", "unmapped", "findings")


def read(name: str) -> list[str]:
    return [value for value in st.query_params.get_all(name) if value]


def first(name: str) -> str | None:
    return next(iter(read(name)), None)


def update(changes: Mapping[str, Sequence[str]]) -> None:
    """Sets several parameters at once, so that the browser's history gains only one entry."""
    params = {name: st.query_params.get_all(name) for name in st.query_params} | dict(changes)
    params.pop("reviewer", None)  # from a link of an earlier release
    st.query_params.from_dict({name: list(values) for name, values in params.items() if values})


def write(name: str, values: Sequence[str]) -> None:
    update({name: values})


def _bind(name: str, value: Any, encode: Callable[[Any], Sequence[str]]) -> dict[str, Any]:
    """Sets a widget's value, and returns the arguments that make it write changes to the URL."""
    key = f"url.{name}"
    st.session_state[key] = value
    # A choice makes another list, which starts at its first page. A figure's style, such as `x.title`, does not.
    reset: dict[str, Sequence[str]] = {} if name in _PAGERS or "." in name else {"page": ()}
    return {"key": key, "on_change": lambda: update(reset | {name: encode(st.session_state[key])})}


def selectbox(
    label: str, name: str, options: Sequence[str] | Mapping[str, str], default: str | None = None, **more: Any
) -> str:
    """`options` may map each value to the label shown for it."""
    labels = dict(options) if isinstance(options, Mapping) else {option: option for option in options}
    value = next(v for v in (*st.query_params.get_all(name), default, *labels) if v in labels)
    return str(
        st.selectbox(label, list(labels), format_func=labels.__getitem__, **_bind(name, value, lambda v: [v]), **more)
    )


def multiselect(label: str, name: str, options: Sequence[str], **more: Any) -> tuple[str, ...]:
    chosen = [value for value in dict.fromkeys(read(name)) if value in options]
    return tuple(st.multiselect(label, options, **_bind(name, chosen, list), **more))


def toggle(label: str, name: str, **more: Any) -> bool:
    return st.toggle(label, **_bind(name, first(name) == "1", lambda on: ["1"] if on else []), **more)


def text_input(label: str, name: str, **more: Any) -> str:
    return str(st.text_input(label, **_bind(name, first(name) or "", lambda v: [v] if v else []), **more))


def page_number(name: str, pages: int) -> int:
    """The current page, from 1. Shows a control if there are several."""
    value = min(requested_page(name), pages)
    if pages > 1:
        label = "Page of tasks" if name == "tasks" else "Page"
        st.number_input(f"{label} (of {pages:,})", 1, pages, width=170, **_bind(name, value, lambda v: [str(v)]))
    return value


def requested_page(name: str) -> int:
    requested = first(name) or ""
    return max(1, int(requested)) if requested.isdecimal() and len(requested) < 10 else 1


def tabs(name: str, options: Mapping[str, str]) -> str:
    """Unlike Streamlit's tabs, only the chosen one is computed."""
    value = next(v for v in (*read(name), *options) if v in options)
    bound = _bind(name, value, lambda v: [v or value])
    st.segmented_control(name, list(options), format_func=options.__getitem__, label_visibility="collapsed", **bound)
    return value
