"""Where the dashboard, its data and the default database live, and how to show a path to other people."""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = (_PACKAGE.parent / "pyproject.toml").is_file() and not (_PACKAGE / "app").is_dir()
APP_DIR = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "app"
DATA_DIR = APP_DIR / "data"
CODING_MEASUREMENTS = DATA_DIR / "measurements" / "coding_runs.jsonl.gz"
_ELSEWHERE = re.compile(r"[/\\~]|\.\.[/\\]|[A-Za-z]:[/\\]|file:")
TRIAL_IN_NAME = re.compile(r"(?<![a-z])(seed|trial|rep(?:eat|licate)?|attempt)[-_= ]?(\d+)(?![a-z\d])", re.I)
# Backslashes are doubled in JSON, and Claude Code names a project's folder `-home-alice-project`.
_ANY_HOME = (
    r"""(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])?(?:/|\\{1,8}/?)Users[/\\]{1,8}(?:[\w.-]+ [\w.-]+(?=[/\\])|[\w.@-]*\w)"""
    r"|(?:/(?:var|usr|export|nfs|mnt|data))?\\?/home\d?\\?/[\w.@-]*\w|(?<=/)-(?:home|Users)-[^\W_]+"
)


def path_list(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """One path or several, as a list."""
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def portable_path(path: str) -> str:
    """A path that says nothing of this machine: only the file's name, unless it lies below the working folder.

    Of a folder such as `lab_seed2` the seed stays, since nothing else may tell the file from another seed's.
    """
    *folders, name = re.split(r"[/\\]", path.rstrip("/\\"))
    trials = [found[0] for found in TRIAL_IN_NAME.finditer("/".join(folders))]
    return "/".join([*trials, name]) if _ELSEWHERE.match(path) else path


def without_home(text: str) -> str:
    """The text with `~` for anyone's home folder, and for this user's wherever it is."""
    own = os.path.expanduser("~")
    own_home = rf"{re.escape(own)}(?![\w-])|" if len(own) > 1 else ""
    return re.sub(rf"(?:(?<![\w.-])|(?<=\\[nrt])|(?<=-[IL]))(?:{own_home}{_ANY_HOME})", "~", text)


def data_table(name: str) -> list[dict[str, Any]]:
    """A CSV file under data/, with None for an empty cell."""
    with (DATA_DIR / name).open(encoding="utf-8", newline="") as table:
        return [{column: cell or None for column, cell in row.items()} for row in csv.DictReader(table)]


def default_database() -> Path:
    """`ATLAS_DB`, else `data/atlas.duckdb` in a checkout, else the user's data folder."""
    if chosen := os.environ.get("ATLAS_DB"):
        return Path(chosen)
    if IN_CHECKOUT:
        return DATA_DIR / "atlas.duckdb"
    from platformdirs import user_data_path

    return user_data_path("agent-atlas", appauthor=False) / "atlas.duckdb"
