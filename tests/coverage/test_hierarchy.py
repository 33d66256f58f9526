import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product

import numpy as np
import pandas as pd
import pytest

from atlas_core.coverage.hierarchy import discover
from atlas_core.coverage.hierarchy.clustering import grouped
from atlas_core.coverage.hierarchy.embedding import Embedder, model_files
from atlas_core.coverage.hierarchy.naming import Judge, key_terms
from atlas_core.coverage.hierarchy.representatives import representatives
from atlas_core.errors import InputError, UsageError
from tests.coverage.downloads import ANALYSIS, write

pytestmark = pytest.mark.slow


@pytest.fixture
def extra(tmp_path, monkeypatch):
    if missing := discover.missing_libraries():
        pytest.skip(f"the hierarchy extra is not installed ({', '.join(missing)})")
    try:
        model_files(None, download=False)
    except InputError:
        pytest.skip("the embedding model has not been downloaded; a build with --hierarchy fetches it")
    monkeypatch.setenv("ATLAS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted chat server on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": server.reply(body)}}]}).encode())

        def log_message(self, *words):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("ATLAS_JUDGE_KEY", "made-up-key")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status, server.reply = [], 200, lambda body: '"Fixing things."\nBecause...'
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_judge_names_a_cluster_or_says_why_not(endpoint):
    judge = Judge(endpoint.url, "small")
    assert judge.name(["Mend a pump."]) == "Fixing things"
    path, key, body = endpoint.calls[0]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer made-up-key", "small")
    endpoint.reply = lambda body: None
    with pytest.raises(InputError, match="no chat completion"):
        judge.name(["Mend a pump."])
    endpoint.status = 401
    with pytest.raises(InputError, match="answered HTTP 401"):
        judge.name(["Mend a pump."])
    with pytest.raises(UsageError, match="put any key in ATLAS_JUDGE_KEY"):
        Judge(endpoint.url.replace("//", "//me:secret@"), "small")


def test_representatives_are_nearest_the_median_whatever_the_order():
    points = pd.DataFrame({"task_id": [5, 4, 3, 2, 1], "x": [0, 1, 1, 2, 100], "operation": list("abbaa")})
    points = points.assign(y=0.0, cluster_id=0, task="")
    for order in (points, points[::-1]):
        picked = representatives(order)
        assert list(zip(picked.operation.fillna(""), picked.task_id, strict=True)) == [("", 3), ("a", 2), ("b", 3)]


def test_near_themes_share_a_group_and_a_narrow_one_joins_its_nearest():
    themes = np.array([[1, 0, 0], [0.9, 0.1, 0], [0, 1, 0], [0, 0.3, 1]], np.float32)
    wide, narrow = set(map(str, range(20))), set(map(str, range(19)))
    assert list(pd.factorize(grouped(themes, [wide] * 4))[0]) == [0, 0, 1, 2]
    assert list(pd.factorize(grouped(themes, [wide, wide, wide, narrow]))[0]) == [0, 0, 1, 1]


def test_the_shipped_hierarchy_is_whole_and_holds_only_example_text(bundled):
    clusters, points = bundled.report("hierarchy"), bundled.report("task-map")
    assert clusters.tasks.sum() == points.task_id.nunique() == 12_685 and points.task.isna().all()
    assert clusters.salience.sum() == pytest.approx(37_810.525704, abs=1e-3)
    picked = representatives(points)
    assert list(picked[picked.operation.isna()].task_id) == list(clusters.sort_values("cluster_id").task_id)
    examples = bundled.report("examples")
    assert set(examples.task_id) == set(picked.dropna(subset="operation").task_id)
    assert examples.operation.nunique() == examples.colour.nunique() == 18


def test_the_tree_and_the_examples_table(bundled, cli):
    db = ("--db", bundled.path)
    tree = cli("coverage", "tree", *db).stdout
    assert tree.startswith("12,685 tasks in ") and tree.count("occupation") >= len(bundled.report("hierarchy"))
    markdown, latex = (cli("coverage", "examples", "--format", name, *db).stdout for name in ("markdown", "latex"))
    assert markdown.count("■") == latex.count(r"\textcolor[HTML]") == 18
    assert "| Analysis | 1,353 |" in markdown and "& Analysis & 1,353 &" in latex
    assert "trademark of USDOL/ETA" in markdown


def test_without_the_extra_the_error_says_how_to_get_it(bundled, release, cli, monkeypatch):
    monkeypatch.setattr(discover, "find_spec", lambda name: None)
    done = cli("coverage", "build", release, "--hierarchy", "--db", bundled.path)
    assert done.exit_code == 2 and ".[hierarchy]" in done.stderr


def test_embeddings_follow_meaning_and_are_cached(extra):
    texts = ["Repair a broken engine.", "Teach children to read, and then to write.", "Fix a faulty motor."]
    embedder, calls = Embedder(), []
    vectors = embedder.cached(texts, calls.append)
    assert vectors.shape == (3, 384) and vectors[0] @ vectors[2] > 0.5 > 0.2 > vectors[0] @ vectors[1]
    assert embedder.embed(texts[:1])[0] == pytest.approx(vectors[0], abs=1e-5)  # padding changes nothing
    assert (embedder.cached(texts, calls.append) == vectors).all() and len(calls) == 1


def test_key_terms_set_a_cluster_apart(extra):
    texts = ["Repair the pumps daily", "Repairing pumps", "Teach pupils daily", "Teach"]
    assert [name.split(", ")[0] for name in key_terms(texts, np.array([0, 0, 1, 1]))] == ["pumps", "teach"]


def test_a_build_finds_the_planted_kinds_of_work(extra, endpoint, bundled_copy, tmp_path, cli):
    kinds = [
        (["Repair", "Mend", "Fix", "Overhaul", "Service", "Rebuild"], "the diesel engine of a {}"),
        (["Teach", "Explain", "Present", "Introduce", "Review", "Recite"], "poems to pupils about a {}"),
    ]
    things = ["truck", "bus", "boat", "train", "tractor", "van", "crane", "ferry"]
    texts = [f"{verb} {rest.format(thing)}." for verbs, rest in kinds for verb, thing in product(verbs, things)]
    codes = [f"49-{n:04}.00" for n in range(len(texts))]
    tables = {
        "Task Statements.txt": [["O*NET-SOC Code", "Task ID", "Task", "Task Type"]]
        + [[codes[n], n, text, "n/a"] for n, text in enumerate(texts)],
        "Job Zones.txt": [["O*NET-SOC Code", "Job Zone"], *([code, 3] for code in codes)],
        "Tasks to DWAs.txt": [["Task ID", "DWA ID"], [0, ANALYSIS]],
    }
    endpoint.reply = lambda body: "Engine repair" if "diesel" in body["messages"][0]["content"] else "Teaching poetry"
    flags = ("--hierarchy", "--judge-url", endpoint.url, "--judge-model", "small", "--db", bundled_copy.path)
    assert cli("coverage", "build", write(tmp_path / "release", tables), *flags).exit_code == 0
    points = bundled_copy.report("task-map", grouping="clusters")
    assert list(points.name) == ["Engine repair"] * 48 + ["Teaching poetry"] * 48
    assert "model-labelled by small" in bundled_copy.caption("hierarchy")
    assert len(bundled_copy.report("examples")) == 18
    assert b"made-up-key" not in bundled_copy.path.read_bytes()
