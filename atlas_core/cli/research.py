"""Research runs on the command line."""

import click

import atlas_core
from atlas_core.cli.console import confirmed, db_option, yes_option
from atlas_core.text import counted, one_line


@click.command()
@click.argument("folder", required=False)
@click.option("--run", "run_id", metavar="RUN_ID", help="FOLDER holds the files of this one run.")
@click.option("--forget-lost", is_flag=True, help="Drop the folders that have gone or changed.")
@db_option
def artifacts(folder: str | None, run_id: str | None, forget_lost: bool, db: str | None) -> None:
    """Say where research runs' files are; without FOLDER, list the folders that a judge may open."""
    if run_id and not folder:
        raise click.UsageError("--run needs the FOLDER that holds the run's files.")
    research = atlas_core.Atlas(db).research
    folders = research.link(folder, run_id) if folder else research.folders()
    if forget_lost:
        lost = research.forget_lost()
        folders = {name: path for name, path in folders.items() if name not in lost}
        click.echo(f"Forgot {counted(len(lost), 'folder')}.", err=True)
    for name, path in folders.items():
        click.echo(one_line(f"{name}  {path}"))
    if not folders:
        click.echo("No run has a folder. `atlas artifacts FOLDER` finds them.", err=True)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--labeller", help="Whose analysis, where the run has several.")
@click.option("-o", "--output", metavar="FILE", help="Save it, as analysis.md for instance.")
@yes_option
@db_option
def analysis(run_id: str | None, labeller: str | None, output: str | None, yes: bool, db: str | None) -> None:
    """Print or save a judge's analysis of a research run.

    RUN is the run's id or its task. Without it, the runs that have an analysis are listed, unless there is only one.
    """
    research = atlas_core.Atlas(db).research
    if output and output != "-":
        confirmed(lambda yes: research.save_analysis(run_id, output, labeller, yes=yes), yes)
    else:
        click.echo("\n".join(map(one_line, research.analysis(run_id, labeller).splitlines())))


COMMANDS: tuple[click.Command, ...] = (artifacts, analysis)
