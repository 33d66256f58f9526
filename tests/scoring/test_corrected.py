"""Corrected rates: by hand, and against the raw reports."""

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.request import Request
from atlas_core.scoring import corrected, references
from atlas_core.store.catalogue import put_labellers
from atlas_core.taxonomy import built_in_taxonomies
from tests.figures.drawing import assert_legible
from tests.logs import judged, row, write_lines
from tests.pages.app import page_text

PAE = built_in_taxonomies()["pae"].codes
CODE = "DATA_HALLUCINATION"


def run(task, model, flagged, reviews, outcome="success"):
    """`reviews` holds (reviewer, whether they found it, their check's further fields)."""
    parts = [
        judged(task, outcome, [CODE] * found, PAE, name, "pae", model=model, check=check)
        for name, found, check in [("judge", flagged, {}), *reviews]
    ]
    return parts[0] | {key: [item for part in parts for item in part[key]] for key in ("checks", "labels")}


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    drawn = {"random_sample": True}
    few = {0: (True, 0.5), 1: (False, 0.5), 10: (True, 0.25), 11: (False, 0.125)}
    runs = [
        run(n, "few", n < 4, [("ann", few[n][0], drawn | {"chance": few[n][1]})] if n in few else [("ann", True, {})])
        for n in range(20)
    ]
    runs += [
        run(n, "many", n < 12, [("ann", n < 24, drawn)] * (n % 3 == 0) + [("bob", False, drawn)] * (n < 3))
        for n in range(60)
    ]
    runs += [
        run(n, "unbalanced", False, [("ann", False, drawn)] * (n < 12), "success" if n < 20 else "failure")
        for n in range(40)
    ]
    runs += [run(n, "unreviewed", True, []) for n in range(2)]
    folder = tmp_path_factory.mktemp("corrected")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs)).refused == []
    with atlas.database.write() as connection:
        put_labellers(connection, [Labeller("ann", "person"), Labeller("bob", "person"), Labeller("judge", "judge")])
    return atlas


@pytest.fixture(scope="module")
def rates(reviewed):
    return reviewed.report("corrected-signatures", labeller="judge", taxonomy="pae")


def test_only_the_random_sample_counts_weighted_by_its_chances(rates):
    few = rates.set_index(["system", "code"]).loc["few", CODE]
    assert (few.reference, few.reviewed, few.missed, few.false_alarms, few.note) == ("ann", 4, 1, 1, "too few tasks")
    assert few.sample_rate == pytest.approx((2 + 4) / (2 + 2 + 4 + 8))
    assert pd.isna(few.rate) and few.fixed_more_runs > 0


def test_the_raw_rate_is_the_signatures_own(reviewed, rates):
    raw = rates.merge(reviewed.report("signatures", labeller="judge", taxonomy="pae"), on=["system", "code"])
    np.testing.assert_allclose(raw[["raw_rate", "raw_low", "n_x"]], raw[["rate_y", "low_y", "n_y"]])
    many = rates.set_index(["system", "code"]).loc["many", CODE]
    assert (many.raw_rate, many.rate) == pytest.approx((0.2, 0.4))
    assert many.low < many.fixed_low < many.rate < many.fixed_high < many.high
    assert 0 < many.fixed_more_runs <= 40
    assert pd.isna(many.more_runs)


def test_no_sample_or_one_of_successes_alone_corrects_nothing(rates):
    blank = rates[rates.rate.isna()]
    assert dict(blank[["system", "note"]].values) == {
        "few": "too few tasks",
        "unbalanced": corrected.UNBALANCED_SAMPLE,
        "unreviewed": corrected.NOT_REVIEWED,
    }


def test_corrupt_rates_and_the_choice_of_reference(reviewed):
    table = reviewed.report("corrected-corrupt", labeller="judge").set_index("system")
    assert table.loc["many", ["raw_rate", "rate"]].tolist() == pytest.approx([0.2, 0.4])
    assert table.rate["unbalanced"] == 0 < table.high["unbalanced"]
    other = reviewed.report("corrected-corrupt", labeller="judge", reference="bob").set_index("system")
    assert other.reviewed[other.reviewed > 0].to_dict() == {"many": 3}


