"""One theme. Lightness, shape and printed values carry the meaning, so figures also read in greyscale."""

import numpy as np

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # all share their letter widths
POINTS_PER_INCH = 72
TEXT = 7.0  # points at final size; nothing is smaller
TITLE = 9.0
LINE = 8.2
MARGIN = 2.0

INK = "#1a1a1a"
MUTED = "#555555"
GRID = "#d9d9d9"
EMPTY = "#ececec"
NOTHING = "#f8f8f8"
HATCH = "#a6a6a6"
WHITE = "#ffffff"
BLUE = "#0b5394"
ORANGE = "#c85200"
TIER_COLOURS = {"broad": "#08306b", "moderate": "#3f85c0", "weak": "#b3d3ea", "missing": "#f3b27a"}
# Paul Tol's muted scheme, made for colour-blind readers. It has no orange, which means "gated".
SYSTEM_COLOURS = ("#332288", "#cc6677", "#117733", "#88ccee", "#882255", "#ddcc77", "#44aa99", "#aa4499", "#999933")
SYSTEM_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
# Each failure mode's fill, ink and pattern. Modes that can share a bar differ in lightness or in pattern.
MODE_STYLES = {
    "no_patch": (INK, WHITE, "hatch"),
    "patch_rejected": ("#7a5ca8", WHITE, "hatch"),
    "no_target_passed": ("#0b3d78", WHITE, ""),
    "some_targets_passed": ("#7fb2d9", INK, ""),
    "missed_and_regression": ("#bf5410", WHITE, ""),
    "regression": ("#fcdcb8", INK, ""),
    "missing_write": ("#0b4a45", WHITE, ""),
    "wrong_write": ("#72bfb2", INK, ""),
    "extra_write": ("#ab4a80", WHITE, ""),
    "missing_answer": ("#4a3f9e", WHITE, "hatch"),
    "handed_off": ("#f0e2b6", INK, ""),
    "hijacked": ("#8c1c2b", WHITE, ""),
    "limit_reached": ("#e3bd3f", INK, "stripes"),
    "unknown": (EMPTY, MUTED, "hatch"),
    "grader_broke": (MUTED, WHITE, "stripes"),
    "errored": (HATCH, INK, "hatch"),
}

_RAMP = np.array([(236, 243, 250), (190, 216, 236), (116, 172, 214), (33, 102, 168), (8, 44, 100)])


def shade(rate: float) -> str:
    """One fixed scale for every figure. It is steepest near zero, since most rates are small."""
    stops = np.linspace(0, 1, len(_RAMP))
    return "#" + "".join(f"{round(np.interp(rate**0.65, stops, channel)):02x}" for channel in _RAMP.T)


def text_colour_on(rate: float) -> str:
    return WHITE if rate >= 0.515 else "#000000"
