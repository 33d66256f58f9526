"""The controls for a model's endpoint, key and settings. Only the model and its prices are kept in the URL."""

import json
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from atlas_core.api.background import JudgeSummary
from atlas_core.errors import UsageError
from pages.widgets import url
from pages.widgets.markup import show
from pages.widgets.view import View

_URL, _KEY, _KEY_IS_FOR = "endpoint.url", "endpoint.key", "endpoint.key_is_for"


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str = field(repr=False)
    settings: dict[str, Any]  # keywords of a dry run and of a run
    sending: dict[str, Any]  # further keywords of a run
    prices: tuple[float, float] | None

    def cost(self, summary: JudgeSummary, most: bool = False) -> str:
        """Empty without prices."""
        if self.prices is None:
            return ""
        amount = summary.cost(*self.prices, most=most)
        return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.4f}"


def _kept(name: str) -> dict[str, Any]:
    """A control's value lasts for the visit, from page to page, in the server's memory alone."""
    return {"key": f"endpoint.{name}", "persist_state": "session"}


def _price(label: str, name: str) -> float | None:
    text = url.text_input(label, name, help="Your provider's, for a million tokens.", width=110).strip()
    if text and not text.replace(".", "", 1).isdecimal():
        st.warning(f"Write “{label}” as a number, such as 1.25.")
        return None
    return float(text) if text else None


def _extra_body(text: str) -> Any:
    try:
        return json.loads(text) if text.strip() else None
    except ValueError:
        raise UsageError('Write --extra-body as a JSON object, such as {"top_p": 0.9}.') from None


def _advanced(can_retry: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    with st.expander("Advanced settings"):
        with st.container(horizontal=True):
            settings: dict[str, Any] = {
                "context": st.number_input("Context, in tokens", 1, None, 100_000, 1000, **_kept("context")),
                "reply_tokens": st.number_input("Longest reply, in tokens", 1, None, 8192, 1024, **_kept("reply")),
                "temperature": st.number_input(
                    "Temperature", 0.0, 2.0, None, 0.1, placeholder="The endpoint's", **_kept("temperature")
                ),
                "reasoning_effort": st.text_input("Reasoning effort", placeholder="The endpoint's", **_kept("effort"))
                or None,
            }
        with st.container(horizontal=True):
            sending: dict[str, Any] = {
                "budget": st.number_input(
                    "Budget, in tokens", 1, None, None, 10_000, placeholder="No limit", **_kept("budget")
                ),
                "concurrency": st.number_input("Requests at a time", 1, 64, 4, **_kept("concurrency")),
                "timeout": st.number_input("Time-out, in seconds", 1, None, 300, 30, **_kept("timeout")),
            }
            extra = st.text_input("Further fields of each request", placeholder='{"top_p": 0.9}', **_kept("extra"))
        with st.container(horizontal=True):
            settings["schema"] = st.toggle("Have the endpoint enforce the answer's schema", True, **_kept("schema"))
            if can_retry:
                settings["retry_failed"] = st.toggle("Ask again where a reply was not valid", **_kept("retry"))
    return settings | {"extra_body": _extra_body(extra)}, sending


def _which_key(view: View, address: str, key: str, sends: str) -> str:
    background = view.atlas.background
    if not address:
        return "Any OpenAI-compatible endpoint will do. Nothing is sent until you press a button."
    goes = f"{sends} go to {address}"
    if key:
        return f"{goes}, with the key that you typed. It is never stored."
    if background.sends_own_key(address, key):
        return f"{goes}, with the key in ATLAS_JUDGE_KEY."
    if background.has_own_key:
        return f"{goes}, with no key. ATLAS_JUDGE_KEY goes only to the endpoint of “atlas dashboard --judge-url URL”."
    return f"{goes}, with no key."


def choose_endpoint(view: View, sends: str = "Transcripts", can_retry: bool = True) -> Endpoint:
    """Not for a read-only dashboard. Never pass the result to a cached call."""
    state, background = st.session_state, view.atlas.background
    state.setdefault(_URL, background.last_url or background.named_url)
    with st.container(horizontal=True):
        address = st.text_input("Endpoint", placeholder="https://api.openai.com/v1", **_kept("url")).strip()
        if state.get(_KEY_IS_FOR) not in (None, "", address):  # one provider's key is not sent to the next
            state[_KEY] = ""
        model = url.text_input("Model that judges", "judge_model", placeholder="gpt-5", width=190).strip()
        key = st.text_input("Key", type="password", autocomplete="off", width=190, **_kept("key"))
        state[_KEY_IS_FOR] = address if key else ""
        price_in, price_out = _price("Price in", "price_in"), _price("Price out", "price_out")
    show(_which_key(view, address, key, sends), css="quiet")
    prices = None if price_in is None or price_out is None else (price_in, price_out)
    return Endpoint(address, model, key, *_advanced(can_retry), prices)
