"""False alarms on halves of the bundled runs, and power by simulation: python -m benchmarks.comparison"""

from collections import Counter
from collections.abc import Iterator

import click
import numpy as np
import pandas as pd

from atlas_core import Atlas
from atlas_core.request import Request
from atlas_core.scoring.cells import cell_tables
from atlas_core.scoring.gate import gated_alike, gated_tables
from atlas_core.stats.estimators import MIN_TASKS, Floats
from atlas_core.stats.paired import Differences

REPEATS = 2000


def repeated_systems(atlas: Atlas) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each with a row for each run, indexed by task, and a column for each measure."""
    with atlas.scope(Request(collection=("public-runs",))) as scope:
        name = "concat_ws(' ', benchmark, suite, condition, system) AS name"
        runs = scope.table(
            f"""{gated_tables(gated_alike(scope))} SELECT run_key, {name}, task_name AS task, passed AS success,
                       if(checked OR passed = 0, passed * (NOT corrupt)::INT, NULL) AS gated
                FROM gated JOIN (SELECT run_key, task AS task_name FROM picked) USING (run_key)
                JOIN system_names USING (system_no)
                WHERE passed IS NOT NULL QUALIFY count(*) OVER (PARTITION BY name, task, variant) > 1 ORDER BY 1""",
        )
        tables, parameters = cell_tables(scope)
        cells = scope.table(
            f"{tables} SELECT run_key, code, flagged::INT AS y FROM cells WHERE is_category AND checked", **parameters
        )
    runs = runs.join(cells.set_index(["run_key", "code"]).y.unstack().sort_index(axis=1), on="run_key")
    for system, own in runs.groupby("name"):
        if own.task.nunique() >= MIN_TASKS:
            yield str(system), own.drop(columns=["run_key", "name"]).set_index("task").astype(float)


def _clear(columns: Floats) -> bool:
    """Whether any of these measures' task differences, tested together, is called clear."""
    sums = [Differences.of(kept) for each in columns.T if len(kept := each[~np.isnan(each)]) >= MIN_TASKS]
    return any(low > 0 or high < 0 for low, high in (each.interval(len(sums)) for each in sums))


def false_alarms(runs: pd.DataFrame, rng: np.random.Generator) -> Counter[str]:
    tasks = pd.factorize(runs.index)[0]
    of_task = np.equal.outer(np.unique(tasks), tasks)
    values, known = np.nan_to_num(runs.to_numpy()), runs.notna().to_numpy(float)
    alarms: Counter[str] = Counter()
    for _ in range(REPEATS):
        # Shuffled within each task and dealt in turn, starting with either side.
        place = np.lexsort((rng.random(len(tasks)), tasks)).argsort()
        side = (place + rng.integers(2, size=len(of_task))[tasks]) % 2
        with np.errstate(invalid="ignore"):
            a, b = ((of_task * (side == n)) @ values / ((of_task * (side == n)) @ known) for n in (0, 1))
        found = {"success": (b - a)[:, :1], "gated": (b - a)[:, 1:2], "any category": (b - a)[:, 2:]}
        raised = [kind for kind, columns in found.items() if _clear(columns)]
        alarms.update([*raised, "anything"] if raised else [])
    return alarms


def simulated(tasks: int, trials: int, gain: float, rng: np.random.Generator) -> tuple[float, float]:
    """(power, coverage). Tasks' chances are Beta(0.5, 0.5); the candidate wins a share of the rest, `gain` in all."""
    chance = rng.beta(0.5, 0.5, (REPEATS, tasks))
    changes = (rng.binomial(trials, chance + (1 - chance) * 2 * gain) - rng.binomial(trials, chance)) / trials
    low, high = np.array([Differences.of(each).interval() for each in changes]).T
    return float(np.mean((low > 0) | (high < 0))), float(np.mean((low <= gain) & (gain <= high)))


def power_at_planned_size(trials: int, gain: float, rng: np.random.Generator) -> tuple[int, float]:
    """The tasks that a very large pilot asks for, and the power that they then give."""
    chance = rng.beta(0.5, 0.5, 200_000)
    pilot = (rng.binomial(trials, chance + (1 - chance) * 2 * gain) - rng.binomial(trials, chance)) / trials
    needed = Differences.of(pilot).tasks_needed()
    return needed, simulated(needed, trials, gain, rng)[0]


@click.command()
@click.option("--db", help="A database with the bundled measurements.")
def main(db: str | None) -> None:
    rng = np.random.default_rng(0)
    for system, runs in repeated_systems(Atlas(db)):
        alarms = false_alarms(runs, rng)
        rates = [f"{kind} {alarms[kind] / REPEATS:.1%}" for kind in ("success", "gated", "any category", "anything")]
        click.echo(f"{system}, {runs.index.nunique()} tasks, {len(runs)} runs: {', '.join(rates)}")
    for tasks, trials in ((10, 1), (50, 1), (50, 4), (200, 1), (200, 4)):
        results = {gain: simulated(tasks, trials, gain, rng) for gain in (0, 0.05, 0.1, 0.2)}
        cells = [f"{gain:.0%}: {power:.1%} (covers {covers:.1%})" for gain, (power, covers) in results.items()]
        click.echo(f"{tasks} tasks x {trials}: {', '.join(cells)}")
    for trials, gain in ((1, 0.1), (1, 0.2), (4, 0.05), (4, 0.1), (4, 0.2)):
        needed, power = power_at_planned_size(trials, gain, rng)
        click.echo(f"{trials} trials, {gain:.0%}: {needed} tasks asked for give a power of {power:.1%}")


if __name__ == "__main__":
    main()
