import csv

import pytest

from atlas_core.errors import InputError
from atlas_core.procedure import Procedure, built_in_procedures, draft_procedure, load_procedure, procedure_for
from atlas_core.records import Run
from tests.logs import row, tau, tau_call


def run_in(benchmark, suite):
    return Run(benchmark, "m", "1", "success", suite=suite)


@pytest.mark.parametrize(
    ("benchmark", "suite", "name"),
    [
        ("tau-bench", "airline", "airline"),
        ("tau2-bench", "telecom-workflow", "telecom"),
        ("my-fork", "retail", "retail"),
        ("mine", "default", "default"),
    ],
)
def test_built_in_choice(benchmark, suite, name):
    assert procedure_for(run_in(benchmark, suite)).name == name


def test_the_users_closest_procedure_comes_first():
    own = [Procedure("any"), Procedure("wide", ("tau-bench",)), Procedure("narrow", ("tau-bench/airline",))]
    places = [("tau-bench", "airline"), ("tau-bench", "retail"), ("agentdojo", "slack")]
    assert [procedure_for(run_in(*place), own).name for place in places] == ["narrow", "wide", "any"]


def test_unlisted_tools_are_guessed_and_demand_nothing():
    names = ("getBooking", "db.delete_row", "transfer_to_human", "transfer_funds", "think", "bash")
    tools = [Procedure("empty").tool(name) for name in names]
    assert [tool.kind for tool in tools] == ["read", "write", "handoff", "write", "note", "other"]
    assert not any(tool.confirm or tool.after for tool in tools)


def test_a_draft_reads_back(tmp_path):
    path = tmp_path / "draft.toml"
    odd = 'a "b".\n\x7f😀'
    path.write_text(draft_procedure("my\\shop", ["mine/shop"], {"send_mail": 2, odd: 1}), encoding="utf-8")
    procedure = load_procedure(path)
    assert (procedure.name, procedure.applies_to) == ("my\\shop", ("mine/shop",))
    assert {name: tool.kind for name, tool in procedure.tools.items()} == {"send_mail": "write", odd: "other"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not a procedure"),
        ('name = "a"\n[tools.x]\nkind = "wrte"', "wrte"),
        ('name = "a"\n[tools.x]\nkind = "write"\nconfrim = true', "confrim"),
        ('name = "a"\n[tools.x]\nkind = "write"\nafter = [[]]', "empty group"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"bad\.toml.*{cause}"):
        load_procedure(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        load_procedure(tmp_path / "absent.toml")


def test_built_in_prerequisites_are_listed_tools():
    for procedure in built_in_procedures():
        needed = {name for tool in procedure.tools.values() for group in tool.after for name in group}
        assert needed <= procedure.tools.keys()


def test_built_in_writes_are_the_benchmarks_own(shared):
    with (shared / "runs/tau-domains/tools.csv").open() as file:
        for line in csv.DictReader(file):
            tool = procedure_for(run_in("tau2-bench", line["domain"])).tools[line["tool"]]
            assert (tool.kind == "write") == (line["access"] == "write")


def test_stored_runs_follow_the_procedure_that_fits_them(atlas, load, tmp_path):
    def state():
        (run,) = atlas.runs(benchmark="mine")
        return run.procedure, "skipped_check" in {label.rule for label in run.labels}

    load([tau(turns=tau_call("refund", "ok"))], "r.json", model="m", benchmark="mine", suite="shop")
    assert state() == ("default", False)
    path, tools = tmp_path / "shop.toml", '[tools.look]\nkind = "read"\n[tools.refund]\nkind = "write"\n'
    path.write_text(f'name = "shop"\napplies_to = ["shop"]\n{tools}')
    atlas.add_procedure(path)
    assert state() == ("shop", False)
    path.write_text(path.read_text() + 'after = [["look"]]')
    atlas.add_procedure(path)
    assert state() == ("shop", True)
    atlas.library.rename_benchmark("mine", new_suite="airline")
    assert state() == ("airline", False)
    atlas.library.rename_benchmark("mine", new_suite="shop")
    atlas.remove_procedure("shop")
    assert state() == ("default", False)
    load([row(1)], procedure=path)
    assert state() == ("shop", True)
    atlas.undo_import(yes=True)
    assert state() == ("default", False)


def test_a_misspelt_field_is_reported_with_the_name_of_its_clause(tmp_path):
    path, clause = tmp_path / "shop.toml", '[clauses.{}]\nwording = "No."\n{} = "false"\n'
    path.write_text('name = "shop"\n' + clause.format("sound", "require") + clause.format("late", "requires"))
    with pytest.raises(InputError, match=r"unknown field `requires` - at `\$.clauses.late`"):
        load_procedure(path)
