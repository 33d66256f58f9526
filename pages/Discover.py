from typing import Any

import streamlit as st

from atlas_core.api.discovery import NOT_RATES, SELECTION, Groups
from atlas_core.text import counted
from pages.widgets.background import show_job, show_plan, start
from pages.widgets.endpoint import choose_endpoint
from pages.widgets.group_edits import edit_controls, edited, save_controls
from pages.widgets.groups import group_examples, group_table
from pages.widgets.layout import has_runs, page
from pages.widgets.links import link
from pages.widgets.markup import show, tag
from pages.widgets.view import View

KIND, JOB_NAME = "discover", "Grouping the descriptions"


def offer_to_group(view: View, selection: dict[str, Any], has_groups: bool) -> None:
    discovery = view.atlas.discovery
    count, jobs = view.cached("descriptions", lambda: discovery.count(**selection)), view.atlas.background.jobs(KIND)
    if count < 2 and not jobs:
        judge_page = link(view, "Run it on the Judge page", "Judge", judge="blind")
        show("The blind judge has described too few faults in these runs. ", judge_page, ", or change the filters.")
        return
    unfinished = any(not job.finished or (job.summary and job.summary.failed) for job in jobs)
    with st.expander(f"Have a model group these runs' {count:,} descriptions", expanded=unfinished or not has_groups):
        endpoint = choose_endpoint(view, sends="The descriptions", can_retry=False)
        arguments = {"judge_model": endpoint.model, **endpoint.settings, **selection}
        if endpoint.model and count > 1 and not any(job.running for job in jobs):
            show_plan(view.cached(("plan", arguments), lambda: discovery.dry_run(**arguments)), endpoint)
            if st.button("Group them", type="primary", help="The new groups take the place of those below."):
                start(view, KIND, JOB_NAME, discovery.run, arguments, endpoint)
        for job in jobs:
            show_job(view, job, discovery.run, endpoint)


def headline(groups: Groups) -> None:
    found, table = groups.descriptions, groups.table()
    sentence = (
        f"{'An example: ' if groups.is_example else ''}{counted(len(found), 'description')} of faults in "
        f"{counted(found.run_id.nunique(), 'run')} fall into {counted(len(groups.categories), 'group')}"
        f"{f', with {left:,} ungrouped' if (left := table.descriptions.iloc[-1]) else ''}."
    )
    details = " ".join([f"{groups.source}.", *groups.notes, NOT_RATES])
    show(tag("strong", sentence), tag("span", details, css="quiet"), css="headline")


with page("Discover", "Find kinds of fault that no taxonomy lists, in what a blind judge described.") as view:
    if has_runs(view):
        selection = {name: value for name, value in view.request.changed().items() if name in SELECTION}
        groups = view.cached("groups", lambda: view.atlas.discovery.groups(**selection))
        if not view.atlas.read_only:
            offer_to_group(view, selection, has_groups=groups is not None)
        if groups is None:
            st.info("No descriptions of these runs have been grouped.")
        else:
            groups = edited(groups)
            headline(groups)
            with st.container(horizontal=True):
                edit_controls(groups)
                save_controls(view, groups)
            group_table(groups)
            group_examples(view, groups)
