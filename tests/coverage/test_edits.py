import shutil

import pandas as pd
import pytest

from atlas_core import paths
from atlas_core.errors import InputError, UsageError
from tests.coverage.downloads import SALIENCE, salience


def upload(text):
    return "mine.csv", text.encode()


def units(atlas, operation):
    return atlas.sql(f"SELECT scored_units FROM coverage_tiers WHERE operation = '{operation}'").scored_units[0]


def edits(atlas):
    return sum(len(atlas.sql(f"FROM edited_{table}")) for table in ("units", "links", "behaviour"))


def test_edits_move_the_view_and_leave_the_published_inventory(bundled_copy):
    table = upload('Benchmark,Operations\nTutorBench,"Teaching, self-study"\ngaia,design\n')
    assert [bundled_copy.coverage.import_inventory(table).units for _ in range(2)] == [17, 17]
    assert [units(bundled_copy, name) for name in ("teaching", "design", "analysis")] == [1, 2, 5]
    assert "11 as published by Hua et al. (2026); 4 model-labelled by Agent Atlas; 2 labelled by the user" in (
        bundled_copy.caption("coverage")
    )
    assert bundled_copy.report("coverage", inventory="published").scored_units.sum() == 19
    assert bundled_copy.report("coverage", operations="published-24").scored_units.sum() == 15
    bundled_copy.coverage.reset_inventory()
    assert edits(bundled_copy) == 0


@pytest.mark.parametrize("flags", [(), ("--operations", "published-24"), ("--behaviour",)])
def test_an_export_imports_as_no_change(bundled_copy, cli, tmp_path, flags):
    file, db = tmp_path / "out.csv", ("--db", bundled_copy.path)
    assert cli("coverage", "export", "-o", file, *flags, *db).exit_code == 0
    assert cli("coverage", "import", file, "--replace", *flags, *db).exit_code == 0
    assert edits(bundled_copy) == 0


def test_a_suite_of_ones_own_keeps_its_text(bundled_copy, cli):
    table = pd.DataFrame({"benchmark": ["=1+1", "Café <b>"], "operations": [["design"], []]})
    bundled_copy.coverage.import_inventory(table, inventory="lab")
    exported = cli("coverage", "export", "--inventory", "lab", "--db", bundled_copy.path).stdout
    assert "'=1+1" in exported
    bundled_copy.coverage.import_inventory(upload(exported), inventory="copy")
    assert list(bundled_copy.report("inventory", inventory="copy").benchmark) == ["=1+1", "Café <b>"]
    assert bundled_copy.report("coverage", inventory="lab").scored_units.sum() == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,design\nB,teching", "mine.csv, line 3: final-18 has no operation 'teching'. Did you mean teaching"),
        ("LegalBench,design", "line 2: LegalBench has several units"),
        ("A,design\na,teaching", "line 3: the unit 'a' is on an earlier line"),
        (",design", "line 2: benchmark is empty"),
    ],
)
def test_a_bad_inventory_changes_nothing(bundled_copy, rows, message):
    with pytest.raises(InputError, match=message):
        bundled_copy.coverage.import_inventory(upload(f"benchmark,operations\n{rows}\n"), replace=True)
    assert edits(bundled_copy) == 0


def test_a_plus_makes_another_benchmark(bundled_copy):
    table = upload("benchmark,operations\nWorkArena++,design\nHumanEval,design\nHumanEval+,design\n")
    assert bundled_copy.coverage.import_inventory(table).units == 19


def test_an_emptied_inventory_and_matrix_still_report(bundled_copy):
    for name in ("final-18", "published-24"):
        bundled_copy.coverage.import_inventory(bundled_copy.report("inventory")[:0], operations=name, replace=True)
    bundled_copy.coverage.import_behaviour(bundled_copy.report("behaviour")[:0], replace=True)
    assert set(bundled_copy.sql("FROM coverage_tiers").tier) == {"missing"}
    assert [len(bundled_copy.report(name)) for name in ("gaps", "smallest-suite", "behaviour")] == [18, 0, 0]
    assert "Scored units: none." in bundled_copy.caption("what-if")


def test_published_inventories_cannot_be_edited(bundled):
    with pytest.raises(UsageError, match="stays as published"):
        bundled.coverage.import_inventory(upload("benchmark,operations\nA,design\n"), inventory="wider")


def test_edits_survive_an_upgrade_that_changes_what_ships(bundled_copy, release, tmp_path, monkeypatch):
    audit, inventory = bundled_copy.coverage, bundled_copy.report("inventory")
    audit.import_inventory(inventory[inventory.benchmark != "APEX-SWE"], replace=True)
    audit.import_inventory(upload("benchmark,operations\nGAIA,teaching\n"))
    audit.import_behaviour(upload("benchmark,decision,score\nGAIA,ask,2\n"))
    audit.build(release)
    shipped = shutil.copytree(paths.DATA_DIR / "coverage", tmp_path / "data" / "coverage")
    with (shipped / "inventory_additions.csv").open("a") as table:
        table.write("later,LaterBench,,,,,,,advising\n")
    monkeypatch.setattr(paths, "DATA_DIR", shipped.parent)
    audit.refresh()
    assert [units(bundled_copy, name) for name in ("design", "teaching", "advising")] == [0, 1, 1]
    assert bundled_copy.report("behaviour", benchmark="GAIA").score[1] == 2
    assert salience(bundled_copy) == SALIENCE
    assert len(bundled_copy.report("task-map")) == 12_685


