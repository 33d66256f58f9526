"""What the commands share: common flags, tables, progress bars and the summary of an import."""

import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click

import atlas_core
from atlas_core.errors import ConfirmationNeeded
from atlas_core.request import Request, flag
from atlas_core.text import counted, one_line

if TYPE_CHECKING:
    import pandas as pd

    from atlas_core.ingest.progress import Progress
    from atlas_core.ingest.summary import ImportSummary

Command = Callable[..., Any]
T = TypeVar("T")
_MOST_LISTED = 40
_NEXT_COMMANDS = {
    "coding": ("figure failure-modes -o failure-modes.pdf", "report gamed"),
    "research": ("figure signatures -o signatures.pdf", "judge research --judge-model MODEL --dry-run"),
    "other": ("report outcomes", "figure overview -o overview.pdf"),
}
db_option = click.option("--db", metavar="FILE", help="The database. Default: ATLAS_DB, else the usual place.")
layout_option = click.option(
    "--layout", metavar="PATTERN", help="Names from the path, as in '{model}/{task}/trial-{trial}/*'."
)
score_option = click.option(
    "--score", metavar="NAME", help="The scorer or key that decides the outcome, where there are several."
)
encoding_option = click.option("--encoding", metavar="NAME", help="The files' text encoding. Default: detected.")
yes_option = click.option("--yes", is_flag=True, help="Replace, merge or remove without asking.")
plugin_option = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE",
    help="A Python file with your own formats or rules. Default: ATLAS_PLUGINS.",
)


def request_options(names: Iterable[str]) -> Callable[[Command], Command]:
    """Flags for these fields of Request."""

    def decorate(command: Command) -> Command:
        for option in reversed([option for option in fields(Request) if option.name in set(names)]):
            kind: dict[str, Any] = {"is_flag": True} if option.default is False else {"multiple": option.default == ()}
            if choices := option.metadata["choices"]:
                kind["type"] = click.Choice(choices)
            command = click.option(flag(option.name), help=option.metadata["help"], **kind)(command)
        return command

    return decorate


def format_option(*formats: str) -> Callable[[Command], Command]:
    return click.option("--format", "format_name", type=click.Choice(formats), default="table", help="How to print it.")


def print_table(table: "pd.DataFrame", format_name: str) -> None:
    from atlas_core.reports.formats import formatted

    click.echo(formatted(table, format_name), nl=False)


def warn(text: str) -> None:
    click.echo(one_line(text), err=True)


def ask(consequence: str, yes: bool) -> None:
    """Ends the command with status 1 unless the user agrees, or gave --yes."""
    if not yes:
        warn(consequence)
        click.confirm("Go ahead? (--yes skips this question)", abort=True, err=True)


def ask_at_terminal(consequence: str, yes: bool) -> None:
    """For removing one small thing by name: a script that names it means it, so only a person is asked."""
    ask(consequence, yes or not sys.stdin.isatty())


def confirmed(action: Callable[[bool], T], yes: bool) -> T:
    """Calls `action(yes)`. If it raises ConfirmationNeeded, asks and calls it again."""
    try:
        return action(yes)
    except ConfirmationNeeded as needed:
        ask(needed.consequence, yes)
    return action(True)


@contextmanager
def progress_bar(verb: str) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (
        verb,
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda done, name: bar.update(task, completed=done, description=one_line(name)[-40:])


def _warn_of_each(lines: list[str], what: str) -> None:
    for line in lines[:_MOST_LISTED]:
        warn(line)
    if len(lines) > _MOST_LISTED:
        warn(f"... and {len(lines) - _MOST_LISTED:,} more {what}.")


def print_summary(summary: "ImportSummary", atlas: "atlas_core.Atlas", db_flag: str | None) -> None:
    from atlas_core.ingest.summary import ONLY_A_PART

    by_file: dict[str, list[str]] = {}
    for text, files in summary.noted_files.items():
        by_file.setdefault(files, []).append(text)
    _warn_of_each([f"Note: {name}: {'; '.join(texts)}." for name, texts in by_file.items()], "notes")
    for name, cause in summary.refused:
        warn(f"Refused: {name}: {cause}.")
    read = f"Read {counted(summary.runs, 'run')} from {counted(summary.files, 'file')}"
    click.echo(f"{read}: {summary.changes_text}." if summary.runs else f"{read}.")
    for line in summary.lines:
        click.echo(one_line(line))
    if summary.skipped:
        click.echo(one_line(f"Skipped {counted(len(summary.skipped), 'unrelated file')} ({summary.skipped_text})."))
    if summary.skipped_report_text:
        click.echo(one_line(summary.skipped_report_text))
    if summary.refused:
        whole = not any(ONLY_A_PART in cause for _, cause in summary.refused)
        refused = counted(len(summary.refused), *(("file",) if whole else ("file or part", "files or parts")))
        click.echo(f"Refused {refused}, named above; nothing of theirs was stored.")
    if summary.runs:
        db = f" --db {shlex.quote(db_flag)}" if db_flag else ""
        collections = sorted(summary.collections)
        click.echo(one_line(f"They are in {atlas.path}, collection {', '.join(collections)}. Next:"))
        click.echo(f"  atlas dashboard{db}")
        only_these = "".join(f" --collection {shlex.quote(name)}" for name in collections)
        kind, *others = atlas.workspace.kinds_in(collections) or {"other"}
        for command in _NEXT_COMMANDS["other" if others else kind]:
            click.echo("  " + one_line(f"atlas {command}{only_these}{db}"))


def put_table(
    atlas: "atlas_core.Atlas", table: "pd.DataFrame", format_name: str, output: str | None, yes: bool
) -> None:
    """Prints it, or saves it as --format says, or else as the file's ending does."""
    from atlas_core.reports.formats import file_content

    if output and output != "-":
        chosen = None if format_name == "table" else format_name
        confirmed(lambda yes: atlas.tables.save(table, output, chosen, yes=yes), yes)
        warn(f"Saved {counted(len(table), 'row')} to {output}")
    elif format_name != "parquet":
        print_table(table, format_name)
    elif sys.stdout.isatty():
        raise click.UsageError("Parquet is not text. Name a file with -o FILE.parquet.")
    else:
        sys.stdout.buffer.write(file_content(table, format_name))
