"""What each command loads. Loading is most of the time that a short command takes."""

import os
import subprocess
import sys
from collections import Counter

from tests.logs import tau, write

FOR_OTHER_WORK = {
    "altair",
    "openai",
    "plotly.graph_objs",
    "scipy.optimize",
    "scipy.stats",
    "streamlit",
    "vl_convert",
}
IMPORTING = {"atlas_core.importers", "atlas_core.ingest.pipeline", "cel", "loky", "yaml"}
REPORTING = {"atlas_core.figures.canvas", "atlas_core.reports.registry", "scipy"}


def loaded(*words):
    """How many of the command's processes load each module."""
    command = [sys.executable, "-m", "atlas_core", *map(str, words)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return Counter(line.rpartition("|")[2].strip() for line in lines)


def test_help_loads_no_large_library():
    modules = loaded("--help")
    assert modules["click"]
    assert not modules.keys() & {*FOR_OTHER_WORK, *IMPORTING, *REPORTING, "duckdb", "numpy"}


def test_sql_loads_no_importer_labeller_or_report(bundled):
    modules = loaded("sql", "SELECT count(*) FROM runs", "--db", bundled.path)
    assert modules["duckdb"]
    assert not modules.keys() & {*FOR_OTHER_WORK, *IMPORTING, *REPORTING, "atlas_core.labellers"}


def test_a_report_loads_no_importer_and_nothing_that_draws(bundled):
    modules = loaded("report", "outcomes", "--db", bundled.path)
    assert modules["atlas_core.reports.registry"]
    assert not modules.keys() & {*FOR_OTHER_WORK, *IMPORTING}


def test_an_import_loads_no_report_and_its_workers_no_pandas(tmp_path):
    files = [write(tmp_path / f"m{n}-airline.json", [tau(n) | {"padding": "x" * 2**20}]) for n in range(2)]
    modules = loaded("import", *files, "--workers", 2, "--db", tmp_path / "new.duckdb")
    assert modules["atlas_core.labellers"] > 1
    assert modules["pandas"] <= 1
    assert "cel.cli" not in modules
    assert not modules.keys() & {*FOR_OTHER_WORK, *REPORTING}
