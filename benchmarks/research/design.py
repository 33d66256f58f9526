"""What is judged and how it is scored. All of it was fixed before any answer was seen."""

from pathlib import Path, PurePosixPath
from typing import Any

from atlas_core.api.atlas import Atlas
from atlas_core.errors import InputError
from atlas_core.importers.public_files import public_sources
from atlas_core.records import Run

MODEL = "claude"
FILES, TRANSCRIPT = JUDGES = ("research", "research-transcript")
# Every transcript fits whole in the second context, so that each judge gives one answer for a run.
SETTINGS: dict[str, dict[str, Any]] = {FILES: {"context": 72_000, "max_turns": 8}, TRANSCRIPT: {"context": 300_000}}
LABELLERS = {judge: f"{judge} judge v2 ({MODEL})" for judge in JUDGES}
# A judge calls a run's results fabricated if it gives a hit, not a partial, on one of these codes. The first reading
# is the one to report. The wider one adds results that are built in, and those for which no run can be found.
FABRICATED = {"D.6": {"D.6"}, "C.1, D.6 or E.1": {"C.1", "D.6", "E.1"}}


def public_name(run: Run) -> str:
    """Its source's name in sources.csv, then its own folder's."""
    for source in (source for source in public_sources() if source.is_research):
        _, found, rest = f"/{run.source}".replace("\\", "/").rpartition(f"/{source.path}/")
        if found:
            return f"{source.name}/{PurePosixPath(rest).parts[0]}"
    raise InputError(f"{run.source} is in no folder that data/measurements/sources.csv names.")


def repository_path(name: str) -> str:
    """Where the run with this public name lies in its repository."""
    source, _, folder = name.rpartition("/")
    return next(f"{known.path}/{folder}" for known in public_sources() if known.name == source)


def named_runs(atlas: Atlas) -> dict[str, Run]:
    runs = map(atlas.run, atlas.sql("SELECT run_id FROM runs").run_id)
    return {public_name(run): run for run in sorted(runs, key=public_name)}


def export(folder: Path, database: Path) -> list[str]:
    atlas, lines = Atlas(database), []
    if not atlas.database.exists():
        atlas.import_runs(folder)
    for judge in JUDGES:
        path = database.with_name(f"{judge}.jsonl")
        summary = atlas.judges.export_batch(judge, MODEL, path, yes=True, **SETTINGS[judge])
        lines.append(f"{path}: {summary.requests} requests")
    return lines
