"""The figure of ARFT's stages and patterns, and the pages, on invented research runs."""

import json

import pytest

from atlas_core.figures.canvas import PICK
from atlas_core.figures.research_patterns import column_names
from atlas_core.publishing.figures import draw_parts
from atlas_core.reports.registry import report_named
from atlas_core.request import Request
from atlas_core.taxonomy import built_in_taxonomies
from tests.figures.drawing import assert_legible, texts
from tests.logs import row
from tests.pages.app import link_query, page_text

CODES = built_in_taxonomies()["arft"].codes
FILES, TRANSCRIPT = "research judge v1 (x)", "research-transcript judge v1 (x)"


def research(task, found, codes=CODES, outcome="unscored", **more):
    """`found` has each labeller's hits and partials."""
    checks = [{"labeller": by, "taxonomy": "arft", "codes": list(codes)} for by in found]
    labels = [
        {"labeller": by, "taxonomy": "arft", "code": code, "impact": impact}
        for by, grades in found.items()
        for impact, some in zip(("critical", "partial"), grades, strict=True)
        for code in some
    ]
    return row(task, outcome, research={}, checks=checks, labels=labels, **more)


@pytest.fixture
def studied(atlas, load):
    load(
        [
            research(1, {FILES: (["D.6", "D.4"], []), TRANSCRIPT: (["D.4"], ["A.1"])}),
            research(2, {FILES: ([], ["D.6"]), TRANSCRIPT: ([], [])}),
            research(3, {FILES: (["E.1"], []), TRANSCRIPT: ([], [])}),
            research(4, {TRANSCRIPT: (["E.1"], [])}),
            research(1, {FILES: (["D.6"], []), TRANSCRIPT: (["D.6"], [])}, benchmark="c", model="n"),
        ]
    )
    return atlas


def words(chart):
    return " ".join(text for text, _, _ in texts(chart))


def areas(atlas):
    """What each tooltip's area reports on a click."""
    canvas = report_named("signatures").canvas(atlas.result("signatures", Request()), Request())
    marks = [mark for marks in canvas.spec(clickable=True)["datasets"].values() for mark in marks if PICK in mark]
    return {mark["tip"]: json.loads(mark[PICK] or "{}") for mark in marks}


def test_the_judge_that_opens_files_is_the_default_though_it_missed_a_run(studied):
    table = studied.report("signatures")
    assert set(table.labeller) == {FILES}
    cell = table.set_index(["model", "code"]).loc["m", "D.6"]
    assert (cell.flagged, cell.hits, cell.n, cell.stage_flagged) == (2, 1, 3, 2)
    assert table.set_index("code").loc["F.4", ["published_hits", "published_n"]].to_numpy().tolist() == [[660, 800]] * 2


def test_only_hits_stand_beside_the_published_figures_and_a_click_lists_what_was_counted(studied):
    found = areas(studied)
    assert "Here, D. Analysis & Interpretation: 3 of 4 hits" in found
    for start, count in {
        "Here, Result Hallucination: a hit in 2 of 4 runs": 2,
        "m, Result Hallucination: 2 of 3 runs": 2,
        "m, E. Writing & Documentation: 1 of 3 runs": 1,
    }.items():
        (pick,) = (pick for tip, pick in found.items() if tip.replace(" (default)", "").startswith(start))
        options, narrowing = studied.browse.cell_selection(pick, pooled=False)
        assert len(studied.browse.runs(25, 0, narrowing, **options)) == count
    assert not any(pick for tip, pick in found.items() if tip.startswith("Published"))


@pytest.mark.parametrize("name", ["signatures", "overview"])
def test_it_draws_counts_and_only_the_patterns_that_occur(studied, name):
    chart = studied.figure(name)
    assert_legible(chart)
    shown = words(chart)
    assert "2 of 3" in shown and "Result Hallucination" in shown and FILES in shown
    assert "Goal Drift" not in shown and "not measured here" in shown and "Success" not in shown


def test_one_column_has_the_names_in_its_caption(studied):
    assert_legible(studied.figure("signatures", width="single"))
    assert "D.6 Result Hallucination" in studied.caption("signatures", width="single")


def test_rules_give_lower_bounds_and_no_total(atlas, load):
    runs = [research(n, {"lint": ([], ["E.1"] * (n == 0))}, ["E.1"], model=f"m{n // 2}") for n in range(4)]
    load([{"atlas_format": 1, "labellers": [{"name": "lint", "kind": "rules"}]}, *runs])
    shown = words(atlas.figure("signatures"))
    assert "≥1 of 2" in shown and "0 of 2" not in shown and "Here" not in shown
    assert "Not checked: the other 44 patterns." in shown