def test_the_wider_audit_updates_the_units_that_it_shares(bundled_copy, cli, tmp_path):
    file, db = tmp_path / "wider.csv", ("--db", bundled_copy.path)
    before = bundled_copy.report("inventory", benchmark="GAIA").scored_unit
    cli("coverage", "export", "--inventory", "wider", "-o", file, *db)
    said = cli("coverage", "import", file, *db).output
    assert "34 units added" in said and "0 dropped" in said and "now has 50 scored units" in said
    assert "same operations: LegalBench; WebArena." in said
    assert list(bundled_copy.report("inventory", benchmark="GAIA").scored_unit) == list(before)
    assert "0 units added, 0 updated, 0 dropped" in cli("coverage", "import", file, *db).output


def test_new_ids_do_not_merge_with_each_other_or_a_unit_that_the_file_names(bundled_copy):
    rows = "x,GAIA,design\nbench_gaia_core,GAIA,analysis\ny,OSWorld,design\nz,OSWorld,teaching\n"
    done = bundled_copy.coverage.import_inventory(upload(f"unit,benchmark,operations\n{rows}"))
    assert (done.units, done.added, done.updated, done.dropped, done.doubled) == (18, 2, 2, 0, ())


def test_another_benchmarks_id_is_refused_but_a_whole_table_may_rename(bundled_copy):
    with pytest.raises(InputError, match=r"line 2: the unit 'agentdojo' belongs to AgentDojo, not Mine. Give"):
        bundled_copy.coverage.import_inventory(upload("unit,benchmark,operations\nAgentDojo,Mine,design\n"))
    assert edits(bundled_copy) == 0
    renamed = bundled_copy.report("inventory").replace({"benchmark": {"AgentDojo": "Dojo"}})
    assert bundled_copy.coverage.import_inventory(renamed, replace=True).updated == 1
    assert list(bundled_copy.report("inventory", benchmark="Dojo").unit) == ["agentdojo"]


def test_replacing_one_sets_labels_leaves_the_other_sets(bundled_copy):
    before, table = bundled_copy.report("inventory"), upload("benchmark,operations\nGAIA,assess_and_grade_work\n")
    done = bundled_copy.coverage.import_inventory(table, operations="published-24", replace=True)
    assert (done.units, done.updated, done.dropped, done.cleared) == (16, 1, 0, 11)
    pd.testing.assert_frame_equal(bundled_copy.report("inventory"), before)
    assert bundled_copy.report("coverage", operations="published-24").scored_units.sum() == 1
    done = bundled_copy.coverage.import_inventory(before[:0], replace=True)
    assert (done.units, done.dropped, done.cleared) == (1, 15, 1)


@pytest.mark.parametrize("name", ["wider", "working"])
def test_a_copy_keeps_credit_and_units_with_no_operation(bundled_copy, cli, name):
    exported = cli("coverage", "export", "--inventory", name, "--db", bundled_copy.path).stdout
    bundled_copy.coverage.import_inventory(upload(exported), inventory="copy")
    pd.testing.assert_frame_equal(*(bundled_copy.report("inventory", inventory=each) for each in (name, "copy")))
    bundled_copy.coverage.import_inventory(upload("benchmark,operations\nGAIA,design\n"), inventory="copy")
    assert "1 labelled by the user" in bundled_copy.caption("coverage", inventory="copy")


def test_a_score_changed_back_regains_its_reason(bundled_copy):
    shipped = bundled_copy.report("behaviour", benchmark="GAIA").score[1]
    for score in ((shipped + 1) % 3, shipped):
        bundled_copy.coverage.import_behaviour(upload(f"benchmark,decision,score\nGAIA,ask,{score}\n"))
    assert edits(bundled_copy) == 0
    bundled_copy.coverage.import_behaviour(upload(f"benchmark,decision,score,reason\nGAIA,ask,{shipped},Mine.\n"))
    bundled_copy.coverage.import_behaviour(upload(f"benchmark,decision,score\nGAIA,ask,{shipped}\n"))
    assert bundled_copy.report("behaviour", benchmark="GAIA").reason[1] == "Mine."


def test_reset_names_the_inventory_that_it_deletes(bundled_copy, cli):
    bundled_copy.coverage.import_inventory(upload("benchmark,operations\nA,design\n"), inventory="lab")
    said = cli("coverage", "reset", "--inventory", "lab", "--yes", "--db", bundled_copy.path).output
    assert said == "Deleted the inventory lab, with its 1 scored unit of 1 benchmark.\n"


def test_a_figure_with_no_labelled_units_says_to_import_labels(bundled_copy):
    bundled_copy.coverage.import_inventory(upload("benchmark,operations\nA,design\n"), inventory="lab")
    with pytest.raises(UsageError, match=r"Import labels for that set: .* --operations published-24 --inventory lab"):
        bundled_copy.figure("smallest-suite", inventory="lab", operations="published-24")


@pytest.mark.parametrize("command", [("import", "scores.csv"), ("reset", "--yes"), ("export",)])
def test_an_inventory_is_refused_for_the_behaviour_matrix(bundled, cli, command):
    result = cli("coverage", *command, "--behaviour", "--inventory", "ours", "--db", bundled.path)
    assert result.exit_code == 2
    assert "--inventory" in result.stderr
