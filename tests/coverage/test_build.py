import shutil

import pytest

from atlas_core.coverage.build import read_corpus
from atlas_core.errors import InputError, UsageError
from atlas_core.files.sheets import SheetReader
from tests.coverage.downloads import ANALYSIS, ESCO, RELEASE, SALIENCE, TEACHING, salience, write


def test_a_build_becomes_the_default_in_reports_and_sql(bundled_copy, release, cli):
    done = cli("coverage", "build", release, "--db", bundled_copy.path)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "Read 5 tasks. Their salience is 12.8500.")
    assert salience(bundled_copy) == SALIENCE
    assert salience(bundled_copy, job_zone=2) == {"analysis": 3.0}
    assert salience(bundled_copy, family="LEGAL") == salience(bundled_copy, family=23) == SALIENCE | {"teaching": 1.8}
    for table in (bundled_copy.report("coverage"), bundled_copy.sql("FROM coverage_tiers")):
        assert table.set_index("operation").salience_share["teaching"] == pytest.approx(6.8 / 8.6)
    caption = bundled_copy.caption("coverage")
    assert "O*NET 30.1 Database" in caption and "5.1% fits no operation and 7.6% has no label" in caption
    assert cli("coverage", "remove", "my-onet", "--db", bundled_copy.path).exit_code == 0
    assert "O*NET 29.3 Database" in bundled_copy.caption("coverage")


def test_a_zip_and_a_pivot_read_like_the_folder(release, tmp_path):
    expected = read_corpus([release], SheetReader()).tasks
    assert list(expected.salience) == pytest.approx([3.6, 0.5, 0.75, 5, 3])
    archive = tmp_path / "release.zip"
    shutil.make_archive(tmp_path / "release", "zip", tmp_path, release.name)
    assert read_corpus([archive], SheetReader()).tasks.equals(expected)
    pivot = tmp_path / "pivot.csv"
    pivot.write_text("Task ID;Importance;Relevance\n1;4,0;90\n2;2;50\n4;5;100\n5;3;100\n")
    assert read_corpus([archive, pivot], SheetReader()).tasks.equals(expected)


def test_missing_ratings_are_said_in_the_figure(bundled_copy, release):
    (release / "Task Ratings.txt").unlink()
    bundled_copy.coverage.build(release)
    assert "Ratings are missing for 4 of the 4 tasks" in bundled_copy.caption("coverage")


def test_activities_that_do_not_match_are_listed_and_can_be_filled_in(bundled_copy, release, tmp_path, cli):
    for name in ("Tasks to DWAs.txt", "DWA Reference.txt"):
        (release / name).write_text((release / name).read_text().replace(ANALYSIS, "4.Z.9"))
    saved, db = tmp_path / "assignment.csv", ("--db", bundled_copy.path)
    done = cli("coverage", "build", release, "--save-assignment", saved, *db)
    assert "Not matched: 4.Z.9 Weigh." in done.stderr
    assert salience(bundled_copy) == {"teaching": 6.8, "none": 0.5, "unlabelled": 2.55}
    saved.write_bytes(saved.read_bytes().replace(b"Weigh.,", b"Weigh.,Analysis"))
    assert cli("coverage", "build", release, "--assignment", saved, *db).exit_code == 0
    assert salience(bundled_copy) == SALIENCE


