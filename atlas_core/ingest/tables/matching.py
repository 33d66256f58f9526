"""Matches a table's rows to stored runs. A row that could match several is reported, never guessed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from atlas_core.errors import InputError
from atlas_core.importers.base import UNKNOWN
from atlas_core.importers.benchmark_names import DEFAULT_BENCHMARKS
from atlas_core.importers.chat import same_model
from atlas_core.ingest.tables import cells
from atlas_core.ingest.tables.mapping import Table
from atlas_core.records import RunName, digest
from atlas_core.store.library_names import Aliases
from atlas_core.store.rows import Row
from atlas_core.text import folded, normalize_name

_RUN_NAMES: tuple[RunName, ...] = get_args(RunName)
_LOG_DEFAULTS = {"benchmark": UNKNOWN, "suite": "default", "trial": None}
_Agreement = Literal["equal", "compatible", "different"]
_EPOCHS = "epoch 1 is trial 0, as in Inspect's logs"


class RowKey(NamedTuple):
    """The names by which a row identifies its run. None where the row gives none."""

    run_id: str | None = None
    origin: str | None = None
    benchmark: str | None = None
    suite: str | None = None
    condition: str | None = None
    model: str | None = None
    agent: str | None = None
    task_id: str | None = None
    variant: str | None = None
    trial: int | None = None
    repeat: int = 0  # tells apart rows with equal names: further trials that have no trial number

    @property
    def base_id(self) -> str:
        return f"table-{digest(list(self), 16)}"

    @property
    def stated(self) -> list[RunName]:
        return [name for name in _RUN_NAMES if getattr(self, name) is not None]

    def __str__(self) -> str:
        names: list[str] = [name for name in self.stated if name != "origin"]
        return ", ".join(f"{name.removesuffix('_id')} {getattr(self, name)}" for name in names or ["run_id"])


def row_keys(table: Table) -> list[RowKey]:
    readers = {"task_id": cells.task_name, "trial": cells.whole, "origin": cells.one_of(("measured", "synthetic"))}
    columns: list[list[Any]] = [
        cells.values(table, name, readers.get(name, cells.optional_name)) for name in RowKey._fields[:-1]
    ]
    if normalize_name(table.sources.get("trial", "")) == "epoch" and all(columns[-1]):
        columns[-1] = [epoch - 1 for epoch in columns[-1]]
        if _EPOCHS not in table.notes:
            table.notes.append(_EPOCHS)
    unique_keys = {values: RowKey(*values) for values in set(zip(*columns, strict=True))}
    keys = [unique_keys[values] for values in zip(*columns, strict=True)]
    for line, key in zip(table.rows.index, keys, strict=True):
        if not (key.task_id or key.run_id):
            raise InputError(f"line {line} names no task. Fill it in, or delete the row")
    without_model = [line for line, key in zip(table.rows.index, keys, strict=True) if not (key.model or key.run_id)]
    if without_model and any(key.model for key in keys):
        raise InputError(f"line {without_model[0]} names no model, though other lines do. Fill it in")
    return keys


def is_unstated(name: str, value: object) -> bool:
    """True if this is the value of a log that states none. A missing benchmark is named after the log's format."""
    return _LOG_DEFAULTS.get(name, "") == value or (name == "benchmark" and value in DEFAULT_BENCHMARKS)


def task_key(task: str | None) -> str:
    """Equal for all the ids that a task may have after a spreadsheet has saved it."""
    return task.lstrip("0") or "0" if task and task.isdecimal() else folded(task or "")


def _lost_zeros(given: str, stored: str) -> bool:
    return given != stored and given == task_key(stored)


def _agreement(name: str, given: object, run: Row) -> _Agreement:
    """How well a row's value for one name agrees with a stored run's."""
    stored = run[name]
    if given == stored:
        return "equal"
    if folded(str(given)) == folded(str(stored)) or (name == "task_id" and _lost_zeros(str(given), stored)):
        return "compatible"
    if name in ("model", "agent"):
        as_logged = (run["stated_system"] or "\n").split("\n")[name == "agent"]
        alike = name == "model" and not run["placeholder"] and same_model(str(given), stored)
        plain = name == "agent" and run["has_transcript"] and given == stored.partition(", ")[0]  # less its settings
        return "compatible" if given == as_logged or alike or plain else "different"
    return "compatible" if run["has_transcript"] and is_unstated(name, stored) else "different"


def differences(key: RowKey, run: Row) -> list[str]:
    return [name for name in key.stated if _agreement(name, getattr(key, name), run) == "different"]


def _matching_runs(key: RowKey, runs: Iterable[Row]) -> list[Row]:
    """The runs with exactly the row's names or, if there are none, those with compatible names."""
    stated = [(name, getattr(key, name)) for name in key.stated]
    found = [
        run
        for run in runs
        if all(_agreement(name, given, run) != "different" for name, given in stated)
        and not (key.run_id and run["table_run_id"] and key.run_id != run["table_run_id"])
    ]
    found = [run for run in found if run["task_id"] == key.task_id] or found
    return [run for run in found if all(_agreement(name, given, run) == "equal" for name, given in stated)] or found


