"""A model's work from a page: what it will cost, starting it, and its progress and result on any later visit."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from atlas_core.api.background import INTERRUPTED, BackgroundJob, JudgeSummary, Work
from atlas_core.errors import UsageError
from atlas_core.reports.formats import markdown_text
from atlas_core.request import RUN_FILTERS
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.endpoint import Endpoint
from pages.widgets.links import Params
from pages.widgets.markup import show, tag
from pages.widgets.messages import for_page, show_error
from pages.widgets.view import View


def show_plan(plan: JudgeSummary, endpoint: Endpoint) -> None:
    """A dry run's requests and cost."""
    cost = f", costing about {endpoint.cost(plan)} and at most {endpoint.cost(plan, most=True)}"
    details = [
        f"An estimate: {plan.prompt_tokens:,} tokens in, and {plan.completion_tokens:,} out (at most "
        f"{plan.max_completion_tokens:,}, with any reasoning). An answer that needs repair takes one more request."
        if plan.requests
        else "",
        f"Stored replies answer {counted(plan.judged, 'run')} already." if plan.judged and plan.labellers else "",
        f"The stored replies on {counted(plan.failed, 'run')} are not valid; to ask again, see Advanced settings."
        if plan.failed and plan.reused and plan.labellers
        else "",
        *map(for_page, plan.notes),
        "For the cost, give both prices." if plan.requests and not endpoint.prices else "",
    ]
    sent = f"{counted(plan.runs, 'run')}: {counted(plan.requests, 'request')} to send"
    headline = f"{sent}{cost if endpoint.prices and plan.requests else ''}."
    show(tag("strong", headline), tag("span", " ".join(details), css="quiet"), css="headline")
    if plan.first_request:
        with st.expander("The first request, as it will be sent"), st.container(height=450, border=False):
            rest = {name: value for name, value in plan.first_request.items() if name != "messages"}
            for message in plan.first_request["messages"]:
                text = message["content"] if isinstance(message["content"], str) else "Images from the run's folder."
                show(tag("h4", message["role"].capitalize()), tag("div", text, css="code"))
            show(tag("h4", "Other fields"), tag("div", json.dumps(rest, ensure_ascii=False), css="code"))


def start(
    view: View,
    kind: str,
    name: str,
    work: Work,
    arguments: Mapping[str, Any],
    endpoint: Endpoint,
    then: Params | None = None,
) -> None:
    """Starts `work(**arguments)` at the endpoint, and draws the page again with the URL's parameters of `then`."""
    try:
        if not endpoint.url:
            raise UsageError("Give an endpoint under --judge-url. Nothing was sent.")
        # A resumed job keeps its budget, unless another is given.
        sending = {option: value for option, value in endpoint.sending.items() if value is not None}
        view.atlas.background.start(kind, name, work, {**arguments, **sending}, endpoint.url, endpoint.key)
    except UsageError as error:
        show_error(error)
    else:
        if then:
            url.update(then)
        st.rerun()


@st.fragment(run_every=1)
def _progress(job: BackgroundJob) -> None:
    """It reads only memory, so watching a job does not hold it up."""
    if not job.running:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        done, text = job.progress
        if job.stop.is_set():
            st.caption("Stopping. The replies under way are paid for, so it waits for them.")
        else:
            st.progress(min(done, 1.0), markdown_text(f"{text}. It goes on if you close this tab."))
            st.button("Stop", f"stop {job.name}", on_click=job.stop.set)


def _outcome(summary: JudgeSummary | None, endpoint: Endpoint) -> None:
    kept = "The replies so far are kept, and are not paid for again."
    if summary is None:
        show(f"The dashboard was shut down before it ended. {kept}")
        return
    counts = f"{summary.judged:,} of {counted(summary.runs, 'run')} judged" if summary.runs else ""
    if summary.runs and not summary.labellers:  # its requests are not each about a run
        counts = f"{counted(summary.requests + summary.reused, 'request')} answered"
    if summary.failed:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary.reasons.most_common())
        counts += f"; {counted(summary.failed, 'failed check')} ({reasons})"
    if summary.stopped and summary.stopped != INTERRUPTED:
        show_error(f"It could not go on: {summary.stopped}.")
    if counts:
        show(f"Stopped: {counts}. {kept}" if summary.stopped else f"Finished: {counts}.")
    spent = (
        f"Got {counted(summary.requests, 'reply', 'replies')}: {summary.prompt_tokens:,} tokens in and "
        f"{summary.completion_tokens:,} out{f', or {cost} at your prices' if (cost := endpoint.cost(summary)) else ''}."
        f" Stored replies used: {summary.reused:,}."
    )
    if summary.runs:
        show(" ".join([spent, *map(for_page, summary.notes)]), css="quiet")


def _choices(arguments: Mapping[str, Any]) -> str:
    """What a job was given, since the controls may say something else by now."""
    size, among = arguments.get("sample"), arguments.get("among", "all")
    words = [
        *(value for name in RUN_FILTERS for value in arguments.get(name, ())),
        among != "all" and f"{among} runs",
        size and f"a sample of {size:,}{' of each system' if arguments.get('per_system') else ''}",
        arguments.get("answered") and "those that people answered",
        arguments.get("taxonomy"),
        arguments.get("budget") and f"at most {arguments['budget']:,} tokens at each start",
    ]
    return " · ".join(filter(None, words))


def _redraw_if_just_ended(view: View, job: BackgroundJob) -> None:
    """A job may end while the page is drawn, after its last answers were looked for. Each end redraws once at most."""
    key, end = f"ended {job.kind} {job.name}", (job.arguments, job.summary)
    if st.session_state.get(key) != end:
        st.session_state[key] = end
        if view.revision != view.atlas.revision():
            st.rerun()


def show_job(
    view: View, job: BackgroundJob, work: Work, endpoint: Endpoint, result: Callable[[JudgeSummary], None] | None = None
) -> None:
    """Its progress, or how it ended and then `result`. `work` resumes it, at the endpoint that is chosen now."""
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show(tag("b", job.name), tag("div", _choices(job.arguments), css="quiet"))
            resume = not (job.running or job.finished) and st.button("Resume", f"resume {job.name}", type="primary")
            if not job.running and st.button("Dismiss", f"dismiss {job.name}", help="Its answers stay."):
                view.atlas.background.dismiss(job.kind, job.name)
                st.rerun()
        if resume:
            start(view, job.kind, job.name, work, job.arguments, endpoint)
        if job.running:
            _progress(job)
            return
        _redraw_if_just_ended(view, job)
        _outcome(job.summary, endpoint)
        if result and job.summary and job.summary.runs:
            result(job.summary)
