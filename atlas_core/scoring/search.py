"""Searches the runs that a request selects, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.scoring.browse import TASK_ORDER
from atlas_core.scoring.scope import SLICE_KEYS, Scope
from atlas_core.store.search.matching import LOCATED, MATCHES, Excerpt, checked_places, excerpt
from atlas_core.store.search.pattern import patterns
from atlas_core.text import counted


@dataclass(frozen=True)
class Found:
    hits: pd.DataFrame  # one row for each message, call or result that matches
    excerpts: list[Excerpt]  # one for each row
    total: int  # of hits, on all pages
    runs: int  # with a hit
    searched: int
    without_transcript: int

    @property
    def summary(self) -> str:
        if not (self.searched or self.without_transcript):
            return "No run matches these filters."
        found = f"{counted(self.total, 'match', 'matches')} in {self.runs:,} of" if self.total else "No match in"
        words = f"{found} the {counted(self.searched, 'run')} searched." if self.searched else "Nothing was searched."
        if missing := self.without_transcript:
            has, was = ("has", "was") if missing == 1 else ("have", "were")
            words += f" {counted(missing, 'selected run')} {has} no transcript, and so {was} not searched."
        return words


def find(scope: Scope, text: str, places: str | Sequence[str] | None, limit: int | None, offset: int = 0) -> Found:
    if offset < 0 or (limit is not None and limit < 1):
        raise ValueError("A page has a limit of 1 or more, and an offset of 0 or more.")
    # The first query only counts each run's matches. The second reads the texts, for the runs on this page.
    tables = f""", searched AS (SELECT run_key FROM picked WHERE has_transcript) {MATCHES}"""
    parameters = {**patterns(text), "places": checked_places(places)}
    runs = scope.table(
        f"""{tables}, counts AS (SELECT run_key, count(*) AS found FROM matches GROUP BY run_key),
            ordered AS (SELECT run_key, found, sum(found) OVER () AS total, count(*) OVER () AS runs,
                               sum(found) OVER (ORDER BY {SLICE_KEYS}, {TASK_ORDER}, system, variant, trial, run_key)
                                   - found AS before
                        FROM counts JOIN picked USING (run_key))
            FROM ordered WHERE before = 0 OR (before + found > $skipped AND before < coalesce($end, total))
            ORDER BY before""",
        **parameters,
        skipped=offset,
        end=limit and offset + limit,
    )
    hits = scope.table(
        f""", searched AS (SELECT unnest($keys::BIGINT[]) AS run_key, unnest($before::BIGINT[]) AS before) {MATCHES},
            hits AS (SELECT *, before + row_number() OVER (PARTITION BY run_key
                                   ORDER BY position NULLS FIRST, call NULLS FIRST, text) AS hit
                     FROM matches JOIN searched USING (run_key)
                     QUALIFY hit > $skipped AND hit <= coalesce($end, hit)) {LOCATED}
            SELECT run_id, origin, benchmark, own_suite AS suite, condition, system, task_id, variant, trial, outcome,
                   nearest_step AS step, position AS message, place, marked
            FROM located JOIN picked USING (run_key) ORDER BY hit""",
        **parameters,
        keys=runs.run_key.tolist(),
        before=runs.before.astype(int).tolist(),
        skipped=offset,
        end=limit and offset + limit,
    ).astype(dict.fromkeys(("trial", "step", "message"), "Int64"))
    excerpts = [excerpt(marked) for marked in hits.pop("marked")]
    hits["match"] = ["".join(each.parts[1:2]) for each in excerpts]
    hits["excerpt"] = [each.text("«", "»") for each in excerpts]
    sizes = scope.table("SELECT count(*) FILTER (has_transcript), count(*) FILTER (NOT has_transcript) FROM picked")
    total, matched = (0, 0) if runs.empty else (int(runs.total[0]), int(runs.runs[0]))
    return Found(hits, excerpts, total, matched, *map(int, sizes.iloc[0]))
