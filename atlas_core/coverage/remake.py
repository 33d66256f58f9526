"""Writes the tables that ship under data/coverage."""

import json
from pathlib import Path
from typing import Any

from atlas_core.coverage.build import Build
from atlas_core.coverage.word_guess import WORDS_FILE, learn
from atlas_core.files.output import Output

SHIPPED_CORPUS = "onet"


def _json(content: Any, indent: int | None) -> str:
    return json.dumps(content, ensure_ascii=False, indent=indent) + "\n"


def write_shipped(built: Build, folder: Path) -> None:
    """Of O*NET's own text, only the representative tasks are kept."""
    tables = built.tables()
    if built.hierarchy:
        tables["task_points"] = tables["task_points"].drop(columns="task")
    corpus = f"corpora/{built.name}"
    files = {f"{corpus}/{name}.csv": table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
    files[f"{corpus}/about.json"] = _json(built.about(), 1)
    files[WORDS_FILE] = _json(learn(built.assignment.activities.dropna()), None)
    with Output() as output:
        for name, text in files.items():
            output.write_in(folder, name, text.encode())
