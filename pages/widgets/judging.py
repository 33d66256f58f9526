"""What the Judge and Ask pages share: choosing runs, seeing the cost, and starting the job."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from atlas_core.api.background import BackgroundJob
from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.background import show_plan, start
from pages.widgets.endpoint import Endpoint
from pages.widgets.fetching import offer_transcripts
from pages.widgets.links import Params
from pages.widgets.messages import show_error
from pages.widgets.view import View

AMONG = {"all": "All", "failed": "Failed", "successful": "Successful"}
_DRAWS = {"each": "A sample of each system", "total": "A sample of them all", "all": "Every run"}
_ANSWERED = {"answered": "Those that people answered"}
_TRIAL = 5  # runs


def filters_of(view: View) -> dict[str, Any]:
    return {name: value for name in RUN_FILTERS if (value := getattr(view.request, name))}


def view_of(view: View, job: BackgroundJob) -> View:
    """The runs that the job was given, whatever the sidebar says now."""
    chosen = {name: job.arguments[name] for name in (*RUN_FILTERS, "among") if name in job.arguments}
    return view.unfiltered().with_options(**chosen)


def choose_runs(view: View, among: str = "all", offer_answered: bool = False) -> dict[str, Any]:
    """The options of `Atlas.judges.run` that select runs."""
    options = filters_of(view) | {"among": url.selectbox("Outcomes", "among", AMONG, among, width=130)}
    draw = url.selectbox("Runs", "draw", _DRAWS | _ANSWERED if offer_answered else _DRAWS, width=240)
    if draw in ("all", "answered"):
        return options | ({"answered": True} if draw == "answered" else {})
    size = st.number_input("Sample size", 1, None, 30, 10, key="judging.size", persist_state="session", width=140)
    return options | {"sample": size, "per_system": draw == "each"}


def plan_and_start(
    view: View, kind: str, name: str, options: Mapping[str, Any], endpoint: Endpoint, then: Params | None = None
) -> None:
    """`options` hold the judge and its runs, and `then` changes the URL at the start.

    The five runs of a trial are the first of the whole draw, so they are not paid for again.
    """
    if any(job.running and job.name == name for job in view.atlas.background.jobs(kind)):
        return
    judges, arguments = view.atlas.judges, {**options, **endpoint.settings, "judge_model": endpoint.model or "MODEL"}
    try:
        with st.spinner("Counting the requests"):
            plan = view.cached(("plan", arguments), lambda: judges.dry_run(**arguments))
    except UsageError as error:
        show_error(error)
        return
    if plan.runs:
        show_plan(plan, endpoint)
        ready = bool(endpoint.url and endpoint.model)
        with st.container(horizontal=True, vertical_alignment="center"):
            can_try = plan.runs > _TRIAL and not options.get("answered")
            trial = can_try and st.button("Try five runs", disabled=not ready)
            whole = st.button(f"Start on {counted(plan.runs, 'run')}", type="primary", disabled=not ready)
            if not ready:
                st.caption("Name an endpoint and a model first.")
        if ready and (trial or whole):
            few = {"sample": _TRIAL, "per_system": False} if trial else {}
            start(view, kind, name, judges.run, arguments | few, endpoint, then)
    if plan.ineligible:
        left_out = (
            f"Left out: {counted(plan.ineligible, 'run')} without a transcript, or whatever else this judge reads."
        )
        (st.caption if plan.runs else st.info)(left_out)
        offer_transcripts(view, view.query(view.atlas.browse.missing_transcripts))
    elif not plan.runs:
        st.info("No selected run has such an outcome. Runs whose harness broke are never judged.")
