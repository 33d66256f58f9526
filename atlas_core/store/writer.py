"""Stores the runs of several files in one transaction."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.importers.masking import Secrets, masked
from atlas_core.question import question_of
from atlas_core.records import Labeller, Provenance, Run, digest
from atlas_core.store import catalogue
from atlas_core.store.further_trials import Results, StoredFile, relation
from atlas_core.store.identity import (
    MatchContext,
    find_match,
    in_stored_order,
    match_keys,
    provenance,
    unused_id,
)
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.merging import Change, MergedRun, merge_runs
from atlas_core.store.rereading import move_steps
from atlas_core.store.rows import insert, registered, select
from atlas_core.store.run_rows import delete_runs, insert_runs, load_runs
from atlas_core.store.search import kept
from atlas_core.store.spellings import Spellings
from atlas_core.store.verdicts import KEPT_LABELS
from atlas_core.taxonomy import Taxonomy
from atlas_core.text import counted

DEFAULT_COLLECTIONS = {"measured": "imported", "synthetic": "imported-synthetic"}
_REPEATED = "records that repeat another file's word for word count once: {:,}; if they are further trials, number them"
_FURTHER_TRIALS = "it is no copy of another file with the same tasks, so its results all count as further trials"
_NAMESAKE = (
    "an earlier file of this name gave other results for some of the same tasks. If these are further trials, number "
    "them in `trial` or rename the file (in an export, its `source`). If they correct it, first undo that import or "
    "remove its collection"
)


@dataclass(frozen=True)
class RunBatch:
    """The contents of one file. It is stored whole or not at all."""

    runs: Sequence[Run]
    taxonomies: Sequence[Taxonomy] = ()
    labellers: Sequence[Labeller] = ()
    label: Callable[[Run], Run] | None = None  # for runs just read from their logs, which may correct stored ones
    corrects: Sequence[str] = ()  # the fields that replace a stored run's, as a flag's do
    is_elsewhere: Callable[[Run], bool] = lambda stored: False  # its path shows it to be another run, however alike
    former: Mapping[str, Provenance] = field(default_factory=dict)  # by run id: how an earlier release knew the run


@dataclass
class WriteResult:
    changes: Counter[Change] = field(default_factory=Counter)
    collections: set[str] = field(default_factory=set)
    refusal: str | None = None
    keys: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the user
    masked_stored: bool = False  # a stored run had kept a secret, and no longer has it


class _Writer:
    def __init__(self, connection: Connection, overrides: Mapping[str, str], bundled: bool) -> None:
        self.connection, self.overrides, self.bundled = connection, overrides, bundled
        self.taxonomies = catalogue.stored_taxonomies(connection)
        self.labellers = catalogue.stored_labellers(connection)
        self.collections = {row["name"]: row for row in select(connection, "FROM collections")}
        self.first_new_key: int = select(connection, "SELECT max(run_key) AS top FROM stored_runs")[0]["top"] or 0
        self.first_new_key += 1
        self.next_key = self.first_new_key
        self.candidates: dict[str, dict[int, Run]] = defaultdict(dict)
        self.places: dict[int, int] = {}  # the order of the candidates, by key
        self.sharing: dict[tuple[str, str, str], set[int]] = defaultdict(set)  # their keys, by `match_keys`
        self.taken_ids: set[str] = set()
        self.last_ids: dict[tuple[str, str], str] = {}
        self.changed: dict[int, Run] = {}
        self.files: dict[int, StoredFile] = {}  # of the records of the current batch, by the key that each got
        self.masked_stored = False
        self.moved_tasks: set[tuple[catalogue.TaskName, catalogue.TaskName]] = set()

    def load_candidates(self, runs: Sequence[Run]) -> None:
        """Loads the stored runs that any of these could be."""
        if not runs:
            return
        rows = [
            {"base_id": p.base_id, "fingerprint": p.fingerprint, "system": p.system or "", "model": run.model}
            | {"run_id": run.run_id, "unique_id": run.unique_id}
            for run in runs
            for p in [provenance(run)]
        ]
        with registered(self.connection, "incoming", rows):
            related = select(
                self.connection,
                """SELECT s.run_key, s.run_id,
                          bool_or(s.fingerprint = i.fingerprint OR s.stated_system = i.system
                                  OR s.model = i.model OR i.unique_id) AS possible
                   FROM stored_runs s JOIN incoming i USING (base_id) GROUP BY ALL
                   UNION ALL SELECT run_key, run_id, false FROM stored_runs SEMI JOIN incoming USING (run_id)""",
            )
        self.taken_ids = {row["run_id"] for row in related}
        for key, run in load_runs(self.connection, [row["run_key"] for row in related if row["possible"]]).items():
            self._keep(key, run)

    def _keep(self, key: int, run: Run) -> None:
        self.candidates[provenance(run).base_id][key] = run
        self.places.setdefault(key, len(self.places))
        for shared in match_keys(run, [provenance(run).file_digest]):
            self.sharing[shared].add(key)

    def _alike(self, run: Run, file_digests: Iterable[str] = ()) -> list[int]:
        """The keys of the candidates that a bare record could be, in their order."""
        keys = {key for shared in match_keys(run, file_digests) for key in self.sharing.get(shared, ())}
        return sorted(keys, key=self.places.__getitem__)

    def _with_collections(self, run: Run) -> Run:
        names = [name for name in run.collections if self.bundled or not self.collections.get(name, {}).get("bundled")]
        return replace(run, collections=tuple(names or [DEFAULT_COLLECTIONS[run.origin]]))

    def _merged(self, batch: RunBatch, notes: list[str]) -> RunBatch:
        """The batch with its taxonomies and labellers as they will be stored. No file redefines the stored ones."""
        taxonomies = []
        for given in batch.taxonomies:
            taxonomy, differing = catalogue.merged_taxonomy(self.taxonomies.get(given.name), given)
            taxonomies.append(taxonomy)
            if differing:
                notes.append(f"its taxonomy {given.name!r} defines {', '.join(differing)} otherwise; yours was kept")
        for new in batch.labellers:
            kinds = {new.kind, (old := self.labellers.get(new.name, new)).kind} - {"other"}
            if "person" in kinds and len(kinds) > 1:
                raise InputError(f"{new.name!r} is of the kind {old.kind} here, not {new.kind}. Rename it in the file")
            if question_of(new) and question_of(old) and new.description != old.description:
                raise InputError(
                    f"{new.name!r} answers another wording here, so their answers cannot be mixed. "
                    "Import the file into another database, or first remove yours with `atlas ask --forget`"
                )
        labellers = [x for x in batch.labellers if x.kind != "other" or self.labellers.get(x.name, x).kind == "other"]
        return dataclasses.replace(batch, taxonomies=taxonomies, labellers=labellers)

    def _validate(self, batch: RunBatch, runs: Sequence[Run]) -> None:
        taxonomies = self.taxonomies | {taxonomy.name: taxonomy for taxonomy in batch.taxonomies}
        for name, codes in dict.fromkeys((check.taxonomy, check.codes) for run in runs for check in run.checks):
            if name == kept.TAXONOMY:  # a review outlives its search, and an export's searches are stored later
                continue
            if name not in taxonomies:
                raise InputError(f"there is no taxonomy {name!r}. Add it first with `atlas taxonomy FILE`")
            if unknown := [code for code in codes if code not in taxonomies[name].codes]:
                known = ", ".join(taxonomies[name].codes)
                raise InputError(f"the taxonomy {name!r} has no code {unknown[0]!r}. Its codes are: {known}")
        origins = {name: row["origin"] for name, row in self.collections.items()} if runs else {}
        for run in runs:
            for name in run.collections:
                if origins.setdefault(name, run.origin) != run.origin:
                    raise InputError(
                        f"a {run.origin} run cannot join the {origins[name]} collection {name!r}. "
                        "Name another with --collection"
                    )

    def _register(self, batch: RunBatch, runs: Sequence[Run]) -> None:
        for taxonomy in batch.taxonomies:
            if self.taxonomies.get(taxonomy.name) != taxonomy:
                catalogue.put_taxonomy(self.connection, taxonomy)
                self.taxonomies[taxonomy.name] = taxonomy
        named = {check.labeller for run in runs for check in run.checks} - self.labellers.keys()
        labellers = {name: Labeller(name, "other") for name in sorted(named)}
        labellers |= {x.name: x for x in batch.labellers if self.labellers.get(x.name) != x}
        catalogue.put_labellers(self.connection, labellers.values())
        self.labellers |= labellers
        for run in runs:
            for name in set(run.collections) - self.collections.keys():
                self.collections[name] = {"name": name, "origin": run.origin, "bundled": self.bundled}
                insert(self.connection, "collections", [self.collections[name]])

    def _file_versions(self, runs: Sequence[Run]) -> set[str]:
        """The digests of this file and of its earlier versions: the stored files whose runs are all in it."""
        repeated = {
            key: (provenance(stored).file_digest, provenance(stored).fingerprint)
            for run in runs
            if not run.table_row  # whose fingerprint is only its names, the same in every table that names no model
            for key, stored in self.candidates[provenance(run).base_id].items()
            if provenance(stored).fingerprint == provenance(run).fingerprint
        }
        own = {provenance(run).file_digest for run in runs}
        # One shared record may be chance.
        shared = Counter(file for file, _ in set(repeated.values()))
        counts = Counter(file for file, _ in repeated.values() if shared[file] > 1 and file not in own)
        sizes = "SELECT file_digest, count(*) AS runs FROM stored_runs WHERE file_digest IN ? GROUP BY 1"
        rows = select(self.connection, sizes, [list(counts)]) if counts else []
        return own | {row["file_digest"] for row in rows if row["runs"] == counts[row["file_digest"]]}

    def _other_trials(self, runs: Sequence[Run]) -> dict[StoredFile, set[StoredFile]]:
        """For each file that these runs came from, the stored files whose bare records are other trials."""
        bare = list(filter(_is_bare, runs))
        if not any(map(self._alike, bare)):
            return {}
        base_ids = {provenance(run).base_id for run in bare}
        stored = _results(old for base_id in base_ids for old in self.candidates[base_id].values() if _is_bare(old))
        # A table that is stored already is no further trial, even if its outcomes were corrected since.
        tables = list({provenance(run).file_digest for run in bare if run.table_row})
        query = "SELECT DISTINCT file_digest FROM stored_runs WHERE file_digest IN ?"
        known = {row["file_digest"] for row in select(self.connection, query, [tables])} if tables and stored else set()
        found = {}
        for file, new in _results(run for run in bare if provenance(run).file_digest not in known).items():
            found[file], replaces_namesake = relation(file.name, new, stored)
            # Records that all differ are further trials under any reading.
            namesakes = (results for other, results in stored.items() if other.name == file.name)
            if replaces_namesake and any(new[at] & old[at] for old in namesakes for at in new.keys() & old.keys()):
                raise InputError(_NAMESAKE)
        return found

    def _add(
        self, run: Run, context: MatchContext, other_trials: Set[StoredFile], batch: RunBatch
    ) -> tuple[int, MergedRun]:
        candidates = possible = self.candidates[provenance(run).base_id]
        file = _file_of(run)
        if _is_bare(run):  # two lines of one export that came from different files are two runs
            alike = ((key, candidates[key]) for key in self._alike(run, context.file_versions))
            possible = {
                key: old
                for key, old in sorted(alike, key=lambda pair: _file_of(pair[1]).digest != file.digest)
                if not _is_bare(old) or (_file_of(old) not in other_trials and self.files.get(key, file) == file)
            }
        key = find_match({key: old for key, old in possible.items() if not batch.is_elsewhere(old)}, run, context)
        if key is None:
            key, self.next_key = self.next_key, self.next_key + 1
            merged = MergedRun(
                in_stored_order(replace(run, run_id=unused_id(run, self.taken_ids, self.last_ids))), "added"
            )
            self.taken_ids.add(merged.run.run_id)
        else:
            merged = merge_runs(candidates[key], run, context)
            if merged.run.steps != candidates[key].steps and merged.change == "updated":
                move_steps(self.connection, key, candidates[key], merged.run)
            old, new = ((each.benchmark, each.suite, each.task_id) for each in (candidates[key], merged.run))
            if old != new:
                self.moved_tasks.add((old, new))
            if merged.change == "updated" and (kept_secrets := _secrets(candidates[key])):
                self.masked_stored |= bool(kept_secrets - _secrets(merged.run))
        self.files[key] = file
        if candidates.get(key) != merged.run:
            self._keep(key, merged.run)
            self.changed[key] = merged.run
        return key, merged

    def add_batch(self, batch: RunBatch) -> WriteResult:
        runs = [_with_finding_ids(self._with_collections(run)) for run in batch.runs]
        notes: list[str] = []
        try:
            batch = self._merged(batch, notes)
            self._validate(batch, runs)
            other_trials = self._other_trials(runs)
        except InputError as error:
            return WriteResult(refusal=str(error))
        self._register(batch, runs)
        people = {name for name, labeller in self.labellers.items() if labeller.kind == "person"}
        file_versions = self._file_versions(runs)
        result, repeated, kept_labels = WriteResult(notes=notes), 0, 0
        self.files.clear()
        for run in runs:
            # The run's names, not the flags' values: a flag must not undo a later `atlas rename`.
            overrides = {name: getattr(run, name) for name in (*self.overrides, *batch.corrects)}
            context = MatchContext(overrides, file_versions, people, batch.label)
            key, merged = self._add(run, context, other_trials.get(_file_of(run), set()), batch)
            result.keys.append(key)
            result.changes[merged.change] += 1
            result.collections.update(run.collections)
            repeated += _repeats_another_file(merged.run, run, file_versions)
            kept_labels += merged.kept_labels
        if repeated and (result.changes["added"] or all(map(_is_bare, runs))):  # else it is surely a copy
            result.notes.append(_REPEATED.format(repeated))
        if any(other_trials.values()) and result.changes["added"] == len(runs):
            result.notes.append(_FURTHER_TRIALS)
        result.masked_stored = self.masked_stored
        if kept_labels:
            result.notes.append(KEPT_LABELS.format(counted(kept_labels, "label")))
        return result

    def flush(self) -> None:
        catalogue.copy_flawed_tasks(self.connection, self.moved_tasks)
        delete_runs(self.connection, [key for key in self.changed if key < self.first_new_key])
        insert_runs(self.connection, dict(sorted(self.changed.items())))


def _is_bare(run: Run) -> bool:
    """True if its record holds a result, and nothing by which to tell two trials apart."""
    return not (run.messages or run.steps or run.unique_id)


def _secrets(run: Run) -> set[str]:
    found: Secrets = {}
    masked(run, found)
    return set(found)


def _file_of(run: Run) -> StoredFile:
    return StoredFile(run.source, provenance(run).file_digest)


def _results(runs: Iterable[Run]) -> Mapping[StoredFile, Results]:
    found: dict[StoredFile, dict[Hashable, Counter[Hashable]]] = defaultdict(lambda: defaultdict(Counter))
    for run in runs:
        task = (provenance(run).base_id, run.model, run.agent, run.benchmark, run.suite)
        unnumbered_row = run.table_row and run.trial is None and not run.table_row.run_id
        if not (unnumbered_row and run.outcome == "unscored"):
            found[_file_of(run)][task][run.outcome if unnumbered_row else provenance(run).fingerprint] += 1
    return found


def _repeats_another_file(stored: Run, incoming: Run, file_versions: set[str]) -> bool:
    """True if `incoming` may be a further trial, but cannot be told from a record of another file."""
    old = provenance(stored)
    elsewhere = stored.source != incoming.source and (_is_bare(incoming) or old.file_digest not in file_versions)
    return elsewhere and old.fingerprint == provenance(incoming).fingerprint and not stored.unique_id


def _with_finding_ids(run: Run) -> Run:
    if all(label.finding_id for label in run.labels):
        return run
    labels = (
        replace(x, finding_id=x.finding_id or digest([provenance(run).base_id, provenance(run).fingerprint, x], 12))
        for x in run.labels
    )
    return replace(run, labels=tuple(labels))


def _as_first_stored(connection: Connection, batch: RunBatch) -> Iterator[Run]:
    """The batch's runs. One that is stored under its former identity keeps that."""
    query = "SELECT base_id, fingerprint FROM stored_runs WHERE fingerprint IN ?"
    rows = select(connection, query, [[old.fingerprint for old in batch.former.values()]]) if batch.former else []
    stored = {(row["base_id"], row["fingerprint"]) for row in rows}
    for run in batch.runs:
        old = batch.former.get(run.run_id)
        known = old and old.fingerprint != provenance(run).fingerprint and (old.base_id, old.fingerprint) in stored
        yield replace(run, provenance=old) if known else run


def write_batches(
    connection: Connection, batches: Sequence[RunBatch], overrides: Mapping[str, str], bundled: bool = False
) -> list[WriteResult]:
    """Returns a result for each batch. Only a `bundled` import may add to the project's own collections."""
    aliases = stored_aliases(connection)
    spellings, notes = Spellings(connection), [dict[str, None]() for _ in batches]

    def named(batch: RunBatch, notes: dict[str, None]) -> RunBatch:
        runs = []
        for given in map(aliases.run, _as_first_stored(connection, batch)):
            run = given if bundled else aliases.run(spellings.run(given, notes))
            moved = (run.benchmark, run.suite) != (given.benchmark, given.suite)  # these choose its procedure
            runs.append(batch.label(run) if moved and batch.label else run)
        return dataclasses.replace(batch, runs=runs)

    batches = list(map(named, batches, notes))
    writer = _Writer(connection, overrides, bundled)
    writer.load_candidates([run for batch in batches for run in batch.runs])
    results = [writer.add_batch(batch) for batch in batches]
    for result, respelt in zip(results, notes, strict=True):
        result.notes += respelt
    writer.flush()
    return results
