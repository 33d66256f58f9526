"""Every public sample imports with no flag, and gives what its manifest expects."""

import csv
import re
from collections import Counter

import pytest

from atlas_core.files.output import Output
from atlas_core.importers.general.atif_export import write_trials
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.records import UNNAMED
from tests.conftest import SHARED
from tests.importers.reading import calls

FOLDER = SHARED / "formats"
MANIFEST = FOLDER / "MANIFEST.csv"
ROWS = list(csv.DictReader(MANIFEST.read_text("utf-8").splitlines())) if MANIFEST.exists() else []
FORMATS = sorted({row["format"] for row in ROWS})
# Its `stats` events name a model, although the manifest lists none.
NAMES_A_MODEL = {"openhands/sdk-events.jsonl"}
pytestmark = pytest.mark.skipif(not ROWS, reason="the samples are not in ../shared")


@pytest.fixture(scope="module")
def runs():
    return list(read_runs([FOLDER / name for name in FORMATS]))


def expected_outcomes(stated, count):
    """A clean ending, such as `Submitted`, is no verdict."""
    if stated.startswith("reward="):
        return Counter("success" if float(x) > 1 - 1e-6 else "failure" for x in stated[7:].split("|"))
    if re.search("exception=|sample errors|exit_status=Timeout", stated):
        return Counter(error=count)
    verdicts = re.findall(r"=(\S+) x(\d+)", stated)
    scored = Counter({"success" if value in ("C", "true") else "failure": int(n) for value, n in verdicts})
    return scored or Counter(unscored=count)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_sample_gives_what_the_manifest_expects(runs, row):
    found = [run for run in runs if f"{run.source}/".startswith(f"{FOLDER / row['file']}/")]
    assert len(found) == int(row["runs"])
    if row["part_of"]:
        return
    assert sum(len(calls(run)) for run in found) == int(row["agent_tool_calls"])
    assert Counter(run.outcome for run in found) == expected_outcomes(row["outcome"], len(found))
    for model in {run.model for run in found}:
        if row["model"]:
            assert any(f"/{name}".endswith(f"/{model}") for name in row["model"].split("; "))
        else:
            assert model.startswith(UNNAMED) or row["file"] in NAMES_A_MODEL


@pytest.mark.parametrize("row", [r for r in ROWS if r["part_of"] and r["format"] == "atif"], ids=lambda r: r["file"])
def test_naming_a_part_of_a_trial_gives_the_whole_run(row):
    (whole,), (by_part,) = read_runs([FOLDER / row["part_of"]]), read_runs([FOLDER / row["file"]])
    assert (by_part.provenance, by_part.messages) == (whole.provenance, whole.messages)


@pytest.mark.slow
def test_every_sample_is_stored_as_a_run_of_its_own(atlas):
    summary = atlas.import_runs([FOLDER / name for name in FORMATS])
    assert (summary.refused, summary.skipped) == ([], [])
    assert summary.added == sum(int(row["runs"]) for row in ROWS)


def test_samples_come_back_from_atif_unchanged(runs, tmp_path):
    def facts(run):
        return run.run_id, run.model, run.agent, run.benchmark, run.task_id, run.outcome, run.score, run.messages

    chosen = list({run.source: run for run in runs}.values())
    with Output() as output:
        assert write_trials(chosen, tmp_path, output) == len(chosen)
    back = {run.provenance: run for run in read_runs([tmp_path])}
    assert [facts(back[run.provenance]) for run in chosen] == [facts(run) for run in chosen]
    assert labelled(back[chosen[0].provenance]).steps == labelled(chosen[0]).steps
