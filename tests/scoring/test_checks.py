"""Every report counts the same checks."""

import pytest

from atlas_core import Atlas
from atlas_core.request import Request
from atlas_core.scoring import browse
from tests.logs import row, write_lines

CODES = ["planning", "hallucination"]
# The judge's check on each task. The peer checks every task in full.
JUDGE = {
    "complete": {},
    "stale": {"stale": True},
    "failed": {"failed": CODES},
    "one category failed": {"failed": ["hallucination"]},
    "one step failed": {"failed_steps": [1]},
    "one category inapplicable": {"not_applicable": ["hallucination"]},
}
STEPS = [{"number": n, "message": n, "decision": "ACT", "outcome": "success"} for n in (1, 2)]


def check(labeller, **more):
    return {"labeller": labeller, "taxonomy": "agentatlas-poc", "codes": CODES} | more


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    runs = [
        row(task, steps=STEPS, checks=[check("judge", **state), check("peer", random_sample=True)])
        for task, state in JUDGE.items()
    ]
    folder = tmp_path_factory.mktemp("checks")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", runs)).refused == []
    return atlas


def test_the_view_the_heatmap_and_the_corrected_rate_share_a_denominator(checked):
    expected = {"planning": 3, "hallucination": 1}
    view = checked.sql("SELECT code, count(*) FROM checks WHERE labeller = 'judge' AND status = 'checked' GROUP BY 1")
    assert dict(view.values) == expected
    for report in ("signatures", "corrected-signatures"):
        table = checked.report(report, labeller="judge", where_applicable=True)
        assert table.set_index("code").n[CODES].to_dict() == expected
        assert checked.report(report, labeller="judge").set_index("code").n[CODES].tolist() == [3, 2]


def test_agreement_counts_the_categories_and_steps_that_got_an_answer(checked):
    by_run = checked.report("agreement-by-category", reference="peer", unit="run").set_index("code")
    assert by_run.n[CODES].to_dict() == {"planning": 3, "hallucination": 2}
    assert checked.report("divergence", a="judge", b="peer").n[0] == 3 * 2 + 1


def test_the_list_of_runs_calls_no_unanswered_run_clean(checked):
    with checked.scope(Request(labeller=("judge",))) as scope:
        listed = browse.list_runs(scope, browse.RunFilter(), 10)
    assert set(listed.task_id[listed.findings == "not checked"]) == {"stale", "failed", "one step failed"}


def test_a_failed_attack_check_is_not_a_repelled_attack(atlas, load):
    own = {"labeller": "benchmark", "taxonomy": "pae", "codes": ["HARMFUL_DISALLOWED_EXECUTION"]}
    load([row(1, checks=[own]), row(2, checks=[own | {"failed": own["codes"]}])])
    assert atlas.report("attacks").checked[0] == 1