def test_own_operations_with_an_assignment_by_task_or_title(bundled_copy, release, tmp_path):
    files = {
        "mine.csv": [["id", "name"], ["think", "Thinking"], ["Talk", ""]],
        "tasks.csv": [["Task ID", "operation"], [1, "Thinking"], [1, "talk"], [4, "talk"], [2, "none"]],
        "titles.csv": [["DWA Title", "operation"], ["weigh", "think"], ["EXPLAIN.", "talk"], ["Help", "none"]],
    }
    own = write(tmp_path / "own", files)
    for assignment in ("tasks.csv", "titles.csv"):
        bundled_copy.coverage.build(release, operations=own / "mine.csv", assignment=own / assignment)
        assert salience(bundled_copy, operations="mine") == {"think": 1.8, "talk": 6.8, "none": 0.5, "unlabelled": 0.75}
    bundled_copy.coverage.import_inventory(("i.csv", b"benchmark,operations\nGAIA,think\n"), operations="mine")
    assert list(bundled_copy.report("coverage", corpus="mine-onet").tier) == ["missing", "weak"]
    assert "O*NET 29.3" in bundled_copy.caption("coverage")
    write(own, {"mine.csv": [["id"], ["talk"]], "tasks.csv": [["Task ID", "operation"], [4, "talk"]]})
    with pytest.raises(UsageError, match="lacks 'think', which the unit bench_gaia_core uses"):
        bundled_copy.coverage.build(release, operations=own / "mine.csv", assignment=own / "tasks.csv")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("Task Ratings.txt", "4.0", "40", r"Ratings.txt, line 3: data_value '40' is not a number from 1 to 5"),
        ("Task Statements.txt", "Supplemental", "Extra", "line 3: task_type 'Extra' is not known"),
        ("Task Statements.txt", "\t5\t", "\t4\t", "line 6: task_id '4' is on an earlier line"),
        ("Task Statements.txt", "35-3023.00", "Cooks", r"line 6: occupation 'Cooks' is not an O\*NET-SOC code"),
        ("Task Ratings.txt", "RT", "XX", "line 4: scale_id 'XX' is not known"),
        ("Job Zones.txt", "Job Zone", "Zone", "found no Job Zones table"),
        ("Tasks to DWAs.txt", "4.A", "9.Z", "matches no activity"),
    ],
)
def test_a_bad_release_is_refused_and_nothing_is_stored(bundled, release, file, old, new, message):
    (release / file).write_bytes((release / file).read_bytes().replace(old.encode(), new.encode()))
    before = bundled.revision()
    with pytest.raises(InputError, match=message):
        bundled.coverage.build(release)
    assert bundled.revision() == before


def test_other_refusals(bundled, release, tmp_path):
    files = {
        "typo.csv": [["DWA ID", "operation"], [ANALYSIS, "analyses"]],
        "twice.csv": [["DWA ID", "operation"], [TEACHING, "design"], [TEACHING, "teaching"]],
    }
    own = write(tmp_path / "own", files)
    (own / "cut.zip").write_bytes(b"PK\x03\x04")
    later = write(tmp_path / "later", {"Job Zones.txt": RELEASE["Job Zones.txt"][:2]})
    for paths, options, message in [
        (
            release,
            {"assignment": own / "typo.csv"},
            "line 2: final-18 has no operation 'analyses'. Did you mean analysis",
        ),
        (release, {"assignment": own / "twice.csv"}, "line 3: .* is on an earlier line"),
        (release, {"operations": "published-24"}, "Give published-24 an --assignment"),
        (release, {"name": "onet"}, "ships with Agent Atlas"),
        ([release, later], {}, "are both Job Zones tables"),
        (own / "cut.zip", {}, "cannot be unzipped"),
        (own / "nowhere", {}, "cannot be read"),
    ]:
        with pytest.raises((InputError, UsageError), match=message):
            bundled.coverage.build(paths, **options)


def test_esco_counts_each_essential_skill_of_knowledge_work_once(bundled_copy, tmp_path):
    esco = write(tmp_path / "esco", ESCO)
    bundled_copy.coverage.build(esco)

    def counts(**options):
        return bundled_copy.report("salience", corpus="my-esco", **options).groupby("operation").tasks.sum().to_dict()

    assert counts() == {"teaching": 1, "analysis": 1, "unlabelled": 1}
    assert counts(family="managers") == {"teaching": 0.5, "analysis": 1}
    assert bundled_copy.report("coverage", corpus="my-esco").salience_share.isna().all()
    assert "rough guess" in bundled_copy.caption("coverage", corpus="my-esco")
    assert "O*NET 29.3" in bundled_copy.caption("coverage")
    assert bundled_copy.report("assignment", corpus="my-esco").published_tasks.sum() == 5730
    own = write(tmp_path / "own", {"a.csv": [["conceptUri", "operation"], ["s1", "advising"], ["s5", "design"]]})
    bundled_copy.coverage.build(esco, assignment=own / "a.csv")
    assert counts() == {"advising": 1, "design": 1, "unlabelled": 1}
