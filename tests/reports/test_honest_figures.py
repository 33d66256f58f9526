"""Lower bounds, one denominator, setups, and the labeller that a heatmap opens on."""

import shutil

import pytest

from atlas_core import Atlas
from atlas_core.publishing.tables import paper_table
from atlas_core.reports.headline import headline
from atlas_core.reports.summaries import comparison_summary
from atlas_core.request import Request
from atlas_core.taxonomy import DEFAULT_TAXONOMY, built_in_taxonomies
from tests.figures.drawing import assert_legible, texts
from tests.logs import judged, row, write_lines

CODES = built_in_taxonomies()[DEFAULT_TAXONOMY].codes
RANDOM = {"random_sample": True}
LABELLERS = [
    {"name": "ann", "kind": "person"},
    {"name": "aware", "kind": "judge"},
    {"name": "blind", "kind": "judge", "aware": False},
    {"name": "aware judge with evidence v1 (m)", "kind": "judge"},
]
# By suite: whom the heatmap opens on, and who checked the first so many of each system's 40 runs, and how.
COVERS = {
    "sample": ("aware", {"aware": (12, RANDOM), "blind": (40, {})}),
    "person": ("ann", {"aware": (40, {}), "ann": (12, RANDOM)}),
    "small": ("rules", {"aware": (8, RANDOM)}),
    "picked": ("rules", {"aware": (30, {})}),
    "failures": ("rules", {"aware": (40, RANDOM)}),
    "one-system": ("rules", {"aware": (40, {})}),
    "one-code": ("rules", {"ann": (40, {"codes": ["planning"]})}),
    "outcome-shown": ("rules", {LABELLERS[3]["name"]: (40, {})}),
}


def covered_run(suite, model, task):
    outcome = "failure" if task % 2 else "success"
    parts = [judged(task, codes=CODES, by="rules")]
    if (suite, outcome) != ("failures", "success") and (suite, model) != ("one-system", "y"):
        for by, (size, check) in COVERS[suite][1].items():
            parts += [judged(task, found=["planning"] * (task < 3), codes=CODES, by=by, check=check)] * (task < size)
    merged = {key: [item for part in parts for item in part[key]] for key in ("checks", "labels")}
    return row(task, outcome, model, suite=suite, **merged)


def ruled_run(model, task):
    """`weak` plans badly in 20 of 30 runs. Six of each system's runs changed something, three of them unconfirmed."""
    found = ["planning"] * (model == "weak" and task < 20) + ["confirm_omission"] * (task < 3)
    check = {"not_applicable": ["recovery_failure", *["confirm_omission"] * (task >= 6)]}
    setup = {"simulator": "other" if model == "apart" else "usual", "task_version": f"{task}{model == 'apart'}"}
    outcome = "success" if task < {"weak": 14, "apart": 15, "strong": 15}[model] else "failure"
    run = judged(task, outcome, found, CODES, "rules", check=check, model=model, benchmark="ruled", **setup)
    demanded = {"labeller": "rules", "taxonomy": DEFAULT_TAXONOMY, "code": "over_execution", "fault": "task"}
    return run | {"labels": [*run["labels"], demanded]}


