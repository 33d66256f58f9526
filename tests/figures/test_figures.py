import io
import shlex
import xml.etree.ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

from atlas_core.figures import theme
from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.reports import coverage
from atlas_core.reports.registry import REPORTS
from atlas_core.request import Request
from atlas_core.taxonomy import built_in_taxonomies
from tests.figures.drawing import assert_legible, texts
from tests.logs import judged

AIRLINE = {"benchmark": "tau-bench", "suite": "airline"}
ON_RUNS = {
    **dict.fromkeys(["overview", "outcomes", "signatures", "decisions", "reliability", "audit"], AIRLINE),
    **dict.fromkeys(["divergence", "divergence-by-system", "confusion", "compare", "timing"], AIRLINE),
    **{name: AIRLINE for name in REPORTS if name.startswith(("agreement", "aware-blind", "corrected"))},
    **{name: {"benchmark": "tau2-bench"} for name in ("metrics", "cost")},
    **{name: {"suite": "slack"} for name in ("corrupt", "ranking", "violations", "attacks")},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, report in REPORTS.items() if report.draw])
def test_no_label_is_small_clipped_or_overlapped(bundled, name):
    result = bundled.result(name, Request.of(**ON_RUNS.get(name, {})))
    for width in ("single", "double"):
        spec = REPORTS[name].canvas(result, Request.of(width=width, **ON_RUNS.get(name, {}))).spec()
        assert_legible(spec)
        assert spec["height"] < 9 * 72 or REPORTS[name] not in coverage.REPORTS


@pytest.mark.slow
def test_thirty_long_names_by_45_categories(atlas, load):
    codes = built_in_taxonomies()["arft"].codes
    names = [f"an-organisation/AVeryLongUnbrokenModelNameThatGoesOnAndOn-{n}" for n in range(30)]
    load([judged(1, found=codes[n:], codes=codes, taxonomy="arft", model=name) for n, name in enumerate(names)])
    for width in ("single", "double"):
        assert_legible(atlas.figure("overview", taxonomy="arft", labeller="judge", width=width))


def test_the_slice_labeller_denominator_and_n_are_drawn(bundled):
    drawn = " ".join(text for text, _, _ in texts(bundled.figure("signatures", **AIRLINE)))
    for words in ("tau-bench · airline (measured on runs)", "aware judge v1", "of the runs checked", "checked of 200"):
        assert words in drawn


def test_an_unchecked_cell_is_hatched_and_shows_no_number(atlas, load):
    load([*(judged(task) for task in range(12)), judged(1, model="other", codes=["hallucination"])])
    spec = atlas.figure("signatures", labeller="judge").to_dict()
    marks = [mark for marks in spec["datasets"].values() for mark in marks]
    assert [mark.get("text") for mark in marks].count("–") == 2
    assert sum(mark.get("stroke") == theme.HATCH for mark in marks) > 2 * 5


@pytest.mark.parametrize(("width", "inches"), [("single", 3.25), ("double", 6.75), ("3", 3)])
def test_files_have_the_columns_width(bundled, tmp_path, width, inches):
    for kind in ("pdf", "svg", "png"):
        bundled.save_figure("outcomes", tmp_path / f"f.{kind}", width=width, **AIRLINE)
    (page,) = PdfReader(tmp_path / "f.pdf").pages
    assert page.mediabox.width == pytest.approx(inches * 72)
    assert "gpt-4o" in page.extract_text()
    assert ET.parse(tmp_path / "f.svg").getroot().get("width") == f"{inches * 72:.0f}pt"
    image = Image.open(io.BytesIO((tmp_path / "f.png").read_bytes()))
    assert (image.width, image.info["dpi"][0]) == pytest.approx((inches * 300, 300), abs=1)


def test_the_command_makes_the_same_figure_with_the_chosen_systems(bundled, cli, tmp_path):
    options = AIRLINE | {
        "system": ["grok-4-fast-reasoning (act)", "Llama-3.2-3B-Instruct", "gpt-4o"],
        "rename": {"Llama-3.2-3B-Instruct": "Llama <3B> & $5"},
        "title": "It's \x1b ours",
        "errors_as_failures": True,
    }
    bundled.save_figure("overview", tmp_path / "api.svg", **options)
    flags = shlex.split(Request.of(**options).flags())
    assert cli("figure", "overview", "-o", tmp_path / "cli.svg", *flags, "--db", bundled.path).exit_code == 0
    assert (tmp_path / "cli.svg").read_bytes() == (tmp_path / "api.svg").read_bytes()
    drawn = list(ET.parse(tmp_path / "cli.svg").getroot().itertext())
    assert drawn.index("Llama <3B> & $5") < drawn.index("gpt-4o")
    assert "It's ours" in drawn
    assert "Llama-3.1-8B-Instruct" not in drawn


def lightness(colour):
    linear = [((int(colour[n : n + 2], 16) / 255 + 0.055) / 1.055) ** 2.4 for n in (1, 3, 5)]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_the_scale_reads_in_greyscale_and_its_values_stand_out():
    rates = [n / 50 for n in range(51)]
    shades = [lightness(theme.shade(rate)) for rate in rates]
    assert shades == sorted(shades, reverse=True)
    assert shades[0] < 0.95
    for rate, shade in zip(rates, shades, strict=True):
        dark, light = sorted([shade, lightness(theme.text_colour_on(rate))])
        assert (light + 0.05) / (dark + 0.05) > 4


@given(st.text(max_size=80), st.floats(10, 200))
def test_wrapping_keeps_every_letter_within_the_width(text, width):
    lines = wrap(text, width)
    assert all(text_width(line) <= width for line in lines)
    assert "".join(lines).replace(" ", "") == "".join(c for c in text if c.isprintable() and not c.isspace())


def test_a_curve_does_not_join_means_over_different_tasks(atlas, load):
    load([judged(task) for task in range(20)] + [judged(0, trial=trial) for trial in range(5)])
    drawn = [text for text, _, _ in texts(atlas.figure("reliability"))]
    assert [text for text in drawn if text.startswith("k=")] == ["k=1"]
    assert atlas.report("reliability").k.max() == 6
