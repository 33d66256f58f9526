"""Agreement among any labellers, and with a reference. Each table has one unit and one origin."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.scoring.check_sets import set_labellers
from atlas_core.scoring.divergence import PairCounts, pairs
from atlas_core.scoring.lookup import labeller_named, taxonomy_named
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.ratings import answer_counts, category_names, query_ratings
from atlas_core.scoring.scope import Scope
from atlas_core.stats import agreement as estimators
from atlas_core.stats.estimators import MIN_TASKS, Floats
from atlas_core.taxonomy import NO_LABEL

ANY_FINDING = "any_finding"
NO_REFERENCE = "no reference answered what both did"


def _estimate_columns(*names: str) -> list[str]:
    """Each name, followed by the columns of its interval."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def labellers(scope: Scope) -> list[str]:
    """The labellers that share a selected run with another. People come first, then those that checked most runs."""
    taxonomy_named(scope, scope.request.taxonomy)
    found = scope.table(
        f""", others AS NOT MATERIALIZED (FROM {set_labellers(scope)} WHERE labeller <> 'hints'),
            valid AS (SELECT labeller, origin, sum(runs) AS runs FROM others JOIN system_names USING (system_no)
                      SEMI JOIN (SELECT check_set FROM others GROUP BY ALL HAVING count(*) > 1) USING (check_set)
                      GROUP BY ALL)
            SELECT labeller FROM valid JOIN labellers ON name = labeller WHERE origin = (SELECT min(origin) FROM valid)
            ORDER BY kind <> 'person', NOT aware, kind = 'rules', runs DESC, 1"""
    )
    return list(found.labeller)


def _requested_labellers(scope: Scope) -> list[str]:
    request = scope.request
    names = dict.fromkeys(filter(None, [request.a, request.b, *request.labeller]))
    return [labeller_named(scope, name).name for name in names]


def _against_reference(scope: Scope) -> list[tuple[str, str]]:
    """The (reference, labeller) pairs to compare. With --a and --b but no --reference, --a is the reference."""
    request, asked, everyone = scope.request, _requested_labellers(scope), labellers(scope)
    if request.reference:
        reference = labeller_named(scope, request.reference).name
    elif request.a and request.b:
        reference = pairs(scope)[0][0]
    else:
        reference = next((name for name in everyone if [name] != asked), "")
    if asked == [reference]:
        raise UsageError(f"{reference!r} is the reference itself. Name another labeller, or another --reference.")
    return [(reference, name) for name in asked or everyone if reference not in ("", name)]


def compared_labellers(scope: Scope) -> list[str]:
    """The labellers that the request names, or else all that share a run."""
    asked = _requested_labellers(scope)
    if len(asked) == 1:
        raise UsageError("This report compares several labellers. Give --labeller two or more times, or not at all.")
    return asked or labellers(scope)


def _counts(
    scope: Scope, rater_sets: Sequence[Sequence[str]], min_raters: int | None = None
) -> list[tuple[list[Any], pd.DataFrame]]:
    """For each rater set that shares an item: the row's first cells (origin, unit, labellers), and its counts."""
    if not rater_sets:
        return []
    counts = answer_counts(scope, rater_sets, min_raters=min_raters)
    groups = counts[counts.origin == counts.origin.min()].groupby(["rater_set", "origin", "unit"])
    return [([origin, unit, *rater_sets[rater_set]], part) for (rater_set, origin, unit), part in groups]


