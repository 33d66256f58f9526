"""Model judges' failures and unmapped descriptions, and which judges can be used in the gate."""

import pandas as pd

from atlas_core.scoring.gate_labellers import PAE_TAXONOMIES
from atlas_core.scoring.scope import SLICE_KEYS, Scope


def gate_judges(scope: Scope) -> list[str]:
    """The model judges that checked a selected success for PAE's codes, those with most runs first."""
    found = scope.table(
        f"""SELECT labeller FROM valid_checks SEMI JOIN (FROM numbered WHERE passed = 1) USING (run_key)
            WHERE taxonomy IN {PAE_TAXONOMIES} AND labeller IN (SELECT name FROM labellers WHERE kind = 'judge')
            GROUP BY labeller ORDER BY count(DISTINCT run_key) DESC, labeller"""
    )
    return list(found.labeller)


def _listed(scope: Scope, table: str, columns: str, condition: str, run_id: str | None) -> pd.DataFrame:
    request = scope.request
    named = [name for name in (*request.labeller, request.a, request.b) if name]
    conditions = [condition]
    if named:
        conditions.append("labeller IN $named")
    if run_id:
        conditions.append("run_id = $run_id")
    return scope.table(
        f"""SELECT {SLICE_KEYS}, system, task_id, run_id, labeller, taxonomy, {columns}
            FROM {table} JOIN picked USING (run_key)
            SEMI JOIN (FROM stored_checks WHERE NOT stale) USING (run_key, labeller, taxonomy)
            WHERE {" AND ".join(conditions)} ORDER BY ALL""",
        named=named,
        run_id=run_id,
        taxonomy=request.taxonomy,
    )


def unmapped(scope: Scope, run_id: str | None = None) -> pd.DataFrame:
    """A blind judge's descriptions that fit no category: of the taxonomy asked for, or of any for one run."""
    condition = "true" if run_id else "taxonomy = $taxonomy"
    return _listed(scope, "judge_unmapped", "step, impact, description, evidence", condition, run_id)


def failures(scope: Scope, run_id: str | None = None) -> pd.DataFrame:
    return _listed(scope, "judge_failures", "reason, reply", "true", run_id)
