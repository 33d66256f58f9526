"""Starting a queue of runs to review, or going back to one."""

from typing import Any

import streamlit as st

from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.data import View
from pages.widgets.fetching import offer_transcripts
from pages.widgets.filters import carried
from pages.widgets.frame import MENU
from pages.widgets.markup import show, table, tag

_STRATA_HELP = "Each stratum gets as many runs, and rates are weighted back. Flagged: by the labeller, or not."


def _open(number: int) -> None:
    params = {**carried(), "reviewer": url.read("reviewer"), "queue": str(number)}
    st.switch_page(MENU["Review"], query_params=url.pairs(params))


def _say_what_can_be_drawn(view: View, size: int) -> int:
    """Returns how many runs can."""
    found, min_tasks = view.query(view.atlas.review.population), view.atlas.review.min_tasks
    drawable = f"{counted(found.runs, 'run')} of {counted(found.systems, 'system')}" if found.runs else "No run"
    words = [f"{drawable} can be drawn."]
    if found.without_transcript:
        words.append(f"{counted(found.without_transcript, 'run')} without a transcript cannot be reviewed.")
    if found.held_back:
        words.append(
            f"{counted(found.held_back, 'run')} with one cannot be drawn either, until the rest of that system's "
            "transcripts are here: they would not stand for its rates."
        )
    if found.runs and size < min_tasks * found.systems:
        several = " stratified by system, or choose a model in the sidebar" * (found.systems > 1)
        advice = f"draw {min_tasks * found.systems:,} runs{several}"
        words.append(f"A corrected interval takes {min_tasks} reviewed tasks of each system: {advice}.")
    st.caption(" ".join(words))
    return found.runs


def random_sample(view: View) -> None:
    with st.container(horizontal=True):
        size = st.number_input("Runs", 1, 100_000, 20, width=130)
        seed = st.number_input("Seed", 0, 2**31, 0, width=130)
        among = url.one("Among", "among", {"all": "All", "failed": "Failed", "successful": "Successful"}, width=140)
        strata = url.many(
            "Stratify by", "strata", view.atlas.review.strata, placeholder="Nothing", help=_STRATA_HELP, width=330
        )
        used = view.query(view.atlas.browse.labellers_in_use)
        names = list(used.labeller[used.taxonomy == view.request.taxonomy]) or ["rules"]
        labeller = url.one("Flagged by", "labeller", names, width=170) if "flagged" in strata else None
    view = view.asking(among=among, labeller=labeller, pool_suites=False, shared_tasks=False)
    drawable = _say_what_can_be_drawn(view, size)
    if st.button("Start reviewing", type="primary", disabled=not drawable):
        _open(view.atlas.review.random_queue(size, seed=seed, strata=strata, **view.request.changed()).number)


def disagreements(view: View) -> None:
    pairs = {f"{a} against {b}": (a, b) for a, b in view.query(view.atlas.browse.labeller_pairs)}
    if not pairs:
        st.info("No two labellers checked the same runs here in this taxonomy.")
        return
    asked = {url.first("a"), url.first("b")}
    default = next((words for words, pair in pairs.items() if set(pair) == asked), None)
    a, b = pairs[url.one("Labellers", "pair", list(pairs), default, width=420)]
    st.caption("The runs with the most differing steps come first. They are no random sample, and correct no rate.")
    if st.button("Start reviewing", type="primary"):
        _open(view.atlas.review.disagreement_queue(**view.asking(a=a, b=b).request.changed()).number)


def offer_cell_review(view: View, narrowing: dict[str, Any]) -> None:
    """Above the list of a cell's runs."""
    if view.atlas.database.read_only:
        return
    if st.button("Review these runs", help="Those with a transcript. They are no random sample, and correct no rate."):
        if not view.query(view.atlas.review.reviewable, narrowing):
            st.session_state["review.lacks_transcripts"] = narrowing
        else:
            _open(view.atlas.review.cell_queue(narrowing=narrowing, **view.request.changed()).number)
    pressed = st.session_state.get("review.lacks_transcripts") == narrowing
    if pressed and not view.query(view.atlas.review.reviewable, narrowing):
        st.info("None of these runs has a transcript to review.")
        of_system = view.asking(system=narrowing["system"]) if narrowing["system"] else view
        offer_transcripts(view, of_system.query(view.atlas.browse.missing_transcripts))


def stored_queues(view: View) -> None:
    queues = view.lookup(view.atlas.review.queues)
    if queues.empty:
        return
    rows = [
        [
            tag(
                "a",
                f"Queue {q.queue}",
                href=url.link("Review", {**carried(), "reviewer": url.read("reviewer"), "queue": str(q.queue)}),
            ),
            *(q.title, q.taxonomy, f"{q.runs:,} of {q.population:,}", q.finished or "none yet"),
        ]
        for q in queues.itertuples()
    ]
    st.subheader("Queues", anchor=False)
    show(table(["Open", "What it holds", "Taxonomy", "Runs", "Finished"], rows))
    st.caption("Several people can take the same queue, each with their own labels, to measure how far they agree.")
