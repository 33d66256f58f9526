"""Reports on runs small enough to work by hand."""

import random
from math import comb
from statistics import fmean

import pandas as pd
import pytest

from atlas_core.reports.headline import headline
from atlas_core.request import Request
from atlas_core.scoring import browse
from tests.logs import judged, row


def trials(task, successes, total, **more):
    return [row(task, "success" if n < successes else "failure", trial=n, **more) for n in range(total)]


def cell(atlas, code="planning", **options):
    return atlas.report("signatures", labeller="judge", **options).set_index("code").loc[code]


def test_success_is_the_mean_of_task_means(atlas, load):
    load([*trials(1, 3, 4), *trials(2, 2, 2), *trials(3, 1, 1)])
    (found,) = atlas.report("outcomes").itertuples()
    assert (found.success_rate, found.note) == (pytest.approx(2.75 / 3), "too few tasks")
    two = atlas.report("reliability").set_index("k").loc[2]
    assert (two.pass_hat_k, two.pass_at_k, two.tasks, two.tasks_short) == (0.75, 1, 2, 1)
    assert pd.isna(two.gated_pass_hat_k)


def test_pass_k_follows_its_definition_on_random_trials(atlas, load):
    rng = random.Random(0)
    tasks = [(rng.randint(0, n), n) for n in (rng.randint(1, 9) for _ in range(40))]
    load([run for task, (c, n) in enumerate(tasks) for run in trials(task, c, n)])
    table = atlas.report("reliability")
    for found in table.itertuples():
        usable = [(c, n) for c, n in tasks if n >= found.k]
        assert found.pass_hat_k == pytest.approx(fmean(comb(c, found.k) / comb(n, found.k) for c, n in usable))
        assert found.pass_at_k == pytest.approx(fmean(1 - comb(n - c, found.k) / comb(n, found.k) for c, n in usable))
    assert list(table.k) == list(range(1, 10))
    assert table.pass_hat_k_low[0] == atlas.report("outcomes").low[0]


def test_errors_are_left_out_unless_asked_for(atlas, load):
    load([row(1), row(2, "error"), row(3, "unscored")])
    assert atlas.report("outcomes")[["runs", "errors", "success_rate"]].values.tolist() == [[3, 1, 1]]
    assert atlas.report("outcomes", errors_as_failures=True).success_rate[0] == 0.5
    assert "1 errored run counted as failures" in atlas.caption("outcomes", errors_as_failures=True)


def test_variants_are_not_trials_and_not_independent(atlas, load):
    load([row(task, variant=str(variant)) for task in range(5) for variant in range(6)])
    assert list(atlas.report("reliability").k) == [1]
    assert atlas.report("outcomes").note[0] == "too few tasks"


@pytest.mark.parametrize("other", [{"agent": "x"}, {"suite": "x"}, {"condition": "x"}, {"origin": "synthetic"}])
def test_what_is_never_pooled(atlas, load, other):
    load([row(1), row(1, "failure", **other)])
    assert sorted(atlas.report("outcomes").success_rate) == [0, 1]


def test_pooled_suites_keep_tasks_of_one_id_apart(atlas, load):
    load([row(1, suite="x"), row(1, "failure", suite="y")])
    assert atlas.report("outcomes", pool_suites=True)[["tasks", "success_rate"]].values.tolist() == [[2, 0.5]]


def test_unequal_task_sets_are_named_and_can_be_cut_to_the_shared_ones(atlas, load):
    load([row(1, model="a", simulator="s"), row(2, "failure", model="a"), row(1, model="b", simulator="t")])
    assert "task sets and user simulators differ" in atlas.caption("outcomes")
    assert list(atlas.report("outcomes", shared_tasks=True).success_rate) == [1, 1]


def test_a_filter_is_data_not_sql(atlas, load):
    name = "x'); DROP TABLE stored_runs; -- $only_agent"
    load([row(1, model=name), row(1)])
    assert list(atlas.report("outcomes", model=name).model) == [name]


def test_denominators_come_from_checks(atlas, load):
    load(
        [
            judged(1, found=["planning", "planning"]),
            judged(2),
            judged(3, check={"not_applicable": ["planning"]}),
            judged(4, check={"failed": ["planning"]}),
            row(5),
        ]
    )
    assert cell(atlas)[["runs", "checked", "flagged", "not_applicable", "rate"]].tolist() == pytest.approx(
        [5, 3, 1, 1, 1 / 3]
    )
    assert cell(atlas, where_applicable=True)[["checked", "rate"]].tolist() == [2, 0.5]
    unchecked = cell(atlas, "hallucination")
    assert unchecked[["flagged", "rate"]].isna().all()
    assert unchecked.note == "not checked"


