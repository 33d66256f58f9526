"""The audit of a benchmark, and the controls that exclude a flawed task."""

import streamlit as st

from atlas_core.figures.rows import slice_name
from atlas_core.records import SLICE
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets.figure import figure
from pages.widgets.layout import has_runs
from pages.widgets.lists import cell_link, open_cell
from pages.widgets.markup import Html, show, table, tag
from pages.widgets.view import View

_MAX_TASKS = 200


def _tasks_by_finding(view: View) -> None:
    rows, findings = [], view.atlas.browse.audit_findings()
    for (*key, finding), tasks in view.result("audit-tasks").data.groupby([*SLICE, "finding"], sort=False):
        name, meaning = findings[finding]
        cell = dict(zip(SLICE, key, strict=True)) | {"finding": finding, "name": name}
        links = [
            cell_link(view, task.task_id, cell | {"suite": task.task_suite, "task_id": task.task_id})
            for task in tasks.head(_MAX_TASKS).itertuples()
        ]
        if len(tasks) > _MAX_TASKS:
            links.append(Html(f"and {len(tasks) - _MAX_TASKS:,} more"))
        about = tag("div", tag("b", name), tag("div", meaning, css="quiet"))
        rows.append([slice_name(*key), about, Html(", ".join(links))])
    if rows:
        show(table(["Slice", "Finding", "Tasks (each leads to its runs)"], rows))
    else:
        st.info(
            "The checks that could be made found nothing."
            if len(view.result("audit").data)
            else "No run here was scored."
        )


def _keys_against_policy(view: View) -> None:
    tasks = view.result("audit-tasks").data.query("finding == 'key_breaks_policy'")
    if tasks.empty:
        return
    st.subheader("Answer keys that break the policy", anchor=False)
    st.caption(
        "An agent that keeps to the policy fails these tasks. Breaking it as the key demands is not held against it."
    )
    rows = []
    for task in tasks.head(_MAX_TASKS).itertuples():
        place = {key: getattr(task, key) for key in SLICE} | {"suite": task.task_suite}
        cell = place | {"finding": task.finding, "name": task.name, "task_id": task.task_id}
        rows.append([slice_name(*place.values()), cell_link(view, task.task_id, cell), task.detail, task.runs])
    show(table(["Slice", "Task", "The clause that its key breaks", "Runs"], rows))
    tasks = tasks.drop_duplicates(["benchmark", "task_suite", "task_id"])
    if not view.atlas.read_only and st.button(f"Leave out {counted(len(tasks), 'such task')}", type="primary"):
        for task in tasks.itertuples():
            reason = f"Its answer key breaks the policy: {task.detail}"
            view.atlas.mark_flawed(task.benchmark, task.task_suite, task.task_id, reason)
        st.rerun()


def _flawed_task_form(view: View) -> None:
    suites = view.result("outcomes").data[["benchmark", "suite"]].drop_duplicates()
    with st.form("flawed", clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        suite = st.selectbox("Suite", list(suites.itertuples(index=False, name=None)), format_func=" ".join)
        task_id, reason = st.text_input("Task"), st.text_input("Reason")
        if st.form_submit_button("Mark as flawed") and suite:
            view.atlas.mark_flawed(suite[0], suite[1], task_id.strip(), reason)
            st.rerun()


def _flawed_tasks(view: View) -> None:
    marked = view.result("flawed").data
    st.caption(
        f"{counted(len(marked), 'task')} marked. Every page and report leaves them out, and every caption names them."
    )
    if len(marked) > 1 and not view.atlas.read_only and st.button("Count them all again"):
        for task in marked.itertuples():
            view.atlas.unmark_flawed(task.benchmark, task.suite, task.task_id)
        st.rerun()
    for n, task in enumerate(marked.itertuples()):
        with st.container(horizontal=True, vertical_alignment="center"):
            if not view.atlas.read_only and st.button("Count it again", key=f"unmark.{n}"):
                view.atlas.unmark_flawed(task.benchmark, task.suite, task.task_id)
                st.rerun()
            st.markdown(markdown_text(f"{task.benchmark} {task.suite}, task {task.task_id}. {task.reason}"))


def benchmark_audit(view: View) -> None:
    if runs := has_runs(view):
        open_cell(view, figure(view, "audit", clickable=True))
        _keys_against_policy(view)
        _tasks_by_finding(view)
    st.subheader("Flawed tasks", anchor=False)
    _flawed_tasks(view)
    if runs and not view.atlas.read_only:
        _flawed_task_form(view.with_options(pool_suites=False))
