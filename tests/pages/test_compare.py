import html
import re
from urllib.parse import parse_qs

from streamlit.testing.v1 import AppTest

from tests.conftest import ROOT


def opened(atlas, monkeypatch, page, /, **query):
    monkeypatch.setenv("ATLAS_DB", str(atlas.path))
    app = AppTest.from_file(ROOT / "dashboard.py", default_timeout=120).switch_page(f"pages/{page}.py")
    app.query_params.update(query)
    app.run()
    assert not app.exception and not app.error
    return app


def shown(app):
    return "\n".join(element.proto.body for element in app.get("html"))


def test_from_the_verdict_to_two_runs_side_by_side(bundled, monkeypatch):
    query = {"benchmark": "tau-bench", "suite": "airline", "baseline": "gpt-4o", "candidate": "Llama-3.1-8B-Instruct"}
    words = shown(opened(bundled, monkeypatch, "Compare", **query))
    assert "No clear difference in success" in words and "42.0% to 33.3%" in words and "would settle" in words
    link = parse_qs(html.unescape(re.search(r'href="Compare\?([^"]+)">Side by side', words)[1]))
    words = shown(opened(bundled, monkeypatch, "Compare", **link))
    assert "they part at step" in words and words.count(" opened") == 2
