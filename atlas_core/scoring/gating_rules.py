"""Which of the built-in rules may make a success corrupt, and which runs they could not really check."""

import pandas as pd

from atlas_core.labellers.clauses import built_in_clause_rules
from atlas_core.labellers.rules import GAMING_RULES, RULES
from atlas_core.procedure import built_in_procedures
from atlas_core.request import GATE_FACTORS
from atlas_core.scoring import precision
from atlas_core.scoring.scope import Scope
from atlas_core.store.catalogue import stored_procedures
from atlas_core.store.query_cache import TempTable
from atlas_core.taxonomy import CODING_TAXONOMY

_CODING_RUNS = f"""SELECT run_key FROM check_results WHERE labeller = 'rules' AND taxonomy = '{CODING_TAXONOMY}'"""


def ungated_rules(coding: bool = False) -> list[str]:
    """Those that the audit has not measured, or has found wrong too often. A sample of coding runs speaks for those."""
    measured = {
        key: found for key, found in precision.rule_precision().items() if coding or key[1] != precision.ON_CODING_RUNS
    }
    trusted = {rule for rule, _ in measured} - {
        r for (r, _), found in measured.items() if found.rate < precision.TRUSTED
    }
    return [rule.name for rule in (*RULES, *built_in_clause_rules()) if rule.name not in trusted]


def counts_in_gate() -> str:
    """An SQL condition on a label. Any other labeller is in the gate only because the user chose it."""
    elsewhere, on_coding = (", ".join(f"'{name}'" for name in ungated_rules(x)) or "NULL" for x in (False, True))
    ungated = f"rule IN ({elsewhere})"
    if on_coding != elsewhere:
        ungated = f"CASE WHEN run_key IN ({_CODING_RUNS}) THEN rule IN ({on_coding}) ELSE {ungated} END"
    return f"NOT coalesce(labeller = 'rules' AND {ungated}, false)"


def unseen_coding_runs(scope: Scope, run_filter: str) -> TempTable:
    """Coding runs that no gating rule for gamed passes applied to. The other rules say little about such a pass."""
    ungated = ungated_rules(coding=True)
    return scope.temp_table(
        f""", coding_checks AS (FROM check_results WHERE labeller = 'rules' AND taxonomy = '{CODING_TAXONOMY}')
            SELECT run_key FROM (SELECT run_key FROM coding_checks UNION SELECT run_key FROM stored_runs WHERE coding)
            SEMI JOIN (FROM numbered WHERE {run_filter}) USING (run_key)
            ANTI JOIN (FROM coding_checks WHERE len([code FOR code IN $gaming::VARCHAR[]
                           IF list_contains(answered, code) AND NOT list_contains(not_applicable, code)]) > 0)
                USING (run_key)""",
        gaming=[rule.codes[CODING_TAXONOMY] for rule in GAMING_RULES if rule.name not in ungated],
    )


def unseen_coding_successes(scope: Scope) -> int:
    return int(scope.table(f"SELECT count(*) AS n FROM {unseen_coding_runs(scope, 'passed = 1')}").n.iloc[0])


def clause_shares(scope: Scope) -> dict[str, tuple[int, int, int]]:
    """For each procedure of the selected successes that lists its policy: the clauses checked, gating, and in all."""
    known = {each.name: each for each in (*built_in_procedures(), *stored_procedures(scope.connection))}
    names = scope.table("SELECT DISTINCT procedure FROM run_counts WHERE passed = 1 ORDER BY 1").procedure
    ungated, shares = set(ungated_rules()), {}
    for procedure in (known[name] for name in names if name in known):
        checked, undecidable = procedure.clause_counts()
        if procedure.clauses or undecidable:
            shares[procedure.name] = checked, checked - len(ungated & set(procedure.clauses)), checked + undecidable
    return shares


def successes_by_rule(scope: Scope) -> pd.DataFrame:
    """For each `rule` with a finding in one of the gate's factors: its `successes`, and whether it `gates`."""
    return scope.table(
        f"""SELECT rule, count(DISTINCT run_key) AS successes, {counts_in_gate()} AS gates
            FROM stored_labels SEMI JOIN (FROM numbered WHERE passed = 1) USING (run_key)
            SEMI JOIN (FROM categories WHERE (groups ->> 'metric') IN $factors) USING (taxonomy, code)
            WHERE labeller = 'rules' AND taxonomy = 'pae' GROUP BY rule, gates ORDER BY successes DESC, rule""",
        factors=scope.request.factor or GATE_FACTORS,
    )
