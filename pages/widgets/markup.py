"""HTML from a log's text. Markdown would garble `$5 and $10` and load remote images, so it is never used."""

from collections.abc import Iterable, Sequence
from html import escape

import streamlit as st


class Html(str):
    """Markup that is already safe. Any other string is escaped where it is used."""


def safe(content: object) -> Html:
    return content if isinstance(content, Html) else Html(escape(str(content)))


def tag(name: str, *content: object, css: str = "", **attributes: str) -> Html:
    attributes |= {"class": css} if css else {}
    opening = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{opening}>{''.join(safe(part) for part in content if part is not None)}</{name}>")


def badge(text: str, kind: str = "") -> Html:
    return tag("span", text, css=f"badge {kind}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("thead", tag("tr", *(tag("th", name) for name in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), css="scrolling-table")


def show(*content: object, css: str = "") -> None:
    st.html(tag("div", *content, css=f"atlas {css}"))
