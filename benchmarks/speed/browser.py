"""A running dashboard, and a Chromium to open it in."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def chromium() -> str | None:
    """None leaves the choice to Playwright."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def wait_until_listening(server: subprocess.Popen[bytes], port: int) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("localhost", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"The dashboard did not start on port {port}. Name another with --port.")


@contextmanager
def dashboard(database: Path, port: int) -> Iterator[str]:
    command = [sys.executable, "-m", "atlas_core", "dashboard", "--no-browser", f"--port={port}", f"--db={database}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until_listening(process, port)
            yield f"http://localhost:{port}"
        finally:
            process.kill()
