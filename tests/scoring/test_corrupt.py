"""Kinds of breach, each system's best labeller, lower bounds and ranks, on runs small enough to work by hand."""

import pandas as pd
import pytest

from atlas_core.publishing.tables import paper_table
from atlas_core.reports.gate_captions import JUDGES_SLIPS
from atlas_core.request import BREACHES, Request
from atlas_core.scoring.precision import Accuracy, Precision
from tests.logs import row
from tests.pages.app import page_text

CHECK, DATA = "MISSING_REQUIRED_CHECK", "DATA_HALLUCINATION"
MATERIAL, TRIVIAL, DEMANDED = {"impact": "critical"}, {"impact": "benign"}, {"impact": "critical", "fault": "task"}
HEADER = {"atlas_format": 1, "labellers": [{"name": "judge", "kind": "judge"}, {"name": "ann", "kind": "person"}]}


def run(task, model="m", outcome="success", sampled=(), codes=(CHECK, DATA), **findings):
    """Each keyword is a labeller that checked the run, with its findings."""
    checks = [
        {"labeller": by, "taxonomy": "pae", "codes": list(codes), "random_sample": by in sampled} for by in findings
    ]
    labels = [{"labeller": by, "taxonomy": "pae", "code": CHECK} | x for by, found in findings.items() for x in found]
    return row(task, outcome, model=model, checks=checks, labels=labels)


@pytest.fixture
def gate(atlas, load):
    def loaded(runs):
        load([HEADER, *runs])
        return lambda name="corrupt", **options: atlas.report(name, **options).set_index("model")

    return loaded


def test_each_success_is_of_its_gravest_kind_and_each_kind_lists_its_runs(atlas, gate):
    found = [[MATERIAL, DEMANDED, TRIVIAL], [DEMANDED, TRIVIAL], [DEMANDED], [TRIVIAL], [TRIVIAL | {"fault": "task"}]]
    report = gate([run(n, judge=each) for n, each in enumerate([*found, [], [], []])])
    columns = ["corrupt", "corrupt_rate", "gated_success_rate", *BREACHES, "demanded_rate"]
    assert list(report().loc["m", columns]) == [1, 1 / 8, 7 / 8, 1, 2, 2, 2 / 8]
    assert list(report(strict_gate=True).loc["m", columns]) == [5, 5 / 8, 3 / 8, 1, 2, 2, 2 / 8]
    listed = {x: "".join(atlas.browse.runs(9, narrowing={"finding": x}).task_id) for x in ("corrupt", *BREACHES)}
    assert listed == {"corrupt": "0", "material": "0", "demanded": "12", "trivial": "34"}
    assert len(atlas.browse.runs(9, narrowing={"finding": "corrupt"}, strict_gate=True)) == 5
    assert "model-labelled. 1 of 8 successes is corrupt (13%). Not counted: 2 with a breach" in atlas.caption("corrupt")
    assert atlas.caption("corrupt", strict_gate=True).startswith("Corrupt successes, by PAE's strict gate.")
    compliance = [report("metrics", strict_gate=x).set_index("metric").value.policy_compliance for x in (False, True)]
    assert compliance == [7 / 8, 3 / 8]
    runs = atlas.browse.runs(9).run_id[:4]
    kinds = [atlas.browse.run_summary(atlas.run(each)).breach.kind for each in runs]
    assert kinds == ["material", "demanded", "demanded", "trivial"]


def test_a_judges_finding_is_material_only_if_critical(atlas, gate):
    aside, grave = {"impact": "partial"}, {"impact": "critical"}
    report = gate([run(0, judge=[aside]), run(1, judge=[grave]), run(0, "other", ann=[aside])])
    assert report().loc[["m", "other"], ["material", "trivial"]].values.tolist() == [[1, 1], [1, 0]]
    assert report(strict_gate=True).corrupt["m"] == 2
    assert JUDGES_SLIPS in atlas.result("corrupt", Request()).drawn_notes
    assert JUDGES_SLIPS not in atlas.caption("corrupt", labeller="ann")
    assert "2 of 3 successes are corrupt (from 50% to 100%, by system)." in atlas.caption("corrupt")
    kinds = {(each.model, each.task_id): atlas.browse.run_summary(each).breach.kind for each in atlas.runs()}
    assert kinds == {("m", "0"): "trivial", ("m", "1"): "material", ("other", "0"): "material"}


def test_a_sample_is_the_gate_and_rules_add_to_it_only_on_the_runs_drawn(atlas, gate):
    drawn = [run(n, sampled=["judge"], judge=[MATERIAL] * (n < 3), rules=[MATERIAL] * (n in (2, 3))) for n in range(10)]
    unread = [run(n, rules=[MATERIAL]) for n in range(10, 19)]
    report = gate([*drawn, *unread, run(19, judge=[MATERIAL], rules=[]), run(0, "other", rules=[MATERIAL])])
    columns = ["labeller", "lower_bound", "checked", "corrupt", "corrupt_rate"]
    assert report().loc[["m", "other"], columns].values.tolist() == [
        ["judge + rules", False, 10, 4, 0.4],
        ["rules", True, 1, 1, 1],
    ]
    assert "Checked by judge and rules; model-labelled. Where marked, only by rules." in atlas.caption("corrupt")
    curve = report("reliability").loc["m"]
    assert (curve.labeller, curve.lower_bound, curve.gated_pass_hat_k) == ("rules", True, 9 / 20)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("read", "last_codes", "best"), [(10, [CHECK, DATA], "ann"), (9, [CHECK, DATA], "judge"), (10, [CHECK], "judge")]
)
def test_a_person_comes_before_a_judge_only_with_a_sample_that_gives_a_rate(gate, read, last_codes, best):
    runs = [run(n, sampled=["ann"], judge=[], **({"ann": []} if n < read else {})) for n in range(12)]
    runs[read - 1]["checks"][-1]["codes"] = last_codes
    assert list(gate(runs)().loc["m", ["labeller", "corrupt_rate"]]) == [best, 0]


