"""An import that is interrupted or killed ends, and leaves nothing in the temporary folder."""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from atlas_core.files.temporary import temporary_path
from tests.conftest import ROOT
from tests.logs import row

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
# A test run in the background inherits an ignored SIGINT.
START = "import signal, sys; signal.signal(2, signal.default_int_handler); "
COMMAND = "from atlas_core.cli import main; main(['import', sys.argv[1], '--workers', '2'])"
LIBRARY = "from atlas_core import Atlas; Atlas().import_runs(sys.argv[1], workers=2)"
UPLOAD = "from atlas_core import Atlas; Atlas().import_uploads([('a.tgz', open(sys.argv[1], 'rb').read())], workers=2)"
# Keeps each worker busy until it is stopped.
PLUGIN = """
import multiprocessing, os, pathlib, time
from atlas_core.importers.base import Importer
NEVER = Importer("never", lambda document: False, lambda document: None)
if multiprocessing.current_process().name != "MainProcess":
    pathlib.Path(__file__).with_name(f"busy-{os.getpid()}").touch()
    time.sleep(600)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def busy_import(tmp_path, temporary, monkeypatch):
    """Starts this code on an archive, and returns its process once a worker is at work."""
    started = []
    (tmp_path / "slow.py").write_text(PLUGIN)
    monkeypatch.setenv("ATLAS_PLUGINS", str(tmp_path / "slow.py"))
    with tarfile.open(tmp_path / "logs.tgz", "w:gz") as archive:
        for n in range(3):
            (log := tmp_path / "log.jsonl").write_text(json.dumps(row(n, details={"filler": "x" * 2**20})))
            archive.add(log, f"{n}.jsonl")

    def start(code):
        command = [sys.executable, "-c", START + code, tmp_path / "logs.tgz"]
        started.append(process := subprocess.Popen(command, cwd=ROOT, start_new_session=True))
        while not list(tmp_path.glob("busy-*")):
            assert process.poll() is None
            time.sleep(0.05)
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.slow
@pytest.mark.parametrize("code", [COMMAND, LIBRARY], ids=["command", "library"])
def test_a_second_ctrl_c_does_not_hang(busy_import, temporary, code):
    process = busy_import(code)
    for _ in range(2):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        time.sleep(0.05)
    assert process.wait(60) != 0 and list(temporary.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "status"), [("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_killed_import_leaves_no_archive(busy_import, temporary, sent, status):
    if sent == "SIGKILL" and not os.path.isdir("/proc/self/fd"):
        pytest.skip("without /proc, the next import removes it")
    process = busy_import(COMMAND)
    process.send_signal(getattr(signal, sent))
    assert process.wait(60) == status and list(temporary.iterdir()) == []


@pytest.mark.slow
def test_the_next_import_removes_a_killed_upload_and_nothing_else(busy_import, temporary, load):
    others = {Path(temporary_path()), temporary / "atlas-notes"}
    for path in others:
        path.touch()
    process = busy_import(UPLOAD)
    load([row(1)])
    assert len(list(temporary.rglob("a.tgz"))) == 1
    process.kill()
    process.wait()
    load([row(2)])
    assert set(temporary.iterdir()) == others


def test_a_worker_killed_halfway_through_its_reply_ends_the_work():
    script = """
import multiprocessing.connection, os
from atlas_core.ingest.workers import Workers

def die_while_replying():
    def send(self, data):
        os.write(self.fileno(), data[:1000])
        if data[1000:]:
            os._exit(9)
    multiprocessing.connection.Connection._send = send
    return bytes(10**6)

list(Workers(2).results([(1, die_while_replying), (2, int)]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert "AtlasError: A worker process was killed" in done.stderr
