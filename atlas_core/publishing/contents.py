"""Runs a bundle's reports, and collects their figures, methods and provenance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from atlas_core.errors import StoreError, UsageError
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.workspace import Workspace
from atlas_core.publishing import provenance
from atlas_core.publishing.figures import PAGE_POINTS, BundleFigure, draw_parts
from atlas_core.publishing.methods import labellers_used, methods_paragraph
from atlas_core.publishing.references import Reference, cited_in
from atlas_core.publishing.saved import SavedFigure, all_saved, missing_warnings
from atlas_core.publishing.sections import has_data, page_defaults, plan_sections
from atlas_core.publishing.tables import paper_table
from atlas_core.reports.base import Result
from atlas_core.reports.options import RUNS
from atlas_core.reports.registry import report_named
from atlas_core.request import BUNDLE_OPTIONS, Request, check_options, flag, given_options
from atlas_core.scoring import browse, comparability
from atlas_core.scoring.defaults import with_taxonomy
from atlas_core.scoring.lookup import labeller_named, rolled_up, taxonomy_named
from atlas_core.scoring.selection import check_selection
from atlas_core.store import catalogue

_SAVED_HEADING = "Saved figures, each with its own filters"


@dataclass(frozen=True)
class BundleContents:
    sections: dict[str, list[BundleFigure]]  # by heading
    methods: str
    references: list[Reference]
    inputs: pd.DataFrame
    manifest: dict[str, Any]  # versions, filters and the inputs' checksum
    notes: list[str]  # warnings for the user

    @property
    def figures(self) -> list[BundleFigure]:
        return [figure for section in self.sections.values() for figure in section]


@dataclass(frozen=True)
class _PlannedFigure:
    heading: str
    stem: str
    report: str
    request: Request
    from_runs: bool = False
    saved: SavedFigure | None = None


def _plan_figures(
    workspace: Workspace, request: Request, given: Collection[str], only: Sequence[str], runs_only: bool
) -> list[_PlannedFigure]:
    with workspace.scope(request) as scope:
        rolled_up(taxonomy_named(scope, with_taxonomy(scope).request.taxonomy), request.level)
        for name in filter(None, (*request.labeller, request.reference)):
            labeller_named(scope, name)
        check_selection(scope)
        plan = [
            _PlannedFigure(_SAVED_HEADING, f"saved/{each.stem}", each.report, each.request, saved=each)
            for each in all_saved(scope.connection)
        ]
        for section in plan_sections(scope, only, runs_only):
            for name in section.reports:
                defaults = page_defaults(scope, section, name, given) if section.origin else {}
                stem, narrowed = (
                    f"{section.folder}/{name}",
                    report_named(name).narrow(replace(section.request, **defaults)),
                )
                plan.append(_PlannedFigure(section.heading, stem, name, narrowed, from_runs=bool(section.origin)))
    _check_options_are_used(request, [planned for planned in plan if not planned.saved])
    return plan


def _check_options_are_used(request: Request, plan: Sequence[_PlannedFigure]) -> None:
    """The run options always count, because they select the runs that the methods paragraph describes."""
    used = {*RUNS.names, *(name for planned in plan for name in planned.request.changed())}
    accepted = {*used, *(name for each in plan for name in report_named(each.report).options.accepted(figure=True))}
    check_options("A bundle of these figures", request.changed(), [name for name in BUNDLE_OPTIONS if name in accepted])
    if unused := [name for name in request.changed() if name not in used]:
        raise UsageError(f"{flag(unused[0])} has no effect on this bundle with the other options given. Leave it out.")


def _draw(planned: _PlannedFigure, result: Result) -> BundleFigure | None:
    if not (planned.saved or has_data(planned.report, result.data)):
        return None
    parts = draw_parts(planned.stem, report_named(planned.report), result, planned.request, split=not planned.saved)
    table = (
        paper_table(planned.report, result.data, planned.request.short_names, result.setups)
        if planned.from_runs
        else None
    )
    return BundleFigure(planned.stem, planned.report, planned.request, result, parts, table)


def _revision(workspace: Workspace) -> str:
    with workspace.ready().read() as connection:
        return catalogue.revision(connection)


def collect_contents(
    workspace: Workspace, options: Mapping[str, Any], only: Sequence[str], runs_only: bool, progress: Progress
) -> BundleContents:
    request = Request.checked("A bundle", BUNDLE_OPTIONS, options)
    revision, plan = _revision(workspace), _plan_figures(workspace, request, given_options(options), only, runs_only)
    sections: dict[str, list[BundleFigure]] = {}
    from_runs, without_data, refused = [], [], {}
    missing = [warning for each in plan if each.saved for warning in missing_warnings(workspace, each.saved)]
    for n, planned in enumerate(plan):
        progress(n / len(plan), planned.stem)
        try:
            with workspace.scope(planned.request) as scope:
                result = report_named(planned.report).run(scope)
            figure = _draw(planned, result)
        except UsageError as error:
            refused[planned.stem] = str(error)
            continue
        if figure is None:
            without_data.append(planned.stem)
            continue
        sections.setdefault(planned.heading, []).append(figure)
        if planned.from_runs:
            from_runs.append(figure)
    figures = [figure for section in sections.values() for figure in section]
    versions = provenance.versions()
    with workspace.scope(request) as scope:
        methods, inputs = methods_paragraph(scope, from_runs, versions["agent-atlas"]), provenance.inputs(scope)
        all_text = " ".join([methods, *browse.systems(scope), *(figure.caption for figure in figures)])
        references = cited_in(all_text, browse.taxonomies(scope).values())
        labellers = {each.name: comparability.versions(scope, each.name) for each in labellers_used(scope, from_runs)}
    if _revision(workspace) != revision:
        raise StoreError("The database changed while the bundle was made, so its parts might disagree. Try again.")
    manifest = {
        "options": request.flags(),
        "versions": versions,
        "labellers": labellers,
        "inputs_sha256": provenance.inputs_checksum(inputs),
        "commands": {e.stem: f"atlas figure {e.report} {e.request.flags()}".strip() for e in figures},
        "without_data": without_data,
        "left_out": refused,
        "warnings": missing,
    }
    notes = missing + [f"Left out {stem}: {why}" for stem, why in refused.items()]
    notes += [
        f"{part.stem} is taller than a page, so main.tex shrinks it."
        for figure in figures
        for part in figure.parts
        if part.height > PAGE_POINTS
    ]
    return BundleContents(sections, methods, references, inputs, manifest, notes)
