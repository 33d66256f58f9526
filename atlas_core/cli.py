"""The `atlas` command, a thin layer over Atlas. Exit status: 0 done, 1 some input refused, 2 wrong call."""

import io
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import atlas_core
from atlas_core.console import (
    Command,
    db_option,
    format_option,
    print_summary,
    progress_bar,
    request_options,
    warn,
)
from atlas_core.coverage.commands import coverage
from atlas_core.errors import AtlasError, UsageError
from atlas_core.judges import commands as judges
from atlas_core.judges.research import commands as research
from atlas_core.library import commands as library
from atlas_core.paths import default_database
from atlas_core.publishing import commands as publishing
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.review import commands as review
from atlas_core.search import commands as search
from atlas_core.tables import commands as tables
from atlas_core.text import counted

_PAGE_INCHES = 10
_FIGURE_ONLY = ("rename", "title", "width")
_ALL_OPTIONS = [option.name for option in fields(Request)]
_output_option = click.option("-o", "--output", metavar="FILE", help="Save it: .csv, .parquet, .json, .md or .tex.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AtlasError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, UsageError) else 1)


def _worker_options(command: Command) -> Command:
    workers = click.option("--workers", type=click.IntRange(1), help="How many processes. Default: one for each core.")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster instead.")
    return workers(scheduler(command))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="agent-atlas")
def main() -> None:
    """See how LLM agents fail, behind the accuracy number."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected table must not depend on the locale


for _command in (
    coverage,
    *judges.COMMANDS,
    *research.COMMANDS,
    *review.COMMANDS,
    *tables.COMMANDS,
    *library.COMMANDS,
    *search.COMMANDS,
    *publishing.COMMANDS,
):
    main.add_command(_command)


@main.command("import", params=list(tables.IMPORT_OPTIONS))
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--format", help="Only this format, such as inspect. Default: found by content.")
@click.option("--collection", help="The collection to put the runs in. Default: imported.")
@click.option("--model", help="The model, whatever the files say.")
@click.option("--agent", help="The harness or prompting strategy, whatever the files say.")
@click.option("--benchmark", help="The benchmark, whatever the files say.")
@click.option("--suite", help="The suite or domain, whatever the files say.")
@click.option("--threshold", type=float, help="The lowest score that is a success. Default: 1.")
@click.option("--procedure", multiple=True, metavar="FILE", help="A procedure file to keep and use.")
@_worker_options
@db_option
def import_(paths: tuple[str, ...], procedure: tuple[str, ...], db: str | None, **options: Any) -> None:
    """Import and label runs from files, folders and archives."""
    from atlas_core.workers import collect_garbage_seldom

    collect_garbage_seldom()
    atlas = atlas_core.Atlas(db)
    for path in procedure:
        atlas.add_procedure(path, bundled=False)
    with progress_bar("Importing") as progress:
        summary = atlas.import_runs(paths, progress=progress, **options)
    print_summary(summary, atlas.path, db)
    if not (summary.files or summary.refused):
        warn("No file there holds runs in a known format. docs/formats.md describes each.")
    sys.exit(1 if summary.refused or not summary.files else 0)


@main.command()
@click.argument("name", required=False)
@click.option(
    "--mirror", metavar="URL", help="A server laid out as REPOSITORY/COMMIT/PATH. Default: ATLAS_MIRROR, else GitHub."
)
@db_option
def fetch(name: str | None, mirror: str | None, db: str | None) -> None:
    """Download the transcripts of the bundled runs: NAME is a source, a benchmark or `all`."""
    if name is None:
        from atlas_core.fetch import fetchable

        click.echo("\n".join(source.name for source in fetchable()))
        return
    atlas = atlas_core.Atlas(db)
    with progress_bar("Fetching") as progress:
        summary = atlas.fetch(name, mirror=mirror, progress=progress)
    if summary.files or summary.refused:
        print_summary(summary, atlas.path, db)
    else:
        click.echo("Those runs already have their transcripts.")
    sys.exit(1 if summary.refused else 0)


@main.command()
@click.argument("name", required=False)
@format_option("table", "csv", "json", "markdown", "latex", "parquet")
@_output_option
@request_options([name for name in _ALL_OPTIONS if name not in _FIGURE_ONLY])
@click.option("--fail-on-regression", is_flag=True, help="For compare: exit with 3 if the candidate is clearly worse.")
@db_option
def report(
    name: str | None, format_name: str, output: str | None, fail_on_regression: bool, db: str | None, **options: Any
) -> None:
    """Print a report. With no NAME, list them."""
    if name is None:
        from atlas_core.reports import REPORTS

        click.echo("\n".join(f"{known.name:22} {known.summary}" for known in REPORTS.values()))
        return
    atlas = atlas_core.Atlas(db)
    result = atlas.result(name, Request.of(**options))
    tables.put_table(atlas, result.data, format_name, output)
    for note in (
        ["Nothing matches. `atlas report outcomes` lists what is stored."] if result.data.empty else result.notes
    ):
        warn(note)
    if fail_on_regression and result.regressions:
        for regression in result.regressions:
            warn(f"Regression: {regression}")
        sys.exit(3)


@main.command()
@click.argument("name")
@click.option("-o", "--output", metavar="FILE", help="Ending in .pdf, .svg or .png.")
@click.option("--save", metavar="AS", help="Keep it under this name, for `atlas figures` to make again.")
@request_options(_ALL_OPTIONS)
@db_option
def figure(name: str, output: str | None, save: str | None, db: str | None, **options: Any) -> None:
    """Save a report's figure, and print its caption."""
    atlas = atlas_core.Atlas(db)
    if output is None and save is None:
        raise UsageError("Name a file with -o, or a name to keep the figure under with --save.")
    if save is not None:
        atlas.publishing.save(save, name, **options)
        warn(f"Kept as {save}. `atlas figures -o DIR` makes all saved figures again.")
    if output is None:
        return
    saved = atlas.save_figure(name, output, **options)
    advice = " It is taller than a page: choose one slice with --benchmark and --suite, or fewer with --system."
    warn(f"Saved {output}.{advice * (saved.height_inches > _PAGE_INCHES)}")
    click.echo(saved.caption)


