"""Lets an import be undone, and keeps it from renaming stored runs unasked."""

import copy
import os
from collections.abc import Callable, Collection, Sequence

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.files.archives import valid_unicode
from atlas_core.ingest.procedure_checks import MistakenProcedure
from atlas_core.ingest.progress import no_progress
from atlas_core.ingest.relabelling import follow_passing_patches
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.store import import_undo
from atlas_core.store.import_journal import JournalledDatabase, forget_imports
from atlas_core.store.import_undo import LastImport
from atlas_core.store.renamed_runs import describe_renames
from atlas_core.store.run_rows import delete_unused_texts
from atlas_core.text import counted


def _title(paths: Sequence[PathLike]) -> str:
    """Without folders, which are nobody else's business."""
    names = [valid_unicode(os.path.basename(os.path.abspath(path))) for path in paths[:3]]
    return ", ".join(names) + (f" and {len(paths) - 3:,} more" if paths[3:] else "")


def undoable(
    workspace: Workspace,
    paths: Sequence[PathLike],
    flags: Collection[str],
    yes: bool,
    run_import: Callable[[Workspace], ImportSummary],
) -> ImportSummary:
    """Calls `run_import` with a workspace that records its writes. `paths` only name the import.

    `flags` are the fields of a run that the user named. Without `yes`, an import that would rename a stored run
    raises ConfirmationNeeded, and leaves nothing changed.
    """
    recording = copy.copy(workspace)
    recording.database = journal = JournalledDatabase(workspace.database, _title(paths), flags, may_rename=yes)
    try:
        summary = run_import(recording)
    except MistakenProcedure:  # only the imported runs could show it
        if journal.changed_data:
            with workspace.ready().write() as connection:
                import_undo.undo(connection, journal.import_id)
        raise
    if journal.renamed:
        runs, which = counted(journal.renamed.total(), "stored run"), describe_renames(journal.renamed)
        if journal.refused:
            if journal.changed_data:  # before it came to those runs
                with workspace.ready().write() as connection:
                    import_undo.undo(connection, journal.import_id)
            raise ConfirmationNeeded(f"This import would rename {runs}. {which}.")
        summary.lines.append(f"Renamed {runs}. {which}.")
    summary.import_id = journal.import_id if journal.changed_data else None
    if summary.masked_stored and summary.secrets:
        with workspace.ready().rewrite() as connection:
            forget_imports(connection)
            delete_unused_texts(connection)
        summary.import_id = None
        summary.lines.append(
            "Erased the secrets that stored runs had kept. The imports so far can no longer be undone."
        )
    return summary


def last_import(workspace: Workspace) -> LastImport | None:
    if not workspace.database.exists():
        return None
    with workspace.ready().read() as connection:
        return import_undo.last_import(connection)


def undo_import(workspace: Workspace, yes: bool, shown: LastImport | None) -> LastImport:
    workspace.database.check_writable()
    last = last_import(workspace)
    if last is None:
        raise UsageError("There is no import to undo. To take out older runs, remove their collection.")
    if not yes:
        raise ConfirmationNeeded(last.consequence)
    with workspace.ready().rewrite() as connection:
        if import_undo.last_import(connection) != (shown or last):
            raise UsageError("Runs were imported, reviewed or judged meanwhile, so nothing was undone. Ask again.")
        import_undo.undo(connection, last.import_id)
    follow_passing_patches(workspace)
    workspace.apply_kept_searches(no_progress)
    return last
