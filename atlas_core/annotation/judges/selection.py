"""Which runs a judge gets, and whether they may stand for the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from atlas_core.errors import UsageError
from atlas_core.store.judge_samples import CELL

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

    from atlas_core.scoring.scope import Scope

Chances = dict[int, float | None]  # by run key, in the order of judging; None for a run not drawn at random
_AMONG = {"all": "outcome <> 'error'", "failed": "outcome = 'failure'", "successful": "outcome = 'success'"}
_ORDER = "md5('judge:' || run_id)"


@dataclass(frozen=True)
class Selection:
    chances: Chances
    ineligible: int  # selected, but without what the judge reads


def select_runs(scope: "Scope", eligible: str, sample: int | None, run_ids: Sequence[str]) -> Selection:
    """Runs come in one fixed random order, so a larger sample holds a smaller one, all judges draw the same runs,
    and work that stops early has judged a random part.

    A draw is marked as random only where it could have reached every run of that system, slice and outcome. With no
    `sample` it is a draw of them all, so that a failed check or an early stop still leaves a rate.
    """
    if sample is not None and sample < 1:
        raise UsageError("--sample must be 1 or more.")
    scope = replace(scope, request=replace(scope.request, include_flawed=True, pool_suites=False))
    named = "AND run_id IN $run_ids" if run_ids else ""
    runs = scope.table(
        f""", chosen AS (SELECT *, {eligible} AS eligible FROM picked WHERE {_AMONG[scope.request.among]} {named}),
              cells AS (SELECT {CELL}, count(*) AS size FROM stored_runs GROUP BY ALL)
            SELECT run_key, run_id, eligible, count_if(eligible) OVER (PARTITION BY {CELL}) = size AS whole
            FROM chosen JOIN cells USING ({CELL}) ORDER BY {_ORDER}""",
        run_ids=tuple(run_ids),
    )
    if missing := sorted(set(run_ids) - set(runs.run_id)):
        raise UsageError(f"No selected run has the id {missing[0]!r}. Runs whose harness broke are never judged.")
    pool = runs[runs.eligible.astype(bool)]
    drawn = pool if sample is None else pool.head(sample)
    chance = len(drawn) / len(pool) if len(pool) else None
    chances = {int(key): chance if whole else None for key, whole in zip(drawn.run_key, drawn.whole, strict=True)}
    return Selection(chances, len(runs) - len(pool))


def in_judging_order(connection: "Connection", chances: Chances) -> Chances:
    query = f"SELECT run_key FROM stored_runs WHERE run_key IN (SELECT unnest(?)) ORDER BY {_ORDER}"
    return {key: chances[key] for (key,) in connection.execute(query, [list(chances)]).fetchall()}
