"""The `atlas coverage` commands."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlas_core
from atlas_core.cli.console import ask, ask_at_terminal, db_option, progress_bar, put_table, warn, yes_option
from atlas_core.errors import UsageError
from atlas_core.request import GROUPINGS
from atlas_core.text import counted, one_line

if TYPE_CHECKING:
    from atlas_core.coverage.build import Build

_MOST_LISTED = 10
_paths = click.argument("paths", nargs=-1, required=True, metavar="PATH...")
_corpus = click.option("--corpus", help="Whose hierarchy. Default: your newest, else the shipped one.")
_inventory = click.option("--inventory", help="Which inventory. Default: working.")
_operations = click.option("--operations", help="The set that the operations belong to. Default: final-18.")
_behaviour = click.option("--behaviour", is_flag=True, help="The behaviour matrix, not the inventory.")
_encoding = click.option("--encoding", metavar="NAME", help="Of the files. Default: UTF-8, UTF-16 or Windows-1252.")


@click.group()
def coverage() -> None:
    """Audit what work a suite of benchmarks covers. `atlas report coverage` prints the result."""


def _note(text: str) -> None:
    warn(f"Note: {one_line(text)}")


def _refuse_with_behaviour(**options: str | None) -> None:
    for name, value in options.items():
        if value:
            raise UsageError(f"--{name} does not apply to the behaviour matrix. Leave out --{name} or --behaviour.")


def _describe(built: "Build") -> None:
    click.echo(built.summary())
    for note in [built.assignment.credit, *built.about()["notes"]]:
        warn(f"Note: {note}")
    if built.corpus.notes:
        warn("If a table is missing or cut short, name the whole one as a further PATH and build again.")
    unmatched = built.assignment.unmatched
    for activity in unmatched.head(_MOST_LISTED).itertuples():
        warn(f"Not matched: {activity.activity_id} {activity.title}")
    if len(unmatched) > _MOST_LISTED:
        warn(f"... and {len(unmatched) - _MOST_LISTED:,} more. --save-assignment lists them all, to fill in.")


@coverage.command()
@_paths
@click.option("--name", help="The corpus's name. Default: my-onet or my-esco.")
@click.option("--operations", metavar="FILE", help="Your own operations, or a stored set's name. Needs --assignment.")
@click.option("--assignment", metavar="FILE", help="Your own table from activities, tasks or skills to operations.")
@click.option("--save-assignment", metavar="FILE", help="Write the assignment used, with titles, to correct.")
@click.option("--hierarchy", is_flag=True, help="Also cluster the tasks. Needs the hierarchy extra.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="For UMAP. Default: 42.")
@click.option("--model-folder", type=click.Path(path_type=Path), help="A local copy of the embedding model.")
@click.option(
    "--judge-url", metavar="URL", help="An OpenAI-compatible endpoint to name clusters. Key: ATLAS_JUDGE_KEY."
)
@click.option("--judge-model", metavar="NAME", help="The model to ask there.")
@_encoding
@yes_option
@db_option
def build(
    paths: tuple[str, ...], yes: bool, db: str | None, hierarchy: bool, save_assignment: str | None, **options: Any
) -> None:
    """Read an O*NET release or ESCO's CSV files, as a zip, a folder or single tables."""
    from atlas_core.coverage.hierarchy.discover import Clustering
    from atlas_core.coverage.hierarchy.naming import Judge

    url, model = options.pop("judge_url"), options.pop("judge_model")
    if bool(url) != bool(model):
        raise UsageError("--judge-url and --judge-model go together. Give both.")
    settings: dict[str, Any] = {name: options.pop(name) for name in ("seed", "model_folder")}
    settings["judge"] = Judge(url, model) if url else None
    settings = {name: value for name, value in settings.items() if value is not None}
    if settings and not hierarchy:
        raise UsageError("--seed, --model-folder and --judge-url apply to the hierarchy. Add --hierarchy.")
    atlas, clustering = atlas_core.Atlas(db), Clustering(**settings) if hierarchy else None
    with progress_bar("Building") as progress:
        built = atlas.coverage.build(paths, hierarchy=clustering, progress=progress, on_note=_note, **options)
    _describe(built)
    flags = shlex.join(["--corpus", built.name, *(["--db", db] if db else [])])
    click.echo(one_line(f"Stored as the corpus {built.name}. Next:") + f"\n  atlas report coverage {flags}")
    if save_assignment:
        put_table(atlas, built.assignment.as_table(), "csv", save_assignment, yes)


