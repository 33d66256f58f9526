"""The `atlas` command, a thin layer over Atlas. Exit status: 0 done, 1 some input refused, 2 wrong call."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from atlas_core.cli import (
    ask,
    coverage,
    dashboard,
    discover,
    importing,
    judges,
    library,
    publishing,
    reports,
    research,
    review,
    search,
    tables,
)
from atlas_core.errors import AtlasError, UsageError
from atlas_core.files.address_space import reserve_less

# The sections of `atlas --help`. A command that is in none must be declared with hidden=True.
HELP_SECTIONS = {
    "Get runs in": ("import", "undo-import", "preview", "preview-table", "fetch"),
    "Explore": ("dashboard", "report", "search", "sql", "coverage"),
    "Label and review": (
        "label",
        "procedure",
        "taxonomy",
        "judge",
        "ask",
        "discover",
        "review",
        "artifacts",
        "analysis",
    ),
    "Organise": ("collections", "names", "rename", "flawed"),
    "Publish and export": ("figure", "figures", "excerpt", "bundle", "export", "export-labels"),
}


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Ctrl-C, `kill` or a closed terminal ends the command by way of its cleanup. A second one ends it at once."""
    stops: list[BaseException] = []

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stops.append(KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number))
        raise stops[-1]

    with ExitStack() as stack:
        for name in ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):  # not under nohup
                stack.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except Exception:
            if stops:  # DuckDB turns them into errors of its own
                raise stops[-1] from None
            raise


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, names in HELP_SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _stopping_tidily():
                return super().invoke(ctx)
        except AtlasError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, UsageError) else 1)


def _tune_process(command: str | None) -> None:
    """Spares a command the work and the memory that its libraries would take for nothing."""
    from atlas_core.ingest.workers import raise_gc_threshold

    reserve_less()
    # NumPy and SciPy each start a thread for every core, which spins and reserves memory, in every worker too.
    if command != "coverage":  # only its hierarchy multiplies large matrices
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command != "dashboard":
        raise_gc_threshold()
        atexit.register(gc.freeze)  # or Python searches every loaded module for cycles before it exits


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="agent-atlas")
@click.pass_context
def main(context: click.Context) -> None:
    """See how LLM agents fail, behind the accuracy number."""
    _tune_process(context.invoked_subcommand)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected table must not depend on the locale


for _command in (
    *importing.COMMANDS,
    *reports.COMMANDS,
    dashboard.dashboard,
    coverage.coverage,
    *judges.COMMANDS,
    *ask.COMMANDS,
    *discover.COMMANDS,
    *research.COMMANDS,
    *review.COMMANDS,
    *tables.COMMANDS,
    *library.COMMANDS,
    *search.COMMANDS,
    *publishing.COMMANDS,
):
    main.add_command(_command)
