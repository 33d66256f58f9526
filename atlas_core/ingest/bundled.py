"""The runs that a new database starts with: our measurements of the public runs, and the synthetic examples."""

import gzip
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.output import Output
from atlas_core.importers.atlas_jsonl import encode_lines
from atlas_core.importers.public_files import PublicSource, public_file, public_sources
from atlas_core.ingest.finding import Paths
from atlas_core.ingest.pipeline import read_runs
from atlas_core.ingest.workspace import Workspace, add_built_in_names, in_batches
from atlas_core.labellers import LABELLERS, RULES_LABELLER, labelled
from atlas_core.paths import CODING_MEASUREMENTS, DATA_DIR, data_table
from atlas_core.records import BUILT_IN_LABELLERS, Check, Label, Labeller, ResearchFacts, Run, Task
from atlas_core.store import bundled_tables, library_listings
from atlas_core.store.failure_modes import failed_without_fault, fill_diagnoses
from atlas_core.store.identity import provenance
from atlas_core.store.judged_runs import add_judged_runs, read_judged_runs
from atlas_core.store.merging import DERIVED
from atlas_core.store.run_rows import load_runs
from atlas_core.store.schema import create_schema
from atlas_core.store.table_runs import replace_runs
from atlas_core.store.writer import RunBatch, write_batches
from atlas_core.taxonomy import DEFAULT_TAXONOMY, built_in_taxonomies

MEASUREMENTS = DATA_DIR / "measurements" / "public_runs.jsonl.gz"
# What model judges said of some of those runs, and of a few more that are bundled only for that.
JUDGED_LABELS = DATA_DIR / "measurements" / "judged_labels.json.gz"
JUDGED_RUNS = DATA_DIR / "measurements" / "judged_runs.jsonl.gz"
RESEARCH_RUNS = DATA_DIR / "measurements" / "research_runs.jsonl.gz"
RESEARCH_LABELS = DATA_DIR / "measurements" / "research_labels.json.gz"
PUBLIC_COLLECTION = "public-runs"
_POC = "A rule of Effloow's proof of concept, as published: its `{}` column."
_POC_LABELLERS = {
    "blind_error": Labeller("poc-blind", "paper", aware=False, description=_POC.format("blind")),
    "aware_error": Labeller("poc-aware", "paper", description=_POC.format("aware")),
}


def _with_published_labels(example: Run) -> Run:
    rows = [row for row in data_table("published/poc_steps.csv") if row["trajectory"] == example.task_id]
    codes = built_in_taxonomies()[DEFAULT_TAXONOMY].codes
    labels = [
        Label(
            labeller.name,
            DEFAULT_TAXONOMY,
            row[column],
            explanation="As the proof of concept printed it.",
            message=step.message,
            call=step.call,
            step=step.number,
        )
        for column, labeller in _POC_LABELLERS.items()
        for row, step in zip(rows, example.steps, strict=True)
        if row[column]
    ]
    checks = [Check(labeller.name, DEFAULT_TAXONOMY, codes) for labeller in _POC_LABELLERS.values()]
    return replace(
        example, source="data/examples", labels=(*example.labels, *labels), checks=(*example.checks, *checks)
    )


def import_bundled(connection: Connection) -> None:
    """Reads them through the pipeline into empty tables. A first start loads what `remake_tables` saved of this."""
    add_built_in_names(connection)
    examples = [_with_published_labels(labelled(run)) for run in read_runs([DATA_DIR / "examples"])]
    batch = RunBatch([*read_runs([MEASUREMENTS]), *examples], labellers=[*LABELLERS, *_POC_LABELLERS.values()])
    _write(connection, batch, MEASUREMENTS)
    _add_coding(connection)
    add_judged(connection)
    _add_research(connection)


