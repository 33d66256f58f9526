"""How often two labellers differ, by step or by run."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.scoring.check_sets import set_labellers
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.lookup import labeller_named, taxonomy_named
from atlas_core.scoring.outcomes import TOO_FEW, in_order_of, outcomes
from atlas_core.scoring.ratings import answer_counts, category_names, query_ratings
from atlas_core.scoring.scope import KEYS, Scope
from atlas_core.scoring.units import compare_by_step
from atlas_core.stats.agreement import closed_form_rate
from atlas_core.stats.estimators import MIN_TASKS, Floats, clustered_kappa
from atlas_core.store.catalogue import stored_labellers
from atlas_core.taxonomy import NO_LABEL

_ESTIMATES = [
    *("n", "differing", "tasks", "divergence", "low", "high", "kappa", "kappa_low", "kappa_high"),
    *("flagged_n", "flagged_divergence", "flagged_low", "flagged_high", "note"),
]


@dataclass(frozen=True)
class PairCounts:
    """Counts of items for two labellers, with an entry for each task."""

    items: Floats
    agreed: Floats
    flagged: Floats  # by either labeller
    by_a: Floats  # a column for each answer that the first labeller may give
    by_b: Floats

    @classmethod
    def of(cls, counts: pd.DataFrame) -> "PairCounts":
        task, tasks = pd.factorize(counts.task, sort=True)
        answers, codes = pd.factorize(pd.concat([counts.answer_0, counts.answer_1]), sort=True)
        (a, b), items = np.split(answers, 2), counts["items"].to_numpy(float)
        by_a, by_b = np.zeros((2, len(tasks), len(codes)))
        np.add.at(by_a, (task, a), items)
        np.add.at(by_b, (task, b), items)
        finding = np.asarray(codes != NO_LABEL)
        agreed, flagged = (
            np.bincount(task, items * condition).astype(float) for condition in (a == b, finding[a] | finding[b])
        )
        return cls(by_a.sum(axis=1), agreed, flagged, by_a, by_b)

    def kappa(self) -> tuple[float, ...]:
        return clustered_kappa(self.agreed, self.by_a, self.by_b)

    def note(self) -> str:
        notes = [TOO_FEW] if len(self.items) < MIN_TASKS else []
        if self.by_a.shape[1] == 1:
            notes.append("kappa is undefined: both always gave the same one label")
        elif any(np.count_nonzero(side.sum(axis=0)) == 1 for side in (self.by_a, self.by_b)):
            notes.append("kappa can only be 0: one of them always gave the same label")
        return "; ".join(notes)


def pairs(scope: Scope) -> list[tuple[str, str]]:
    """The pair asked for, or else every pair that checked the same runs. The first is the default everywhere.

    An aware judge against a blind one leads, the most alike in name first. Then come those that share most runs.
    """
    request = scope.request
    taxonomy_named(scope, request.taxonomy)
    asked = [labeller_named(scope, name).name for name in (request.a, request.b) if name]
    if len(asked) == 2:
        if request.a == request.b:
            raise UsageError(f"--a and --b are both {request.a!r}. Name two different labellers.")
        return [(request.a, request.b)]
    found = scope.table(
        f""", valid AS NOT MATERIALIZED (FROM {set_labellers(scope)} WHERE labeller <> 'hints'),
            shared AS (SELECT x.labeller AS a, y.labeller AS b, sum(x.runs) AS runs
                       FROM valid x JOIN valid y USING (check_set) WHERE a <> b GROUP BY ALL)
            SELECT a, b FROM shared JOIN labellers x ON x.name = a JOIN labellers y ON y.name = b
            WHERE (NOT x.aware, a) < (NOT y.aware, b) ORDER BY x.aware = y.aware, runs DESC, a DESC, b"""
    )
    wanted = set(asked or request.labeller)
    chosen = [pair for pair in zip(found.a, found.b, strict=True) if not wanted or wanted & set(pair)]
    known = stored_labellers(scope.connection)

    def priority(pair: tuple[str, str]) -> float:
        a, b = (known[name] for name in pair)
        return 1 + SequenceMatcher(None, *pair).ratio() if a.kind == b.kind == "judge" and a.aware != b.aware else 0

    return sorted(chosen, key=lambda pair: (len(wanted & set(pair)), priority(pair)), reverse=True)


def _estimates(counts: PairCounts) -> list[Any]:
    differing = counts.items - counts.agreed
    return [
        *(int(counts.items.sum()), int(differing.sum()), len(differing), *closed_form_rate(differing, counts.items)),
        *(*counts.kappa(), int(counts.flagged.sum()), *closed_form_rate(differing, counts.flagged), counts.note()),
    ]


def _table(scope: Scope, chosen: Sequence[tuple[str, str]], keys: list[str]) -> pd.DataFrame:
    """A row for each pair and value of `keys`. Pairs may differ in their unit, so each unit is queried apart."""
    parts, keys = [], [*keys, "unit"]
    by_step = {pair: bool(scope.request.unit) or compare_by_step(scope, [pair], 2) for pair in chosen}
    for same_unit in (True, False):
        if batch := [pair for pair in chosen if by_step[pair] == same_unit]:
            counts = answer_counts(scope, batch, by_system="system_no" in keys)
            for (rater_set, *group), part in counts.groupby(["rater_set", *keys]):
                parts.append((batch[rater_set], group, part))
    parts.sort(key=lambda part: chosen.index(part[0]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # resampling thousands of tasks is slow, and frees the GIL
        estimates = pool.map(_estimates, (PairCounts.of(part) for *_, part in parts))
    rows = [[*group, *pair, *found] for (pair, group, _), found in zip(parts, estimates, strict=True)]
    return pd.DataFrame(rows, columns=[*keys, "a", "b", *_ESTIMATES]).round(12)


def divergence(scope: Scope) -> pd.DataFrame:
    """One row for each pair. Each step counts under its highest-impact category, or none."""
    return _table(scope, pairs(scope), ["origin"])


def divergence_by_system(scope: Scope) -> pd.DataFrame:
    found = _table(scope, pairs(scope)[:1], ["system_no"])
    named = left_join(found, scope.table("FROM system_names"), ["system_no"]).drop(columns="system_no")
    return in_order_of(outcomes(scope), named)


def confusion(scope: Scope) -> pd.DataFrame:
    """Steps by the first pair's two answers, in the taxonomy's order."""
    columns = ["origin", "unit", "a", "b", "code_a", "code_b", "n"]
    for pair in pairs(scope)[:1]:
        sql = """SELECT origin, unit, $raters[1], $raters[2], answer_0, answer_1, sum(items)::BIGINT FROM ratings
                 GROUP BY origin, unit, answer_0, answer_1
                 ORDER BY list_position($order, answer_0), list_position($order, answer_1)"""
        return query_ratings(scope, [pair], sql, order=list(category_names(scope))).set_axis(columns, axis=1)
    return pd.DataFrame(columns=columns)


def disagreements(
    scope: Scope, pair: tuple[str, str], answers: tuple[str, str] | None, limit: int, offset: int
) -> pd.DataFrame:
    """A page of the steps where the two differ, or of those with these two answers."""
    condition = "a = $code_a AND b = $code_b" if answers else "a <> b"
    code_a, code_b = answers or ("", "")
    return query_ratings(
        scope,
        [pair],
        f""", wanted AS (FROM (SELECT run_key, step, unit, answer_0 AS a, answer_1 AS b FROM ratings)
                       WHERE {condition}),
            every_step AS (SELECT run_key, number AS step FROM stored_steps WHERE $by_step
                           UNION ALL SELECT run_key, 0 FROM wanted WHERE NOT $by_step),
            listed AS (
                FROM wanted WHERE step IS NOT NULL UNION ALL BY NAME
                FROM (SELECT * EXCLUDE (step) FROM wanted WHERE step IS NULL) JOIN every_step USING (run_key)
                ANTI JOIN all_ratings USING (run_key, step)),
            page AS (FROM listed ORDER BY run_key, step LIMIT {limit:d} OFFSET {offset:d})
            SELECT (SELECT count(*) FROM listed) AS total, run_id, step, unit, {KEYS}, task_id, trial,
                   decision, tool, a, b
            FROM page JOIN picked USING (run_key)
            LEFT JOIN (SELECT run_key, number AS step, decision, tool FROM stored_steps
                       SEMI JOIN page USING (run_key) WHERE $by_step) USING (run_key, step)
            ORDER BY run_key, step""",
        code_a=code_a,
        code_b=code_b,
    )
