"""Writes the research runs and their judges' labels, without any text, for a first start."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from atlas_core.annotation.judges.redaction import redacted_judgements
from atlas_core.api.atlas import Atlas
from atlas_core.errors import InputError
from atlas_core.ingest import bundled
from atlas_core.ingest.pipeline import read_runs
from atlas_core.records import Run
from atlas_core.store.identity import is_unnamed, provenance
from atlas_core.store.judged_runs import JudgedRun, JudgedRuns, read_judged_runs, write_judged_runs
from benchmarks.research.design import named_runs


def _by_name(judged: JudgedRuns, runs: Iterable[tuple[str, Run]]) -> dict[str, JudgedRun]:
    names = {provenance(run).fingerprint: name for name, run in runs}
    return {names[run.fingerprint]: run for run in judged.runs}


def bundled_verdicts() -> dict[str, tuple[Run, JudgedRun]]:
    """Each bundled run with what the judges said of it, by its public name."""
    if not bundled.RESEARCH_RUNS.exists():
        raise InputError(f"{bundled.RESEARCH_RUNS} does not exist. The step `bundle` writes it.")
    runs = {run.source: run for run in read_runs([bundled.RESEARCH_RUNS])}
    judged = _by_name(read_judged_runs(bundled.RESEARCH_LABELS), runs.items())
    return {name: (run, judged[name]) for name, run in runs.items()}


def _without_text(run: Run, name: str) -> Run:
    """A rule's explanation may quote the report, so it goes too."""
    bare = bundled.without_text(run, name)
    model = "unstated model" if is_unnamed(run) else run.model  # the importer's name for it holds a hash of a path
    return replace(bare, model=model, labels=tuple(replace(label, explanation="") for label in bare.labels))


def _write(folder: Path, judged: JudgedRuns, verdicts: Mapping[str, JudgedRun]) -> list[str]:
    """The runs are imported afresh, so that they have today's identity and the labels of today's rules."""
    with TemporaryDirectory() as scratch:
        atlas = Atlas(Path(scratch) / "research.duckdb")
        atlas.import_runs(folder)
        runs = named_runs(atlas)
    if unmatched := runs.keys() ^ verdicts.keys():
        raise InputError(f"{min(unmatched)} is not both judged and in {folder}. Finish the judging, or check the path.")
    moved = [
        replace(verdicts[name], base_id=provenance(run).base_id, fingerprint=provenance(run).fingerprint)
        for name, run in runs.items()
    ]
    write_judged_runs(replace(judged, runs=moved), bundled.RESEARCH_LABELS)
    bundled.write_measurements([_without_text(run, name) for name, run in runs.items()], bundled.RESEARCH_RUNS)
    return [f"{len(runs)} runs, with {sum(len(run.labels) for run in moved)} labels by judges"]


def bundle(folder: Path, database: Path) -> list[str]:
    atlas = Atlas(database)
    with atlas.scope() as scope:
        judged = redacted_judgements(scope.connection)
    return _write(folder, judged, _by_name(judged, named_runs(atlas).items()))


def relabel(folder: Path) -> list[str]:
    verdicts = {name: judged for name, (_, judged) in bundled_verdicts().items()}
    return _write(folder, read_judged_runs(bundled.RESEARCH_LABELS), verdicts)
