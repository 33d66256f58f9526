"""Search of transcripts on the command line."""

import shlex
from typing import Any

import click

import atlas_core
from atlas_core.cli.console import (
    ask_at_terminal,
    confirmed,
    db_option,
    format_option,
    print_table,
    progress_bar,
    request_options,
    warn,
    yes_option,
)
from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS
from atlas_core.store.search.matching import PLACES
from atlas_core.text import one_line

_BRIEF = ["run_id", "system", "task_id", "step", "place", "excerpt"]
_SCREENFUL = 50


@click.command()
@click.argument("text", required=False)
@click.option(
    "--in", "places", multiple=True, type=click.Choice(list(PLACES)), help="Where to look. Default: all but system."
)
@click.option("--limit", type=click.IntRange(1, 10**9), help=f"Matches to a page. Default: {_SCREENFUL} in a table.")
@click.option("--page", type=click.IntRange(1, 10**9), default=1, help="Which page.")
@click.option("--keep", metavar="NAME", help="Keep the search as a label of this name, on all stored runs.")
@click.option("--forget", metavar="NAME", help="Remove a kept search and its labels.")
@yes_option
@format_option("table", "csv", "json")
@request_options([*RUN_FILTERS, "include_flawed"])
@db_option
def search(
    text: str | None,
    places: tuple[str, ...],
    limit: int | None,
    page: int,
    keep: str | None,
    forget: str | None,
    yes: bool,
    format_name: str,
    db: str | None,
    **options: Any,
) -> None:
    """Find TEXT in messages, arguments and results. With no TEXT, list the kept searches."""
    searches = atlas_core.Atlas(db).search
    if (keep is not None and text is None) or (forget is not None and text is not None):
        raise UsageError("Keep a search with `atlas search TEXT --keep NAME`; remove it with just `--forget NAME`.")
    if forget is not None:
        ask_at_terminal(f"The kept search {forget} and its labels would be removed.", yes)
        searches.forget(forget)
        click.echo(one_line(f"Removed the search {forget} and its labels."))
        return
    if text is None:
        print_table(searches.kept(), format_name)
        return
    limit = limit or (_SCREENFUL if format_name == "table" or page > 1 else None)
    offset = (page - 1) * (limit or 0)
    found = searches.find(text, places, limit=limit, offset=offset, **options)
    if format_name != "table" or not found.hits.empty:
        print_table(found.hits[_BRIEF] if format_name == "table" else found.hits, format_name)
    warn(found.summary)
    if limit and len(found.hits) < found.total:
        warn(f"This is page {page:,} of {-(-found.total // limit):,}. Choose with --page and --limit.")
    if keep is not None:
        from atlas_core.api.search import LABELLER, TAXONOMY

        def label(yes: bool) -> str:
            with progress_bar("Labelling") as progress:
                return searches.keep(text, keep, places, progress=progress, yes=yes)

        name = confirmed(label, yes)
        command = f"atlas report signatures --labeller {LABELLER} --taxonomy {TAXONOMY}"
        warn(f"Kept as {name}, on all stored runs. Next: {command}{f' --db {shlex.quote(db)}' if db else ''}")


COMMANDS: tuple[click.Command, ...] = (search,)
