"""Starting a queue of runs to review, or going back to one."""

from dataclasses import asdict

import streamlit as st

from atlas_core.annotation.review import draws, progress
from atlas_core.scoring import browse, divergence
from atlas_core.stats.estimators import MIN_TASKS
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


def _say_what_can_be_drawn(found: draws.Population, size: int) -> None:
    drawable = f"{counted(found.runs, 'run')} of {counted(found.systems, 'system')}" if found.runs else "No run"
    words = [f"{drawable} can be drawn."]
    if found.without_transcript:
        words.append(f"{counted(found.without_transcript, 'run')} without a transcript cannot be reviewed.")
    if found.held_back:
        words.append(
            f"{counted(found.held_back, 'run')} with one cannot be drawn either, until the rest of that system's "
            "transcripts are here: they would not stand for its rates."
        )
    if found.runs and size < MIN_TASKS * found.systems:
        several = " stratified by system, or choose a model in the sidebar" * (found.systems > 1)
        advice = f"draw {MIN_TASKS * found.systems:,} runs{several}"
        words.append(f"A corrected interval takes {MIN_TASKS} reviewed tasks of each system: {advice}.")
    st.caption(" ".join(words))


def random_sample(view: View) -> None:
    with st.container(horizontal=True):
        size = st.number_input("Runs", 1, 100_000, 20, width=130)
        seed = st.number_input("Seed", 0, 2**31, 0, width=130)
        among = url.one("Among", "among", {"all": "All", "failed": "Failed", "successful": "Successful"}, width=140)
        strata = url.many(
            "Stratify by", "strata", list(draws.STRATA), placeholder="Nothing", help=_STRATA_HELP, width=330
        )
        used = view.ask(browse.labellers_in_use)
        names = list(used.labeller[used.taxonomy == view.request.taxonomy]) or ["rules"]
        labeller = url.one("Flagged by", "labeller", names, width=170) if "flagged" in strata else None
    view = view.asking(among=among, labeller=labeller, pool_suites=False, shared_tasks=False)
    found = view.ask(draws.population)
    _say_what_can_be_drawn(found, size)
    if st.button("Start reviewing", type="primary", disabled=not found.runs):
        _open(view.atlas.review.random_queue(size, seed=seed, strata=strata, **view.request.changed()).number)


def disagreements(view: View) -> None:
    pairs = {f"{a} against {b}": (a, b) for a, b in view.ask(divergence.pairs)}
    if not pairs:
        st.info("No two labellers checked the same runs here in this taxonomy.")
        return
    asked = {url.first("a"), url.first("b")}
    default = next((words for words, pair in pairs.items() if set(pair) == asked), None)
    a, b = pairs[url.one("Labellers", "pair", list(pairs), default, width=420)]
    st.caption("The runs with the most differing steps come first. They are no random sample, and correct no rate.")
    if st.button("Start reviewing", type="primary"):
        _open(view.atlas.review.disagreement_queue(**view.asking(a=a, b=b).request.changed()).number)


def offer_cell_review(view: View, narrowing: browse.RunFilter) -> None:
    """Above the list of a cell's runs."""
    if view.atlas.database.read_only:
        return
    if st.button("Review these runs", help="Those with a transcript. They are no random sample, and correct no rate."):
        if view.ask(draws.cell_order, narrowing).empty:
            st.session_state["review.lacks_transcripts"] = narrowing
        else:
            _open(view.atlas.review.cell_queue(narrowing=asdict(narrowing), **view.request.changed()).number)
    if st.session_state.get("review.lacks_transcripts") == narrowing and view.ask(draws.cell_order, narrowing).empty:
        st.info("None of these runs has a transcript to review.")
        of_system = view.asking(system=narrowing.system) if narrowing.system else view
        offer_transcripts(view, of_system.ask(browse.sources_without_transcripts))


def stored_queues(view: View) -> None:
    queues = view.ask(progress.queues)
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
