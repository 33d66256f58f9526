"""Your own yes-or-no question on the command line. Asking it is `atlas judge`, whose flags it shares."""

import shlex
from typing import TYPE_CHECKING, Any

import click

import atlas_core
from atlas_core.cli.console import confirmed, format_option, print_table, warn
from atlas_core.cli.judges import judge
from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS
from atlas_core.text import one_line

if TYPE_CHECKING:
    from atlas_core.api.questions import Questions

_NOT_FOR_QUESTIONS = ("judge_name", "taxonomy", "max_turns")
_ASKING = ("judge_model", "judge_url", "dry_run", "export_batch", "import_batch", "answered")


def _print_versions(questions: "Questions", name: str, format_name: str) -> None:
    table = questions.versions(name)
    if format_name != "table":
        return print_table(table, format_name)
    for row in table.itertuples():
        click.echo(one_line(f"{row.labeller}: {row.question}"))
        click.echo(f"  Yes on {row.yes:,} of the {row.answered:,} runs answered (model-labelled).")
        if row.failed:
            click.echo(f"  No valid answer on {row.failed:,} more. Only a yes must quote, so yes may be undercounted.")
        if row.compared:
            sides = f"{row.agreed_yes} of their {row.people_yes} yes, {row.agreed_no} of their {row.people_no} no"
            click.echo(f"  Agrees with people on {row.agreed} of {row.compared}: {sides}. {row.change}".rstrip())
        else:
            click.echo("  No person has answered any of them.")
        if row.disputed:
            click.echo(f"  Left out: {row.disputed} on which people differ.")
    return warn(table.attrs["note"]) if table.compared.any() else None


def _store_answers(questions: "Questions", name: str, reviewer: str, runs: dict[str, bool]) -> None:
    """`runs` says for each run's id whether the latest answer is confirmed."""
    if not reviewer:
        raise UsageError("Say whose answers these are with --reviewer NAME.")
    given = questions.answers(name, include_flawed=True).set_index("run_id").answer
    if unknown := [run_id for run_id in runs if run_id not in given]:
        raise UsageError(f"The latest version has no answer on the run {unknown[0]!r}. --answers lists those it has.")
    for run_id, is_confirmed in runs.items():
        questions.answer(name, reviewer, run_id, bool(given[run_id] == "yes") == is_confirmed)


@click.command()
@click.argument("question", default="", required=False)
@click.option("--name", default="", metavar="NAME", help="Of its column. Under a known name, QUESTION is a rewording.")
@click.option("--answered", is_flag=True, help="Ask only about the runs that people have answered.")
@click.option("--answers", type=click.IntRange(1), metavar="N", help="Show N of the answers, yes and no in turn.")
@click.option("--confirm", metavar="RUN", multiple=True, help="The answer on this run is right.")
@click.option("--reject", metavar="RUN", multiple=True, help="The answer on this run is wrong.")
@click.option("--reviewer", default="", metavar="NAME", help="Who confirms or rejects.")
@click.option("--forget", metavar="NAME", help="Remove a question, with its versions and all answers.")
@format_option("table", "csv", "json")
def ask(question: str, name: str, answers: int | None, forget: str | None, format_name: str, **options: Any) -> None:
    """Have a model answer a yes-or-no QUESTION of each run. With none, list the questions."""
    confirm, reject, reviewer = (options.pop(flag) for flag in ("confirm", "reject", "reviewer"))
    questions = atlas_core.Atlas(options["db"]).questions
    asking, checking = question or any(options[flag] for flag in _ASKING), answers or confirm or reject
    if sum(map(bool, (asking, checking, forget is not None))) > 1 or set(confirm) & set(reject):
        raise UsageError("Do one thing at a time: ask, confirm or reject an answer, or --forget.")
    if asking:
        if not options["import_batch"]:
            name = questions.resolve(question, name).name
        was_sent = options["judge_url"] and not (options["dry_run"] or options["export_batch"])
        try:
            click.get_current_context().invoke(judge, judge_name="ask", question=question, name=name, **options)
        except SystemExit:
            if was_sent and name in set(questions.list().name):
                _print_versions(questions, name, format_name)
                db = f" --db {shlex.quote(options['db'])}" if options["db"] else ""
                warn(f"To check some answers: atlas ask --name {name} --answers 10{db}")
            raise
    elif forget is not None:
        confirmed(lambda yes: questions.forget(forget, yes=yes), options["yes"])
        click.echo(one_line(f"Removed the question {forget} and its answers."))
    elif not (name or checking):
        print_table(questions.list(), format_name)
    elif not name:
        raise UsageError("Say which question with --name. `atlas ask` lists them.")
    else:
        if confirm or reject:
            _store_answers(questions, name, reviewer, dict.fromkeys(confirm, True) | dict.fromkeys(reject, False))
        if answers:
            filters = {flag: options[flag] for flag in (*RUN_FILTERS, "own_runs")}
            table = questions.answers(name, reviewer=reviewer, **filters)
            print_table(table.head(answers), format_name)
            warn(f"By {table.attrs['labeller'] or 'no model yet'}. Add --reviewer with --confirm RUN or --reject RUN.")
        else:
            _print_versions(questions, name, format_name)


ask.params += [option for option in judge.params if option.name not in _NOT_FOR_QUESTIONS]
COMMANDS: tuple[click.Command, ...] = (ask,)
