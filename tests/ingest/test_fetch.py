"""Downloads, against a server on loopback."""

import json
import socket

import pytest
from msgspec.structs import replace

from atlas_core.importers.public_files import PublicSource
from atlas_core.ingest import bundled, fetch
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled
from atlas_core.store import bundled_tables
from tests.logs import dojo, tau, write

pytestmark = pytest.mark.slow

FILE = "/owner/repo/abc/results%20dir/m-airline.json"
FOLDER = "/owner/repo/abc/runs/model-x"


@pytest.fixture
def server(mirror, tmp_path, monkeypatch, real_creation):
    """Serves two made-up public sources, whose measurements stand in for the bundled ones."""
    originals = {"tau/m": (FILE, "results dir/m-airline.json", [tau(0), tau(1, reward=0.0)])}
    for n in range(20):
        member = f"banking/user_task_{n}/none/none.json"
        originals[f"dojo/x/{member}"] = (f"{FOLDER}/{member}", f"runs/model-x/{member}", dojo(f"user_task_{n}"))
    runs = [
        replace(labelled(run), source=name, messages=(), collections=(bundled.PUBLIC_COLLECTION,))
        for name, (_, path, log) in originals.items()
        for run in read_runs([write(tmp_path / path, log)])
    ]
    bundled.write_measurements(runs, tmp_path / "measured.jsonl.gz")
    sources = [
        PublicSource(name, "", "", "", "", "", "owner/repo", "abc", path, "MIT", "")
        for name, path in (("tau/m", "results dir/m-airline.json"), ("dojo/x", "runs/model-x"))
    ]
    for module in (bundled, fetch):
        monkeypatch.setattr(module, "MEASUREMENTS", tmp_path / "measured.jsonl.gz")
    monkeypatch.setattr(bundled_tables, "load_tables", bundled.import_bundled)
    monkeypatch.setattr(fetch, "public_sources", lambda: sources)
    mirror.files = {url: json.dumps(log).encode() for url, _, log in originals.values()}
    return mirror


def transcripts(atlas):
    return atlas.sql("SELECT count_if(has_transcript) AS n FROM runs WHERE origin = 'measured'").n[0]


def test_fetching_fills_the_transcripts_in_once(atlas, server, cli):
    before = atlas.sql("SELECT run_id, model FROM runs ORDER BY 1")
    assert atlas.fetch("all").changes == {"completed": 22}
    assert atlas.sql("SELECT run_id, model FROM runs ORDER BY 1").equals(before)
    assert "still booked" in next(atlas.runs(model="m")).messages[1].content
    again = cli("fetch", "all", "--db", atlas.path)
    assert (again.exit_code, len(server.asked)) == (0, 21)
    assert "already" in again.stdout


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (404, "answered 404"),
        (503, "answered 503"),
        (json.dumps([tau(0), tau(1)]).encode(), "1 of its 2 stored fingerprints are missing"),
        (json.dumps([tau(0), tau(1, reward=0.0), tau(2)]).encode(), "not the file that was measured"),
        (b"<html>Sign in to the Wi-Fi</html>", "not the file that was measured"),
        ("silence", "timed out"),
    ],
    ids=["missing", "down", "changed", "added to", "portal", "silent"],
)
def test_a_bad_answer_stores_nothing(atlas, server, cli, monkeypatch, answer, cause):
    server.files[FILE] = answer
    if answer == "silence":
        monkeypatch.setattr(fetch, "TIMEOUT_S", 0.2)
    result = cli("fetch", "m", "--db", atlas.path)
    assert (result.exit_code, transcripts(atlas)) == (1, 0)
    assert cause in result.stderr


def test_a_download_cut_short(atlas, server):
    server.promised_extra = 10
    assert "cut short" in atlas.fetch("tau/m").refused[0][1]


def test_a_later_fetch_gets_only_what_is_missing(atlas, server):
    missing = f"{FOLDER}/banking/user_task_3/none/none.json"
    content = server.files.pop(missing)
    assert (len(atlas.fetch("dojo").refused), transcripts(atlas)) == (1, 19)
    server.files[missing], server.asked = content, []
    atlas.fetch("dojo")
    assert (server.asked, transcripts(atlas)) == ([missing], 20)


def test_a_dead_server_is_not_asked_for_every_file(atlas, server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        refused = atlas.fetch("dojo/x", mirror=f"http://127.0.0.1:{unheard.getsockname()[1]}").refused
    assert "cannot be reached" in refused[0][1]
    assert refused[-1][0] == "12 more files"


def test_names(atlas, server, cli):
    assert cli("fetch").stdout.split() == ["tau/m", "dojo/x"]
    assert cli("fetch", "ta", "--db", atlas.path).exit_code == 2
