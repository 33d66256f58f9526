"""Commands that print or save what is stored."""

import sys
from typing import Any

import click

import atlas_core
from atlas_core.cli.console import confirmed, db_option, format_option, put_table, request_options, warn, yes_option
from atlas_core.errors import UsageError
from atlas_core.request import OPTION_NAMES, RUN_FILTERS
from atlas_core.text import counted

_PAGE_INCHES = 10
_output_option = click.option("-o", "--output", metavar="FILE", help="Save it: .csv, .parquet, .json, .md or .tex.")


@click.command()
@click.argument("name", required=False)
@format_option("table", "csv", "json", "markdown", "latex", "parquet")
@_output_option
@request_options([name for name in OPTION_NAMES if name not in ("title", "width")])
@click.option("--fail-on-regression", is_flag=True, help="For compare: exit with 3 if the candidate is clearly worse.")
@yes_option
@db_option
def report(
    name: str | None,
    format_name: str,
    output: str | None,
    fail_on_regression: bool,
    yes: bool,
    db: str | None,
    **options: Any,
) -> None:
    """Print a report. With no NAME, list them. Each report takes only the options that it uses."""
    from atlas_core.reports.registry import REPORTS, report_named

    if name is None:
        click.echo("\n".join(f"{known.name:22} {known.summary}" for known in REPORTS.values()))
        return
    request = report_named(name).request(options)
    if fail_on_regression and name != "compare":
        raise UsageError(f"The report {name} does not take --fail-on-regression. Only compare does.")
    atlas = atlas_core.Atlas(db)
    result = atlas.result(name, request)
    if result.data.empty and request.filters_runs:
        atlas.workspace.check_selection(request)
    put_table(atlas, result.data, format_name, output, yes)
    for note in [result.empty_reason] if result.data.empty else result.notes:
        warn(note)
    if fail_on_regression and result.regressions:
        for regression in result.regressions:
            warn(f"Regression: {regression}")
        sys.exit(3)


@click.command()
@click.argument("name")
@click.option("-o", "--output", metavar="FILE", help="Ending in .pdf, .svg or .png.")
@click.option("--save", metavar="AS", help="Keep it under this name, for `atlas figures` to make again.")
@request_options(OPTION_NAMES)
@yes_option
@db_option
def figure(name: str, output: str | None, save: str | None, yes: bool, db: str | None, **options: Any) -> None:
    """Save a report's figure, and print its caption."""
    atlas = atlas_core.Atlas(db)
    if output is None and save is None:
        raise UsageError("Name a file with -o, or a name to keep the figure under with --save.")
    if save is not None:
        confirmed(lambda yes: atlas.publishing.save(save, name, yes=yes, **options), yes)
        warn(f"Kept as {save}. `atlas figures -o DIR` makes all saved figures again.")
    if output is None:
        return
    saved = confirmed(lambda yes: atlas.save_figure(name, output, yes=yes, **options), yes)
    warn(f"Saved {output}.")
    if saved.height_inches > _PAGE_INCHES:
        warn("It is taller than a page: choose one slice with --benchmark and --suite, or fewer with --system.")
    click.echo(saved.caption)


@click.command()
@click.argument("query")
@format_option("table", "csv", "json", "parquet")
@_output_option
@yes_option
@db_option
def sql(query: str, format_name: str, output: str | None, yes: bool, db: str | None) -> None:
    """Query the views, such as runs, steps, messages, labels and checks."""
    atlas = atlas_core.Atlas(db)
    put_table(atlas, atlas.sql(query), format_name, output, yes)


@click.command()
@click.option("-o", "--output", metavar="FILE", help="Ending in .jsonl or .jsonl.gz. Default: standard output.")
@click.option("--format", type=click.Choice(["atlas", "atif"]), default="atlas", help="atif needs a folder as -o.")
@click.option("--keep-secrets", is_flag=True, help="Put back the secrets that an upgrade of the database masked.")
@request_options([*RUN_FILTERS, "failure_mode"])
@yes_option
@db_option
def export(output: str | None, format: str, yes: bool, db: str | None, **options: Any) -> None:
    """Write runs, with their transcripts and labels, as JSON Lines, or their transcripts as ATIF."""
    atlas = atlas_core.Atlas(db)
    if format == "atif":
        if output in (None, "-"):
            raise UsageError("ATIF has a folder for each run. Name where they go with -o DIR.")
        written = confirmed(lambda yes: atlas.export_atif(str(output), yes=yes, **options), yes)
        warn(f"Saved {counted(written, 'run')} with a transcript to {output}")
    elif output in (None, "-"):
        sys.stdout.buffer.writelines(atlas.export_lines(**options))
    else:
        written = confirmed(lambda yes: atlas.export(str(output), yes=yes, **options), yes)
        warn(f"Saved {counted(written, 'run')} to {output}")


@click.command()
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


COMMANDS: tuple[click.Command, ...] = (report, figure, sql, export, flawed)