def _pair_table(scope: Scope, chosen: Sequence[tuple[str, str]], sides: Sequence[str]) -> pd.DataFrame:
    rows = []
    for names, part in _counts(scope, chosen):
        counts = PairCounts.of(part)
        sizes = int(counts.items.sum()), int(counts.agreed.sum()), len(counts.items)
        agreed = estimators.resampled_rate(counts.agreed, counts.items)
        rows.append([*names, *sizes, *agreed, *counts.kappa(), counts.note()])
    columns = ["origin", "unit", *sides, "n", "agreed", "tasks", *_estimate_columns("agreement", "kappa"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)


def agreement(scope: Scope) -> pd.DataFrame:
    """Each labeller against the reference, the highest kappa first."""
    table = _pair_table(scope, _against_reference(scope), ["reference", "labeller"])
    return table.sort_values(["kappa", "labeller"], ascending=[False, True], ignore_index=True)


def matrix(scope: Scope) -> pd.DataFrame:
    """Raw agreement and kappa, with a row for each pair of labellers."""
    return _pair_table(scope, list(combinations(compared_labellers(scope), 2)), ["a", "b"])


def alpha(scope: Scope) -> pd.DataFrame:
    """Krippendorff's alpha: one row, over the items that two or more of the labellers answered."""
    rows, names = [], compared_labellers(scope)
    for (origin, unit, *_), part in _counts(scope, [names] if names else [], min_raters=2):
        answers, items = part.filter(like="answer_"), part["items"].to_numpy()
        codes, found = pd.factorize(answers.to_numpy().ravel(), sort=True)
        given = np.stack([(codes.reshape(answers.shape) == n).sum(axis=1) for n in range(len(found))], axis=1)
        terms = pd.DataFrame(estimators.alpha_terms(given) * items[:, None]).groupby(part.task.to_numpy()).sum()
        present = [name for name, answered in zip(names, answers.notna().any(), strict=True) if answered]
        notes = [TOO_FEW] if len(terms) < MIN_TASKS else []
        if len(found) == 1:
            notes.append("alpha is undefined: all always gave the same one label")
        total = int(given.sum(axis=1) @ items)
        sizes = len(present), int(items.sum()), total, len(present) * int(items.sum()) - total, len(terms)
        value = estimators.krippendorff_alpha(terms.to_numpy(float))
        rows.append([origin, unit, ", ".join(present), *sizes, *value, "; ".join(notes)])
    columns = [
        "origin",
        "unit",
        "names",
        "labellers",
        "n",
        "answers",
        "missing",
        "tasks",
        *_estimate_columns("alpha"),
        "note",
    ]
    return pd.DataFrame(rows, columns=columns).round(12)


# Rater 0 is the reference: it `found` what the labeller may have `flagged`.
_BY_CATEGORY = f""",
    counts_as AS (SELECT unnest($category_codes) AS member, unnest($column_codes) AS code
                  UNION ALL SELECT unnest($category_codes), '{ANY_FINDING}'),
    covered AS (SELECT DISTINCT rater_set, run_key, code
                FROM (SELECT rater_set, run_key, unnest(shared_codes) AS member FROM rated_runs)
                JOIN counts_as USING (member)),
    by_item AS (SELECT rater_set, run_key, step, code, bool_or(rater_index = 0) AS found,
                       bool_or(rater_index = 1) AS flagged
                FROM findings SEMI JOIN ratings USING (rater_set, run_key, step)
                JOIN counts_as ON member = $category_codes[rank % len($category_codes) + 1] GROUP BY ALL),
    by_run AS (SELECT rater_set, run_key, code, count_if(found) AS found, count_if(flagged) AS flagged,
                      count_if(found AND flagged) AS shared FROM by_item GROUP BY ALL)
    SELECT rater_set, origin, unit, code, task, sum(n) AS n, coalesce(sum(found), 0) AS found,
           coalesce(sum(flagged), 0) AS flagged, coalesce(sum(shared), 0) AS shared
    FROM (SELECT rater_set, origin, unit, run_key, task, sum(items) AS n FROM ratings GROUP BY ALL)
    JOIN covered USING (rater_set, run_key) LEFT JOIN by_run USING (rater_set, run_key, code)
    GROUP BY rater_set, origin, unit, code, task"""


def _category_note(found: Floats, flagged: Floats) -> str:
    """From each task's count of items that the reference, and the labeller, gave the category."""
    notes = []
    if not flagged.any():
        notes.append("no precision: the labeller never gave it")
    if not found.any():
        notes.append("no recall: the reference never gave it")
    if any(0 < np.count_nonzero(side) < MIN_TASKS for side in (found, flagged)):
        notes.append(TOO_FEW)
    return "; ".join(notes)


def by_category(scope: Scope) -> pd.DataFrame:
    """Precision, recall and F1 against the reference. An item counts under every category that it was given."""
    rows, chosen = [], _against_reference(scope)
    names = {ANY_FINDING: "Any finding"} | {k: v for k, v in category_names(scope).items() if k != NO_LABEL}
    if chosen:
        counts = query_ratings(scope, chosen, _BY_CATEGORY)
        counts = counts.assign(position=counts.code.map(list(names).index)).sort_values(
            ["rater_set", "position", "task"]
        )
        groups = counts[counts.origin == counts.origin.min()].groupby(
            ["rater_set", "origin", "unit", "code"], sort=False
        )
        for (rater_set, origin, unit, code), part in groups:
            n, found, flagged, both = part[["n", "found", "flagged", "shared"]].to_numpy(float).T
            precision, recall = estimators.resampled_rate(both, flagged), estimators.resampled_rate(both, found)
            note = _category_note(found, flagged)
            sizes = [int(values.sum()) for values in (n, found, flagged, both)]
            scores = *precision, *recall, *estimators.f1_score(both, found + flagged - both)
            rows.append([origin, unit, *chosen[rater_set], code, names[code], *sizes, len(n), *scores, note])
    columns = ["origin", "unit", "reference", "labeller", "code", "name", "n", "by_reference", "by_labeller", "by_both"]
    columns += ["tasks", *_estimate_columns("precision", "recall", "f1"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)


def overlap(scope: Scope) -> pd.DataFrame:
    """For the first pair and each category: the items that `both` gave it, `only_a` and `only_b`, out of `n`."""
    a, b = next(iter(pairs(scope)), ("", ""))
    table = by_category(replace(scope, request=replace(scope.request, a=a, b=b, labeller=())))
    table = table[(table.code != ANY_FINDING) & (table.reference == a)].reset_index(drop=True)
    counts = {"both": table.by_both, "only_a": table.by_reference - table.by_both}
    table = table.assign(a=a, b=b, **counts, only_b=table.by_labeller - table.by_both)
    return table[["origin", "unit", "a", "b", "code", "name", "n", "both", "only_a", "only_b"]]


def aware_and_blind(scope: Scope) -> list[tuple[str, str]]:
    """The pairs of an aware labeller and a blind one of the same kind; or the two asked for, the aware one first."""
    found = [[labeller_named(scope, name) for name in pair] for pair in pairs(scope)]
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
    leading = next(iter(references), "")
    for pair in sorted(aware_and_blind(scope), key=lambda pair: leading in pair)[:1]:
        if asked in pair:
            raise UsageError(f"{asked!r} is one of the two compared. Name a third labeller as --reference.")
        rater_sets = [(name, *pair) for name in references if name not in pair][:1]
        for names, part in _counts(scope, rater_sets):
            aware, blind = part.answer_1 == part.answer_0, part.answer_2 == part.answer_0
            tests = pd.DataFrame({"n": True, "a": aware, "b": blind, "gain": aware & ~blind, "loss": blind & ~aware})
            n, a, b, gain, loss = tests.mul(part["items"], axis=0).groupby(part.task).sum().to_numpy(float).T
            accuracies = *estimators.resampled_rate(a, n), *estimators.resampled_rate(b, n)
            points = [100 * value for value in estimators.paired_difference(gain, loss, n)]
            rows.append([*names, int(n.sum()), len(n), *accuracies, *points, TOO_FEW if len(n) < MIN_TASKS else ""])
        rows = rows or [[None, None, asked or None, *pair, 0, 0, *[np.nan] * 9, NO_REFERENCE]]
    columns = ["origin", "unit", "reference", "aware", "blind", "n", "tasks"]
    columns += [*_estimate_columns("aware_accuracy", "blind_accuracy", "drop_points"), "note"]
    return pd.DataFrame(rows, columns=columns).round(12)
