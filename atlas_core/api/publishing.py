"""`Atlas.publishing`: saved figures, excerpts of runs, and the bundle for a paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.figures.export import FILE_TYPES, figure_bytes
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.publishing.bundle import FIXED_FILES, Bundle, assemble_bundle
from atlas_core.publishing.contents import collect_contents
from atlas_core.publishing.excerpt import build_excerpt, chosen_steps
from atlas_core.publishing.excerpt_formats import FORMATS
from atlas_core.publishing.folder import OutputFolder, WrittenFiles
from atlas_core.publishing.saved import SavedFigure as SavedFigure
from atlas_core.publishing.saved import all_saved, check_name, find_saved, missing_warnings
from atlas_core.records import Labeller, Run
from atlas_core.reports.base import Result
from atlas_core.reports.formats import file_content
from atlas_core.reports.registry import report_named
from atlas_core.request import Request
from atlas_core.scoring import browse
from atlas_core.scoring.lookup import taxonomy_named
from atlas_core.scoring.selection import has_bundled_runs
from atlas_core.store import publishing


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Publishing:
    """`**options` are the report's options, as for `Atlas.figure`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _result(self, saved: SavedFigure) -> Result:
        with self._workspace.scope(saved.request) as scope:
            return report_named(saved.report).run(scope)

    def save(self, name: str, report: str, *, yes: bool = False, **options: Any) -> None:
        """Saves a report and its options under a name. Replacing another figure of that name needs `yes`."""
        self._workspace.database.check_writable()
        new = SavedFigure(name.strip(), report, report_named(report).request(options, figure=True))
        check_name(new, self.saved_figures())
        report_named(report).canvas(self._result(new), new.request)  # raises if the figure cannot be drawn
        with self._workspace.ready().write() as connection:
            for old in all_saved(connection):
                if old.name == new.name and old != new and not yes:
                    raise ConfirmationNeeded(f"This would replace the figure saved as {old.name!r}: {old.command}")
            publishing.put_figure(connection, new.name, report, new.request.changed())

    def unpinned(self, request: Request) -> Request:
        """The request without its collections, so that later imports count. Bundled runs that it left out stay out."""
        wider = replace(request, collection=())
        with self._workspace.scope(request) as scope:
            adds_bundled = has_bundled_runs(replace(scope, request=wider)) and not has_bundled_runs(scope)
        return replace(wider, own_runs=adds_bundled)

    def saved_figure(self, name: str) -> SavedFigure:
        return find_saved(self.saved_figures(), name)

    def warnings(self, name: str) -> list[str]:
        """A sentence for each model, collection or other name that this saved figure selects and that has no runs."""
        return missing_warnings(self._workspace, self.saved_figure(name))

    def saved_figures(self) -> list[SavedFigure]:
        with self._workspace.ready().read() as connection:
            return all_saved(connection)

    def saved(self) -> pd.DataFrame:
        rows = [(each.name, each.report, each.request.flags()) for each in self.saved_figures()]
        return pd.DataFrame(rows, columns=["name", "report", "options"])

    def forget(self, name: str) -> None:
        with self._workspace.ready().write() as connection:
            publishing.forget_figure(connection, find_saved(all_saved(connection), name).name)

    def remake(
        self, folder: PathLike, names: str | Sequence[str] = (), format: str = "pdf", *, yes: bool = False
    ) -> WrittenFiles:
        """Draws saved figures from today's runs, with their data and captions. `notes` lists what is amiss."""
        if format not in FILE_TYPES:
            raise UsageError(f"A figure cannot be saved as {format!r}. Choose from: {', '.join(FILE_TYPES)}.")
        target, known = OutputFolder(Path(folder), "figures"), self.saved_figures()
        if not known:
            raise UsageError("No figure is saved. Save one with `atlas figure REPORT --save NAME`.")
        files, notes = {}, []
        for saved in [find_saved(known, name) for name in _as_list(names)] or known:
            notes += missing_warnings(self._workspace, saved)
            try:
                result = self._result(saved)
                spec = report_named(saved.report).canvas(result, saved.request).spec()
            except UsageError as error:
                notes.append(f"{saved.name} was not made, and any older file of it stays: {error}")
                continue
            files[f"{saved.stem}.{format}"] = figure_bytes(spec, format)
            files[f"{saved.stem}.csv"] = file_content(result.data, "csv")
            files[f"{saved.stem}.caption.txt"] = f"{result.caption(saved.request)}\n".encode()
        return target.write(files, self._workspace.output(yes), prune=False, notes=notes)

    def excerpt(
        self,
        run: str | Run,
        steps: str | int | tuple[int, int] | None = None,
        *,
        format: str = "latex",
        labeller: str | Sequence[str] = (),
        taxonomy: str = "",
        limit: int = 300,
    ) -> str:
        """`steps` is 4, "4-7" or (4, 7). Each text is cut to `limit` characters, unless that is 0."""
        if format not in FORMATS:
            raise UsageError(f"An excerpt has no format {format!r}. Choose from: {', '.join(FORMATS)}.")
        if limit < 0:
            raise UsageError(f"--limit cannot be {limit}. Give a number of characters, or 0 for all.")
        run = self._workspace.run(run) if isinstance(run, str) else run
        with self._workspace.scope() as scope:
            if taxonomy:
                taxonomy_named(scope, taxonomy)
            taxonomies, known = browse.taxonomies(scope), browse.labellers(scope)
        present = list(dict.fromkeys([*(c.labeller for c in run.checks), *(label.labeller for label in run.labels)]))
        if absent := [name for name in _as_list(labeller) if name not in present]:
            raise UsageError(f"{absent[0]!r} has not checked this run. These have: {', '.join(present) or 'none'}.")
        names = _as_list(labeller) or [name for name in present if name != "outcome-only"]
        labellers = [known.get(name, Labeller(name, "other")) for name in names]
        return FORMATS[format](build_excerpt(run, chosen_steps(run, steps), labellers, taxonomy, taxonomies, limit))

    def build_bundle(
        self,
        *,
        reports: str | Sequence[str] = (),
        runs_only: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Bundle:
        """Builds it in memory. `reports` limits it to these; `runs_only` leaves out published and coverage figures."""
        return assemble_bundle(collect_contents(self._workspace, options, _as_list(reports), runs_only, progress))

    def bundle(self, folder: PathLike, *, yes: bool = False, **options: Any) -> WrittenFiles:
        """Writes what `build_bundle` makes. It replaces the unedited files of an earlier bundle."""
        target = OutputFolder(Path(folder), "bundle")
        target.check_free(FIXED_FILES)  # before the long work
        made = self.build_bundle(**options)
        return target.write(made.files, self._workspace.output(yes), prune=True, notes=made.notes)
