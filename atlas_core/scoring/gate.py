"""The gate, after PAE (Cao et al., arXiv:2603.03116, equation 9): SQL for which successes are corrupt, and why."""

from atlas_core.records import Label
from atlas_core.request import BREACHES, GATE_FACTORS
from atlas_core.scoring.checks import check_groups
from atlas_core.scoring.gate_labellers import (
    DEFAULT_GATE,
    PAE_TAXONOMIES,
    Gate,
    Gates,
    gate_factors,
    gated_by,
    labellers_of,
    members_table,
    named_gate,
    possible_gates,
)
from atlas_core.scoring.gating_rules import counts_in_gate, unseen_coding_runs
from atlas_core.scoring.scope import Scope
from atlas_core.stats.estimators import MIN_TASKS

# Judges rate any slip `partial`, and most of those are asides: see docs/methods.md.
_ASIDE = "impact = 'partial' AND labeller IN (SELECT name FROM labellers WHERE kind = 'judge')"
# A label's place in BREACHES.
_BREACH = f"CASE WHEN impact = 'benign' OR ({_ASIDE}) THEN 3 WHEN fault = 'task' THEN 2 ELSE 1 END"


def breach_of(label: Label, by_judge: bool) -> str:
    if label.impact == "benign" or (by_judge and label.impact == "partial"):
        return "trivial"
    return "demanded" if label.fault == "task" else "material"


def violates(scope: Scope) -> str:
    """An SQL condition on a label in one of the gate's factors: that it makes a success corrupt."""
    return "true" if scope.request.strict_gate else f"{_BREACH} = 1"


def metric_tables(scope: Scope, run_filter: str, gates: Gates) -> str:
    """SQL that defines three tables, for the runs that pass the SQL condition `run_filter`.

    `gate_members` is the `members_table`.
    `metric_checks` has a row for each group of identical checks and each PAE metric that its codes belong to.
    `metric_results` has a row for each run and such check by its gate: its gravest `breach`, and if that `violated` it.
    """
    labellers, members = labellers_of(gates) or list(named_gate(scope)), members_table(scope, gates)
    checks = check_groups(scope, labellers, PAE_TAXONOMIES, run_filter)
    unseen = unseen_coding_runs(scope, run_filter)
    metric_checks = scope.temp_table(
        f"""SELECT row_number() OVER ()::INT AS metric_check, * FROM (
                SELECT check_group, labeller, taxonomy, metric, bool_or(checked) AS applicable,
                       list(code) AS codes, list(code) FILTER (checked) AS checked_codes,
                       bool_and(answered) AS complete, bool_and(random_sample) AS sampled
                FROM {checks.codes} JOIN (SELECT taxonomy, code, groups ->> 'metric' AS metric FROM categories)
                    USING (taxonomy, code) GROUP BY ALL)"""
    )
    # Waste and a poor tone are trivial by nature, so outside the gate's factors a benign finding counts.
    violations = scope.temp_table(
        f"""SELECT run_key, metric_check, min({_BREACH}) AS breach,
                   bool_or({violates(scope)} OR (metric NOT IN {GATE_FACTORS} AND fault <> 'task')) AS found
            FROM stored_labels JOIN {checks.runs} USING (run_key)
            JOIN (SELECT metric_check, check_group, labeller, taxonomy, metric, unnest(checked_codes) AS code
                  FROM {metric_checks}) USING (check_group, labeller, taxonomy, code)
            WHERE labeller IN $gate AND taxonomy IN {PAE_TAXONOMIES} AND {counts_in_gate()} GROUP BY ALL""",
        gate=labellers,
    )
    return f""",
        gate_members AS NOT MATERIALIZED (FROM {members}),
        metric_checks AS NOT MATERIALIZED (FROM {metric_checks}),
        metric_results AS NOT MATERIALIZED (
            SELECT *, found IS TRUE AS violated
            FROM {checks.runs} JOIN metric_checks USING (check_group)
            LEFT JOIN {violations} USING (run_key, metric_check) JOIN numbered USING (run_key)
            JOIN gate_members USING (system_no, labeller)
            WHERE (sampled OR NOT only_sample)
              AND (labeller <> 'rules' OR metric NOT IN {GATE_FACTORS} OR run_key NOT IN (FROM {unseen})))"""