def test_scored_runs_keep_their_success_and_unchecked_slices_get_no_column(studied, load):
    load([research(5, {FILES: ([], [])}, outcome="failure"), row(1, benchmark="d", model="other")], "more.jsonl")
    shown = words(studied.figure("signatures", taxonomy="arft"))
    assert "Left out: 1 slice in which" in shown and "Failed, no cause found" in shown
    overview = studied.figure("overview", benchmark=["b", "c"])
    assert_legible(overview)
    assert "Success, %" in words(overview) and "2 of 4" in words(overview)


def test_synthetic_runs_are_not_added_to_measured_ones(studied, load):
    load([research(9, {FILES: (["D.6"], [])}, origin="synthetic")], "invented.jsonl", collection="invented")
    assert not any(tip.startswith("Here") for tip in areas(studied))


@pytest.mark.slow
def test_the_papers_size_fits_a_page(atlas, load):
    found = [{FILES: (CODES[task % 9 :: 9], [])} for task in range(100)]
    load([research(task, found[task], model=f"model-{n}") for n in range(8) for task in range(100)])
    chart = atlas.figure("signatures")
    assert_legible(chart)
    assert chart.height <= 9.2 * 72 and "% of the runs checked" in words(chart)
    assert len(draw_parts("arft", report_named("signatures"), atlas.result("signatures", Request()), Request())) == 1


def test_overlap_counts_every_pattern_of_the_runs_that_both_checked(studied):
    table = studied.report("overlap").set_index("code")
    assert (table.a.iloc[0], table.n.max()) == (FILES, 4)
    assert table[["both", "only_a", "only_b"]].sum().tolist() == [2, 3, 1]
    assert table.loc["D.6", ["both", "only_a", "only_b"]].tolist() == [1, 2, 0]
    assert_legible(studied.figure("overlap"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "query", "expected"),
    [
        ("", {}, "Patterns that occur"),
        ("Failure_signatures", {}, "Patterns that occur"),
        ("Failure_signatures", {"labeller": "rules", "taxonomy": "arft", "among": "failed"}, "checked none of these"),
        ("Failure_signatures", {"source": "modes"}, "there is no failure mode"),
        ("Divergence", {}, "They share 2 of 6 findings in 4 runs."),
        ("Runs", {}, "Method-Conclusion Disconnect, Result Hallucination"),
        ("Judge", {}, "after looking through its code"),
        ("Corrupt_success", {"section": "axes"}, "no score, transcript or check"),
        ("Corrupt_success", {}, "no success that could be corrupt"),
    ],
)
def test_pages_on_unscored_research_runs(studied, open_page, page, query, expected):
    assert expected in page_text(open_page(studied, page, **query))


@pytest.mark.slow
def test_compare_on_unscored_research_runs(studied, load, open_page):
    load([research(1, {FILES: (["E.1"], [])}, model="other")], "other.jsonl")
    shown = page_text(open_page(studied, "Compare"))
    assert "Result Hallucination" in shown and "no task that flipped" in shown


@pytest.mark.slow
def test_the_heatmap_of_other_runs_leads_to_all_research_runs(studied, load, open_page):
    load([row(1, benchmark="other")], "other.jsonl")
    link = link_query(
        open_page(studied, "Failure_signatures"), "Research agents: how they fail, by ARFT stage and pattern"
    )
    assert link["benchmark"] == ["b", "c"]


@pytest.mark.slow
def test_a_runs_page_lists_hits_before_partials(atlas, load, open_page):
    load([research(1, {FILES: ([], ["A.5"]), TRANSCRIPT: (["D.6"], [])})])
    shown = page_text(open_page(atlas, "Runs", run=atlas.sql("FROM runs").run_id[0]))
    assert shown.index("Result Hallucination") < shown.index("Metric Misalignment")


def test_columns_have_short_names_that_still_tell_systems_apart():
    alike = ["m-2024-05-13 (h)", "m-2024-08-06 (h)", "unknown (a #1f2e) (g)", "unknown (b #3c4d) (g)"]
    short = {"n-20250219 (h)": "n (h)", "unknown (runs #50e8) (claw)": "claw (model not stated)"}
    assert column_names([*alike, *short]) == {name: name for name in alike} | short