@coverage.command(hidden=True)
@_paths
@click.option("-o", "--output", metavar="FOLDER", help="Default: data/coverage, in place.")
@db_option
def remake(paths: tuple[str, ...], output: str | None, db: str | None) -> None:
    """Make the shipped totals and hierarchy again from an O*NET release. Needs the hierarchy extra."""
    with progress_bar("Building") as progress:
        built = atlas_core.Atlas(db).coverage.remake(paths, output, progress)
    _describe(built)
    click.echo(f"Saved under {output or 'data/coverage'}. `atlas coverage refresh` loads data/coverage.")


@coverage.command()
@db_option
def refresh(db: str | None) -> None:
    """Load this release's shipped tables. Your corpora and edits stay."""
    atlas_core.Atlas(db).coverage.refresh()
    click.echo("Loaded the shipped coverage tables.")


@coverage.command()
@click.argument("corpus")
@yes_option
@db_option
def remove(corpus: str, yes: bool, db: str | None) -> None:
    """Delete a corpus that you built. `atlas report corpora` lists them."""
    ask_at_terminal(f"The corpus {corpus} would be removed.", yes)
    atlas_core.Atlas(db).coverage.remove_corpus(corpus)
    click.echo(one_line(f"Removed {corpus}."))


@coverage.command("import")
@click.argument("file")
@_inventory
@_operations
@_behaviour
@click.option("--replace", is_flag=True, help="Also drop the rows that the file lacks.")
@_encoding
@db_option
def import_(file: str, behaviour: bool, replace: bool, encoding: str | None, db: str | None, **options: Any) -> None:
    """Add or update benchmarks from a CSV file or workbook. A new --inventory name starts an empty one."""
    audit = atlas_core.Atlas(db).coverage
    if behaviour:
        _refuse_with_behaviour(inventory=options["inventory"], operations=options["operations"])
        scores = audit.import_behaviour(file, replace=replace, encoding=encoding, on_note=_note)
        click.echo(f"The matrix now has {counted(scores, 'score')}.")
    else:
        done = audit.import_inventory(file, replace=replace, encoding=encoding, on_note=_note, **options)
        click.echo(done.summary())
        if done.doubled:
            warn(one_line(done.warning()))


@coverage.command()
@click.option("-o", "--output", metavar="FILE", help="Default: standard output.")
@_inventory
@_operations
@_behaviour
@yes_option
@db_option
def export(output: str | None, behaviour: bool, yes: bool, db: str | None, **options: Any) -> None:
    """Write an inventory as CSV, to edit and import again."""
    atlas = atlas_core.Atlas(db)
    put_table(atlas, atlas.report("behaviour" if behaviour else "inventory", **options), "csv", output, yes)


@coverage.command()
@_inventory
@_behaviour
@yes_option
@db_option
def reset(inventory: str | None, behaviour: bool, yes: bool, db: str | None) -> None:
    """Undo your edits to an inventory. One of your own is deleted."""
    if behaviour:
        _refuse_with_behaviour(inventory=inventory)
    audit = atlas_core.Atlas(db).coverage
    lost = "" if behaviour else one_line(audit.lost_by_reset(inventory))
    ask(f"This deletes {lost}." if lost else "This discards your edits.", yes)
    if behaviour:
        audit.reset_behaviour()
    else:
        audit.reset_inventory(inventory)
    click.echo(f"Deleted {lost}." if lost else "Your edits are undone.")


@coverage.command()
@_corpus
@db_option
def tree(corpus: str | None, db: str | None) -> None:
    """Print the hierarchy of tasks."""
    click.echo(atlas_core.Atlas(db).coverage.tree(corpus=corpus), nl=False)


@coverage.command()
@click.option("--format", type=click.Choice(["markdown", "latex"]), default="markdown", help="How to print it.")
@click.option("--grouping", type=click.Choice(GROUPINGS), help="The operations, or the groups found by clustering.")
@_corpus
@db_option
def examples(db: str | None, **options: Any) -> None:
    """Print each operation's representative tasks, with its colour and task count."""
    click.echo(atlas_core.Atlas(db).coverage.examples(**options), nl=False)
