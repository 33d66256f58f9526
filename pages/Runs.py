import json
from typing import Any

import pandas as pd
import streamlit as st

from atlas_core.failure_modes import FAILURE_MODES, FAULT_NAMES
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.task_grid import draw_task_grid
from atlas_core.records import OUTCOMES
from atlas_core.taxonomy import ARFT_TAXONOMY, holds_findings
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.fetching import offer_transcripts
from pages.widgets.figure import SCREEN_ZOOM, draw
from pages.widgets.layout import has_runs, page
from pages.widgets.links import back_link, go, here, link, link_here, run_link
from pages.widgets.lists import CELL_OPTIONS, open_cell, paged
from pages.widgets.markup import Html, badge, show, table, tag
from pages.widgets.review_queues import offer_cell_review
from pages.widgets.run import finding_key, show_run
from pages.widgets.view import View

GRID_TASKS = 50
GRID_WIDTH = 540


def clicked_cell() -> dict[str, str]:
    try:
        return {str(name): str(value) for name, value in json.loads(url.first("cell") or "{}").items()}
    except (ValueError, AttributeError):
        return {}


def back_to_list(view: View) -> Html:
    """A run's address names the list that it was opened from. Failing that, its other parameters describe one."""
    text = "← Back to the list"
    labels = () if clicked_cell() else CELL_OPTIONS
    return back_link(text) or link_here(view, text, **dict.fromkeys(("run", "step", "finding", "q", "back", *labels)))


def grid(view: View) -> None:
    cells = paged("tasks", lambda limit, offset: view.query(view.atlas.browse.task_grid, limit, offset), GRID_TASKS)
    if not cells.scored.any() and cells.total.max() <= GRID_TASKS:
        return  # every square would be alike
    canvas = Canvas(GRID_WIDTH)
    draw_task_grid(canvas, cells)
    if cell := draw(canvas.spec(SCREEN_ZOOM, clickable=True), "grid", clickable=True):
        if "run" in cell:
            go(view, "Runs", run=cell["run"], back=here(view))
        open_cell(view, cell)
    st.caption("Tasks across, systems down. Click a square to open its runs.")


def counted_for(run: Any) -> Html | None:
    """The label for which a cell counted this run."""
    if pd.isna(run.code):
        return None
    facts = [run.labeller, run.rule, run.impact, None if pd.isna(run.step) else f"step {run.step}"]
    return tag(
        "div", run.code if pd.isna(run.name) else run.name, tag("div", " · ".join(filter(pd.notna, facts)), css="quiet")
    )


def how_it_failed(run: Any) -> Html | None:
    if pd.isna(run.failure_mode):
        return None
    blame = None if run.fault == "undetermined" else f"{FAULT_NAMES[run.fault]}'s fault"
    return tag("div", FAILURE_MODES[run.failure_mode].name, blame and tag("div", blame, css="quiet"))


def open_link(view: View, run: Any) -> Html:
    if pd.isna(run.code):
        return run_link(view, "Open", run.run_id)
    return run_link(view, "Open", run.run_id, None if pd.isna(run.step) else int(run.step), finding=finding_key(run))


def run_table(view: View, cell: dict[str, str]) -> None:
    options: dict[str, Any] = {
        name: url.read(name) if name in ("impact", "labeller", "factor") else url.first(name) for name in CELL_OPTIONS
    }
    if "side" in cell:
        options |= {side: url.first(side) for side in ("baseline", "candidate")}
    labelled = view.with_options(**options)
    in_slice, narrowing = view.atlas.browse.cell_selection(cell, view.request.pool_suites)
    view = labelled.with_options(**in_slice)
    if not (view.request.labeller or view.request.taxonomy or narrowing["finding"]):
        labeller, taxonomy = view.query(view.atlas.browse.default_labels)
        if taxonomy == ARFT_TAXONOMY:  # the rules find little in research runs
            view = view.with_options(labeller=labeller)
    with st.container(horizontal=True):
        outcomes = {"": "Any"} | {name: name for name in OUTCOMES}
        narrowing["outcome"] = url.selectbox("Outcome", "outcome", outcomes, width=170)
        if not narrowing["mode"]:
            modes = {"": "Any"} | {code: mode.name for code, mode in FAILURE_MODES.items()}
            narrowing["mode"] = url.selectbox("Failure mode", "failure_mode", modes, width=260)
        if not narrowing["whose_fault"]:
            faults = {"": "Any"} | {str(code): name for code, name in FAULT_NAMES.items()}
            narrowing["whose_fault"] = url.selectbox("At fault", "fault", faults, width=190)
        if not narrowing["task_id"]:
            narrowing["task_id"] = url.text_input("Task", "task", placeholder="Any", width=170).strip()
        runs = paged("page", lambda limit, offset: view.query(view.atlas.browse.runs, limit, offset, narrowing))
    if runs.empty:
        st.info("No run is counted there." if cell else "There is no such run.")
        return
    for_labels = runs.code.notna().any()
    reruns = runs.duplicated(["benchmark", "suite", "condition", "system", "task_id", "variant", "trial"]).any()
    rows = [
        [
            open_link(labelled, run),
            f"{run.benchmark} {run.suite} {run.condition}".removesuffix(" standard"),
            tag("div", run.system, tag("div", run.job, css="quiet")) if reruns and pd.notna(run.job) else run.system,
            run.task_id if pd.isna(run.variant) else f"{run.task_id} with {run.variant}",
            "" if pd.isna(run.trial) else run.trial,
            badge(run.outcome, run.outcome),
            how_it_failed(run),
            counted_for(run) if for_labels else run.findings,
        ]
        for run in runs.astype({"trial": "Int64", "step": "Int64"}).itertuples()
    ]
    if cell:
        offer_cell_review(view, narrowing)
    kind = "Findings" if holds_findings(view.request.taxonomy) else "Labels"
    findings = "Counted for" if for_labels else f"{kind} ({(*view.request.labeller, 'rules')[0]})"
    header = [counted(runs.total[0], "run"), "Slice", "System", "Task", "Trial", "Outcome", "Failure mode", findings]
    used = [n for n in range(len(header)) if any(row[n] not in (None, "") for row in rows)]
    show(table([header[n] for n in used], [[row[n] for n in used] for row in rows]))


with page("Runs", "What happened in each run, down to the step and the words that earned a label.") as view:
    cell = clicked_cell()
    if run_id := url.first("run"):
        show(back_to_list(view))
        show_run(view, run_id)
    elif cell:
        title_parts = [cell.get("system"), cell.get("name"), cell.get("task_id") and f"task {cell['task_id']}"]
        show(tag("strong", " · ".join(filter(None, title_parts))), link(view, "Show all runs", "Runs"), css="headline")
        run_table(view, cell)
    elif has_runs(view):
        offer_transcripts(view, view.query(view.atlas.browse.missing_transcripts))
        grid(view)
        run_table(view, cell)
