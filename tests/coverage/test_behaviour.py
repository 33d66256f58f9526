import pytest

from atlas_core.errors import InputError
from atlas_core.records import DECISIONS


def test_every_shipped_cell_has_a_reason_and_a_source(bundled):
    table = bundled.report("behaviour")
    assert table.benchmark.nunique() == 15 and list(table.decision) == list(DECISIONS) * 15
    assert set(table.score) == {0, 1, 2} and set(table.labelled_by) == {"model-labelled"}
    assert table.reason.str.endswith(".").all() and table.source.str.match("https://|Python package").all()
    assert "not the AgentAtlas paper's" in bundled.caption("behaviour")


def test_an_edit_is_marked_and_an_unscored_cell_is_not_zero(bundled_copy):
    edit = b"benchmark;decision;score\ngaia;Ask;2\nGAIA;ACT;\nMine;confirm;1\n"
    assert bundled_copy.coverage.import_behaviour(("b.csv", edit)) == 90
    table = bundled_copy.report("behaviour").set_index(["benchmark", "decision"])
    assert list(table.loc["GAIA", "ASK"]) == [2, "", "", "user"]
    assert ("GAIA", "ACT") not in table.index
    assert "not scored" in bundled_copy.figure("behaviour").to_json(validate=False)
    for row, message in (
        ("GAIA,ask,3", "from 0 to 2"),
        ("GAIA,ask,1.5", "not 0, 1 or 2"),
        ("GAIA,plan,1", "not known"),
    ):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            bundled_copy.coverage.import_behaviour(("b.csv", f"benchmark,decision,score\n{row}\n".encode()))
    bundled_copy.coverage.reset_behaviour()
    assert set(bundled_copy.report("behaviour").labelled_by) == {"model-labelled"}


def tasks_where(atlas, view, test):
    return atlas.sql(
        f"""SELECT count(DISTINCT (suite, task_id)) AS n FROM runs JOIN {view} v USING (run_id)
            WHERE benchmark = 'tau-bench' AND condition = 'standard' AND runs.outcome <> 'error' AND {test}"""
    ).n[0]


def test_decisions_are_counted_once_a_task(bundled):
    table = bundled.report("decision-coverage")
    for row in table[(table.benchmark == "tau-bench") & (table.condition == "standard")].itertuples():
        assert (row.n, row.tasks_with) == (165, tasks_where(bundled, "steps", f"decision = '{row.code}'"))
        assert row.low <= row.rate == pytest.approx(row.tasks_with / 165) and row.low < row.high
    examples = table[table.origin == "synthetic"]
    assert set(examples.benchmark) == {"examples"} and examples.low.isna().all()


def test_error_sources_are_out_of_the_tasks_checked(bundled):
    table = bundled.report("error-coverage")
    for row in table[(table.benchmark == "tau-bench") & (table.condition == "standard")].itertuples():
        test = f"labeller = 'rules' AND taxonomy = 'agentatlas-poc' AND code = '{row.code}'"
        assert row.n == tasks_where(bundled, "checks", f"{test} AND status = 'checked'")
        assert row.tasks_with == tasks_where(bundled, "labels", f"{test} AND v.fault = 'agent'")
    assert table[table.n == 0].rate.isna().all() and (table.n == 0).any()
    unchecked = bundled.report("error-coverage", labeller="poc-aware", benchmark="tau-bench")
    assert set(unchecked.note) == {"not checked"} and unchecked.tasks_with.isna().all()
