"""Asks before a click replaces, merges or deletes something. The answer acts once, however often it is clicked."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from atlas_core.errors import ConfirmationNeeded
from atlas_core.reports.formats import markdown_text

T = TypeVar("T")
_PENDING = "confirm.pending"  # one question at a time: its key and its text


def agreed(key: object, pressed: bool, consequence: str, verb: str) -> bool:
    """Once `pressed`, shows the consequence until it is answered. True in the one run where the user agrees.

    `key` names the target, so that the question goes when the user turns to another.
    """
    if pressed:
        st.session_state[_PENDING] = (key, consequence)
    if st.session_state.get(_PENDING) != (key, consequence):
        return False
    st.warning(markdown_text(consequence))
    with st.container(horizontal=True):
        yes = st.button(verb, f"confirm.yes {key}", type="primary")
        st.button("Cancel", f"confirm.no {key}", on_click=lambda: st.session_state.pop(_PENDING, None))
    return yes and st.session_state.pop(_PENDING, None) is not None


def confirmed(key: object, pressed: bool, action: Callable[[bool], T], verb: str) -> T | None:
    """Calls `action(yes)` once `pressed`, asking first if it raises ConfirmationNeeded. None until it has acted."""
    pending_key, consequence = st.session_state.get(_PENDING, (None, ""))
    if pressed:
        try:
            return action(False)
        except ConfirmationNeeded as needed:
            consequence = needed.consequence
    elif pending_key != key:
        return None
    return action(True) if agreed(key, pressed, consequence, verb) else None
