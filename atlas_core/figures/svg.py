"""Writes a Canvas's spec as the SVG that Vega would, which a test compares letter for letter.

Vega itself runs in V8, which takes a second to start and 2 ms for each text, and ends the process under any
`ulimit -v`. A Canvas has placed every mark already, so nothing is left to lay out.
"""

import math
from html import escape
from typing import Any

from atlas_core.figures import theme

Fields = dict[str, Any]
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_HEIGHT, _ARM = math.sqrt(3) / 2, 0.4  # of a triangle and a cross, in radii
_CORNERS: dict[str, list[tuple[float, float]]] = {
    "diamond": [(-1, 0), (0, -1), (1, 0), (0, 1)],
    "triangle-up": [(0, -_HEIGHT), (-1, _HEIGHT), (1, _HEIGHT)],
    "triangle-down": [(0, _HEIGHT), (-1, -_HEIGHT), (1, -_HEIGHT)],
    "triangle-left": [(-_HEIGHT, 0), (_HEIGHT, -1), (_HEIGHT, 1)],
    "cross": [
        *((-1, -_ARM), (-1, _ARM), (-_ARM, _ARM), (-_ARM, 1), (_ARM, 1), (_ARM, _ARM)),
        *((1, _ARM), (1, -_ARM), (_ARM, -_ARM), (_ARM, -1), (-_ARM, -1), (-_ARM, -_ARM)),
    ],
}


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) else repr(float(value))


def _pair(x: float, y: float) -> str:
    return f"{_number(x)},{_number(y)}"


def _box(x: float, y: float, width: float, height: float) -> str:
    return f"M{_pair(x, y)}h{_number(width)}v{_number(height)}h{_number(-width)}Z"


def _outline(shape: str, size: float) -> str:
    radius = math.sqrt(size) / 2
    r, diameter = round(radius, 3), round(2 * radius, 3)
    if shape == "circle":
        return f"M{_pair(r, 0)}" + "".join(f"A{_pair(r, r)},0,1,1,{_pair(end, 0)}" for end in (-r, r))
    if shape == "square":
        return _box(-r, -r, diameter, diameter)
    return f"M{'L'.join(_pair(round(x * radius, 3), round(y * radius, 3)) for x, y in _CORNERS[shape])}Z"


def _stroke(mark: Fields) -> str:
    return f'stroke="{escape(mark["stroke"])}" stroke-width="{_number(mark["strokeWidth"])}"'


def _rect(mark: Fields, style: Fields) -> str:
    (left, right), (top, bottom) = sorted((mark["x"], mark["x2"])), sorted((mark["y"], mark["y2"]))
    return f'<path d="{_box(left, top, right - left, bottom - top)}" fill="{escape(mark["fill"])}"/>'


def _rule(mark: Fields, style: Fields) -> str:
    end = f'x2="{_number(mark["x2"] - mark["x"])}" y2="{_number(mark["y2"] - mark["y"])}"'
    dashes = f' stroke-dasharray="{_pair(*style["strokeDash"])}"' if "strokeDash" in style else ""
    return f'<line transform="translate({_pair(mark["x"], mark["y"])})" {end} {_stroke(mark)}{dashes}/>'


def _point(mark: Fields, style: Fields) -> str:
    place, outline = _pair(mark["x"], mark["y"]), _outline(mark["shape"], mark["size"])
    paint = f'fill="{escape(mark["fill"])}" {_stroke(mark)} opacity="1"'
    return f'<path transform="translate({place})" d="{outline}" {paint}/>'


def _text(mark: Fields, style: Fields) -> str:
    x, y, to_baseline = mark["x"], mark["y"], math.floor(0.3 * style["fontSize"] + 0.5)
    place = f"translate({_pair(x, y + to_baseline)})"
    if style["angle"]:
        place = f"translate({_pair(x, y)}) rotate({style['angle']}) translate(0,{to_baseline})"
    font = f'font-family="{theme.FONT}" font-size="{_number(style["fontSize"])}px" font-weight="{style["fontWeight"]}"'
    tag = f'<text text-anchor="{_ANCHORS[style["align"]]}" transform="{place}" {font} fill="{escape(mark["fill"])}"'
    return f"{tag}>{escape(mark['text'], quote=False)}</text>" if mark["text"] else f"{tag}/>"


_KINDS = {"rect": ("rect", _rect), "rule": ("rule", _rule), "point": ("symbol", _point), "text": ("text", _text)}


def svg_text(spec: Fields, unit: str = "") -> str:
    """`unit` is that of the picture's own width and height. Without one they are pixels."""
    layers = []
    for n, layer in enumerate(spec["layer"]):
        kind, draw = _KINDS[layer["mark"]["type"]]
        marks = "".join(draw(_without_nan(mark), layer["mark"]) for mark in spec["datasets"][layer["data"]["name"]])
        layers.append(f'<g class="mark-{kind} role-mark layer_{n}_marks" aria-hidden="true">{marks}</g>')
    width, height = _number(spec["width"]), _number(spec["height"])
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" version="1.1" '
        f'class="marks" width="{width}{unit}" height="{height}{unit}" viewBox="0 0 {width} {height}">'
        f'<rect width="{width}" height="{height}" fill="{theme.WHITE}"/>'
        '<g fill="none" stroke-miterlimit="10" transform="translate(0,0)">'
        '<g class="mark-group role-frame root" role="graphics-object" aria-roledescription="group mark container">'
        '<g transform="translate(0,0)">'
        f'<path class="background" aria-hidden="true" d="{_box(0, 0, spec["width"], spec["height"])}"/>'
        f'<g>{"".join(layers)}</g><path class="foreground" aria-hidden="true" d="" display="none"/></g></g></g></svg>'
    )


def _without_nan(mark: Fields) -> Fields:
    """Vega puts a missing position at zero."""
    return {name: 0 if isinstance(value, float) and not math.isfinite(value) else value for name, value in mark.items()}
