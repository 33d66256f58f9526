"""The report `failure-modes`, worked by hand on a small import."""

import json
import shutil

import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.figures import theme
from atlas_core.figures.canvas import PICK
from atlas_core.reports.headline import broken_grader_warning, headline
from atlas_core.reports.registry import REPORTS
from atlas_core.request import Request
from atlas_core.stats.estimators import clustered_rate
from tests.figures.drawing import assert_legible, texts
from tests.figures.test_figures import lightness
from tests.logs import row, write_lines

NONE = {"targets_failed": ["t"]}
BROKE_OTHERS = {"targets_passed": ["t"], "others_failed": ["o"]}
NEVER_RAN = {"grader_output": "test.sh: line 3: uvx: command not found"}


def run(task, evidence=None, model="a", job="first", outcome="failure", **more):
    return row(task, outcome, model, evidence=evidence, job={"name": job}, score=float(outcome == "success"), **more)


@pytest.fixture(scope="module")
def graded(first_start, tmp_path_factory):
    """a fails 12 tasks in each of two jobs, passes 4, and has 2 untested. b gives no detail. c passes its one task."""
    folder = tmp_path_factory.mktemp("modes")
    runs = [
        run(task, NONE if task < limit else BROKE_OTHERS, job=job, trial=trial)
        for trial, (job, limit) in enumerate([("first", 9), ("second", 9)])
        for task in range(12)
    ]
    runs += [run(task, outcome="success") for task in range(12, 16)] + [run(task, NEVER_RAN) for task in (16, 17)]
    runs += [run(task, model="b", job="other") for task in (0, 11)] + [run(0, model="c", job="c", outcome="success")]
    atlas = Atlas(shutil.copy(first_start(False), folder / "atlas.duckdb"))
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs), workers=1).refused == []
    return atlas


def counts(table, *keys):
    return {tuple(found[:-1]): found[-1] for found in table[table.runs > 0][[*keys, "mode", "runs"]].values.tolist()}


def drawn(figure):
    return " ".join(text for text, _, _ in texts(figure))


def test_a_systems_modes_add_up_to_its_failures(graded):
    table = graded.report("failure-modes")
    assert counts(table, "system") == {("a", "no_target_passed"): 18, ("a", "regression"): 6, ("b", "unknown"): 2}
    rows = table.set_index(["system", "mode"])
    first = rows.loc["a", "no_target_passed"]
    assert (first.failed, first.share, first.tasks, first.grader_broke) == (24, 0.75, 12, 2)
    # Twelve clusters of two equal trials, which is wider than the 55–88 of 24 independent runs.
    _, low, high = clustered_rate(12, 18, 24, 36, 36, 48, trials=24)
    assert (first.low, first.high) == pytest.approx((float(low), float(high))) and first.low < 0.5
    assert list(rows.note["b"]) == ["no detail", "no detail", "too few tasks"]
    assert rows.share["b"].isna().tolist() == [True, True, False]
    assert set(rows.note["c"]) == {"no failures"}


def test_a_broken_grader_is_an_error_that_the_audit_lists(graded):
    (found,) = graded.report("outcomes", model="a").itertuples()
    assert (found.errors, found.success_rate, found.source_rate) == (2, 4 / 16, pytest.approx(4 / 30))
    assert list(graded.report("audit-tasks").query("finding == 'grader_broke'").task_id) == ["16", "17"]
    assert counts(graded.report("failure-modes", errors_as_failures=True))["grader_broke",] == 2
    assert "2 errored runs left out; in all, the grader broke" in graded.caption("failure-modes")


def test_two_sides_are_counted_on_their_shared_tasks(graded):
    table = graded.report("failure-modes", baseline="a", candidate="b")
    assert counts(table, "side") == {
        ("baseline", "no_target_passed"): 2,
        ("baseline", "regression"): 2,
        ("candidate", "unknown"): 2,
    }
    reruns = graded.report("failure-modes", baseline="first", candidate="second")
    assert list(reruns.drop_duplicates("side").shown_as) == ["a in first", "a in second"]
    assert set(reruns.failed) == {12}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("overview", {"errors_as_failures": True}),
        ("failure-modes", {"shared_tasks": True}),
        ("failure-modes", {"baseline": "first", "candidate": "other"}),
    ],
)
def test_a_segment_lists_the_runs_that_it_counts(graded, name, options):
    request = Request.of(**options)
    spec = REPORTS[name].canvas(graded.result(name, request), request).spec(clickable=True)
    segments = [mark for marks in spec["datasets"].values() for mark in marks if '"mode"' in mark.get(PICK, "")]
    assert len(segments) > 1
    for segment in segments:
        in_slice, narrowing = graded.browse.cell_selection(json.loads(segment[PICK]), pooled=False)
        listed = graded.browse.runs(50, 0, narrowing, **options | in_slice)
        assert f": {len(listed)} of " in segment["tip"] and set(listed.failure_mode) == {narrowing["mode"]}