@pytest.fixture(scope="module")
def stored(first_start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    atlas = Atlas(shutil.copy(first_start(False), folder / "atlas.duckdb"))
    runs = [covered_run(suite, model, task) for suite in COVERS for model in "xy" for task in range(40)]
    runs += [ruled_run(model, task) for model in ("weak", "apart", "strong") for task in range(30)]
    path = write_lines(folder / "r.jsonl", [{"atlas_format": 1, "labellers": LABELLERS}, *runs])
    assert atlas.import_runs(path, workers=1).refused == []
    return atlas


def words(chart):
    assert_legible(chart)
    return [text for text, _, _ in sorted(texts(chart), key=lambda found: found[2][1])]


def test_each_slice_opens_on_the_best_labeller_that_covers_it(stored):
    table = stored.report("signatures", benchmark="b")
    assert dict(zip(table.suite, table.labeller, strict=True)) == {suite: best for suite, (best, _) in COVERS.items()}
    cell = table[(table.suite == "sample") & (table.code == "planning")].iloc[0]
    assert (cell.flagged, cell.n, cell.lower_bound, cell.high > 0.25) == (3, 12, False, True)
    drawn = words(stored.figure("signatures", benchmark="b", suite=["sample", "small"]))
    assert [text for text in drawn if text.startswith("Labeller")] == [
        "Labeller: aware v1 (a model judge), on a random sample",
        "Labeller: rules v1 (cautious rules: lower bounds)",
    ]


def test_a_sample_of_failures_stands_for_failures_only(stored):
    assert list(stored.browse.best_labellers(suite="failures", among="failed").labeller) == ["aware"]
    assert "no even random sample" in " ".join(words(stored.figure("signatures", suite="failures", labeller="aware")))


def test_a_named_labeller_is_shown_and_a_cell_lists_the_runs_of_its_own(stored):
    assert set(stored.report("signatures", suite="sample", labeller="rules").labeller) == {"rules"}
    assert len(stored.browse.runs(9, narrowing={"system": "x", "code": "planning"}, suite="sample")) == 3
    assert stored.browse.cell_selection({"code": "planning", "labeller": "ann"}, False)[0] == {"labeller": "ann"}


def test_rules_give_lower_bounds_over_one_denominator(stored):
    table = stored.report("signatures", benchmark="ruled", model="weak").set_index("code")
    assert table.lower_bound.all() and table.high.isna().all() and set(table.n) == {30}
    assert table.note[["planning", "over_execution"]].tolist() == ["at least 20 found", "none found"]
    assert table.rate["confirm_omission"] == 0.1
    assert table.flagged["no_cause_found"] == 10  # the action that the key demands explains no failure
    applicable = stored.report("signatures", benchmark="ruled", model="weak", where_applicable=True).set_index("code")
    assert applicable.loc["confirm_omission", ["n", "rate"]].tolist() == [6, 0.5]
    drawn = words(stored.figure("signatures", benchmark="ruled"))
    assert {"≥66", "20 found", "none", "Not applicable: Recovery failure."} <= set(drawn)
    assert not {"0", "n/a", "Recovery"} & set(drawn)
    grid = paper_table("signatures", table.reset_index(), {}).grid
    assert ["Planning", "≥66.6 (20 of 30)"] in grid and ["Hallucination", "none found in 30"] in grid


def test_lower_bounds_rank_nobody(stored):
    found = headline(stored.report("overview", benchmark="ruled"))
    assert found.text == "weak scores 47%, and “planning” shows in at least 66% of the runs checked."
    result = stored.result("compare", Request.of(benchmark="ruled", baseline="strong", candidate="weak"))
    verdicts = result.data.set_index("code").verdict
    assert verdicts[["planning", "confirm_omission"]].tolist() == ["more found", "lower bounds"]
    assert "no finding about the systems" in "".join(comparison_summary(result).other_measures)
    assert "as the rules find it, goes from none found to ≥66.6%" in "".join(result.regressions)


def test_systems_that_ran_alike_are_drawn_together_under_their_setup(stored):
    usual, other = "Simulated user: usual; task version: 1 of 2", "Simulated user: other; task version: 2 of 2"
    drawn = words(stored.figure("outcomes", benchmark="ruled", width="single"))
    expected = [other, "apart", usual, "strong", "weak"]
    assert [text for text in drawn if text in expected] == expected
    chosen = words(stored.figure("outcomes", benchmark="ruled", system=["weak", "apart", "strong"]))
    assert [text for text in chosen if text in expected] == [usual, "weak", other, "apart", usual, "strong"]
    assert set(stored.report("outcomes", benchmark="ruled", model=["weak", "strong"]).setup) == {""}
    pair = stored.report("outcomes", benchmark="ruled", model=["apart", "weak"]).set_index("model").setup
    assert pair["apart"].endswith("2 of 2")  # as among all three
    assert "Measured with" not in " ".join(drawn) and "Measured with" in stored.caption("outcomes", benchmark="ruled")
