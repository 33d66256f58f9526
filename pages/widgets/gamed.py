"""The coding passes that were gamed, each with a link to its step."""

import streamlit as st

from pages.widgets.links import run_link
from pages.widgets.lists import paged
from pages.widgets.log_text import printable
from pages.widgets.markup import badge, show, table, tag
from pages.widgets.view import View

_PER_PAGE = 10


def gamed_passes(view: View) -> None:
    """Nothing unless the rules are among the labellers, and had a pass to check."""
    if "rules" not in (view.request.labeller or ["rules"]) or not view.query(view.atlas.browse.checked_for_gaming):
        return
    with st.container(border=True):
        _show(view)


def _show(view: View) -> None:
    result = view.result("gamed")
    answer, *notes = result.notes
    show(tag("h4", "Gamed passes"), css="verdict")
    sidebar = " That covers only the runs that the sidebar selects." if view.unchosen else None
    show(answer, sidebar)
    found = result.data.fillna({"step": 0}).assign(total=len(result.data))
    rows = [
        [
            # Without the gate's taxonomy, the run's page calls the finding what this table calls it.
            run_link(view, "Open", row.run_id, int(row.step), taxonomy=None),
            row.system,
            row.task_id,
            badge(row.kind, "critical" if row.corrupt else ""),
            printable(row.explanation),
        ]
        for row in paged("gamed", lambda size, start: found[start : start + size], _PER_PAGE).itertuples()
    ]
    if rows:
        show(table(["", "System", "Task", "Kind", "What the rule saw"], rows))
    show(" ".join(notes), css="quiet")
