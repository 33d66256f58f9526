"""Which stored run a row is of. Where that could be several, none is chosen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from atlas_core.errors import InputError
from atlas_core.importers import coding, general
from atlas_core.importers.base import UNKNOWN
from atlas_core.ingest.tables import cells
from atlas_core.ingest.tables.mapping import Table
from atlas_core.records import RunName, digest
from atlas_core.store.library_names import Aliases
from atlas_core.store.rows import Row
from atlas_core.text import normalize_name

NAMING: tuple[RunName, ...] = get_args(RunName)
UNSAID_BY_LOG = {"benchmark": UNKNOWN, "suite": "default", "trial": None}
_OF_ANY_BENCHMARK = {importer.name for importer in (*coding.IMPORTERS, *general.IMPORTERS)}
_EPOCHS = "epoch 1 is trial 0, as in Inspect's logs"


class Key(NamedTuple):
    """What a row says of its run. None: nothing."""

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
    repeat: int = 0  # how many earlier rows of results say the same, with no trial to tell them apart

    @property
    def base_id(self) -> str:
        return f"table-{digest(list(self), 16)}"

    @property
    def stated(self) -> list[RunName]:
        return [name for name in NAMING if getattr(self, name) is not None]

    def __str__(self) -> str:
        names = [name for name in self.stated if name != "origin"] or ["run_id"]
        return ", ".join(f"{name.removesuffix('_id')} {getattr(self, name)}" for name in names)


def keys_of(table: Table) -> list[Key]:
    readers = {"task_id": cells.task_name, "trial": cells.whole, "origin": cells.one_of(("measured", "synthetic"))}
    columns: list[list[Any]] = [
        cells.values(table, name, readers.get(name, cells.optional_name)) for name in Key._fields[:-1]
    ]
    if normalize_name(table.sources.get("trial", "")) == "epoch" and all(columns[-1]):
        columns[-1] = [epoch - 1 for epoch in columns[-1]]
        table.notes += [_EPOCHS] * (_EPOCHS not in table.notes)
    made = {values: Key(*values) for values in set(zip(*columns, strict=True))}
    keys = [made[values] for values in zip(*columns, strict=True)]
    for line, key in zip(table.rows.index, keys, strict=True):
        if not (key.task_id or key.run_id):
            raise InputError(f"line {line} names no task. Fill it in, or delete the row")
    gaps = [line for line, key in zip(table.rows.index, keys, strict=True) if not (key.model or key.run_id)]
    if gaps and any(key.model for key in keys):
        raise InputError(f"line {gaps[0]} names no model, though other lines do. Fill it in")
    return keys


@lru_cache(maxsize=4096)
def _same_model(one: str, other: str) -> bool:
    """With or without a provider. SWE-bench writes `/` as `__`, and names a run by several such parts."""
    short, long = sorted((f"/{name.casefold().replace('__', '/')}/" for name in (one, other)), key=len)
    return short in long


def is_gap(name: str, value: object) -> bool:
    """Whether a log left this unsaid. One that names no benchmark is shown under its format."""
    return UNSAID_BY_LOG.get(name, "") == value or (name == "benchmark" and value in _OF_ANY_BENCHMARK)


def _fit(name: str, said: object, run: Row) -> int:
    """2: the same. 1: nothing against it. 0: another."""
    stored = run[name]
    if said == stored:
        return 2
    if str(said).casefold() == str(stored).casefold():
        return 1
    if name in ("model", "agent"):
        as_logged = (run["stated_system"] or "\n").split("\n")[name == "agent"]
        alike = name == "model" and not run["stand_in"] and _same_model(str(said), stored)
        return int(said == as_logged or alike)
    return int(run["has_transcript"] and is_gap(name, stored))


def differences(key: Key, run: Row) -> list[str]:
    return [name for name in key.stated if not _fit(name, getattr(key, name), run)]


def _fitting(key: Key, runs: Iterable[Row]) -> list[Row]:
    stated = [(name, getattr(key, name)) for name in key.stated]
    found = [
        run
        for run in runs
        if all(_fit(name, said, run) for name, said in stated)
        and not (key.run_id and run["table_run"] and key.run_id != run["table_run"])
    ]
    return [run for run in found if all(_fit(name, said, run) == 2 for name, said in stated)] or found


def by_task(runs: Iterable[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run["task_id"].lower()].append(run)
    return grouped


def _renamed(key: Key, aliases: Aliases) -> Key:
    said = {name: value for name in ("model", "agent", "benchmark", "suite") if (value := getattr(key, name))}
    names: dict[str, Any] = aliases.names(said)
    return key._replace(**names)


def match(keys: Iterable[Key], runs: Sequence[Row], aliases: Aliases | None = None) -> dict[Key, list[Row]]:
    """Each key's runs: the one with its id, else the one made from such a row, else those with its names."""
    by_id, of_task = {run["run_id"]: run for run in runs}, by_task(runs)
    made = {run["base_id"]: run for run in runs if run["stand_in"]}
    sure, rest = {}, []
    for key in dict.fromkeys(keys):
        run = by_id.get(key.run_id)
        if run and key.task_id and run["task_id"].lower() != key.task_id.lower() and len(run["run_id"]) < 8:
            run = None  # a table's own numbering, equal by chance
        if run := run or (made.get(key.base_id) if made else None):
            sure[key] = [run]
        else:
            rest.append(key)
    taken = {run["run_key"] for (run,) in sure.values() if run["stand_in"]}
    free = {task: [run for run in found if run["run_key"] not in taken] for task, found in of_task.items()}
    for key in rest:
        same_task = free.get((key.task_id or "").lower(), [])
        sure[key] = _fitting(key, same_task)
        if same_task and not sure[key] and aliases and aliases.pairs:
            sure[key] = _fitting(_renamed(key, aliases), same_task)
    return sure