def test_shares_outcomes_impacts_and_unexplained_failures(atlas, load):
    both = ["planning", "hallucination"]
    load(
        [
            judged(1, "failure", both, both),
            judged(2, "failure", ["planning"], both, impact="benign"),
            judged(3, "failure", [], both),
            judged(4, "success", ["planning"], both),
        ]
    )
    assert cell(atlas, measure="share").rate == 3 / 4
    assert cell(atlas, among="failed").rate == pytest.approx(2 / 3)
    assert cell(atlas, among="successful").rate == 1
    assert cell(atlas, impact="benign").rate == 1 / 4
    assert cell(atlas, "no_cause_found").rate == 2 / 4
    assert cell(atlas, "no_cause_found", impact="benign").rate == 2 / 4
    assert cell(atlas, "Reasoning", level="kind").rate == 3 / 4
    with atlas.scope(Request.of(labeller="judge")) as scope:
        assert list(browse.list_runs(scope, browse.RunFilter(code="no_cause_found"), 10).task_id) == ["2", "3"]


def test_a_hint_stays_out_of_the_categories(atlas, load):
    hinted, rules = judged(1, "failure", ["planning"], by="hints"), judged(1, "failure", by="rules")
    load([hinted | {"checks": hinted["checks"] + rules["checks"]}, judged(2, "failure", by="rules")])
    flagged = atlas.report("signatures").set_index("code").flagged
    assert flagged[["planning", "no_cause_found"]].tolist() == [0, 2]


def test_divergence_compares_each_steps_highest_impact_category(atlas, load):
    codes = ["planning", "hallucination"]
    steps = [{"number": n, "message": n, "decision": "ACT", "outcome": "success"} for n in range(1, 5)]
    checks = [{"labeller": by, "taxonomy": "agentatlas-poc", "codes": codes} for by in "ab"]
    found = [
        ("a", 1, 0, "benign"),
        ("a", 1, 1, "critical"),
        ("b", 1, 1, "benign"),
        ("a", 2, 0, None),
        ("b", None, 0, None),
    ]
    labels = [
        {"labeller": by, "taxonomy": "agentatlas-poc", "code": codes[code], "step": step, "impact": impact}
        for by, step, code, impact in found
    ]
    load([row(1, steps=steps, checks=checks, labels=labels), row(2, steps=steps, checks=checks[:1])])
    (pair,) = atlas.report("divergence", a="a", b="b").itertuples()
    assert (pair.n, pair.divergence, pair.flagged_n, pair.flagged_divergence) == (4, 0.25, 2, 0.5)
    assert pair.kappa == pytest.approx((3 / 4 - 7 / 16) / (1 - 7 / 16))
    assert atlas.report("confusion", a="a", b="b")[["code_a", "code_b", "n"]].values.tolist() == [
        ["none", "none", 2],
        ["planning", "none", 1],
        ["hallucination", "hallucination", 1],
    ]


@pytest.mark.parametrize(("flagged", "contrast"), [(30, True), (4, False)])
def test_the_headline_claims_a_contrast_only_where_intervals_do_not_overlap(atlas, load, flagged, contrast):
    load(
        [
            judged(task, "success" if task % 2 else "failure", ["planning"] * (task < hits), model=model)
            for model, hits in (("a", 2), ("b", flagged))
            for task in range(40)
        ]
    )
    text = headline(atlas.report("overview", labeller="judge")).text
    assert (text == "a and b both score 50%, but “planning” shows in 5% against 75% of runs.") == contrast
    assert ("against" in text) == contrast


def test_a_flawed_task_leaves_every_report_and_is_named(atlas, load, cli):
    load([row(1), row(2, "failure")])
    assert cli("flawed", "b", "default", "2", "--reason", "wrong key", "--db", atlas.path).exit_code == 0
    assert atlas.report("outcomes").success_rate[0] == 1
    assert "Left out as flawed: b default task 2." in atlas.caption("signatures")
    assert atlas.report("outcomes", include_flawed=True).success_rate[0] == 0.5
    assert len(list(atlas.runs())) == 2
    assert cli("flawed", "b", "default", "9", "--db", atlas.path).exit_code == 2
    atlas.unmark_flawed("b", "default", "2")
    assert "flawed" not in atlas.caption("outcomes")


def test_a_task_that_errored_is_not_a_shared_task(atlas, load):
    load([row(1, model="a"), row(2, "failure", model="a"), row(1, model="b"), row(2, "error", model="b")])
    assert "task sets differ" in atlas.caption("outcomes")
    assert list(atlas.report("outcomes", shared_tasks=True).success_rate) == [1, 1]


def test_whole_run_labels_are_compared_by_run_on_what_both_looked_for(atlas, load):
    runs = []
    for task, found in enumerate((["hallucination"], ["planning"])):
        x, y = judged(task, found=found, codes=["planning", "hallucination"], by="x"), judged(task, by="y")
        runs.append(x | {"checks": [x["checks"][0] | {"version": str(task + 3)}, *y["checks"]]})
    load([*runs, row(9)])
    (pair,) = atlas.report("divergence").itertuples()
    assert (pair.unit, pair.n, pair.differing) == ("run", 2, 1)
    caption = atlas.caption("divergence")
    assert "2 runs on 2 tasks" in caption
    assert "x v3 and v4" in caption
