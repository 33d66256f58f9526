"""Review by people on the command line. The labelling itself is done on the Review page, or in a spreadsheet."""

from typing import Any

import click

import atlas_core
from atlas_core.cli.console import db_option, format_option, print_table, request_options, warn
from atlas_core.request import RUN_FILTERS
from atlas_core.text import counted, one_line

_format = format_option("table", "csv", "json")


@click.group()
def review() -> None:
    """Draw runs for people to review, and see how far they are."""


@review.command()
@click.option("--size", type=click.IntRange(1), default=20, show_default=True, help="How many runs.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same queue.")
@click.option("--by", multiple=True, type=click.Choice(["system", "outcome", "flagged"]), help="Stratify by this.")
@request_options([*RUN_FILTERS, "own_runs", "taxonomy", "labeller", "among"])
@db_option
def sample(size: int, seed: int, by: tuple[str, ...], db: str | None, **options: Any) -> None:
    """Draw a random queue. Asking again for more runs extends it."""
    queue = atlas_core.Atlas(db).review.random_queue(size, seed=seed, strata=by, **options)
    click.echo(one_line(f"Queue {queue.number}: {queue.size:,} of {counted(queue.population, 'run')}. {queue.title}."))
    warn("Open it on the Review page of `atlas dashboard`.")


@review.command()
@_format
@db_option
def queues(format_name: str, db: str | None) -> None:
    """List the queues, and how many runs each reviewer has finished."""
    print_table(atlas_core.Atlas(db).review.queues(), format_name)


@review.command()
@click.argument("queue", type=click.IntRange(1, 2**31 - 1))
@click.option("--reviewer", required=True, help="Whose progress.")
@_format
@db_option
def status(queue: int, reviewer: str, format_name: str, db: str | None) -> None:
    """List a queue's runs in order, with one reviewer's labels."""
    import pandas as pd

    entries = atlas_core.Atlas(db).review.progress(queue, reviewer).entries
    table = pd.DataFrame(map(vars, entries))
    print_table(table.assign(skipped=[bool(e.skipped) and not e.done for e in entries]), format_name)


@review.command()
@request_options(RUN_FILTERS)
@_format
@db_option
def tally(format_name: str, db: str | None, **options: Any) -> None:
    """Count the findings that people confirmed or rejected."""
    print_table(atlas_core.Atlas(db).review.tally(**options), format_name)
    warn("People chose these findings, so they are no random sample, and the rate is not the labeller's precision.")


COMMANDS: tuple[click.Command, ...] = (review,)
