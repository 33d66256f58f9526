"""Model judges on the command line."""

import json
import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

import atlas_core
from atlas_core.cli.console import confirmed, db_option, progress_bar, request_options, warn, yes_option
from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS
from atlas_core.text import counted, one_line

if TYPE_CHECKING:
    from atlas_core.annotation.judges.summary import JudgeSummary

_POSITIVE = click.IntRange(1)
_PRICE = click.FloatRange(0)
_INTERRUPTED_STATUS = 130
Prices = tuple[float, float] | None


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.4f}"


def pop_prices(options: dict[str, Any]) -> Prices:
    price_in, price_out = options.pop("price_in"), options.pop("price_out")
    if (price_in is None) != (price_out is None):
        raise UsageError("Give both --price-in and --price-out.")
    return None if price_in is None else (price_in, price_out)


def print_spending(
    summary: "JudgeSummary", prices: Prices, dry_run: bool, export: str | None, err: bool = False
) -> None:
    """What was sent, or is still to be. `err` keeps it apart from a table."""
    if not (dry_run or export):
        cost = f" Cost: {_money(summary.cost(*prices))}." if prices else ""
        return click.echo(
            f"Sent {counted(summary.requests, 'request')}: {summary.prompt_tokens:,} tokens in and "
            f"{summary.completion_tokens:,} out. Stored replies used: {summary.reused:,}.{cost}",
            err=err,
        )
    click.echo(
        f"{counted(summary.requests, 'request')} to send: about {summary.prompt_tokens:,} tokens in, and about "
        f"{summary.completion_tokens:,} out (at most {summary.max_completion_tokens:,}, with any reasoning).",
        err=err,
    )
    if prices:
        most = _money(summary.cost(*prices, most=True))
        click.echo(f"Cost: about {_money(summary.cost(*prices))}, at most {most}.", err=err)
    else:
        warn("For the cost, add --price-in and --price-out.")
    return warn("Nothing was sent." if dry_run else f"Saved {export}. Read its replies with --import-batch FILE.")


def exit_if_stopped(summary: "JudgeSummary") -> None:
    from atlas_core.annotation.judges.sender import INTERRUPTED

    if summary.stopped:
        warn(f"Stopped: {summary.stopped}. Replies so far are kept, and the same command goes on from there.")
        sys.exit(_INTERRUPTED_STATUS if summary.stopped == INTERRUPTED else 1)


def _print_runs(summary: "JudgeSummary") -> None:
    counts = f"{summary.judged:,} judged, {summary.failed:,} failed, {summary.waiting:,} waiting"
    click.echo(one_line(f"{', '.join(dict.fromkeys(summary.labellers))}: {counted(summary.runs, 'run')}; {counts}."))
    if summary.ineligible:
        warn(
            f"Left out {counted(summary.ineligible, 'run')} with nothing for this judge to read. "
            "`atlas fetch` brings the bundled runs' transcripts, and `atlas artifacts PATH` finds research runs' files."
        )


def _finish(summary: "JudgeSummary", db: str | None, failed: bool) -> None:
    flag = f" --db {shlex.quote(db)}" if db else ""
    for note in summary.notes:
        warn(note)
    for labeller in dict.fromkeys(summary.labellers if summary.judged else ()):
        warn(f"For its labels, give --labeller {shlex.quote(labeller)} to a report, or open `atlas dashboard{flag}`.")
    if summary.failed:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary.reasons.most_common())
        warn(f"Failed: {reasons}. `atlas report judge-failures{flag}` has the replies; --retry-failed asks again.")
    exit_if_stopped(summary)
    if not summary.runs:
        warn("No run was selected. `atlas report outcomes` lists what is stored.")
    sys.exit(int(not summary.runs or failed))


def _import(files: tuple[str, ...], db: str | None) -> None:
    summary = atlas_core.Atlas(db).judges.import_batch(files)
    _print_runs(summary)
    if summary.requests:
        click.echo(f"{counted(summary.requests, 'request')} left: repeat the --export-batch command to write them.")
    _finish(summary, db, failed=bool(summary.failed))


