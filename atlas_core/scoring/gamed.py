"""The passes in which the built-in rules found gaming, and how many passes each of those rules could check."""

import pandas as pd

from atlas_core.labellers.rules import GAMING_RULES
from atlas_core.scoring.gating_rules import ungated_rules
from atlas_core.scoring.scope import SLICE_KEYS, Scope
from atlas_core.taxonomy import CODING_TAXONOMY, built_in_taxonomies

_BY_RULES = f"labeller = 'rules' AND taxonomy = '{CODING_TAXONOMY}'"
_CHECKED = f""",
    checked AS (FROM (SELECT run_key, not_applicable, unnest(list_intersect(answered, $codes::VARCHAR[])) AS code
                      FROM check_results SEMI JOIN (FROM picked WHERE passed = 1) USING (run_key) WHERE {_BY_RULES})
                WHERE NOT list_contains(not_applicable, code)),
    found AS (FROM stored_labels SEMI JOIN checked USING (run_key, code) WHERE {_BY_RULES})"""


def _kinds() -> pd.DataFrame:
    """Each `kind` of gaming by its `code`, and whether the gate counts it as `corrupt`."""
    names = {category.code: category.name for category in built_in_taxonomies()[CODING_TAXONOMY].categories}
    ungated = ungated_rules(coding=True)
    gates = {rule.codes[CODING_TAXONOMY]: rule.name not in ungated for rule in GAMING_RULES}
    return pd.DataFrame([(code, names[code], gates[code]) for code in gates], columns=["code", "kind", "corrupt"])


def findings(scope: Scope) -> pd.DataFrame:
    """One row for each finding of gaming in a pass."""
    kinds = _kinds()
    found = scope.table(
        f"""{_CHECKED} SELECT {SLICE_KEYS}, system, task_id, run_id, step, code, explanation
            FROM found JOIN picked USING (run_key) ORDER BY ALL""",
        codes=list(kinds.code),
    )
    table = found.astype({"step": "Int64"}).merge(kinds, on="code", how="left")
    return table[[*found.columns.drop(["code", "explanation"]), "kind", "corrupt", "explanation"]]


def by_kind(scope: Scope) -> pd.DataFrame:
    """For each kind: the passes that its rule `checked`, and those that it `flagged`."""
    kinds = _kinds()
    counts = scope.table(
        f"""{_CHECKED} SELECT code, count(DISTINCT run_key) AS checked, count(DISTINCT found.run_key) AS flagged
            FROM checked LEFT JOIN found USING (run_key, code) GROUP BY code""",
        codes=list(kinds.code),
    )
    return kinds.join(counts.set_index("code").reindex(kinds.code, fill_value=0), on="code")


def passes(scope: Scope) -> tuple[int, int]:
    """How many runs passed, and how many of those were checked for any kind."""
    counts = scope.table(
        f"{_CHECKED} SELECT count(*), (SELECT count(DISTINCT run_key) FROM checked) FROM picked WHERE passed = 1",
        codes=list(_kinds().code),
    )
    passed, checked = map(int, counts.iloc[0])
    return passed, checked
