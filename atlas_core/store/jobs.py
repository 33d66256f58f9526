"""The jobs that runs came from, each with its own score beside the outcomes that are stored."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.failure_modes import GRADER_BROKE
from atlas_core.records import SLICE, Job
from atlas_core.store.publishing import SYSTEM_NAME
from atlas_core.store.rows import registered, select

_PLACE = (*SLICE, "model", "agent")
_COUNTS = {
    "runs": "count(*)",
    "successes": "count(*) FILTER (outcome = 'success')",
    "scored": "count(*) FILTER (outcome IN ('success', 'failure'))",
    "broke": f"count(*) FILTER (failure_mode = '{GRADER_BROKE}')",
    "unscored": "count(*) FILTER (outcome = 'unscored')",
    "partial": "count(*) FILTER (score NOT IN (0, 1))",
    "regraded": "count(threshold)",
}
_SUMS = ", ".join(f"{sql} AS {name}" for name, sql in _COUNTS.items())
JOB_PARTS = f"SELECT {', '.join(_PLACE)}, {SYSTEM_NAME} AS system, job, {_SUMS}"
_Row = Mapping[str, Any]


@dataclass
class StoredJob:
    job: Job  # with no name where the runs have no job
    system: str
    benchmark: str
    counts: Counter[str] = field(default_factory=Counter)  # those of `_COUNTS`
    parts: list[_Row] = field(default_factory=list)  # its runs, grouped by slice, system and settings


def _job(row: _Row) -> Job:
    return msgspec.json.decode(row["job"], type=Job) if row["job"] else Job("")


def place_of(row: _Row) -> tuple[str, ...]:
    return tuple(row[name] for name in _PLACE)


def grouped_jobs(rows: Iterable[_Row]) -> list[StoredJob]:
    """A job's name is only its folder's, so runs of two slices or systems are one job only if its score needs both."""
    places: dict[tuple[Hashable, tuple[str, ...]], list[_Row]] = defaultdict(list)
    for row in rows:
        job = _job(row)
        places[(job.name, job.stated_rate, job.stated_runs, job.stated_as), place_of(row)].append(row)
    jobs: dict[Hashable, StoredJob] = {}
    for (stated, place), parts in places.items():
        job = _job(parts[0])
        enough = sum(part["runs"] for part in parts) >= (job.stated_runs or 0)
        found = jobs.setdefault((stated, enough and place), StoredJob(job, parts[0]["system"], parts[0]["benchmark"]))
        found.parts += parts
        for part in parts:
            found.counts.update({name: part[name] for name in (*_COUNTS, "asked", "logs") if name in part})
    return list(jobs.values())


def stored_jobs(connection: Connection, keys: Collection[int]) -> list[StoredJob]:
    """Every job. `counts["asked"]` is how many of its runs have one of these keys."""
    with registered(connection, "asked", {"run_key": list(keys)}):
        query = f"""{JOB_PARTS}, count(*) FILTER (run_key IN (FROM asked)) AS asked,
                           count(*) FILTER (has_transcript) AS logs
                    FROM stored_runs GROUP BY ALL ORDER BY ALL"""
        return grouped_jobs(select(connection, query))
