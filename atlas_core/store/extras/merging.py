"""Adds an export's extras to a database. What the database holds stays, and a second import adds nothing."""

from collections import defaultdict
from dataclasses import dataclass, field

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.errors import UsageError
from atlas_core.importers.extras import Header, Owner, RunExtras
from atlas_core.procedure import procedure_at
from atlas_core.store import catalogue
from atlas_core.store.extras import EXTRA_TABLES, ExtraTable
from atlas_core.store.extras.reviews import merge_actions, merge_queues
from atlas_core.store.extras.samples import merge_samples, owners_with_other_chances
from atlas_core.store.library_names import runs_by_pair, stored_aliases
from atlas_core.store.review_queues import update_sample
from atlas_core.store.rows import Row, insert, registered, select
from atlas_core.store.search import kept
from atlas_core.store.search.matching import checked_places
from atlas_core.store.search.pattern import patterns
from atlas_core.text import counted


@dataclass
class StoredExport:
    """One file, whose runs have been stored. Runs are named by their keys."""

    headers: list[Header] = field(default_factory=list)
    of_runs: dict[int, RunExtras] = field(default_factory=dict)
    procedures: dict[int, str] = field(default_factory=dict)  # that each transcript was labelled under when exported
    chances: dict[Owner, dict[int, float | None]] = field(default_factory=dict)  # that its random checks state
    sealed: bool = False


@dataclass
class Merged:
    added: list[str] = field(default_factory=list)  # such as "2 procedures"
    notes: list[str] = field(default_factory=list)  # on what changes numbers, and on conflicts
    procedures: list[str] = field(default_factory=list)  # the names of those added

    def count(self, number: int, noun: str, plural: str | None = None) -> None:
        if number:
            self.added.append(counted(number, noun, plural))

    def kept_yours(self, kind: str, name: str) -> None:
        self.notes.append(f"its {kind} {name!r} differs from yours of that name, and yours was kept")


def _merge_flawed(connection: Connection, export: StoredExport, merged: Merged) -> None:
    rows = [{"run_key": key, "reason": x.flawed} for key, x in export.of_runs.items() if x.flawed is not None]
    if not rows:
        return
    with registered(connection, "marked", rows):
        new = select(
            connection,
            """SELECT benchmark, suite, task_id, min(reason) AS reason, count(*) AS runs,
                      count(*) - count(reason) AS others
               FROM stored_runs LEFT JOIN marked USING (run_key)
               ANTI JOIN flawed_tasks USING (benchmark, suite, task_id)
               GROUP BY ALL HAVING count(reason) > 0 ORDER BY ALL""",
        )
    runs, others = (sum(row.pop(name) for row in new) for name in ("runs", "others"))
    insert(connection, "flawed_tasks", new)
    if new:
        beyond = f", {others:,} of them not in this file" if others else ""
        merged.notes.append(
            f"{counted(len(new), 'task is', 'tasks are')} now marked flawed, "
            f"so every report leaves out {counted(runs, 'run')}{beyond}"
        )


