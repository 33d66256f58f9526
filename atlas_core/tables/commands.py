"""Tables of results and labels on the command line."""

import click

COMMANDS: tuple[click.Command, ...] = ()
# Further flags of `atlas import`. They reach `Tables.import_files` as keywords.
IMPORT_OPTIONS: tuple[click.Option, ...] = ()