def test_the_figure_names_its_modes_and_is_legible(graded):
    for width in ("single", "double"):
        figure = graded.figure("failure-modes", width=width)
        assert_legible(figure)
        assert {"75", "25", "no failures", "only broke other tests"} <= {text for text, _, _ in texts(figure)}


def test_a_system_without_detail_gets_words_in_place_of_a_bar(graded):
    words = {text for text, _, _ in texts(graded.figure("failure-modes", model="b"))}
    assert "unknown: the source gives no detail" in words and "unknown" not in words


def test_a_mean_over_tasks_is_told_from_the_share_of_runs(graded):
    warning = broken_grader_warning(graded.report("overview", model="a"), False)
    assert "so 13% pass. Of the 28 runs that were tested, 4 pass (14%). The figure's 25% weighs" in warning.basis
    for job, differs in ((["first", "second"], True), ("first", False)):
        assert ("weighs each task alike" in drawn(graded.figure("failure-modes", job=job))) is differs


def test_without_findings_the_headline_is_the_commonest_mode(graded):
    assert headline(graded.report("overview")).text == (
        "a scores 25%, and 18 of its 24 failures ended as “no target test passed”."
    )
    assert headline(graded.report("overview", model="b")) is None


def test_modes_that_can_share_a_bar_differ_in_greyscale():
    modes = list(FAILURE_MODES)
    for family in (modes[:6], modes[6:11], ["hijacked"]):
        styles = [theme.MODE_STYLES[mode] for mode in (*family, *modes[12:])]
        for n, (fill, _, pattern) in enumerate(styles):
            for other, _, other_pattern in styles[:n]:
                dark, light = sorted([lightness(fill), lightness(other)])
                assert pattern != other_pattern or (light + 0.05) / (dark + 0.05) > 1.6, (fill, other)


def test_runs_are_chosen_by_mode_and_by_job(graded, cli):
    exported = cli("export", "--failure-mode", "regression", "--job", "second", "--db", graded.path).stdout
    assert [json.loads(line)["task_id"] for line in exported.splitlines()[1:]] == ["9", "10", "11"]
    assert graded.report("jobs", model="a")[["job", "scored", "successes"]].values.tolist() == [
        ["first", 16, 4],
        ["second", 12, 0],
    ]
    with pytest.raises(UsageError, match="No selected run failed as no_patch"):
        graded.check_selection(failure_mode="no_patch")
    with pytest.raises(UsageError, match="does not take --failure-mode"):  # its success rate would be 0
        graded.report("outcomes", failure_mode="regression")


def test_modes_survive_relabelling_and_an_export_and_follow_a_threshold(graded, atlas, tmp_path):
    query = "SELECT run_id, outcome, failure_mode FROM runs ORDER BY ALL"
    graded.export(tmp_path / "all.jsonl")
    atlas.import_runs(tmp_path / "all.jsonl", workers=1)
    assert atlas.label(workers=1)["changed"] == 0
    assert atlas.sql(query).equals(graded.sql(query))
    atlas.import_runs(tmp_path / "all.jsonl", threshold=0, workers=1)
    assert atlas.sql("FROM runs WHERE outcome <> 'success' OR failure_mode IS NOT NULL").empty


def test_a_tables_outcome_changes_the_mode(atlas, load, tmp_path):
    load([run(1, NONE, outcome="unscored"), run(2, NEVER_RAN), run(3, NONE)])
    lines = ["b,m,1,failure,", "b,m,2,failure,", "b,m,3,success,", "b,m,4,failure,max_steps"]
    table = tmp_path / "results.csv"
    table.write_text("\n".join(["benchmark,model,task_id,outcome,termination", *lines]).replace(",m,", ",a,"))
    atlas.import_runs(table, overwrite_outcomes=True)
    modes = atlas.sql("SELECT coalesce(failure_mode, '') AS mode FROM runs ORDER BY task_id")["mode"]
    assert list(modes) == ["no_target_passed", "grader_broke", "", "limit_reached"]


def test_an_unknown_mode_in_a_file_is_refused(atlas, tmp_path):
    summary = atlas.import_runs(write_lines(tmp_path / "r.jsonl", [row(1, "failure", failure_mode="oops")]))
    assert "no failure mode 'oops'" in summary.refused[0][1]
