import pytest

from atlas_core import Atlas
from tests.logs import row, tau, write, write_lines


@pytest.fixture(scope="session")
def two_models(tmp_path_factory):
    """Model `big` has 12 tasks of 2 trials and `small` 4 of 1; a run fails when its task is a multiple of 3."""
    folder = tmp_path_factory.mktemp("two-models")
    atlas = Atlas(folder / "atlas.duckdb")
    for model, tasks, trials in (("big", 12, 2), ("small", 4, 1)):
        runs = [tau(task, trial, float(task % 3 > 0), by=model) for task in range(tasks) for trial in range(trials)]
        atlas.import_runs(write(folder / f"{model}.json", runs), model=model, collection=model)
    atlas.import_runs(write_lines(folder / "bare.jsonl", [row(1, run_id="bare")]))
    return atlas
