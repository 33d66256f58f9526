"""Gathers what a bundle holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from atlas_core.errors import StoreError, UsageError
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.workspace import Workspace
from atlas_core.publishing import plan, provenance
from atlas_core.publishing.exhibits import PAGE_POINTS, Exhibit, pictures
from atlas_core.publishing.methods import labellers_used, methods
from atlas_core.publishing.references import Work, cited_in
from atlas_core.publishing.saved import all_saved
from atlas_core.publishing.tables import paper_table
from atlas_core.reports import Result, report_named
from atlas_core.request import Request
from atlas_core.scoring import browse, comparability
from atlas_core.scoring.lookup import labeller_named, rolled_up, taxonomy_named
from atlas_core.store import catalogue

_SAVED = "Saved figures, each with its own filters"


@dataclass(frozen=True)
class Contents:
    sections: dict[str, list[Exhibit]]  # by heading
    methods: str
    works: list[Work]
    inputs: pd.DataFrame
    facts: dict[str, Any]  # versions, filters and the inputs' checksum
    notes: list[str]  # what the user should know

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections.values() for exhibit in section]


@dataclass(frozen=True)
class _Job:
    heading: str
    stem: str
    report: str
    request: Request
    of_runs: bool = False
    saved: bool = False


def _jobs(workspace: Workspace, request: Request, only: Sequence[str], runs_only: bool) -> list[_Job]:
    with workspace.scope(request) as scope:
        rolled_up(taxonomy_named(scope, request.taxonomy), request.level)
        for name in filter(None, (*request.labeller, request.reference)):
            labeller_named(scope, name)
        if not browse.systems(scope):
            raise UsageError("No run matches these filters. `atlas report outcomes` lists what is stored.")
        sections, saved = plan.sections(scope, only, runs_only), all_saved(scope.connection)
    return [_Job(_SAVED, f"saved/{each.stem}", each.report, each.request, saved=True) for each in saved] + [
        _Job(
            section.heading,
            f"{section.folder}/{name}",
            name,
            report_named(name).narrow(section.request),
            bool(section.origin),
        )
        for section in sections
        for name in section.reports
    ]


def _exhibit(job: _Job, result: Result) -> Exhibit | None:
    if not (job.saved or plan.has_data(job.report, result.data)):
        return None
    drawn = pictures(job.stem, report_named(job.report), result, job.request, cut=not job.saved)
    table = paper_table(job.report, result.data, job.request.short_names) if job.of_runs else None
    return Exhibit(job.stem, job.report, job.request, result, drawn, table)


def _revision(workspace: Workspace) -> str:
    with workspace.ready().read() as connection:
        return catalogue.revision(connection)


def gather(
    workspace: Workspace, options: Mapping[str, Any], only: Sequence[str], runs_only: bool, progress: Progress
) -> Contents:
    request = Request.of(**options)
    revision, jobs = _revision(workspace), _jobs(workspace, request, only, runs_only)
    sections: dict[str, list[Exhibit]] = {}
    of_runs, without_data, refused = [], [], {}
    for n, job in enumerate(jobs):
        progress(n / len(jobs), job.stem)
        try:
            with workspace.scope(job.request) as scope:
                result = report_named(job.report).run(scope)
            exhibit = _exhibit(job, result)
        except UsageError as error:
            refused[job.stem] = str(error)
            continue
        if exhibit is None:
            without_data.append(job.stem)
            continue
        sections.setdefault(job.heading, []).append(exhibit)
        of_runs += [exhibit] * job.of_runs
    exhibits = [exhibit for section in sections.values() for exhibit in section]
    versions = provenance.versions()
    with workspace.scope(request) as scope:
        words, inputs = methods(scope, of_runs, versions["agent-atlas"]), provenance.inputs(scope)
        said = " ".join([words, *browse.systems(scope), *(exhibit.caption for exhibit in exhibits)])
        works = cited_in(said, browse.taxonomies(scope).values())
        labellers = {each.name: comparability.versions(scope, each.name) for each in labellers_used(scope, of_runs)}
    if _revision(workspace) != revision:
        raise StoreError("The database changed while the bundle was made, so its parts might disagree. Try again.")
    facts = {
        "options": request.flags(),
        "versions": versions,
        "labellers": labellers,
        "inputs_sha256": provenance.inputs_checksum(inputs),
        "commands": {e.stem: f"atlas figure {e.report} {e.request.flags()}".strip() for e in exhibits},
        "without_data": without_data,
        "left_out": refused,
    }
    notes = [f"Left out {stem}: {why}" for stem, why in refused.items()]
    notes += [
        f"{picture.stem} is taller than a page, so main.tex shrinks it."
        for exhibit in exhibits
        for picture in exhibit.pictures
        if picture.height > PAGE_POINTS
    ]
    return Contents(sections, words, works, inputs, facts, notes)
