"""Finds the runs that earlier tables made of rows with no trial number. Any other such row is a further trial."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from atlas_core.errors import InputError
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import RowKey, RunIndex, first_three, fits
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.result_rows import EXTRAS, Result
from atlas_core.store.further_trials import Results, StoredFile, is_namesake, relation
from atlas_core.store.library_names import Aliases
from atlas_core.store.rows import Row

_Values = Mapping[str, Any]


class EarlierRows(NamedTuple):
    runs: dict[RowKey, list[Row]]  # by names, with no `repeat`: the runs whose outcomes tables gave
    same: dict[RowKey, Row]  # the rows that are one of those runs


def _earlier_runs(names: Sequence[RowKey], runs: Sequence[Row], aliases: Aliases) -> dict[RowKey, list[Row]]:
    from_tables = [run for run in runs if run["outcome_from"]]
    index = RunIndex(from_tables, aliases)
    placeholders = {run["base_id"]: run for run in from_tables if run["placeholder"]}
    found, named = {}, {key.task_id for key in names}
    for key in names:
        same_task = index.near(key, named)
        # A table that names no model may be another system's, so a log does not count as its earlier trial.
        fitting = {r["run_key"]: r for r in same_task if (key.model or r["placeholder"]) and fits(key, r, aliases)}
        for repeat in range(len(placeholders)):  # its own placeholders, however they have been renamed
            if not (run := placeholders.get(key._replace(repeat=repeat).base_id)):
                break
            fitting[run["run_key"]] = run
        if fitting:
            found[key] = list(fitting.values())
    return found


def _comparer(
    table: Table, options: Options, rows: Sequence[_Values], runs: Sequence[Row]
) -> Callable[[_Values], Hashable]:
    """Gives what both sides always state of a result, to four digits: a spreadsheet may have rounded a copy."""
    graded = [each for each in (*rows, *runs) if each["outcome"] in ("success", "failure")]
    more = ("score", *EXTRAS) if all(run["placeholder"] for run in runs) else ("score",)  # a log keeps its own cost
    fields = ["outcome" if "success" in table.rows and options.threshold is None else "score"]
    fields += [name for name in more if name in table.rows and all(each.get(name) is not None for each in graded)]
    return lambda values: tuple(f"{v:.4g}" if isinstance(v := values.get(name), float) else v for name in fields)


def _file_of(run: Row) -> StoredFile:
    return StoredFile(run["outcome_from"], run["file_digest"] if run["placeholder"] else "")


def _other_trials(
    table: Table, options: Options, new: Results, stored: Mapping[StoredFile, Results]
) -> set[StoredFile]:
    others, replaces_namesake = relation(table.file, new, stored)
    names = {file.name for file in others}
    if options.overwrite_outcomes and (replaces_namesake or others == stored.keys()):
        if len(names) > 1 and not replaces_namesake:
            raise InputError(f"it could correct {first_three(sorted(names))}. Give it the name of the one it corrects")
        return {file for file in others if replaces_namesake and not is_namesake(file.name, table.file)}
    if replaces_namesake:
        raise InputError(
            "an earlier file of this name gave other results for the same tasks, and there is no trial column. "
            "If these are further trials, give --constant trial=2. If they correct it, give --overwrite-outcomes"
        )
    return others


def earlier_rows(
    table: Table,
    rows: Mapping[RowKey, tuple[int, Result]],
    runs: Sequence[Row],
    aliases: Aliases,
    options: Options,
) -> EarlierRows:
    """Pairs the rows with the runs of this file's earlier versions and copies, and notes what it concluded."""
    named: dict[RowKey, dict[RowKey, _Values]] = defaultdict(dict)
    for key, (_, result) in rows.items():
        if key.trial is None and key.run_id is None:
            named[key._replace(repeat=0)][key] = {"outcome": result.outcome, "score": result.score, **result.extras}
    earlier = _earlier_runs(list(named), runs, aliases)
    shared = [row for names in earlier for row in named[names].values()]
    stated = _comparer(table, options, shared, [run for found in earlier.values() for run in found])
    new: dict[Hashable, Counter[Hashable]] = {}
    stored: dict[StoredFile, dict[Hashable, Counter[Hashable]]] = defaultdict(lambda: defaultdict(Counter))
    for names, found in earlier.items():
        if scored := Counter(stated(row) for row in named[names].values() if row["outcome"] != "unscored"):
            new[names] = scored
        for run in (run for run in found if run["outcome"] != "unscored"):
            stored[_file_of(run)][names][stated(run)] += 1
    others = _other_trials(table, options, new, stored)
    same: dict[RowKey, Row] = {}
    for names, found in earlier.items():
        free = sorted((r for r in found if _file_of(r) not in others), key=lambda r: r["source"] != table.file)
        for must_agree in (True, False):
            for key, row in named[names].items():
                fitting = (run for run in free if not must_agree or stated(run) == stated(row))
                if key not in same and (paired := next(fitting, None)):
                    same[key] = paired
                    free.remove(paired)
    copied = {run["outcome_from"] for run in same.values()}
    if others and not same:
        files = first_three(sorted({file.name for file in others}))
        table.notes.append(
            f"its results have no trial number and are no copy of {files}, so they count "
            "as further trials; if they correct that file, undo this import and give --overwrite-outcomes"
        )
    elif same and table.file not in copied and not options.overwrite_outcomes:
        table.notes.append(
            f"it agrees with {first_three(sorted(copied))} on every task that they share, so those rows count once; "
            "if they are further trials, give --constant trial=2"
        )
    return EarlierRows(earlier, same)


def with_unused_ids(keys: Sequence[RowKey], runs: Sequence[Row]) -> dict[RowKey, RowKey]:
    """For each new row, a key that no stored run was made from."""
    taken, found = {run["base_id"] for run in runs}, {}
    for key in keys:
        free = (key._replace(repeat=repeat) for repeat in count(key.repeat))
        found[key] = key if key.run_id or key.trial is not None else next(k for k in free if k.base_id not in taken)
        taken.add(found[key].base_id)
    return found
