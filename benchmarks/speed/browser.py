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


@contextmanager
def dashboard(database: Path, port: int) -> Iterator[str]:
    command = [sys.executable, "-m", "atlas_core", "dashboard", "--no-browser", f"--port={port}", f"--db={database}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                if process.poll() is not None:
                    raise RuntimeError(f"The dashboard did not start on port {port}. Name another with --port.")
                with socket.socket() as probe:
                    if probe.connect_ex(("localhost", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://localhost:{port}"
        finally:
            process.kill()
