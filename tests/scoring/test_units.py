"""Labellers are compared by run where there are no steps to compare, even if they marked nothing."""

import numpy as np
import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.store.catalogue import put_labellers
from tests.figures.drawing import assert_legible, spec_of, texts
from tests.logs import row, write_lines
from tests.pages.app import page_html

STEPS = [{"number": n, "message": n, "decision": "ACT", "outcome": "success"} for n in range(1, 6)]
LABELLERS = [Labeller("ann", "person"), Labeller("aware", "judge"), Labeller("blind", "judge", aware=False)]


def checks(*labellers):
    return [{"labeller": name, "taxonomy": "agentatlas-poc", "codes": ["planning"]} for name in labellers]


@pytest.fixture(scope="module")
def unmarked(tmp_path_factory):
    """50 runs without transcripts, which three labellers checked and none marked."""
    folder = tmp_path_factory.mktemp("unmarked")
    atlas = Atlas(folder / "atlas.duckdb")
    runs = [row(n, checks=checks("ann", "aware", "blind")) for n in range(50)]
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs)).refused == []
    with atlas.database.write() as connection:
        put_labellers(connection, LABELLERS)
    return atlas


def test_two_labellers_who_marked_nothing_do_not_diverge(unmarked):
    (found,) = unmarked.report("divergence", a="ann", b="aware").itertuples()
    assert (found.unit, found.n, found.divergence, found.flagged_n) == ("run", 50, 0, 0)
    assert 0 < found.high < 0.1
    assert np.isnan(found.kappa)
    assert "kappa is undefined" in found.note


@pytest.mark.parametrize(
    ("report", "words"),
    [
        ("divergence", "kappa is undefined"),
        ("divergence-by-system", "kappa is undefined"),
        ("confusion", "No finding"),
        ("agreement", "kappa is undefined"),
        ("agreement-matrix", "kappa is undefined"),
        ("agreement-alpha", "alpha is undefined"),
        ("agreement-by-category", "no recall"),
        ("aware-blind-drop", "100.0"),
    ],
)
def test_every_report_counts_and_draws_the_50_runs(unmarked, report, words):
    table = unmarked.report(report)
    assert set(zip(table.unit, table.n, strict=True)) == {("run", 50)}
    chart = unmarked.figure(report)
    assert_legible(chart)
    drawn = " ".join(text for text, _, _ in texts(spec_of(chart)))
    assert words in drawn
    assert "50 runs" in drawn
    assert "nan" not in drawn


def test_the_page_says_so(unmarked, open_page):
    text = page_html(open_page(unmarked, "Divergence"))
    assert "They differ on 0 of 50 runs" in text
    assert "kappa undefined" in text
    assert "Neither flagged any" in text


def test_asking_for_steps_names_the_other_unit(unmarked):
    with pytest.raises(UsageError, match=r"no steps to compare\. Use --unit run"):
        unmarked.report("divergence", unit="step")


def test_each_pair_has_the_unit_that_its_own_runs_allow(atlas, load):
    on_step = {"labeller": "a", "taxonomy": "agentatlas-poc", "code": "planning", "step": 1}
    load(
        [
            row(1, steps=STEPS, checks=checks("a", "b"), labels=[on_step]),
            row(2, checks=checks("a", "c")),
            row(3, steps=STEPS, checks=checks("d", "e")),
            row(4, checks=checks("d", "e")),
        ]
    )
    found = atlas.report("divergence").sort_values(["a", "b"])
    assert found[["a", "b", "unit", "n"]].values.tolist() == [
        ["a", "b", "step", 5],
        ["a", "c", "run", 1],
        ["d", "e", "run", 2],
    ]
