"""A table in an archive that is not compressed, where its header shows through."""

import tarfile
import zipfile

import pytest

TABLE = "benchmark,model,task_id,success\nb,m,1,1\nb,m,2,0\nb,m,3,1\n"


def zipped(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED) as archive:
        for name in names:
            archive.writestr(name, TABLE)
    return path


@pytest.mark.parametrize("name", ["results.zip", "results.tar", "zipped.csv"])
def test_it_is_previewed_and_uploaded_as_its_table(empty_atlas, tmp_path, name):
    if name.endswith(".tar"):
        (tmp_path / "results.csv").write_text(TABLE)
        with tarfile.open(tmp_path / name, "w") as archive:
            archive.add(tmp_path / "results.csv", "results.csv")
    else:
        zipped(tmp_path / name, "results.csv", "__MACOSX/._results.csv")
    upload = [(name, (tmp_path / name).read_bytes())]
    assert empty_atlas.library.table_uploads(upload) == [name.endswith(".csv")]
    assert len(empty_atlas.tables.preview(tmp_path / name).changes.new) == 3
    assert empty_atlas.import_uploads(upload).refused == []
    assert [run.outcome for run in empty_atlas.runs()] == ["success", "failure", "success"]


def test_a_preview_of_several_tables_says_to_name_one(empty_atlas, tmp_path):
    refusal = empty_atlas.tables.preview(zipped(tmp_path / "two.zip", "a.csv", "b.csv")).refusal
    assert refusal == "it is an archive of 2 files. Unpack it, and name one table"