@main.command()
@click.argument("query")
@format_option("table", "csv", "json", "parquet")
@_output_option
@db_option
def sql(query: str, format_name: str, output: str | None, db: str | None) -> None:
    """Query the views runs, steps, messages, labels, checks and coverage_tiers."""
    atlas = atlas_core.Atlas(db)
    tables.put_table(atlas, atlas.sql(query), format_name, output)


@main.command()
@click.option("-o", "--output", metavar="FILE", help="Ending in .jsonl or .jsonl.gz. Default: standard output.")
@click.option("--format", type=click.Choice(["atlas", "atif"]), default="atlas", help="atif needs a folder as -o.")
@request_options(RUN_FILTERS)
@db_option
def export(output: str | None, format: str, db: str | None, **options: Any) -> None:
    """Write runs, with their transcripts and labels, as JSON Lines, or their transcripts as ATIF."""
    atlas = atlas_core.Atlas(db)
    if format == "atif":
        if output in (None, "-"):
            raise UsageError("ATIF has a folder for each run. Name where they go with -o DIR.")
        warn(f"Saved {counted(atlas.export_atif(str(output), **options), 'run')} with a transcript to {output}")
    elif output in (None, "-"):
        sys.stdout.buffer.writelines(atlas.export_lines(**options))
    else:
        warn(f"Saved {counted(atlas.export(str(output), **options), 'run')} to {output}")


