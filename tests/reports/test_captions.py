"""A figure's n is what it rests on, and a bundle opens with what the pages do."""

import json
import shutil

import pytest

from atlas_core import Atlas
from tests.figures.drawing import texts
from tests.logs import judged, row, write_lines
from tests.pages.app import page_text

CODE = "DATA_HALLUCINATION"
SLICE = "b (measured on runs)"


def words(chart):
    return [text for text, _, _ in texts(chart)]


@pytest.fixture(scope="module")
def partly(first_start, tmp_path_factory):
    """Twenty runs and an errored one. Two rules saw all twenty, two judges the first six, and ann the first three."""
    folder = tmp_path_factory.mktemp("partly")
    atlas = Atlas(shutil.copy(first_start(False), folder / "atlas.duckdb"))
    seen = {"ann": 3, "j-aware": 6, "j-blind": 6, "r1": 20, "r2": 20}
    runs = [row(20, "error")]
    for n in range(20):
        parts = [judged(n, found=[CODE] * (n < 2), codes=[CODE], by=by, taxonomy="pae") for by in seen if n < seen[by]]
        merged = {key: [item for part in parts for item in part[key]] for key in ("checks", "labels")}
        runs.append(row(n, cost=1.0 if n < 4 else None, **merged))
    kinds = {"a": "person", "j": "judge", "r": "other"}
    labellers = [{"name": name, "kind": kinds[name[0]], "aware": name not in ("j-blind", "r2")} for name in seen]
    path = write_lines(folder / "r.jsonl", [{"atlas_format": 1, "labellers": labellers}, *runs])
    assert atlas.import_runs(path, workers=1).refused == []
    return atlas


@pytest.mark.parametrize(
    ("name", "options", "n"),
    [
        ("outcomes", {}, "20 runs on 20 tasks"),
        ("outcomes", {"errors_as_failures": True}, "21 runs on 21 tasks"),
        ("cost", {}, "4 runs on 4 tasks"),
        ("decisions", {}, "no runs to count"),
        ("violations", {"labeller": "r1"}, "2 corrupt successes on 2 tasks"),
        ("signatures", {"taxonomy": "pae", "labeller": "ann"}, "3 runs on 3 tasks"),
        ("timing", {"taxonomy": "pae", "labeller": "ann"}, "3 runs on 3 tasks"),
        ("agreement", {"taxonomy": "pae"}, "3 runs on 3 tasks"),
        ("agreement-by-category", {"taxonomy": "pae", "reference": "j-aware"}, "6 runs on 6 tasks"),
        ("agreement-matrix", {"taxonomy": "pae"}, "20 runs on 20 tasks"),
        ("agreement-alpha", {"taxonomy": "pae", "labeller": ["ann", "j-aware", "r1"]}, "6 runs on 6 tasks"),
        ("aware-blind-drop", {"taxonomy": "pae"}, "3 runs on 3 tasks"),
        ("confusion", {"taxonomy": "pae"}, "6 runs on 6 tasks"),
    ],
)
def test_a_caption_counts_the_runs_that_the_figure_rests_on(partly, name, options, n):
    assert f"{SLICE}, {n}." in partly.caption(name, **options)


def test_a_heatmap_row_counts_the_runs_that_were_checked(partly):
    options = {"taxonomy": "pae", "labeller": "ann"}
    assert "3 runs checked of 20" in words(partly.figure("signatures", **options))
    assert "3 runs checked of 20" in words(partly.figure("overview", **options))
    assert "The heatmap rests on 3 runs checked." in partly.caption("overview", **options)
    assert "3 tasks, 3 runs" in words(partly.figure("error-coverage", **options))


@pytest.mark.parametrize("name", ["corrupt", "ranking", "reliability", "violations", "gate-factors"])
def test_a_caption_says_how_many_successes_the_gate_checked(partly, name):
    words = "the 6 successes checked, out of 20," if name == "corrupt" else "The gate checked 6 of 20 successes."
    assert words in partly.caption(name, labeller="j-aware")
    assert "The gate checked" not in partly.caption(name, labeller="r1")


def test_the_metrics_name_each_labeller_that_checked_only_some_runs(partly):
    caption = partly.caption("metrics", labeller=["ann", "r1"])
    assert "ann checked 3 of 20 runs, and only successes." in caption and "r1 checked" not in caption


def test_a_comparison_counts_the_runs_that_were_checked_on_both_sides(atlas, load):
    def run(n, model, checked):
        return judged(n, codes=[CODE], by="ann", taxonomy="pae", model=model) if n < checked else row(n, model=model)

    load([run(n, model, checked) for model, checked in (("a", 3), ("b", 5)) for n in range(12)])
    caption = atlas.caption("compare", baseline="a", candidate="b", labeller="ann", taxonomy="pae")
    assert "24 runs on 12 tasks" in caption and "The categories rest on at most 6 runs." in caption


def test_a_papers_figure_names_the_chosen_models(partly):
    first, second = partly.report("arft").system.unique()[:2]
    assert "All models" in " ".join(words(partly.figure("arft", level="stage")))
    two = " ".join(words(partly.figure("arft", level="stage", system=[first, second])))
    assert "These 2 models" in two and "All models" not in two
    assert f"only {first} and {second}." in partly.caption("arft", model=[first, second])
    for name in ("pae-signatures", "pae-gated", "pae-results"):
        assert "Of the paper's models, only GPT-5." in partly.caption(name, model="GPT-5")


def test_more_matches_of_a_kept_search_are_no_regression(atlas, load, cli, open_page):
    said = {"old": "Done.", "new": "I apologize."}
    load([row(n, model=m, messages=[{"role": "assistant", "content": said[m]}]) for n in range(12) for m in said])
    atlas.search.keep("apologize", "Apology")
    options = {"baseline": "old", "candidate": "new", "labeller": "search", "taxonomy": "kept-searches"}
    assert atlas.report("compare", **options).set_index("name").verdict["Apology"] == "differs"
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    assert cli("report", "compare", *flags, "--fail-on-regression", "--db", atlas.path).exit_code == 0
    assert "The candidate differs on: Apology." in page_text(open_page(atlas, "Compare", **options))


@pytest.mark.slow
def test_a_bundle_shows_the_labels_that_the_pages_open_with(partly, open_page):
    files = partly.publishing.build_bundle(reports=["signatures", "confusion"], runs_only=True).files
    chosen = {box.label: box.value for box in open_page(partly, "Divergence").selectbox}
    assert (chosen["Taxonomy"], chosen["Labeller A"], chosen["Labeller B"]) == ("pae", "j-aware", "j-blind")
    assert "Rows: j-aware. Columns: j-blind." in files["measured/all/confusion.caption.txt"].decode()
    assert partly.browse.default_labels() == ("ann", "pae")
    commands = json.loads(files["manifest.json"])["commands"]
    assert commands["measured/b/signatures"].endswith("--taxonomy pae")
    (best,) = partly.browse.best_labellers(taxonomy="pae").labeller  # ann's three runs cover no system
    assert f"Labeller: {best}" in files["measured/b/signatures.caption.txt"].decode()
    assert f"Labeller: {best}" in page_text(open_page(partly, "Failure_signatures"))
