"""Commands that bring runs in and label them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlas_core
from atlas_core.cli import tables
from atlas_core.cli.console import (
    Command,
    ask,
    confirmed,
    db_option,
    encoding_option,
    layout_option,
    plugin_option,
    print_summary,
    progress_bar,
    request_options,
    score_option,
    warn,
    yes_option,
)
from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS
from atlas_core.text import counted, one_line

if TYPE_CHECKING:
    from atlas_core.ingest.summary import ImportSummary


def _worker_options(command: Command) -> Command:
    workers = click.option("--workers", type=click.IntRange(1), help="How many processes. Default: one for each core.")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster instead.")
    return workers(scheduler(command))


@click.command("import", params=list(tables.IMPORT_OPTIONS))
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--format", help="Only this format, such as inspect or table. Default: found by content.")
@click.option("--collection", help="The collection to put the runs in. Default: imported.")
@click.option("--model", help="The model, whatever the files say.")
@click.option("--agent", help="The harness or prompting strategy, whatever the files say.")
@click.option("--benchmark", help="The benchmark, whatever the files say.")
@click.option("--suite", help="The suite or domain, whatever the files say.")
@layout_option
@score_option
@click.option("--threshold", type=float, help="The lowest score that is a success. Default: 1.")
@click.option("--keep-secrets", is_flag=True, help="Store keys, tokens and passwords as they are. Default: masked.")
@click.option("--procedure", multiple=True, metavar="FILE", help="A procedure file to keep and use.")
@encoding_option
@plugin_option
@_worker_options
@yes_option
@db_option
def import_(paths: tuple[str, ...], plugin: tuple[str, ...], yes: bool, db: str | None, **options: Any) -> None:
    """Import and label runs from files, folders and archives."""
    atlas = atlas_core.Atlas(db, plugins=plugin or None)

    def run(yes: bool) -> "ImportSummary":
        with progress_bar("Importing") as progress:
            return atlas.import_runs(paths, progress=progress, yes=yes, **options)

    summary = confirmed(run, yes)
    print_summary(summary, atlas, db)
    if summary.is_empty and not summary.refused:
        warn("No file there holds runs in a known format. docs/formats.md describes each.")
    sys.exit(1 if summary.refused or summary.results_left_out or summary.is_empty else 0)


@click.command("undo-import")
@yes_option
@db_option
def undo_import(yes: bool, db: str | None) -> None:
    """Put back what was stored before the last import."""
    atlas = atlas_core.Atlas(db)
    atlas.database.check_writable()
    if last := atlas.last_import():
        ask(last.consequence, yes)
    click.echo(one_line(f"Undid the import of {atlas.undo_import(yes=True, shown=last).title}."))


@click.command()
@click.argument("name", required=False)
@click.option(
    "--mirror", metavar="URL", help="A server laid out as REPOSITORY/COMMIT/PATH. Default: ATLAS_MIRROR, else GitHub."
)
@plugin_option
@db_option
def fetch(name: str | None, mirror: str | None, plugin: tuple[str, ...], db: str | None) -> None:
    """Download the transcripts of the bundled runs: NAME is a source, a benchmark or `all`."""
    if name is None:
        from atlas_core.ingest.fetch import fetchable

        click.echo("\n".join(source.name for source in fetchable()))
        return
    atlas = atlas_core.Atlas(db, plugins=plugin or None)
    with progress_bar("Fetching") as progress:
        summary = atlas.fetch(name, mirror=mirror, progress=progress)
    if summary.files or summary.refused:
        print_summary(summary, atlas, db)
    else:
        click.echo("Those runs already have their transcripts.")
    sys.exit(1 if summary.refused else 0)


@click.command()
@click.option("--procedure", multiple=True, metavar="FILE", help="A procedure file to keep and use.")
@click.option("--forget-procedure", multiple=True, metavar="NAME", help="Stop using one of your procedures.")
@plugin_option
@request_options(RUN_FILTERS)
@_worker_options
@db_option
def label(procedure: tuple[str, ...], plugin: tuple[str, ...], db: str | None, **options: Any) -> None:
    """Apply today's rules, procedures and plugins to the stored runs."""
    from atlas_core.procedure import load_procedure

    atlas = atlas_core.Atlas(db, plugins=plugin or None)
    with progress_bar("Labelling") as progress:
        counts = atlas.label(procedure=procedure, progress=progress, **options)
    click.echo(f"Labelled {counted(counts['changed'] + counts['unchanged'], 'run')}: {counts['changed']:,} changed.")
    added = {load_procedure(Path(path)).name for path in procedure}
    for name in added - set(atlas.sql("SELECT DISTINCT procedure FROM runs").procedure):
        warn(f"No run got the procedure {name!r}. Check its `applies_to` against `atlas report outcomes`.")
    if missing := counts["without_transcript"]:
        warn(
            f"The rules could not read {counted(missing, 'run')} without a transcript. Bundled ones have this "
            "release's built-in labels; `atlas fetch` gets their transcripts."
        )


