"""The tour's examples, and how a chart shows in a notebook."""

import shlex

import altair as alt

from tests.pages.app import page_html
from tests.test_docs import examples

OPTIONS = {"benchmark": "tau-bench", "suite": "airline", "system": ["gpt-4o"]}


def test_a_notebook_gets_a_picture_that_needs_no_network(bundled):
    ((kind, picture),) = bundled.figure("signatures", **OPTIONS)._repr_mimebundle_().items()
    assert kind == "image/svg+xml"
    assert "gpt-4o" in picture
    assert "<script" not in picture


def test_a_renderer_that_the_user_chose_is_kept(bundled):
    with alt.renderers.enable("html"):
        assert list(bundled.figure("signatures", **OPTIONS)._repr_mimebundle_()) == ["text/html"]


def test_the_tours_examples(bundled, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ATLAS_DB", str(bundled.path))
    exec("".join(examples("docs/dashboard.md", "python")), {})
    assert (tmp_path / "heatmap.pdf").read_bytes().startswith(b"%PDF")
    for command in examples("docs/dashboard.md", "sh"):
        assert cli(*shlex.split(command)[1:]).exit_code == 0, command


def test_a_supposed_benchmark_is_told_which_gap_it_closes(bundled, open_page):
    app = open_page(bundled, "Coverage", section="gaps", suppose=["Teaching", "Analysis"])
    assert "Newly tested: Teaching. Build" in page_html(app)
