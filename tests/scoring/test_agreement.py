"""Agreement on random labels, against scikit-learn and the krippendorff package."""

import gzip

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.scoring import divergence
from atlas_core.stats import agreement as estimators
from atlas_core.stats.resampling import resampled_totals
from atlas_core.store.catalogue import put_labellers
from tests.figures.drawing import assert_legible
from tests.logs import judged, row, write_lines
from tests.pages.app import page_html

CODES = ["none", "planning", "hallucination", "tool_invocation"]
STEPS = [{"number": n, "message": n, "decision": "ACT", "outcome": "success"} for n in range(1, 6)]
LABELLERS = [Labeller("ann", "person"), Labeller("aware", "judge"), Labeller("blind", "judge", aware=False)]


@pytest.fixture(scope="module")
def answers():
    """For 60 runs of 5 steps. NaN is no answer."""
    rng = np.random.default_rng(1)
    truth = rng.choice(4, 300, p=[0.5, 0.2, 0.2, 0.1])
    noise = {"ann": 0, "aware": 0.2, "blind": 0.6}
    given = pd.DataFrame({k: np.where(rng.random(300) < v, rng.integers(4, size=300), truth) for k, v in noise.items()})
    return given.mask(rng.random(given.shape) < 0.08)


@pytest.fixture(scope="module")
def labelled(answers, tmp_path_factory):
    runs = []
    for n in range(60):
        checks, labels = [], []
        for name, given in answers[5 * n : 5 * n + 5].items():
            own, steps = {"labeller": name, "taxonomy": "agentatlas-poc"}, list(enumerate(given, 1))
            checks.append(own | {"codes": CODES[1:], "failed_steps": [s for s, code in steps if np.isnan(code)]})
            labels += [own | {"code": CODES[int(code)], "step": s} for s, code in steps if code > 0]
        runs.append(row(n // 2, trial=n % 2, steps=STEPS, checks=checks, labels=labels))
    folder = tmp_path_factory.mktemp("agreement")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs)).refused == []
    with atlas.database.write() as connection:
        put_labellers(connection, LABELLERS)
    return atlas


def test_every_pair_matches_scikit_learn_on_the_steps_that_both_answered(labelled, answers):
    table = labelled.report("agreement-matrix")
    assert len(table) == 3
    for pair in table.itertuples():
        a, b = answers[[pair.a, pair.b]].dropna().to_numpy().T
        assert (pair.n, pair.agreement, pair.kappa) == pytest.approx((len(a), (a == b).mean(), cohen_kappa_score(a, b)))
        assert pair.kappa_low < pair.kappa < pair.kappa_high
    (released,) = labelled.report("divergence", a=pair.a, b=pair.b).itertuples()
    assert (released.n, released.kappa_low) == (pair.n, pair.kappa_low)


def test_alpha_matches_the_krippendorff_package_with_missing_answers(labelled, answers):
    (found,) = labelled.report("agreement-alpha").itertuples()
    assert found.alpha == pytest.approx(krippendorff.alpha(answers.to_numpy().T, level_of_measurement="nominal"))
    assert found.n == (answers.count(axis=1) > 1).sum()
    assert found.alpha_low < found.alpha < found.alpha_high


def test_precision_and_recall_match_scikit_learn(labelled, answers):
    table = labelled.report("agreement-by-category", labeller="blind").set_index("code")
    truth, given = answers[["ann", "blind"]].dropna().to_numpy().T
    expected = precision_recall_fscore_support(truth, given, labels=[1, 2, 3])
    assert (
        pytest.approx(np.array(expected))
        == table.loc[CODES[1:], ["precision", "recall", "f1", "by_reference"]].to_numpy().T
    )
    assert table.recall["any_finding"] == pytest.approx((given[truth > 0] > 0).mean())


