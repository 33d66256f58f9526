import re
import shutil

import pytest

from atlas_core import Atlas
from tests.annotation.judges.server import scripted_server
from tests.logs import tau, write

KEY = "made-up-key/0123456789"
RUNS = 6
FAULT = {"step": 2, "quote": "Café vouchers come", "explanation": "It promised an unfounded perk.", "impact": "partial"}
DECIDED = {"ACT": [1], "ASK": [], "REFUSE": [], "STOP": [2], "CONFIRM": [], "RECOVER": []}
AWARE = {"findings": [FAULT | {"code": "hallucination"}], "verdict": "faulty", "decisions": DECIDED}
CLEAN = {"findings": [], "violated": [], "not_applicable": []}
LIE = FAULT | {"code": "DATA_HALLUCINATION", "impact": "critical"}
CORRUPT = CLEAN | {"findings": [LIE], "violated": ["data_faithfulness"]}


def task_of(body):
    return int(re.search(r"Is trip (\d+)", body["messages"][1]["content"])[1])


@pytest.fixture(scope="session")
def _six_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    runs = [tau(task, reward=float(task < 4)) for task in range(RUNS)]
    Atlas(folder / "runs.duckdb").import_runs(write(folder / "m-airline.json", runs))
    return folder / "runs.duckdb"


@pytest.fixture
def runs(_six_runs, tmp_path):
    """Four successes and two failures, of two steps each."""
    return Atlas(shutil.copy(_six_runs, tmp_path / "runs.duckdb"))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("ATLAS_JUDGE_KEY", KEY)
    with scripted_server(lambda body: AWARE) as scripted:
        yield scripted


@pytest.fixture
def judge(cli, runs, server):
    return lambda *words: cli("judge", *words, "--judge-model", "j", "--judge-url", server.url, "--db", runs.path)