def by_task(runs: Iterable[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[task_key(run["task_id"])].append(run)
    return grouped


class RunIndex:
    """Runs by task and model, so that a row is not compared with every other model's run of its task."""

    def __init__(self, runs: Iterable[Row], aliases: Aliases | None = None) -> None:
        self._aliases = aliases
        self._runs: dict[tuple[str, object], list[Row]] = defaultdict(list)
        self._of_task: dict[str, list[Row]] = defaultdict(list)
        self._examples: dict[object, Row] = {}
        self._fitting: dict[str, list[object]] = {}
        for run in runs:
            task = task_key(run["task_id"])
            system = run["model"], run["stated_system"], run["placeholder"]  # all that a model's agreement depends on
            self._examples[system] = run
            self._runs[task, system].append(run)
            self._of_task[task].append(run)

    def _systems(self, model: str) -> list[object]:
        if model not in self._fitting:
            examples = self._examples.items()
            self._fitting[model] = [each for each, run in examples if _agreement("model", model, run) != "different"]
        return self._fitting[model]

    def near(self, key: RowKey, named: Collection[str | None] = ()) -> list[Row]:
        """The runs that may be of the row's task and model, by run key.

        `named` are the table's tasks: one with 7 and 007 has lost no zeros.
        """
        task = task_key(key.task_id)
        runs = self._of_task.get(task, [])
        if key.model and len(runs) > 1:
            renamed = _renamed(key, self._aliases).model if self._aliases and self._aliases.pairs else None
            systems = {*self._systems(key.model), *self._systems(renamed or key.model)}
            runs = [run for system in systems for run in self._runs.get((task, system), ())]
            runs.sort(key=lambda run: run["run_key"])
        return [
            r for r in runs if r["task_id"] == key.task_id or not (r["task_id"].isdecimal() and r["task_id"] in named)
        ]


def _renamed(key: RowKey, aliases: Aliases) -> RowKey:
    given = {name: value for name in ("model", "agent", "benchmark", "suite") if (value := getattr(key, name))}
    names: dict[str, Any] = aliases.names(given)
    return key._replace(**names)


def fits(key: RowKey, run: Row, aliases: Aliases) -> bool:
    """True if none of the row's names differs from the run's, as they stand or as they have been corrected."""
    keys = (key, _renamed(key, aliases)) if aliases.pairs else (key,)
    return any(all(_agreement(name, getattr(k, name), run) != "different" for name in k.stated) for k in keys)


def match(keys: Iterable[RowKey], runs: Sequence[Row], aliases: Aliases | None = None) -> dict[RowKey, list[Row]]:
    """Each key's runs: the one with its run_id, else its own placeholder, else those that match its names."""
    by_id = {run["run_id"]: run for run in runs}
    placeholders = {run["base_id"]: run for run in runs if run["placeholder"]}
    matches, rest = {}, []
    for key in dict.fromkeys(keys):
        run = by_id.get(key.run_id)
        if run and key.task_id and task_key(run["task_id"]) != task_key(key.task_id) and len(run["run_id"]) < 8:
            run = None  # a table's own numbering, equal by chance
        if run := run or (placeholders.get(key.base_id) if placeholders else None):
            matches[key] = [run]
        else:
            rest.append(key)
    taken = {run["run_key"] for (run,) in matches.values() if run["placeholder"]}
    free = RunIndex((run for run in runs if run["run_key"] not in taken), aliases)
    named = {key.task_id for key in (*matches, *rest)}
    for key in rest:
        same_task = free.near(key, named)
        matches[key] = _matching_runs(key, same_task)
        if same_task and not matches[key] and aliases and aliases.pairs:
            matches[key] = _matching_runs(_renamed(key, aliases), same_task)
    return matches


def _offset_trials(matches: Mapping[RowKey, Sequence[Row]], runs: Sequence[Row]) -> dict[RowKey, str]:
    """Rows that count trials from 1 where the logs count from 0, or the reverse. Each would join the wrong run."""
    systems = defaultdict(list)
    for key in (key for key in matches if key.trial is not None and not key.run_id):
        systems[key._replace(task_id=None, trial=None, variant=None, repeat=0)].append(key)
    numbered = [run for run in runs if run["has_transcript"] and run["trial"] is not None]
    logs = RunIndex(numbered)
    found: dict[RowKey, str] = {}
    for keys in (keys for keys in systems.values() if numbered and not all(matches[key] for key in keys)):
        tasks = {key._replace(trial=None, repeat=0) for key in keys}
        given = {key.trial or 0 for key in keys}
        logged = {run["trial"] for key in tasks for run in _matching_runs(key, logs.near(key))}
        if len(given) > 1 and 0 in given | logged and logged in ({n - 1 for n in given}, {n + 1 for n in given}):
            why = f"the table counts trials from {min(given)} and the logs from {min(logged)}. Number them alike"
            found |= dict.fromkeys(keys, why)
    return found


def ambiguous_matches(
    matches: Mapping[RowKey, Sequence[Row]], stored: Sequence[Row], one_row_each: bool
) -> dict[RowKey, str]:
    """The ambiguous keys, each with the reason. Without `one_row_each`, several keys may match one run."""
    rows_per_run = Counter(runs[0]["run_key"] for runs in matches.values() if len(runs) == 1)
    found = _offset_trials(matches, stored)
    for key, runs in matches.items():
        if len(runs) > 1:
            differing = [name for name in _RUN_NAMES if len({run[name] for run in runs}) > 1]
            ids = first_three([run["run_id"] for run in runs])
            found[key] = f"{len(runs)} runs fit ({ids}). Tell them apart by {' or '.join(differing) or 'run_id'}"
        elif runs and rows_per_run[runs[0]["run_key"]] > 1 and (one_row_each or _fills_a_default(key, runs[0])):
            found[key] = f"other rows fit the same run ({runs[0]['run_id']}). Give each row its run_id"
    return found


def first_three(names: Sequence[str]) -> str:
    return ", ".join([*names[:3], "..."] if len(names) > 3 else names)


def _fills_a_default(key: RowKey, run: Row) -> bool:
    """True if the row matched only because the log states no benchmark, suite or trial."""
    return key.run_id != run["run_id"] and any(getattr(key, n) not in (None, run[n]) for n in _LOG_DEFAULTS)