def _merge_rows(connection: Connection, table: ExtraTable, rows: list[Row]) -> int:
    """Returns how many rows were added."""
    groups: dict[tuple[object, ...], tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    identity = ("run_key", *table.identity)
    if rows:
        with registered(connection, "given", [{"run_key": row["run_key"]} for row in rows]):
            stored = select(connection, f"FROM {table.name} SEMI JOIN given USING (run_key)")
        for side, of_side in enumerate((stored, rows)):
            for row in of_side:
                groups[tuple(row[name] for name in identity)][side].append(row)
    added = []
    for values, (old, new) in groups.items():
        if not old:
            added += new
        elif table.follows_check and any(row not in old for row in new):
            connection.execute(f"DELETE FROM {table.name} WHERE {' AND '.join(f'{x} = ?' for x in identity)}", values)
            added += new
    insert(connection, table.name, added)
    return len(added)


def _merge_procedures(connection: Connection, header: Header, merged: Merged) -> None:
    """They rank below the database's own, and take none of its runs from those."""
    if not header.procedures:
        return
    own = catalogue.stored_procedures(connection)
    governed = [(at, fit) for at in runs_by_pair(connection, "suite") if (fit := procedure_at(*at, own)) in own]
    for procedure in header.procedures:
        if procedure in own or procedure.name in merged.procedures:
            continue
        if any(procedure.name == other.name for other in own):
            merged.kept_yours("procedure", procedure.name)
        elif rival := next((fit for at, fit in governed if procedure_at(*at, [procedure, *own]) == procedure), None):
            merged.notes.append(f"its procedure {procedure.name!r} was left out: your {rival.name!r} fits those runs")
        else:
            connection.execute(
                "INSERT INTO procedures SELECT ?, coalesce(min(position), 1) - 1, ? FROM procedures",
                [procedure.name, msgspec.json.encode(procedure).decode()],
            )
            merged.procedures.append(procedure.name)


def _merge_searches(connection: Connection, header: Header, merged: Merged) -> None:
    stored, added = {search.name: search for search in kept.kept_searches(connection)}, 0
    for given in header.searches:
        try:
            patterns(given.text)
            search = kept.KeptSearch(given.name, given.text, checked_places(given.places))
            if search.name not in stored:
                kept.put_search(connection, search)
                added += 1
            elif search != stored[search.name]:
                merged.kept_yours("kept search", search.name)
        except UsageError as error:
            merged.notes.append(f"its kept search {given.name!r} was left out ({str(error).rstrip('.')})")
    merged.count(added, "kept search", "kept searches")


def _merge_aliases(connection: Connection, header: Header, merged: Merged) -> None:
    """An alias of a name that runs here still have would split them from their later files."""
    stored, added = dict(stored_aliases(connection).pairs), []
    pairs = {kind: runs_by_pair(connection, kind) for kind in {alias.kind for alias in header.aliases}}
    for alias in header.aliases:
        in_use, old = pairs[alias.kind], (alias.kind, alias.old)
        if stored.get(old) == alias.new or alias.new not in in_use:
            continue
        if old in stored or alias.old in in_use:
            merged.notes.append(
                f"its renaming of {' / '.join(alias.old)} to {' / '.join(alias.new)} will not apply to later files, "
                "since you use the old name"
            )
        else:
            stored[old] = alias.new
            added.append(asdict(alias))
    insert(connection, "name_aliases", added)
    merged.count(len(added), "corrected name")


def _merge_work(connection: Connection, export: StoredExport, merged: Merged) -> None:
    """Samples, queues and reviews. Chances stay as the file states them, unless it meets other work on a sample."""
    samples, new_samples = merge_samples(connection, [x for h in export.headers for x in h.samples], export.of_runs)
    queues, new_queues = merge_queues(connection, [x for h in export.headers for x in h.queues], samples)
    actions, continued = merge_actions(connection, export.of_runs, queues)
    for owner in sorted(continued | owners_with_other_chances(connection, export.chances)):
        update_sample(connection, *owner)
    merged.count(new_samples, "sample's frame", "samples' frames")
    merged.count(new_queues, "review queue")
    merged.count(actions["finish"] + actions["pass"], "review")


def merge_extras(connection: Connection, export: StoredExport) -> Merged:
    merged = Merged()
    if export.of_runs:  # an import that has to ask first has not stored them all
        stored = {key for (key,) in connection.execute("SELECT run_key FROM stored_runs").fetchall()}
        export.of_runs = {key: extras for key, extras in export.of_runs.items() if key in stored}
    _merge_flawed(connection, export, merged)
    for header in export.headers:
        for merge in (_merge_procedures, _merge_searches, _merge_aliases):
            merge(connection, header, merged)
    merged.count(len(merged.procedures), "procedure")
    if export.of_runs:
        _merge_work(connection, export, merged)
    for name, table in EXTRA_TABLES.items():
        rows = [asdict(x) | {"run_key": key} for key, extras in export.of_runs.items() for x in getattr(extras, name)]
        merged.count(_merge_rows(connection, table, rows), *table.noun)
    return merged
