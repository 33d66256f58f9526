"""What blind judges described in their own words, whether or not a category fits it."""

import pandas as pd

from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.scope import Scope


def _read(scope: Scope) -> str:
    """SQL that defines `read`: each selected run and blind judge that has a verdict on it."""
    return f""", read AS (
        SELECT DISTINCT run_key, run_id, system, task_id, labeller FROM valid_checks JOIN picked USING (run_key)
        WHERE labeller IN (SELECT name FROM labellers WHERE kind = 'judge' AND NOT aware)
          AND {"labeller IN $labellers" if scope.request.labeller else "true"} AND {AMONG[scope.request.among]})"""


def described(scope: Scope) -> pd.DataFrame:
    """One row for each description, though the judge may have mapped it to several taxonomies."""
    return scope.table(
        f"""{_read(scope)}
            SELECT trim(description) AS description, system, task_id, run_id, step, min(impact) AS impact, labeller
            FROM (SELECT run_key, labeller, step, impact, explanation AS description FROM stored_labels
                  UNION ALL SELECT run_key, labeller, step, impact, description FROM judge_unmapped)
            JOIN read USING (run_key, labeller) WHERE trim(description) <> '' GROUP BY ALL ORDER BY ALL""",
        labellers=scope.request.labeller,
    )


def runs_read(scope: Scope) -> dict[str, int]:
    found = scope.table(
        f"{_read(scope)} SELECT system, count(DISTINCT run_key) AS runs FROM read GROUP BY ALL ORDER BY ALL",
        labellers=scope.request.labeller,
    )
    return {system: int(runs) for system, runs in zip(found.system, found.runs, strict=True)}