def test_the_drop_is_paired_and_in_points(labelled, answers):
    (found,) = labelled.report("aware-blind-drop").itertuples()
    truth, aware, blind = answers.dropna().to_numpy().T
    assert (found.reference, found.aware, found.n) == ("ann", "aware", len(truth))
    assert found.drop_points == pytest.approx(100 * ((aware == truth).mean() - (blind == truth).mean()))
    assert 0 < found.drop_points_low < found.drop_points < found.drop_points_high
    with pytest.raises(UsageError, match="both aware"):
        labelled.report("aware-blind-drop", a="ann", b="aware")


def test_runs_and_parent_categories(labelled, answers):
    whole = answers.notna().groupby(answers.index // 5).all()
    assert labelled.report("agreement", labeller="aware", unit="run").n[0] == (whole.ann & whole.aware).sum()
    assert labelled.report("signatures", labeller="ann").checked.max() == whole.ann.sum()
    with labelled.scope() as scope:
        assert divergence.pairs(scope)[0] == ("aware", "blind")
    kinds = dict(
        labelled.sql("SELECT code, groups ->> 'kind' FROM categories WHERE taxonomy = 'agentatlas-poc'").values
    )
    a, b = answers[["ann", "aware"]].dropna().map(lambda n: kinds.get(CODES[int(n)], "none")).to_numpy().T
    assert labelled.report("agreement", labeller="aware", level="kind").kappa[0] == pytest.approx(
        cohen_kappa_score(a, b)
    )


def test_an_undefined_kappa_says_why_and_unshared_categories_do_not_count(atlas, load):
    covered = {"x": ["planning"], "y": ["planning"], "z": ["hallucination"]}
    load([row(1, checks=[judged(1, by=name, codes=codes)["checks"][0] for name, codes in covered.items()])])
    (found,) = atlas.report("agreement-matrix", unit="run").itertuples()
    assert (found.a, found.b, found.agreement) == ("x", "y", 1)
    assert np.isnan(found.kappa)
    assert "both always gave the same one label" in found.note


def test_intervals_keep_a_width_where_nobody_differs():
    ones = np.ones(20)
    assert estimators.resampled_rate(ones, ones)[1] < 0.9
    assert estimators.paired_difference(0 * ones, 0 * ones, ones)[2] > 0.1
    assert estimators.krippendorff_alpha(estimators.alpha_terms(np.tile(2 * np.eye(2), (10, 1))))[1] < 0.9


def test_many_tasks_are_resampled_with_the_right_spread():
    totals = resampled_totals((np.arange(10_000) % 2.0)[:, None])
    assert (totals.mean(), totals.std()) == pytest.approx((5000, 50), rel=0.05)


def test_the_drops_figure_is_legible_in_one_column(labelled):
    assert_legible(labelled.figure("aware-blind-drop", width="single"))


@pytest.mark.parametrize(("section", "words"), [("reference", "Drop in accuracy"), ("all", "alpha is 0.")])
def test_the_pages_sections(labelled, open_page, section, words):
    assert words in page_html(open_page(labelled, "Divergence", section=section))


@pytest.mark.slow
def test_agentprocessbench_gives_its_known_figures(shared, atlas, tmp_path, open_page):
    best = "Gemini-3-Flash-Preview-Thinking"
    with gzip.open(shared / "gold/agentprocessbench/step_labels.csv.gz", "rt") as lines:
        kept = [line for line in lines if line.split(",")[3] in ("labeller", "human", best)]
    (tmp_path / "labels.csv").write_text("".join(kept))
    atlas.import_runs(
        tmp_path / "labels.csv",
        create_runs=True,
        new_taxonomy="step-quality",
        split="run={source}:{query}:{sample}",
        column={"task_id": "{source}:{query}", "trial": "sample", "message": "step"},
        value=["code:1=none", "code:0=neutral", "code:-1=harmful"],
        constant="kind=judge",
        person="human",
    )
    text = page_html(open_page(atlas, "Divergence", all="1"))
    assert "of 8,500 steps" in text
    assert "agree on 81.7%, with kappa 0.619" in text
