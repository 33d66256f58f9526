"""First starts, each with a server of its own: of the checkout, and of the wheel away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from playwright.sync_api import expect

from pages.widgets.links import PAGES
from tests.conftest import ROOT
from tests.logs import tau, write
from tests.pages.app import FIRST_WORDS
from tests.pages.browser.conftest import free_port, serving, serving_checkout

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", ["", "Runs"])
def test_a_cold_deep_link(bundled, tab, tmp_path, page):
    # The Overview also builds its database, as on a first start.
    with serving_checkout(bundled.path if page else tmp_path / "first.duckdb") as url:
        tab.open(f"{url}/{page}", FIRST_WORDS[page])
        expect(tab.sidebar.get_by_test_id("stPageLink")).to_have_count(len(PAGES))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_one_package_and_no_database(installed):
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"atlas_core", "agent_atlas"}
    assert not list(installed.rglob("*.duckdb*"))


def listening_addresses(port):
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc and the XDG folders")
def test_import_and_dashboard_work_privately_from_anywhere(installed, tab, tmp_path):
    environment = {"PYTHONPATH": str(installed), "XDG_DATA_HOME": str(tmp_path / "data"), "ATLAS_DB": ""}
    atlas, port = [sys.executable, "-m", "atlas_core"], free_port()
    write(tmp_path / "mine-airline.json", [tau()])
    subprocess.run([*atlas, "import", "mine-airline.json"], cwd=tmp_path, env=os.environ | environment, check=True)
    assert (tmp_path / "data" / "agent-atlas" / "atlas.duckdb").exists()
    with serving([*atlas, "dashboard", "--no-browser", f"--port={port}"], port, tmp_path, **environment) as url:
        tab.open(f"{url}/Runs", "mine")
        assert not tab.page.get_by_test_id("stSidebarNav").count()
        assert listening_addresses(port) <= {"0100007F", "00000000000000000000000001000000"}
