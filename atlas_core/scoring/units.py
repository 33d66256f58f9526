"""Decides whether labellers are compared step by step or run by run."""

from collections.abc import Sequence

from atlas_core.errors import UsageError
from atlas_core.scoring.check_sets import check_sets, set_labellers, step_counts
from atlas_core.scoring.scope import Scope


def _names_steps(scope: Scope) -> dict[str, bool]:
    """For each labeller with a label in the taxonomy, whether any of its labels names a step."""
    sql = "SELECT labeller, count(step) > 0 FROM stored_labels WHERE taxonomy = $taxonomy GROUP BY labeller"
    return dict(scope.table(sql, taxonomy=scope.request.taxonomy).itertuples(index=False, name=None))


def whole_run_labellers(scope: Scope) -> set[str]:
    """The labellers that have labels in the taxonomy, none of which names a step."""
    return {labeller for labeller, names_steps in _names_steps(scope).items() if not names_steps}


def _shared_run_counts(scope: Scope, rater_sets: Sequence[Sequence[str]], min_raters: int) -> list[tuple[int, int]]:
    """For each set that shares any run: how many runs it shares, and how many of those have steps."""
    members = [(n, labeller) for n, raters in enumerate(rater_sets) for labeller in raters]
    counts = scope.table(
        f""", raters AS (SELECT unnest($rater_sets) AS rater_set, unnest($raters) AS labeller),
            shared AS (SELECT rater_set, check_set, system_no, runs
                       FROM {set_labellers(scope)} JOIN raters USING (labeller)
                       GROUP BY ALL HAVING count(*) >= $min_raters),
            with_steps AS (SELECT check_set, count(*) AS with_steps
                           FROM (SELECT check_set, unnest(run_keys) AS run_key FROM {check_sets(scope)})
                           SEMI JOIN {step_counts(scope)} USING (run_key) GROUP BY ALL)
            SELECT sum(runs), coalesce(sum(with_steps), 0)
            FROM shared JOIN system_names USING (system_no) LEFT JOIN with_steps USING (check_set)
            GROUP BY rater_set, origin QUALIFY origin = min(origin) OVER (PARTITION BY rater_set)""",
        rater_sets=[n for n, _ in members],
        raters=[labeller for _, labeller in members],
        min_raters=min_raters,
    )
    return list(counts.itertuples(index=False, name=None))


def compare_by_step(scope: Scope, rater_sets: Sequence[Sequence[str]], min_raters: int) -> bool:
    """Whether one table of these sets of labellers is by step. Without --unit, it is unless that would lose answers.

    That is so if a labeller labels only whole runs, or if a set shares only runs that have no steps. Where nobody
    has labelled a step, a single shared run without steps is reason enough.
    """
    unit, raters = scope.request.unit, {labeller for raters in rater_sets for labeller in raters}
    if unit == "run":
        return False
    if whole_run := whole_run_labellers(scope) & raters:
        if unit == "step":
            raise UsageError(f"{min(whole_run)} labels only whole runs, so it has no steps to compare. Use --unit run.")
        return False
    counts = _shared_run_counts(scope, rater_sets, min_raters)
    if unit == "step":
        if counts and not any(with_steps for _, with_steps in counts):
            raise UsageError("The runs that these labellers share have no steps to compare. Use --unit run.")
        return True
    if raters.isdisjoint(_names_steps(scope)):
        return all(with_steps == runs for runs, with_steps in counts)
    return all(with_steps for _, with_steps in counts)
