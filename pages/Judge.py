from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from atlas_core.api.background import BackgroundJob, JudgeSummary
from atlas_core.errors import UsageError
from atlas_core.records import Run
from atlas_core.taxonomy import DEFAULT_TAXONOMY, FAULT_TAXONOMY, holds_findings
from pages.widgets import url
from pages.widgets.background import show_job
from pages.widgets.endpoint import choose_endpoint
from pages.widgets.judging import choose_runs, plan_and_start, view_of
from pages.widgets.layout import has_runs, page
from pages.widgets.links import link, run_link
from pages.widgets.log_text import printable
from pages.widgets.markup import Html, badge, show, tag
from pages.widgets.messages import for_page
from pages.widgets.run import describer
from pages.widgets.view import View

KIND = "judge"
GATE_JUDGE, FAULT_JUDGE, RESEARCH_JUDGE = "procedural", "evidence", "research"


def answer(view: View, run: Run, taxonomies: Sequence[str]) -> list[Html]:
    """What the view's labeller said of the run. It may also have labels in other taxonomies, from other jobs."""
    (labeller,), browse = view.request.labeller, view.atlas.browse
    any_run = view.unfiltered().with_options(include_flawed=True, labeller=labeller)

    def at(step: int | None) -> Html:
        return tag("b", run_link(view, f"Step {step}" if step else "The run", run.run_id, step), " ")

    labels = [label for label in run.labels if label.labeller == labeller and label.taxonomy in taxonomies]
    describe = describer(view, labels)
    said = [describe(label, at(label.step)) for label in labels]
    for x in any_run.query(browse.unmapped, run.run_id).itertuples():
        words = [printable(x.description), tag("q", printable(x.evidence))]
        if x.labeller == labeller and x.taxonomy in taxonomies:
            said.append(tag("div", at(int(x.step)), badge("no category fits"), *words, css="finding"))
    for x in any_run.query(browse.judge_failures, run.run_id).itertuples():
        reply = tag("details", tag("summary", "The reply"), tag("div", printable(x.reply), css="code"))
        if x.labeller == labeller:
            said.append(tag("div", badge("failed check", "wrong"), for_page(x.reason), reply if x.reply else None))
    checked = any(check.labeller == labeller and check.taxonomy in taxonomies for check in run.checks)
    title = run_link(view, f"{run.model}, task {run.task_id}", run.run_id)
    return [
        tag("h4", title, " ", badge(run.outcome, run.outcome)),
        *(said or [tag("div", "None found." if checked else "Not judged yet.", css="quiet")]),
    ]


def result(view: View, job: BackgroundJob, is_latest: bool, summary: JudgeSummary) -> None:
    labeller, judge = summary.labellers[0], job.arguments["judge"]
    taxonomies = view.atlas.browse.judges()[judge][1] or (
        job.arguments.get("taxonomy", DEFAULT_TAXONOMY),
        FAULT_TAXONOMY,
    )
    view = view_of(view, job).with_options(labeller=labeller, taxonomy=taxonomies[0])
    if summary.judged:
        links = [link(view, "See its heatmap", "Failure signatures")]
        if judge == GATE_JUDGE and view.request.among != "failed":
            links.append(link(view, "See its gate", "Corrupt success", among=None, taxonomy=None))
        if judge == FAULT_JUDGE and view.request.among != "successful":
            links.append(link(view, "See whose fault", "Failure signatures", among="failed", taxonomy=FAULT_TAXONOMY))
        show(Html(" · ".join(links)))
    if summary.judged or summary.failed:
        with st.expander("The first answers (model-labelled)", expanded=is_latest and summary.runs <= 5):
            for run_id in summary.first_runs:
                with suppress(UsageError):  # the run may have been removed since
                    show(*answer(view, view.lookup(view.atlas.run, run_id), taxonomies))


def judge_runs(view: View) -> None:
    judges, only_research = view.atlas.browse.judges(), view.query(view.atlas.browse.only_research_runs)
    with st.container(horizontal=True):
        judge = url.selectbox("Judge", "judge", list(judges), RESEARCH_JUDGE if only_research else None, width=190)
        summary, own_taxonomies = judges[judge]
        options = {"judge": judge}
        if not own_taxonomies:
            known = view.lookup(view.atlas.browse.taxonomies)
            names = [name for name in known if holds_findings(name)]
            default = view.query(view.atlas.browse.default_taxonomy)
            options["taxonomy"] = url.selectbox("Taxonomy", "taxonomy", names, default, width=170)
        options |= choose_runs(view, {GATE_JUDGE: "successful", FAULT_JUDGE: "failed"}.get(judge, "all"))
    show(summary, " The sidebar's filters choose the runs, and samples are drawn at random.", css="quiet")
    sends = "Transcripts, and the files and plots that the judge opens," if judge == RESEARCH_JUDGE else "Transcripts"
    endpoint = choose_endpoint(view, sends)
    with st.container():  # so that the jobs under it keep their place
        if has_runs(view):
            plan_and_start(view, KIND, f"The {judge} judge ({endpoint.model})", options, endpoint)
    for n, job in enumerate(view.atlas.background.jobs(KIND)):
        show_job(view, job, view.atlas.judges.run, endpoint, partial(result, view, job, n == 0))


with page("Judge", "Have a model read runs, for the failures that rules miss.") as view:
    if view.atlas.read_only:
        st.info("This dashboard only reads, so no judge can be run here. Stored labels are under Failure signatures.")
    else:
        judge_runs(view)
