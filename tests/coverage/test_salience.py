import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.coverage.build import read_corpus
from atlas_core.coverage.salience import main_operations, split, totals
from atlas_core.coverage.word_guess import WORDS_FILE, learn
from atlas_core.files.sheets import SheetReader
from atlas_core.paths import DATA_DIR
from tests.coverage.downloads import write

SELECTIONS = {
    "all": "true",
    "zones_3_5": "job_zone >= 3",
    "zones_4_5": "job_zone >= 4",
    **{f"zone_{zone}": f"job_zone = {zone}" for zone in range(1, 6)},
    "core": "task_type = 'Core'",
    "supplemental": "task_type = 'Supplemental'",
    "unrated": "task_type IS NULL AND importance IS NULL",
    "occupation_11-1011.00": "occupation = '11-1011.00'",
    **{f"task_{task}": f"task_id = {task}" for task in (8823, 8842, 15267)},
}


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.floats(0, 5), st.lists(st.sampled_from(["a", "b", "none", None]), max_size=5)), min_size=1)
)
def test_no_salience_is_lost_or_counted_twice(drawn):
    tasks = pd.DataFrame({"task_id": range(len(drawn)), "salience": [weight for weight, _ in drawn]})
    tasks = tasks.assign(job_zone=3, family="Legal", count=1.0)
    labels = pd.DataFrame([(n, op) for n, (_, ops) in enumerate(drawn) for op in ops], columns=["task_id", "operation"])
    table = totals(tasks, split(tasks.task_id, labels))
    assert table.salience.sum() == pytest.approx(tasks.salience.sum(), abs=1e-8)
    assert table.tasks.sum() == pytest.approx(len(tasks))
    in_a = sum(weight * ops.count("a") / len(ops) for weight, ops in drawn if ops)
    assert table.salience[table.operation == "a"].sum() == pytest.approx(in_a, abs=1e-8)


def test_half_a_task_is_no_main_operation():
    labels = pd.DataFrame({"task_id": [1, 1, 2, 2, 2], "operation": list("abaab")})
    assert main_operations(split(pd.Series([1, 2]), labels)).to_dict() == {2: "a"}


@pytest.mark.slow
def test_every_salience_check_is_reproduced(shared, onet_paths, built_from_onet):
    onet = shared / "onet"
    sums = "SELECT count(*), count(DISTINCT occupation), sum(salience) FROM work_tasks WHERE"
    found = {name: list(built_from_onet[0].sql(f"{sums} {test}").iloc[0]) for name, test in SELECTIONS.items()}
    text = read_corpus([onet / "db_29_0_text", onet_paths[1]], SheetReader()).tasks
    head = read_corpus([onet_paths[0], onet / "ratings" / "task_ratings_30_1_head.txt"], SheetReader()).tasks
    for name, tasks in {
        "zones_3_5_text": text[text.job_zone >= 3],
        "zones_4_5_text": text[text.job_zone >= 4],
        "ratings_head": head[head.importance.notna()],
    }.items():
        found[name] = [len(tasks), tasks.occupation.nunique(), tasks.salience.sum()]
    checks = pd.read_csv(onet / "salience_checks.csv").set_index("check_id")[
        ["n_tasks", "n_occupations", "salience_sum"]
    ]
    assert found == {name: pytest.approx(list(row), abs=1e-7) for name, row in checks.iterrows()}


@pytest.mark.slow
def test_the_shipped_tables_are_what_a_build_gives(built_from_onet):
    atlas, built = built_from_onet
    mine, shipped = (atlas.report("salience", corpus=name, job_zone=range(1, 6)) for name in ("my-onet", "onet"))
    pd.testing.assert_frame_equal(mine, shipped)
    assert learn(built.assignment.activities) == json.loads((DATA_DIR / "coverage" / WORDS_FILE).read_bytes())


@pytest.mark.slow
def test_the_names_and_ids_of_release_30_3_match_by_title(shared, onet_paths, built_from_onet, atlas, tmp_path):
    old = shared / "onet" / "db_29_0_text"
    activities, links = (pd.read_csv(old / f"{name}.txt", sep="\t") for name in ("DWA Reference", "Tasks to DWAs"))
    new_ids = {old_id: f"4.A.{n}" for n, old_id in enumerate(activities["DWA ID"])}
    tables = {
        "GWAs to IWAs to DWAs.txt": [
            ["DWA Element ID", "DWA Element Name"],
            *zip(new_ids.values(), activities["DWA Title"], strict=True),
        ],
        "Tasks to DWAs.txt": [
            ["Task ID", "DWA Element ID"],
            *zip(links["Task ID"], links["DWA ID"].map(new_ids), strict=True),
        ],
    }
    unchanged = [onet_paths[0] / "Task Statements.xlsx", onet_paths[0] / "Job Zones.xlsx", onet_paths[1]]
    built = atlas.coverage.build([write(tmp_path / "db_30_3_text", tables), *unchanged])
    assert set(built.assignment.labels.matched_by) == {"title"}
    pd.testing.assert_frame_equal(built.totals, built_from_onet[1].totals)


def test_the_shipped_totals_add_up(bundled):
    for zones, tasks, salience in [((), 12_685, 37_810.525704), (range(1, 6), 18_796, 54_394.0274945)]:
        table = bundled.report("salience", job_zone=zones)
        assert (table.tasks.sum(), table.salience.sum()) == pytest.approx((tasks, salience), abs=1e-6)


def test_the_assignment_is_reported_against_its_two_checks(bundled):
    agreement = bundled.report("assignment-agreement").set_index("measure")
    assert list(agreement.n) == [300, 300]
    assert list(agreement.value) == pytest.approx([282 / 300, 0.934], abs=5e-4)
    assert bundled.report("assignment").published_tasks.sum() == 12_464
    assert "Rank correlation 0.84; 16% would have to move" in bundled.caption("assignment")
