"""Writes the tables that ship under data/coverage."""

import json
from pathlib import Path
from typing import Any

from atlas_core.coverage.build import Build
from atlas_core.coverage.word_guess import WORDS_FILE, learn
from atlas_core.errors import InputError

SHIPPED_CORPUS = "onet"


def _json(content: Any, indent: int | None) -> str:
    return json.dumps(content, ensure_ascii=False, indent=indent) + "\n"


def write_shipped(built: Build, folder: Path) -> None:
    """Of O*NET's own text, only the representative tasks are kept."""
    tables = built.tables()
    if built.hierarchy:
        tables["task_points"] = tables["task_points"].drop(columns="task")
    corpus = folder / "corpora" / built.name
    files = {corpus / f"{name}.csv": table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
    files[corpus / "about.json"] = _json(built.about(), 1)
    files[folder / WORDS_FILE] = _json(learn(built.assignment.activities.dropna()), None)
    try:
        corpus.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Name another with -o.") from None