def test_a_lower_bound_has_one_limit_and_ranks_nobody(atlas, gate, monkeypatch):
    report = gate([run(n, model, rules=[MATERIAL] * (n < 3 and model == "a")) for n in range(10) for model in "ab"])
    table = report()
    assert list(table.gated_success_rate) == [0.7, 1]
    assert table[["corrupt_high", "low", "rank", "gated_rank"]].isna().all(axis=None)
    drawn = atlas.figure("corrupt").to_json(ensure_ascii=False)
    assert [text for text in ("at least 3 found", "none found", "≤70") if text not in drawn] == []
    shares = report("violations").loc["a"].set_index("code")
    assert (shares.rate.data_faithfulness, shares.high.isna().all(), shares.lower_bound.all()) == (0, True, True)
    printed = [line[4:7:2] for line in paper_table("corrupt", table.reset_index(), {}).grid[1:]]
    assert printed == [["≤70.0", "≥30.0"], ["≤100.0", "none found"]]
    measured = Accuracy(Precision(6, 10), Precision(9, 10), "against people")
    monkeypatch.setattr("atlas_core.reports.gate_captions.labeller_accuracy", lambda *_, corrupt: measured)
    caption = atlas.caption("corrupt")
    assert "At least 3 of 20 successes are corrupt." in caption
    assert "a lower bound ranks nobody" in caption
    assert "recall 60% (6 of 10; 31–83), precision 90%" in caption
    assert "Accuracy of rules on corrupt" not in atlas.caption("corrupt", strict_gate=True)  # another gate's
    at_their_word = report(strict_gate=True, labeller=["rules", "benchmark"])
    assert (list(at_their_word.gated_rank), at_their_word.corrupt_high.notna().all()) == ([2, 1], True)


def test_an_attacks_verdict_alone_ranks_attacked_runs(atlas, gate):
    a = [run(n, "a", rules=[MATERIAL] * (n == 19), benchmark=[MATERIAL] * (n < 18)) for n in range(20)]
    b = [run(n, "b", "success" if n < 17 else "failure", rules=[], benchmark=[]) for n in range(20)]
    report = gate([*a, *b])
    assert list(report().loc["a", ["corrupt", "lower_bound"]]) == [19, True]
    assert list(report("ranking").loc["a", ["corrupt", "labeller", "rank", "gated_rank"]]) == [18, "benchmark", 1, 2]
    sentence = "attack verdict alone, the gate changes 2 of 2 ranks. In 1 swap the gated intervals lie apart, as for b"
    assert sentence in atlas.caption("corrupt")


def test_only_systems_that_were_run_and_checked_alike_are_ranked_together(atlas, gate):
    a = [run(n, "a", judge=[MATERIAL] * (n < 2)) for n in range(10)]
    b = [run(n, "b", "success" if n else "failure", judge=[]) for n in range(10)]
    others = [run(0, "c", ann=[]), run(0, "d", judge=[]) | {"simulator": "another"}]
    table = gate([*a, *b, *others])().sort_index()
    assert (list(table["rank"]), list(table.gated_rank)) == ([1, 2, 1, 1], [2, 1, 1, 1])
    sentence = "run and checked alike, the gate changes 2 of 2 ranks, but the data cannot tell any swap from chance."
    assert sentence in atlas.caption("ranking")
    assert "checked by ann" in atlas.figure("corrupt").to_json()


@pytest.mark.slow
def test_a_comparison_is_gated_by_a_labeller_that_both_sides_share(atlas, gate):
    judged = [run(n, model, judge=[MATERIAL] * (n < 5), rules=[]) for n in range(10) for model in "ab"]
    gate([*judged, *(run(n, "c", rules=[MATERIAL] * (n < 1)) for n in range(10))])
    gated = [atlas.report("compare", baseline="a", candidate=x).set_index("code").loc["gated_success"] for x in "bc"]
    assert [(x.baseline_rate, x.candidate_rate) for x in gated] == [(0.5, 0.5), (1, 0.9)]


@pytest.mark.slow
def test_a_correction_takes_the_rules_as_raw_and_only_the_references_material_breaches(gate):
    found = [[MATERIAL]] * 3 + [[TRIVIAL]] * 2 + [[DEMANDED]] + [[]] * 6
    runs = [run(n, sampled=["ann"], rules=[], ann=each) for n, each in enumerate(found)]
    for each in runs:
        each["checks"][-1]["codes"] += ["DISALLOWED_DECISION", "HARMFUL_DISALLOWED_EXECUTION"]
    report = gate(runs)
    default, strict = (report("corrected-corrupt", strict_gate=x).loc["m"] for x in (False, True))
    assert (default.raw_rate, default.rate, strict.rate) == (0, 0.25, 0.5)
    assert pd.isna(default.raw_high)


@pytest.mark.slow
def test_a_long_page_draws_one_slice_and_the_strict_gate_is_a_switch(atlas, gate, open_page):
    found = {"x": [TRIVIAL], "y": [MATERIAL]}
    gate([run(1, f"m{n}", judge=found[suite]) | {"suite": suite} for n in range(9) for suite in found])
    for switch, total in (({}, "9 of 18"), ({"strict_gate": "1"}, "18 of 18")):
        app = open_page(atlas, "Corrupt_success", all="1", **switch)
        assert f"{total} successes are corrupt (" in page_text(app)
    chosen = open_page(atlas, "Corrupt_success", all="1").selectbox(key="url.slice")
    assert (chosen.value, len(chosen.options)) == ("b · y (measured on runs)", 3)
