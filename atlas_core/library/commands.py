"""Collections and the names of systems on the command line."""

import click

COMMANDS: tuple[click.Command, ...] = ()
