"""How often the corrected interval covers people's rate of bad steps on AgentProcessBench, and how wide it is.

python -m benchmarks.correction SHARED_DIR
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from atlas_core.stats.estimators import Floats, clustered_rate, task_sums
from atlas_core.stats.ppi import TaskCounts, corrected_rate

DRAWS = 2000
REVIEWED_SHARE = 1 / 5
BAD = -1


def by_judge(shared: Path) -> dict[str, pd.DataFrame]:
    """For each task: the steps that the judge answered, and those that it, people, or only one of them called bad."""
    rows = pd.read_csv(shared / "gold/agentprocessbench/step_labels.csv.gz")
    rows["task"] = rows.run.str.rsplit(":", n=1).str[0]
    labels = rows.pivot(index=["task", "run", "step"], columns="labeller", values="label")
    tables = {}
    for judge in labels.columns.drop("human"):
        bad = labels[[judge, "human"]].dropna() == BAD
        steps = {"steps": 1, "flagged": bad[judge], "found": bad.human, "differing": bad[judge] != bad.human}
        tables[judge] = pd.DataFrame(steps).groupby("task").sum().astype(float)
    return tables


def _task_counts(tasks: Floats, drawn: Floats) -> TaskCounts:
    steps, flagged, found, differing = tasks.T
    reviewed = int(steps @ drawn)
    sample = (steps * drawn, flagged * drawn, found * drawn)
    return TaskCounts(steps, flagged, *sample, np.ones(len(steps)), reviewed, int(differing @ drawn), reviewed)


def measure(table: pd.DataFrame, draws: int = DRAWS) -> dict[str, float]:
    """The `fixed` figures are for these very runs. The others are for tasks like these, so each of their draws
    first resamples the tasks: the true rate is then that of the population which the tasks came from."""
    rng, tasks = np.random.default_rng(0), table.to_numpy()
    truth = table.found.sum() / table.steps.sum()
    chosen = (np.arange(len(tasks)) < round(len(tasks) * REVIEWED_SHARE)).astype(float)
    found = []
    for _ in range(draws):
        drawn, others = rng.permutation(chosen), tasks[rng.integers(len(tasks), size=len(tasks))]
        same, fresh = corrected_rate(_task_counts(tasks, drawn)), corrected_rate(_task_counts(others, drawn))
        found.append([same.fixed_bounds, same.fixed_sample_bounds, same.bounds, fresh.bounds, fresh.sample_bounds])
    low, high = np.array(found).transpose(2, 1, 0)
    covered, width = ((low <= truth) & (truth <= high)).mean(axis=1), (high - low).mean(axis=1)
    raw, raw_low, raw_high = map(float, clustered_rate(*task_sums(tasks[:, 1], tasks[:, 0])))
    return {
        "human": truth,
        "judge": raw,
        "uncorrected_covers": float(raw_low <= truth <= raw_high),  # it uses no sample, so every draw is the same
        "fixed_covers": covered[0],
        "fixed_width": width[0],
        "fixed_width_ratio": width[0] / width[1],
        "general_covers_these": covered[2],
        "general_covers": covered[3],
        "general_width_ratio": width[3] / width[4],
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = pd.DataFrame({judge: measure(table) for judge, table in by_judge(Path(sys.argv[1])).items()}).T
    print(results.sort_values("fixed_width_ratio").to_string(float_format="{:.3f}".format))