def remake_tables(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        create_schema(connection)
        import_bundled(connection)
        bundled_tables.save_tables(connection, folder)


def _record_of(run: Run) -> tuple[str, str]:
    return provenance(run).base_id, provenance(run).fingerprint


def _measured() -> dict[tuple[str, str], Run]:
    return {
        _record_of(run): run
        for run in (*read_runs([MEASUREMENTS, CODING_MEASUREMENTS, JUDGED_RUNS]), *_research_runs())
    }


def _as_measured(run: Run, measured: Run | None) -> Run:
    if not measured or run.messages or (measured.outcome, len(measured.steps)) != (run.outcome, len(run.steps)):
        return run
    labels = (*(x for x in run.labels if x.labeller not in BUILT_IN_LABELLERS), *measured.labels)
    checks = (*(x for x in run.checks if x.labeller not in BUILT_IN_LABELLERS), *measured.checks)
    derived = {name: getattr(measured, name) for name in DERIVED}
    return replace(run, labels=labels, checks=checks, **derived)


def relabel_bundled(workspace: Workspace, selected: Collection[int]) -> None:
    """Bundled runs have no text to apply the rules to, so they take the labels of this release's measurements."""
    with workspace.ready().read() as connection:
        outdated = [key for key in library_listings.bundled_by_older(connection, RULES_LABELLER) if key in selected]
    measured = _measured() if outdated else {}
    for keys in in_batches(outdated):
        with workspace.ready().write() as connection:
            runs = load_runs(connection, keys)
            replace_runs(connection, {key: _as_measured(r, measured.get(_record_of(r))) for key, r in runs.items()})


def update_bundled(connection: Connection) -> None:
    """After an upgrade: gives a database that holds the bundled runs what this release bundles beyond them."""
    if not library_listings.is_bundled(connection, PUBLIC_COLLECTION):
        return
    bundled = {record: replace(run, fault=None) for record, run in _measured().items()}
    failed = {row["run_key"]: (row["base_id"], row["fingerprint"]) for row in failed_without_fault(connection)}
    # A fault rests on the labels that the database holds, so it is left to `add_diagnoses`.
    fill_diagnoses(connection, {key: bundled[record] for key, record in failed.items() if record in bundled})
    _add_coding(connection)
    add_judged(connection)
    _add_research(connection)


def _research_runs() -> list[Run]:
    return list(read_runs([RESEARCH_RUNS])) if RESEARCH_RUNS.exists() else []


def _add_research(connection: Connection) -> None:
    """A run that the database holds already gains only the judges' labels."""
    if runs := _research_runs():
        stored = library_listings.fingerprints(connection)
        _write(connection, RunBatch([run for run in runs if provenance(run).fingerprint not in stored]), RESEARCH_RUNS)
        add_judged_runs(connection, read_judged_runs(RESEARCH_LABELS))


def _add_coding(connection: Connection) -> None:
    """A source of which the database holds any run is left out: under the user's names, it would count twice."""
    runs, stored = list(read_runs([CODING_MEASUREMENTS])), library_listings.fingerprints(connection)
    present = {run.source for run in runs if provenance(run).fingerprint in stored}
    _write(connection, RunBatch([run for run in runs if run.source not in present]), CODING_MEASUREMENTS)


def add_judged(connection: Connection) -> None:
    """Adds the judges' labels to a database that holds the bundled runs. Any other is left as it is."""
    if not library_listings.is_bundled(connection, PUBLIC_COLLECTION):
        return
    stored = library_listings.fingerprints(connection)
    extra = {provenance(run).fingerprint: labelled(run) for run in read_runs([JUDGED_RUNS])}
    _write(connection, RunBatch([run for fingerprint, run in extra.items() if fingerprint not in stored]), JUDGED_RUNS)
    add_judged_runs(connection, read_judged_runs(JUDGED_LABELS))


def _write(connection: Connection, batch: RunBatch, file: Path) -> None:
    (result,) = write_batches(connection, [batch], {}, bundled=True)
    if result.refusal:
        raise InputError(f"{file}: {result.refusal}.")


def _place_in_public_source(run: Run) -> tuple[PublicSource, str] | None:
    """Its source and, in a folder of one-run files, its file there."""
    if source := public_file(provenance(run).file_digest):
        return source, source.name
    for source in public_sources():
        _, found, member = run.source.replace("\\", "/").rpartition(f"{source.path}/")
        if found and not (source.file_digest or source.is_coding or source.is_research):
            return source, f"{source.name}/{member}"
    return None


def without_text(run: Run, source: str) -> Run:
    return replace(
        run,
        source=source,
        collections=(PUBLIC_COLLECTION,),
        details={},
        attack_succeeded=None,
        grading=None,
        evidence=None,
        task=Task(),
        policy="",
        messages=(),
        research=run.research and ResearchFacts(),
        labels=tuple(replace(label, evidence="") for label in run.labels),
    )


def measure_public_runs(paths: Paths) -> list[Run]:
    """Labels the public runs found under these paths, and removes the text of their transcripts."""
    measured = []
    for run in read_runs(paths):
        place = _place_in_public_source(run)
        if place and not place[0].left_out_because:
            measured.append(without_text(labelled(run), place[1]))
    found = {run.source for run in measured}
    for source in public_sources():
        expected = not (source.left_out_because or source.is_coding or source.is_research)
        if expected and not any(f"{name}/".startswith(f"{source.name}/") for name in found):
            raise InputError(f"{source.name} is not under these paths. data/measurements/sources.csv says where it is.")
    return sorted(measured, key=lambda run: run.source)


def write_measurements(runs: Iterable[Run], path: Path) -> None:
    with Output() as output:
        output.write(path, gzip.compress(b"".join(encode_lines(runs)), mtime=0))
