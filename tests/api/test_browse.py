import re

import pytest

from atlas_core import AtlasError
from atlas_core.api.browse import Browse
from tests.conftest import ROOT


def test_a_cell_lists_the_runs_that_the_heatmap_counts(bundled):
    cell = bundled.report("signatures", model="gpt-4o", benchmark="tau-bench").set_index("code").loc["recovery_failure"]
    narrowing = {"system": "gpt-4o", "code": "recovery_failure"}
    first, second = (bundled.browse.runs(2, offset, narrowing, benchmark="tau-bench") for offset in (0, 2))
    assert first.total[0] == cell.flagged > 2
    assert set(first.run_id).isdisjoint(second.run_id)


def test_a_run_summary_counts_the_steps_of_known_outcome(bundled):
    run = bundled.run("example-4")
    outcomes = [step.outcome for step in run.steps if step.outcome != "unknown"]
    summary = bundled.browse.run_summary(run)
    assert (summary.successful_steps, summary.known_steps) == (outcomes.count("success"), len(outcomes))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda browse: browse.task_grid(10, among="failed"), "browse.task_grid does not take --among"),
        (lambda browse: browse.systems(modle="m"), "no option 'modle'"),
        (lambda browse: browse.references("outcomes"), "has no reference"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(bundled, call, message):
    with pytest.raises(AtlasError, match=message):
        call(bundled.browse)


def test_the_documented_example_and_methods(bundled, monkeypatch):
    monkeypatch.setenv("ATLAS_DB", str(bundled.path))
    section = (ROOT / "docs/dashboard.md").read_text(encoding="utf-8").split("## The pages in Python")[1].split("##")[0]
    names = {}
    exec(re.search("```python\n(.*?)```", section, re.DOTALL)[1], names)
    assert names["summary"].known_steps > 0
    methods = re.findall(r"`([a-z_]+)`", section)
    assert methods and [name for name in methods if not hasattr(Browse, name)] == []
