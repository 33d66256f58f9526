"""The runs that a report's numbers rest on, which its caption counts. Most reports use only some selected runs."""

from dataclasses import dataclass

from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.checks import check_groups
from atlas_core.scoring.gate import gated_tables
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.scope import Scope


@dataclass(frozen=True)
class Basis:
    condition: str  # SQL, on the table `numbered`
    singular: str = "run"
    plural: str = "runs"


SELECTED = Basis("true")
SCORED = Basis("passed IS NOT NULL")
SCORED_OR_FINISHED = Basis("passed IS NOT NULL OR outcome <> 'error'")
WITH_COST = Basis("outcome <> 'error' AND run_key IN (SELECT run_key FROM stored_runs WHERE cost IS NOT NULL)")
WITH_DECISIONS = Basis(
    "outcome <> 'error' AND run_key IN (SELECT run_key FROM stored_steps WHERE decision <> 'unknown')"
)
SUCCESSES = Basis("passed = 1", "success", "successes")


def among(scope: Scope) -> Basis:
    return Basis(AMONG[scope.request.among])


def checked(*scopes: Scope) -> Basis:
    """The runs on which the labeller of one of these scopes answered a category."""
    return Basis(" OR ".join(map(_answered, scopes)))


def _answered(scope: Scope) -> str:
    request = scope.request
    checks = check_groups(scope, [chosen_labeller(scope).name], [request.taxonomy], AMONG[request.among])
    answered = f"SELECT run_key FROM {checks.runs} SEMI JOIN (FROM {checks.codes} WHERE answered) USING (check_group)"
    return f"run_key IN ({answered})"


def corrupt_successes(scope: Scope) -> Basis:
    corrupt = scope.temp_table(f"{gated_tables(scope)} SELECT run_key FROM gated WHERE corrupt")
    return Basis(f"run_key IN (FROM {corrupt})", "corrupt success", "corrupt successes")
