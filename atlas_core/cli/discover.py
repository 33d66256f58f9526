"""A taxonomy induced from a blind judge's descriptions. It shares the flags of `atlas judge`."""

import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

import atlas_core
from atlas_core.cli.console import confirmed, format_option, print_table, progress_bar, request_options, warn
from atlas_core.cli.judges import exit_if_stopped, judge, pop_prices, print_spending
from atlas_core.errors import UsageError
from atlas_core.text import counted, one_line

if TYPE_CHECKING:
    from atlas_core.api.discovery import Discovery, DiscoverySummary, Groups

_NOT_FOR_DISCOVERY = ("judge_name", "taxonomy", "max_turns", "run", "sample", "retry_failed")


def _print_groups(groups: "Groups", format_name: str) -> None:
    from atlas_core.api.discovery import NOT_RATES

    table, by_system = groups.table(), groups.by_system()
    if format_name != "table":
        print_table(table.join(by_system.add_prefix("of "), on="code"), format_name)
    else:
        for row in table[table.descriptions > 0].itertuples():
            size = f"{counted(row.descriptions, 'description')} in {counted(row.runs, 'run')}"
            counts = by_system.loc[row.code].sort_values(ascending=False, kind="stable")
            lines = [row.definition, ", ".join(f"{system} {count}" for system, count in counts.items() if count)]
            lines += [f"Run {x.run_id}: {x.description}" for x in groups.examples(row.code, 2).itertuples()]
            click.echo("\n  ".join(map(one_line, [f"{row.name} ({row.code}): {size}", *lines])) + "\n")
    warn(f"{'The bundled example. ' if groups.is_example else ''}{groups.source}.")
    warn("Runs read: " + ", ".join(f"{system} {count:,}" for system, count in groups.runs_read.items()) + ".")
    for note in (*groups.notes, NOT_RATES):
        warn(note)


def _work(discovery: "Discovery", yes: bool, options: dict[str, Any]) -> "DiscoverySummary":
    model, url, dry_run, export, files, budget = (
        options.pop(flag) for flag in ("judge_model", "judge_url", "dry_run", "export_batch", "import_batch", "budget")
    )
    live, prices = {flag: options.pop(flag) for flag in ("concurrency", "timeout", "retries")}, pop_prices(options)
    if files:
        if url or export or dry_run:
            raise UsageError("--import-batch goes alone: the export recorded the model and the runs.")
        summary = discovery.import_batch(files)
    elif dry_run:
        summary = discovery.dry_run(model, **options)
    elif export:
        summary = confirmed(lambda yes: discovery.export_batch(model, export, budget=budget, yes=yes, **options), yes)
    else:
        with progress_bar("Grouping") as progress:
            summary = discovery.run(model, url, budget=budget, progress=progress, **live, **options)
    warn(f"{counted(summary.descriptions, 'description')} of {counted(summary.runs, 'run')}.")
    if not files:
        print_spending(summary, prices, dry_run, export, err=bool(summary.groups))
    elif summary.requests:
        click.echo(f"{counted(summary.requests, 'request')} left: repeat the --export-batch command to write them.")
    for note in summary.notes:
        warn(note)
    exit_if_stopped(summary)
    return summary


@click.command()
@click.option("-o", "--output", metavar="FILE", help="Write the groups as a taxonomy file, to edit by hand.")
@click.option("--save", is_flag=True, help="Keep the groups in the database as a taxonomy, as they are.")
@click.option("--name", default="discovered", metavar="NAME", help="The taxonomy's. Default: discovered.")
@request_options(["labeller"])
@format_option("table", "csv", "json")
def discover(
    output: str | None, save: bool, name: str, format_name: str, yes: bool, db: str | None, **options: Any
) -> None:
    """Group a blind judge's descriptions into a taxonomy. With no model, show the latest groups."""
    from atlas_core.api.discovery import SELECTION

    discovery, failed = atlas_core.Atlas(db).discovery, False
    if any(options[flag] for flag in ("judge_model", "judge_url", "dry_run", "export_batch", "import_batch")):
        summary = _work(discovery, yes, options)
        groups, failed = summary.groups, bool(summary.failed)
        if not groups:
            sys.exit(int(failed))
    elif not (groups := discovery.groups(**{flag: options[flag] for flag in SELECTION})):
        raise UsageError("Nothing has been grouped yet. Name a model and its endpoint: --judge-model and --judge-url.")
    _print_groups(groups, format_name)
    flag = f" --db {shlex.quote(db)}" if db else ""
    if output:
        confirmed(lambda yes: discovery.write(groups, output, name, yes=yes), yes)
        warn(f"Saved {output}. Edit it, and keep it with: atlas taxonomy {shlex.quote(output)}{flag}")
    if save:
        confirmed(lambda yes: discovery.save(groups, name, yes=yes), yes)
    if output or save:
        warn(f"Then, for rates: atlas judge aware --taxonomy {shlex.quote(name)} --judge-model MODEL --dry-run{flag}")
    else:
        warn(f"To edit them and make a taxonomy: atlas discover -o FILE.toml{flag}")
    sys.exit(int(failed))


discover.params += [option for option in judge.params if option.name not in _NOT_FOR_DISCOVERY]
COMMANDS: tuple[click.Command, ...] = (discover,)
