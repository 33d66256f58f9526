"""The Atlas class: everything that the pages and the command line can do.

Its parts are imported where they are used, so that a query never waits for the importers, nor an import for the
figures. tests/cli/test_loading.py says what each command may load.
"""

from __future__ import annotations

import gzip
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.files.output import is_stream
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.paths import path_list
from atlas_core.procedure import Procedure, draft_procedure
from atlas_core.records import Run
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.store import catalogue, input_files
from atlas_core.store.database import is_damage
from atlas_core.store.import_undo import LastImport as LastImport
from atlas_core.store.rows import frame, select
from atlas_core.taxonomy import Taxonomy, load_taxonomy

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

    from atlas_core.api.background import Background
    from atlas_core.api.browse import Browse
    from atlas_core.api.coverage import Coverage
    from atlas_core.api.discovery import Discovery
    from atlas_core.api.judges import Judges
    from atlas_core.api.library import Library
    from atlas_core.api.procedure_trial import ProcedureTrial
    from atlas_core.api.publishing import Publishing
    from atlas_core.api.questions import Questions
    from atlas_core.api.research import Research
    from atlas_core.api.review import Review
    from atlas_core.api.search import Search
    from atlas_core.api.tables import Tables
    from atlas_core.ingest.finding import Paths
    from atlas_core.ingest.summary import ImportSummary
    from atlas_core.ingest.uploads import Upload
    from atlas_core.reports.base import Report, Result
    from atlas_core.scoring.scope import Scope
    from atlas_core.store.read_session import ReadSession


_RUN_SELECTION = (*RUN_FILTERS, "failure_mode", "shared_tasks", "include_flawed")


def _report(name: str) -> Report:
    from atlas_core.reports.registry import report_named

    return report_named(name)


def _store_procedures(
    workspace: Workspace, added: Sequence[Procedure], removed: Sequence[str] = (), bundled: bool = True
) -> None:
    with workspace.ready(bundled).write() as connection:
        for name in removed:
            if not catalogue.remove_procedure(connection, name):
                own = ", ".join(p.name for p in catalogue.stored_procedures(connection)) or "none"
                raise UsageError(f"You have no procedure {name!r}. Yours are: {own}.")
        for procedure in added:
            catalogue.put_procedure(connection, procedure)


@dataclass(frozen=True)
class FigureFile:
    caption: str
    height_inches: float


