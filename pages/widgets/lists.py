"""Tables whose rows lead to runs."""

import json
import math
from collections.abc import Callable, Mapping

import pandas as pd

from atlas_core.figures.rows import interval_text
from pages.widgets import url
from pages.widgets.links import go, link
from pages.widgets.markup import Html, tag
from pages.widgets.view import View

PAGE_SIZE = 25
CELL_OPTIONS = ("labeller", "taxonomy", "level", "among", "impact", "factor", "strict_gate")


def cell_link(view: View, text: str, cell: Mapping[str, str], outcome: str | None = None) -> Html:
    """A link to the runs that a number in a table counts."""
    return link(view, text, "Runs", cell=json.dumps(cell), outcome=outcome)


def estimate(rate: float, low: float, high: float, basis: str = "") -> Html:
    if pd.isna(rate):
        return tag("span", "–", css="quiet")
    detail = ", ".join(filter(None, [interval_text(low, high) or "too few tasks", basis]))
    return tag("span", f"{rate:.1%}", " ", tag("span", f"({detail})", css="quiet"))


def open_cell(view: View, cell: Mapping[str, str] | None) -> None:
    """Goes to the runs that a clicked heatmap cell counts."""
    if cell:
        go(view, "Runs", cell=json.dumps(cell))


def paged(name: str, load: Callable[[int, int], pd.DataFrame], size: int = PAGE_SIZE) -> pd.DataFrame:
    """One page of `load(limit, offset)`, whose rows carry the whole list's length as `total`."""
    rows = load(size, (url.requested_page(name) - 1) * size)
    if rows.empty and url.requested_page(name) > 1:
        url.write(name, [])
        rows = load(size, 0)
    if not rows.empty:
        url.page_number(name, math.ceil(rows.total.iloc[0] / size))
    return rows
