"""Agreement among any labellers, and with a reference. Each table has one unit and one origin."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.scoring.divergence import PairCounts, leading_pairs, pairs
from atlas_core.scoring.lookup import labeller_named, taxonomy_named
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.ratings import answer_counts, category_names, checked_runs, compare
from atlas_core.scoring.scope import Scope
from atlas_core.stats import agreement as estimators
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.taxonomy import NO_LABEL

ANY_FINDING = "any_finding"
NO_REFERENCE = "no reference answered what both did"


def _estimated(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def labellers(scope: Scope) -> list[str]:
    """Those that share a selected run with another, the likeliest reference first: people, then the widest."""
    taxonomy_named(scope, scope.request.taxonomy)
    found = scope.table(
        f""", others AS NOT MATERIALIZED (FROM {checked_runs(scope)} WHERE labeller <> 'hints'),
            valid AS (SELECT labeller, origin, sum(runs) AS runs FROM system_names JOIN (
                          SELECT labeller, system_no, count(*) AS runs FROM others
                          SEMI JOIN (SELECT run_key FROM others GROUP BY ALL HAVING count(*) > 1) USING (run_key)
                          GROUP BY ALL) USING (system_no) GROUP BY ALL)
            SELECT labeller FROM valid JOIN labellers ON name = labeller WHERE origin = (SELECT min(origin) FROM valid)
            ORDER BY kind <> 'person', NOT aware, kind = 'rules', runs DESC, 1"""
    )
    return list(found.labeller)


def _asked(scope: Scope) -> list[str]:
    request = scope.request
    names = dict.fromkeys(filter(None, [request.a, request.b, *request.labeller]))
    return [labeller_named(scope, name).name for name in names]


def _against_reference(scope: Scope) -> list[tuple[str, str]]:
    """(reference, labeller). Of two named by --a and --b alone, the first is the reference."""
    request, asked, everyone = scope.request, _asked(scope), labellers(scope)
    if request.reference:
        reference = labeller_named(scope, request.reference).name
    elif request.a and request.b:
        reference = pairs(scope)[0][0]
    else:
        reference = next((name for name in everyone if [name] != asked), "")
    if asked == [reference]:
        raise UsageError(f"{reference!r} is the reference itself. Name another labeller, or another --reference.")
    return [(reference, name) for name in asked or everyone if reference not in ("", name)]


def group(scope: Scope) -> list[str]:
    asked = _asked(scope)
    if len(asked) == 1:
        raise UsageError("This report compares several labellers. Give --labeller two or more times, or not at all.")
    return asked or labellers(scope)


def _counts(scope: Scope, panels: Sequence[Sequence[str]], least: int = 0) -> list[tuple[list[Any], pd.DataFrame]]:
    """For each panel that shares an item: [origin, unit, its labellers], and its counts."""
    if not panels:
        return []
    counts = answer_counts(scope, panels, least=least)
    groups = counts[counts.origin == counts.origin.min()].groupby(["panel", "origin", "unit"])
    return [([origin, unit, *panels[panel]], part) for (panel, origin, unit), part in groups]


def _pair_table(scope: Scope, chosen: Sequence[tuple[str, str]], sides: Sequence[str]) -> pd.DataFrame:
    rows = []
    for names, part in _counts(scope, chosen):
        counts = PairCounts.of(part)
        sizes = int(counts.items.sum()), int(counts.agreed.sum()), len(counts.items)
        agreed = estimators.resampled_rate(counts.agreed, counts.items)
        rows.append([*names, *sizes, *agreed, *counts.kappa(), counts.note()])
    columns = ["origin", "unit", *sides, "n", "agreed", "tasks", *_estimated("agreement", "kappa"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)


def agreement(scope: Scope) -> pd.DataFrame:
    """Each labeller against the reference, the highest kappa first."""
    table = _pair_table(scope, _against_reference(scope), ["reference", "labeller"])
    return table.sort_values(["kappa", "labeller"], ascending=[False, True], ignore_index=True)


def matrix(scope: Scope) -> pd.DataFrame:
    """Every pair once."""
    return _pair_table(scope, list(combinations(group(scope), 2)), ["a", "b"])


def alpha(scope: Scope) -> pd.DataFrame:
    """One row, over the items that two or more of the labellers answered."""
    rows, names = [], group(scope)
    for (origin, unit, *_), part in _counts(scope, [names] * bool(names), least=2):
        answers, items = part.filter(like="answer_"), part["items"].to_numpy()
        codes, found = pd.factorize(answers.to_numpy().ravel(), sort=True)
        given = np.stack([(codes.reshape(answers.shape) == n).sum(axis=1) for n in range(len(found))], axis=1)
        terms = pd.DataFrame(estimators.alpha_terms(given) * items[:, None]).groupby(part.cluster.to_numpy()).sum()
        present = [name for name, answered in zip(names, answers.notna().any(), strict=True) if answered]
        notes = [TOO_FEW] * (len(terms) < MIN_TASKS)
        notes += ["alpha is undefined: all always gave the same one label"] * (len(found) == 1)
        total = int(given.sum(axis=1) @ items)
        sizes = len(present), int(items.sum()), total, len(present) * int(items.sum()) - total, len(terms)
        value = estimators.krippendorff_alpha(terms.to_numpy(float))
        rows.append([origin, unit, ", ".join(present), *sizes, *value, "; ".join(notes)])
    columns = ["origin", "unit", "names", "labellers", "n", "answers", "missing", "tasks", *_estimated("alpha"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)


_BY_CATEGORY = f""",
    counts_as AS (SELECT unnest($codes) AS member, unnest($shown) AS code
                  UNION ALL SELECT unnest($codes), '{ANY_FINDING}'),
    offered AS (SELECT DISTINCT panel, run_key, code
                FROM (SELECT panel, run_key, unnest(menu) AS member FROM met) JOIN counts_as USING (member)),
    marks AS (SELECT panel, run_key, step, code, bool_or(seat = 0) AS found, bool_or(seat = 1) AS flagged
              FROM findings SEMI JOIN compared USING (panel, run_key, step)
              JOIN counts_as ON member = $codes[rank % len($codes) + 1] GROUP BY ALL),
    by_run AS (SELECT panel, run_key, code, count_if(found) AS found, count_if(flagged) AS flagged,
                      count_if(found AND flagged) AS shared FROM marks GROUP BY ALL)
    SELECT panel, origin, unit, code, cluster, sum(n) AS n, coalesce(sum(found), 0) AS found,
           coalesce(sum(flagged), 0) AS flagged, coalesce(sum(shared), 0) AS shared
    FROM (SELECT panel, origin, unit, run_key, task AS cluster, sum(items) AS n FROM compared GROUP BY ALL)
    JOIN offered USING (panel, run_key) LEFT JOIN by_run USING (panel, run_key, code)
    GROUP BY panel, origin, unit, code, cluster"""


def by_category(scope: Scope) -> pd.DataFrame:
    """Precision, recall and F1 against the reference. An item counts under every category that it was given."""
    rows, chosen = [], _against_reference(scope)
    names = {ANY_FINDING: "Any finding"} | {k: v for k, v in category_names(scope).items() if k != NO_LABEL}
    if chosen:
        counts = compare(scope, chosen, _BY_CATEGORY)
        counts = counts.assign(place=counts.code.map(list(names).index)).sort_values(["panel", "place", "cluster"])
        groups = counts[counts.origin == counts.origin.min()].groupby(["panel", "origin", "unit", "code"], sort=False)
        for (panel, origin, unit, code), part in groups:
            n, found, flagged, both = part[["n", "found", "flagged", "shared"]].to_numpy(float).T
            precision, recall = estimators.resampled_rate(both, flagged), estimators.resampled_rate(both, found)
            notes = ["no precision: the labeller never gave it"] * (not flagged.any())
            notes += ["no recall: the reference never gave it"] * (not found.any())
            notes += [TOO_FEW] * any(0 < np.count_nonzero(side) < MIN_TASKS for side in (found, flagged))
            sizes = [int(values.sum()) for values in (n, found, flagged, both)]
            scores = *precision, *recall, *estimators.f1_score(both, found + flagged - both)
            rows.append([origin, unit, *chosen[panel], code, names[code], *sizes, len(n), *scores, "; ".join(notes)])
    columns = ["origin", "unit", "reference", "labeller", "code", "name", "n", "by_reference", "by_labeller", "by_both"]
    columns += ["tasks", *_estimated("precision", "recall", "f1"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)


def aware_and_blind(scope: Scope) -> list[tuple[str, str]]:
    """The pairs of an aware labeller and a blind one of the same kind; or the two asked for, the aware one first."""
    found = [[labeller_named(scope, name) for name in pair] for pair in leading_pairs(scope)]
    if scope.request.a and scope.request.b:
        a, b = sorted(found[0], key=lambda labeller: not labeller.aware)
        if a.aware == b.aware:
            side = "aware" if a.aware else "blind"
            raise UsageError(f"{a.name} and {b.name} are both {side}. Name an aware labeller and a blind one.")
        return [(a.name, b.name)]
    return [(a.name, b.name) for a, b in found if a.aware and not b.aware and a.kind == b.kind]


def drop(scope: Scope) -> pd.DataFrame:
    """Accuracy of the aware labeller less that of the blind one, on the items that they and the reference answered."""
    rows, asked = [], scope.request.reference
    references = [labeller_named(scope, asked).name] if asked else labellers(scope)
    references = [name for name in references if asked or labeller_named(scope, name).aware]
    for pair in aware_and_blind(scope)[:1]:
        if asked in pair:
            raise UsageError(f"{asked!r} is one of the two compared. Name a third labeller as --reference.")
        panels = [(name, *pair) for name in references if name not in pair][:1]
        for names, part in _counts(scope, panels):
            aware, blind = part.answer_1 == part.answer_0, part.answer_2 == part.answer_0
            tests = pd.DataFrame({"n": True, "a": aware, "b": blind, "gain": aware & ~blind, "loss": blind & ~aware})
            n, a, b, gain, loss = tests.mul(part["items"], axis=0).groupby(part.cluster).sum().to_numpy(float).T
            accuracies = *estimators.resampled_rate(a, n), *estimators.resampled_rate(b, n)
            points = [100 * value for value in estimators.paired_difference(gain, loss, n)]
            rows.append([*names, int(n.sum()), len(n), *accuracies, *points, TOO_FEW * (len(n) < MIN_TASKS)])
        rows = rows or [[None, None, asked or None, *pair, 0, 0, *[np.nan] * 9, NO_REFERENCE]]
    columns = ["origin", "unit", "reference", "aware", "blind", "n", "tasks"]
    columns += [*_estimated("aware_accuracy", "blind_accuracy", "drop_points"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)
