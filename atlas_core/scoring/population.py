"""The selected runs that a sample can be drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.covering import SLACK
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.scope import KEYS, SLICE_KEYS, Scope
from atlas_core.store.research import IS_RESEARCH
from atlas_core.store.samples import SYSTEM_COLUMNS

STRATA = {
    "system": "system_no",
    "outcome": "outcome",
    "flagged": "run_key IN (SELECT run_key FROM stored_labels WHERE labeller = $labeller AND taxonomy = $taxonomy)",
}
# What a labeller may need in order to read a run. Each is an SQL test.
HAS_TRANSCRIPT = "has_transcript"
HAS_STEPS = "has_transcript AND run_key IN (SELECT run_key FROM stored_steps)"
HAS_FOLDER = "run_key IN (SELECT run_key FROM research_folders)"
_HAS_REPORT = "coalesce(json_extract_string(research, '$.report'), '') <> ''"
HAS_RESEARCH_TRANSCRIPT = f"({_HAS_REPORT} OR (has_transcript AND ({IS_RESEARCH} OR {HAS_FOLDER})))"

_CELL = f"{SYSTEM_COLUMNS}, outcome"


@dataclass(frozen=True)
class Population:
    """The counts behind a review queue."""

    runs: int  # that can be drawn
    systems: int  # counted once in each slice
    without_transcript: int
    held_back: int  # with a transcript, of a system that lacks others


def _candidates(scope: Scope, needs: str, test: str = "true") -> str:
    """A run is `held_back` if its system has labelled runs that cannot be read: the rest are no fair draw."""
    return f""", among AS NOT MATERIALIZED (
            SELECT *, {needs} AS readable FROM picked WHERE {AMONG[scope.request.among]} AND {test}),
        partly_readable AS (SELECT DISTINCT {KEYS}, true AS partly FROM (FROM among WHERE NOT readable)
                            SEMI JOIN stored_checks USING (run_key)),
        candidates AS (SELECT *, readable AND partly IS TRUE AS held_back
                       FROM among LEFT JOIN partly_readable USING ({KEYS}))"""


def population(scope: Scope) -> Population:
    counts = scope.table(
        f"""{_candidates(scope, HAS_TRANSCRIPT)}
            SELECT count(*) FILTER (readable AND NOT held_back),
                   count(DISTINCT ({KEYS})) FILTER (readable AND NOT held_back),
                   count(*) FILTER (NOT readable), count(*) FILTER (held_back)
            FROM candidates"""
    )
    return Population(*map(int, counts.iloc[0]))


def with_transcripts(scope: Scope) -> pd.DataFrame:
    """The `run_key` and `run_id` of every selected run that has one, errored runs included."""
    return scope.table("SELECT run_key, run_id FROM picked WHERE has_transcript")


def candidates(
    scope: Scope, needs: str = HAS_TRANSCRIPT, strata: Sequence[str] = (), run_ids: Sequence[str] = ()
) -> pd.DataFrame:
    """The selected runs by `run_id`, with `run_key`, `readable` and `held_back`, and numbers for `stratum` and `task`.

    `system_no` numbers each system and slice, and `cell` each of their outcomes. A cell is `whole_cell` if all its
    stored runs are selected, and either they are all readable or at most `SLACK` of the system's runs are not.
    """
    if unknown := [name for name in strata if name not in STRATA]:
        raise UsageError(f"A sample cannot be stratified by {unknown[0]!r}. Choose from: {', '.join(STRATA)}.")
    stratum = ", ".join(sql for name, sql in STRATA.items() if name in strata) or "readable"
    return scope.table(
        f"""{_candidates(scope, needs, "run_id IN $run_ids" if run_ids else "true")},
            stored_cells AS (SELECT {_CELL}, count(*) AS stored FROM stored_runs GROUP BY ALL),
            cells AS (
                SELECT {_CELL}, dense_rank() OVER (ORDER BY {_CELL}) AS cell,
                       dense_rank() OVER (ORDER BY {KEYS}) AS system_no,
                       dense_rank() OVER (ORDER BY {SLICE_KEYS}, system) AS name_no,
                       sum(unreadable) OVER of_system <= {SLACK} * sum(selected) OVER of_system AS few_unreadable,
                       (selected = stored AND (unreadable = 0 OR few_unreadable)) IS TRUE AS whole_cell
                FROM (SELECT {_CELL}, system, count(*) AS selected, count(*) FILTER (NOT readable) AS unreadable
                      FROM among GROUP BY ALL)
                LEFT JOIN stored_cells USING ({_CELL}) WINDOW of_system AS (PARTITION BY {KEYS}))
            SELECT run_key, run_id, readable, held_back, dense_rank() OVER (alike ORDER BY {stratum}) AS stratum,
                   dense_rank() OVER (alike ORDER BY name_no, task) AS task, cell, system_no, whole_cell
            FROM candidates JOIN cells USING ({_CELL})
            WINDOW alike AS (PARTITION BY readable, held_back) ORDER BY run_id""",
        labeller=chosen_labeller(scope).name if "flagged" in strata else None,
        taxonomy=scope.request.taxonomy,
        run_ids=tuple(run_ids),
    )
