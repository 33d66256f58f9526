import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import ROOT

TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, folder=ROOT, **environment):
    process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL)
    try:
        for _ in range(900):
            assert process.poll() is None, "the dashboard exited"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://localhost:{port}"
    finally:
        process.kill()
        process.wait()


def serving_checkout(database, port=None):
    """Runs the README's command."""
    port = port or free_port()
    command = [sys.executable, "-m", "streamlit", "run", "dashboard.py", f"--server.port={port}"]
    environment = {"ATLAS_DB": str(database), "ATLAS_MIRROR": "no-mirror-in-tests", "no_proxy": "127.0.0.1"}
    return serving([*command, "--server.headless=true"], port, **environment)


@pytest.fixture(scope="session")
def dashboard(browser, tmp_path_factory):
    """`dashboard(atlas)` points the one server at this database, and returns its URL."""
    link = tmp_path_factory.mktemp("server") / "atlas.duckdb"  # each run of a page resolves it anew

    with serving_checkout(link) as url:

        def show(atlas):
            link.unlink(missing_ok=True)
            link.symlink_to(atlas.path)
            return url

        yield show


@pytest.fixture(scope="session")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        found = found or playwright.chromium.executable_path
        if not os.path.exists(found):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=found, args=quiet)


class Tab:
    def __init__(self, page):
        self.page = page
        self.main = page.get_by_test_id("stMain")
        self.sidebar = page.get_by_test_id("stSidebar")

    def open(self, url, words):
        self.page.goto(url)
        self.shows(words)

    def shows(self, words):
        """Waits for the words and for the script's end, and finds no error."""
        failure = self.page.get_by_test_id("stException")
        expect(self.main.get_by_text(words).or_(failure).first).to_be_attached()
        self.page.wait_for_selector('[data-test-script-state="notRunning"]')
        assert failure.all_inner_texts() == []

    def click_mark(self, label):
        self.main.locator(f'path[aria-label^="{label}"]').first.click()


@pytest.fixture
def tab(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 1000}, reduced_motion="reduce")
    context.set_default_timeout(TIMEOUT_MS)
    outside = []
    context.route(
        lambda url: not url.startswith("http://localhost:"),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    yield Tab(context.new_page())
    context.close()
    assert outside == [], "the page tried to reach another host"