@click.command()
@click.argument("file", required=False)
@click.option("--hits", type=click.IntRange(0), default=5, help="How many hits to list for each clause. Default: 5.")
@request_options(RUN_FILTERS)
@db_option
def procedure(file: str | None, hits: int, db: str | None, **options: Any) -> None:
    """Try a procedure FILE on the stored runs, keeping nothing. Without one, print a draft from the tools seen."""
    atlas = atlas_core.Atlas(db)
    if file is None:
        click.echo(atlas.draft_procedure(**options), nl=False)
        warn(
            "Save and correct it, try it with `atlas procedure FILE`, then keep it with `atlas label --procedure FILE`."
        )
        return
    trial = atlas.try_procedure(file, **options)
    click.echo(f"Tried on {counted(trial.runs, 'run')}: {counted(len(trial.hits), 'hit')}.")
    if not trial.clauses.empty:
        table = trial.clauses.drop(columns="why_not_checked").rename(columns={"not_checked": "not checked"})
        click.echo(f"\n{table.to_markdown(index=False, tablefmt='simple')}\n")
    for line in trial.doubts:
        click.echo(one_line(line))
    for name, found in trial.hits.groupby("clause"):
        click.echo(f"\n{name}: {counted(len(found), 'hit')}" + (f", the first {hits}" if 0 < hits < len(found) else ""))
        for hit in found.head(hits).fillna({"step": 0}).itertuples():
            place = f"step {hit.step}" if hit.step else "the answer key"
            demanded = ", demanded by the key" if hit.step and hit.fault == "task" else ""
            run = f"task {hit.task_id} ({hit.outcome}, run {hit.run_id})"
            click.echo("  " + one_line(f"{run}, {place}{demanded}: {hit.evidence}")[:400])
    for line in trial.unconfirmed:
        warn(one_line(line))
    warn("Nothing was kept. `atlas label --procedure FILE` keeps it.")


@click.command()
@click.argument("file")
@db_option
def taxonomy(file: str, db: str | None) -> None:
    """Add a taxonomy of your own from a TOML file."""
    added = atlas_core.Atlas(db).add_taxonomy(file)
    click.echo(f"Stored {added.name}, with {counted(len(added.categories), 'category', 'categories')}.")


@click.command(hidden=True)
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("-o", "--output", metavar="FILE", help="Default: the bundled file under data/measurements.")
@click.option("--coding", is_flag=True, help="Measure the coding agents' archives, which are in the one folder PATH.")
@click.option("--tables", is_flag=True, help="Make the tables that a first start loads, from the bundled files.")
def measure(paths: tuple[str, ...], output: str | None, coding: bool, tables: bool) -> None:
    """Make the bundled measurements again from local copies of the public runs."""
    from atlas_core.ingest.bundled import MEASUREMENTS, measure_public_runs, remake_tables, write_measurements
    from atlas_core.ingest.coding_measurements import measure_coding_runs
    from atlas_core.paths import CODING_MEASUREMENTS
    from atlas_core.store.bundled_tables import FOLDER

    if tables == bool(paths):
        raise UsageError("Name the folders of the public runs, or else give --tables.")
    if tables:
        remake_tables(Path(output or FOLDER))
        click.echo(f"Saved the tables to {output or FOLDER}.")
        return
    if coding and paths[1:]:
        raise UsageError("With --coding, name only the folder that holds the archives.")
    runs = measure_coding_runs(Path(paths[0]).resolve()) if coding else measure_public_runs(paths)
    target = Path(output or (CODING_MEASUREMENTS if coding else MEASUREMENTS))
    write_measurements(runs, target)
    click.echo(f"Saved {counted(len(runs), 'run')} to {target} ({target.stat().st_size / 1e6:.1f} MB).")


COMMANDS: tuple[click.Command, ...] = (import_, undo_import, fetch, label, procedure, taxonomy, measure)
