"""Checks a user's procedure, by itself and against the stored runs that it would apply to."""

import random
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from atlas_core.errors import InputError
from atlas_core.ingest.workspace import Workspace, in_batches
from atlas_core.labellers.clauses.names import mistakes
from atlas_core.labellers.clauses.spelling import Spelling
from atlas_core.labellers.steps import derive_steps, parse_actions
from atlas_core.labellers.view import RunView
from atlas_core.procedure import Procedure, load_procedure, procedure_at
from atlas_core.records import Run
from atlas_core.store import catalogue

# Runs to read. A name that looks wrong gets more of them, in case it is only rare.
_ENOUGH, _MOST = 200, 2000


class MistakenProcedure(InputError):
    def __init__(self, file: object, found: Sequence[str]) -> None:
        more = f"\n  and {len(found) - 10} more." if found[10:] else ""
        super().__init__(f"{file}: " + "\n  ".join(found[:10]) + more)


def checked_procedure(path: Path) -> Procedure:
    procedure = load_procedure(path)
    if found := list(mistakes(procedure)):
        raise MistakenProcedure(path, found)
    return procedure


def fitting_keys(workspace: Workspace, procedure: Procedure) -> list[int]:
    """The runs with a transcript that would get the procedure if it were kept."""
    if not workspace.database.exists():
        return []
    own = workspace.own_procedures()
    if procedure not in own:
        own = [procedure, *(each for each in own if each.name != procedure.name)]
    with workspace.ready().read() as connection:
        groups = catalogue.runs_by_procedure(connection)
    return sorted(key for name, suite, _, keys in groups if procedure_at(name, suite, own) == procedure for key in keys)


def views(workspace: Workspace, procedure: Procedure, keys: list[int]) -> Iterator[tuple[Run, RunView]]:
    for batch in in_batches(keys):
        for run in workspace.load(batch).values():
            if run.outcome != "error":
                parsed = parse_actions(run, procedure)
                yield run, RunView(run, procedure, derive_steps(run, procedure, parsed), parsed)


def check_names(workspace: Workspace, procedure: Procedure, file: object) -> list[str]:
    """Raises MistakenProcedure for names that the stored runs contradict. Returns those that they cannot confirm."""
    if not procedure.clauses and not any(tool.at_most for tool in procedure.tools.values()):
        return []
    keys = fitting_keys(workspace, procedure)
    if not keys:
        return [f"{file}: no stored run fits it, so the names in it are not yet checked."]
    random.Random(0).shuffle(keys)
    spelling = Spelling(procedure)
    for part in (keys[:_ENOUGH], keys[_ENOUGH:_MOST]):
        for _, view in views(workspace, procedure, part):
            spelling.add(view)
        wrong, unconfirmed = spelling.findings()
        if not wrong:
            return [f"{file}: not confirmed: {text}" for text in unconfirmed]
    raise MistakenProcedure(file, wrong)


def kept_mistakes(workspace: Workspace, checked: Collection[Procedure]) -> Iterator[str]:
    """For procedures that were kept before their runs came, or that came in an export."""
    for procedure in (each for each in workspace.own_procedures() if each not in checked):
        name = f"Your procedure {procedure.name}"
        try:
            if found := list(mistakes(procedure)):
                raise MistakenProcedure(name, found)
            check_names(workspace, procedure, name)
        except MistakenProcedure as error:
            yield f"{error} Until it is corrected, that check finds nothing."
