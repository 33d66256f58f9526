"""Files past a limit, and workbooks whose cells lie far apart."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import pytest

from atlas_core.errors import InputError
from atlas_core.files import json_parts, limits
from atlas_core.files.pdf import pdf_text
from atlas_core.files.tables import read_grids
from atlas_core.files.toml_file import load_toml
from atlas_core.ingest import finding
from benchmarks.growth.measuring import capped_import, is_clear
from benchmarks.growth.too_large import TOO_LARGE, large_pdf, write_workbook
from tests.logs import tau

CASES = {case.name: case for case in TOO_LARGE}
CLEAN = {2: ["m", "a", "1"], 3: ["m", "b", "0"]}


def rows_of(raw):
    (grid,) = read_grids("results.xlsx", raw, lambda cells: "task_id" in cells)
    return {line: list(row) for line, row in grid.rows().iterrows()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    "name", ["long-line.jsonl", "whole.json", "bomb.json.gz", "large.xlsx", "corner.xlsx", "text.parquet"]
)
def test_under_a_cap_on_memory(tmp_path, name):
    CASES[name].write(tmp_path / name)
    found = capped_import(Path(__file__).parents[2], tmp_path / name)
    assert is_clear(found, name, CASES[name].says), found.output


@pytest.mark.parametrize("name", ["one-line.jsonl", "deep.zip", "shared.xlsx", "stray.ods"])
def test_what_is_refused_before_it_is_read(atlas, tmp_path, name):
    CASES[name].write(tmp_path / name)
    ((_, cause),) = atlas.import_runs(tmp_path / name, workers=1).refused
    assert CASES[name].says in cause


@pytest.mark.parametrize(("lines", "place"), [(True, "line 21"), (False, "record 2[01]")])
def test_the_runs_before_too_long_a_record_are_stored(atlas, tmp_path, monkeypatch, lines, place):
    monkeypatch.setattr(finding, "WHOLE_BYTES", 6000)
    monkeypatch.setattr(json_parts, "PART_BYTES", 2500)
    monkeypatch.setattr(json_parts, "MAX_RECORD_BYTES", 20_000)
    runs = [*map(tau, range(20)), tau(20, padding="x" * 30_000), tau(21)]
    (log := tmp_path / "m-airline.json").write_text("\n".join(map(json.dumps, runs)) if lines else json.dumps(runs))
    summary = atlas.import_runs(log, workers=1)
    ((_, cause),) = summary.refused
    assert re.match(f"{place} is over", cause) and "other parts are stored" in cause
    assert summary.added == 20


@pytest.mark.parametrize("place", ["E9", "XFD2", "XFD5000", "XFD1048576"])
def test_a_stray_cell_beside_the_table_changes_nothing(tmp_path, place):
    write_workbook(tmp_path / "r.xlsx", **{place: "x"})
    assert rows_of((tmp_path / "r.xlsx").read_bytes()) == CLEAN


def test_a_far_cell_under_the_table_keeps_its_line(tmp_path):
    write_workbook(tmp_path / "r.xlsx", B1048576="c", XFD7="x")
    assert rows_of((tmp_path / "r.xlsx").read_bytes()) == CLEAN | {1048576: ["", "c", ""]}


def test_cells_that_do_not_state_their_place_are_never_moved(tmp_path):
    write_workbook(tmp_path / "r.xlsx", XFD5000="x")
    with zipfile.ZipFile(tmp_path / "r.xlsx") as old, zipfile.ZipFile(raw := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' r="B2"', b""))
    with pytest.raises(InputError, match="the cell XFD5000"):
        rows_of(raw.getvalue())


def test_too_many_cells(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="line 4 takes it over 5 cells"):
        rows_of(b"task_id,success\na,1\nb,1\nc,1\n")


def test_a_pdf_with_too_much_drawing():
    with pytest.raises(InputError, match="page 1 takes its text and drawings over 32 MB"):
        pdf_text(large_pdf())


def test_toml_nested_too_deeply(tmp_path):
    (tmp_path / "p.toml").write_text("a = " + "[" * 10_000)
    with pytest.raises(InputError, match="nested too deeply"):
        load_toml(tmp_path / "p.toml", dict, "tables")
