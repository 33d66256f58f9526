"""Starting a queue of runs to review, or going back to one."""

from typing import Any

import streamlit as st

from atlas_core.taxonomy import QUESTION_PREFIX
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.fetching import offer_transcripts
from pages.widgets.links import go, link
from pages.widgets.markup import show, table
from pages.widgets.view import View

_STRATA_HELP = "Each stratum gets as many runs, and rates are weighted back. Flagged: by the labeller, or not."
_LABELLER_HELP = "A review can correct a labeller only on runs that it checked, so no others are drawn."


def _describe_population(view: View, size: int) -> int:
    """Returns the number of runs that can be drawn."""
    population, min_tasks = view.query(view.atlas.review.population), view.atlas.review.min_tasks
    drawable = (
        f"{counted(population.runs, 'run')} of {counted(population.systems, 'system')}" if population.runs else "No run"
    )
    sentences = [f"{drawable} can be drawn."]
    if population.without_transcript:
        sentences.append(f"{counted(population.without_transcript, 'run')} without a transcript cannot be reviewed.")
    if population.held_back:
        sentences.append(
            f"{counted(population.held_back, 'run')} with one cannot be drawn either, until the rest of that system's "
            "transcripts are here: they would not stand for its rates."
        )
    if population.runs and size < min_tasks * population.systems:
        advice = f"draw {min_tasks * population.systems:,} runs"
        if population.systems > 1:
            advice += " stratified by system, or choose a model in the sidebar"
        sentences.append(f"A corrected rate takes {min_tasks} reviewed tasks of each system: {advice}.")
    st.caption(" ".join(sentences))
    return population.runs


def _choose_labeller(view: View) -> str | None:
    """The labeller whose rates the sample is to correct. None stands for all runs, or a question's latest wording."""
    used = view.query(view.atlas.browse.labellers_in_use)
    names = {name: name for name in used.labeller[used.taxonomy == view.request.taxonomy] if name != "rules"}
    if not names:
        return None
    default = "The latest wording" if view.request.taxonomy.startswith(QUESTION_PREFIX) else "Anyone (all runs)"
    return url.selectbox("Runs checked by", "labeller", {"": default} | names, width=260, help=_LABELLER_HELP) or None


def random_sample(view: View) -> None:
    with st.container(horizontal=True):
        size = st.number_input("Runs", 1, 100_000, 20, width=130)
        seed = st.number_input("Seed", 0, 2**31, 0, width=130)
        among = url.selectbox(
            "Among", "among", {"all": "All", "failed": "Failed", "successful": "Successful"}, width=140
        )
        strata = url.multiselect(
            "Stratify by", "strata", view.atlas.review.strata, placeholder="Nothing", help=_STRATA_HELP, width=330
        )
        labeller = _choose_labeller(view)
    view = view.with_options(among=among, labeller=labeller, pool_suites=False, shared_tasks=False)
    drawable = _describe_population(view, size)
    if st.button("Start reviewing", type="primary", disabled=not drawable):
        go(
            view,
            "Review",
            queue=view.atlas.review.random_queue(size, seed=seed, strata=strata, **view.request.changed()).number,
        )


def disagreements(view: View) -> None:
    pairs = {f"{a} against {b}": (a, b) for a, b in view.query(view.atlas.browse.labeller_pairs)}
    if not pairs:
        st.info("No two labellers checked the same runs here in this taxonomy.")
        return
    requested = {url.first("a"), url.first("b")}
    default = next((sentences for sentences, pair in pairs.items() if set(pair) == requested), None)
    a, b = pairs[url.selectbox("Labellers", "pair", list(pairs), default, width=420)]
    st.caption("The runs with the most differing steps come first. Not a random sample, so no rate is corrected.")
    if st.button("Start reviewing", type="primary"):
        go(
            view,
            "Review",
            queue=view.atlas.review.disagreement_queue(**view.with_options(a=a, b=b).request.changed()).number,
        )


def offer_cell_review(view: View, narrowing: dict[str, Any]) -> None:
    """The button that makes a queue of a cell's runs."""
    if view.atlas.read_only:
        return
    if st.button("Review these runs", help="Those with a transcript. Not a random sample, so no rate is corrected."):
        if not view.query(view.atlas.review.reviewable, narrowing):
            st.session_state["review.lacks_transcripts"] = narrowing
        else:
            go(view, "Review", queue=view.atlas.review.cell_queue(narrowing=narrowing, **view.request.changed()).number)
    pressed = st.session_state.get("review.lacks_transcripts") == narrowing
    if pressed and not view.query(view.atlas.review.reviewable, narrowing):
        st.info("None of these runs has a transcript to review.")
        of_system = view.with_options(system=narrowing["system"]) if narrowing["system"] else view
        offer_transcripts(view, of_system.query(view.atlas.browse.missing_transcripts))


def stored_queues(view: View) -> None:
    queues = view.lookup(view.atlas.review.queues)
    if queues.empty:
        return
    rows = [
        [
            link(view, f"Queue {q.queue}", "Review", queue=str(q.queue)),
            *(q.title, q.taxonomy, f"{q.runs:,} of {q.population:,}", q.finished or "none yet"),
        ]
        for q in queues.itertuples()
    ]
    st.subheader("Queues", anchor=False)
    show(table(["Open", "What it holds", "Taxonomy", "Runs", "Finished"], rows))
    st.caption("Several people can take the same queue, each with their own labels, to measure how far they agree.")
