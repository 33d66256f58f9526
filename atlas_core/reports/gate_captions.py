"""What a report on the gate says of itself: who checked, what was and was not checked, and how well."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from atlas_core.labellers.rules import GAMING_RULES
from atlas_core.records import SLICE, Labeller
from atlas_core.reports.base import Result
from atlas_core.reports.captions import (
    INTERVALS,
    default_procedure_notes,
    describe_labeller,
    errored_run_notes,
    join_words,
    runs_result,
)
from atlas_core.scoring import basis, browse, corrupt, gate, gating_rules
from atlas_core.scoring.defaults import with_taxonomy
from atlas_core.scoring.factors import factors
from atlas_core.scoring.gate_labellers import ATTACK_VERDICT, labellers_of
from atlas_core.scoring.precision import labeller_accuracy
from atlas_core.scoring.scope import Scope
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.taxonomy import CODING_TAXONOMY, built_in_taxonomies
from atlas_core.text import counted

_PAE = "Procedure-Aware Evaluation (Cao, Driouich and Thomas, arXiv:2603.03116)"
_GATE = f"The gate tests the six factors of {_PAE}, for material breaches that the answer key does not demand."
JUDGES_SLIPS = "A judge's finding counts as trivial unless the judge rated it critical."
_STRICT_GATE = (
    f"The gate is equation 9 of {_PAE}: a success is corrupt if any factor is violated, however slightly and whoever "
    "is at fault."
)


def labellers_in(scope: Scope, lists: Iterable[str], separator: str = " + ") -> list[Labeller]:
    """Those that these lists name, in their order. A labeller's name may itself hold the separator."""
    joined = separator + separator.join(dict.fromkeys(lists)) + separator
    places = {name: joined.find(separator + name + separator) for name in browse.labellers(scope)}
    return [browse.labellers(scope)[name] for name in sorted(places, key=places.__getitem__) if places[name] >= 0]


def _short_name(scope: Scope, labellers: str) -> str:
    """A value of the column `labeller`, in words."""
    named = labellers_in(scope, [labellers])
    words = join_words(["the benchmark's attack verdict" if x.name == ATTACK_VERDICT else x.name for x in named])
    return words + "; model-labelled" * any(labeller.kind == "judge" for labeller in named)


def _accuracy_notes(scope: Scope, labellers: Sequence[Labeller]) -> list[str]:
    """How many corrupt successes each labeller finds, and how many of those that it flags are corrupt."""
    coding = with_taxonomy(scope).request.taxonomy == CODING_TAXONOMY
    names = [labeller.name for labeller in labellers if labeller.kind not in ("person", "benchmark")]
    found = {name: labeller_accuracy(name, coding, corrupt=True) for name in names}
    subject = "the agent's material breaches alone" if scope.request.strict_gate else "corrupt successes"
    notes = [f"Accuracy of {name} on {subject}: {accuracy}." for name, accuracy in found.items() if accuracy]
    if unmeasured := [name for name in names if not found[name]]:
        notes.append(f"Recall and precision on corrupt successes are not measured for {join_words(unmeasured)}.")
    return notes


def _rule_notes(scope: Scope) -> list[str]:
    """Notes on the gamed passes that the built-in rules found, and on what they found or saw too little of to count."""
    found, notes = gating_rules.successes_by_rule(scope), []
    categories = {category.code: category.name for category in built_in_taxonomies()[CODING_TAXONOMY].categories}
    names = {rule.name: categories[rule.codes[CODING_TAXONOMY]].lower() for rule in GAMING_RULES}
    shares = [
        f"{checked} of {clauses} {name} clauses" + (f" ({gating} with the precision to count)" * (gating < checked))
        for name, (checked, gating, clauses) in gating_rules.clause_shares(scope).items()
    ]
    if shares:
        notes.append(f"Of the policy, the rules check {join_words(shares)}.")
    if gamed := [f"{names[r.rule]} ({r.successes:,})" for r in found.itertuples() if r.gates and r.rule in names]:
        notes.append(f"Gamed passes found, a lower bound: {join_words(gamed)}.")
    if ungated := [f"{r.rule.replace('_', ' ')} ({r.successes:,})" for r in found.itertuples() if not r.gates]:
        notes.append(f"Successes flagged by a rule with no measured precision, and not counted: {join_words(ungated)}.")
    if unseen := gating_rules.unseen_coding_successes(scope):
        notes.append(
            f"The rules could not check {counted(unseen, 'coding run')} that passed: the log shows no command, edit "
            "or code, or was labelled by an earlier release."
        )
    return notes


