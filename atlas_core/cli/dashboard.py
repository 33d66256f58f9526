"""Starts the dashboard, from a checkout or an installed package."""

import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

import click

import atlas_core
from atlas_core.cli.console import db_option
from atlas_core.errors import UsageError
from atlas_core.paths import APP_DIR, default_database

# Given as flags too, because a flag overrides any Streamlit settings that the user has elsewhere.
_PRIVACY_FLAGS = ("--browser.gatherUsageStats=false", "--server.showEmailPrompt=false")
# By default Streamlit accepts uploads from any visitor, even if no page asks for one, and shows tracebacks.
_READ_ONLY_FLAGS = ("--server.maxUploadSize=0", "--client.showErrorDetails=none")


def streamlit_flags(port: int | None, browser: bool, read_only: bool, hosts: Sequence[str]) -> list[str]:
    if hosts and not read_only:
        raise UsageError("--serve-as needs --read-only: the dashboard has no log-in, so any visitor could change it.")
    flags = list(_PRIVACY_FLAGS)
    if read_only:
        flags += _READ_ONLY_FLAGS
    if port:
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    if not hosts:
        return [*flags, "--server.address=localhost"]
    # With its address given, Streamlit does not ask an outside service for it.
    allowed = [f"--server.allowedHosts={host}" for host in ("localhost", *hosts)]
    return [*flags, "--server.address=0.0.0.0", f"--browser.serverAddress={hosts[0]}", *allowed]


def run_dashboard(
    database: Path, port: int | None, browser: bool, read_only: bool = False, hosts: Sequence[str] = ()
) -> None:
    flags = streamlit_flags(port, browser, read_only, hosts)
    os.environ["ATLAS_DB"] = str(database.absolute())
    if read_only:
        atlas_core.Atlas(database, read_only=True).revision()  # a missing or outdated file fails here, not in a page
        os.environ["ATLAS_READ_ONLY"] = "1"
    sys.argv = ["streamlit", "run", str(APP_DIR / "dashboard.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--browser/--no-browser", default=True, help="Whether to open a browser.")
@click.option("--read-only", is_flag=True, help="No upload, edit, download from outside or judge call.")
@click.option(
    "--serve-as", multiple=True, metavar="HOST", help="With --read-only: let other machines reach it by this name."
)
@click.option("--judge-url", metavar="URL", help="The one endpoint to which its pages may send ATLAS_JUDGE_KEY.")
@db_option
def dashboard(
    port: int | None, browser: bool, read_only: bool, serve_as: tuple[str, ...], judge_url: str | None, db: str | None
) -> None:
    """Start the dashboard, by default on localhost only."""
    if judge_url:
        from atlas_core.annotation.judges.endpoint import base_url
        from atlas_core.api.background import URL_VARIABLE

        base_url(judge_url)  # a wrong one fails here, not in a page
        os.environ[URL_VARIABLE] = judge_url
    run_dashboard(Path(db).expanduser() if db else default_database(), port, browser, read_only, serve_as)
