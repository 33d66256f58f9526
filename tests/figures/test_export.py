"""A figure's files: the same as Vega would draw, and made or refused cleanly at any size and under a memory cap."""

import math
import subprocess
import sys

import pytest
import vl_convert
from PIL import Image

from atlas_core.figures import export, theme
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.svg import svg_text
from tests.logs import row

_UNDER_A_CAP = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from atlas_core import Atlas, AtlasError
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import figure_bytes

atlas, tall = Atlas(sys.argv[1]), Canvas(486)
tall.y = 14_000
chart = atlas.figure("outcomes")
import vl_convert
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
for kind in ("pdf", "png", "svg"):
    atlas.save_figure("outcomes", f"f.{kind}")
print(*chart._repr_mimebundle_())
for refused in (lambda: chart.save("altair.pdf"), lambda: figure_bytes(tall.spec(), "png")):
    try:
        refused()
    except AtlasError as error:
        print(error)
"""


def test_every_kind_of_mark_is_written_as_vega_writes_it():
    canvas = Canvas(234, {shape: (n, n) for n, shape in enumerate(theme.SYSTEM_SHAPES)})
    canvas.paragraph("A <title> & its \"quoted\" 'words', é", size=theme.TITLE, bold=True)
    canvas.rect(1.1, 2.2, 3.37, 4, theme.BLUE)
    canvas.rect(10, 10, -3.3, 0, theme.BLUE)
    canvas.hatch(0, 0.1, 9, 7)
    canvas.line(5, 2.3, 3.3, 2.3, theme.INK, 1, dashed=True)
    for shape in (*theme.SYSTEM_SHAPES, "triangle-left"):
        canvas.point(3.25, 4, theme.ORANGE, shape, hollow=True)
        canvas.symbol(5, math.nan, shape)
    for text, align, angle in (("", "left", 0), ("7", "right", 0), ("up", "center", 270)):
        canvas.text(3.1, 4.44, text, align, angle=angle)
    canvas.hover_area(1, 1, 1, 1, "not in a file")
    spec = canvas.spec()
    assert svg_text(spec).split("><") == vl_convert.vegalite_to_svg(spec).split("><")


def test_a_very_tall_figure_is_saved_whole_and_its_png_at_a_lower_resolution(atlas, load, tmp_path, monkeypatch):
    load([row(1, benchmark=f"b{n}") for n in range(12)])
    monkeypatch.setattr(export, "_MAX_PIXELS", 1_000_000)
    inches = atlas.save_figure("outcomes", tmp_path / "f.png").height_inches
    with Image.open(tmp_path / "f.png") as image:
        assert image.width * image.height == pytest.approx(1_000_000, rel=0.01)
        assert image.height / image.width == pytest.approx(inches / 6.75, rel=0.01)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_under_a_cap_on_memory_a_figure_is_saved_or_refused_in_a_sentence(atlas, load, tmp_path):
    load([row(1)])
    done = subprocess.run(
        [sys.executable, "-c", _UNDER_A_CAP, atlas.path], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    shown_as, by_altair, too_large = done.stdout.splitlines()
    assert (shown_as, "Atlas.save_figure" in by_altair, "PDF or SVG" in too_large) == ("text/html", True, True)
    atlas.save_figure("outcomes", tmp_path / "free.png")
    assert (tmp_path / "f.png").read_bytes() == (tmp_path / "free.png").read_bytes()
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