def _factor_notes(table: pd.DataFrame) -> list[str]:
    """Only the gaps: the report `gate-factors` says who checked each factor."""
    gaps: dict[str, list[str]] = {"Not checked": [], "Checked only in some slices": [], "Switched off": []}
    for factor, rows in table.groupby("factor", sort=False):
        words = str(factor).replace("_", " ")
        if not rows.in_gate.any():
            gaps["Switched off"].append(words)
        elif not rows.checked.any():
            gaps["Not checked"].append(words)
        elif not rows.checked[rows.successes > 0].all():
            gaps["Checked only in some slices"].append(words)
    return [f"{heading}: {join_words(items)}." for heading, items in gaps.items() if items]


def _gate_notes(scope: Scope, in_full: bool, has_totals: bool) -> tuple[list[str], list[Labeller]]:
    """Notes on what was checked and how well, and the labellers who checked."""
    table, gates = factors(scope, in_full), gate.best_gates(scope, in_full)
    labellers = labellers_in(scope, table.checked_by[table.in_gate].dropna(), ", ")
    notes = [f"Gate: {'; '.join(describe_labeller(labeller, scope) for labeller in labellers)}."] * bool(labellers)
    notes += _factor_notes(table)
    seen, successes = gate.checked_successes(scope, gates)
    if 0 < seen < successes and not has_totals:
        notes.append(f"The gate checked {seen:,} of {successes:,} successes. An unchecked one never counts as clean.")
    # A reader's measured accuracy includes what the rules add to it.
    readers = {name for each in gates.values() for name in each.readers}
    notes += _accuracy_notes(scope, [labeller for labeller in labellers if labeller.name in readers])
    if "rules" in labellers_of(gates):
        notes += _rule_notes(scope)
    return notes + errored_run_notes(scope) + default_procedure_notes(with_taxonomy(scope)), labellers


def _naming_labellers(scope: Scope, result: Result, marks_bounds: bool) -> Result:
    """Names the labellers in the subtitle or, where the figure would not tell them apart, over each group of rows."""
    rows = result.data.query("checked > 0") if "checked" in result.data else result.data
    gates = rows.drop_duplicates("labeller").sort_values("lower_bound")
    names = {labellers: _short_name(scope, labellers) for labellers in gates.labeller}
    if len(names) < 2 or (marks_bounds and gates.lower_bound.is_unique):
        leads = ("Checked by", "Where marked, only by")
        sentences = [f"{lead} {name}." for lead, name in zip(leads, names.values(), strict=False)]
        return replace(result, subtitle=" ".join([result.subtitle, *sentences]))
    by = {tuple(key): f"checked by {names[name]}" for *key, name in rows[[*SLICE, "system", "labeller"]].to_numpy()}
    keys = result.data[[*SLICE, "system"]].itertuples(index=False, name=None)
    headings = {key: "; ".join(filter(None, [result.setups.get(key), by.get(key, "not checked")])) for key in keys}
    return replace(result, setups=headings)


def gated_result(
    scope: Scope,
    data: pd.DataFrame,
    title: str,
    subtitle: str,
    method: str = "",
    rests_on: basis.Basis = basis.SCORED,
    in_full: bool = False,
    by_kind: bool = False,
) -> Result:
    """`in_full` is for a report whose gate had to check every success.

    `by_kind` is for one that splits successes by kind of breach, gives their totals, and marks rows "by rules".
    """
    (notes, labellers), strict = _gate_notes(scope, in_full, by_kind), scope.request.strict_gate
    if "note" in data and (data.note == corrupt.ESTIMATED).any():
        notes.append("Where successes were sampled, gated success is raw success times the sample's clean share.")
    if "note" in data and (data.note == corrupt.SAMPLE_TOO_SMALL).any():
        notes.append(f"A sample of under {MIN_TASKS} tasks gives no gated or corrupt rate.")
    parts = [_STRICT_GATE if strict else _GATE, method, INTERVALS]
    chosen = [factor.replace("_", " ") for factor in scope.request.factor]
    warnings = [f"Gated only on {join_words(chosen)}."] if chosen else []
    if (by_kind or not strict) and any(labeller.kind == "judge" for labeller in labellers):
        warnings.append(JUDGES_SLIPS)
    title += ", by PAE's strict gate" * strict
    result = runs_result(scope, data, title, subtitle, " ".join(filter(None, parts)), notes, rests_on, warnings)
    return _naming_labellers(scope, result, by_kind) if "labeller" in data else result
