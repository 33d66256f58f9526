import pandas as pd
import pytest
from msgspec.structs import replace

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.records import Call, Message, Run, Step
from atlas_core.request import Request
from atlas_core.scoring.flips import first_difference
from atlas_core.scoring.ordering import in_requested_order
from atlas_core.taxonomy import built_in_taxonomies
from tests.figures.drawing import assert_legible
from tests.logs import judged, row, write_lines

AIRLINE = {"benchmark": "tau-bench", "suite": "airline"}
LONG = "an-organisation/AVeryLongUnbrokenModelNameThatGoesOnAndOn-"


def passing(model, passed, tasks=20, **more):
    return [row(n, "success" if n < passed else "failure", model, **more) for n in range(tasks)]


def stepped(task, step, steps=4, codes=("planning",), **more):
    run = judged(task, "failure", found=codes, codes=codes, **more)
    labels = [label | {"message": step - 1} for label in run["labels"]] if step else run["labels"]
    return run | {"labels": labels, "messages": [{"role": "assistant", "content": f"{n}"} for n in range(steps)]}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Each benchmark is one case."""
    arft = built_in_taxonomies()["arft"].codes
    runs = [
        *passing("old", 16, simulator="x"),
        *passing("new", 6, tasks=25, simulator="y"),
        *passing("few", 0, tasks=5),
        *(row(n, "error", "broken") for n in range(20)),
        *passing("elsewhere", 5, benchmark="other"),
        *passing("new", 20, origin="synthetic"),
        *(
            judged(n, found=["planning"] * (n < 12), codes=["planning", "hallucination"], model="p", benchmark="c")
            for n in range(20)
        ),
        *(judged(n, model="q", benchmark="c") for n in range(20)),
        *passing("m", 18, benchmark="d", collections=["before"]),
        *passing("m", 4, benchmark="d", collections=["after"], trial=1),
        *passing("n", 10, benchmark="d", collections=["before", "after"]),
        *passing("m", 1, benchmark="d", collections=["m"], trial=2),
        *(stepped(n, step, benchmark="e") for n, step in enumerate([1, 2, 4, None])),
        *(
            stepped(task, 1 + n % 4, codes=arft, taxonomy="arft", model=f"{LONG}{n}", benchmark="f")
            for n in range(2)
            for task in range(10)
        ),
    ]
    folder = tmp_path_factory.mktemp("compare")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs), workers=1).refused == []
    return atlas


def test_only_shared_tasks_of_one_slice_and_origin_count(cases):
    result = cases.result("compare", Request(a="old", b="new"))
    (success,) = result.data[result.data.measure == "success"].itertuples()
    assert (success.tasks, success.baseline_rate, success.candidate_rate) == (20, 0.8, 0.3)
    assert (success.difference, success.verdict) == (-0.5, "worse")
    assert result.data.set_index("code").note["gated_success"] == "not checked alike"
    assert "25 runs with no counterpart" in result.notes[0]
    assert any("user simulators differ" in note for note in result.notes)


def test_a_category_is_compared_only_where_both_were_checked(cases):
    table = cases.report("compare", baseline="p", candidate="q", labeller="judge").set_index("code")
    assert list(table.loc["planning", ["difference", "verdict", "confidence"]]) == [-0.6, "better", 0.95]
    assert list(table.loc["hallucination", ["verdict", "note"]]) == ["not compared", "not checked"]
    assert pd.isna(table.difference["hallucination"])
    assert table.verdict["success"] == "no clear difference" and table.tasks_needed["success"] > 20


@pytest.mark.parametrize(
    ("baseline", "candidate", "status", "words"),
    [
        ("old", "new", 3, "80.0% to 30.0%"),
        ("new", "old", 0, ""),
        ("old", "few", 3, "too few tasks"),
        ("old", "broken", 3, "no scored runs"),
        ("old", "elsewhere", 2, "share no task"),
        ("old", "old", 2, "no task with two trials"),
        ("old", "nwe", 2, "Choose from"),
        ("old", "", 2, "Name both sides"),
    ],
)
def test_a_job_passes_only_if_something_was_compared(cases, cli, baseline, candidate, status, words):
    sides = ["--baseline", baseline, "--candidate", candidate]
    done = cli("report", "compare", *sides, "--fail-on-regression", "--db", cases.path)
    assert done.exit_code == status and words in done.stderr


def test_collections_pair_each_system_with_the_one_of_its_name(cases):
    result = cases.result("compare", Request(baseline="before", candidate="after"))
    success = result.data[result.data.measure == "success"]
    assert success[["baseline", "candidate", "verdict", "note"]].values.tolist() == [
        ["m in before", "m in after", "worse", ""],
        ["n in before", "n in after", "not compared", "the same runs"],
    ]
    assert any(note.startswith("20 runs on both sides") for note in result.notes)
    assert cases.report("flips", a="before", b="collection:m").candidate.unique().tolist() == ["m in m"]
    with pytest.raises(UsageError, match="system of its name"):
        cases.report("compare", a="before", b="old")


def test_flips_name_a_run_of_each_side(cases):
    flips = cases.report("flips", a="old", b="new")
    assert list(flips.task_id) == [str(n) for n in range(6, 16)] and set(flips.change) == {"broken"}
    runs = [cases.run(flips[side][0]) for side in ("baseline_run", "candidate_run")]
    assert [(run.model, run.task_id, run.outcome) for run in runs] == [("old", "6", "success"), ("new", "6", "failure")]


def test_two_halves_of_real_trials_show_no_clear_difference(bundled):
    result = bundled.result("compare", Request.of(a="gpt-4o", b="gpt-4o", **AIRLINE))
    assert set(result.data.verdict[result.data.low.notna()]) <= {"no clear difference", "lower bounds", "upper bounds"}
    assert result.data.verdict[0] == "no clear difference"
    assert result.regressions == ()


def test_real_rates_agree_with_the_other_reports_and_verdicts_with_intervals(bundled):
    table = bundled.report("compare", a="gpt-4o", b="Llama-3.1-8B-Instruct", **AIRLINE).set_index("code")
    gate = bundled.report("corrupt", labeller="rules", **AIRLINE).set_index("system").loc["Llama-3.1-8B-Instruct"]
    assert list(table.candidate_rate[:2]) == pytest.approx([gate.success_rate, gate.gated_success_rate])
    tested = table[table.low.notna() & (table.verdict != "upper bounds")]
    assert table.verdict["gated_success"] == "upper bounds"
    assert list(~tested.verdict.isin(["no clear difference", "lower bounds"])) == list(
        (tested.low > 0) | (tested.high < 0)
    )
    categories = tested[tested.measure == "category"]
    assert set(categories.confidence) == {1 - 0.05 / len(categories)}
    assert table.verdict["tool_invocation"] == "more found"


def test_timing_leaves_out_labels_on_a_whole_run(cases):
    table = cases.report("timing", benchmark="e", labeller="judge").set_index("code")
    assert list(table.loc["planning", ["flagged", "n", "median_step", "median", "third_quartile"]]) == [
        4,
        3,
        2,
        0.5,
        0.75,
    ]
    assert table.note["hallucination"] == "not checked"


@pytest.mark.parametrize("name", ["compare", "timing"])
def test_one_column_holds_long_names_and_45_categories(cases, name):
    assert_legible(cases.figure(name, benchmark="f", labeller="judge", taxonomy="arft", width="single"))


def test_similar_systems_become_neighbours_and_the_unchecked_come_last():
    rates = {"blank": [None, None], "a": [0.9, 0.1], "b": [0.1, 0.8], "c": [0.8, None], "d": [0.2, 0.9]}
    table = pd.DataFrame(
        [
            {"system": name, "code": code, "rate": rate}
            for name in rates
            for code, rate in zip("xy", rates[name], strict=True)
        ]
    ).assign(origin="measured", benchmark="b", suite="s", condition="c")
    order = list(in_requested_order(table, Request(order="similarity")).system.unique())
    assert [set(order[:2]), set(order[2:4]), order[4]] == [{"a", "c"}, {"b", "d"}, "blank"]
    assert in_requested_order(table, Request()) is table


def calling(*calls):
    messages = tuple(Message("assistant", tool_calls=(Call(*call),)) for call in calls)
    steps = tuple(Step(n + 1, n, "ACT", "success", 0, call[0]) for n, call in enumerate(calls))
    return Run("b", "m", "1", "success", messages=messages, steps=steps)


def test_the_first_difference_between_two_runs():
    first = calling(("get", {"a": 1, "b": 2}), ("put", {"a": 1}))
    other_arguments = calling(("get", {"b": 2, "a": 1.0}), ("put", {"a": 2}))
    assert first_difference(first, other_arguments).step == 2
    assert first_difference(first, calling(("put", {}))).step == 1
    assert "candidate has ended" in first_difference(first, calling(("get", {"a": 1, "b": 2}))).reason
    assert first_difference(first, first).step is None
    assert "not compared" in first_difference(first, replace(other_arguments, messages=())).reason
