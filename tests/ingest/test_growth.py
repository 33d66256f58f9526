"""The work for each record does not grow with the number of records. Calls are counted, since times vary."""

from unittest.mock import patch

import pytest

from atlas_core import Atlas
from atlas_core.importers.general.snapshots import Conversation
from atlas_core.ingest.pipeline import read_runs
from atlas_core.ingest.tables import matching, unstored
from benchmarks.growth import growing


def counting(holder, name):
    return patch.object(holder, name, autospec=True, side_effect=getattr(holder, name))


@pytest.mark.parametrize("write", [growing.alike_conversations, growing.conversations_with_images])
def test_conversations_that_open_alike_are_not_all_compared(tmp_path, write):
    write(tmp_path, 100)
    with counting(Conversation, "showed_the_same") as compared:
        assert len(list(read_runs([tmp_path]))) == 100
    assert compared.call_count <= 100


def test_small_tables_are_written_together_and_rows_meet_only_their_own_models(atlas, tmp_path):
    (folder := tmp_path / "tables").mkdir()
    growing.small_tables(folder, 8)
    with counting(unstored, "write_batches") as writes:
        assert atlas.import_runs(folder, workers=1).added == 8 * 33
    assert writes.call_count == 1
    growing.one_table(tmp_path, 8)
    with counting(matching, "_agreement") as compared:
        assert atlas.import_runs(tmp_path / "results.csv").changes == {"unchanged": 8 * 33}
    assert compared.call_count < 3 * 8 * 33


@pytest.mark.slow
def test_tables_give_together_what_they_give_one_by_one(tmp_path):
    tables = [
        "model,task_id,success\na,1,1\na,2,\n",
        "model,task_id,success\nb,1,0\nb,2,1\n",
        "model,task_id,success\nA,01,1\nA,2,0\n",  # the first, respelt and completed
        "model,task_id,trial,success\nb,1,2,1\n",
        "model,task_id,trial,success\nb,1,2,0\n",  # contradicts the one before
        "task_id,success\n8,1\n9,0\n",
        "task_id,success\n8,0\n9,0\n",
        "task_id,success\n8,0\n9,0\n",  # a copy
        "model,task_id,success\nc,1,maybe\n",
        "model,task_id,labeller,code\nb,2,ann,planning\n",
    ]
    (folder := tmp_path / "tables").mkdir()
    for n, text in enumerate(tables):
        (folder / f"{n}.csv").write_text(text)
    together, apart = Atlas(tmp_path / "together.duckdb"), Atlas(tmp_path / "apart.duckdb")
    summary = together.import_runs(folder, workers=1)
    singly = [apart.import_runs(file) for file in sorted(folder.iterdir())]
    assert list(together.runs()) == list(apart.runs())
    assert sorted(summary.refused) == [refusal for each in singly for refusal in each.refused]
    assert len(summary.refused) == 2
