"""`Atlas.publishing`: saved figures, excerpts of runs, and the bundle for a paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.figures.export import FILE_TYPES, chart_bytes
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.publishing.bundle import ALWAYS, Bundle, bundled
from atlas_core.publishing.contents import gather
from atlas_core.publishing.excerpt import chosen_steps, excerpt_of
from atlas_core.publishing.excerpt_formats import FORMATS
from atlas_core.publishing.folder import Folder, Written
from atlas_core.publishing.saved import Saved as Saved
from atlas_core.publishing.saved import all_saved, check_name, named
from atlas_core.records import Labeller, Run
from atlas_core.reports import Result, report_named
from atlas_core.reports.formats import file_content
from atlas_core.scoring import browse
from atlas_core.scoring.lookup import taxonomy_named
from atlas_core.store import publishing
from atlas_core.taxonomy import DEFAULT_TAXONOMY


def _several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Publishing:
    """`**options` are the fields of `Request`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _result(self, saved: Saved) -> Result:
        with self._workspace.scope(saved.request) as scope:
            return report_named(saved.report).run(scope)

    def save(self, name: str, report: str, **options: Any) -> None:
        """Keeps a report and its options under a name, in place of any figure of that name."""
        self._workspace.database.check_writable()
        new = Saved(name.strip(), report, report_named(report).request(options, figure=True))
        check_name(new, self.saved_figures())
        report_named(report).canvas(self._result(new), new.request)  # so that nothing is kept that cannot be drawn
        with self._workspace.ready().write() as connection:
            publishing.put_figure(connection, new.name, report, new.request.changed())

    def saved_figures(self) -> list[Saved]:
        with self._workspace.ready().read() as connection:
            return all_saved(connection)

    def saved(self) -> pd.DataFrame:
        rows = [(each.name, each.report, each.request.flags()) for each in self.saved_figures()]
        return pd.DataFrame(rows, columns=["name", "report", "options"])

    def forget(self, name: str) -> None:
        with self._workspace.ready().write() as connection:
            publishing.forget_figure(connection, named(all_saved(connection), name).name)

    def remake(self, folder: PathLike, names: str | Sequence[str] = (), format: str = "pdf") -> Written:
        """Draws saved figures from today's runs, with their data and captions. `notes` names any that cannot be."""
        if format not in FILE_TYPES:
            raise UsageError(f"A figure cannot be saved as {format!r}. Choose from: {', '.join(FILE_TYPES)}.")
        target, known = Folder(Path(folder), "figures"), self.saved_figures()
        if not known:
            raise UsageError("No figure is saved. Save one with `atlas figure REPORT --save NAME`.")
        files, notes = {}, []
        for saved in [named(known, name) for name in _several(names)] or known:
            try:
                result = self._result(saved)
                chart = report_named(saved.report).chart(result, saved.request)
            except UsageError as error:
                notes.append(f"{saved.name} was not made, and any older file of it stays: {error}")
                continue
            files[f"{saved.stem}.{format}"] = chart_bytes(chart, format)
            files[f"{saved.stem}.csv"] = file_content(result.data, "csv")
            files[f"{saved.stem}.caption.txt"] = f"{result.caption(saved.request)}\n".encode()
        return target.write(files, prune=False, notes=notes)

    def excerpt(
        self,
        run: str | Run,
        steps: str | int | tuple[int, int] | None = None,
        *,
        format: str = "latex",
        labeller: str | Sequence[str] = (),
        taxonomy: str = DEFAULT_TAXONOMY,
        limit: int = 300,
    ) -> str:
        """`steps` is 4, "4-7" or (4, 7). Each text is cut to `limit` characters, unless that is 0."""
        if format not in FORMATS:
            raise UsageError(f"An excerpt has no format {format!r}. Choose from: {', '.join(FORMATS)}.")
        if limit < 0:
            raise UsageError(f"--limit cannot be {limit}. Give a number of characters, or 0 for all.")
        run = self._workspace.run(run) if isinstance(run, str) else run
        with self._workspace.scope() as scope:
            taxonomy_named(scope, taxonomy)
            taxonomies, known = browse.taxonomies(scope), browse.labellers(scope)
        present = list(dict.fromkeys([*(c.labeller for c in run.checks), *(label.labeller for label in run.labels)]))
        if absent := [name for name in _several(labeller) if name not in present]:
            raise UsageError(f"{absent[0]!r} has not checked this run. These have: {', '.join(present) or 'none'}.")
        names = _several(labeller) or [name for name in present if name != "outcome-only"]
        labellers = [known.get(name, Labeller(name, "other")) for name in names]
        return FORMATS[format](excerpt_of(run, chosen_steps(run, steps), labellers, taxonomy, taxonomies, limit))

    def build_bundle(
        self,
        *,
        reports: str | Sequence[str] = (),
        runs_only: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Bundle:
        """In memory. `reports` narrows it to these; `runs_only` leaves out published and coverage figures."""
        return bundled(gather(self._workspace, options, _several(reports), runs_only, progress))

    def bundle(self, folder: PathLike, **options: Any) -> Written:
        """Writes what `build_bundle` makes. Of an earlier bundle there, it replaces what nobody has edited."""
        target = Folder(Path(folder), "bundle")
        target.check_free(ALWAYS)  # before the long work
        made = self.build_bundle(**options)
        return target.write(made.files, prune=True, notes=made.notes)