@click.command()
@click.argument("judge_name", metavar="[NAME]", required=False)
@click.option("--judge-model", metavar="NAME", help="The model that judges, as the endpoint names it.")
@click.option("--judge-url", metavar="URL", help="An OpenAI-compatible endpoint. Its key goes in ATLAS_JUDGE_KEY.")
@click.option("--dry-run", is_flag=True, help="Count the requests and tokens; send nothing.")
@click.option("--price-in", type=_PRICE, metavar="PRICE", help="Of a million tokens sent.")
@click.option("--price-out", type=_PRICE, metavar="PRICE", help="Of a million tokens written.")
@click.option("--export-batch", metavar="FILE", help="Write the requests as an OpenAI Batch file; send nothing.")
@click.option("--import-batch", metavar="FILE", multiple=True, help="Read a Batch's output. It needs no other flag.")
@request_options([*RUN_FILTERS, "own_runs", "among", "taxonomy"])
@click.option("--run", metavar="ID", multiple=True, help="Only this run.")
@click.option("--sample", type=_POSITIVE, metavar="N", help="Only N of the selected runs, drawn at random.")
@click.option("--budget", type=_POSITIVE, metavar="TOKENS", help="Send no request that could take the total past this.")
@click.option("--retry-failed", is_flag=True, help="Ask again where the stored reply was not valid.")
@click.option("--concurrency", type=_POSITIVE, default=4, metavar="N", help="Requests at a time. Default: 4.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), default=300, metavar="S", help="Default: 300.")
@click.option("--retries", type=click.IntRange(0), default=5, metavar="N", help="On 429, 5xx, time-out. Default: 5.")
@click.option("--context", type=_POSITIVE, metavar="TOKENS", help="What the model holds. Default: 100000.")
@click.option("--reply-tokens", type=_POSITIVE, metavar="TOKENS", help="The longest reply. Default: 8192.")
@click.option("--temperature", type=click.FloatRange(0, 2), metavar="T", help="Default: the endpoint's.")
@click.option("--reasoning-effort", metavar="EFFORT", help="Such as low, medium or high. Default: the endpoint's.")
@click.option("--extra-body", type=json.loads, metavar="JSON", help="Further fields of every request, as an object.")
@click.option("--schema/--no-schema", default=True, help="Whether the endpoint is asked to enforce the JSON schema.")
@click.option("--max-turns", type=_POSITIVE, metavar="N", help="For a judge with tools. Default: 30.")
@yes_option
@db_option
def judge(
    judge_name: str | None, judge_model: str, import_batch: tuple[str, ...], yes: bool, db: str | None, **options: Any
) -> None:
    """Label runs with a model judge. With no NAME, list the judges."""
    url, dry_run, export = (options.pop(flag) for flag in ("judge_url", "dry_run", "export_batch"))
    live = {flag: options.pop(flag) for flag in ("concurrency", "timeout", "retries")}
    prices, budget = pop_prices(options), options.pop("budget")
    if import_batch:
        if url or export or dry_run:
            raise UsageError("--import-batch goes alone: the export recorded the judge, its model and its runs.")
        return _import(import_batch, db)
    if judge_name is None:
        from atlas_core.annotation.judges.registry import JUDGES

        if url or export or dry_run or judge_model:
            raise UsageError(f"Name a judge: {', '.join(JUDGES)}.")
        return click.echo("\n".join(f"{kind.name:20} {kind.summary}" for kind in JUDGES.values()))
    judges = atlas_core.Atlas(db).judges
    if dry_run:
        summary = judges.dry_run(judge_name, judge_model, **options)
    elif export:
        summary = confirmed(
            lambda yes: judges.export_batch(judge_name, judge_model, export, budget=budget, yes=yes, **options), yes
        )
    else:
        with progress_bar("Judging") as progress:
            summary = judges.run(judge_name, judge_model, url, budget=budget, progress=progress, **live, **options)
    _print_runs(summary)
    print_spending(summary, prices, dry_run, export)
    return _finish(summary, db, failed=bool(summary.failed) and not (dry_run or export))


COMMANDS: tuple[click.Command, ...] = (judge,)