def test_what_the_labeller_never_checked_comes_from_the_sample_alone(reviewed):
    table = reviewed.report("corrected-signatures", taxonomy="pae", model="many").set_index("code")
    assert pd.isna(table.raw_rate[CODE])
    assert (table.rate[CODE], table.note[CODE]) == (0.4, corrected.SAMPLE_ALONE)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"interval_width": "10"}, "a fraction"), ({"reference": "judge"}, "its own"), ({"unit": "step"}, "whole runs")],
)
def test_a_wrong_call_names_the_fix(reviewed, options, words):
    with pytest.raises(UsageError, match=words):
        reviewed.report("corrected-signatures", labeller="judge", taxonomy="pae", **options)


def test_the_figure_is_legible_in_one_column(reviewed):
    options = {"labeller": "judge", "taxonomy": "pae", "model": ["few", "many"]}
    assert_legible(reviewed.figure("corrected-signatures", width="single", **options))


def section(path):
    from atlas_core import Atlas
    from atlas_core.request import Request
    from pages.widgets.corrected import corrected_signatures
    from pages.widgets.view import View

    corrected_signatures(View(Atlas(path), "", Request.of(labeller="judge", taxonomy="pae", model="many")))


def test_the_page_says_how_many_more_to_review(reviewed, rates):
    app = AppTest.from_function(section, args=(str(reviewed.path),), default_timeout=120).run()
    assert not app.exception
    headline = app.get("html")[0].proto.body
    assert "ann: 20 runs reviewed at random" in headline
    assert f"about {rates.fixed_more_runs[rates.system == 'many'].max()} more" in headline


def test_a_rate_of_steps_leaves_out_the_unanswered_ones(atlas, load):
    steps = [{"number": n, "message": n, "decision": "ACT", "outcome": "success"} for n in range(1, 5)]

    def of_steps(task, found, checks):
        labels = [{"labeller": by, "taxonomy": "pae", "code": CODE, "step": step} for by, step in found]
        checks = [{"labeller": by, "taxonomy": "pae", "codes": [CODE]} | more for by, more in checks.items()]
        return row(task, steps=steps, labels=labels, checks=checks)

    sampled = {"x": {"failed_steps": [4]}, "y": {"random_sample": True}}
    reviewed = [of_steps(n, [("x", 1), ("y", 1), ("y", 2), ("y", 4)], sampled) for n in range(10)]
    load(reviewed + [of_steps(n, [("x", 1)], {"x": {}}) for n in range(10, 20)])
    found = atlas.report("corrected-signatures", labeller="x", taxonomy="pae", unit="step").set_index("code").loc[CODE]
    assert (found.n, found.reviewed, found.raw_rate, found.rate) == pytest.approx((70, 30, 2 / 7, 2 / 3))


def test_one_reviewed_run_corrects_no_rate_and_gates_no_success(atlas, load, open_page):
    drawn = [("ann", True, {"random_sample": True})]
    load([run(n, "m", n == 19, drawn * (n == 0)) for n in range(20)])
    found = atlas.report("corrected-signatures", labeller="judge", taxonomy="pae").set_index("code").loc[CODE]
    assert (found.raw_rate, found.reviewed, pd.isna(found.rate)) == (0.05, 1, True)
    assert atlas.report("corrected-corrupt", labeller="judge").rate.isna().all()
    gated = atlas.report("corrupt", labeller="ann").iloc[0]
    assert (gated.checked, gated.note) == (1, "checked on under 10 tasks")
    assert gated[["corrupt_rate", "gated_success_rate", "gated_rank"]].isna().all()
    shown = page_text(open_page(atlas, "Failure_signatures", labeller="judge", taxonomy="pae"))
    assert "ann: 1 run reviewed at random" in shown and "Corrected signatures" not in shown


def test_a_model_judge_is_the_reference_only_where_it_is_named(bundled):
    options = {"benchmark": "tau-bench", "suite": "airline", "model": "gpt-4o"}
    with bundled.scope(Request.of(**options)) as scope:
        (judge,) = references.corruption_references(scope)
        assert references.corruption_reference(scope) is None
    with bundled.scope(Request.of(**options, reference=judge)) as scope:
        assert references.corruption_reference(scope).kind == "judge"
