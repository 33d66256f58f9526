"""The field for the reviewer's name. The browser keeps the name, so that no link or address can carry it."""

from pathlib import Path

import streamlit as st

from atlas_core.errors import UsageError
from atlas_core.reports.formats import markdown_text
from pages.widgets.view import View

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def typed_name() -> str:
    """What the field held when the browser last said so."""
    return str(st.session_state.get("reviewer.typed", ""))


def reviewer_name(view: View, placeholder: str, prompt: str = "") -> str | None:
    """Shows the field, and while it is empty the prompt. Returns None until it holds a valid name."""

    def remember() -> None:
        st.session_state["reviewer.typed"] = st.session_state["reviewer"].get("name") or ""

    component = st.components.v2.component("reviewer", js=_SCRIPT, isolate_styles=False)
    data = {"name": typed_name(), "placeholder": placeholder, "prompt": prompt}
    if (sent := component(key="reviewer", data=data, width="content", on_name_change=remember).get("name")) is not None:
        st.session_state["reviewer.typed"] = sent  # after a restart, the name comes without a change
    try:
        return view.lookup(view.atlas.review.reviewer, typed_name()) if typed_name() else None
    except UsageError as error:
        st.warning(markdown_text(str(error)))
        return None
