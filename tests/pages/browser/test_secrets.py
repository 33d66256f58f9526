"""What a browser is sent of keys and of this machine's paths."""

import sys

import pytest

from tests.logs import write
from tests.pages.app import FIRST_WORDS
from tests.pages.browser.conftest import free_port, serving
from tests.test_leaks import KEY, LEAKY, MASK, TAIL

pytestmark = pytest.mark.slow


def test_an_upload_is_masked_unless_its_secrets_are_kept(dashboard, tab, empty_atlas, tmp_path):
    tab.open(f"{dashboard(empty_atlas)}/Data", "Drop log files")
    tab.main.locator("input[type=file]").first.set_input_files(write(tmp_path / "m-airline.json", [LEAKY]))
    tab.shows("Recognised 1 run")
    tab.main.get_by_role("button", name="Import", exact=True).click()
    tab.shows("Masked 2 secrets")
    assert TAIL not in repr(list(empty_atlas.runs()))
    tab.main.get_by_text("Keep secrets").click()
    tab.shows("Recognised 1 run")
    tab.main.get_by_role("button", name="Import", exact=True).click()
    tab.shows("1 updated")
    assert KEY in repr(list(empty_atlas.runs()))


def test_a_read_only_dashboard_is_sent_no_key_and_no_path(tab, atlas, load, tmp_path):
    load([LEAKY], "m-airline.json")
    sent, port = [], free_port()
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(frame)))
    command = [sys.executable, "-m", "atlas_core", "dashboard", "--read-only", "--no-browser", f"--port={port}"]
    with serving([*command, f"--db={atlas.path}"], port) as url:
        for page in FIRST_WORDS:
            tab.page.goto(f"{url}/{page}")
            tab.main.get_by_role("heading").first.wait_for()
            tab.shows("")
        tab.open(f"{url}/Runs?run={next(atlas.runs()).run_id}", "from m-airline.json")
    received = b"".join(sent).decode("latin-1")
    assert MASK in received and TAIL not in received and str(tmp_path) not in received
