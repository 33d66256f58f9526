"""Tables whose rows lead to runs."""

import json
import math
from collections.abc import Callable, Mapping

import pandas as pd

from atlas_core.figures.rows import interval_text
from pages.widgets import url
from pages.widgets.filters import shared_params
from pages.widgets.layout import go_to_runs
from pages.widgets.markup import Html, tag
from pages.widgets.view import View

PAGE_SIZE = 25
CELL_OPTIONS = ("labeller", "taxonomy", "level", "among", "impact", "factor")


def runs_link(text: str, params: url.Params) -> Html:
    return tag("a", text, href=url.link("Runs", {**shared_params(), **params}))


def estimate(rate: float, low: float, high: float, basis: str = "") -> Html:
    if pd.isna(rate):
        return tag("span", "–", css="quiet")
    detail = ", ".join(filter(None, [interval_text(low, high) or "too few tasks", basis]))
    return tag("span", f"{rate:.1%}", " ", tag("span", f"({detail})", css="quiet"))


def open_cell(view: View, cell: Mapping[str, str] | None) -> None:
    """Goes to the runs that a clicked heatmap cell counts."""
    if cell:
        options = {name: value for name, value in view.request.changed().items() if name in CELL_OPTIONS}
        go_to_runs({"cell": json.dumps(cell), **options})


def paged(name: str, load: Callable[[int, int], pd.DataFrame], size: int = PAGE_SIZE) -> pd.DataFrame:
    """One page of `load(limit, offset)`, whose rows carry the whole list's length as `total`."""
    rows = load(size, (url.requested_page(name) - 1) * size)
    if rows.empty and url.requested_page(name) > 1:
        url.write(name, [])
        rows = load(size, 0)
    if not rows.empty:
        url.page_number(name, math.ceil(rows.total.iloc[0] / size))
    return rows
