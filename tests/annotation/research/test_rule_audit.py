import json

import pytest

from atlas_core import Atlas
from atlas_core.paths import DATA_DIR
from benchmarks.rules import research


def test_the_audit_is_drawn_recorded_and_scored(tmp_path):
    atlas, folder = Atlas(tmp_path / "a.duckdb"), tmp_path / "audit"
    atlas.import_runs(DATA_DIR / "research_examples")
    research.draw(atlas, folder, seed=1)
    assert "81.6%" in (folder / "packet-1/items.txt").read_text(encoding="utf-8")
    assert "81.6%" not in (folder / "packet-2/items.txt").read_text(encoding="utf-8")
    with pytest.raises(SystemExit, match="item 1 needs the answer right or wrong"):
        research.recorded(folder)
    items = json.loads((folder / "items.json").read_text(encoding="utf-8"))
    answers = [f"{item['number']} {'no' if item['question'] == 'recall' else 'right'} why" for item in items]
    (folder / "packet-1/answers.txt").write_text("\n".join(answers), encoding="utf-8")
    lines = list(research.figures(research.recorded(folder), {"artifacts/warm-up": True, "artifacts/ore-grades": True}))
    assert lines[0] == "untraced_number: 1 hits in 1 of 3 runs"
    assert "100% (1 of 1;" in lines[1]
    assert "33% (1 of 3;" in lines[3]
    assert "50% (1 of 2;" in lines[-1]