@main.command()
@click.option("--procedure", multiple=True, metavar="FILE", help="A procedure file to keep and use.")
@click.option("--forget-procedure", multiple=True, metavar="NAME", help="Stop using one of your procedures.")
@request_options(RUN_FILTERS)
@_worker_options
@db_option
def label(procedure: tuple[str, ...], forget_procedure: tuple[str, ...], db: str | None, **options: Any) -> None:
    """Apply today's rules and procedures to the stored runs."""
    atlas = atlas_core.Atlas(db)
    for name in forget_procedure:
        atlas.remove_procedure(name)
    added = [atlas.add_procedure(path).name for path in procedure]
    with progress_bar("Labelling") as progress:
        counts = atlas.label(progress=progress, **options)
    click.echo(f"Labelled {counted(counts['changed'] + counts['unchanged'], 'run')}: {counts['changed']:,} changed.")
    for name in set(added) - set(atlas.sql("SELECT DISTINCT procedure FROM runs").procedure):
        warn(f"No run got the procedure {name!r}. Check its `applies_to` against `atlas report outcomes`.")
    if missing := counts["without_transcript"]:
        warn(
            f"{counted(missing, 'run')} without a transcript kept their labels; `atlas fetch` brings the bundled ones'."
        )


@main.command()
@request_options(RUN_FILTERS)
@db_option
def procedure(db: str | None, **options: Any) -> None:
    """Print a draft procedure file, from the tools that the selected runs call."""
    click.echo(atlas_core.Atlas(db).draft_procedure(**options), nl=False)
    warn("Save and correct it, then apply it with `atlas label --procedure FILE`.")


@main.command()
@click.argument("file")
@db_option
def taxonomy(file: str, db: str | None) -> None:
    """Add a taxonomy of your own from a TOML file."""
    added = atlas_core.Atlas(db).add_taxonomy(file)
    click.echo(f"Stored {added.name}, with {counted(len(added.categories), 'category', 'categories')}.")


@main.command()
@click.argument("benchmark")
@click.argument("suite")
@click.argument("task_ids", nargs=-1, required=True, metavar="TASK...")
@click.option("--reason", default="", help="Why; shown in `atlas report flawed`.")
@click.option("--undo", is_flag=True, help="Count the tasks again.")
@db_option
def flawed(benchmark: str, suite: str, task_ids: tuple[str, ...], reason: str, undo: bool, db: str | None) -> None:
    """Mark tasks as flawed, which leaves them out of every report."""
    atlas = atlas_core.Atlas(db)
    for task_id in task_ids:
        if undo:
            atlas.unmark_flawed(benchmark, suite, task_id)
        else:
            atlas.mark_flawed(benchmark, suite, task_id, reason)
        click.echo(f"Task {task_id} of {benchmark} {suite} {'counts again' if undo else 'is left out'}.")


@main.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-o", "--output", metavar="FILE", help="Default: the bundled file under data/measurements.")
def measure(paths: tuple[str, ...], output: str | None) -> None:
    """Make the bundled measurements again from local copies of the public runs."""
    from atlas_core.bundled import MEASUREMENTS, measure_public_runs, write_measurements

    runs, target = measure_public_runs(paths), Path(output or MEASUREMENTS)
    write_measurements(runs, target)
    click.echo(f"Saved {counted(len(runs), 'run')} to {target} ({target.stat().st_size / 1e6:.1f} MB).")


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--browser/--no-browser", default=True, help="Whether to open a browser.")
@click.option("--read-only", is_flag=True, help="No upload, edit, download from outside or judge call.")
@click.option(
    "--serve-as", multiple=True, metavar="HOST", help="With --read-only: let other machines reach it by this name."
)
@db_option
def dashboard(port: int | None, browser: bool, read_only: bool, serve_as: tuple[str, ...], db: str | None) -> None:
    """Start the dashboard, by default on localhost only."""
    from atlas_core.launch import run_dashboard

    run_dashboard(Path(db).expanduser() if db else default_database(), port, browser, read_only, serve_as)