class Atlas:
    """One database. It is created on first use: by an import with only your runs, else with the bundled ones.

    `**options` are the fields of `Request`: filters such as `benchmark="tau-bench"`, and report options.
    """

    def __init__(
        self, path: PathLike | None = None, *, read_only: bool | None = None, plugins: PathLike | Paths | None = None
    ) -> None:
        """With `read_only`, or else ATLAS_READ_ONLY=1, nothing is written, downloaded, sent or read from files.

        `plugins`, or else ATLAS_PLUGINS, names Python files with your own formats and rules.
        """
        if plugins is None:
            plugins = filter(None, os.environ.get("ATLAS_PLUGINS", "").split(os.pathsep))
        self.workspace = Workspace(path, read_only, path_list(plugins))
        self.database = self.workspace.database

    @cached_property
    def background(self) -> Background:
        from atlas_core.api.background import Background

        return Background(self.workspace)

    @cached_property
    def browse(self) -> Browse:
        from atlas_core.api.browse import Browse

        return Browse(self.workspace)

    @cached_property
    def coverage(self) -> Coverage:
        from atlas_core.api.coverage import Coverage

        return Coverage(self.workspace.ready)

    @cached_property
    def judges(self) -> Judges:
        from atlas_core.api.judges import Judges

        return Judges(self.workspace)

    @cached_property
    def questions(self) -> Questions:
        from atlas_core.api.questions import Questions

        return Questions(self.workspace)

    @cached_property
    def discovery(self) -> Discovery:
        from atlas_core.api.discovery import Discovery

        return Discovery(self.workspace)

    @cached_property
    def research(self) -> Research:
        from atlas_core.api.research import Research

        return Research(self.workspace)

    @cached_property
    def review(self) -> Review:
        from atlas_core.api.review import Review

        return Review(self.workspace)

    @cached_property
    def tables(self) -> Tables:
        from atlas_core.api.tables import Tables

        return Tables(self.workspace)

    @cached_property
    def library(self) -> Library:
        from atlas_core.api.library import Library

        return Library(self.workspace)

    @cached_property
    def search(self) -> Search:
        from atlas_core.api.search import Search

        return Search(self.workspace)

    @cached_property
    def publishing(self) -> Publishing:
        from atlas_core.api.publishing import Publishing

        return Publishing(self.workspace)

    @property
    def path(self) -> Path:
        return self.database.path

    @property
    def read_only(self) -> bool:
        return self.database.read_only

    def read_session(self) -> AbstractContextManager[ReadSession]:
        """The reads inside it see one revision and share a query cache. Other writers wait for it, 20 s at most."""
        return self.database.read_session()

    @contextmanager
    def scope(self, request: Request | None = None) -> Iterator[Scope]:
        """For the functions in `atlas_core.scoring`. Keep it short: writers wait for it."""
        from atlas_core.scoring.defaults import with_taxonomy

        with self.workspace.scope(request) as scope:
            yield with_taxonomy(scope)

    def revision(self) -> str:
        """Changes with every write."""
        with self.workspace.ready().read() as connection:
            return catalogue.revision(connection)

    def import_runs(
        self,
        paths: PathLike | Paths,
        *,
        procedure: PathLike | Paths = (),
        workers: int | None = None,
        scheduler: str | None = None,
        relative_to: PathLike | None = None,
        progress: Progress = no_progress,
        yes: bool = False,
        **options: Any,
    ) -> ImportSummary:
        """Imports and labels files, folders and archives. Bad files are listed in `refused`, not raised.

        `options` are the flags of `atlas import`: `format`, `encoding`, `collection`, `model`, `agent`, `benchmark`,
        `suite`, `layout`, `score`, `threshold`, `keep_secrets`, and those for tables. A wrong one stores nothing.
        `relative_to` is for copies in a temporary folder: sources are stored without it.
        An import that would rename stored runs raises ConfirmationNeeded, unless `yes`.
        """
        from atlas_core.ingest import undoing
        from atlas_core.ingest.options import ImportOptions
        from atlas_core.ingest.pipeline import import_paths
        from atlas_core.ingest.procedure_checks import check_names, checked_procedure, kept_mistakes
        from atlas_core.ingest.relabelling import follow_passing_patches, follow_procedures
        from atlas_core.ingest.workers import Workers

        self.database.check_writable()
        checked, pool = ImportOptions.of(self.workspace, options), Workers(workers, scheduler)
        inputs, procedure_files = path_list(paths), path_list(procedure)
        procedures = [checked_procedure(path) for path in procedure_files]

        def run(workspace: Workspace) -> ImportSummary:
            if procedures:
                _store_procedures(workspace, procedures, bundled=False)
                workspace.record_inputs(procedure_files)
                follow_procedures(workspace, [each.name for each in procedures if each not in checked.procedures])
            chosen = replace(checked, procedures=workspace.own_procedures()) if procedures else checked
            summary = import_paths(workspace, inputs, chosen, pool, progress, relative_to)
            for each, file in zip(procedures, procedure_files, strict=True):
                summary.lines += check_names(workspace, each, file)
            summary.lines += kept_mistakes(workspace, procedures)
            follow_passing_patches(workspace)
            return summary

        named = sorted(Path(relative_to).iterdir()) if relative_to and inputs == [Path(relative_to)] else inputs
        return undoing.undoable(self.workspace, named, [*checked.names, *checked.layout.fields], yes, run)

    def last_import(self) -> LastImport | None:
        """The import that `undo_import` would undo, and what would go with it."""
        from atlas_core.ingest import undoing

        return undoing.last_import(self.workspace)

    def undo_import(self, *, yes: bool = False, shown: LastImport | None = None) -> LastImport:
        """Puts back what was stored before the last import. Later work on runs that stay is kept.

        Without `yes` it raises ConfirmationNeeded, which says what would go. With `shown`, the value of `last_import`
        that the user agreed to, it refuses to take anything else.
        """
        from atlas_core.ingest import undoing

        return undoing.undo_import(self.workspace, yes, shown)

    def import_uploads(self, files: Sequence[Upload], **options: Any) -> ImportSummary:
        """Like `import_runs`, for files in memory. Each is a name and its bytes."""
        from atlas_core.ingest.uploads import uploaded

        self.database.check_writable()
        with uploaded(files) as (folder, target):
            return self.import_runs(target, relative_to=folder, **options)

    def fetch(self, name: str, *, mirror: str | None = None, progress: Progress = no_progress) -> ImportSummary:
        """Downloads the transcripts of the bundled measurements under `name`."""
        from atlas_core.ingest.fetch import fetch

        self.database.check_writable()
        return fetch(self.workspace, name, mirror, progress)

    def runs(self, **options: Any) -> Iterator[Run]:
        Request.checked("runs", _RUN_SELECTION, options)
        return self.workspace.runs(options)

    def run(self, run_id: str) -> Run:
        return self.workspace.run(run_id)

    def label(
        self,
        *,
        procedure: PathLike | Paths = (),
        forget_procedure: str | Sequence[str] = (),
        progress: Progress = no_progress,
        workers: int | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> dict[str, int]:
        """Applies today's rules, procedures and plugins to stored runs. Other labellers' labels stay.

        Returns how many runs are `changed`, `unchanged` and `without_transcript`.
        """
        from atlas_core.ingest.options import ImportOptions
        from atlas_core.ingest.procedure_checks import check_names, checked_procedure
        from atlas_core.ingest.relabelling import relabel
        from atlas_core.ingest.workers import Workers

        self.database.check_writable()
        Request.checked("label", _RUN_SELECTION, options)
        checked, pool = ImportOptions.of(self.workspace, {}), Workers(workers, scheduler)
        added = [checked_procedure(path) for path in path_list(procedure)]
        for each, file in zip(added, path_list(procedure), strict=True):
            check_names(self.workspace, each, file)
        removed = [forget_procedure] if isinstance(forget_procedure, str) else forget_procedure
        if added or removed:
            _store_procedures(self.workspace, added, removed)
            self.workspace.record_inputs(path_list(procedure))
            checked = replace(checked, procedures=self.workspace.own_procedures())
        batches = self.workspace.key_batches(options)
        counts = relabel(self.workspace, batches, checked, pool, progress)
        if counts["without_transcript"]:
            from atlas_core.ingest.bundled import relabel_bundled

            relabel_bundled(self.workspace, {key for keys in batches for key in keys})
        return counts

    def check_selection(self, **options: Any) -> None:
        """Raises UsageError, naming the filter to blame, if there would be no run to export."""
        self.workspace.check_selection(replace(Request.checked("export", _RUN_SELECTION, options), include_flawed=True))

    def export_lines(self, *, keep_secrets: bool = False, **options: Any) -> Iterator[bytes]:
        from atlas_core.importers.atlas_jsonl import encode_lines
        from atlas_core.importers.masking import masked
        from atlas_core.scoring import browse, selection
        from atlas_core.store.extras.reading import read_extras
        from atlas_core.store.search.kept import without_searches

        request = Request.checked("export", _RUN_SELECTION, options)
        with self.scope(replace(request, include_flawed=True)) as scope:
            selection.check_selection(scope)
            header, extras = read_extras(scope.connection, browse.run_keys(scope))
        if not keep_secrets:  # notes and reasons are stored as they were typed
            header, extras = masked(header), {run_id: masked(each) for run_id, each in extras.items()}
        return encode_lines(map(without_searches, self.workspace.exported_runs(options, keep_secrets)), header, extras)

    def export(self, path: PathLike, *, yes: bool = False, **options: Any) -> int:
        """Writes runs as JSON Lines (gzipped if the name ends in .gz), and returns how many."""
        lines = self.export_lines(**options)
        with (
            self.workspace.output(yes) as output,
            output.open(path) as file,
            gzip.GzipFile("", "wb", fileobj=file, mtime=0) if Path(path).suffix == ".gz" else nullcontext(file) as out,
        ):
            return sum(bool(out.write(line)) for line in lines) - 1

    def export_atif(self, folder: PathLike, *, yes: bool = False, keep_secrets: bool = False, **options: Any) -> int:
        """Writes each run as a Harbor trial, with its reward, and returns how many. Labels stay behind."""
        from atlas_core.importers.general.atif_export import write_trials

        self.check_selection(**options)
        runs = self.workspace.exported_runs(options, keep_secrets)
        with self.workspace.output(yes) as output:
            written = write_trials((run for run in runs if run.messages), Path(folder), output)
        if not written:
            raise UsageError("No selected run has a transcript. `atlas fetch` brings the bundled runs'.")
        return written

    def result(self, name: str, request: Request) -> Result:
        report = _report(name)
        with self.workspace.scope(request) as scope:
            return report.run(scope)

    def report(self, name: str, **options: Any) -> pd.DataFrame:
        return self.result(name, _report(name).request(options)).data.reset_index(drop=True)

    def figure(self, name: str, **options: Any) -> alt.LayerChart:
        from atlas_core.figures.altair_chart import altair_chart

        request = _report(name).request(options, figure=True)
        return altair_chart(_report(name).canvas(self.result(name, request), request))

    def caption(self, name: str, **options: Any) -> str:
        request = _report(name).request(options, figure=True)
        return self.result(name, request).caption(request)

    def save_figure(self, name: str, path: PathLike, *, yes: bool = False, **options: Any) -> FigureFile:
        """As PDF, SVG or 300 dpi PNG, by the ending of `path`."""
        from atlas_core.figures.export import figure_bytes
        from atlas_core.figures.theme import POINTS_PER_INCH

        request = _report(name).request(options, figure=True)
        result = self.result(name, request)
        if result.data.empty and request.filters_runs:
            self.workspace.check_selection(request)
        file_type = Path(path).suffix.lower().removeprefix(".") or ("pdf" if is_stream(path) else "")
        spec = _report(name).canvas(result, request).spec()
        with self.workspace.output(yes) as output, output.open(path) as out:
            out.write(figure_bytes(spec, file_type))
        return FigureFile(result.caption(request), spec["height"] / POINTS_PER_INCH)

    def sql(self, query: str) -> pd.DataFrame:
        """Runs a query on a read-only connection."""
        with self.workspace.ready().read(users_sql=True) as connection:
            try:
                return frame(connection, query)
            except duckdb.Error as error:
                if is_damage(error) or isinstance(error, duckdb.OutOfMemoryException):
                    raise
                raise UsageError(f"{error}\nThe connection only reads; docs/database.md lists the views.") from None

    def add_taxonomy(self, path: PathLike, content: bytes | None = None, *, replace: bool = True) -> Taxonomy:
        """With `content`, such as an upload's, `path` is only a name. Without `replace`, it never rewords one."""
        from atlas_core.ingest.uploads import load_file

        self.database.check_writable()
        taxonomy = load_file(load_taxonomy, path, content)
        with self.workspace.ready().write() as connection:
            catalogue.replace_taxonomy(connection, taxonomy, str(path), replace)
            input_files.record(connection, [path] if content is None else [])
        return taxonomy

    def add_procedure(self, path: PathLike, content: bytes | None = None, *, replace: bool = True) -> Procedure:
        """Keeps a procedure for later imports, and applies it to the stored runs that it fits."""
        from atlas_core.ingest.procedure_checks import check_names, checked_procedure
        from atlas_core.ingest.relabelling import follow_procedures
        from atlas_core.ingest.uploads import load_file

        self.database.check_writable()
        procedure = load_file(checked_procedure, path, content)
        check_names(self.workspace, procedure, path)
        stored = [each for each in self.workspace.own_procedures() if each.name == procedure.name]
        if not replace and stored not in ([], [procedure]):
            raise ConfirmationNeeded(f"This would replace your procedure {procedure.name}, which differs.")
        _store_procedures(self.workspace, [procedure])
        follow_procedures(self.workspace, [procedure.name])
        self.workspace.record_inputs([path] if content is None else [])
        return procedure

    def remove_procedure(self, name: str) -> None:
        from atlas_core.ingest.relabelling import follow_procedures

        _store_procedures(self.workspace, [], [name])
        follow_procedures(self.workspace, [name])

    def try_procedure(self, path: PathLike, content: bytes | None = None, **options: Any) -> ProcedureTrial:
        """What a procedure file would find in the selected runs that it fits. Nothing is kept."""
        from atlas_core.api.procedure_trial import try_procedure

        Request.checked("procedure", _RUN_SELECTION, options)
        return try_procedure(self.workspace, Path(path), content, options)

    def draft_procedure(self, **options: Any) -> str:
        """A procedure file to correct by hand, from the tools that the selected runs call."""
        from atlas_core.scoring import browse, selection

        request = Request.checked("procedure", _RUN_SELECTION, options)
        with self.scope(request) as scope:
            selection.check_selection(scope)
            tools = browse.tools_called(scope)
        if tools.empty:
            raise UsageError("The selected runs call no tools. `atlas report outcomes` lists what is stored.")
        places = sorted(set(tools.place))
        return draft_procedure(places[0].replace("/", "-"), places, tools.groupby("tool").calls.sum().to_dict())

    def mark_flawed(self, benchmark: str, suite: str, task_id: str, reason: str = "") -> None:
        """Leaves a task's runs out of every report, and names it in every caption."""
        task = (benchmark, suite, str(task_id))
        with self.workspace.ready().write() as connection:
            if not select(connection, "FROM runs WHERE (benchmark, suite, task_id) = (?, ?, ?) LIMIT 1", task):
                raise UsageError(f"No run is of task {task_id!r} in {benchmark} {suite}. Check the three names.")
            catalogue.set_flawed(connection, task, reason)

    def unmark_flawed(self, benchmark: str, suite: str, task_id: str) -> None:
        with self.workspace.ready().write() as connection:
            catalogue.set_flawed(connection, (benchmark, suite, str(task_id)), None)
