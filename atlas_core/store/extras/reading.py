"""Reads the first line of an export, and the extras of each of its runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.importers.extras import FORMAT_VERSION, Header, RunExtras
from atlas_core.paths import portable_path
from atlas_core.procedure import Procedure, procedure_at
from atlas_core.records import digest
from atlas_core.store import catalogue
from atlas_core.store.extras import EXTRA_TABLES
from atlas_core.store.library_names import FIELDS
from atlas_core.store.rows import Row, registered, select
from atlas_core.store.samples import IMPORTED
from atlas_core.store.search import kept
from atlas_core.taxonomy import Taxonomy, built_in_taxonomies

_EXPORTED = "SEMI JOIN exported USING (run_key)"
_RUNS = f"(FROM stored_runs {_EXPORTED})"
_OfRuns = dict[int, dict[str, Any]]  # the fields of `RunExtras`, by run key


def _samples(connection: Connection, of_runs: _OfRuns) -> dict[int, Row]:
    """By number, the samples that could have drawn an exported run. Their ids do not depend on that number."""
    stored = f"FROM samples SEMI JOIN (FROM sample_runs {_EXPORTED}) USING (sample) ORDER BY sample"
    found, repeats = {}, Counter[str]()
    for row in select(connection, stored):
        number, name = row.pop("sample"), digest(row, 8)
        repeats[name] += 1
        found[number] = row | {"id": f"{name}-{repeats[name]}"}
    places = f"""
        FROM sample_runs LEFT JOIN (
            SELECT sample, run_key, list([labeller, taxonomy] ORDER BY labeller, taxonomy) AS members
            FROM sample_members GROUP BY ALL) USING (sample, run_key) {_EXPORTED} ORDER BY sample"""
    for row in select(connection, places):
        row.update(sample=found[row["sample"]]["id"], members=row["members"] or [])
        of_runs[row.pop("run_key")].setdefault("samples", []).append(row)
    return found


def _frames_of_cut_samples(connection: Connection, of_runs: _OfRuns) -> list[Row]:
    """A filter may leave out all the answered runs of a stratum, whose other runs had their chance all the same.

    So each labeller whose sample is cut gets one more, which is only its frame.
    """
    frames = f"""
        SELECT labeller, taxonomy, run_key, is_member IS TRUE AS is_member FROM sampling_frames
        SEMI JOIN (FROM sample_members SEMI JOIN (FROM sample_runs ANTI JOIN exported USING (run_key)) USING (sample))
            USING (labeller, taxonomy)
        LEFT JOIN (SELECT DISTINCT labeller, taxonomy, run_key, true AS is_member FROM sample_members)
            USING (labeller, taxonomy, run_key) {_EXPORTED}
        QUALIFY bool_or(is_member) OVER (PARTITION BY labeller, taxonomy) ORDER BY ALL"""
    ids: dict[tuple[str, str], str] = {}
    for labeller, taxonomy, key, is_member in connection.execute(frames).fetchall():
        owner = (labeller, taxonomy)
        if owner not in ids:
            ids[owner] = f"{digest(owner, 8)}-frame"
        place = {"sample": ids[owner], "stratum": 1, "members": [owner] if is_member else []}
        of_runs[key].setdefault("samples", []).append(place)
    return [{"id": name, "series": f"{IMPORTED} frame"} for name in ids.values()]


def _of_runs(connection: Connection) -> _OfRuns:
    of_runs: _OfRuns = defaultdict(dict)
    flawed = f"SELECT run_key, reason FROM {_RUNS} JOIN flawed_tasks USING (benchmark, suite, task_id)"
    for key, reason in connection.execute(flawed).fetchall():
        of_runs[key]["flawed"] = reason
    for number, row in enumerate(select(connection, f"FROM review_actions {_EXPORTED} ORDER BY number"), start=1):
        action = row | {"number": number, "earlier": msgspec.json.decode(row["earlier"])}
        of_runs[action.pop("run_key")].setdefault("reviews", []).append(action)
    for field, table in EXTRA_TABLES.items():
        for row in select(connection, f"FROM {table.name} {_EXPORTED} ORDER BY ALL"):
            if "source" in row:
                row["source"] = portable_path(row["source"])
            of_runs[row.pop("run_key")].setdefault(field, []).append(row)
    return of_runs


def _procedures(connection: Connection) -> list[Procedure]:
    """Those that fit an exported run. An export of all the runs has them all."""
    everything = not select(connection, "SELECT 1 FROM stored_runs ANTI JOIN exported USING (run_key) LIMIT 1")
    own = catalogue.stored_procedures(connection)
    places = connection.execute(f"SELECT DISTINCT benchmark, suite FROM {_RUNS}").fetchall()
    fitting = [procedure_at(benchmark, suite, own) for benchmark, suite in places]
    return [procedure for procedure in own if everything or procedure in fitting]


def _aliases(connection: Connection) -> list[Row]:
    used = " UNION ".join(f"SELECT '{kind}' AS kind, [{a}, {b}] AS new FROM {_RUNS}" for kind, (a, b) in FIELDS.items())
    return select(connection, f"FROM name_aliases SEMI JOIN ({used}) USING (kind, new) ORDER BY ALL")


def _taxonomies(connection: Connection) -> list[Taxonomy]:
    """The user's own. That of kept searches is made again from them."""
    return [
        taxonomy
        for name, taxonomy in catalogue.stored_taxonomies(connection).items()
        if taxonomy != built_in_taxonomies().get(name) and name != kept.TAXONOMY
    ]


def read_extras(connection: Connection, keys: Sequence[int]) -> tuple[Header, dict[str, RunExtras]]:
    """The first line for an export of these runs, and the extras by run id."""
    with registered(connection, "exported", [{"run_key": key} for key in keys or [-1]]):
        of_runs = _of_runs(connection)
        samples = _samples(connection, of_runs)
        queues = f"""FROM review_queues q WHERE EXISTS (
                         FROM sample_runs r {_EXPORTED} WHERE r.sample = q.sample AND position <= size)
                     ORDER BY queue"""
        used = connection.execute(
            f"""SELECT labeller FROM stored_checks {_EXPORTED}
                WHERE (labeller, taxonomy) <> (?, ?) UNION SELECT reviewer FROM review_actions {_EXPORTED}""",
            [kept.LABELLER.name, kept.TAXONOMY],
        ).fetchall()
        labellers = catalogue.stored_labellers(connection)
        header = {
            "atlas_format": FORMAT_VERSION,
            "taxonomies": _taxonomies(connection),
            "labellers": [labeller for name, labeller in labellers.items() if (name,) in used],
            "procedures": _procedures(connection),
            "samples": [*samples.values(), *_frames_of_cut_samples(connection, of_runs)],
            "queues": [row | {"sample": samples[row["sample"]]["id"]} for row in select(connection, queues)],
            "searches": kept.kept_searches(connection),
            "aliases": _aliases(connection),
        }
        ids = dict(connection.execute(f"SELECT run_key, run_id FROM {_RUNS}").fetchall())
    return (
        msgspec.convert(msgspec.to_builtins(header), Header),
        {ids[key]: msgspec.convert(fields, RunExtras) for key, fields in of_runs.items()},
    )