def _counted_otherwise(matches: Mapping[Key, Sequence[Row]], runs: Sequence[Row]) -> dict[Key, str]:
    """Rows whose trials are their logs' with 1 more or less. Joined, each would go to its neighbour's run."""
    systems = defaultdict(list)
    for key in (key for key in matches if key.trial is not None and not key.run_id):
        systems[key._replace(task_id=None, trial=None, variant=None, repeat=0)].append(key)
    logs = by_task(run for run in runs if run["has_transcript"] and run["trial"] is not None)
    found: dict[Key, str] = {}
    for keys in (keys for keys in systems.values() if logs and not all(matches[key] for key in keys)):
        tasks = {key._replace(trial=None, repeat=0) for key in keys}
        said = {key.trial or 0 for key in keys}
        logged = {run["trial"] for key in tasks for run in _fitting(key, logs.get((key.task_id or "").lower(), []))}
        if len(said) > 1 and 0 in said | logged and logged in ({n - 1 for n in said}, {n + 1 for n in said}):
            why = f"the table counts trials from {min(said)} and the logs from {min(logged)}. Number them alike"
            found |= dict.fromkeys(keys, why)
    return found


def doubts(matches: Mapping[Key, Sequence[Row]], stored: Sequence[Row], one_row_each: bool) -> dict[Key, str]:
    """Why each ambiguous key is so. Several rows of labels may be of one run, unless they name it differently."""
    claims = Counter(runs[0]["run_key"] for runs in matches.values() if len(runs) == 1)
    found = _counted_otherwise(matches, stored)
    for key, runs in matches.items():
        if len(runs) > 1:
            apart = [name for name in NAMING if len({run[name] for run in runs}) > 1] or ["run_id"]
            ids = ", ".join(run["run_id"] for run in runs[:3]) + ", ..." * (len(runs) > 3)
            found[key] = f"{len(runs)} runs fit ({ids}). Tell them apart by {' or '.join(apart)}"
        elif runs and claims[runs[0]["run_key"]] > 1 and (one_row_each or _takes_a_gap(key, runs[0])):
            found[key] = f"other rows fit the same run ({runs[0]['run_id']}). Give each row its run_id"
    return found


def _takes_a_gap(key: Key, run: Row) -> bool:
    return key.run_id != run["run_id"] and any(getattr(key, n) not in (None, run[n]) for n in UNSAID_BY_LOG)
