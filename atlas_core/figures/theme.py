"""One theme. Lightness, shape and printed values carry the meaning, so figures also read in greyscale."""

import numpy as np

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # all share their letter widths
TEXT = 7.0  # points at final size; nothing is smaller
TITLE = 9.0
LINE = 8.2
MARGIN = 2.0

INK = "#1a1a1a"
MUTED = "#555555"
GRID = "#d9d9d9"
EMPTY = "#ececec"
HATCH = "#a6a6a6"
WHITE = "#ffffff"
BLUE = "#0b5394"
ORANGE = "#c85200"
TIER_COLOURS = {"broad": "#08306b", "moderate": "#3f85c0", "weak": "#b3d3ea", "missing": "#f3b27a"}
# Paul Tol's muted scheme, made for colour-blind readers. It has no orange, which means "gated".
SYSTEM_COLOURS = ("#332288", "#cc6677", "#117733", "#88ccee", "#882255", "#ddcc77", "#44aa99", "#aa4499", "#999933")
SYSTEM_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")

_RAMP = np.array([(236, 243, 250), (190, 216, 236), (116, 172, 214), (33, 102, 168), (8, 44, 100)])


def shade(rate: float) -> str:
    """One fixed scale for every figure. It is steepest near zero, since most rates are small."""
    stops = np.linspace(0, 1, len(_RAMP))
    return "#" + "".join(f"{round(np.interp(rate**0.65, stops, channel)):02x}" for channel in _RAMP.T)


def text_colour_on(rate: float) -> str:
    return WHITE if rate >= 0.515 else "#000000"
