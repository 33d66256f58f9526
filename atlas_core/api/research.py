"""`Atlas.research`: the artifact folders and analyses of research runs."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from atlas_core.errors import InputError, UsageError
from atlas_core.importers.arft import layout
from atlas_core.importers.arft.trajectory import FoundFolder
from atlas_core.importers.base import Reading
from atlas_core.importers.research.artifacts import Artifacts, open_artifacts
from atlas_core.importers.research.results.tracing import trace_numbers
from atlas_core.ingest.finding import files_in, find_inputs, is_packed
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.pipeline import read_file
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.store import catalogue, research
from atlas_core.store.identity import in_stored_order
from atlas_core.store.run_rows import delete_runs, insert_runs, load_runs
from atlas_core.text import one_line

_MOST_LISTED = 40


def _run_folders(root: Path) -> dict[str, Path]:
    """The research runs under `root` that are plain folders, by fingerprint."""
    found: dict[str, Path] = {}
    for source in find_inputs([root]):
        for file in files_in(source) if source.is_run_folder or is_packed(source.name) else ():
            with suppress(InputError):  # what cannot be imported is no stored run
                if file.is_run_folder and isinstance(reading := read_file(file, ImportOptions()), Reading):
                    found |= {x.fingerprint: x.path for x in reading.attachments if isinstance(x, FoundFolder)}
    return found


class Research:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def folders(self) -> dict[str, Path]:
        """The folder that a judge may open, by run id."""
        with self._workspace.ready().read() as connection:
            return {run_id: link.path for run_id, link in research.stored_links(connection).items()}

    def link(self, folder: PathLike, run_id: str | None = None) -> dict[str, Path]:
        """Links `folder` to one run. Without `run_id`, finds the stored runs' folders in a folder or an archive."""
        self._workspace.database.check_writable()
        root = Path(folder).expanduser().resolve()
        if not (root.is_dir() or (root.is_file() and is_packed(root.name))):
            raise UsageError(f"{folder} is not a folder or an archive. Check the path.")
        found = self._of_run(root, run_id) if run_id else self._under(root)
        linked = {}
        for key, (name, path) in found.items():
            if (artifacts := open_artifacts(path)).files:
                self._link(key, artifacts)
                linked[name] = path
        if not linked:
            raise UsageError(f"{root} holds no file of a stored run. Check the path.")
        return linked

    def forget_lost(self) -> list[str]:
        """Drops the folders that have gone or changed, and gives their runs' ids. Labels and analyses stay."""
        with self._workspace.ready().read() as connection:
            links = research.stored_links(connection)
        lost = [run_id for run_id, link in links.items() if open_artifacts(link.path).files_digest != link.files_digest]
        with self._workspace.ready().write() as connection:
            research.remove_links(connection, lost)
        return lost

    def _of_run(self, root: Path, run_id: str) -> dict[int, tuple[str, Path]]:
        with self._workspace.ready().read() as connection:
            return {catalogue.run_key(connection, run_id): (run_id, root)}

    def _under(self, root: Path) -> dict[int, tuple[str, Path]]:
        with self._workspace.ready().read() as connection:
            rows = research.research_runs(connection)
        found, plain = {}, _run_folders(root)
        for row in (row for row in rows if row["fingerprint"] in plain):
            found[row["run_key"]] = (row["run_id"], plain[row["fingerprint"]])
        for row in (row for row in rows if layout.is_plain_name(row["sweep"])):
            sweep = root if root.name == row["sweep"] else root / row["sweep"]
            if not sweep.is_symlink() and (path := layout.artifact_folder(sweep, row["stem"] or "")):
                found[row["run_key"]] = (row["run_id"], path)
        if not found:
            raise UsageError(
                f"{root} holds no stored run's folder, nor its <model>__<suite>/{layout.ARTIFACTS}/<task>. "
                "Name the folder above those, or give one run's folder with --run."
            )
        return found

    def _link(self, key: int, artifacts: Artifacts) -> None:
        run = self._workspace.load([key])[key]
        facts, options = run.research, ImportOptions.of(self._workspace, {})
        facts = facts and replace(facts, numbers=trace_numbers(facts.report, run, artifacts))
        with self._workspace.ready().write() as connection:
            research.put_links(connection, {key: research.Link(artifacts.root, artifacts.files_digest)})
            if facts:
                # Read again, so that a label saved meanwhile is not overwritten.
                run = options.label(replace(load_runs(connection, [key])[key], research=facts))
                delete_runs(connection, [key])
                insert_runs(connection, {key: in_stored_order(run)})
                catalogue.put_labellers(connection, options.labellers)

    def analyses(self, run_id: str) -> dict[str, str]:
        """The run's analysis.md, by labeller."""
        with self._workspace.ready().read() as connection:
            return research.stored_analyses(connection, run_id)

    def _analysed_run(self, name: str | None) -> str:
        """The id of the one analysed run that has this id or task. Any will do without a name."""
        with self._workspace.ready().read() as connection:
            runs = research.analysed_runs(connection)
        named = [run for run in runs if run["run_id"] == name] or [run for run in runs if run["task_id"] == name]
        if len(choices := named or runs) == 1 and (named or name is None):
            return str(choices[0]["run_id"])
        lead = f"No run or task named {name!r} has an analysis. " if name is not None and not named else ""
        if not runs:
            raise UsageError("No run has an analysis. `atlas judge research` writes them.")
        lines = [one_line(f"{run['run_id']}  {run['task_id']}  {run['model']}") for run in choices[:_MOST_LISTED]]
        lines += [f"and {len(choices) - _MOST_LISTED:,} more"] if choices[_MOST_LISTED:] else []
        raise UsageError("\n  ".join([f"{lead}Name one of these runs:", *lines]))

    def analysis(self, run_id: str | None = None, labeller: str | None = None) -> str:
        """`run_id` may also be a task with one analysed run, or None if only one run has an analysis."""
        stored = self.analyses(self._analysed_run(run_id))
        if labeller is None and len(stored) == 1:
            (labeller,) = stored
        if labeller not in stored:
            raise UsageError(f"Choose one of this run's analyses with --labeller: {', '.join(stored)}.")
        return stored[labeller]

    def save_analysis(
        self, run_id: str | None, path: PathLike, labeller: str | None = None, *, yes: bool = False
    ) -> None:
        with self._workspace.output(yes) as output:
            output.write(path, self.analysis(run_id, labeller).encode())