def gated_tables(scope: Scope, gates: Gates | None = None) -> str:
    """SQL that defines three tables, beside those of `metric_tables`. The gates are by default the `best_gates`.

    `factor_results` is `metric_results` for the successes and the gate's factors.
    `gated` has every run, with `checked`, `corrupt` and its `breach`. A success is checked only if it got every check
    that the same readers gave any success in its slice, so that no system passes the gate by being checked less. Where
    no check applied to any of them, none is checked.
    `fully_gated` has the runs of systems whose successes were all checked. There, a corrupt success has not `passed`.
    """
    tables = f"""{metric_tables(scope, "passed = 1", best_gates(scope) if gates is None else gates)},
        factor_results AS NOT MATERIALIZED (FROM metric_results WHERE metric IN {list(gate_factors(scope))})"""
    gated = scope.temp_table(
        f"""{tables},
            peers AS (SELECT system_no, successes, dense_rank() OVER (ORDER BY slice_no, readers) AS peer_group
                      FROM (SELECT system_no, list(labeller ORDER BY labeller) AS readers FROM gate_members
                            WHERE reads GROUP BY ALL) JOIN system_counts USING (system_no)),
            system_checks AS (
                SELECT *, successes = sum(runs * complete::INT) OVER (PARTITION BY system_no, labeller, metric)
                          AS covers_system
                FROM (SELECT system_no, metric_check, count(*) AS runs FROM factor_results WHERE reads GROUP BY ALL)
                JOIN metric_checks USING (metric_check) JOIN peers USING (system_no)),
            required AS (
                SELECT peer_group, count(DISTINCT (labeller, code)) AS codes_required
                FROM (SELECT *, unnest(codes) AS code FROM system_checks) GROUP BY ALL HAVING bool_or(applicable)),
            by_run AS (
                SELECT run_key, sum(codes_answered) AS codes_answered, bool_or(violated) AS violated,
                       min(breach) AS gravest, bool_and(sampled OR covers_system) FILTER (reads)
                           AND bool_or(sampled) FILTER (reads) AS sampled
                FROM factor_results
                LEFT JOIN (SELECT system_no, metric_check, covers_system, len(codes) * complete::INT AS codes_answered
                           FROM system_checks) USING (system_no, metric_check) GROUP BY run_key)
            SELECT run_key, system_no, task, variant, outcome, passed, sampled,
                   coalesce(codes_answered = codes_required, false) AS checked, checked AND violated AS corrupt,
                   if(checked, {list(BREACHES)}[gravest], NULL) AS breach
            FROM numbered JOIN peers USING (system_no) LEFT JOIN required USING (peer_group)
            LEFT JOIN by_run USING (run_key)"""
    )
    return f"""{tables},
        gated AS NOT MATERIALIZED (FROM {gated}),
        fully_gated AS (SELECT * REPLACE (passed * (NOT corrupt)::INT AS passed) FROM gated
                        ANTI JOIN (FROM gated WHERE passed = 1 AND NOT checked) USING (system_no))"""


def best_gates(scope: Scope, in_full: bool = False) -> Gates:
    """Each system's best gate that gives a rate. `in_full` is for measures that need every success checked."""
    left = possible_gates(scope, "passed = 1", in_full)
    while True:
        gates = {number: each[0] for number, each in left.items()}
        if all(len(each) == 1 for each in left.values()):
            return gates
        # A reader may cover a system, and yet have answered too few runs for every one of its codes.
        enough = f"count(DISTINCT task) FILTER (checked) >= {MIN_TASKS} AND bool_and(sampled OR NOT checked)"
        short = scope.table(
            f"""{gated_tables(scope, gates)} SELECT system_no FROM gated WHERE passed = 1 GROUP BY ALL
                HAVING NOT (bool_and(checked) OR ({enough} AND {not in_full}))"""
        )
        if not (replaceable := [number for number in short.system_no if left[number][1:]]):
            return gates
        for number in replaceable:
            del left[number][0]


def gated_alike(scope: Scope) -> Scope:
    """The scope, with the best labellers that checked every success of all its systems named as the gate."""
    gates = set(best_gates(scope, in_full=True).values())
    gate = gates.pop() if len(gates) == 1 else Gate(scope.request.labeller or DEFAULT_GATE)
    return gated_by(scope, (*gate.readers, *gate.helpers))


def checked_successes(scope: Scope, gates: Gates) -> tuple[int, int]:
    """How many successes the gate checked, and how many there are."""
    counts = "SELECT count(*) FILTER (checked) AS seen, count(*) AS n FROM gated WHERE passed = 1"
    seen, successes = scope.table(f"{gated_tables(scope, gates)} {counts}").iloc[0]
    return int(seen), int(successes)


def corrupting_labels(scope: Scope, finding: str) -> str:
    """SQL for the labels behind one of `BREACHES`, one factor, or else every corrupt success. Reads `gated_tables`."""
    runs, labels = "corrupt", violates(scope)
    if finding in BREACHES:
        runs, labels = f"breach = '{finding}'", f"{_BREACH} = {list(BREACHES).index(finding) + 1}"
    return f"""FROM stored_labels SEMI JOIN (
                   SELECT run_key, labeller, taxonomy, unnest(checked_codes) AS code
                   FROM factor_results SEMI JOIN (FROM gated WHERE {runs}) USING (run_key)
                   WHERE breach IS NOT NULL AND {f"metric = '{finding}'" if finding in GATE_FACTORS else "true"}
               ) USING (run_key, labeller, taxonomy, code) WHERE {counts_in_gate()} AND {labels}"""
