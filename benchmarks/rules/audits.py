"""The model-labelled audits, compared with what the rules and decisions give today."""

from collections import Counter
from collections.abc import Iterator, Sequence

from atlas_core.labellers.engine import Rule
from atlas_core.labellers.rules import CODING_RULES, RULES
from atlas_core.paths import data_table
from atlas_core.records import DECISIONS, Run
from atlas_core.scoring.gating_rules import ungated_rules
from atlas_core.scoring.precision import AUDIT, ON_CODING_RUNS, rule_precision
from atlas_core.store.identity import provenance
from benchmarks.rules.estimates import Estimate, share
from benchmarks.rules.packets import AUDITED, DECISION_AUDIT, gates, hits_by_rule


def stale_audits(runs: Sequence[Run]) -> list[str]:
    """Rules whose hits are no longer those that their sample was drawn from. `runs` are labelled."""
    coding = {rule.name for rule in CODING_RULES}  # audited on other runs, and silent on these
    audit = [row for row in data_table(AUDIT) if row["sample"] != ON_CODING_RUNS and row["rule"] not in coding]
    stale = []
    for name, hits in hits_by_rule(runs).items():
        places = {(provenance(run).fingerprint, label.step and str(label.step)) for run, label in hits}
        rows = [row for row in audit if row["rule"] == name]
        drawn_from = {int(row["hits"]) for row in rows if row["sample"] == "all"} or {0}
        if drawn_from != {len(hits)} or any((row["fingerprint"], row["step"]) not in places for row in rows):
            stale.append(name)
    return stale


def _name(rule: Rule) -> str:
    return f"`{rule.name}` (hint)" if rule.hint else f"`{rule.name}`"


def precision_rows(runs: Sequence[Run]) -> Iterator[str]:
    hits, stale, measured = hits_by_rule(runs), stale_audits(runs), rule_precision()
    yield "| Rule | Hits | Precision (right of read; 95% interval) | On successful runs |"
    yield "| --- | --: | --- | --- |"
    for rule in (rule for rule in AUDITED if rule not in CODING_RULES):
        found = [str(measured.get((rule.name, sample), "–")) for sample in ("all", "successes")]
        if rule.name in stale:
            found[0] += " STALE: draw a new sample"
        yield f"| {_name(rule)} | {len(hits[rule.name]):,} | {' | '.join(found)} |"


def coding_rows() -> Iterator[str]:
    """From the audit alone, since its coding runs are not among the public runs."""
    hits = {(row["rule"], row["sample"]): row["hits"] for row in data_table(AUDIT)}
    yield "| Rule | Hits on coding runs | Precision (right of read; 95% interval) | Gates |"
    yield "| --- | --: | --- | --- |"
    for rule in sorted(RULES, key=lambda rule: rule not in CODING_RULES):
        key = rule.name, "all" if rule in CODING_RULES else ON_CODING_RUNS
        if key in hits or rule in CODING_RULES:
            precision = rule_precision().get(key, "not measured")
            gating = (
                "yes" if gates(rule.codes) and not rule.hint and rule.name not in ungated_rules(coding=True) else "no"
            )
            yield f"| {_name(rule)} | {int(hits.get(key, 0)):,} | {precision} | {gating} |"


def decisions(runs: Sequence[Run]) -> Iterator[Estimate]:
    steps = {provenance(run).fingerprint: run.steps for run in runs}
    pairs = Counter(
        (row["verdict"], steps[row["fingerprint"]][int(row["step"]) - 1].decision) for row in data_table(DECISION_AUDIT)
    )
    yield share("Decisions that agree with the reader's", [a == b for a, b in pairs.elements()], "0.90 or more")
    for decision in DECISIONS:
        yield share(f"Recall of {decision}", [b == decision for a, b in pairs.elements() if a == decision])
