"""Chooses the reference: the labeller whose random sample corrects a rate.

Two references are never merged, since they may judge differently.
"""

from collections.abc import Sequence

from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.factors import factors
from atlas_core.scoring.gate import violates
from atlas_core.scoring.gate_labellers import PAE_TAXONOMIES, gate_factors, gated_by, named_gate
from atlas_core.scoring.lookup import chosen_labeller, labeller_named
from atlas_core.scoring.scope import Scope


def sampled_factors(scope: Scope) -> str:
    """SQL for the gate's factors that the reference checked in full, on each run that it drew at random."""
    return f""",
    factor_codes AS (SELECT taxonomy, groups ->> 'metric' AS metric, list(code) AS needs FROM categories
                     WHERE taxonomy IN {PAE_TAXONOMIES} GROUP BY ALL),
    given AS (SELECT run_key, taxonomy, list(code) AS given FROM stored_labels WHERE labeller = $reference
              AND {violates(scope)} GROUP BY ALL),
    sampled_factors AS (
        SELECT run_key, metric, chance, list_has_any(given, needs) IS TRUE AS violated
        FROM valid_checks JOIN factor_codes USING (taxonomy) LEFT JOIN given USING (run_key, taxonomy)
        WHERE labeller = $reference AND random_sample AND whole_run AND list_has_all(answered, needs))"""


def _references(scope: Scope, taxonomies: Sequence[str], runs: str, corrected: Sequence[str]) -> list[str]:
    """People first, then imported labels, then model judges; of each, the largest sample first."""
    found = scope.table(
        f"""SELECT labeller FROM valid_checks SEMI JOIN (FROM numbered WHERE {runs}) USING (run_key)
            JOIN labellers ON name = labeller
            WHERE random_sample AND taxonomy IN $taxonomies
              AND kind <> 'rules' AND labeller NOT IN $corrected
            GROUP BY labeller, kind, aware
            ORDER BY kind <> 'person', kind = 'judge', NOT aware, count(DISTINCT run_key) DESC, labeller""",
        taxonomies=list(taxonomies),
        corrected=list(corrected),
    )
    return list(found.labeller)


def signature_references(scope: Scope) -> list[str]:
    return _references(scope, [scope.request.taxonomy], AMONG[scope.request.among], [chosen_labeller(scope).name])


def corruption_references(scope: Scope) -> list[str]:
    return _references(scope, PAE_TAXONOMIES, "passed = 1", named_gate(scope))


def trusted(scope: Scope, references: Sequence[str]) -> list[str]:
    return [name for name in references if labeller_named(scope, name).kind != "judge"]


def _chosen(scope: Scope, offered: Sequence[str], corrected: Sequence[str]) -> Labeller | None:
    """A model judge's own errors would go uncorrected, so it is the reference only if the request names it."""
    name = scope.request.reference or next(iter(trusted(scope, offered)), "")
    if name in corrected:
        raise UsageError(f"{name!r} cannot correct its own labels. Name another --reference, or another --labeller.")
    return labeller_named(scope, name) if name else None


def signature_reference(scope: Scope) -> Labeller | None:
    return _chosen(scope, signature_references(scope), [chosen_labeller(scope).name])


def corruption_reference(scope: Scope) -> Labeller | None:
    return _chosen(scope, corruption_references(scope), named_gate(scope))


def needed_factors(scope: Scope, reference: Labeller | None) -> list[str]:
    """What a reviewed success must have been checked for: each factor that the gate, or the reference, checked."""
    if reference is None:
        return []
    sql = f"""{sampled_factors(scope)} SELECT DISTINCT metric FROM sampled_factors
              SEMI JOIN (FROM numbered WHERE passed = 1) USING (run_key)"""
    table = factors(gated_by(scope, named_gate(scope)))
    checked = {*scope.table(sql, reference=reference.name).metric, *table.factor[table.checked > 0]}
    return [factor for factor in gate_factors(scope) if factor in checked]
