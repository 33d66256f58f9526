"""The success rate that the source itself states, to stand beside ours."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from atlas_core.failure_modes import GRADER_BROKE
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.store.jobs import JOB_PARTS, StoredJob, grouped_jobs, place_of


def _source_rate(parts: list[tuple[StoredJob, int]]) -> float | None:
    """Of one system in one slice. Each part is a job, and how many of its runs are selected there."""
    selected: Counter[int] = Counter()
    for job, runs in parts:
        selected[id(job)] += runs
    jobs = [job for job in {id(job): job for job, _ in parts}.values() if job.counts["runs"] > job.counts["unscored"]]
    if not jobs or any(selected[id(job)] != job.counts["runs"] for job in jobs):
        return None
    stating = all(each.job.stated_rate is not None for each in jobs)
    if len({each.job.stated_as for each in jobs}) > 1 or not (stating or any(each.counts["broke"] for each in jobs)):
        return None
    hits = total = 0.0
    for each in jobs:  # where a job states no rate, its outcomes give it: a grader that broke is a failure there
        counted = each.job.stated_runs or each.counts["scored"] + each.counts["broke"]
        hits += each.counts["successes"] if each.job.stated_rate is None else each.job.stated_rate * counted
        total += counted
    return round(hits / total, 12) if total else None


def source_rates(scope: Scope) -> pd.DataFrame:
    """Each system's `source_rate`, where its selected runs are whole jobs. Several are pooled by their runs."""

    def rows(query: str) -> list[dict[Any, Any]]:
        table = scope.table(query).astype(object)
        return list(table.where(table.notna(), None).to_dict("records"))

    rates = []
    if rows(f"SELECT 1 FROM run_counts WHERE job LIKE '%stated_rate%' OR failure_mode = '{GRADER_BROKE}' LIMIT 1"):
        jobs = grouped_jobs(rows(f"{JOB_PARTS} FROM stored_runs GROUP BY ALL"))
        job_of = {(place_of(part), part["job"]): job for job in jobs for part in job.parts}
        systems = defaultdict(list)
        for row in rows(f"SELECT {KEYS}, own_suite, job, sum(runs)::BIGINT AS runs FROM run_counts GROUP BY ALL"):
            job = job_of[place_of(row | {"suite": row["own_suite"]}), row["job"]]
            systems[tuple(row[key] for key in SYSTEM_IN_SLICE)].append((job, row["runs"]))
        rates = [(*system, _source_rate(parts)) for system, parts in systems.items()]
    return pd.DataFrame(rates, columns=[*SYSTEM_IN_SLICE, "source_rate"]).astype({"source_rate": float})
